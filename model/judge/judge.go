// Package judge compares a recorded run with the scenario's expectations and
// with the model, and predicts a run from the model alone. It is pure: the
// same trace always gets the same verdict.
package judge

import (
	"fmt"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Option changes how a run is judged or predicted.
type Option func(*options)

type options struct {
	flipped        kafka.Rules
	excusesClients bool
	err            error
}

// Flip turns one rule of the model round: on where a version lacks it, off where it has it.
// It shows that the judge can fail. RuleNames lists the rules.
func Flip(rule string) Option {
	return func(o *options) {
		i := slices.Index(RuleNames(), rule)
		if i < 0 {
			o.err = fmt.Errorf("the model has no rule %q: docs/model.md lists them", rule)
			return
		}
		o.flipped = o.flipped.With(kafka.AllRules()[i])
	}
}

// ExcuseClients keeps a guarantee that is broken for an app or an outside client from failing the run.
// It is still reported. This is for a caller that checks the clients' figures itself.
func ExcuseClients() Option { return func(o *options) { o.excusesClients = true } }

func gather(given []Option) options {
	var o options
	for _, option := range given {
		option(&o)
	}
	return o
}

// RuleNames returns the names of the model's rules.
func RuleNames() []string {
	var names []string
	for _, rule := range kafka.AllRules() {
		names = append(names, rule.String())
	}
	return names
}

// Judge returns the verdict on a recorded run. It fails only if the trace cannot be understood.
func Judge(t *trace.Trace, opts ...Option) (*verdict.Run, error) {
	s, err := scenario.Parse(t.File, []byte(t.Scenario))
	if err != nil {
		return nil, fmt.Errorf("the scenario inside the trace cannot be read: %w", err)
	}
	if err := checkShape(t, s); err != nil {
		return nil, fmt.Errorf("the trace is corrupt (%w): play the scenario again to record a new one", err)
	}
	f, err := replay(s, t, nil, opts)
	if err != nil {
		return nil, err
	}
	run := f.finish(t)
	// The model allows for a stall, since it goes by the clock. A scenario's expectations do not.
	if trouble := f.machine.troubleBeforeMiss(t, run); trouble != nil && run.Outcome == verdict.Failed {
		if f, err = replay(s, t, trouble, opts); err != nil {
			return nil, err
		}
		run = f.finish(t)
	}
	return run, nil
}

func replay(s *scenario.Scenario, t *trace.Trace, distrusted *trace.Trouble, opts []Option) (*Follower, error) {
	f, err := Follow(s, t.Setup, opts...)
	if err != nil {
		return nil, err
	}
	f.machine.troubles, f.machine.whole, f.machine.ending, f.machine.distrusted = troublesOf(t), true, t.Ending, distrusted
	f.Hear(t.History)
	for _, step := range t.Steps {
		f.Step(step)
	}
	return f, nil
}
