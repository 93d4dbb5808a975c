package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"highwater/internal/text"
	"highwater/model/internal/expect"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Predict plays a scenario on the model alone. An expectation holds if it does in every state that Kafka may choose,
// fails if it does in none, and otherwise may or may not hold, which makes the outcome verdict.NotModelled.
// Of the setup it reads Kafka and ELRFlag. A step that is impossible in every state is a *scenario.Error.
func Predict(s *scenario.Scenario, setup trace.Setup, opts ...Option) (*verdict.Run, error) {
	o := gather(opts)
	if o.err != nil {
		return nil, o.err
	}
	start, skip := s.Plan(setup.Kafka, setup.ELRFlag)
	setup.Nodes, setup.Settings, setup.ControllerSettings = trace.NodesOf(s.Cluster, start.Kafka), s.StaticConfig(), s.Cluster.ControllerConfig
	p := &prediction{scoreboard: scoreboard{scenario: s, flipped: o.flipped}, profile: start}
	if skip == "" {
		if err := p.play(simulate.Player{Version: setup.Kafka, Explain: true, Audit: true, Flipped: o.flipped}); err != nil {
			return nil, err
		}
	}
	run := p.run(setup, "predict", s.File)
	run.Simulated = true
	p.answer(run, skip)
	return run, nil
}

type prediction struct {
	scoreboard
	// classes holds them all, and live those on which the model still has a word.
	classes, live []*predictedClass
	// profile is the latest that is known.
	profile scenario.Profile
	budget  predictionBudget
	// pictured lists every partition, sorted.
	pictured []picturedPartition
}

// predictedClass is a class of partitions, with the states that it may be in.
type predictedClass struct {
	simulate.Class
	player simulate.Player
	worlds []simulate.World
	// losses holds those of each world, as of the latest step on which the model had a word.
	losses [][]simulate.Loss
	// gap is why the model has no word from the step gapAt on.
	gap   string
	gapAt int
	// broken holds, like losses, what each world has broken of the guarantees of transactions and groups.
	broken [][]verdict.Violation
	// size is the memory that the worlds take.
	size int64
}

func (p *prediction) play(player simulate.Player) error {
	classes, err := simulate.Classes(p.scenario)
	if err != nil {
		return err
	}
	for _, step := range p.scenario.Steps {
		for _, e := range step.Expect {
			player.History = player.History || e.Seen != nil
			player.FencedHistory = player.FencedHistory || e.Seen != nil && e.Fenced != nil
		}
	}
	cluster, err := player.Boot(p.scenario, p.profile)
	if err != nil {
		return p.badStep(0, err)
	}
	p.budget.work, player.Work = player.Work, 0
	for _, class := range classes {
		c := &predictedClass{Class: class, player: player}
		c.player.Follows = class.Follows
		p.classes = append(p.classes, c)
	}
	p.live, p.pictured = slices.Clone(p.classes), sortPartitions(p.classes)
	p.budget.foresee(p.scenario, len(classes))
	for number := 0; number <= len(p.scenario.Steps) && p.brokenAt() == 0; number++ {
		if err := p.step(number, cluster); err != nil {
			return err
		}
	}
	return nil
}

func (p *prediction) step(number int, cluster simulate.World) error {
	step, checks := p.heading(number), expect.NewChecks(p.scenario, number)
	err := p.advance(number, func(c *predictedClass) ([]simulate.World, error) {
		if number == 0 {
			return c.player.Place(cluster, c.Slots())
		}
		return c.player.Play(c.worlds, number, p.scenario.Steps[number-1])
	})
	if err != nil {
		return err
	}
	if len(p.live) > 0 {
		p.profile = p.live[0].worlds[0].Profile()
		p.draw(&step)
	}
	if number > 0 {
		if err := p.check(number, checks); err != nil {
			return err
		}
	}
	if step.Agreement = verdict.Predicted; len(p.live) == 0 {
		last := slices.MaxFunc(p.classes, func(a, b *predictedClass) int { return a.gapAt - b.gapAt })
		step.Agreement, step.Reason, step.Predicted = verdict.Unmodelled, last.gap, nil
	} else if step.Predicted != nil {
		step.Transitions = p.transitions()
	}
	p.add(step, checks)
	if i := slices.IndexFunc(p.live, func(c *predictedClass) bool { return c.player.Obstacle != "" }); i >= 0 {
		// A real run fails at a step that cannot be done, as it does at a missed expectation.
		p.steps[number].Checks = append(p.steps[number].Checks, verdict.Check{
			Key: "step", Line: step.Line, Expected: "possible", Status: verdict.Undecided,
			Observed: fmt.Sprintf("possible or impossible (%s)", p.live[i].player.Obstacle),
		})
	}
	return nil
}

