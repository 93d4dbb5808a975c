package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

// ErrRefused is wrapped by the error for a step that is malformed, or impossible just now. Nothing was done, and the run goes on.
var ErrRefused = errors.New("refused")

type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrRefused }

// refuse drops the position from a reader's error, since an improvised step is in no file.
func refuse(lead string, err error) error {
	if positioned, ok := errors.AsType[*scenario.Error](err); ok {
		return refusal{errors.New(lead + positioned.Message)}
	}
	return refusal{fmt.Errorf("%s%w", lead, err)}
}

var outsiders = scenario.External{Description: "other clients and tools"}

// CatchUp records what other clients and tools have done since the last step, as an `external` step.
// Call it once before they get the cluster's address, and once when they are done.
func (c *Cluster) CatchUp(ctx context.Context) (verdict.Step, error) {
	c.runner.WatchOutsiders()
	// A throttled move may take hours to settle.
	moving := slices.ContainsFunc(c.Glance(ctx).Partitions, func(p verdict.PartitionPicture) bool { return len(p.Adding) > 0 })
	c.insert(scenario.Step{Action: outsiders, NoSettle: moving || c.played > 0 && c.scenario.Steps[c.played-1].NoSettle})
	return c.Next(ctx)
}

// Improvise plays one step, written as in a scenario file, on a cluster that other clients use too.
// The step may name topics that they have created. After an error other than ErrRefused, only Glance and Close are left.
func (c *Cluster) Improvise(ctx context.Context, text string) (verdict.Step, error) {
	if c.ending != "" {
		return verdict.Step{}, fmt.Errorf("an earlier step ended the run: %w", c.cause)
	}
	unrecorded := c.runner.Unrecorded()
	steps, err := readImprovised(c.scenario, c.played, c.Glance(ctx).Partitions, text)
	if err != nil {
		return verdict.Step{}, err
	}
	for _, step := range steps {
		if err := c.possible(step); err != nil {
			return verdict.Step{}, refuse("", err)
		}
	}
	if unrecorded {
		steps = slices.Insert(steps, 0, scenario.Step{Action: outsiders, NoSettle: true})
	}
	var judged verdict.Step
	for _, step := range steps {
		c.insert(step)
		if judged, err = c.Next(ctx); err != nil {
			return judged, err
		}
	}
	return flagUnchecked(steps[len(steps)-1], judged), nil
}

// flagUnchecked keeps a step from seeming to have held where, after a stall of the machine, the judge makes no checks.
func flagUnchecked(step scenario.Step, judged verdict.Step) verdict.Step {
	declined := !step.Is(scenario.Writes) && slices.ContainsFunc(judged.Observed.Results, func(r scenario.Result) bool { return r != scenario.ResultOK })
	if judged.Agreement == verdict.NotJudged && judged.Checks == nil && (step.Expect != nil || declined) {
		judged.Checks = []verdict.Check{{Key: "the step", Expected: "checked", Observed: "a stall of the machine", Status: verdict.Unchecked}}
	}
	return judged
}

// Glance returns the cluster as it is now, from the metadata and the brokers' own word. It is not recorded.
// Unlike the other methods it may be called from any goroutine, also during a step.
func (c *Cluster) Glance(ctx context.Context) *verdict.Picture {
	facts, probe := c.runner.Glance(ctx)
	return verdict.PictureOf(facts, probe, nil)
}

// readImprovised reads a step that is to follow the played ones. Before it come the steps that introduce the topics it needs.
func readImprovised(s *scenario.Scenario, played int, partitions []verdict.PartitionPicture, text string) (steps []scenario.Step, err error) {
	// A topic that was deleted, or that Kafka would not create, is as good as never named.
	absent := func(t scenario.Topic) bool {
		return !slices.ContainsFunc(partitions, func(p verdict.PartitionPicture) bool { return p.Topic == t.Name })
	}
	past := slices.DeleteFunc(slices.Clone(s.Steps[:played]), func(step scenario.Step) bool {
		create, ok := step.Action.(scenario.CreateTopic)
		return ok && absent(create.Topic)
	})
	before, whole := *s, *s
	before.Topics, before.Steps = slices.DeleteFunc(slices.Clone(s.Topics), absent), past
	introductions := introduce(before.AllTopics(), partitions)
	attempts := [][]scenario.Step{nil}
	for i := range introductions {
		attempts = append(attempts, introductions[i:i+1])
	}
	for _, lead := range append(attempts, introductions) {
		before.Steps = slices.Concat(past, lead)
		if steps, err = before.ParseSteps("step", 1, []byte(text)); err != nil {
			continue
		}
		if len(steps) != 1 {
			return nil, refusal{fmt.Errorf("this is %d steps: give one at a time", len(steps))}
		}
		// The format takes a name for the second time only from a step that says what it expects.
		if create, ok := steps[0].Action.(scenario.CreateTopic); ok && steps[0].Expect == nil && hasTopic(s.AllTopics(), create.Name) {
			steps[0].Expect = []scenario.Expectation{{Selection: scenario.Selection{Topic: create.Name}, Result: []scenario.Result{scenario.ResultOK}}}
		}
		steps = slices.Concat(lead, steps)
		// The trace holds the scenario as text, and could not be judged if that did not read back.
		catchUp := []scenario.Step{{Action: outsiders}}
		whole.Steps = slices.Concat(s.Steps[:played], catchUp, steps, catchUp, s.Steps[played:])
		if _, err := scenario.Parse("step", scenario.Marshal(&whole)); err != nil {
			return nil, refuse("with this step, the rest of the run could not be recorded: ", err)
		}
		return steps, nil
	}
	return nil, refuse("", err)
}

func hasTopic(topics []scenario.Topic, name string) bool {
	return slices.ContainsFunc(topics, func(t scenario.Topic) bool { return t.Name == name })
}

// introduce returns a step for each topic that the cluster has and the scenario lacks. A scenario may name only topics
// that it has asked for, so the step asks for the topic again, which Kafka declines.
func introduce(known []scenario.Topic, partitions []verdict.PartitionPicture) []scenario.Step {
	var steps []scenario.Step
	for i, p := range partitions {
		last := i+1 == len(partitions) || partitions[i+1].Topic != p.Topic
		if !last || hasTopic(known, p.Topic) {
			continue
		}
		steps = append(steps, scenario.Step{
			Note:   "Another client created this topic.",
			Action: scenario.CreateTopic{Topic: scenario.Topic{Name: p.Topic, Partitions: p.Index + 1, ReplicationFactor: len(p.Replicas)}},
			Expect: []scenario.Expectation{{Selection: scenario.Selection{Topic: p.Topic}, Result: []scenario.Result{"TOPIC_ALREADY_EXISTS", scenario.ResultOK}}},
		})
	}
	return steps
}

// SaveAs changes where Close saves the trace and logs, and the file that the run names as its scenario.
func (c *Cluster) SaveAs(dir, scenarioFile string) {
	c.options.Dir, c.scenario.File = dir, scenarioFile
}
