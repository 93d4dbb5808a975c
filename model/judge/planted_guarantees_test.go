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

// TestEachGuaranteeOfTransactionsAndGroupsIsCaughtInARealTrace asks for the guarantee by name, since the model's divergence alone would hide a checker that is blind.
func TestEachGuaranteeOfTransactionsAndGroupsIsCaughtInARealTrace(t *testing.T) {
	type plant func(*trace.Trace)
	lastProbe := func(t *trace.Trace) *trace.Probe { return t.Steps[len(t.Steps)-1].Probe }
	// markers changes the last marker in each log of a topic.
	markers := func(topic string, change func(*trace.Span)) plant {
		return func(t *trace.Trace) {
			for _, replica := range lastProbe(t).ByPartition()[scenario.Partition{Topic: topic}].Replicas {
				for i, span := range slices.Backward(replica.Log) {
					if span.Marker != "" {
						change(&replica.Log[i])
						break
					}
				}
			}
		}
	}
	flip := func(span *trace.Span) {
		span.Marker = map[trace.Marker]trace.Marker{trace.CommitMarker: trace.AbortMarker, trace.AbortMarker: trace.CommitMarker}[span.Marker]
	}
	flaw := func(kind trace.RunKind) plant {
		return func(t *trace.Trace) {
			load := &t.Audit.Loads[0]
			load.Flaws = append(load.Flaws, trace.Run{Kind: kind, Partition: scenario.Partition{Topic: "orders"}, Records: 1, Interval: load.Interval})
		}
	}
	jump := func(t *trace.Trace) {
		for _, e := range t.Steps[2].Events {
			if e.Reply != nil {
				e.Reply.Call.Readings[0].To--
			}
		}
	}
	for _, c := range []struct {
		want     scenario.Guarantee
		scenario string
		plant    plant
	}{
		{scenario.NoAbortedRead, "late-commit-cannot-tear", markers("payments", flip)},
		{scenario.AtomicTransaction, "late-commit-cannot-tear", markers("payments", flip)},
		{scenario.NoLoss, "late-abort-loses-nothing", markers("payments", flip)},
		{scenario.NoHangingTransaction, "late-abort-loses-nothing", markers("payments", func(span *trace.Span) { span.Marker, span.Producer = "", 0 })},
		{scenario.CommitStays, "consumer-protocol-commits", func(t *trace.Trace) { lastProbe(t).Groups[0].Offsets = nil }},
		{scenario.NoSkip, "consumer-protocol-commits", jump},

		{scenario.NoAbortedRead, "exactly-once-copy", flaw(trace.UnaskedRun)},
		{scenario.NoAbortedRead, "exactly-once-copy", flaw(trace.DirtyRun)},
		{scenario.AtomicTransaction, "exactly-once-copy", flaw(trace.TornRun)},
		{scenario.NoHangingTransaction, "exactly-once-copy", flaw(trace.HangingRun)},
		{scenario.CommitStays, "classic-group-rolling-restart", flaw(trace.GoneCommitRun)},
		{scenario.NoSkip, "classic-group-rolling-restart", flaw(trace.SkippedRun)},
		{scenario.OneOwner, "classic-group-rolling-restart", flaw(trace.StaleRun)},
		{scenario.OneOwner, "consumer-group-rolling-restart", flaw(trace.SharedRun)},
	} {
		g, runs := NewWithT(t), allRuns(t)
		original := runs[slices.IndexFunc(runs, func(run *verdict.Run) bool {
			return run.Scenario == c.scenario && run.Kafka.Line() == scenario.NewestVersion().Line()
		})]
		g.Expect(original.Violations).To(BeEmpty(), c.scenario)
		planted := copyOf(t, original.Trace)
		c.plant(planted)
		run, err := judge.Judge(planted)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(run.Violations).To(ContainElement(And(HaveField("Guarantee", c.want), HaveField("Permitted", false))), "%s in %s", c.want, c.scenario)
		g.Expect(run.Outcome).To(BeElementOf(verdict.Failed, verdict.Diverged))
	}
}
