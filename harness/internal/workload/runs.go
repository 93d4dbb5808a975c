package workload

import (
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	// maxRuns is how many runs of one kind a partition has before they are joined more freely.
	maxRuns = 100
	// runPause is the wait, between two batches or for the answer to one, that ends a run.
	runPause = 100 * time.Millisecond
)

// grain says what ends a run. A change of leader epoch always does, so no run has records from both sides of an election.
type grain int

const (
	atGaps   grain = iota // a pause, or a gap in the records or their offsets
	atPauses              // a pause
	atEpochs              // nothing else
)

// runs gathers the faulty records of one partition.
type runs struct {
	partition scenario.Partition
	// kinds are in the order in which they first came.
	kinds []*runList
}

type runList struct {
	kind  trace.RunKind
	grain grain
	runs  []run
}

// run is faulty records from first to last.
type run struct {
	first, last place
	records     int64
	trace.Interval
}

// place is one record, and the batch that it was sent in.
type place struct {
	number, offset int64
	batch          entry
}

func (r *runs) add(kind trace.RunKind, number, offset int64, batch entry) {
	list, at := r.of(kind), place{number, offset, batch}
	list.add(run{first: at, last: at, records: 1, Interval: batch.interval()})
	for len(list.runs) > maxRuns && list.grain < atEpochs {
		finer := list.runs
		list.grain, list.runs = list.grain+1, nil
		for _, next := range finer {
			list.add(next)
		}
	}
}

func (r *runs) of(kind trace.RunKind) *runList {
	for _, list := range r.kinds {
		if list.kind == kind {
			return list
		}
	}
	r.kinds = append(r.kinds, &runList{kind: kind})
	return r.kinds[len(r.kinds)-1]
}

func (l *runList) add(next run) {
	n := len(l.runs)
	if n == 0 || l.grain.separates(l.runs[n-1].last, next.first) {
		l.runs = append(l.runs, next)
		return
	}
	last := &l.runs[n-1]
	last.last, last.records = next.last, last.records+next.records
	last.From, last.To = min(last.From, next.From), max(last.To, next.To)
}

func (g grain) separates(a, b place) bool {
	if a.batch != b.batch {
		if a.batch.epoch != b.batch.epoch || a.batch.moved || b.batch.moved {
			return true
		}
		both := max(a.batch.ended, b.batch.ended).time() - min(a.batch.began, b.batch.began).time()
		if g < atEpochs && both > runPause {
			return true
		}
	}
	adjacent := b.offset == a.offset+1 || a.offset == noOffset && b.offset == noOffset
	return g == atGaps && (b.number != a.number+1 || !adjacent)
}

func (r *runs) all() []trace.Run {
	var all []trace.Run
	for _, list := range r.kinds {
		for _, run := range list.runs {
			all = append(all, trace.Run{Kind: list.kind, Partition: r.partition, Records: run.records, Offset: run.first.offset, Interval: run.Interval})
		}
	}
	return all
}
