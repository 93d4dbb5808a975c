package harness

import (
	"context"
	"reflect"
	"slices"

	"highwater/harness/internal/cluster"
	"highwater/harness/internal/runner"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Spare holds at most one cluster that has been started ahead of its run, and on which nothing has been played.
// The zero value is empty. It is for one goroutine and one engine, and must be closed before that engine.
type Spare struct {
	cluster *Cluster
	start   start
	setUp   trace.Step
}

// Fill starts the cluster and the topics of a job in its Spare, and reports no progress.
// A cluster that cannot start costs only time: the run then starts its own, and says what is wrong.
func (e *Engine) Fill(ctx context.Context, job Job) error {
	if err := job.Spare.Close(); err != nil {
		return err
	}
	c := e.newCluster(job, job.Setup(), 0, func(text string) {
		if job.Spare.cluster == nil {
			e.progress(text)
		}
	})
	var err error
	job.Spare.cluster, job.Spare.start = c, beginning(job, 0)
	if job.Spare.setUp, err = c.boot(ctx); err != nil {
		return job.Spare.Close()
	}
	return nil
}

// Close removes the cluster, if there is one. The spare can be used again.
func (s *Spare) Close() error {
	if s == nil || s.cluster == nil {
		return nil
	}
	c := s.cluster
	s.cluster = nil
	return c.runner.Close()
}

// take empties the spare. It returns the cluster and its set-up, if that is just what the job would have started itself.
func (s *Spare) take(job Job, setup trace.Setup, apps int) (*Cluster, trace.Step, error) {
	if s == nil || s.cluster == nil || !reflect.DeepEqual(s.start, beginning(job, apps)) || !s.cluster.runner.Untouched() {
		return nil, trace.Step{}, s.Close()
	}
	c := s.cluster
	s.cluster = nil
	c.adopt(job)
	c.runner.Adopt(setup)
	return c, s.setUp, nil
}

// A start is all that is settled before a scenario's first step.
type start struct {
	spec     cluster.Spec
	topics   []scenario.Topic
	versions []scenario.Version
	setup    trace.Setup
	commands runner.Commands
}

func beginning(job Job, apps int) start {
	s, setup := job.Scenario, job.Setup()
	setup.Repeat = 0
	profile, _ := s.Plan(setup.Kafka, setup.ELRFlag)
	begun := start{spec: runner.Spec(s, profile), topics: slices.Concat(s.Topics, s.ImpliedTopics()), setup: setup, commands: job.commands(apps)}
	for _, roll := range scenario.ActionsOf[scenario.Roll](s.Steps) {
		begun.versions = append(begun.versions, roll.Version(profile.Kafka, setup.Kafka))
	}
	return begun
}
