package records

import (
	"slices"
	"sort"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// runs returns what is wrong with records that a log has.
func (b bundle) runs(f *finder) (runs []trace.Run) {
	for _, again := range b.copies[1:] {
		run := b.run(trace.DuplicatedRun, f)
		run.Partition, run.Offset = again.Partition, again.offset()
		runs = append(runs, run)
	}
	if b.overtaker != nil {
		run := b.run(trace.ReorderedRun, f)
		run.Sent.Concurrent = b.overtaker.Via != b.decisive.Via && b.overtaker.At < b.decisive.Ended
		runs = append(runs, run)
	}
	if b.known == refused {
		runs = append(runs, b.run(trace.UnrefusedRun, f))
	}
	return runs
}

// run returns the records as a run, with how they were sent.
func (b bundle) run(kind trace.RunKind, f *finder) trace.Run {
	tries := slices.DeleteFunc(slices.Clone(b.tries), try.Unsent)
	run := trace.Run{Kind: kind, Partition: b.decisive.Partition, Records: b.records, Offset: b.offset()}
	if kind == trace.DuplicatedRun {
		tries = slices.DeleteFunc(tries, func(t try) bool { return t.places() == nil })
	}
	// Only the try that was acknowledged says which election can have lost a record.
	cause := b.decisive
	if len(b.copies) > 0 && len(tries) > 0 {
		cause, run.Partition, run.Offset = tries[0], b.copies[0].Partition, b.copies[0].offset()
	}
	run.Interval = trace.Interval{From: cause.At, To: max(cause.At, cause.Ended)}
	run.Sent = &trace.Sending{
		Via: cause.Via.Broker, Acks: cause.Acks, Result: cause.Result, Ended: cause.Ended, Resent: len(tries) > 1,
		Idempotent: cause.Sequence != nil, SameSequence: cause.Sequence != nil, ReusedSequence: f.reused[cause.Send],
		Library: cause.Via.Library, Framework: cause.Via.Framework,
	}
	for _, t := range tries {
		run.Sent.Restarted = run.Sent.Restarted || t.Client().ExitAfter(t.At) != t.Client().ExitAfter(tries[0].At)
		run.Sent.SameSequence = run.Sent.SameSequence && t.sequence() == cause.sequence()
		// The success of an idempotent resend may be that of an earlier try, which an earlier leader stored.
		if kind != trace.LostRun || t.Sequence != nil && t.sequence() == cause.sequence() {
			run.Interval = trace.Interval{From: min(run.From, t.At), To: max(run.To, t.At, t.Ended)}
		}
	}
	return run
}

// runKey is what the records of a run share, so that one cause explains them all. Its Sending has no time.
type runKey struct {
	kind      trace.RunKind
	partition scenario.Partition
	sent      trace.Sending
	// step is that of their outcome. From and to count the elections before their first attempt and before their last outcome.
	step, from, to int
}

// maxRuns is how many runs a client has before a gap in the offsets no longer ends one.
const maxRuns = 100

func (t *tally) addRun(run trace.Run) {
	elections := t.finder.run.Elections(run.Partition)
	before := func(at trace.Time) int {
		return sort.Search(len(elections), func(i int) bool { return elections[i].At > at })
	}
	key := runKey{run.Kind, run.Partition, *run.Sent, t.finder.run.StepAt(run.Sent.Ended), before(run.From), before(run.To)}
	key.sent.Ended = 0
	if i, known := t.open[key]; known {
		last := &t.Runs[i]
		if run.Offset == history.NoOffset || run.Offset == last.Offset+last.Records || len(t.Runs) >= maxRuns {
			last.Records, last.Offset = last.Records+run.Records, min(last.Offset, run.Offset)
			last.Interval = trace.Interval{From: min(last.From, run.From), To: max(last.To, run.To)}
			return
		}
	}
	t.open[key], t.Runs = len(t.Runs), append(t.Runs, run)
}
