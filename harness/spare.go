package harness

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"highwater/harness/internal/cluster"
	"highwater/harness/internal/runner"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Spare is a cluster that has been started ahead of a run, and on which nothing has been played. It is for one goroutine.
type Spare struct {
	// cluster is nil once it has been taken or removed.
	cluster *Cluster
	setUp   trace.Step
}

// Spare starts the cluster and the topics of a scenario, for RunOptions.Spare. The caller or the engine must Close it.
func (e *Engine) Spare(ctx context.Context, s *scenario.Scenario, options RunOptions) (*Spare, error) {
	c := e.newCluster(s, options, options.Setup(), 0)
	setUp, err := c.boot(ctx)
	if err != nil {
		return nil, errors.Join(err, c.runner.Close())
	}
	return &Spare{c, setUp}, nil
}

// Close removes the cluster, unless a run has taken it.
func (s *Spare) Close() error {
	if s == nil || s.cluster == nil {
		return nil
	}
	defer func() { s.cluster = nil }()
	return s.cluster.runner.Close()
}

// take returns the cluster if it is just what the scenario would have started, and nothing has happened to it since.
func (s *Spare) take(next *scenario.Scenario, options RunOptions, setup trace.Setup) *Cluster {
	if s == nil || s.cluster == nil || s.cluster.runner.Unrecorded() || !reflect.DeepEqual(beginning(s.cluster.scenario, s.cluster.options), beginning(next, options)) {
		return nil
	}
	c := s.cluster
	*c.scenario = *next
	c.scenario.Steps, c.options, s.cluster = slices.Clone(next.Steps), options, nil
	c.runner.Warn(setup.Warnings)
	return c
}

// A start is all that is settled before a scenario's first step.
type start struct {
	spec     cluster.Spec
	topics   []scenario.Topic
	versions []scenario.Version
	setup    trace.Setup
	skip     string
	commands bool
}

func beginning(s *scenario.Scenario, options RunOptions) start {
	setup := options.Setup()
	profile, skip := s.Plan(setup.Kafka, setup.ELRFlag)
	begun := start{spec: runner.Spec(s, profile), topics: slices.Concat(s.Topics, s.ImpliedTopics()), setup: setup, skip: skip, commands: options.RunCommands}
	for _, step := range s.Steps {
		if roll, ok := step.Action.(scenario.Roll); ok {
			begun.versions = append(begun.versions, roll.Version(profile.Kafka, setup.Kafka))
		}
	}
	return begun
}
