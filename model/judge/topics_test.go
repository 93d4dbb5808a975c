package judge_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func replicationGaps(run *verdict.Run) []verdict.Gap {
	i := slices.IndexFunc(run.Coverage, func(c verdict.Coverage) bool { return c.Checker == verdict.ReplicationChecker })
	return run.Coverage[i].Gaps
}

func TestACoordinatorsLogMayBeCompacted(t *testing.T) {
	for _, name := range []string{"coordinators-logs-compacted", "scripted-commits-compacted"} {
		g := NewWithT(t)
		run := judgeCase(t, name)
		g.Expect(run).To(And(HaveField("Outcome", verdict.Passed), HaveField("Complete", true)), name)
		g.Expect(judgeCase(t, name, judge.Flip("compaction"))).To(HaveField("Divergence.Partition.Topic", HavePrefix("__")), name)

		planted := copyOf(t, run.Trace)
		last := planted.Steps[len(planted.Steps)-1].Probe
		log := last.ByPartition()[scenario.Partition{Topic: scenario.OffsetsTopic}]
		for i := range log.Replicas {
			log.Replicas[i].Log = nil
		}
		g.Expect(judge.Judge(planted)).To(HaveField("Divergence.Predicted", ContainSubstring("a log that ends at")), name)
	}
}

func TestRetentionInACoordinatorsLogIsAGap(t *testing.T) {
	run := judgeCase(t, "coordinators-log-expires")
	NewWithT(t).Expect(replicationGaps(run)).To(ContainElement(gap(0, 3, scenario.OffsetsTopic, "retention in a coordinator's log")))
}

func TestAMarkerGoesToATopicThatWasMadeAgain(t *testing.T) {
	g := NewWithT(t)
	run := judgeCase(t, "markers-in-a-new-topic")
	g.Expect(run.Outcome).To(Equal(verdict.Passed))
	g.Expect([]verdict.Agreement{run.Steps[7].Agreement, run.Steps[9].Agreement}).To(HaveEach(verdict.Agrees), "the abort and the commit")

	planted := copyOf(t, run.Trace)
	for _, replica := range planted.Steps[7].Probe.ByPartition()[scenario.Partition{Topic: "payments"}].Replicas {
		replica.Log[0].Marker = trace.CommitMarker
	}
	g.Expect(judge.Judge(planted)).To(HaveField("Divergence.Step", 7))
}

func TestANewTopicSharesTheGapOfATransactionThatMayTimeOutInIt(t *testing.T) {
	g := NewWithT(t)
	run := judgeCase(t, "timeout-in-a-new-topic")
	g.Expect(run.Outcome).To(Equal(verdict.Passed))
	g.Expect(replicationGaps(run)).To(ContainElement(gap(4, 6, "payments", "the deletion of a topic")))
}

func TestASettingThatIsAGapForTheWholeClusterIsNoBadInput(t *testing.T) {
	g := NewWithT(t)
	observed := judgeCase(t, "authorizer-from-the-start")
	g.Expect(observed).To(And(HaveField("Outcome", verdict.Passed), HaveField("Complete", false)))
	g.Expect(judge.Predict(observed.Source, observed.Setup)).To(And(
		HaveField("Outcome", verdict.NotModelled), HaveField("Summary", ContainSubstring("authorizer.class.name"))))
}
