package records

import (
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Copying is the committed output of a load's group, held against its input.
type Copying struct {
	trace.Copy
	// Unread counts the readable inputs that the group had not come to.
	Unread int64
	Flaws  []trace.Run
}

// input is one record of a load.
type input struct {
	// stored counts its places in the log, and copied its committed copies.
	stored, copied int32
	// offset is its first place, and pending is set if it has a copy whose marker is still to come.
	offset  int64
	pending bool
}

// FindCopies judges the copy that a load's group makes. The group is nil if it never connected.
func FindCopies(sight *ledger.Sight, spec scenario.Load, load, group *ledger.Client) Copying {
	found := Copying{Copy: trace.Copy{Topic: spec.CopyTo}}
	inputs, resent := inputsOf(sight, load)
	// sure is unset if the output has no leader or has lost its start, so that a missing copy proves nothing.
	sure := true
	var outputs []trace.Basis
	for _, s := range sight.Sends {
		if s.Client() != group || s.Gone && s.Stored == nil {
			sure = sure && s.Client() != group
			continue
		}
		log := sight.Logs[s.Partition]
		sure = sure && log != nil && log.Deleted == 0
		for _, basis := range []trace.Basis{sight.Since(s.Partition, load.From), sight.TransactionLog(s.Transactional, load.From)} {
			if !slices.Contains(outputs, basis) {
				outputs = append(outputs, basis)
			}
		}
		for _, c := range (try{s, 0}).places() {
			addCopies(inputs, s.Numbers, c.batch.State)
		}
	}
	taken := map[int32]int64{}
	for _, c := range sight.Commits {
		if _, acknowledged := c.Acknowledged(); acknowledged && c.Client == group && c.Partition.Topic == spec.Topic {
			taken[c.Partition.Index] = max(taken[c.Partition.Index], c.Offset)
		}
	}
	for _, p := range ledger.Partitions(sight.Logs) {
		if records := inputs[p.Index]; p.Topic == spec.Topic && records != nil {
			restsOn := append(slices.Clone(outputs), sight.Since(p, load.From), sight.GroupLog(spec.Group, load.From, sight.At))
			blank := trace.Run{Partition: p, Interval: trace.Interval{From: load.From, To: sight.At}, RestsOn: restsOn}
			// An input that may have had more places than the log still shows may rightly have more copies.
			once := !resent || spec.Idempotent || sight.Logs[p].Deleted == 0
			found.judge(records, taken[p.Index], blank, sure, once)
		}
	}
	return found
}

// inputsOf returns a load's records by partition and number, and whether it has resent any.
func inputsOf(sight *ledger.Sight, load *ledger.Client) (inputs map[int32][]input, resent bool) {
	inputs = map[int32][]input{}
	for _, s := range sight.Sends {
		if s.Client() != load {
			continue
		}
		numbers, records := s.Numbers[0], inputs[s.Partition.Index]
		resent = resent || numbers.From < int64(len(records))
		records = append(records, make([]input, max(numbers.To-int64(len(records)), 0))...)
		for _, c := range (try{s, 0}).places() {
			readable := c.batch.State == ledger.Committed && c.batch.End <= sight.Logs[s.Partition].HW
			for i := int64(0); readable && i < numbers.Len(); i++ {
				record := &records[numbers.From+i]
				if record.stored++; record.stored == 1 {
					record.offset = c.batch.Offset + i
				}
			}
		}
		inputs[s.Partition.Index] = records
	}
	return inputs, resent
}

func addCopies(inputs map[int32][]input, numbers []history.Range, state ledger.State) {
	for _, r := range numbers {
		for copied := r.From; copied < r.To; copied++ {
			partition, number := history.Original(copied)
			if number >= int64(len(inputs[partition])) {
				continue
			}
			record := &inputs[partition][number]
			if state == ledger.Committed {
				record.copied++
			}
			record.pending = record.pending || state == ledger.Marked || state == ledger.Open
		}
	}
}

// judge takes one partition's inputs. The group has taken those below an offset, and copies them in order,
// so it has also passed those before one that has a copy.
func (c *Copying) judge(records []input, taken int64, blank trace.Run, sure, once bool) {
	for _, record := range records {
		if record.copied > 0 && record.stored > 0 {
			taken = max(taken, record.offset)
		}
	}
	lost, again := blank, blank
	lost.Kind, again.Kind = trace.UncopiedRun, trace.RecopiedRun
	add := func(run *trace.Run, record input, count int64) {
		if run.Records == 0 {
			run.Offset = record.offset
		}
		run.Records += count
	}
	for _, record := range records {
		extra := int64(record.copied - max(record.stored, 1))
		switch {
		case extra > 0 && once:
			add(&again, record, extra)
		case extra > 0:
			c.Unavailable += extra
		case record.copied > 0 || record.pending || record.stored == 0:
		case record.offset >= taken:
			c.Unread++
		case sure:
			add(&lost, record, 1)
		default:
			c.Unavailable++
		}
		c.Copied += int64(min(record.copied, 1))
	}
	c.Lost, c.Duplicated = c.Lost+lost.Records, c.Duplicated+again.Records
	for _, run := range []trace.Run{lost, again} {
		if run.Records > 0 {
			c.Flaws = append(c.Flaws, run)
		}
	}
}
