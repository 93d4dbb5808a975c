package trace_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

func TestATraceIsReadOnlyWithItsOwnHistory(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), trace.FileName)
	recorded := &trace.Trace{Format: trace.Format, Scenario: "x", Setup: trace.Setup{Kafka: scenario.NewestVersion()}, Ending: trace.Ending{Kind: trace.Completed}}
	recorded.History.Looks = []history.Look{{At: 1}}
	g.Expect(recorded.WriteFile(path)).To(Succeed())
	g.Expect(trace.ReadFile(path)).To(HaveField("History", recorded.History))

	other := filepath.Join(t.TempDir(), "other.trace.json.gz")
	recorded.History.Looks[0].At++
	g.Expect(recorded.WriteFile(other)).To(Succeed())
	g.Expect(os.Rename(filepath.Join(filepath.Dir(other), "other.history.jsonl.gz"), trace.HistoryPath(path))).To(Succeed())
	g.Expect(trace.ReadFile(path)).Error().To(MatchError(ContainSubstring("not the file that was saved with this trace")))
	g.Expect(trace.ReadFile(other)).Error().To(MatchError(ContainSubstring("copy other.history.jsonl.gz")))
}
