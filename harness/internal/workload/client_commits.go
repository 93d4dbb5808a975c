package workload

import (
	"cmp"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// commit is one partition's offset in an OffsetCommit or a TxnOffsetCommit request.
type commit struct {
	client, place, transaction int32
	group                      string
	offset                     int64
	began, ended               trace.Time
	// result is empty until there is an answer.
	result scenario.Result
}

// Committer is the sender of a commit. Transactional is set if that is part of a transaction.
type Committer struct {
	Group         string
	Generation    int32
	Transactional string
	Session
}

// Commit notes a request to commit one partition's offset, and returns what takes its result.
func (l Link) Commit(by Committer, place Place, offset int64, at trace.Time) func(scenario.Result, trace.Time) {
	c := l.history
	i := int32(len(c.commits))
	c.commits = append(c.commits, commit{client: c.links[l.number].client, place: c.place(place), transaction: noTransaction, group: by.Group, offset: offset, began: at})
	if by.Transactional != "" {
		t := l.enlist(by.Transactional, by.Session, at)
		c.commits[i].transaction, c.transactions[t].commits = t, append(c.transactions[t].commits, i)
	}
	c.committedTo[by.Group], l.client().activity.Group, l.client().activity.InTransactions = true, by.Group, by.Transactional != ""
	stale := c.members(by.Group).ended(by.Generation)
	return func(result scenario.Result, at trace.Time) {
		if c.commits[i].result, c.commits[i].ended = result, at; result != scenario.ResultOK {
			return
		}
		if stale {
			l.blame(trace.StaleRun, place, c.commits[i].began, at)
		}
		if by.Transactional == "" {
			l.committed(c.commits[i], at)
		}
	}
}

func (l Link) committed(done commit, at trace.Time) {
	l.client().activity.Commits++
	l.note(read{kind: committed, group: done.group, offsets: offsets{from: done.offset}, at: at}, l.history.places[done.place])
}

// settleCommits takes the offsets of a transaction that has had its answer.
func (l Link) settleCommits(t *transaction, at trace.Time) {
	for _, i := range t.commits {
		if done := l.history.commits[i]; t.committed && done.result == scenario.ResultOK {
			l.committed(done, at)
		}
	}
}

// Forget notes a request to delete a group or its offsets, which excuses the loss of every commit before it.
func (l Link) Forget(group string, at trace.Time) {
	l.history.forgotten[group] = at
	delete(l.history.groups, group)
}

// cursor is one group's offset in one partition.
type cursor struct {
	group     string
	partition scenario.Partition
}

// judgeCommits holds each group's offsets against the commits that were acknowledged.
func (a *clientAudit) judgeCommits() {
	byCursor := map[cursor][]commit{}
	var order []cursor
	for _, c := range a.commits {
		key := cursor{c.group, a.partitions[c.place]}
		if a.deleted(key.partition, c.began) || c.result != "" && c.result != scenario.ResultOK && !c.result.Doubtful() {
			continue
		}
		if byCursor[key] == nil {
			order = append(order, key)
		}
		byCursor[key] = append(byCursor[key], c)
	}
	for _, key := range order {
		commits := byCursor[key]
		report := a.reports[commits[len(commits)-1].client]
		report.Groups = cmp.Or(report.Groups, &trace.Checked{})
		count(report.Groups, a.judgeCursor(key, commits))
	}
}

// effective returns the time by which a commit is known to have taken effect, and whether it is.
func (a *clientAudit) effective(c commit) (trace.Time, bool) {
	if c.transaction == noTransaction {
		return c.ended, c.result == scenario.ResultOK && c.ended < a.Asked
	}
	// It counts from its marker, which has been written unless the coordinator is still at it.
	t := a.transactions[c.transaction]
	known, answers := a.Transactions[t.id]
	return t.To, c.result == scenario.ResultOK && t.committed && t.To < a.Asked && answers && !known.State.Prepared()
}

// judgeCursor returns why it cannot judge a group's offset, or nothing. That offset may be the one of the last commit
// that took effect, or of any that is not known to have done so before that one began.
func (a *clientAudit) judgeCursor(key cursor, commits []commit) (why string) {
	var last *commit
	for i, c := range commits {
		if _, done := a.effective(c); done && c.began > a.forgotten[key.group] {
			last = &commits[i]
		}
	}
	group, answers := a.Offsets[key.group]
	if last == nil {
		return ""
	} else if !answers {
		return "has committed to group " + key.group + ", whose offsets cannot be told"
	}
	offset := group.Offset(key.partition)
	superseded := offset == scenario.NoOffset
	for _, c := range commits {
		if at, done := a.effective(c); c.offset == offset && (!done || at >= last.began) {
			return ""
		}
		superseded = superseded || c.offset == offset
	}
	if !superseded {
		return "shares group " + key.group + " with a committer that the relay does not record"
	}
	a.reports[last.client].addFlaw(trace.Run{
		Kind: trace.GoneCommitRun, Partition: key.partition, Records: 1, Offset: last.offset, Interval: trace.Interval{From: last.began, To: last.ended},
	})
	return ""
}
