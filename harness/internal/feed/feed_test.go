package feed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/harness/internal/recorder"
	"highwater/harness/internal/segment"
	"highwater/model/scenario"
	"highwater/model/trace/history"
)

func linesOf(t *testing.T, content string, spec scenario.Feed) ([]string, error) {
	spec.File = filepath.Join(t.TempDir(), "feed")
	NewWithT(t).Expect(os.WriteFile(spec.File, []byte(content), 0o600)).To(Succeed())
	return Lines(&scenario.Scenario{}, spec)
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	for _, content := range []string{"a\t{{id}}\nb", "\ufeffa\t{{id}}\r\n\r\nb\r\n", "a\t{{id}}\rb\r"} {
		NewWithT(t).Expect(linesOf(t, content, scenario.Feed{})).To(Equal([]string{"a\t{{id}}", "b"}))
	}
}

func TestABadFileIsRefusedAtItsLine(t *testing.T) {
	g := NewWithT(t)
	g.Expect(linesOf(t, "a:{{id}}\n\nb", scenario.Feed{Separator: ":"})).Error().To(MatchError(MatchRegexp("feed:3:.*lacks the separator")))
	g.Expect(linesOf(t, strings.Repeat("{{id}}\n", 1001), scenario.Feed{})).Error().To(MatchError(MatchRegexp("feed:1001:.*the limit")))
	g.Expect(linesOf(t, "{{id}}\n{{ ID }}", scenario.Feed{})).Error().To(MatchError(MatchRegexp(`:2:.*\{\{ ID \}\} gets no id`)))
	g.Expect(linesOf(t, "a", scenario.Feed{})).Error().To(MatchError(ContainSubstring("no {{id}}")))
	g.Expect(linesOf(t, "a", scenario.Feed{Key: "{{id}}"})).To(HaveLen(1))
}

func TestARecordHasTheIdInItsKeyValueAndHeaders(t *testing.T) {
	record := recordOf(scenario.Feed{Separator: "=", Headers: map[string]string{"trace": "t{{id}}"}}, "k{{id}}=a={{id}}", "7")
	NewWithT(t).Expect(record).To(Equal(&kgo.Record{Key: []byte("k7"), Value: []byte("a=7"), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t7")}}}))
}

func TestOnlyWhatTheCommandAcceptsIsRecordedAndAwaited(t *testing.T) {
	g, env := NewWithT(t), Env{Recorder: recorder.New(time.Now()), IDs: segment.NewIDs(), Number: 1}
	defer env.Recorder.Close()
	f, err := Start(scenario.Feed{Run: `echo noise; [ $((ID % 2)) = 1 ]`, Rate: 1000}, nil, env)
	g.Expect(err).NotTo(HaveOccurred())
	g.Eventually(f.Accepted, "30s").Should(BeNumerically(">=", 3))
	f.Stop()
	var driven []int64
	for _, entry := range env.Recorder.History().Entries {
		if e, is := entry.(*history.Driven); is {
			driven = append(driven, e.Input-history.PerFeed)
		}
	}
	g.Expect(driven).To(HaveLen(f.Accepted()))
	g.Expect(driven[:3]).To(Equal([]int64{1, 3, 5}))
	g.Expect(f.Trouble()).To(And(ContainSubstring("status 1"), ContainSubstring("noise")))

	g.Expect(f.Backlog(nil)).To(Equal(Backlog{Silent: true}))
	g.Expect(f.Saw(history.Range{From: history.PerFeed + 3, To: history.PerFeed + 4})).To(Equal(1))
	g.Expect(f.Backlog(nil)).To(Equal(Backlog{Awaited: len(driven) - 2}), "what a command accepted before the app's first output may never have reached it")
}

func TestResultsAreTheIdsThatACommandPrints(t *testing.T) {
	g, env := NewWithT(t), Env{IDs: segment.NewIDs()}
	one, two := env.IDs.Format(1), env.IDs.Format(2)
	inPieces := "printf 'a " + one[:7] + "'; sleep 0.05; printf '" + one[7:] + "|" + two + "\\n" + two + "'"
	g.Expect(Results(t.Context(), inPieces, env, time.Minute)).To(Equal([]history.Range{{From: 1, To: 3}, {From: 2, To: 3}}))
	g.Expect(Results(t.Context(), "echo no such table >&2; exit 2", env, time.Minute)).Error().To(MatchError(MatchRegexp("(?s)status 2.*no such table")))
	g.Expect(Results(t.Context(), "sleep 600", env, 100*time.Millisecond)).Error().To(MatchError(ContainSubstring("had not ended")))
}
