package judge

import (
	"fmt"
	"slices"

	"highwater/model/internal/check"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// machine weighs the evidence against the machine. Without any, an odd event is Kafka's.
type machine struct {
	// measured is false for a trace of revision 0, which cannot show that a silent broker had a CPU to run on.
	measured bool
	// troubles are what the runner has measured, and delays the steps that the checkers have found too slow.
	troubles, delays []trace.Trouble
	// whole is set if troubles has the whole run's, and ending is then the run's too.
	whole  bool
	ending trace.Ending
	// distrusted is a trouble that came before a failed expectation, or nil.
	distrusted *trace.Trouble
}

// troublesOf returns all that a trace has against the machine, by time.
func troublesOf(t *trace.Trace) []trace.Trouble {
	var troubles []trace.Trouble
	for _, stall := range t.Stalls {
		detail := fmt.Sprintf("the machine stood still from %s to %s", check.Clock(stall.From), check.Clock(stall.To))
		troubles = append(troubles, trace.Trouble{Kind: trace.Stalled, Interval: stall, Detail: detail})
	}
	for _, step := range t.Steps {
		troubles = append(troubles, step.Troubles...)
	}
	slices.SortStableFunc(troubles, func(a, b trace.Trouble) int { return int(a.From - b.From) })
	return troubles
}

func (m *machine) note(troubles []trace.Trouble) {
	if !m.whole {
		m.troubles = append(m.troubles, troubles...)
	}
}

// reach returns until when a trouble can have effects. A timer fires at most one and a half of its lengths after the silence
// that set it off. A silence that is short beside the shortest timer sets none off, and delays things by no more than its own length.
func reach(trouble trace.Trouble, timers scenario.Timers) trace.Time {
	length := trouble.To - trouble.From
	if !lasting(trouble) && length < timers.Session/3 {
		return trouble.To + length
	}
	return trouble.To + max(timers.Lag, timers.Session)*3/2
}

// lasting reports whether a trouble leaves a node down, as opposed to slowing it for a while.
func lasting(trouble trace.Trouble) bool {
	return trouble.Kind == trace.OutOfMemory || trouble.Kind == trace.PortTaken
}

// before returns the last trouble that can have led to something within a stretch of the run, or nil.
func (m *machine) before(stretch trace.Interval, timers scenario.Timers) *trace.Trouble {
	for _, trouble := range slices.Backward(slices.Concat(m.delays, m.troubles)) {
		if trouble.From <= stretch.To && reach(trouble, timers) > stretch.From {
			return &trouble
		}
	}
	return nil
}

// excuse says why a divergence is no evidence against Kafka or the model, or is empty.
func (m *machine) excuse(d check.Divergence, step trace.Step, timers scenario.Timers) string {
	switch trouble := m.before(trace.Interval{From: step.From, To: d.At}, timers); {
	case trouble != nil:
		return fmt.Sprintf("%s, and then Kafka showed this: %s", trouble.Detail, d.Observed)
	case !step.Done && m.ending.Kind == trace.Broken:
		return m.ending.Reason
	case d.Silence && !m.measured:
		return d.Observed + ", and the trace is too old to show whether the machine was busy"
	}
	return ""
}

// excuseWait says why a wait that came to nothing by the end of a step is no evidence against Kafka, or is empty.
// If the machine recovers and the cluster does not, the machine is not the cause.
func (m *machine) excuseWait(step trace.Interval, timers scenario.Timers, what string) string {
	for _, trouble := range slices.Backward(slices.Concat(m.delays, m.troubles)) {
		until := reach(trouble, timers)
		if trouble.From <= step.To && (until >= step.To || lasting(trouble) && until > step.From) {
			return trouble.Detail + ", and " + what
		}
	}
	if !m.measured {
		return what
	}
	return ""
}

// excuseEnding says why a run that could not go on after its last step is no evidence against Kafka, or is empty.
func (m *machine) excuseEnding(last trace.Step, timers scenario.Timers, what string) string {
	switch trouble := m.before(last.Interval, timers); {
	case m.ending.Kind == trace.Stuck && last.Done:
		return m.excuseWait(trace.Interval{From: last.From, To: m.ending.At}, timers, what)
	case m.ending.Kind == trace.Stuck:
		return m.excuseWait(last.Interval, timers, what)
	case m.ending.Kind == trace.Impossible && trouble != nil:
		return trouble.Detail + ", and " + what
	}
	return ""
}

// distrust says why nothing counts from this step on, or is empty.
func (m *machine) distrust(step trace.Step) string {
	if m.distrusted != nil && m.distrusted.From <= step.To && m.distrusted.To >= step.From {
		return m.distrusted.Detail + ", and then an expectation failed"
	}
	return ""
}

// troubleBeforeMiss returns the last trouble between the set-up and the first check that failed a run, or nil.
func (m *machine) troubleBeforeMiss(t *trace.Trace, run *verdict.Run) *trace.Trouble {
	missed := slices.IndexFunc(run.Steps, func(step verdict.Step) bool {
		return slices.ContainsFunc(step.Checks, func(check verdict.Check) bool { return check.Fails })
	})
	// A claim that is recorded as refuted fails a run by holding, which shows only at the end.
	if missed < 0 && slices.ContainsFunc(run.Claims, func(c verdict.Claim) bool { return c.Recorded == scenario.Refuted && c.Verdict == scenario.Confirmed }) {
		missed = len(t.Steps) - 1
	}
	for _, trouble := range slices.Backward(slices.Concat(m.delays, m.troubles)) {
		if missed > 0 && trouble.To > t.Steps[0].To && trouble.From <= t.Steps[missed].To {
			return &trouble
		}
	}
	return nil
}
