package load

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"highwater/harness/internal/segment"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestSchedulesHonourCountRateLingerAndBatchSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := scenario.Load{
			Count:     rapid.Int64Range(1, 500).Draw(t, "count"),
			Rate:      rapid.SampledFrom([]int{0, 1, 100, 50_000}).Draw(t, "rate"),
			Size:      rapid.IntRange(0, 300).Draw(t, "size"),
			BatchSize: rapid.SampledFrom([]int{0, 1, 1000, 16384}).Draw(t, "batch size"),
			Linger:    rapid.SampledFrom([]time.Duration{0, 20 * ms}).Draw(t, "linger"),
		}
		partitions := rapid.IntRange(1, 7).Draw(t, "partitions")
		var sent int64
		var last trace.Time
		for i := range partitions {
			for s, now := newSchedule(spec, i, partitions, 0), trace.Time(0); !s.finished(); {
				due, wait := s.take(now)
				if len(due) == 0 {
					if wait <= 0 {
						t.Fatal("no batch, and no wait")
					}
					now += wait
					continue
				}
				var builder segment.Builder
				for _, at := range due {
					builder.Add(segment.Record{Key: segment.Identity{}.AppendKey(nil), Value: make([]byte, spec.Size)})
					last = max(last, at)
				}
				waited, size := now-due[0], len(builder.Seal(segment.NoSequence, false))
				early := waited < spec.Linger && len(due) < s.perBatch && !s.finished()
				if waited > spec.Linger || early || due[len(due)-1] > now || len(due) > 1 && size > spec.BatchSize {
					t.Fatalf("a batch of %d records and %d bytes left after %v", len(due), size, waited)
				}
				sent += int64(len(due))
			}
		}
		if sent != spec.Count || spec.Rate > 0 && last != time.Duration(spec.Count-1)*time.Second/time.Duration(spec.Rate) {
			t.Fatalf("%d records, the last due at %v", sent, last)
		}
	})
}

func TestAStallKeepsDueTimesAndBoundsTheBacklog(t *testing.T) {
	s := newSchedule(scenario.Load{Rate: 1000}, 0, 1, 0)
	for n := range time.Duration(maxWaiting) {
		if due, _ := s.take(time.Hour); len(due) != 1 || due[0] != n*ms {
			t.Fatalf("record %d was due at %v", n, due)
		}
	}
	if due, _ := s.take(time.Hour); due[0] != time.Hour {
		t.Errorf("the record after the backlog was due at %v", due[0])
	}
}
