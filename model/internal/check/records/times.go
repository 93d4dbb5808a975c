package records

import (
	"cmp"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	maxOutages = 100
	maxLatency = time.Hour
	// shortestOutage is the silence that counts as an outage although no attempt failed.
	shortestOutage = 100 * time.Millisecond
)

// times gathers a client's latencies and outages. The zero value is ready.
type times struct {
	// latencies is in microseconds. It is nil until a record is acknowledged.
	latencies *hdrhistogram.Histogram
	series    series
	waits     map[scenario.Partition]*wait
	// outages are the longest that have ended, the longest first.
	outages []trace.Outage
}

// wait follows one partition from when a batch is ready until one is acknowledged.
type wait struct {
	waiting bool
	since   trace.Time
	// failed is set if an attempt has failed meanwhile.
	failed       bool
	acknowledged trace.Time
}

func (t *times) attempt(p scenario.Partition, ready trace.Time, told ledger.Outcome, failed bool) {
	if t.waits == nil {
		t.waits = map[scenario.Partition]*wait{}
	}
	if t.waits[p] == nil {
		t.waits[p] = &wait{}
	}
	w := t.waits[p]
	if !w.waiting {
		w.waiting, w.since, w.failed = true, max(ready, w.acknowledged), false
	}
	w.failed = w.failed || failed
	if told.Result.Acknowledged() {
		t.end(p, w, told.Ended)
		w.waiting, w.acknowledged = false, max(w.acknowledged, told.Ended)
	}
}

// end keeps a wait that has become an outage by some time.
func (t *times) end(p scenario.Partition, w *wait, at trace.Time) {
	if !w.waiting || at <= w.since || !w.failed && at-w.since < shortestOutage {
		return
	}
	outage := trace.Outage{Partition: p, Interval: trace.Interval{From: w.since, To: at}, Failed: w.failed}
	i, _ := slices.BinarySearchFunc(t.outages, outage, func(a, b trace.Outage) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	t.outages = slices.Insert(t.outages, i, outage)
	t.outages = t.outages[:min(len(t.outages), maxOutages)]
}

// addLatencies takes records of which the first waited longest, and each further one a pace less.
func (t *times) addLatencies(longest, pace time.Duration, records int64) {
	if t.latencies == nil {
		t.latencies = hdrhistogram.New(1, maxLatency.Microseconds(), 3)
	}
	alike := int64(1)
	if pace == 0 {
		alike = records
	}
	for ; records > 0; records, longest = records-alike, max(longest-pace, 0) {
		// The only error is for a value outside the histogram's range.
		_ = t.latencies.RecordValues(min(longest, maxLatency).Microseconds(), alike)
	}
}

// finish adds the times to figures that have their counts and their interval.
func (t *times) finish(figures *trace.Load, withSeries bool) {
	for _, p := range ledger.Partitions(t.waits) {
		t.end(p, t.waits[p], figures.To)
	}
	if len(t.outages) > 0 {
		figures.Outage = t.outages[0].To - t.outages[0].From
	}
	figures.Outages = t.outages
	slices.SortStableFunc(figures.Outages, func(a, b trace.Outage) int { return cmp.Compare(a.From, b.From) })
	if t.latencies != nil {
		// The histogram's rounding must not go beyond the longest latency.
		percentile := func(p float64) time.Duration {
			return min(time.Duration(t.latencies.ValueAtPercentile(p))*time.Microsecond, figures.Max)
		}
		figures.P50, figures.P99 = percentile(50), percentile(99)
	}
	if figures.To > figures.From {
		figures.Throughput = float64(figures.Acknowledged) / (figures.To - figures.From).Seconds()
	}
	if withSeries && len(figures.Results) > 0 {
		figures.Series = t.series.over(figures.Interval)
	}
}
