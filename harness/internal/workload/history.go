package workload

import (
	"math"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// entry is a record's outcome in its low two bits, and above them the millisecond of the run
// at which that came. It reaches 12 days.
type entry uint32

func newEntry(o outcome, at trace.Time) entry { return entry(at.Milliseconds())<<2 | entry(o) }
func (e entry) outcome() outcome              { return outcome(e & 3) }
func (e entry) at() trace.Time                { return trace.Time(e>>2) * time.Millisecond }

const (
	// Entries are kept in chunks, so that growing never stalls the producers with a long copy.
	chunkSize  = 1 << 12
	noneOnWire = math.MaxInt64
)

// history is what a load knows about one partition. Records are numbered from 0 in the order of
// sending, and get their outcomes in that order.
type history struct {
	partition scenario.Partition
	chunks    [][]entry
	records   int64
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

func (h *history) append(e entry) {
	if h.records%chunkSize == 0 {
		h.chunks = append(h.chunks, make([]entry, chunkSize))
	}
	h.chunks[h.records/chunkSize][h.records%chunkSize] = e
	h.records++
}

func (h *history) entry(number int64) entry { return h.chunks[number/chunkSize][number%chunkSize] }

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

// limit is above every number in the set.
func (s numbers) limit() int64 { return int64(len(s)) * 64 }
