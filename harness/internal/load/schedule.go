package load

import (
	"math"
	"time"

	"highwater/harness/internal/segment"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	// maxWaiting bounds the records that are due and unsent in one partition. While that many
	// wait, no more fall due.
	maxWaiting = 10_000
	// recordOverhead is at least what a load's record takes in a batch besides its value.
	recordOverhead = segment.LoadKeySize + 16
)

// schedule says when one partition's records fall due, and groups them into batches.
// With a rate it is an open loop: records fall due whether or not Kafka has answered.
type schedule struct {
	// interval is between two records; 0 fills each batch on demand.
	interval time.Duration
	linger   time.Duration
	perBatch int

	// next is when the next record falls due, and left how many are still to.
	next    trace.Time
	left    int64
	waiting []trace.Time
}

// newSchedule deals a load's records out in turn to n partitions, and returns the share of the i-th.
func newSchedule(spec scenario.Load, i, n int, began trace.Time) *schedule {
	s := &schedule{
		linger:   spec.Linger,
		perBatch: min(max(1, (spec.BatchSize-segment.HeaderSize)/(spec.Size+recordOverhead)), maxWaiting),
		next:     began,
		left:     math.MaxInt64,
	}
	if spec.Rate > 0 {
		s.interval = time.Duration(n) * time.Second / time.Duration(spec.Rate)
		s.next += time.Duration(i) * time.Second / time.Duration(spec.Rate)
	}
	if spec.Count > 0 {
		s.left = (spec.Count + int64(n-1-i)) / int64(n)
	}
	return s
}

func (s *schedule) finished() bool { return s.left == 0 && len(s.waiting) == 0 }

// take returns when each record of the next batch fell due. If no batch is ready, it returns
// how long to wait instead.
func (s *schedule) take(now trace.Time) (due []trace.Time, wait time.Duration) {
	s.admit(now)
	if len(s.waiting) == 0 {
		return nil, s.next - now
	}
	if missing := min(int64(s.perBatch-len(s.waiting)), s.left); missing > 0 {
		full := s.next + time.Duration(missing-1)*s.interval
		if ready := min(full, s.waiting[0]+s.linger); ready > now {
			return nil, ready - now
		}
	}
	n := min(len(s.waiting), s.perBatch)
	due, s.waiting = s.waiting[:n], s.waiting[n:]
	return due, 0
}

func (s *schedule) admit(now trace.Time) {
	room := maxWaiting
	if s.interval == 0 {
		room, s.next = s.perBatch, now
	}
	for s.left > 0 && s.next <= now {
		if len(s.waiting) == room {
			s.next = now
			return
		}
		s.waiting = append(s.waiting, s.next)
		s.next += s.interval
		s.left--
	}
}
