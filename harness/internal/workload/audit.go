package workload

import (
	"fmt"
	"io"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Leader returns the segments of a partition's leader, concatenated, and its high watermark.
// It reports false if the partition has no leader that answers. The audit closes the log.
type Leader func(scenario.Partition) (log io.ReadCloser, hw int64, ok bool, err error)

// read hands a partition's log to use, and reports whether there was one.
func (leader Leader) read(p scenario.Partition, use func(log io.Reader, hw int64) error) (bool, error) {
	log, hw, ok, err := leader(p)
	if err == nil && ok {
		defer log.Close()
		err = use(log, hw)
	}
	if err != nil {
		return false, fmt.Errorf("audit %v: %w", p, err)
	}
	return ok, nil
}

// AuditWrites fills in Fate, Copies, Reordered and RefusedButPresent. It reads each log once.
func AuditWrites(writes []trace.Write, leader Leader) error {
	var partitions []scenario.Partition
	byStep := map[scenario.Partition]map[int]*trace.Write{}
	for i := range writes {
		w := &writes[i]
		w.Fate, w.Copies, w.Reordered, w.RefusedButPresent = trace.Unavailable, 0, false, false
		if byStep[w.Partition] == nil {
			byStep[w.Partition] = map[int]*trace.Write{}
			partitions = append(partitions, w.Partition)
		}
		byStep[w.Partition][w.Step] = w
	}
	for _, p := range partitions {
		_, err := leader.read(p, func(log io.Reader, hw int64) error {
			spans, err := Spans(log)
			if err == nil {
				findWrites(byStep[p], spans, hw)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func findWrites(byStep map[int]*trace.Write, log []trace.Span, hw int64) {
	for _, w := range byStep {
		w.Fate = trace.Absent
		if w.Result.Acknowledged() {
			w.Fate = trace.Lost
		}
	}
	latest := 0
	for _, span := range log {
		w := byStep[span.Step]
		if w == nil {
			continue
		}
		if w.Copies++; w.Copies > 1 {
			continue
		}
		w.Fate = trace.Readable
		if span.End() > hw {
			w.Fate = trace.Hidden
		}
		w.RefusedButPresent = w.Result.Refused()
		if w.Result.Acknowledged() {
			w.Reordered = w.Step < latest
			latest = max(latest, w.Step)
		}
	}
}

// Report returns the load's figures so far, and with series its slices of time.
// It may be called while the load runs: records that have no outcome yet are left out.
func (l *Load) Report(leader Leader, series bool) (trace.Load, error) {
	// The logs are read last. Whatever was acknowledged or consumed by now was appended
	// before that, so its absence is a real loss.
	report, histories := l.ledger.snapshot(l.now, series)
	report.Name = l.spec.Name
	var consumed map[int32]numbers
	if l.group != nil {
		report.Group, consumed = l.group.snapshot()
	}

	for _, h := range histories {
		a := partitionAudit{report: &report, load: l.number, history: h, consumed: consumed[h.partition.Index]}
		if a.limit() == 0 {
			continue
		}
		ok, err := leader.read(h.partition, a.scan)
		switch {
		case err != nil:
			return trace.Load{}, err
		case ok:
			a.countMissing()
		default:
			a.countUnavailable()
		}
	}
	return report, nil
}

// partitionAudit adds the fates of one partition's records to a report, in one pass over
// the log and one over the history.
type partitionAudit struct {
	report   *trace.Load
	load     int
	history  history
	consumed numbers

	present numbers
	// latest is the highest number of an acknowledged record found so far.
	latest int64
}

// limit is above every record of interest. The group may have read one that has no outcome yet.
func (a *partitionAudit) limit() int64 { return max(a.history.records, a.consumed.limit()) }

func (a *partitionAudit) scan(log io.Reader, hw int64) error {
	limit := a.limit()
	a.present = make(numbers, limit/64+1)
	visit := func(r record) bool {
		if id, ok := identify(r.key); ok && id.load == a.load && id.number < limit {
			a.found(id.number, r.offset < hw)
		}
		return true
	}
	return eachBatch(log, func(b batch) error { return b.eachRecord(visit) })
}

func (a *partitionAudit) found(number int64, readable bool) {
	first := a.present.add(number)
	switch {
	case number >= a.history.records:
		return
	case !first:
		a.report.Duplicated++
		return
	case !readable:
		a.report.Hidden++
	default:
		a.report.Readable++
		if a.report.Group != nil && !a.consumed.has(number) {
			a.report.Group.Unread++
		}
	}
	switch a.history.entry(number).outcome() {
	case refused:
		a.report.RefusedButPresent++
	case acknowledged:
		if number < a.latest {
			a.report.Reordered++
		}
		a.latest = max(a.latest, number)
	case unknown:
	}
}

func (a *partitionAudit) countMissing() {
	loss := trace.Loss{Partition: a.history.partition}
	settled := min(a.history.records, a.history.onWire)
	for number := range a.limit() {
		if a.present.has(number) {
			continue
		}
		if a.consumed.has(number) {
			a.report.Group.Vanished++
		}
		if number >= settled {
			continue
		}
		if e := a.history.entry(number); e.outcome() == acknowledged {
			if loss.Records == 0 {
				loss.From = e.at()
			}
			// Entries round down, and the interval must hold the true times.
			loss.To = e.at() + time.Millisecond
			loss.Records++
		}
	}
	if loss.Records > 0 {
		a.report.Lost += loss.Records
		a.report.Losses = append(a.report.Losses, loss)
	}
}

func (a *partitionAudit) countUnavailable() {
	for number := range a.history.records {
		if a.history.entry(number).outcome() != refused {
			a.report.Unavailable++
		}
	}
}
