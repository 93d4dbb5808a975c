// Package campaign tests the model against real Kafka with random schedules.
package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"highwater/harness"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/schedule"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Options say what a campaign plays, and for how long.
type Options struct {
	Seed uint64
	// Models take turns, a schedule each. There is at least one.
	Models []schedule.Model
	// For and Steps end the campaign between two steps, whichever comes first. Zero is no bound.
	For   time.Duration
	Steps int
	// ShrinkFor is how long runs may be started to shrink the first finding, which ends the campaign.
	// If it is zero, findings are only saved, and the campaign goes on.
	ShrinkFor time.Duration
	// Dir is the folder of the Results. Schedules and findings are saved beside its runs.
	Dir string
	// Parallel is how many schedules are played at a time, or 0 for as many as the machine carries.
	Parallel int
	// Say is given a line on each run. It must not be nil.
	Say func(format string, args ...any)
}

// maxFailedStarts is how many clusters in a row may fail to start before the machine is given up on.
const maxFailedStarts = 3

const schedulesDir, findingsDir = "schedules", "findings"

type campaign struct {
	Options
	engine  *harness.Engine
	results *harness.Results
	summary *Summary
	began   time.Time
}

// Run plays schedules, each on a new cluster, in place of the earlier results. The summary covers what was played, also with an error.
func Run(ctx context.Context, engine *harness.Engine, results *harness.Results, options Options) (*Summary, error) {
	c := &campaign{Options: options, engine: engine, results: results, summary: newSummary(options), began: time.Now()}
	err := c.clear()
	if err == nil {
		err = c.playAll(ctx)
	}
	c.summary.Duration, c.summary.ExitCode = time.Since(c.began), verdict.ExitCode(c.summary.Runs)
	if ctx.Err() != nil {
		c.summary.ExitCode = verdict.ExitInterrupted
	}
	return c.summary, err
}

func (c *campaign) clear() error {
	err := c.results.Clear()
	for _, folder := range []string{schedulesDir, findingsDir} {
		names, _ := fs.Glob(os.DirFS(filepath.Join(c.Dir, folder)), "seed-[0-9]*-[0-9][0-9][0-9]*.yaml")
		for _, name := range names {
			err = errors.Join(err, os.Remove(filepath.Join(c.Dir, folder, name)))
		}
	}
	if err != nil {
		return fmt.Errorf("the earlier results could not be removed: %w", err)
	}
	return nil
}

// job returns what starts a schedule's cluster: a scenario with none of its steps.
func (c *campaign) job(s *scenario.Scenario, model schedule.Model) harness.Job {
	job := harness.Job{Scenario: new(*s), RunOptions: harness.RunOptions{Kafka: model.Kafka, ELR: model.ELR}}
	if model.Flipped != "" {
		job.Judge = []judge.Option{judge.Flip(model.Flipped)}
	}
	job.Dir = c.results.Dir(job.ID())
	job.Scenario.Steps, job.Scenario.Source, job.Scenario.File = nil, "", filepath.Join(c.Dir, schedulesDir, job.ID()+".yaml")
	return job
}

// play plays a schedule for as long as more says. The run's scenario is the steps that were played, so it is whole wherever it ends.
// Nothing is played twice: an inconclusive run is counted as one.
func (c *campaign) play(ctx context.Context, s *scenario.Scenario, job harness.Job, more func(step verdict.Step, diverged bool) bool) (*verdict.Run, error) {
	empty, options := job.Scenario, job.RunOptions
	// The whole schedule is on disk while it is played, in case the process does not survive it.
	if err := save(empty.File, s); err != nil {
		return nil, err
	}
	cluster, err := c.engine.Start(ctx, empty, options)
	if err != nil {
		if run, unsaved := harness.JudgeSaved(filepath.Join(options.Dir, trace.FileName), options.Judge...); unsaved == nil {
			return run, nil
		}
		return nil, err
	}
	diverged := false
	for _, step := range s.Steps {
		// What goes wrong in a step is in the run's outcome.
		judged, err := cluster.Do(ctx, step)
		if err != nil && judged.Number == 0 && ctx.Err() == nil {
			c.Say("%s ends early, since the step `%s` was refused: %v", job.ID(), step, err)
			break
		}
		diverged = diverged || judged.Agreement == verdict.Diverges
		if !more(judged, diverged) || err != nil || slices.ContainsFunc(judged.Checks, func(c verdict.Check) bool { return c.Fails }) {
			break
		}
	}
	run, err := cluster.Close(ctx)
	if run == nil {
		return nil, err
	}
	return run, errors.Join(err, save(empty.File, run.Source))
}

