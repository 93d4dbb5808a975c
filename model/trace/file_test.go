package trace_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestATraceReadsBackAsItWasWritten(t *testing.T) {
	recorded := &trace.Trace{
		Format: trace.Format, Scenario: "steps: []", Ending: trace.Ending{Kind: trace.Completed},
		Setup: trace.Setup{Kafka: scenario.Version{Major: 4, Minor: 4}},
		// A heal of all is an empty list, which must not turn into an event with no field.
		Steps: []trace.Step{{Events: []trace.Event{
			{Faults: new(after(t, dedicated, cut("clients > 1 all requests")))},
			{Faults: new(after(t, dedicated, scenario.Heal{All: true}))},
			{Faults: new(after(t, dedicated, cut("1"), heal("1")))},
			{Exited: new(trace.NodeID(0))},
			minISR(trace.ConfigChange{}, nil),
		}}},
	}
	for _, name := range []string{"trace.json", "trace.json.gz"} {
		g := NewWithT(t)
		dir := t.TempDir()
		g.Expect(recorded.WriteFile(filepath.Join(dir, name))).To(Succeed())
		g.Expect(trace.ReadFile(filepath.Join(dir, name))).To(Equal(recorded))
		g.Expect(os.ReadDir(dir)).To(HaveLen(1))
	}
}

func TestFilesThatAreNoTrace(t *testing.T) {
	const good = `{"format":1,"scenario":"steps: []","setup":{"kafka":"4.4.0"},"ending":{"kind":"completed"}}`
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	_, _ = packer.Write([]byte(good))
	NewWithT(t).Expect(packer.Close()).To(Succeed())

	for _, c := range []struct{ name, content, want string }{
		{"a byte order mark", "\ufeff" + good, ""},
		{"packed under a plain name", packed.String(), ""},
		{"empty", "", "cut short"},
		{"half of one", good[:40], "cut short"},
		{"half of a packed one", packed.String()[:60], "cut short"},
		{"a packed one with a changed digit", strings.Replace(packed.String(), "4.4.0", "4.3.0", 1), "corrupt"},
		{"not JSON", "steps: []", "corrupt"},
		{"other JSON", `{"runs":[]}`, "not a Highwater trace"},
		{"from a later release", `{"format":2,"steps":7}`, "upgrade Highwater"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			path := filepath.Join(t.TempDir(), trace.FileName)
			g.Expect(os.WriteFile(path, []byte(c.content), 0o600)).To(Succeed())
			if _, err := trace.ReadFile(path); c.want == "" {
				g.Expect(err).NotTo(HaveOccurred())
			} else {
				g.Expect(err).To(MatchError(And(HavePrefix(path), ContainSubstring(c.want))))
			}
		})
	}
}
