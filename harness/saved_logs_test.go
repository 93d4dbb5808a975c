package harness

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestALogIsSavedWholeAndOnlyIfItLeavesRoom(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "log")
	write := func(file io.Writer) error {
		_, err := io.WriteString(file, "text")
		return err
	}
	g.Expect(writeLeaving(1, path, write)).To(Succeed())
	g.Expect(os.ReadFile(path)).To(BeEquivalentTo("text"))
	g.Expect(writeLeaving(math.MaxInt64, path, write)).To(MatchError("the reports need the rest of the disk"))
	g.Expect(path).NotTo(BeAnExistingFile())
	g.Expect(writeLeaving(1, path, func(io.Writer) error { return syscall.ENOSPC })).To(MatchError(syscall.ENOSPC))
	g.Expect(path).NotTo(BeAnExistingFile())
}
