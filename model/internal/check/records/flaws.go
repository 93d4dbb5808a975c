package records

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// flaws has what each kind of flaw in the audit of the wire breaks. A late request never permits one.
var flaws = map[trace.RunKind]ruling{
	trace.UnaskedRun: {
		guarantee: scenario.NoAbortedRead, kind: verdict.AbortedRead, why: "a record may be readable as committed only if its producer asked to commit it",
		cause: "%s committed, although it never asked to commit that transaction",
	},
	trace.RolledBackRun: {
		guarantee: scenario.NoLoss, kind: verdict.Lost, why: "every acknowledged record of a committed transaction must be committed",
		cause: "%s aborted, although it was told that the transaction had committed",
	},
	trace.TornRun: {
		guarantee: scenario.AtomicTransaction, kind: verdict.Torn, why: "a transaction must be committed whole or not at all",
		cause: "%s aborted, while others of the same transaction were committed",
	},
	trace.HangingRun: {
		guarantee: scenario.NoHangingTransaction, kind: verdict.Hanging, why: "a transaction that is open in a partition must be known to its coordinator",
		cause: "%s left in an open transaction that no coordinator will end",
	},
	trace.DirtyRun: {
		guarantee: scenario.NoAbortedRead, kind: verdict.AbortedRead, why: "a read_committed consumer must get no record that is not committed",
		cause: "%s given to it as committed, without being so",
	},
	trace.GoneCommitRun: {
		guarantee: scenario.CommitStays, kind: verdict.CommitLost, why: "a commit that was acknowledged must survive every clean election",
		cause: "that had been acknowledged %s gone afterwards",
	},
	trace.SharedRun: {
		guarantee: scenario.OneOwner, kind: verdict.TwoOwners, why: "a partition must have one owner in a group at a time",
		cause: "%s given to two members of its group at once",
	},
	trace.StaleRun: {
		guarantee: scenario.OneOwner, kind: verdict.TwoOwners, why: "a coordinator must refuse the commit of a generation that has ended",
		cause: "%s committed by a member whose generation had ended",
	},
}

// ruleFlaw is rule for a run that may be a flaw. Tally is nil for a client that has had no transaction.
func (c *checker) ruleFlaw(run trace.Run, tally *trace.TransactionTally, library string) ruling {
	r, known := flaws[run.Kind]
	if !known {
		return c.rule(run, curesFor(library))
	}
	topics := []string{scenario.OffsetsTopic}
	if r.step = c.stepAt(run.To); r.guarantee != scenario.OneOwner && r.guarantee != scenario.CommitStays {
		topics = []string{run.Topic}
	}
	if tally != nil && r.guarantee != scenario.OneOwner {
		topics = append(topics, scenario.TransactionsTopic)
	}
	during := trace.Interval{From: run.From, To: never}
	if r.guarantee == scenario.OneOwner {
		// A coordinator that has lost its log no longer knows what it had handed out.
		during = trace.Interval{To: run.To}
	}
	switch unsafe := c.unsafeDuring(during, topics...); {
	case unsafe != "":
		r.permitted, r.why, r.cure = true, unsafe, keepElectionsClean
	case tally != nil && tally.Protocol == 1 && slices.Contains([]trace.RunKind{trace.UnaskedRun, trace.RolledBackRun, trace.TornRun}, run.Kind):
		r.cause, r.cure = r.cause+". Under protocol 1, an EndTxn request that comes late ends whichever transaction is open (KAFKA-17754)", protocolCure(library)
	}
	return r
}
