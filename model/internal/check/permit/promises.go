package permit

import (
	"highwater/model/scenario"
	"highwater/model/trace"
)

type promise struct {
	guarantee scenario.Guarantee
	why       string
}

// promises has what each kind of breach breaks. Records that a group never read break nothing.
var promises = map[trace.RunKind]promise{
	trace.LostRun:       {scenario.NoLoss, "a record that is committed, or acknowledged with acks=all, must survive every clean election"},
	trace.DuplicatedRun: {scenario.NoDuplicate, "a record must be stored once"},
	trace.ReorderedRun:  {scenario.InOrder, "records must be stored in the order in which they were sent"},
	trace.UnrefusedRun:  {scenario.RefusalIsFinal, "an error that says nothing was appended must leave nothing in the log"},
	trace.VanishedRun:   {scenario.ReadStays, "a record that a consumer has read must survive every clean election"},
	trace.SkippedRun:    {scenario.NoSkip, "a group must fetch every record that its commit passes"},
	trace.UnaskedRun:    {scenario.NoAbortedRead, "a record may be readable as committed only if its producer asked to commit it"},
	trace.RolledBackRun: {scenario.NoLoss, "every acknowledged record of a committed transaction must be committed"},
	trace.TornRun:       {scenario.AtomicTransaction, "a transaction must be committed whole or not at all"},
	trace.HangingRun:    {scenario.NoHangingTransaction, "a transaction that is open in a partition must be known to its coordinator"},
	trace.DirtyRun:      {scenario.NoAbortedRead, "a read_committed consumer must get no record that is not committed"},
	trace.UnfilteredRun: {scenario.NoAbortedRead, "a read_committed consumer must drop the records that the broker names as aborted"},
	trace.GoneCommitRun: {scenario.CommitStays, "a commit that was acknowledged must survive every clean election"},
	trace.SharedRun:     {scenario.OneOwner, "a partition must have one owner in a group at a time"},
	trace.StaleRun:      {scenario.OneOwner, "a coordinator must refuse the commit of a generation that has ended"},
	trace.UncopiedRun:   {scenario.NoLoss, "a transactional copy must put each input into its output exactly once"},
	trace.RecopiedRun:   {scenario.NoDuplicate, "a transactional copy must put each input into its output exactly once"},
}

// Guarantee returns what a kind of breach breaks, or nothing.
func Guarantee(kind trace.RunKind) scenario.Guarantee { return promises[kind].guarantee }
