package judge

import (
	"cmp"
	"slices"
	"strings"

	"highwater/model/internal/check"
	"highwater/model/internal/check/audit"
	"highwater/model/internal/check/replication"
	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// Follower judges a run step by step while it is being played. Judge has the last word.
type Follower struct {
	scoreboard
	seen     *check.Run
	checkers []check.Checker
	audit    *audit.Checker
	machine  machine

	divergence *verdict.Divergence
	// unsettled is the first step that the model allows, after which the cluster did not come to rest; or nil.
	unsettled *remark
	// spoiled is the step from which the machine has failed the run, so that only harm to records counts as evidence; or nil.
	spoiled *remark

	// excusesClients keeps what is found about clients from failing the run.
	excusesClients bool

	changes []expect.Change
	// replies, crashes, appEnds and aliases are the present step's.
	replies []trace.Reply
	crashes []trace.Crash
	appEnds []trace.AppEnd
	aliases map[string][]trace.NodeID
}

// remark is something said of one step.
type remark struct {
	step int
	text string
}

// Follow returns a Follower for a run that has begun. Steps may be added to the scenario as it goes.
func Follow(s *scenario.Scenario, setup trace.Setup, opts ...Option) (*Follower, error) {
	o := gather(opts)
	if o.err != nil {
		return nil, o.err
	}
	f := &Follower{scoreboard: scoreboard{scenario: s, flipped: o.flipped}, seen: check.NewRun(s, setup), machine: machine{measured: setup.Revision > 0}}
	f.excusesClients = o.excusesClients
	if len(setup.Nodes) > 0 {
		f.audit = audit.New(f.seen)
		f.checkers = []check.Checker{replication.New(f.seen, o.flipped), f.audit}
	}
	return f, nil
}

// Hear takes the history so far. It must have all that the next step, or the next call of Clients, refers to.
func (f *Follower) Hear(recorded history.History) { f.seen.History = recorded }

// Clients returns the figures of apps and outside clients at the history's latest look.
func (f *Follower) Clients() []trace.Client { return f.audit.Clients(len(f.seen.History.Looks)) }

// Inputs returns what had become of the inputs at that look, or nil if no feed has been drained.
func (f *Follower) Inputs() *verdict.Inputs { return f.audit.Inputs(len(f.seen.History.Looks)) }

// Hopeless reports whether playing on can show nothing more: the set-up is broken, or the machine has failed the run.
func (f *Follower) Hopeless() bool { return f.brokenAt() > 0 || f.spoiled != nil }

// Step judges the next step of the trace, beginning with the set-up.
func (f *Follower) Step(recorded trace.Step) verdict.Step {
	number := len(f.steps)
	judged, step := f.heading(number), f.scenario.Step(number)
	judged.Interval = recorded.Interval
	f.replies, f.crashes, f.appEnds, f.aliases = nil, nil, recorded.AppEnds, recorded.Aliases
	f.machine.note(recorded.Troubles)
	for _, c := range f.checkers {
		c.Begin(number, step, recorded)
	}
	checks := expect.NewChecks(f.scenario, number)

	end, after := recorded.To, len(recorded.Events)
	if recorded.Probe != nil {
		end, after = recorded.Probe.At, recorded.Probe.After
	}
	f.replay(number, recorded.Events, 0, after)
	if recorded.Done {
		if f.rest(end, recorded.Probe, step.Settles()); number > 0 {
			checks.Add(f.observedFacts(recorded.Probe))
		}
	}
	judged.Observed = verdict.PictureOf(f.seen.Facts, recorded.Probe, f.replies)
	f.hold(number, recorded, after, checks)
	f.weighFindings(&judged, recorded)
	if f.spoiled != nil {
		judged.Agreement, judged.Reason, judged.Predicted = verdict.NotJudged, f.spoiled.text, nil
		checks.KeepHarm()
	}
	return f.add(judged, checks)
}

// Violations returns those that the steps so far have shown.
func (f *Follower) Violations() []verdict.Violation {
	var run verdict.Run
	for _, c := range f.checkers {
		run.Violations = append(run.Violations, c.Violations()...)
	}
	// That marks the ones which were expected.
	f.violationFailure(&run, func(verdict.Violation) bool { return false })
	return run.Violations
}

// weighFindings ends the step for each checker, and sums up what they found.
func (f *Follower) weighFindings(judged *verdict.Step, recorded trace.Step) {
	spoil := func(reason string) {
		if f.spoiled == nil && reason != "" {
			f.spoiled = &remark{judged.Number, reason}
		}
	}
	// Beyond the model a cluster may never settle, which matters only if something is expected of it.
	diverged, mustSettle := f.divergence != nil, true
	for _, c := range f.checkers {
		found := c.End()
		judged.Reason, judged.Predicted = cmp.Or(judged.Reason, found.Gap), cmp.Or(judged.Predicted, found.Predicted)
		judged.Transitions = append(judged.Transitions, mergeNotes(found.Notes, func(note verdict.Transition) bool {
			return judged.Number > 0 || note.Partition.Topic != ""
		})...)
		if found.Delay != nil {
			f.machine.delays = append(f.machine.delays, *found.Delay)
		}
		mustSettle = mustSettle && !covers(found, recorded.UnsettledIn)
		if d := found.Divergence; d != nil && f.divergence == nil {
			if spoil(f.machine.excuse(*d, recorded, f.seen.Facts.Timers())); f.spoiled == nil {
				f.divergence = &d.Divergence
			}
		}
	}
	if f.divergence == nil {
		spoil(f.machine.distrust(recorded))
	}
	if len(recorded.Unsettled) > 0 && f.divergence == nil {
		text := "the cluster did not settle: " + strings.Join(recorded.Unsettled, "; ")
		if mustSettle || len(f.scenario.Step(judged.Number).Expect) > 0 {
			spoil(f.machine.excuseWait(recorded.Interval, f.seen.Facts.Timers(), text))
		}
		if mustSettle && f.unsettled == nil {
			f.unsettled = &remark{judged.Number, text}
		}
	}
	switch {
	case f.divergence != nil && !diverged:
		judged.Agreement, judged.Reason = verdict.Diverges, ""
	case diverged || !recorded.Done:
		judged.Agreement = verdict.NotJudged
	case judged.Reason != "":
		judged.Agreement = verdict.Unmodelled
	default:
		judged.Agreement = verdict.Agrees
	}
}

// covers reports whether a checker's gap takes in all of some partitions. With none, it must take in the whole cluster.
func covers(found check.Findings, partitions []scenario.Partition) bool {
	outside := func(p scenario.Partition) bool { return !slices.Contains(found.GapIn, p) }
	return found.Gap != "" && (found.GapIn == nil || len(partitions) > 0 && !slices.ContainsFunc(partitions, outside))
}

// hold judges what happened after the step's probe, while expectations with `for` were held.
func (f *Follower) hold(number int, recorded trace.Step, after int, checks *expect.Checks) {
	later := recorded.Later
	holds := slices.ContainsFunc(f.scenario.Step(number).Expect, func(e scenario.Expectation) bool { return !e.For.IsZero() })
	recheck := func(at trace.Time, probe *trace.Probe, crashed bool) {
		if number > 0 && (holds || crashed) {
			facts := f.observedFacts(probe)
			facts.BetweenProbes = probe == nil
			// A hold that was cut short shows nothing.
			checks.Hold(facts, func(d scenario.Duration) bool { return !recorded.Done || at > recorded.Probe.At+d.In(facts.Timers) })
		}
	}
	for i := after; i <= len(recorded.Events); i++ {
		for ; len(later) > 0 && later[0].After == i; later = later[1:] {
			f.rest(later[0].At, &later[0], false)
			recheck(later[0].At, &later[0], false)
		}
		if i < len(recorded.Events) {
			f.replay(number, recorded.Events, i, i+1)
			recheck(recorded.Events[i].At, nil, recorded.Events[i].Crashed != nil)
		}
	}
}

func (f *Follower) rest(at trace.Time, probe *trace.Probe, settled bool) {
	for _, c := range f.checkers {
		c.Rest(at, probe, settled)
	}
}

// replay shows some of a step's events to the checkers, and adds them to the facts.
func (f *Follower) replay(number int, events []trace.Event, from, to int) {
	for i := from; i < to; i++ {
		for _, c := range f.checkers {
			c.Event(events[i:])
		}
		e := events[i]
		f.seen.Apply(number, e)
		switch {
		case e.Partition != nil:
			f.changes = append(f.changes, expect.Change{Step: number, Partition: e.Partition.Partition, State: e.Partition.PartitionState})
		case e.Broker != nil:
			f.changes = append(f.changes, expect.Change{Step: number, Fenced: f.seen.Facts.Fenced()})
		case e.Reply != nil:
			f.replies = append(f.replies, *e.Reply)
		case e.Crashed != nil:
			f.crashes = append(f.crashes, *e.Crashed)
		}
	}
}
