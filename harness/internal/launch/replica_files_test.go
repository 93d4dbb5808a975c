package launch

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestOnlyTheNewestFileThatWouldChangeIsSpoiled(t *testing.T) {
	g, folder := NewWithT(t), t.TempDir()
	for name, text := range map[string]string{"00.index": "old", "05.index": "new", "09.index": "", "09.timeindex": "time"} {
		g.Expect(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644)).To(Succeed())
	}
	g.Expect(spoil(folder, scenario.OffsetIndexFile, scenario.GarbleFile)).To(Equal("05.index"))
	g.Expect(os.ReadFile(filepath.Join(folder, "05.index"))).To(BeEquivalentTo("???"))
	g.Expect(spoil(folder, scenario.OffsetIndexFile, scenario.EmptyFile)).To(Equal("05.index"))
	g.Expect(os.ReadFile(filepath.Join(folder, "05.index"))).To(BeEmpty())
	g.Expect(spoil(folder, scenario.OffsetIndexFile, scenario.DeleteFile)).To(Equal("09.index"))
	g.Expect(os.ReadDir(folder)).To(HaveLen(3))
	g.Expect(spoil(folder, scenario.TopicIDFile, scenario.DeleteFile)).Error().To(MatchError(fs.ErrNotExist))
}
