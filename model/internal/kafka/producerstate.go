package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// origin is the scripted producer behind a batch, named as in trace.Span.
type origin struct {
	producer int32
	// sequence is that of a write's first record.
	sequence int32
	epoch    int16
	// ends is set in a marker, and commits in one that commits.
	ends, commits bool
}

func originOf(span trace.Span, sequence int32) origin {
	return origin{int32(span.Producer), sequence, span.ProducerEpoch, span.Marker != "", span.Marker == trace.CommitMarker}
}

func (o origin) marker() trace.Marker {
	switch {
	case o.commits:
		return trace.CommitMarker
	case o.ends:
		return trace.AbortMarker
	}
	return ""
}

func (o origin) addTo(d Digest) Digest {
	return d.With(int64(o.producer), int64(o.sequence), int64(o.epoch), int64(len(o.marker())))
}

// producerState is what a leader knows of one producer. It follows from the log alone (ProducerStateManager).
type producerState struct {
	known bool
	epoch int16
	// next is the sequence number that follows its last write in that epoch, and open is set if no marker does.
	next int32
	open bool
	// from is the offset of the earliest batch on which that rests.
	from int64
}

func (r *Replica) producerState(producer int32) (state producerState) {
	for i, batch := range slices.Backward(r.Log) {
		if batch.by.producer != producer {
			continue
		}
		if !state.known {
			state = producerState{known: true, epoch: batch.by.epoch, open: !batch.by.ends}
		}
		if batch.by.epoch != state.epoch {
			break
		}
		if state.from = r.offsetOf(i); !batch.by.ends {
			state.next = batch.by.sequence + int32(batch.End-r.offsetOf(i))
			break
		}
	}
	return state
}

// checkProducer returns why a leader refuses a producer's batch, or nothing.
func (s *State) checkProducer(p *Partition, leader *Replica, by origin) scenario.Result {
	if by.producer == 0 {
		return ""
	}
	rules, state := s.Node(leader.Node).Rules, leader.producerState(by.producer)
	if by.epoch > state.epoch {
		state.next = 0
	}
	switch {
	case !state.known:
	case state.from < leader.Start.Max && (by.epoch < state.epoch || by.epoch == state.epoch && by.sequence+state.next > 0):
		// A replica that began to copy after them has never heard of the producer, and any other remembers it.
		s.giveUp("a write whose producer's last batch may have been deleted from the log is not modelled, unless it begins a new epoch")

	case by.epoch < state.epoch && rules.Has(StaleProducerEpoch):
		s.note(StaleProducerEpoch, p, "The log has epoch %d of this producer, so a write in epoch %d is refused.", state.epoch, by.epoch)
		return "INVALID_PRODUCER_EPOCH"
	case by.epoch < state.epoch:
	case by.sequence < state.next:
		s.giveUp("a write with a sequence number that its producer id has used before is not modelled")
	case by.sequence > state.next && rules.Has(SequenceGap):
		s.note(SequenceGap, p, "The producer's next sequence number here is %d, so a write that starts at %d is refused.", state.next, by.sequence)
		return "OUT_OF_ORDER_SEQUENCE_NUMBER"
	}
	return ""
}

// LSO returns the last stable offset of a replica whose high watermark lies in a range. A transaction whose marker is not
// replicated yet holds it back, unless the broker has restarted since, so that makes a range too.
func (s *State) LSO(p *Partition, r *Replica, hw scenario.Range) scenario.Range {
	if !p.transacted || !s.Node(r.Node).Rules.Has(LastStableOffset) {
		return hw
	}
	lso, first := hw, map[int32]int64{}
	for i, batch := range r.Log {
		switch start, open := first[batch.by.producer]; {
		case batch.by.producer == 0:
		case batch.by.ends:
			if delete(first, batch.by.producer); open && batch.End > hw.Min {
				lso.Min = min(lso.Min, start)
			}
		case !open:
			first[batch.by.producer] = r.offsetOf(i)
		}
	}
	for _, start := range first {
		lso = scenario.Range{Min: min(lso.Min, start), Max: min(lso.Max, start)}
	}
	return lso
}

// Excerpt is some consecutive records of one step's write: those from the index From up to To.
type Excerpt struct {
	Step     int
	From, To int64
}

// Read returns what a consumer gets between two offsets, up to so many records, and its position afterwards.
func (s *State) Read(r *Replica, from, end, most int64, committedOnly bool) (got []Excerpt, position int64) {
	spans := r.Spans()
	outcomes, hides := trace.Outcomes(spans), committedOnly && s.Node(r.Node).Rules.Has(AbortedRecordsHidden)
	for i, span := range spans {
		first, last := max(span.Offset, from), min(span.End(), end)
		if span.Step == 0 || first >= last || hides && outcomes[i] == trace.AbortMarker {
			continue
		}
		last = first + min(last-first, most)
		if got, most = append(got, Excerpt{span.Step, first - span.Offset, last - span.Offset}), most-(last-first); most == 0 {
			return got, last
		}
	}
	return got, max(from, end)
}
