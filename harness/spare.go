package harness

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"

	"highwater/harness/internal/cluster"
	"highwater/harness/internal/launch"
	"highwater/harness/internal/runner"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Spare holds at most one cluster that has been started ahead of its run, and on which nothing has been played.
// The zero value is empty. It is for one goroutine and one engine, and must be closed before that engine.
type Spare struct{ next *booting }

// booting is a cluster that starts in the background.
type booting struct {
	cluster *Cluster
	start   start
	// confinement is nil if no run was going on.
	confinement *launch.Confinement
	// wanted is set once a run waits for it. Until then it reports no progress.
	wanted atomic.Bool
	cancel context.CancelFunc
	// setUp and err are set before done is closed.
	done  chan struct{}
	setUp trace.Step
	err   error
}

// Fill starts the cluster and the topics of a job in its Spare, and waits for them. It is for when no run is going on.
// A cluster that cannot start costs only time: the run then starts its own, and says what is wrong.
func (e *Engine) Fill(ctx context.Context, job Job) error {
	if err := job.Spare.Close(); err != nil {
		return err
	}
	job.Spare.next = e.bootAhead(ctx, job, 0, nil)
	<-job.Spare.next.done
	return nil
}

func (e *Engine) bootAhead(ctx context.Context, job Job, apps int, confinement *launch.Confinement) *booting {
	b := &booting{start: beginning(job, apps), confinement: confinement, done: make(chan struct{})}
	b.cluster = e.newCluster(job, job.Setup(), apps, func(text string) {
		if b.wanted.Load() {
			e.progress(text)
		}
	})
	ctx, b.cancel = context.WithCancel(ctx)
	go func() {
		defer close(b.done)
		defer recoverBug(&b.err)
		b.setUp, b.err = b.cluster.boot(ctx, confinement)
	}()
	return b
}

// Close removes the cluster, if there is one. The spare can be used again.
func (s *Spare) Close() error {
	if s == nil || s.next == nil {
		return nil
	}
	b := s.next
	s.next = nil
	b.cancel()
	<-b.done
	return b.cluster.runner.Close()
}

// take empties the spare. It returns the cluster and its set-up, if that is just what the job would have started itself.
func (s *Spare) take(ctx context.Context, job Job, setup trace.Setup, apps int) (*Cluster, trace.Step, error) {
	if s == nil || s.next == nil || !reflect.DeepEqual(s.next.start, beginning(job, apps)) {
		return nil, trace.Step{}, s.Close()
	}
	b := s.next
	b.wanted.Store(true)
	if b.confinement != nil && b.confinement.Lift(ctx) != nil {
		return nil, trace.Step{}, s.Close()
	}
	defer context.AfterFunc(ctx, b.cancel)()
	if <-b.done; errors.Is(b.err, ErrBug) {
		return nil, trace.Step{}, errors.Join(b.err, s.Close())
	} else if b.err != nil || !b.cluster.runner.Untouched() {
		return nil, trace.Step{}, s.Close()
	}
	s.next = nil
	b.cancel()
	c := b.cluster
	c.adopt(job)
	c.runner.Adopt(setup)
	return c, b.setUp, nil
}

// readyNext reports whether the job's Next may start beside it. What cannot be confined, such as a download, is done now.
func (e *Engine) readyNext(ctx context.Context, job Job) bool {
	return job.Spare != nil && job.Next != nil && !job.Next.Skipped() && e.launcher.CanConfine() &&
		runner.Prepare(ctx, e.launcher, job.Next.Scenario, job.Next.Setup()) == nil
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
