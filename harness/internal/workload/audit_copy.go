package workload

import (
	"highwater/model/scenario"
	"highwater/model/trace"
)

// copies is what the output of a copy holds of one partition of its input.
type copies struct {
	report *trace.Copy
	// committed are the inputs that have a committed copy, and open those with one whose marker is still to come.
	committed, open numbers
	// extra counts each input's committed copies beyond the first, less the further times that the input itself is stored.
	extra map[int64]int64
	// unsure is set if the output has no leader, or has lost its start, so that a missing copy proves nothing.
	unsure bool
	// passed counts the inputs without a copy since the last one that has a copy.
	passed int64
}

// auditCopies reads the output of a load's copy, and returns what it holds of each of the load's partitions.
func (l *Load) auditCopies(logs LeaderLogs, report *trace.Copy) (map[int32]*copies, error) {
	all, outputs := map[int32]*copies{}, map[int32][]*copies{}
	for _, h := range l.ledger.histories {
		index := h.partition.Index
		all[index] = &copies{report: report, extra: map[int64]int64{}}
		outputs[index%l.copyPartitions] = append(outputs[index%l.copyPartitions], all[index])
	}
	for index, inputs := range outputs {
		view := &committedView{load: l.number, take: func(id identity, _ int64, end ending) {
			if partition, number := id.original(); all[partition] != nil {
				all[partition].take(number, end)
			}
		}}
		scan, err := view.scan(logs, scenario.Partition{Topic: l.spec.CopyTo, Index: index})
		if err != nil {
			return nil, err
		}
		for _, c := range inputs {
			c.unsure = scan == nil || scan.deleted > 0
		}
	}
	return all, nil
}

func (c *copies) take(number int64, end ending) {
	switch {
	case end == endsAborted:
	case end == endsLater:
		c.open.add(number)
	case c.committed.add(number):
		c.report.Copied++
	default:
		c.extra[number]++
	}
}

func (c *copies) has(number int64) bool {
	return c != nil && (c.committed.has(number) || c.open.has(number))
}

// input takes the readable inputs in the order of their log. Copied says whether a committed transaction has taken it.
// The copy of a partition goes to one log, in order, so an input was skipped if only later ones are there.
func (c *copies) input(number int64, copied bool) {
	switch {
	case c == nil:
	case c.committed.has(number):
		c.miss(c.passed)
		c.passed = 0
	case !copied && !c.open.has(number):
		c.passed++
	}
}

// repeated takes an input that is stored once more, and so is rightly copied once more.
func (c *copies) repeated(number int64) {
	if c != nil && c.extra[number] > 0 {
		c.extra[number]--
	}
}

func (c *copies) miss(records int64) {
	if c.unsure {
		c.report.Unavailable += records
	} else {
		c.report.Lost += records
	}
}

// finish takes the inputs that committed transactions have taken. Once says whether an input is known to be stored no more often than it was seen.
func (c *copies) finish(copied numbers, once func(number int64) bool) {
	if c == nil {
		return
	}
	for number := range copied.limit() {
		if copied.has(number) && !c.has(number) {
			c.miss(1)
		}
	}
	for number, extra := range c.extra {
		if once(number) {
			c.report.Duplicated += extra
		} else {
			c.report.Unavailable += extra
		}
	}
}
