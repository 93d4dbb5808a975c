package harness

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Job is one run of a batch.
type Job struct {
	Scenario *scenario.Scenario
	RunOptions
}

// ID returns the name of the job's run.
func (j Job) ID() string { return judge.RunID(j.Scenario.Name, j.Setup()) }

// Skipped reports whether the scenario does not apply to the job's version.
func (j Job) Skipped() bool {
	_, skip := j.Scenario.Plan(j.Setup().Kafka, j.ELR)
	return skip != ""
}

// Matrix returns a job for each repeat, version, ELR flag and scenario, in that order. Template gives the other options.
func Matrix(scenarios []*scenario.Scenario, versions []scenario.Version, elr []string, repeats int, template RunOptions) []Job {
	var jobs []Job
	for repeat := range repeats {
		for _, template.Kafka = range versions {
			for _, template.ELR = range elr {
				for _, s := range scenarios {
					template.Repeat = repeat + 1
					jobs = append(jobs, Job{s, template})
				}
			}
		}
	}
	return jobs
}

// Shard returns the index-th of count shares of the jobs, counted from 1. The shares depend only on which jobs there are,
// not on their order, and their numbers of runs that are not skipped differ by at most one.
func Shard(jobs []Job, index, count int) []Job {
	var played, skipped []string
	for _, job := range jobs {
		if job.Skipped() {
			skipped = append(skipped, job.ID())
		} else {
			played = append(played, job.ID())
		}
	}
	slices.Sort(played)
	slices.Sort(skipped)
	mine := map[string]bool{}
	for i, id := range played {
		mine[id] = i%count == index-1
	}
	// A shard of nothing but skipped runs would fail for showing nothing, so those go with the first.
	for _, id := range skipped {
		mine[id] = index == 1
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(job Job) bool { return !mine[job.ID()] })
}

// PlayAll plays jobs in a room, and returns the runs that began, in the jobs' order.
// Calls of done do not overlap. It stops early if ctx ends or a run cannot be saved.
func (e *Engine) PlayAll(ctx context.Context, jobs []Job, room *Room, begin func(Job), done func(*verdict.Run)) ([]*verdict.Run, error) {
	runs := make([]*verdict.Run, len(jobs))
	var group errgroup.Group
	going, stop := context.WithCancel(ctx)
	defer stop()
	var reporting sync.Mutex
	for _, i := range room.order(jobs) {
		job := jobs[i]
		var err error
		if job.Seat, err = room.Enter(going, job.Scenario); err != nil {
			break
		}
		begin(job)
		group.Go(func() (err error) {
			defer func() {
				// No other run may take the seat of one that could not be saved.
				if err != nil {
					stop()
				}
				job.Seat.Leave()
			}()
			defer recoverBug(&err)
			if runs[i], err = e.Play(ctx, job.Scenario, job.RunOptions); runs[i] != nil {
				reporting.Lock()
				defer reporting.Unlock()
				done(runs[i])
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(runs, func(run *verdict.Run) bool { return run == nil }), err
}

// ErrBug is wrapped by an error that is Highwater's own fault.
var ErrBug = errors.New("this is a bug in Highwater")

func recoverBug(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%w: %v\n%s", ErrBug, p, debug.Stack())
	}
}