// advance moves each live class on, and sets aside those that leave the model.
func (p *prediction) advance(number int, next func(*predictedClass) ([]simulate.World, error)) error {
	for _, c := range p.live {
		if p.budget.exceeded != "" {
			break
		}
		var err error
		c.worlds, err = next(c)
		switch p.budget.charge(c, err); {
		case errors.Is(err, simulate.ErrTooManyWorlds):
			c.gap = err.Error()
		case err != nil:
			return p.badStep(number, err)
		}
		if i := slices.IndexFunc(c.worlds, func(w simulate.World) bool { return w.Unmodelled != "" }); i >= 0 {
			c.gap = c.worlds[i].Unmodelled
		}
		if c.gap == "" {
			c.noteLosses()
		}
	}
	p.live = slices.DeleteFunc(p.live, func(c *predictedClass) bool {
		if c.gap == "" {
			c.gap = p.budget.exceeded
		}
		if c.gap != "" {
			c.gapAt, c.worlds = number, nil
		}
		return c.gap != ""
	})
	return nil
}

// badStep turns an impossible step into bad input.
func (p *prediction) badStep(number int, err error) error {
	if !errors.As(err, new(simulate.ImpossibleError)) {
		return err
	}
	position := cmp.Or(p.scenario.Step(number).Position, scenario.Position{File: p.scenario.File})
	return &scenario.Error{Position: position, Message: err.Error() + "; change this step or those before it"}
}

// check holds a step's expectations against the states at its end, and against those that follow where it says `for`.
func (p *prediction) check(number int, checks *expect.Checks) error {
	step := p.scenario.Steps[number-1]
	violated := []*[]scenario.Guarantee{nil}
	if slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool { return e.Violates != nil }) {
		violated = p.violated()
	}
	facts := func(c *predictedClass) []expect.Facts {
		all := make([]expect.Facts, 0, len(c.worlds)*len(violated))
		for _, w := range c.worlds {
			facts := w.Facts(p.scenario, number)
			for _, facts.Violated = range violated {
				all = append(all, facts)
			}
		}
		return all
	}
	for _, c := range p.live {
		if checks.AddWorlds(facts(c)); len(c.Members) > 1 {
			checks.Generalise(c.Members[0])
		}
	}
	if slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool { return !e.For.IsZero() }) {
		err := p.advance(number, func(c *predictedClass) (_ []simulate.World, err error) {
			timers := c.worlds[0].Timers()
			span := step.Hold(timers, c.worlds[0].Profile())
			if span == 0 {
				return c.worlds, nil
			}
			c.worlds, err = c.player.Hold(c.worlds, span, func(w simulate.World, elapsed time.Duration) {
				if w.Unmodelled == "" {
					checks.HoldOnTheWay(w.Facts(p.scenario, number), func(d scenario.Duration) bool { return elapsed > d.In(timers) })
				}
			})
			if !slices.ContainsFunc(c.worlds, func(w simulate.World) bool { return w.Unmodelled != "" }) {
				checks.HoldWorlds(facts(c), func(d scenario.Duration) bool { return span > d.In(timers) })
			}
			return c.worlds, err
		})
		if err != nil {
			return err
		}
	}
	if len(p.live) == 0 {
		checks.Skip(p.profile, nil)
	} else if len(p.live) < len(p.classes) && len(step.Expect) > 0 {
		for _, c := range p.classes {
			if c.gap != "" {
				checks.Skip(p.profile, c.Members)
			}
		}
	}
	return nil
}

