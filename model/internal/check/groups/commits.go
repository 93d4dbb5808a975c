package groups

import (
	"fmt"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// cursor is one group's offset in one partition.
type cursor struct {
	group     string
	partition scenario.Partition
}

// judgeCommits holds each group's offsets against the commits that were acknowledged.
func (f *Findings) judgeCommits() {
	byCursor := map[cursor][]*ledger.Commit{}
	var order []cursor
	for _, c := range f.sight.Commits {
		key := cursor{c.Group, c.Partition}
		if f.sight.Gone(c.Partition, c.At) || refused(c.Outcome) {
			continue
		}
		if byCursor[key] == nil {
			order = append(order, key)
		}
		byCursor[key] = append(byCursor[key], c)
	}
	for _, key := range order {
		commits := byCursor[key]
		why := f.judgeCursor(key, commits)
		if why == "" && f.sight.Logs[key.partition] == nil {
			why = "has committed in " + key.partition.String() + ", which has no leader that answers"
		}
		client := commits[len(commits)-1].Client
		f.Tallies[client] = ledger.Count(f.Tallies[client], why)
	}
}

// effective returns the time by which a commit is known to have taken effect, and whether it is.
// One in a transaction counts from its marker, which has been written once the coordinator has gone on to something else.
func (f *Findings) effective(c *ledger.Commit) (trace.Time, bool) {
	at, acknowledged := c.Acknowledged()
	if !acknowledged || at >= f.sight.Asked || c.Transaction == nil {
		return at, acknowledged && at < f.sight.Asked
	}
	next := c.Transaction.Next
	known, answers := f.sight.Coordinated[c.Transaction.ID]
	return at, answers && !known.Prepared || next != nil && next.Committed && next.To < f.sight.Asked
}

// deleted reports whether a client may have deleted a commit since.
func (f *Findings) deleted(c *ledger.Commit) bool {
	return slices.ContainsFunc(f.sight.Deletions, func(d *ledger.Deletion) bool {
		covers := d.Group == c.Group && (d.Partition.Topic == "" || d.Partition == c.Partition)
		return covers && !refused(d.Outcome) && (d.Result != scenario.ResultOK || d.Ended >= c.At)
	})
}

// judgeCursor returns why it cannot judge a group's offset, or nothing. That offset may be the one of the last commit
// that took effect, or of any that is not known to have done so before that one began.
func (f *Findings) judgeCursor(key cursor, commits []*ledger.Commit) (why string) {
	var last *ledger.Commit
	for _, c := range slices.Backward(commits) {
		if _, done := f.effective(c); done {
			last = c
			break
		}
		if _, acknowledged := c.Acknowledged(); acknowledged && c.Transaction != nil {
			if _, answers := f.sight.Coordinated[c.Transaction.ID]; !answers {
				why = "has committed to group " + key.group + " in a transaction whose coordinator does not answer"
			}
		}
	}
	if last == nil || f.deleted(last) {
		return why
	}
	offsets, answers := f.sight.Offsets[key.group]
	if !answers {
		return "has committed to group " + key.group + ", whose offsets cannot be told"
	}
	offset, present := offsets[key.partition]
	explained := !present
	for _, c := range commits {
		if !present || c.Offset != offset {
			continue
		}
		if at, done := f.effective(c); !done || at >= last.At {
			return why
		}
		explained = true
	}
	if !explained && slices.ContainsFunc(f.sight.Clients, func(c *ledger.Client) bool { return c.Unread != nil }) {
		return "shares group " + key.group + " with a committer whose requests could not all be read"
	}
	f.goneCommit(last)
	return why
}

func (f *Findings) goneCommit(c *ledger.Commit) {
	flaw := ledger.Flaw{Client: c.Client, Group: c.Group, Run: trace.Run{
		Kind: trace.GoneCommitRun, Partition: c.Partition, Records: 1, Offset: c.Offset, Interval: trace.Interval{From: c.At, To: c.Ended},
		RestsOn: []trace.Basis{f.sight.GroupLog(c.Group, c.At, f.sight.At)},
	}}
	if c.Transaction != nil {
		flaw.RestsOn = append(flaw.RestsOn, f.sight.TransactionLog(c.Transaction.ID, c.Transaction.From))
	}
	if c.Client.Role == history.Script {
		flaw.Step = ledger.StepOf(c.Link)
		flaw.Detail = fmt.Sprintf("the commit of offset %d in step %d was acknowledged, and must survive every clean election", c.Offset, flaw.Step)
	}
	f.Flaws = append(f.Flaws, flaw)
}
