package judge_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// judgeCase judges a real run of a scenario that leaves the model, or in which something cannot be measured.
func judgeCase(t *testing.T, name string, opts ...judge.Option) *verdict.Run {
	g := NewWithT(t)
	recorded, err := trace.ReadFile("testdata/cases/" + name + ".trace.json.gz")
	g.Expect(err).NotTo(HaveOccurred())
	run, err := judge.Judge(recorded, opts...)
	g.Expect(err).NotTo(HaveOccurred())
	return run
}

func gap(from, through int, topic, reason string) types.GomegaMatcher {
	return And(HaveField("Step", from), HaveField("Through", through), HaveField("Partition.Topic", topic), HaveField("Reason", ContainSubstring(reason)))
}

func TestAGapIsNoWiderThanItsCause(t *testing.T) {
	for name, want := range map[string]types.GomegaMatcher{
		"slow-heartbeats":    gap(2, 3, "", "heartbeats may time out"),
		"one-topic-is-a-gap": gap(0, 4, "clicks", "max.ms=600000"),
		"gap-comes-and-goes": gap(2, 4, "orders", "max.ms=600000"),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			run := judgeCase(t, name)
			g.Expect(run).To(And(HaveField("Outcome", verdict.Passed), HaveField("Complete", false), HaveField("Violations", BeEmpty())))
			g.Expect(run.Summary).To(ContainSubstring("incomplete"))
			g.Expect(run.Coverage[:2]).To(ConsistOf(
				And(HaveField("Checker", verdict.ReplicationChecker), HaveField("Gaps", ConsistOf(want))),
				And(HaveField("Checker", verdict.RecordsChecker), HaveField("Gaps", BeEmpty()))))

			// Each ends with a refused write, after the gap or beside it.
			flipped := judgeCase(t, name, judge.Flip("refuse-below-min-isr"))
			g.Expect(flipped.Divergence).To(HaveField("Step", len(run.Steps)-1))
		})
	}
}

func TestShortRetentionIsJudgedInFull(t *testing.T) {
	for _, name := range []string{"one-topic-expires", "setting-comes-and-goes"} {
		NewWithT(t).Expect(judgeCase(t, name)).To(And(HaveField("Outcome", verdict.Passed), HaveField("Complete", true)), name)
	}
}

func TestASettingOfTheWholeClusterIsAGapAndNoDivergence(t *testing.T) {
	run := judgeCase(t, "no-handover")
	NewWithT(t).Expect(run.Coverage[0].Gaps).To(ConsistOf(gap(0, 3, "", "controlled.shutdown.enable=false")))
}

func TestNothingToMeasureFailsAndConfirmsNothing(t *testing.T) {
	NewWithT(t).Expect(judgeCase(t, "both-disks-wiped")).To(And(
		HaveField("Outcome", verdict.Failed), HaveField("Summary", ContainSubstring("nothing to measure")),
		HaveField("Claims", ConsistOf(HaveField("Verdict", scenario.Untested)))))
}

func TestANodeThatExitsFailsTheRunInKafkasOwnWords(t *testing.T) {
	NewWithT(t).Expect(judgeCase(t, "too-old-to-start")).To(And(
		HaveField("Outcome", verdict.Failed),
		HaveField("Summary", And(ContainSubstring("observed exited"), ContainSubstring("UnsupportedVersionException"), Not(ContainSubstring(".java:"))))))
}

func TestAGapExcusesOnlyItsOwnPartitionFromSettling(t *testing.T) {
	for topic, want := range map[string]verdict.Outcome{"clicks": verdict.Passed, "orders": verdict.Failed} {
		copied := copyOf(t, judgeCase(t, "one-topic-is-a-gap").Trace)
		copied.Steps[2].Unsettled, copied.Steps[2].UnsettledIn = []string{"waiting"}, []scenario.Partition{{Topic: topic}}
		NewWithT(t).Expect(judge.Judge(copied)).To(HaveField("Outcome", want), topic)
	}
}

func TestANodeThatFailsWhileStoppingFailsTheRun(t *testing.T) {
	copied := copyOf(t, judgeCase(t, "one-topic-expires").Trace)
	for i := range copied.Steps[3].Events {
		if e := &copied.Steps[3].Events[i]; e.Exited != nil {
			e.Exited, e.Crashed = nil, &trace.Crash{Node: 2, Message: "Halting Kafka"}
		} else if e.Reply != nil {
			e.Reply.Result, e.Reply.Message = scenario.ResultExited, "Halting Kafka"
		}
	}
	NewWithT(t).Expect(judge.Judge(copied)).To(And(HaveField("Outcome", verdict.Failed), HaveField("Summary", ContainSubstring("Halting Kafka"))))
}

func TestWhereFeaturesMeetTheRunIsJudgedInFull(t *testing.T) {
	for _, name := range []string{
		"careful-roll", "setting-for-a-dead-broker", "partitions-added-under-load", "purged-under-protocol-1", "purged-under-protocol-2", "transactions-compacted",
	} {
		g, run := NewWithT(t), judgeCase(t, name)
		g.Expect(run).To(And(HaveField("Outcome", verdict.Passed), HaveField("Complete", true)), name)
		g.Expect(judge.Predict(run.Source, run.Setup)).To(HaveField("Steps", Not(ContainElement(HaveField("Agreement", verdict.Unmodelled)))), name)
	}
	NewWithT(t).Expect(judgeCase(t, "purged-under-protocol-1", judge.Flip("last-stable-offset")).Outcome).To(Equal(verdict.Diverged))
}

func TestWhatPredictCannotSayIsStillJudgedInARealRun(t *testing.T) {
	for _, name := range []string{"request-without-quorum", "controller-setting", "retention-then-power-cut", "unhealthy"} {
		NewWithT(t).Expect(judgeCase(t, name)).To(And(HaveField("Outcome", verdict.Passed), HaveField("Complete", true)), name)
	}
}

func TestAHeldFrameIsAGapOnlyInItsPartitionsAndOnlyUntilItsRelease(t *testing.T) {
	g, run := NewWithT(t), judgeCase(t, "held-fetch")
	g.Expect(run.Outcome).To(Equal(verdict.Passed))
	g.Expect(run.Coverage).To(ContainElement(And(HaveField("Checker", verdict.ReplicationChecker), HaveField("Gaps", ConsistOf(
		And(HaveField("Step", 1), HaveField("Through", 4), HaveField("Partition.Topic", "orders")),
	)))))
}

func TestAZombieMemberIsRefusedAndBreaksNoGuarantee(t *testing.T) {
	NewWithT(t).Expect(judgeCase(t, "zombie-member")).To(And(HaveField("Outcome", verdict.Passed), HaveField("Violations", BeEmpty())))
}

func TestOffsetsThatAreLostFromACommittedTransactionAreCaught(t *testing.T) {
	g, run := NewWithT(t), judgeCase(t, "group-deleted-under-its-transaction")
	g.Expect(run.Outcome).To(Equal(verdict.Diverged))
	g.Expect(run.Violations).To(ContainElement(And(HaveField("Guarantee", scenario.CommitStays), HaveField("Permitted", false))))
}
