package scripted

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Transactions is the ledger of the scripted producers.
type Transactions struct {
	Findings
	producers []producer
	all       []transaction
}

// producer is the latest one with its name that was given an id.
type producer struct {
	name, id string
	// started is the number of its step.
	started int
}

// transaction is the writes of one producer between two of its attempts to end one. What is still open after an attempt
// with no clear answer shares the fate of the next.
type transaction struct {
	producer
	writes []write
	// closed is set once an end has been asked for, and finished once one has had a clear answer.
	closed, finished bool
	// askedCommit and askedAbort say what has been asked for, and committed that the producer was told of success.
	askedCommit, askedAbort, committed bool
}

type write struct {
	step         int
	partition    scenario.Partition
	records      int64
	acknowledged bool
}

// Count returns how many transactions there have been.
func (l Transactions) Count() int { return len(l.all) }

// After returns the ledger with one more reply of a step.
func (l Transactions) After(step int, action scenario.Action, reply trace.Reply) Transactions {
	switch a := action.(type) {
	case scenario.Producer:
		if reply.Result == scenario.ResultOK {
			l.producers = slices.DeleteFunc(slices.Clone(l.producers), func(p producer) bool { return p.name == a.Name })
			l.producers = append(l.producers, producer{a.Name, a.TransactionalID, step})
		}
	case scenario.Produce:
		if a.Producer != "" {
			l.write(l.named(a.Producer), write{step, reply.Partition, int64(a.Records()), reply.Result == scenario.ResultOK})
		}
	case scenario.EndTransaction:
		l.end(l.named(a.Producer), a.Commit, reply.Result)
	}
	return l
}

func (l *Transactions) named(name string) producer {
	if i := slices.IndexFunc(l.producers, func(p producer) bool { return p.name == name }); i >= 0 {
		return l.producers[i]
	}
	return producer{name: name}
}

func (l *Transactions) write(by producer, w write) {
	l.all = slices.Clone(l.all)
	i := slices.IndexFunc(l.all, func(t transaction) bool { return t.producer == by && !t.closed })
	if i < 0 {
		i, l.all = len(l.all), append(l.all, transaction{producer: by})
	}
	l.all[i].writes = append(slices.Clip(l.all[i].writes), w)
}

func (l *Transactions) end(by producer, commit bool, result scenario.Result) {
	l.all = slices.Clone(l.all)
	for i := range l.all {
		if t := &l.all[i]; t.producer == by && !t.finished {
			t.askedCommit, t.askedAbort = t.askedCommit || commit, t.askedAbort || !commit
			t.closed, t.finished, t.committed = true, !result.Doubtful(), result == scenario.ResultOK && !t.askedAbort
		}
	}
}

// fate is what a leader's log says of a write that it has.
type fate struct {
	// marker is empty until one has been replicated, and open is set while the log has none at all.
	marker   trace.Marker
	open     bool
	producer int
}

// fates returns those of a log's writes, by step.
func fates(log Log) map[int]fate {
	byStep, next := map[int]fate{}, map[int]trace.Span{}
	for _, span := range slices.Backward(log.Spans) {
		switch end, ended := next[span.Producer]; {
		case span.Marker != "":
			next[span.Producer] = span
		case span.Producer == 0:
		case ended && end.End() <= log.HW:
			byStep[span.Step] = fate{marker: end.Marker, producer: span.Producer}
		default:
			byStep[span.Step] = fate{open: !ended, producer: span.Producer}
		}
	}
	return byStep
}

// See returns the ledger once it has judged every transaction by a view.
func (l Transactions) See(v View) Transactions {
	logs := map[scenario.Partition]map[int]fate{}
	l.Unjudged = nil
	for _, t := range l.all {
		for _, w := range t.writes {
			if _, read := logs[w.partition]; read {
				continue
			}
			logs[w.partition] = nil
			if log, ok := v.Log(w.partition); ok && log.Start == 0 && !log.Thinned {
				logs[w.partition] = fates(log)
			}
		}
		if gap := l.judge(v, t, logs); gap != "" {
			l.Unjudged = append(l.Unjudged, gap)
		}
	}
	return l
}

// judge returns why it cannot judge all of a transaction, or nothing.
func (l *Transactions) judge(v View, t transaction, logs map[scenario.Partition]map[int]fate) (gap string) {
	report := func(g scenario.Guarantee, w write, why string, involved ...scenario.Partition) {
		excuse := cmp.Or(v.unsafeIn(t.writes[0].step, involved...), v.unsafeIn(0, v.coordinatorOf(scenario.TransactionsTopic, t.id)))
		l.report(w.step, verdict.Violation{Guarantee: g, Why: why, Step: v.Step, Partition: w.partition, Writer: fmt.Sprintf("step %d", w.step), Records: w.records}, excuse)
	}
	ended := map[trace.Marker][]write{}
	for _, w := range t.writes {
		f := logs[w.partition][w.step]
		switch ended[f.marker] = append(ended[f.marker], w); {
		case logs[w.partition] == nil:
			gap = w.partition.String() + " has no leader that answers, is compacted, or has lost its start"
		case f.marker == trace.CommitMarker && !t.askedCommit:
			report(scenario.NoAbortedRead, w, "producer "+t.name+" had not asked to commit this transaction", w.partition)
		case f.marker == trace.AbortMarker && t.committed && w.acknowledged:
			report(scenario.NoLoss, w, "producer "+t.name+" was told that the transaction had committed, and this write of it is aborted", w.partition)
		case f.open:
			switch known, answers := v.Transaction(t.id); {
			case !answers:
				gap = "the coordinator of producer " + t.name + " does not answer for a transaction that is open"
			case known.Producer != f.producer || !known.State.Prepared() && !slices.Contains(known.Partitions, w.partition):
				report(scenario.NoHangingTransaction, w, "the coordinator of "+t.id+" does not know that this transaction is open, so nothing will end it", w.partition)
			}
		}
	}
	if committed, aborted := ended[trace.CommitMarker], ended[trace.AbortMarker]; committed != nil && aborted != nil {
		var involved []scenario.Partition
		for _, w := range slices.Concat(committed, aborted) {
			involved = append(involved, w.partition)
		}
		why := fmt.Sprintf("the write of step %d to %s is committed, and belongs to the same transaction", committed[0].step, committed[0].partition)
		report(scenario.AtomicTransaction, aborted[0], why, involved...)
	}
	return gap
}
