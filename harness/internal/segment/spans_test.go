package segment

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func spansOf(w *Spans, log []byte) ([]trace.Span, error) {
	return w.Of(1, orders, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(log)), nil })
}

// readSpans reads a log for which no write is known, so nothing is merged.
func readSpans(log io.Reader) ([]trace.Span, error) {
	return NewSpans().Of(1, orders, func() (io.ReadCloser, error) { return io.NopCloser(log), nil })
}

// produce appends a step's write to the log, and notes it.
func (l *testLog) produce(w *Spans, step, count int) {
	w.Add(orders, step, int64(count))
	var records []Record
	for i := range count {
		records = append(records, scripted(step, i, "v"))
	}
	l.append(records...)
}

func TestOlderSpansMergeOnlyWhereNothingIsHidden(t *testing.T) {
	w, l := NewSpans(), &testLog{}
	l.produce(w, 1, 2)
	l.produce(w, 3, 1) // step 2 was for another partition
	l.produce(w, 4, 1)
	w.Add(orders, 5, 1)
	l.produce(w, 6, 1)
	l.epoch = 1
	l.produce(w, 7, 1)
	l.append(loadRecord(0))
	l.produce(w, 8, 1)
	w.Add(orders, 9, 2)
	l.append(scripted(9, 0, "half of the write"))
	l.produce(w, 10, 1)
	l.end++ // a hole
	l.produce(w, 11, 1)
	want := []trace.Span{
		{Offset: 0, Count: 4, Step: 1, Through: 4},
		{Offset: 4, Count: 1, Step: 6},
		{Offset: 5, Count: 1, Epoch: 1, Step: 7},
		{Offset: 6, Count: 1, Epoch: 1},
		{Offset: 7, Count: 1, Epoch: 1, Step: 8},
		{Offset: 8, Count: 1, Epoch: 1, Step: 9},
		{Offset: 9, Count: 1, Epoch: 1, Step: 10},
		{Offset: 11, Count: 1, Epoch: 1, Step: 11},
	}
	for step := 12; step < 12+exactSpans; step++ {
		want = append(want, trace.Span{Offset: l.end, Count: 1, Epoch: 1, Step: step})
		l.produce(w, step, 1)
	}
	got, err := spansOf(w, l.data)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, spans (-want +got):\n%s", err, diff)
	}
}

// Between probes the log is appended to, truncated, wiped, or has a batch replaced by one of the same size.
func TestEveryProbeUnfoldsToTheLogAsItIsNow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, step := NewSpans(), 0
		var batches []testLog
		var end int64
		for range 8 {
			at := rapid.IntRange(0, len(batches)).Draw(t, "place")
			switch change := rapid.IntRange(0, 5).Draw(t, "change"); {
			case at == len(batches):
			case change == 0:
				batches, end = batches[:at], Batch(batches[at].data).Offset()
			case change == 1:
				batches = batches[at:]
			case change == 2:
				batches[at].data = slices.Clone(batches[at].data)
				batches[at].data[epochAt+3]++
			}
			for range rapid.IntRange(0, 25).Draw(t, "writes") {
				step++
				next := testLog{end: end}
				next.produce(w, step, 1+step%2)
				batches, end = append(batches, next), next.end
			}
			var log []byte
			for _, b := range batches {
				log = append(log, b.data...)
			}

			want, _ := readSpans(bytes.NewReader(log))
			spans, err := spansOf(w, log)
			var got []trace.Span
			for i, s := range spans {
				if s.Through != 0 && i >= len(spans)-exactSpans {
					t.Fatalf("span %d of %d is merged", i, len(spans))
				}
				offset := s.Offset
				for step := s.Step; step <= max(s.Step, s.Through); step++ {
					got = append(got, trace.Span{Offset: offset, Count: int64(1 + step%2), Epoch: s.Epoch, Step: step})
					offset += int64(1 + step%2)
				}
				if offset != s.End() {
					t.Fatalf("%+v does not end with its last write", s)
				}
			}
			if err != nil || !slices.Equal(want, got) {
				t.Fatalf("error %v, spans (-want +got):\n%s", err, cmp.Diff(want, got))
			}
		}
	})
}

// BenchmarkProbes probes a replica after each of 250 and of 2,500 writes. The size is that of all probes' spans in JSON.
func BenchmarkProbes(b *testing.B) {
	var size, seconds [2]float64
	for b.Loop() {
		for i, writes := range []int{250, 2500} {
			w, l, began := NewSpans(), &testLog{}, time.Now()
			for step := 1; step <= writes; step++ {
				l.produce(w, step, 1)
				spans, err := spansOf(w, l.data)
				must(b, err)
				stored, err := json.Marshal(spans)
				must(b, err)
				size[i] += float64(len(stored))
			}
			seconds[i] += time.Since(began).Seconds()
		}
	}
	b.ReportMetric(size[1]/size[0], "size-ratio")
	b.ReportMetric(seconds[1]/seconds[0], "time-ratio")
	b.ReportMetric(seconds[1]*1e6/2500/float64(b.N), "µs/probe")
	if size[1] > 12*size[0] {
		b.Errorf("ten times the writes take %.1f times the room", size[1]/size[0])
	}
}

var orders = scenario.Partition{Topic: "orders"}
