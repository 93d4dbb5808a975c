package groups

import (
	"fmt"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// judgeProgress adds a partition to a group's figures, and reports the records that its commit has passed and no member fetched.
func (f *Findings) judgeProgress(c *consumption, g *progress, log *ledger.Log) {
	figures, all := f.group(g.name), byEpoch{}
	for _, member := range g.members {
		f.Recorded[g.name] = f.Recorded[g.name] || member.client.Role != history.Script
		figures.Redelivered += member.fetched
		for epoch, got := range member.got {
			all[epoch] = append(all[epoch], got...)
		}
	}
	all.merge()
	figures.Redelivered -= all.size()

	commit := f.standing(c, g)
	switch {
	case g.entangled:
		figures.Unsure = "a member of group " + g.name + " reads a partition in several groups at once"
		reading := f.reading(g.commits[len(g.commits)-1].Client)
		reading.Remarks = ledger.Note(reading.Remarks, "It reads a partition in several groups at once. A Fetch does not name its group, so their skips are not counted.")
		return
	case log == nil:
		figures.Unsure = "group " + g.name + " reads " + c.partition.String() + ", which has no leader that answers"
		return
	case commit == nil:
		return
	}
	for _, each := range g.commits {
		if _, acknowledged := each.Acknowledged(); acknowledged {
			f.reading(each.Client).Commits++
		}
	}
	run, by, unsure := f.skipped(g, all, commit, log)
	if unsure {
		figures.Unsure = "group " + g.name + " has passed offsets in " + c.partition.String() + " that may be the markers or aborted records of other writers"
		tally := f.Tallies[commit.Client]
		tally.Unjudged, tally.Why = min(tally.Unjudged+1, tally.Of), ledger.Note(tally.Why, "has passed offsets that may be the markers or aborted records of other writers")
	} else if run.Records > 0 {
		detail := fmt.Sprintf("the group's commit at offset %d has passed records that it never fetched", commit.Offset)
		figures.Skipped += run.Records
		f.Flaws = append(f.Flaws, ledger.Flaw{Run: run, Client: by, Group: g.name, Detail: detail, ResetLatest: g.resetLatest})
	}
}

// standing returns the member's commit from which the group would go on, or else the last that was acknowledged, or nil.
func (f *Findings) standing(c *consumption, g *progress) *ledger.Commit {
	var last *ledger.Commit
	offset, answered := f.sight.Offsets[g.name][c.partition]
	for _, commit := range slices.Backward(g.commits) {
		if answered && commit.Offset == offset {
			return commit
		}
		if _, acknowledged := commit.Acknowledged(); acknowledged && last == nil {
			last = commit
		}
	}
	return last
}

// skipped returns the committed records between a group's start and a commit that it lacks, the client that passed them,
// and whether the log shows too little to tell.
func (f *Findings) skipped(g *progress, got byEpoch, commit *ledger.Commit, log *ledger.Log) (run trace.Run, by *ledger.Client, unsure bool) {
	run = trace.Run{Kind: trace.SkippedRun, Partition: log.Partition}
	passed := offsetSet{{From: max(g.from, log.Start), To: min(commit.Offset, log.HW)}}
	for _, b := range log.Batches {
		if !b.HasRecords() || b.State != ledger.Committed {
			continue
		}
		missed := got.takeFrom(passed.within(b.Ranges()...), b.Epoch)
		for _, member := range g.members {
			missed = member.seeks.takeFrom(missed)
		}
		extend(&run, missed)
		unsure = unsure || len(missed) > 0 && b.Kind == history.Foreign && f.sight.Unrecorded
	}
	// The first commit that passed them is the one that skipped them.
	first := g.commits[slices.IndexFunc(g.commits, func(c *ledger.Commit) bool { return c == commit || c.Offset > run.Offset })]
	run.Interval = trace.Interval{From: first.At, To: max(first.At, first.Ended)}
	run.RestsOn = []trace.Basis{f.sight.Since(log.Partition, g.began), f.sight.GroupLog(g.name, g.began, max(commit.At, commit.Ended))}
	return run, first.Client, unsure
}
