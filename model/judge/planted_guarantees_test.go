package judge_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// TestEachGuaranteeOfTransactionsAndGroupsIsCaughtInARealTrace asks for the guarantee by name, since the model's divergence alone would hide a checker that is blind.
func TestEachGuaranteeOfTransactionsAndGroupsIsCaughtInARealTrace(t *testing.T) {
	type plant func(*trace.Trace)
	marker := ofKind(history.CommitMarker, history.AbortMarker)
	noOffsets := func(t *trace.Trace) { closingLook(t).Groups[0].Committed = nil }
	toldOfNoAbort := changeEach(func(f *history.Fetched) { f.Isolation = &history.Isolation{LSO: f.Isolation.LSO} })
	laterGenerations := func(t *trace.Trace) {
		changeEach(func(j *history.Joined) { j.Generation += 100 })(t)
		changeEach(func(s *history.Synced) { s.Generation += 100 })(t)
	}
	// Not every marker ends a transaction that has records in its partition.
	turnAll := func(kind history.Kind) plant {
		return atLast("orders", ofKind(kind), func(log *history.Log, _ int) {
			for at, b := range log.Batches {
				if b.Kind == kind {
					turnMarker(log, at)
				}
			}
		})
	}
	noLastMarker := atLast("orders", ofKind(history.Transactional), func(log *history.Log, at int) { log.Batches = log.Batches[:at+1] })
	allGetTheFirst := func(t *trace.Trace) {
		var first []history.Place
		changeEach(func(a *history.Assigned) {
			if first == nil && len(a.Places) > 0 {
				first = a.Places[:1]
			}
			a.Places = first
		})(t)
		changeEach(func(b *history.Beat) { b.Holds = first })(t)
	}
	jump := func(t *trace.Trace) {
		for _, e := range t.Steps[2].Events {
			if e.Reply != nil {
				e.Reply.Call.Readings[0].To--
			}
		}
	}
	for number, c := range []struct {
		want     scenario.Guarantee
		scenario string
		plant    plant
	}{
		{scenario.NoAbortedRead, "late-commit-cannot-tear", atLast("payments", marker, turnMarker)},
		{scenario.AtomicTransaction, "late-commit-cannot-tear", atLast("payments", marker, turnMarker)},
		{scenario.NoLoss, "late-abort-loses-nothing", atLast("payments", marker, turnMarker)},
		{scenario.NoHangingTransaction, "late-abort-loses-nothing", atLast("payments", marker, loseBatch)},
		{scenario.CommitStays, "consumer-protocol-commits", noOffsets},
		{scenario.NoSkip, "consumer-protocol-commits", jump},

		{scenario.NoAbortedRead, "exactly-once-copy", turnAll(history.AbortMarker)},
		{scenario.NoAbortedRead, "exactly-once-copy", toldOfNoAbort},
		{scenario.AtomicTransaction, "exactly-once-copy", turnAll(history.CommitMarker)},
		{scenario.NoHangingTransaction, "exactly-once-copy", noLastMarker},
		{scenario.CommitStays, "classic-group-rolling-restart", noOffsets},
		{scenario.NoSkip, "classic-group-rolling-restart", changeEach(leaveARecordOut)},
		{scenario.OneOwner, "classic-group-rolling-restart", laterGenerations},
		{scenario.OneOwner, "consumer-group-rolling-restart", allGetTheFirst},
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
		g.Expect(run.Violations).To(ContainElement(And(HaveField("Guarantee", c.want), HaveField("Permitted", false))), "case %d: %s in %s", number, c.want, c.scenario)
		g.Expect(run.Outcome).To(BeElementOf(verdict.Failed, verdict.Diverged))
	}
}
