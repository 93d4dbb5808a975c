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
	"runtime/debug"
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
	// Spare lets each cluster start while the one before is played. It may be nil.
	Spare *harness.Spare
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
	played  int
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

// spent reports whether a bound has been reached. No campaign ends before its first step.
func (c *campaign) spent() bool {
	return c.played > 0 && c.For > 0 && time.Since(c.began) >= c.For || c.Steps > 0 && c.played >= c.Steps
}

func (c *campaign) playAll(ctx context.Context) (err error) {
	// Random schedules are the likeliest input to crash the model, and that must not cost the summary.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: %v\n%s", harness.ErrBug, p, debug.Stack())
		}
	}()
	generators := make([]*schedule.Generator, len(c.Models))
	for i, model := range c.Models {
		generators[i] = schedule.NewGenerator(c.Seed, model)
	}
	next, unmade := generators[0].Next()
	for turn, failedStarts := 0, 0; !c.spent() && ctx.Err() == nil; turn = (turn + 1) % len(c.Models) {
		if unmade != nil {
			return fmt.Errorf("%w: a schedule could not be made: %s", harness.ErrBug, unmade.Error())
		}
		s, following := next, (turn+1)%len(c.Models)
		job := c.job(s, c.Models[turn])
		if next, unmade = generators[following].Next(); unmade == nil {
			job.Next = new(c.job(next, c.Models[following]))
		}
		before := c.played
		run, err := c.play(ctx, s, job, func(step verdict.Step, diverged bool) bool {
			c.played++
			// Steps after a divergence are judged once the model has been put right, so a campaign that collects plays them.
			return !c.spent() && (step.Agreement == verdict.Agrees || diverged && c.ShrinkFor == 0)
		})
		if run == nil {
			return err
		}
		c.summary.add(turn, run, c.tracePath(run))
		c.Say("%-12s %s: %d steps in %s (%d in all)", standing(run), run.ID, c.played-before, run.Duration.Round(time.Second), c.played)
		if run.Outcome != verdict.Passed || run.Incomplete() {
			c.Say("  %s", run.Summary)
		}
		if run.Outcome == verdict.Diverged || run.Outcome == verdict.Failed {
			if err = errors.Join(err, c.pursue(ctx, run, c.Models[turn])); c.ShrinkFor > 0 {
				return err
			}
		}
		if failedStarts++; c.played > before {
			failedStarts = 0
		}
		if err != nil || failedStarts == maxFailedStarts {
			return err
		}
	}
	return nil
}

// job returns what starts a schedule's cluster: a scenario with none of its steps.
func (c *campaign) job(s *scenario.Scenario, model schedule.Model) harness.Job {
	job := harness.Job{Scenario: new(*s), RunOptions: harness.RunOptions{Kafka: model.Kafka, ELR: model.ELR, Spare: c.Spare}}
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

// pursue saves a finding at once, and again each time that Kafka fails on a shorter schedule.
func (c *campaign) pursue(ctx context.Context, failed *verdict.Run, model schedule.Model) error {
	path := filepath.Join(c.Dir, findingsDir, failed.ID+".yaml")
	c.summary.Findings = append(c.summary.Findings, Finding{
		Remark: Remark{failed.ID, failed.Outcome, failed.Summary, c.tracePath(failed)}, Scenario: path, Steps: len(schedule.Failing(failed).Steps),
	})
	finding := &c.summary.Findings[len(c.summary.Findings)-1]
	keep := func(run *verdict.Run) error {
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
		return save(path, s)
	}
	if err := keep(failed); err != nil || c.ShrinkFor == 0 {
		return err
	}
	c.Say("Saved as %s. Shrinking its %d steps.", path, finding.Steps)
	bounded, cancel := context.WithTimeout(ctx, c.ShrinkFor)
	defer cancel()
	var shortest *verdict.Run
	err := schedule.Shrink(bounded, failed, model, func(s *scenario.Scenario) (*verdict.Run, error) {
		finding.Tries++
		s.Name = fmt.Sprintf("%s-try-%d", failed.Scenario, finding.Tries)
		job := c.job(s, model)
		// Most tries differ from the one before only in their steps.
		job.Next = new(job)
		run, err := c.play(ctx, s, job, func(step verdict.Step, _ bool) bool { return step.Agreement == verdict.Agrees })
		if run != nil {
			c.Say("%-12s %s: %d steps", standing(run), run.ID, len(s.Steps))
		}
		return run, cmp.Or(err, ctx.Err())
	}, func(run *verdict.Run) error {
		shortest = run
		finding.Shrunk = &Shrunk{Remark{run.ID, run.Outcome, run.Summary, c.tracePath(run)}, len(schedule.Failing(run).Steps)}
		return keep(run)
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
