package kafka

import (
	"slices"
	"sort"

	"highwater/model/trace"
)

// Batch is records that are copied and truncated together.
type Batch struct {
	Epoch int32
	// End is the offset after the batch.
	End int64
	// Step is the produce step that wrote it. It is 0 in a marker, in a coordinator's record, and for any amount of a load's records.
	Step  int
	Bytes int64
	// key stands for the key that the step gave its records, or is 0.
	key       Digest
	tombstone bool
	// by is zero unless it is a scripted producer's write or marker.
	by origin
	// entries is nil outside the coordinators' logs.
	entries *entries

	// turn counts the scripted writes that were aimed at the partition, up to this one; 0 if that is not known.
	turn int32
	// unbroken is how many batches before this one may be merged with it into one span.
	unbroken int32
	// digest stands for the log up to and including this batch.
	digest Digest
}

// foreign reports whether the batch stands for records of which the model does not know how many there are, or whether any.
func (b Batch) foreign() bool {
	return b.Step == 0 && b.by.producer == 0 && (b.entries == nil || b.entries.forgotten)
}

// Digest stands for a sequence of numbers in a key, so that the key does not grow with the sequence.
type Digest uint64

// With returns the digest of the sequence with more numbers at its end.
func (d Digest) With(numbers ...int64) Digest {
	for _, n := range numbers {
		// SplitMix64's mixing step, which maps no two values to one.
		d += Digest(n) + 0x9e3779b97f4a7c15
		d = (d ^ d>>30) * 0xbf58476d1ce4e5b9
		d = (d ^ d>>27) * 0x94d049bb133111eb
		d ^= d >> 31
	}
	return d
}

// WithText is With for the bytes of a text.
func (d Digest) WithText(text string) Digest {
	for i := range len(text) {
		d = d.With(int64(text[i]))
	}
	return d.With(-1)
}

// extended returns a log with one more batch. Replicas and cloned states share one array for as long as their logs
// do not fork: a slot is written only while it is empty, so no log that anybody holds ever changes.
func extended(log []Batch, batch Batch) []Batch {
	var last Batch
	if len(log) > 0 {
		last = log[len(log)-1]
	}
	batch.digest, batch.unbroken = last.digest.With(int64(batch.Epoch), batch.End, int64(batch.Step)), 0
	if batch.by.producer != 0 || batch.entries != nil {
		batch.digest = batch.by.addTo(batch.digest).With(int64(batch.entries.sum()))
	}
	if last.turn > 0 && last.turn+1 == batch.turn && last.Epoch == batch.Epoch {
		batch.unbroken = last.unbroken + 1
	}
	if len(log) < cap(log) {
		switch longer := log[:len(log)+1]; longer[len(log)] {
		case batch:
			return longer
		case Batch{}:
		default:
			log = slices.Clip(log)
		}
	}
	return append(log, batch)
}

// Shared returns how many batches two logs have in common.
func Shared(a, b []Batch) int { return shared(a, b) }

// LEO returns the replica's log end offset.
func (r *Replica) LEO() int64 { return r.offsetOf(len(r.Log)) }

// offsetOf returns the offset at which the batch with this index starts.
func (r *Replica) offsetOf(index int) int64 {
	if index == 0 {
		return 0
	}
	return r.Log[index-1].End
}

// batchesBelow counts the batches that end at or before an offset.
func (r *Replica) batchesBelow(offset int64) int {
	return sort.Search(len(r.Log), func(i int) bool { return r.Log[i].End > offset })
}

// span returns the batches from first to last as one span.
func (r *Replica) span(first, last int) trace.Span {
	span := trace.Span{Offset: r.offsetOf(first), Epoch: r.Log[first].Epoch, Step: r.Log[first].Step}
	if by := r.Log[first].by; by.producer != 0 {
		span.Producer, span.ProducerEpoch, span.Marker = int(by.producer), by.epoch, by.marker()
	}
	if span.Count = r.Log[last].End - span.Offset; last > first {
		span.Through = r.Log[last].Step
	}
	return span
}

// Spans returns the log with a span for each batch. It is meaningful only while offsets are exact.
func (r *Replica) Spans() []trace.Span {
	var spans []trace.Span
	for i := range r.Log {
		spans = append(spans, r.span(i, i))
	}
	return spans
}

// exactSpans is how many of a log's newest spans are never merged.
const exactSpans = 32

// MergedSpans is Spans with the older ones merged, as trace.Span.Through defines.
func (r *Replica) MergedSpans() []trace.Span {
	spans := slices.Grow([]trace.Span(nil), min(len(r.Log), exactSpans+1))
	for last := len(r.Log) - 1; last >= 0; {
		first := last
		if len(spans) >= exactSpans {
			first -= int(r.Log[last].unbroken)
		}
		spans, last = append(spans, r.span(first, last)), first-1
	}
	slices.Reverse(spans)
	return spans
}

// Holds reports whether spans, merged in any way, are the replica's whole log. It is meaningful only while offsets are exact.
// A merged span has every write between its first and its last, so batches with the same ends and as many records are the same.
func (r *Replica) Holds(log []trace.Span) bool {
	first := 0
	for _, span := range log {
		last := first
		if span.Through == span.Step {
			span.Through = 0
		} else if span.Through != 0 {
			last = r.batchesBelow(span.End()) - 1
		}
		if last < first || last >= len(r.Log) || r.span(first, last) != span || r.Log[last].Epoch != span.Epoch {
			return false
		}
		first = last + 1
	}
	return first == len(r.Log)
}
