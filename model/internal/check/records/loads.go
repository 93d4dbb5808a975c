package records

import (
	"cmp"
	"slices"

	"highwater/model/internal/check"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

type load struct {
	spec scenario.Load
	breaches
	// current is set if its latest figures are of the latest probe.
	current bool
}

// breaches are the violations of one load or client.
type breaches struct {
	// permitted are those in its latest figures.
	permitted []verdict.Violation
	// forbidden are the others, from all its figures so far. Later figures cannot take one back.
	forbidden []verdict.Violation
}

// sum adds up violations that differ only in their records.
type sum struct {
	found []verdict.Violation
	index map[verdict.Violation]int
}

func (s *sum) add(v verdict.Violation, records int64) {
	if s.index == nil {
		s.index = map[verdict.Violation]int{}
	}
	if _, known := s.index[v]; !known {
		s.index[v], s.found = len(s.found), append(s.found, v)
	}
	s.found[s.index[v]].Records += records
}

// keep takes the violations in the newest figures. A permitted one keeps the step at which it first showed.
// Of a forbidden one, only the records beyond those already known are added, so that an earlier `violates` does not cover them.
func (l *breaches) keep(found []verdict.Violation) {
	before := l.permitted
	l.permitted = nil
	for _, v := range found {
		same := func(known verdict.Violation) bool {
			return known.Guarantee == v.Guarantee && known.Partition == v.Partition && known.Why == v.Why
		}
		if v.Permitted {
			if i := slices.IndexFunc(before, same); i >= 0 {
				v.Step = before[i].Step
			}
			l.permitted = append(l.permitted, v)
			continue
		}
		for _, known := range l.forbidden {
			if same(known) {
				v.Records -= known.Records
			}
		}
		if v.Records > 0 {
			l.forbidden = append(l.forbidden, v)
		}
	}
}

// judgeLoad finds what a load's newest figures break.
func (c *checker) judgeLoad(l *load, figures trace.Load) {
	var all sum
	add := func(guarantee scenario.Guarantee, run trace.Run, permitted bool, why string) {
		all.add(verdict.Violation{Guarantee: guarantee, Permitted: permitted, Why: why, Step: c.number, Partition: run.Partition, Writer: "load " + l.spec.Name}, run.Records)
	}
	for _, run := range runsOf(figures) {
		if run.Topic != "" && run.From < c.partition(run.Partition).deletedAt {
			continue
		}
		switch run.Kind {
		case trace.LostRun:
			permitted, why := c.lostRun(l.spec, run, l.spec.Acks)
			// A record that is still there is lost all the same if its commit is.
			if unsafe := c.unsafeSince(run.From, run.Topic, scenario.TransactionsTopic); l.spec.Transactional && !permitted && unsafe != "" {
				permitted, why = true, unsafe
			}
			add(scenario.NoLoss, run, permitted, why)
		case trace.VanishedRun:
			permitted, why := c.vanishedRun(l.spec, run)
			add(scenario.ReadStays, run, permitted, why)
		case trace.DuplicatedRun:
			permitted, why := c.resending(l.spec, figures.Retries > 0, run)
			add(scenario.NoDuplicate, run, permitted, why)
		case trace.ReorderedRun:
			permitted, why := c.resending(l.spec, figures.Retries > 0, run)
			if l.spec.Acks == scenario.AcksNone {
				permitted, why = true, "acks=0 promises nothing"
			}
			add(scenario.InOrder, run, permitted, why)
		default: // What a group never read is a gap, and the other kinds are flaws.
		}
	}
	for _, flaw := range figures.Flaws {
		r := c.ruleFlaw(flaw, figures.Transactions, "")
		add(r.guarantee, flaw, r.permitted, r.why)
	}
	if figures.RefusedButPresent > 0 {
		add(scenario.RefusalIsFinal, trace.Run{Records: figures.RefusedButPresent}, false, refusalIsFinal)
	}
	if figures.Group != nil && figures.Group.Copy != nil {
		copied, unsafe := figures.Group.Copy, c.unsafeSince(figures.From, l.spec.Topic, l.spec.CopyTo, scenario.OffsetsTopic, scenario.TransactionsTopic)
		why := cmp.Or(unsafe, "a transactional copy must put each input into "+copied.Topic+" exactly once")
		if copied.Lost > 0 {
			add(scenario.NoLoss, trace.Run{Records: copied.Lost}, unsafe != "", why)
		}
		if copied.Duplicated > 0 {
			add(scenario.NoDuplicate, trace.Run{Records: copied.Duplicated}, unsafe != "", why)
		}
	}
	l.keep(all.found)
}

// unsafeSince says which election in some topics may have dropped what was committed from a time on, or is empty.
func (c *checker) unsafeSince(from trace.Time, topics ...string) string {
	return c.unsafeDuring(trace.Interval{From: from, To: never}, topics...)
}

// unsafeDuring is unsafeSince for what an election after some time cannot have caused.
func (c *checker) unsafeDuring(during trace.Interval, topics ...string) string {
	for _, id := range c.run.Facts.All() {
		if !slices.Contains(topics, id.Topic) {
			continue
		}
		for _, e := range c.partition(id).elections {
			if e.unsafe != "" && !e.returned && during.From <= e.until && e.at <= during.To {
				return "in " + id.String() + ", " + e.unsafe
			}
		}
	}
	return ""
}

// runsOf returns a load's runs, and makes up for counts that have none, as in a trace of revision 0:
// those records may be anywhere in the load's time.
func runsOf(figures trace.Load) []trace.Run {
	runs := slices.Clone(figures.Runs)
	if len(runs) == 0 {
		for _, loss := range figures.Losses {
			runs = append(runs, trace.Run{Kind: trace.LostRun, Partition: loss.Partition, Records: loss.Records, Offset: -1, Interval: loss.Interval})
		}
	}
	counts := map[trace.RunKind]int64{trace.LostRun: figures.Lost, trace.DuplicatedRun: figures.Duplicated, trace.ReorderedRun: figures.Reordered}
	if figures.Group != nil {
		counts[trace.VanishedRun] = figures.Group.Vanished
	}
	for _, run := range runs {
		counts[run.Kind] -= run.Records
	}
	for _, kind := range []trace.RunKind{trace.LostRun, trace.DuplicatedRun, trace.ReorderedRun, trace.VanishedRun} {
		if counts[kind] > 0 {
			runs = append(runs, trace.Run{Kind: kind, Records: counts[kind], Offset: -1, Interval: figures.Interval})
		}
	}
	return runs
}

// historyOf returns the elections that bear on a run: its partition's, or if it names none, those of all that the load writes to.
func (c *checker) historyOf(spec scenario.Load, run trace.Run) *history {
	if run.Topic != "" {
		return &c.partition(run.Partition).history
	}
	all := &history{}
	for _, id := range c.run.Facts.Select(spec.Selection) {
		all.elections = append(all.elections, c.partition(id).elections...)
	}
	return all
}

// lostRun says whether a run may be gone.
func (c *checker) lostRun(spec scenario.Load, run trace.Run, acks scenario.Acks) (permitted bool, why string) {
	if run.Topic != "" && c.run.Setup.Revision == 0 && c.partition(run.Partition).start > 0 {
		return true, "retention or a client deleted the start of the log"
	}
	// All of the run must lie beyond what a power cut has left.
	end := int64(check.Whole)
	if run.Offset >= 0 {
		end = run.Offset + 1
	}
	return c.historyOf(spec, run).loss(acks, end, mayHaveCut(run))
}

func (c *checker) vanishedRun(spec scenario.Load, run trace.Run) (permitted bool, why string) {
	if permitted, why = c.lostRun(spec, run, scenario.AcksAll); !permitted {
		why = "a record that a consumer has read must survive every clean election"
	}
	return permitted, why
}

// mayHaveCut returns a test for each election in turn. One can have dropped a run if a former leader may have taken it,
// and the log was cut at or below it. The first that did so after the run was over is the cause, and no later one.
func mayHaveCut(run trace.Run) func(election) bool {
	goneBy := never
	return func(e election) bool {
		if e.until < run.From || run.Offset >= 0 && e.cut > run.Offset || e.since > goneBy {
			return false
		}
		if run.Offset >= 0 && run.To < e.since && e.cutExact {
			goneBy = min(goneBy, e.since)
		}
		return true
	}
}

// resending says whether a run may be stored twice or out of order.
func (c *checker) resending(spec scenario.Load, resent bool, run trace.Run) (permitted bool, why string) {
	switch {
	case !resent:
		return false, "a producer that resends nothing must store each record once, in order"
	case !spec.Idempotent:
		return true, "the producer resends without idempotence"
	}
	for _, e := range c.historyOf(spec, run).elections {
		if e.unsafe != "" && e.since <= run.To && run.From <= e.until {
			return true, e.unsafe + " while they were being sent, which loses the producer's sequence numbers"
		}
	}
	return false, "an idempotent producer must store each record once, in order"
}
