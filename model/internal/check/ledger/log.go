package ledger

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Log is a leader's log, with what each batch came from and what became of it.
type Log struct {
	scenario.Partition
	// Start and HW are the leader's word, and End is after its last batch.
	Start, HW, End int64
	// Deleted is the offset below which records may be missing because the log's start has passed them.
	// From there on the files hold whatever the log had, even below its start.
	Deleted   int64
	Compacted bool
	Batches   []Batch
}

// Batch is one batch of a leader's log.
type Batch struct {
	*history.Batch
	// Send is the attempt that it came from, or nil if the ledger has none.
	Send  *Send
	State State
}

// State is what a log says of a batch's transaction.
type State int8

// The states of a batch.
const (
	Committed State = iota // or in no transaction
	Aborted
	Marked // by a marker that is not yet below the high watermark
	Open
)

// NewLog returns a log whose batches have no sends yet.
func NewLog(stored history.Log) *Log {
	log := &Log{
		Partition: stored.Partition, Start: stored.Start, HW: stored.HW, End: max(stored.Start, stored.HW), Deleted: stored.Start,
		Compacted: stored.Compacted, Batches: make([]Batch, len(stored.Batches)),
	}
	next := map[int64]State{}
	for i := range slices.Backward(stored.Batches) {
		b := &stored.Batches[i]
		log.Batches[i].Batch, log.End, log.Deleted = b, max(log.End, b.End), min(log.Deleted, b.Offset)
		switch {
		case b.Kind.Marker() && b.End > log.HW:
			next[b.Producer] = Marked
		case b.Kind == history.CommitMarker:
			next[b.Producer] = Committed
		case b.Kind == history.AbortMarker:
			next[b.Producer] = Aborted
		case b.Kind == history.Transactional:
			state, ended := next[b.Producer]
			if !ended {
				state = Open
			}
			log.Batches[i].State = state
		}
	}
	return log
}

// FromProbe returns a log as the spans of a probe show it. A span of merged writes becomes one batch, which has no step.
func FromProbe(p scenario.Partition, spans []trace.Span, start, hw int64, compacted bool) history.Log {
	log := history.Log{Partition: p, Start: start, HW: hw, Compacted: compacted, Batches: make([]history.Batch, len(spans))}
	for i, span := range spans {
		b := history.Batch{Offset: span.Offset, End: span.End(), Epoch: span.Epoch, Producer: int64(span.Producer)}
		switch {
		case span.Marker != "":
			b.Kind = history.Kind(span.Marker)
		case span.Step == 0 && span.Producer != 0:
			b.Kind = history.Emptied
		case span.Step == 0:
			b.Kind = history.Foreign
		case span.Producer != 0:
			b.Kind, b.Step = history.Transactional, span.Step
		case span.Through == 0:
			b.Step = span.Step
		}
		log.Batches[i] = b
	}
	return log
}

// At returns the batch that covers an offset, or nil.
func (l *Log) At(offset int64) *Batch {
	if i, found := slices.BinarySearchFunc(l.Batches, offset, Batch.Compare); found {
		return &l.Batches[i]
	}
	return nil
}

// HasRecords reports whether the batch holds anything for a consumer.
func (b Batch) HasRecords() bool { return !b.Kind.Marker() && b.Kind != history.Emptied }

// Ranges returns the offsets of its records.
func (b Batch) Ranges() []history.Range {
	if b.Left == nil {
		return []history.Range{{From: b.Offset, To: b.End}}
	}
	ranges := make([]history.Range, len(b.Left))
	for i := range ranges {
		ranges[i] = history.Range{From: b.OffsetOf(i), To: b.OffsetOf(i) + 1}
	}
	return ranges
}

// Has reports whether the batch still has the record that was its index-th.
func (b Batch) Has(index int32) bool {
	_, found := slices.BinarySearch(b.Left, index)
	return b.Left == nil || found
}
