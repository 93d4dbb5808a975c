package judge

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Follower judges a run step by step while it is being played. Judge has the last word.
type Follower struct {
	scoreboard
	setup trace.Setup
	facts *trace.Cluster
	model *comparison
	// stalls and ending are known only once the run is over.
	stalls []trace.Interval
	ending trace.Ending
	// distrusted is a stall after which nothing counts as evidence, or nil.
	distrusted *trace.Interval

	// parting is why the model has left the run, in the step partedAt.
	parting  *parting
	partedAt int

	history []expect.Change
	replies []trace.Reply
	aliases map[string][]trace.NodeID
	// acknowledged lists, for each partition, the produce steps that were answered with ok or sent.
	acknowledged map[scenario.Partition][]int
	risks        risks
}

// Follow returns a Follower for a run that has begun. Steps may be added to the scenario as it goes.
func Follow(s *scenario.Scenario, setup trace.Setup, opts ...Option) (*Follower, error) {
	o := gather(opts)
	if o.err != nil {
		return nil, o.err
	}
	f := &Follower{scoreboard: scoreboard{scenario: s, flipped: o.flipped}, setup: setup, facts: trace.NewCluster(setup), acknowledged: map[scenario.Partition][]int{}}
	if len(setup.Nodes) > 0 {
		f.model = newComparison(s, setup, o.flipped)
	}
	return f, nil
}

// Hopeless reports whether playing on can show nothing more: the set-up is broken, or the machine stalled.
func (f *Follower) Hopeless() bool { return f.brokenAt() > 0 || f.stalled() }

func (f *Follower) stalled() bool { return f.parting != nil && f.parting.stalled != "" }

// Step judges the next step of the trace, beginning with the set-up.
func (f *Follower) Step(recorded trace.Step) verdict.Step {
	number := len(f.steps)
	judged, step := f.heading(number), scenario.Step{}
	if number > 0 {
		step = f.scenario.Steps[number-1]
	}
	judged.Interval, judged.Agreement = recorded.Interval, verdict.NotJudged
	f.replies, f.aliases = nil, recorded.Aliases
	following := f.parting == nil
	if following {
		f.model.begin(number, step)
	}
	checks := expect.NewChecks(f.scenario, number)

	end, after := recorded.To, len(recorded.Events)
	if recorded.Probe != nil {
		end, after = recorded.Probe.At, recorded.Probe.After
	}
	f.replay(number, recorded.Events, 0, after)
	if _, external := step.Action.(scenario.External); external {
		f.risks.noteTrimming(recorded.Probe)
	}
	if recorded.Done {
		f.compare(number, func() *parting { return f.model.rest(end, recorded.Probe, step.Settles()) })
		if len(recorded.Unsettled) > 0 {
			// Beyond the model a cluster may never settle, which matters only if something is expected of it.
			if f.parting == nil || f.parting.unknown != "" && len(step.Expect) > 0 {
				f.parting, f.partedAt = &parting{at: end, stalled: "the cluster did not settle: " + strings.Join(recorded.Unsettled, "; ")}, number
			}
		}
		if number > 0 {
			checks.Add(f.observedFacts(recorded.Probe))
		}
	}
	judged.Observed = verdict.PictureOf(f.facts, recorded.Probe, f.replies)
	if following && (f.parting == nil || f.parting.diverged != nil) && recorded.Done || f.parting != nil && f.partedAt == number && f.parting.diverged != nil {
		judged.Predicted = f.model.picture(f.parting != nil, step.Settles())
	}
	f.hold(number, recorded, after, checks)
	if following {
		judged.Transitions = f.model.transitions()
	}
	f.excuse(number, recorded)
	if stall := f.distrusted; stall != nil && stall.From < recorded.To && !f.stalled() {
		reason := fmt.Sprintf("the machine stood still from %s to %s, and then an expectation failed", clock(stall.From), clock(stall.To))
		f.parting, f.partedAt = &parting{at: stall.From, stalled: reason}, number
	}

	switch {
	case f.parting == nil && recorded.Done:
		judged.Agreement = verdict.Agrees
	case f.parting == nil:
		judged.Reason = "the step was cut short"
	case f.parting.unknown != "":
		judged.Agreement, judged.Reason = verdict.Unmodelled, f.parting.unknown
	case f.parting.stalled != "":
		judged.Reason, judged.Predicted = f.parting.stalled, nil
	case f.partedAt == number:
		judged.Agreement = verdict.Diverges
	default:
		judged.Reason = fmt.Sprintf("the model left the run at step %d", f.partedAt)
	}
	// What a stalled machine showed is no evidence.
	if f.stalled() {
		checks = expect.NewChecks(f.scenario, number)
	}
	return f.add(judged, checks)
}

// hold judges what happened while expectations with `for` were held.
func (f *Follower) hold(number int, recorded trace.Step, after int, checks *expect.Checks) {
	if recorded.Probe == nil {
		return
	}
	if f.model.hasty = false; number == 0 {
		f.replay(number, recorded.Events, after, len(recorded.Events))
		return
	}
	probe := recorded.Probe
	check := func(at trace.Time) {
		facts := f.observedFacts(probe)
		checks.Hold(facts, func(d scenario.Duration) bool { return at > recorded.Probe.At+d.In(facts.Timers) })
	}
	later := recorded.Later
	for i := after; i <= len(recorded.Events); i++ {
		for ; len(later) > 0 && later[0].After == i; later = later[1:] {
			probe = &later[0]
			f.compare(number, func() *parting { return f.model.rest(probe.At, probe, false) })
			check(probe.At)
		}
		if i < len(recorded.Events) {
			f.replay(number, recorded.Events, i, i+1)
			check(recorded.Events[i].At)
		}
	}
}

