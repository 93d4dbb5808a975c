package workload

import (
	"cmp"
	"maps"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Session is a producer id in one epoch.
type Session struct {
	Producer int64
	Epoch    int16
}

// transaction is what a client sent between two of its attempts to end one.
type transaction struct {
	client int32
	id     string
	Session
	// Interval runs from its first request to its last, or to the answer that finished it.
	trace.Interval
	// closed is set once an end has been asked for, and finished once one has had a clear answer.
	closed, finished bool
	// askedCommit and askedAbort say what has been asked for, and committed that the client was told of success.
	askedCommit, askedAbort, committed bool
	// commits are the offsets that it carries, as indexes into Clients.commits.
	commits []int32
}

// noTransaction is that of a send or a commit which is in none.
const noTransaction = -1

// enlist returns a session's open transaction, and begins one if there is none.
func (l Link) enlist(id string, session Session, at trace.Time) int32 {
	c := l.history
	open := c.unfinished[session]
	if n := len(open); n == 0 || c.transactions[open[n-1]].closed {
		open = append(open, int32(len(c.transactions)))
		c.unfinished[session] = open
		c.transactions = append(c.transactions, transaction{client: c.links[l.number].client, id: id, Session: session, Interval: trace.Interval{From: at}})
		c.transactionalIDs[id], l.client().activity.TransactionalID = true, id
	}
	c.transactions[open[len(open)-1]].To = at
	return open[len(open)-1]
}

// Enlist puts a send into its producer's open transaction.
func (l Link) Enlist(attempt Attempt, id string, at trace.Time) {
	s := &l.history.sends[attempt]
	s.transaction = l.enlist(id, Session{s.sequence.producerID, s.sequence.epoch}, at)
}

// End notes an EndTxn request of a protocol, and returns what takes its result, and what takes it back at once.
// What is still open after an attempt with no clear answer shares the fate of the next.
func (l Link) End(session Session, commit bool, protocol int, at trace.Time) (conclude func(scenario.Result, trace.Time), retract func()) {
	c, client := l.history, l.client()
	client.protocol = min(cmp.Or(client.protocol, protocol), protocol)
	ending := slices.Clone(c.unfinished[session])
	before := make([]transaction, len(ending))
	for k, i := range ending {
		t := &c.transactions[i]
		before[k] = *t
		t.closed, t.askedCommit, t.askedAbort, t.To = true, t.askedCommit || commit, t.askedAbort || !commit, at
	}
	retract = func() {
		for k, i := range ending {
			t := &c.transactions[i]
			t.closed, t.askedCommit, t.askedAbort = before[k].closed, before[k].askedCommit, before[k].askedAbort
		}
	}
	return func(result scenario.Result, at trace.Time) {
		if result.Doubtful() {
			return
		}
		l.client().activity.Ended++
		for _, i := range ending {
			if t := &c.transactions[i]; !t.finished {
				t.finished, t.committed, t.To = true, result == scenario.ResultOK && !t.askedAbort, at
				l.settleCommits(t, at)
			}
		}
		if c.unfinished[session] = slices.DeleteFunc(c.unfinished[session], func(i int32) bool { return c.transactions[i].finished }); len(c.unfinished[session]) == 0 {
			delete(c.unfinished, session)
		}
	}, retract
}

// Coordinated is what the coordinators have said, from Asked on and before any log was read.
type Coordinated struct {
	Asked trace.Time
	// Transactions and Offsets lack an id or a group whose coordinator has no answer to rely on.
	Transactions map[string]Known
	Offsets      map[string]trace.GroupProbe
}

// Known is a coordinator's word on a transactional id. Its state is empty if it does not know the id.
type Known struct {
	State      trace.TransactionState
	Producer   int64
	Partitions []scenario.Partition
}

// Names returns the transactional ids and the groups that the coordinators must be asked about.
func (c *Clients) Names() (ids, groups []string) {
	return slices.Sorted(maps.Keys(c.transactionalIDs)), slices.Sorted(maps.Keys(c.committedTo))
}

// part is the records of one transaction that a log has between two markers.
type part struct {
	transaction     int32
	partition       scenario.Partition
	offset, records int64
	// marker is empty until one is replicated, and open is set while the log has none at all.
	marker trace.Marker
	open   bool
	// acknowledged counts the records that the client was told of, and settled is set if one was stored before the coordinators were asked.
	acknowledged int64
	settled      bool
	// tries are its records. They are let go at its marker.
	tries []int64
}

// note adds a stored record to its producer's open parts.
func (s *clientScan) note(t try, offset int64) {
	a, sent := s.audit, &s.audit.sends[t.send]
	open := s.undecided[sent.sequence.producerID]
	if n := len(open); n == 0 || open[n-1].transaction != sent.transaction {
		open = append(open, &part{transaction: sent.transaction, partition: s.partition, offset: offset, open: true})
		s.undecided[sent.sequence.producerID], a.parts[sent.transaction] = open, append(a.parts[sent.transaction], open[len(open)-1])
	}
	p := open[len(open)-1]
	if p.records, p.tries = p.records+1, append(p.tries, t.number); sent.result == scenario.ResultOK {
		p.acknowledged++
	}
	p.settled = p.settled || sent.result == scenario.ResultOK && sent.ended < a.Asked || sent.result != "" && sent.ended+onItsWay < a.Asked
}

// mark takes a control batch.
func (s *clientScan) mark(b batch, replicated bool) {
	marker, producer := trace.AbortMarker, b.sequence().producerID
	if b.commits() {
		marker = trace.CommitMarker
	}
	for _, p := range s.undecided[producer] {
		if p.open = false; replicated {
			p.marker = marker
		}
		for _, number := range p.tries {
			switch p.marker {
			case trace.AbortMarker:
				s.audit.aborted.add(number)
			case trace.CommitMarker:
				s.audit.decided.add(number)
			}
		}
		p.tries = nil
	}
	delete(s.undecided, producer)
}

// judgeTransactions holds each transaction against its parts, once all logs have been read.
func (a *clientAudit) judgeTransactions() {
	unseen := map[int32]bool{}
	for _, s := range a.sends {
		if p := a.partitions[s.place]; s.transaction != noTransaction && a.scans[p] == nil && !a.deleted(p, s.began) {
			unseen[s.transaction] = true
		}
	}
	for i, t := range a.transactions {
		report := a.reports[t.client]
		report.Transactions = cmp.Or(report.Transactions, &trace.TransactionTally{Protocol: a.clients[t.client].protocol})
		tally, why := report.Transactions, a.judgeTransaction(t, a.parts[int32(i)])
		if unseen[int32(i)] {
			why = "has a transaction in a partition with no leader that answers"
		}
		if count(&tally.Checked, why); t.committed {
			tally.Committed++
		} else if a.neverAsked(t) {
			tally.Aborted++
		}
	}
}

// neverAsked reports whether a transaction is over for its client, with no request to commit it.
func (a *clientAudit) neverAsked(t transaction) bool {
	client := a.clients[t.client]
	return !t.askedCommit && (t.closed || a.Final || t.To < client.ended)
}

// count adds one thing to a tally. Why says why it was not judged, if it was not.
func count(tally *trace.Checked, why string) {
	if tally.Of++; why != "" {
		tally.Unjudged, tally.Why = tally.Unjudged+1, addNote(tally.Why, why)
	}
}

// judgeTransaction returns why it cannot judge all of one, or nothing.
func (a *clientAudit) judgeTransaction(t transaction, parts []*part) (why string) {
	flaw := func(kind trace.RunKind, p *part, records int64) {
		a.reports[t.client].addFlaw(trace.Run{Kind: kind, Partition: p.partition, Records: records, Offset: p.offset, Interval: t.Interval})
	}
	anyCommitted := slices.ContainsFunc(parts, func(p *part) bool { return p.marker == trace.CommitMarker })
	known, answers := a.Transactions[t.id]
	for _, p := range parts {
		switch {
		case p.marker == trace.CommitMarker && a.neverAsked(t):
			flaw(trace.UnaskedRun, p, p.records)
		case p.marker == trace.AbortMarker && t.committed && p.acknowledged > 0:
			flaw(trace.RolledBackRun, p, p.acknowledged)
		case !p.open || !p.settled:
		case !answers:
			why = "has a transaction open whose coordinator does not answer"
		case known.Producer != t.Producer || !known.State.Prepared() && !slices.Contains(known.Partitions, p.partition):
			flaw(trace.HangingRun, p, p.records)
		}
		if p.marker == trace.AbortMarker && anyCommitted {
			flaw(trace.TornRun, p, p.records)
		}
	}
	return why
}

// maxFlaws is how many flaws a client has before each is joined to the latest of its kind in its partition.
const maxFlaws = 1000

func (r *clientReport) addFlaw(flaw trace.Run) {
	key := runKey{kind: flaw.Kind, partition: flaw.Partition}
	if i, known := r.flawed[key]; known && len(r.Flaws) >= maxFlaws {
		r.Flaws[i].Records, r.Flaws[i].To = r.Flaws[i].Records+flaw.Records, max(r.Flaws[i].To, flaw.To)
		return
	}
	r.flawed[key], r.Flaws = len(r.Flaws), append(r.Flaws, flaw)
}
