package workload

import (
	"math"
	"math/bits"
	"sort"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// millis is a time of the run, rounded down to the millisecond. It reaches 49 days.
type millis uint32

func millisOf(t trace.Time) millis { return millis(t.Milliseconds()) }
func (m millis) time() trace.Time  { return trace.Time(m) * time.Millisecond }

// entry is how one batch fared. It takes 32 bytes, however many records the batch had.
type entry struct {
	// first is the number of its first record, and offset that record's as acknowledged, or noOffset.
	first, offset int64
	// began is the start of its first attempt, and ended the end of its last.
	began, ended millis
	// epoch is the leader epoch that the producer knew of at the last attempt. Moved is set if the first had another.
	epoch   int32
	moved   bool
	outcome outcome
}

func (e entry) offsetOf(number int64) int64 {
	if e.offset == noOffset {
		return noOffset
	}
	return e.offset + number - e.first
}

// interval holds every attempt, although the entry's times are rounded down.
func (e entry) interval() trace.Interval {
	return trace.Interval{From: e.began.time(), To: (e.ended + 1).time()}
}

const (
	// Entries are kept in chunks, so that growing never stalls the producers with a long copy.
	chunkSize  = 1 << 9
	noneOnWire = math.MaxInt64
)

// history is what a load knows about one partition. Records are numbered from 0 in the order of
// sending, and get their outcomes in that order.
type history struct {
	partition        scenario.Partition
	chunks           [][]entry
	entries, records int64
	// cursor is the entry that was looked up last. The audit mostly asks for the same one again.
	cursor int64
	// onWire is the first record sent with acks=0 on the connection that is still open.
	// The broker may be yet to read it and those after it.
	onWire    int64
	attempted trace.Time

	// unanswered is set from when a record is offered until one is acknowledged.
	unanswered bool
	since      trace.Time
	// failed is set if an attempt has failed in that stretch.
	failed bool
}

func (h *history) append(e entry, records int64) {
	if h.entries%chunkSize == 0 {
		h.chunks = append(h.chunks, make([]entry, chunkSize))
	}
	e.first = h.records
	*h.at(h.entries) = e
	h.entries, h.records = h.entries+1, h.records+records
}

func (h *history) at(i int64) *entry { return &h.chunks[i/chunkSize][i%chunkSize] }

// entry returns the batch of a record that has an outcome.
func (h *history) entry(number int64) entry {
	for i := h.cursor; i < min(h.cursor+2, h.entries); i++ {
		if h.at(i).first <= number && (i+1 == h.entries || number < h.at(i+1).first) {
			h.cursor = i
			return *h.at(i)
		}
	}
	h.cursor = int64(sort.Search(int(h.entries), func(i int) bool { return h.at(int64(i)).first > number })) - 1
	return *h.at(h.cursor)
}

// inFlight stands for the batch that has no outcome yet, in a load that has lasted so long.
func (h *history) inFlight(load trace.Interval) entry {
	e := entry{first: h.records, offset: noOffset, began: millisOf(load.From), ended: millisOf(load.To), moved: true, outcome: unknown}
	if h.entries > 0 {
		e.began = h.at(h.entries - 1).ended
	}
	return e
}

// shortestOutage is the silence that counts as an outage although no attempt failed.
const shortestOutage = 100 * time.Millisecond

// outage returns the present stretch without an acknowledgement, if it is an outage by now.
func (h *history) outage(now trace.Time) (trace.Outage, bool) {
	outage := trace.Outage{Partition: h.partition, Interval: trace.Interval{From: h.since, To: now}}
	return outage, h.unanswered && (h.failed || now-h.since >= shortestOutage)
}

// numbers is a set of record numbers, a bit each.
type numbers []uint64

func (s numbers) has(n int64) bool { return n/64 < int64(len(s)) && s[n/64]&(1<<(n%64)) != 0 }

// add reports whether n is new.
func (s *numbers) add(n int64) bool {
	if s.has(n) {
		return false
	}
	if missing := int(n/64) + 1 - len(*s); missing > 0 {
		*s = append(*s, make(numbers, missing)...)
	}
	(*s)[n/64] |= 1 << (n % 64)
	return true
}

func (s numbers) count() int64 {
	count := 0
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return int64(count)
}

// limit is above every number in the set.
func (s numbers) limit() int64 { return int64(len(s)) * 64 }
