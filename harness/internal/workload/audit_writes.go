package workload

import (
	"cmp"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Audit returns the fate of every scripted write, by step and then by partition. It reads each log once.
func (w *Writes) Audit(logs LeaderLogs) ([]trace.Write, error) {
	all := slices.Clone(w.deleted)
	for _, p := range w.scriptedPartitions() {
		a := writesAudit{written: w.snapshot(p), stored: map[int]int64{}, replaced: map[int]numbers{}}
		for _, s := range a.scripted {
			a.fates = append(a.fates, trace.Write{Step: s.Step, Partition: p, Result: s.Reply.Result, Records: s.Records, Fate: trace.Unavailable})
		}
		scan, err := logs.scan(p, a.visit)
		if err != nil {
			return nil, err
		}
		if scan != nil {
			a.explainMissing(scan)
		}
		all = append(all, a.fates...)
	}
	slices.SortStableFunc(all, func(a, b trace.Write) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), trace.ComparePartitions(a.Partition, b.Partition))
	})
	return all, nil
}

// writesAudit finds the fates of one partition's scripted writes. Fates and the maps' keys follow the order of scripted.
type writesAudit struct {
	written
	fates []trace.Write
	// stored has the offset of each write that is in the files, even below the log start.
	stored map[int]int64
	// replaced has the records of each write whose key another client has written since.
	replaced map[int]numbers
	// latest is the last step among the acknowledged writes found so far.
	latest int
}

func (s Sent) offset() int64 {
	if s.Reply.Result != scenario.ResultOK {
		return noOffset
	}
	return s.Reply.Offset
}

func (a *writesAudit) visit(log *LeaderLog, b batch) error {
	span, err := b.span()
	if err != nil {
		return err
	}
	if i, ok := a.find(span.Step); ok {
		a.found(i, span, log)
	} else if log.Compacted {
		return b.eachRecord(func(r record) bool {
			a.noteKey(r)
			return true
		})
	}
	return nil
}

func (a *writesAudit) found(i int, span trace.Span, log *LeaderLog) {
	if _, ok := a.stored[i]; !ok {
		a.stored[i] = span.Offset
	}
	w := &a.fates[i]
	if span.End() <= log.Start {
		return
	}
	if w.Copies++; w.Copies > 1 {
		return
	}
	w.Fate = trace.Readable
	if span.End() > log.HW {
		w.Fate = trace.Hidden
	}
	w.RefusedButPresent = w.Result.Refused()
	if w.Result.Acknowledged() {
		w.Reordered = w.Step < a.latest
		a.latest = max(a.latest, w.Step)
	}
}

func (a *writesAudit) noteKey(r record) {
	step, index, ok := scriptedKey(r.key)
	if !ok {
		return
	}
	if i, ok := a.find(step); ok && index < a.scripted[i].Records && r.offset > a.scripted[i].offset()+index {
		set := a.replaced[i]
		set.add(index)
		a.replaced[i] = set
	}
}

// explainMissing gives a fate to the writes that are not in the log.
func (a *writesAudit) explainMissing(scan *leaderScan) {
	// A write with acks=0 can have been deleted only if it fits between its neighbours, below what the files hold.
	// ceiling[i] is the lowest offset of the writes after the i-th.
	ceiling := make([]int64, len(a.scripted))
	lowest := scan.deleted
	for i, s := range slices.Backward(a.scripted) {
		if ceiling[i] = lowest; s.offset() != noOffset && !a.overwritten(s) {
			lowest = min(lowest, s.offset())
		}
	}
	var floor int64
	for i, s := range a.scripted {
		offset, inFiles := a.stored[i]
		deleted := false
		switch {
		case inFiles:
		case s.offset() != noOffset:
			offset = s.offset()
			deleted = offset+s.Records <= scan.deleted && !a.overwritten(s)
		case s.Reply.Result.Acknowledged():
			offset = floor
			deleted = offset+s.Records <= ceiling[i] && s.Epoch != NotToLeader
		}
		if inFiles || deleted {
			floor = max(floor, offset+s.Records)
		}
		switch w := &a.fates[i]; {
		case w.Copies > 0:
		case !w.Result.Acknowledged():
			w.Fate = trace.Absent
		case inFiles, deleted, (s.Keyed && scan.Compacted || a.replaced[i].count() == s.Records) && !a.overwritten(s):
			w.Fate = trace.Removed
		default:
			w.Fate = trace.Lost
		}
	}
}

// overwritten reports whether a write that is missing is known to have been truncated.
func (a *writesAudit) overwritten(s Sent) bool {
	return s.Epoch == NotToLeader || s.offset() != noOffset && a.epochs.truncated(s.Epoch, s.offset()+s.Records-1, s.To)
}
