package workload

import (
	"math"

	"highwater/model/trace"
)

// Audit returns the load's figures so far, and with series its slices of time.
// It may be called while the load runs: records that have no outcome yet are left out.
func (l *Load) Audit(logs LeaderLogs, series bool) (trace.Load, error) {
	// The logs are read last. Whatever was acknowledged or consumed by now was appended
	// before that, so its absence needs an explanation.
	report, histories := l.ledger.snapshot(l.now, series)
	report.Name = l.spec.Name
	report.Untapped = (l.spec.Transactional || l.spec.CopyTo != "") && !tapped(l.spec)
	var consumed map[int32]deliveries
	if l.group != nil {
		report.Group, consumed = l.group.snapshot()
		report.Group.Error = l.group.reason()
	}
	var copied map[int32]*copies
	if l.spec.CopyTo != "" {
		var err error
		report.Group.Copy = &trace.Copy{Topic: l.spec.CopyTo}
		if copied, err = l.auditCopies(logs, report.Group.Copy); err != nil {
			return trace.Load{}, err
		}
	}

	for _, h := range histories {
		a := loadAudit{report: &report, history: h, consumed: consumed[h.partition.Index], copies: copied[h.partition.Index], earliest: math.MaxInt64}
		if a.limit = max(h.records, a.consumed.got.limit()); a.limit == 0 {
			continue
		}
		a.present, a.runs = make(numbers, a.limit/64+1), runs{partition: h.partition}
		a.readsAborted, a.view = l.spec.Transactional && !l.spec.ReadCommitted, committedView{load: l.number, take: a.take}
		scan, err := a.view.scan(logs, h.partition)
		switch {
		case err != nil:
			return trace.Load{}, err
		case scan == nil:
			a.countUnavailable()
		default:
			a.explainMissing(scan, l.writes.snapshot(h.partition).epochs)
		}
		a.copies.finish(a.consumed.got, func(number int64) bool {
			return l.spec.Idempotent || l.spec.Retries == 0 || scan != nil && scan.Start == 0 && a.present.has(number)
		})
		report.Runs = append(report.Runs, a.runs.all()...)
	}
	return report, nil
}

// loadAudit adds the fates of one partition's records to a report, in one pass over the log and one over the history.
type loadAudit struct {
	report   *trace.Load
	view     committedView
	history  history
	consumed deliveries
	// readsAborted is set if the group gets the records of aborted transactions too.
	readsAborted bool
	// copies is nil unless the group copies what it reads.
	copies *copies
	// limit is above every record of interest. The group may have read one that has no outcome yet.
	limit int64

	// present are the records in the log, but for the aborted ones. Removed are those that its start is known to have passed.
	present, aborted, removed numbers
	// earliest is the lowest number in the files, and latest the highest of an acknowledged record in the log so far.
	earliest, latest int64
	runs             runs
}

func (a *loadAudit) take(id identity, offset int64, end ending) {
	if id.number >= a.limit {
		return
	}
	switch a.earliest = min(a.earliest, id.number); {
	case offset < a.view.log.Start:
		a.removed.add(id.number)
	case end == endsAborted:
		a.aborted.add(id.number)
	default:
		a.found(id.number, offset, end == endsLater)
	}
}

func (a *loadAudit) found(number, offset int64, open bool) {
	log := a.view.log
	first := a.present.add(number)
	if number >= a.history.records {
		return
	}
	e := a.history.entry(number)
	switch {
	case open && e.outcome == aborted:
		return
	case !first:
		a.copies.repeated(number)
		a.report.Duplicated++
		a.runs.add(trace.DuplicatedRun, number, offset, e)
		return
	case open || offset >= log.HW:
		a.report.Hidden++
	default:
		a.report.Readable++
		a.copies.input(number, a.consumed.got.has(number))
		if a.report.Group != nil && !a.consumed.got.has(number) && !a.copies.has(number) {
			a.report.Group.Unread++
			a.runs.add(trace.UnreadRun, number, offset, e)
		}
	}
	switch {
	case e.outcome == refused:
		a.report.RefusedButPresent++
	case e.outcome != acknowledged, log.copyRemoved(e.offsetOf(number), offset):
	case number < a.latest:
		a.report.Reordered++
		a.runs.add(trace.ReorderedRun, number, offset, e)
	default:
		a.latest = number
	}
}

// explainMissing counts the records that are not in the log. Compaction takes none of them: only a copy shares a key.
func (a *loadAudit) explainMissing(scan *leaderScan, epochs epochStarts) {
	// The group was told each record's true offset and epoch.
	a.consumed.each(func(number, offset int64, epoch int32) {
		if offset < scan.deleted && !epochs.truncated(epoch, offset, 0) {
			a.removed.add(number)
		}
	})
	a.countLost(scan, epochs)

	var vanished numbers
	a.consumed.each(func(number, offset int64, _ int32) {
		if a.present.has(number) || a.removed.has(number) || !vanished.add(number) {
			return
		}
		e := a.history.inFlight(a.report.Interval)
		if number < a.history.records {
			e = a.history.entry(number)
		}
		// Compaction takes aborted records, so one that was not committed may be missing from the files too.
		if a.readsAborted && (a.aborted.has(number) || scan.Compacted && e.outcome != acknowledged) {
			return
		}
		a.report.Group.Vanished++
		a.runs.add(trace.VanishedRun, number, offset, e)
	})
}

func (a *loadAudit) countLost(scan *leaderScan, epochs epochStarts) {
	loss := trace.Loss{Partition: a.history.partition}
	// No more records can have been deleted than there are offsets below the log start.
	room := scan.Start - a.removed.count()
	for number := range a.history.records {
		if a.present.has(number) {
			continue
		}
		e := a.history.entry(number)
		if e.outcome != acknowledged {
			continue
		}
		offset := e.offsetOf(number)
		switch {
		case a.removed.has(number):
		case offset != noOffset && offset < scan.deleted && !epochs.truncated(e.epoch, offset, e.ended.time()):
		case offset == noOffset && number < a.earliest && room > 0 && scan.deleted > 0:
			// With acks=0 only the order is known. Retention takes the oldest records first,
			// so it has not taken one that was sent after a record which the files still hold.
			room--
		case number >= a.history.onWire:
			continue
		default:
			if loss.Records++; loss.Records == 1 {
				loss.From = e.ended.time()
			}
			loss.To = e.interval().To
			a.runs.add(trace.LostRun, number, offset, e)
			continue
		}
		a.removed.add(number)
		a.report.Removed++
	}
	if loss.Records > 0 {
		a.report.Lost += loss.Records
		a.report.Losses = append(a.report.Losses, loss)
	}
}

func (a *loadAudit) countUnavailable() {
	for number := range a.history.records {
		if a.history.entry(number).outcome.mayBeRead() {
			a.report.Unavailable++
		}
	}
}
