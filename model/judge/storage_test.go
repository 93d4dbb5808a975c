package judge_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func eachCut(t *trace.Trace, edit func(*trace.LogCut)) {
	for _, step := range t.Steps {
		for _, e := range step.Events {
			for i := 0; e.PowerCut != nil && i < len(e.PowerCut.Logs); i++ {
				edit(&e.PowerCut.Logs[i])
			}
		}
	}
}

func violation(g scenario.Guarantee, permitted bool) types.GomegaMatcher {
	return ContainElement(And(HaveField("Guarantee", g), HaveField("Permitted", permitted)))
}

func TestAPowerCutPermitsOnlyTheLossOfWhatItTook(t *testing.T) {
	g := NewWithT(t)
	run := planted(t, "torn-tail-4.4.0", func(*trace.Trace) {})
	g.Expect(run.Violations).To(And(violation(scenario.NoLoss, true), Not(violation(scenario.NoLoss, false))))

	// The first write was synced by a clean stop.
	run = planted(t, "torn-tail-4.4.0", func(t *trace.Trace) {
		for i, p := range t.Steps[8].Probe.Partitions {
			if p.Topic == "orders" {
				t.Steps[8].Probe.Partitions[i].Replicas[0].Log = nil
			}
		}
	})
	g.Expect(run.Violations).To(ContainElement(And(HaveField("Writer", "step 1"), HaveField("Permitted", false))))
}

func TestACutOfASyncedRecordIsADivergence(t *testing.T) {
	run := planted(t, "power-cut-one-broker-4.4.0", func(t *trace.Trace) { eachCut(t, func(cut *trace.LogCut) { cut.Kept = 0 }) })
	NewWithT(t).Expect(run.Divergence).To(HaveField("Rule", "unsynced-tail"))
}

func TestReplicasThatDisagreeFailARunThatDoesNotExpectIt(t *testing.T) {
	run := planted(t, "power-cut-one-broker-4.4.0", func(t *trace.Trace) {
		digests := closingLook(t).Digests
		digests[len(digests)-1].Batches[0].Hash++
	})
	NewWithT(t).Expect(run).To(And(HaveField("Outcome", verdict.Failed), HaveField("Violations", violation(scenario.ReplicasAgree, false))))
}

func TestCompactionNeverExcusesAKeysLastValue(t *testing.T) {
	run := planted(t, "deleted-key-returns-4.4.0", atLast("users", scriptedWrite, loseBatch))
	NewWithT(t).Expect(run.Violations).To(violation(scenario.NoLoss, false))
}