// replay adds some of a step's events to the facts, and holds the model against them.
func (f *Follower) replay(number int, events []trace.Event, from, to int) {
	for i := from; i < to; i++ {
		e := events[i]
		f.compare(number, func() *parting { return f.model.event(events[i:]) })
		f.risks.note(f.facts, e)
		f.facts.Apply(e)
		switch {
		case e.Partition != nil:
			f.history = append(f.history, expect.Change{Step: number, Partition: e.Partition.Partition, State: e.Partition.PartitionState})
		case e.Broker != nil:
			f.history = append(f.history, expect.Change{Step: number, Fenced: f.facts.Fenced()})
		case e.Reply != nil:
			f.replies = append(f.replies, *e.Reply)
			if _, writes := f.action(number).(scenario.Produce); writes && e.Reply.Result.Acknowledged() {
				f.acknowledged[e.Reply.Partition] = append(f.acknowledged[e.Reply.Partition], number)
			}
		}
	}
}

func (f *Follower) compare(number int, check func() *parting) {
	if f.parting == nil {
		f.parting, f.partedAt = check(), number
	}
}

// excuse makes a divergence inconclusive if, during its step, the harness itself stood still or the cluster broke down.
// A node that cannot open its port, say, shuts down in order, which no step asked for.
func (f *Follower) excuse(number int, step trace.Step) {
	if f.parting == nil || f.partedAt != number || f.parting.diverged == nil {
		return
	}
	if i := slices.IndexFunc(f.stalls, func(s trace.Interval) bool { return s.From < f.parting.at && s.To > step.From }); i >= 0 {
		stall := f.stalls[i]
		f.parting.stalled = fmt.Sprintf("the machine stood still from %s to %s, and then Kafka showed %s", clock(stall.From), clock(stall.To), f.parting.diverged.observed)
		f.parting.diverged = nil
	} else if !step.Done && f.ending.Kind == trace.Broken {
		f.parting.stalled, f.parting.diverged = f.ending.Reason, nil
	}
}

// finish returns the verdict once every step of the trace has been judged.
func (f *Follower) finish(t *trace.Trace) *verdict.Run {
	run := f.run(t.Setup, "run", t.File)
	run.Complete = f.parting == nil
	run.Began, run.Duration, run.Trace, run.Audit = t.Began, t.Ending.At, t, t.Audit
	if t.Audit != nil && !f.stalled() {
		run.Anomalies = f.anomalies(t)
	}
	if p := f.parting; p != nil && p.diverged != nil {
		run.Divergence = &verdict.Divergence{
			Step: f.partedAt, At: p.at, Partition: p.partition, Predicted: p.diverged.predicted, Observed: p.diverged.observed, Rule: p.diverged.rule,
		}
	} else if p != nil && p.unknown != "" {
		run.Notices = append(run.Notices, fmt.Sprintf("From step %d on, the run was not compared with the model: %s.", f.partedAt, p.unknown))
	}
	failure := f.conclude(run, t.Ending.Kind == trace.Completed && !f.stalled())
	for _, anomaly := range run.Anomalies {
		if failure == "" && !anomaly.Permitted {
			some := fmt.Sprintf("%d records of %s are", anomaly.Records, anomaly.Writer)
			if anomaly.Records == 1 {
				some = fmt.Sprintf("A record of %s is", anomaly.Writer)
			}
			failure = fmt.Sprintf("%s %s: %s.", some, strings.ReplaceAll(string(anomaly.Kind), "_", " "), anomaly.Why)
		}
	}
	set := func(outcome verdict.Outcome, format string, args ...any) {
		run.Outcome, run.Summary = outcome, fmt.Sprintf(format, args...)
	}
	switch d, unread := run.Divergence, f.firstUnchecked(); {
	case t.Ending.Kind == trace.Skipped:
		set(verdict.Skipped, "Skipped: %s.", t.Ending.Reason)
	case t.Ending.Kind == trace.Interrupted:
		set(verdict.Interrupted, "Interrupted after %d of %d steps.", f.stepsDone(t), len(f.scenario.Steps))
	case d != nil:
		set(verdict.Diverged, "Kafka and the model disagree at %s: predicted %s; observed %s.", f.place(d.Step, d.Partition), d.Predicted, d.Observed)
	case t.Objection != nil && (!t.Objection.Undecided || t.Ending.Kind == trace.Impossible):
		set(verdict.Failed, "%s", t.Objection.Summary)
	case failure != "":
		set(verdict.Failed, "%s", failure)
	case t.Objection != nil:
		set(verdict.Inconclusive, "%s", t.Objection.Summary)
	case f.stalled():
		set(verdict.Inconclusive, "Inconclusive at %s: %s.", f.place(f.partedAt, scenario.Partition{}), f.parting.stalled)
	case t.Ending.Kind == trace.Impossible:
		set(verdict.Failed, "The run could not go on at %s: %s.", f.place(len(t.Steps)-1, scenario.Partition{}), t.Ending.Reason)
	case t.Ending.Kind != trace.Completed:
		set(verdict.Inconclusive, "Inconclusive: %s.", strings.TrimSuffix(t.Ending.Reason, "."))
	case unread != "":
		set(verdict.Inconclusive, "Inconclusive: %s could not be read.", unread)
	case f.parting != nil:
		set(verdict.Passed, "%s; the model covers the run only up to step %d.", f.held(run), f.partedAt-1)
	default:
		set(verdict.Passed, "%s, and Kafka did what the model allows.", f.held(run))
	}
	return run
}

func (f *Follower) stepsDone(t *trace.Trace) int {
	done := 0
	for number, step := range t.Steps {
		if step.Done {
			done = number
		}
	}
	return done
}
