package harnesstest

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// stopper is a test whose Fatalf panics with its message.
type stopper struct{ testing.TB }

func (stopper) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func TestBadOptionsFailTheTestBeforeAnythingStarts(t *testing.T) {
	for want, option := range map[string]harness.ClusterOption{
		"brokers must be at least 1": harness.Brokers(0),
		"brokers must be at most 64": harness.Brokers(1 << 30),
		"is not a Kafka version":     harness.Kafka("four"),
		"empty list":                 harness.Rack("east"),
		"listeners":                  harness.NodeConfig("listeners", "PLAINTEXT://:9092"),
		"is not a runtime":           harness.Using(harness.Options{Runtime: "podman"}),
	} {
		NewWithT(t).Expect(func() { Start(stopper{t}, option) }).To(PanicWith(ContainSubstring(want)))
	}
}

// logger is a test that keeps its log.
type logger struct {
	testing.TB
	log string
}

func (l *logger) Log(args ...any)                 { l.log += fmt.Sprintln(args...) }
func (l *logger) Logf(format string, args ...any) { l.log += fmt.Sprintf(format+"\n", args...) }

func TestTheLogSaysWhatWasNotJudged(t *testing.T) {
	gap := verdict.Gap{Step: 1, Through: 3, Reason: "outside clients may have written"}
	test := &logger{TB: t}
	logVerdict(test, &verdict.Run{
		Outcome: verdict.Passed, Summary: "Nothing failed.",
		Coverage: []verdict.Coverage{{Checker: verdict.RecordsChecker, Gaps: []verdict.Gap{gap, gap}}},
	})
	NewWithT(t).Expect(test.log).To(Equal("harnesstest: incomplete: Nothing failed.\n" +
		"harnesstest: the records checker has a gap from step 1: outside clients may have written\n"))
}

func TestOptionsDescribeTheCluster(t *testing.T) {
	var spec harness.ClusterSpec
	for _, option := range []harness.ClusterOption{
		harness.Rack("a: b", 1, 2), harness.Rack("c", 7), harness.Controllers(scenario.Combined), harness.DefaultTimers(),
		harness.NodeConfig("log.retention.hours", "1"), harness.Kafka("3.9.2"),
	} {
		option(&spec)
	}
	s, run, err := plan(spec)
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run.Kafka.String()).To(Equal("3.9.2"))
	g.Expect(s.Cluster).To(Equal(scenario.Cluster{
		Brokers:     []scenario.Broker{{ID: 1, Rack: "a: b"}, {ID: 2, Rack: "a: b"}, {ID: 7, Rack: "c"}},
		Controllers: scenario.Combined, DefaultTimers: true, Config: scenario.Config{"log.retention.hours": "1"},
	}))
}
