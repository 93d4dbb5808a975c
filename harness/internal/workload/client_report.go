package workload

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// clientReport gathers one client's figures.
type clientReport struct {
	trace.Client
	// latencies is in microseconds. It is nil until a record is acknowledged.
	latencies *hdrhistogram.Histogram
	series    series
	// stretches follows the outages of each partition, and acknowledgedAt has its latest acknowledgement.
	stretches      map[scenario.Partition]*history
	acknowledgedAt map[scenario.Partition]trace.Time
	// open has the place in Runs of the latest run of each kind.
	open   map[runKey]int
	flawed map[runKey]int
	// pending is set if an attempt still awaits its outcome.
	pending bool
}

// runKey is what the records of a run share. Its Sending has no time.
type runKey struct {
	kind      trace.RunKind
	partition scenario.Partition
	link      int32
	sent      trace.Sending
}

// clientRunPause is the wait between two faulty records that ends a run. Two elections on one connection are further apart.
const clientRunPause = time.Second

func newClientReport(c client) *clientReport {
	return &clientReport{
		Client: trace.Client{
			Load: trace.Load{Name: c.Name, Interval: c.Interval, Results: map[scenario.Result]int64{}, Tally: trace.Tally{Unknown: c.opaque, Unavailable: c.opaque}},
			App:  c.App, Library: c.library, Unjudged: slices.Clone(c.unjudged), Remarks: c.remarks,
		},
		series:    series{width: firstSliceWidth},
		stretches: map[scenario.Partition]*history{}, acknowledgedAt: map[scenario.Partition]trace.Time{}, open: map[runKey]int{}, flawed: map[runKey]int{},
	}
}

// strength orders the levels of acks.
var strength = map[string]int{"0": 1, "1": 2, "all": 3}

// attempt takes each of the client's sends in turn.
func (r *clientReport) attempt(p scenario.Partition, s send) {
	r.Idempotent = s.idempotent() && (r.Idempotent || r.Acks == "")
	if acks := s.acks.String(); r.Acks == "" || strength[acks] < strength[r.Acks] {
		r.Acks = acks
	}
	h := r.stretches[p]
	if h == nil {
		h = &history{partition: p}
		r.stretches[p] = h
	}
	if !h.unanswered {
		h.unanswered, h.since, h.failed = true, max(s.due, r.acknowledgedAt[p]), false
	}
	r.pending = r.pending || s.result == ""
	if h.failed = h.failed || s.failed(); !s.result.Acknowledged() {
		return
	}
	if outage, ok := h.outage(s.ended); ok && outage.To > outage.From {
		r.Outages = keepLongest(r.Outages, outage)
	}
	h.unanswered, r.acknowledgedAt[p] = false, max(r.acknowledgedAt[p], s.ended)
}

// outcome counts one record, which was made at due.
func (r *clientReport) outcome(known outcome, result scenario.Result, due, ended trace.Time) {
	r.Results[result]++
	slice := r.series.at(ended - r.From)
	switch known {
	case refused:
		r.Refused++
		slice.Refused++
	case aborted:
		r.Aborted++
	case unknown:
		r.Unknown++
		slice.Unknown++
	case acknowledged:
		r.Acknowledged++
		slice.Acknowledged++
		if r.latencies == nil {
			r.latencies = hdrhistogram.New(1, maxLatency.Microseconds(), 3)
		}
		// The only error is for a value outside the histogram's range.
		_ = r.latencies.RecordValue(min(ended-due, maxLatency).Microseconds())
		slice.MaxLatency = max(slice.MaxLatency, ended-due)
		r.Max = max(r.Max, slice.MaxLatency)
	}
}

// unavailable counts a record whose fate cannot be told.
func (r *clientReport) unavailable(why string) {
	r.Unavailable++
	r.Unjudged = addNote(r.Unjudged, why)
}

// addRun adds one record, whose decisive try ended at a time.
func (r *clientReport) addRun(key runKey, offset int64, during trace.Interval, ended trace.Time) {
	if i, known := r.open[key]; known && during.From <= r.Runs[i].To+clientRunPause {
		run := &r.Runs[i]
		run.Records, run.From, run.To = run.Records+1, min(run.From, during.From), max(run.To, during.To)
		return
	}
	sent := key.sent
	sent.Ended, r.open[key] = ended, len(r.Runs)
	r.Runs = append(r.Runs, trace.Run{Kind: key.kind, Partition: key.partition, Records: 1, Offset: offset, Interval: during, Sent: &sent})
}

func (r *clientReport) finish(how ClientAudit) trace.Client {
	if r.pending {
		r.To = max(r.To, how.Now)
	}
	for _, p := range slices.SortedFunc(maps.Keys(r.stretches), trace.ComparePartitions) {
		if outage, ok := r.stretches[p].outage(r.To); ok && outage.To > outage.From {
			r.Outages = keepLongest(r.Outages, outage)
		}
	}
	if len(r.Outages) > 0 {
		r.Outage = r.Outages[0].To - r.Outages[0].From
	}
	slices.SortStableFunc(r.Outages, func(a, b trace.Outage) int { return cmp.Compare(a.From, b.From) })
	if r.latencies != nil {
		r.P50, r.P99 = percentile(r.latencies, 50, r.Max), percentile(r.latencies, 99, r.Max)
	}
	if r.To > r.From {
		r.Throughput = float64(r.Acknowledged) / (r.To - r.From).Seconds()
	}
	if how.Final && len(r.Results) > 0 {
		r.Series = r.series.over(r.Interval)
	}
	return r.Client
}