// answer sums the prediction up.
func (p *prediction) answer(run *verdict.Run, skip string) {
	failure := p.conclude(run, skip == "")
	if run.Complete = true; skip != "" {
		run.Outcome, run.Summary = verdict.Skipped, "Skipped: "+skip+"."
		return
	}
	coverage := p.coverage()
	run.Coverage, run.Complete = append(run.Coverage, coverage), len(coverage.Gaps) == 0
	if records := p.recordsCoverage(); records.Of > 0 || len(records.Gaps) > 0 {
		run.Coverage, run.Complete = append(run.Coverage, records), run.Complete && len(records.Gaps) == 0
	}
	for _, scripts := range p.scriptsCoverage() {
		run.Coverage, run.Complete = append(run.Coverage, scripts), run.Complete && len(scripts.Gaps) == 0
	}
	run.Notices = append(run.Notices, p.budget.notices()...)
	broken, mayBreak := p.guarantees(run)

	run.Outcome = verdict.NotModelled
	switch undecided, unchecked := p.firstUndecided(), p.firstUnchecked(); {
	case failure != "":
		run.Outcome, run.Summary = verdict.Failed, failure
	case broken != "":
		run.Outcome, run.Summary = verdict.Failed, broken
	case undecided != "":
		run.Summary = undecided
	case mayBreak != "":
		run.Summary = mayBreak
	case len(coverage.Gaps) > 0:
		run.Summary = p.describeGaps(coverage.Gaps)
	case unchecked != "":
		run.Summary = fmt.Sprintf("Only a real run can check %s.", unchecked)
	case !run.Complete:
		run.Outcome, run.Summary = verdict.Passed, fmt.Sprintf("%s, but the prediction is incomplete: %s.", p.held(run), describeGaps(run.Coverage))
	case !slices.ContainsFunc(p.steps, func(step verdict.Step) bool { return len(step.Checks) > 0 }):
		run.Outcome, run.Summary = verdict.Passed, p.held(run)+", and the model covers every step."
	default:
		run.Outcome, run.Summary = verdict.Passed, p.held(run)+" in every state that the model allows."
	}
}

// firstUndecided describes the first expectation that may or may not hold, or is empty.
func (p *prediction) firstUndecided() string {
	for _, step := range p.steps {
		for _, check := range step.Checks {
			if check.Status != verdict.Undecided {
				continue
			}
			key := check.Key
			if check.Subject != "" {
				key += " of " + check.Subject
			}
			return fmt.Sprintf("At %s, %s may or may not be %s: the model allows %s.", p.place(step.Number, scenario.Partition{}), key, check.Expected, check.Observed)
		}
	}
	return ""
}

// coverage counts the steps in which the model had a word on every partition.
func (p *prediction) coverage() verdict.Coverage {
	last := len(p.steps) - 1
	coverage := verdict.Coverage{Checker: verdict.ReplicationChecker, Judged: int64(last), Of: int64(last), Gaps: []verdict.Gap{}}
	first := p.classes[0]
	if first.gap != "" && !slices.ContainsFunc(p.classes, func(c *predictedClass) bool { return c.gap != first.gap || c.gapAt != first.gapAt }) {
		coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: first.gapAt, Through: last, Reason: first.gap})
	} else {
		for _, partition := range p.pictured {
			if c := partition.class; c.gap != "" {
				coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: c.gapAt, Through: last, Partition: partition.id, Reason: c.gap})
			}
		}
	}
	if slices.SortStableFunc(coverage.Gaps, func(a, b verdict.Gap) int { return a.Step - b.Step }); len(coverage.Gaps) > 0 {
		coverage.Judged = int64(max(coverage.Gaps[0].Step-1, 0))
	}
	return coverage
}

func (p *prediction) describeGaps(gaps []verdict.Gap) string {
	gap := gaps[0]
	place := p.place(gap.Step, scenario.Partition{})
	if gap.Partition.Topic == "" {
		return fmt.Sprintf("The prediction ends at %s: %s.", place, gap.Reason)
	}
	summary := fmt.Sprintf("The prediction leaves out %s from %s on: %s.", gap.Partition, place, gap.Reason)
	if len(gaps) > 1 {
		summary += fmt.Sprintf(" It leaves out %s in all.", text.Count(len(gaps), "partition"))
	}
	return summary
}