// record adds a finding to the summary, and saves it.
func (c *campaign) record(failed *verdict.Run, model schedule.Model) error {
	c.summary.Findings = append(c.summary.Findings, Finding{
		Remark:   Remark{failed.ID, failed.Outcome, failed.Summary, c.tracePath(failed)},
		Scenario: c.findingPath(failed), Steps: len(schedule.Failing(failed).Steps),
	})
	return c.keep(failed, failed, model)
}

func (c *campaign) findingPath(failed *verdict.Run) string {
	return filepath.Join(c.Dir, findingsDir, failed.ID+".yaml")
}

// keep saves the schedule of a run as that of a finding.
func (c *campaign) keep(failed, run *verdict.Run, model schedule.Model) error {
	s := schedule.Failing(run)
	elr := "off"
	if run.ELR {
		elr = "on"
	}
	s.Name, s.Description = failed.Scenario, fmt.Sprintf("Found on Kafka %s with ELR %s", model.Kafka, elr)
	if model.Flipped != "" {
		s.Description += " and the rule " + model.Flipped + " flipped"
	}
	s.Description += ". " + run.Summary
	return save(c.findingPath(failed), s)
}

// shrink saves a recorded finding again each time that Kafka fails on a shorter schedule.
func (c *campaign) shrink(ctx context.Context, failed *verdict.Run, model schedule.Model) error {
	finding := &c.summary.Findings[slices.IndexFunc(c.summary.Findings, func(f Finding) bool { return f.Scenario == c.findingPath(failed) })]
	c.Say("Saved as %s. Shrinking its %d steps.", finding.Scenario, finding.Steps)
	bounded, cancel := context.WithTimeout(ctx, c.ShrinkFor)
	defer cancel()
	var shortest *verdict.Run
	err := schedule.Shrink(bounded, failed, model, func(s *scenario.Scenario) (*verdict.Run, error) {
		finding.Tries++
		s.Name = fmt.Sprintf("%s-try-%d", failed.Scenario, finding.Tries)
		job := c.job(s, model)
		run, err := c.play(ctx, s, job, func(step verdict.Step, _ bool) bool { return step.Agreement == verdict.Agrees })
		if run != nil {
			c.Say("%-12s %s: %d steps", standing(run), run.ID, len(s.Steps))
		}
		return run, cmp.Or(err, ctx.Err())
	}, func(run *verdict.Run) error {
		shortest = run
		finding.Shrunk = &Shrunk{Remark{run.ID, run.Outcome, run.Summary, c.tracePath(run)}, len(schedule.Failing(run).Steps)}
		return c.keep(failed, run, model)
	})
	if finding.OutOfTime = bounded.Err() != nil; shortest != nil {
		c.summary.Runs = append(c.summary.Runs, shortest)
	}
	return err
}

func standing(run *verdict.Run) string {
	if run.Incomplete() {
		return "incomplete"
	}
	return string(run.Outcome)
}

func (c *campaign) tracePath(run *verdict.Run) string {
	return filepath.Join(c.results.Dir(run.ID), trace.FileName)
}

// save replaces a file in one step, so that a finding is never half written.
func save(path string, s *scenario.Scenario) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path+".partial", scenario.Marshal(s), 0o644)
	}
	if err == nil {
		err = os.Rename(path+".partial", path)
	}
	if err != nil {
		return fmt.Errorf("a schedule could not be saved: %w", err)
	}
	return nil
}
