package workload

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	maxOutages = 100
	maxLatency = time.Hour
)

// ledger is everything that a load's producers have seen.
type ledger struct {
	mu sync.Mutex
	// The slice and the map never change; the histories do, under mu.
	histories []*history
	byIndex   map[int32]*history

	// figures has the counts and the longest outages that have ended.
	figures      trace.Load
	begun, ended bool
	// latencies is in microseconds.
	latencies *hdrhistogram.Histogram
	series    series
}

func newLedger(topic string, partitions []int32) *ledger {
	l := &ledger{
		byIndex:   map[int32]*history{},
		figures:   trace.Load{Results: map[scenario.Result]int64{}},
		latencies: hdrhistogram.New(1, maxLatency.Microseconds(), 3),
		series:    series{width: firstSliceWidth},
	}
	for _, index := range partitions {
		if l.byIndex[index] == nil {
			l.byIndex[index] = &history{partition: scenario.Partition{Topic: topic, Index: index}, onWire: noneOnWire}
			l.histories = append(l.histories, l.byIndex[index])
		}
	}
	return l
}

// begin starts the load's time, if no other producer has, and returns now.
func (l *ledger) begin(now trace.Time) trace.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.begun {
		l.begun, l.figures.From = true, now
	}
	return now
}

func (l *ledger) end(now trace.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended, l.figures.To = true, now
}

// offer notes that a batch is ready for the partition.
func (l *ledger) offer(h *history, now trace.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !h.unanswered {
		h.unanswered, h.since, h.failed = true, now, false
	}
}

// retry notes a failed attempt that another will follow.
func (l *ledger) retry(h *history, began trace.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h.attempted, h.failed = began, true
}

// resend counts a request that is sent again.
func (l *ledger) resend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.figures.Retries++
}

// delivery is how a batch fared.
type delivery struct {
	// due has when each record fell due.
	due     []trace.Time
	outcome outcome
	// first is the first attempt that sent it, or the last attempt if none did.
	first, last attempt
	// result, offset and ended are of the last attempt. The offset counts only if the result is ok.
	result scenario.Result
	offset int64
	ended  trace.Time
}

// attempt is when a producer tried to send, and the latest leader epoch that it knew of.
type attempt struct {
	began trace.Time
	epoch int32
}

// conclude gives the partition's next records their outcome.
func (l *ledger) conclude(h *history, d delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h.attempted = d.last.began
	e := entry{
		offset: noOffset, began: millisOf(d.first.began), ended: millisOf(d.ended),
		epoch: d.last.epoch, moved: d.first.epoch != d.last.epoch, outcome: d.outcome,
	}
	if d.result == scenario.ResultOK {
		e.offset = d.offset
	}
	records := int64(len(d.due))
	h.append(e, records)
	// A transaction that was aborted on purpose has no result: it neither failed nor was acknowledged.
	if d.outcome != aborted || d.result != scenario.ResultOK {
		l.figures.Results[d.result] += records
	}
	slice := l.series.at(d.ended - l.figures.From)

	switch d.outcome {
	case refused:
		l.figures.Refused += records
		slice.Refused += records
	case aborted:
		l.figures.Aborted += records
	case unknown:
		l.figures.Unknown += records
		slice.Unknown += records
	case acknowledged:
		l.figures.Acknowledged += records
		slice.Acknowledged += records
		for _, due := range d.due {
			// The only error is for a value outside the histogram's range.
			_ = l.latencies.RecordValue(min(d.ended-due, maxLatency).Microseconds())
		}
		slice.MaxLatency = max(slice.MaxLatency, d.ended-d.due[0])
		l.figures.Max = max(l.figures.Max, slice.MaxLatency)
	}
	if !d.result.Acknowledged() {
		h.failed = true
		return
	}
	if outage, ok := h.outage(d.ended); ok {
		l.figures.Outages = keepLongest(l.figures.Outages, outage)
	}
	h.unanswered = false
}

// keepLongest adds an outage to a list that has the longest first.
func keepLongest(outages []trace.Outage, outage trace.Outage) []trace.Outage {
	i, _ := slices.BinarySearchFunc(outages, outage, func(a, b trace.Outage) int {
		return cmp.Compare(b.To-b.From, a.To-a.From)
	})
	outages = slices.Insert(outages, i, outage)
	return outages[:min(len(outages), maxOutages)]
}

func (l *ledger) setOnWire(h *history, first int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h.onWire = first
}

func (l *ledger) attempted(partition int32) trace.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if h := l.byIndex[partition]; h != nil {
		return h.attempted
	}
	return 0
}

// lastUnrefused returns, for each partition that has one, the last record that a group may get to read.
func (l *ledger) lastUnrefused() map[int32]int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := map[int32]int64{}
	for _, h := range l.histories {
		for n := h.records - 1; n >= 0; n-- {
			if h.entry(n).outcome.mayBeRead() {
				last[h.partition.Index] = n
				break
			}
		}
	}
	return last
}

// snapshot returns the figures that need no log, and the histories as they are now.
// An entry never changes once it is written, so the copies share their chunks.
func (l *ledger) snapshot(clock func() trace.Time, withSeries bool) (trace.Load, []history) {
	l.mu.Lock()
	defer l.mu.Unlock()
	figures := l.figures
	if !l.ended {
		figures.To = clock()
	}
	if !l.begun {
		figures.From = figures.To
	}
	figures.Results = maps.Clone(figures.Results)
	figures.Outages = slices.Clone(figures.Outages)

	histories := make([]history, len(l.histories))
	for i, h := range l.histories {
		histories[i] = *h
		if outage, ok := h.outage(figures.To); ok {
			figures.Outages = keepLongest(figures.Outages, outage)
		}
	}
	if len(figures.Outages) > 0 {
		figures.Outage = figures.Outages[0].To - figures.Outages[0].From
	}
	slices.SortStableFunc(figures.Outages, func(a, b trace.Outage) int { return cmp.Compare(a.From, b.From) })

	figures.P50, figures.P99 = percentile(l.latencies, 50, figures.Max), percentile(l.latencies, 99, figures.Max)
	if figures.To > figures.From {
		figures.Throughput = float64(figures.Acknowledged) / (figures.To - figures.From).Seconds()
	}
	if withSeries {
		figures.Series = l.series.over(figures.Interval)
	}
	return figures, histories
}

// percentile reads a histogram of microseconds, whose rounding must not go beyond the longest latency.
func percentile(latencies *hdrhistogram.Histogram, p float64, longest time.Duration) time.Duration {
	return min(time.Duration(latencies.ValueAtPercentile(p))*time.Microsecond, longest)
}
