package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"highwater/harness"
	"highwater/model/verdict"
	"highwater/reports"
)

// tablesUpTo is the most runs for which a run that passed gets its step table too.
const tablesUpTo = 12

// output prints results on standard output, and progress on standard error.
type output struct {
	cmd      *cobra.Command
	dir      string
	asJSON   bool
	results  *reports.Terminal
	progress *reports.Terminal
	brief    bool
	// onlyDifferences has a report of two versions printed as their comparison.
	onlyDifferences bool
}

func (o *output) addFlags(cmd *cobra.Command, defaultDir string) {
	cmd.Flags().StringVar(&o.dir, "out", defaultDir, "write the reports to this `DIR`")
	addJSONFlag(cmd, &o.asJSON)
}

func (o *output) open(cmd *cobra.Command, runs int) {
	o.cmd, o.brief = cmd, runs > tablesUpTo
	o.results, o.progress = reports.NewTerminal(cmd.OutOrStdout()), reports.NewTerminal(cmd.ErrOrStderr())
}

// openEngine opens an engine whose progress is shown, and says which runtime it chose.
func (o *output) openEngine(ctx context.Context, options harness.Options) (*harness.Engine, error) {
	options.Progress = o.progress.Progress
	engine, err := harness.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	runtime, reason := engine.Runtime()
	o.say("Runtime: %s. %s", runtime, reason)
	return engine, nil
}

// openResultsAndEngine claims the folder first, so that a bad one is refused before anything starts. The caller closes both.
func (o *output) openResultsAndEngine(ctx context.Context, options harness.Options) (*harness.Results, *harness.Engine, error) {
	results, err := harness.OpenResults(o.dir)
	if err != nil {
		return nil, nil, badInput{err}
	}
	engine, err := o.openEngine(ctx, options)
	if err != nil {
		results.Close()
		return nil, nil, err
	}
	return results, engine, nil
}

// say prints a line that stays, among the progress.
func (o *output) say(format string, args ...any) {
	o.progress.Progress("")
	fmt.Fprintf(o.cmd.ErrOrStderr(), format+"\n", args...)
}

// announce returns a function that says which of some jobs begins, and how many have so far.
func (o *output) announce(jobs []harness.Job) func(harness.Job) {
	begun, total := 0, len(slices.DeleteFunc(slices.Clone(jobs), harness.Job.Skipped))
	return func(job harness.Job) {
		if !job.Skipped() {
			begun++
			o.say("Playing %s (%d of %d)", job.ID(), begun, total)
		}
	}
}

func (o *output) run(run *verdict.Run) {
	o.progress.Progress("")
	switch {
	case o.asJSON:
	case o.brief && !run.Incomplete() && (run.Outcome == verdict.Passed || run.Outcome == verdict.Skipped):
		fmt.Fprintf(o.cmd.OutOrStdout(), "%-8s %s\n", run.Outcome, run.ID)
	default:
		o.results.Run(run)
	}
}

// present prints and saves runs that have all been judged, and returns the command's result.
func (o *output) present(cmd *cobra.Command, report reports.Report) error {
	if o.dir != "" {
		results, err := harness.OpenResults(o.dir)
		if err != nil {
			return badInput{err}
		}
		defer results.Close()
	}
	o.open(cmd, len(report.Runs))
	if report.Changes == nil && !o.onlyDifferences {
		for _, run := range report.Runs {
			o.run(run)
		}
	}
	return o.finish(report)
}

// finish prints and saves the report, and returns the command's result.
func (o *output) finish(report reports.Report) error {
	report.Highwater = harness.Version()
	o.progress.Progress("")
	switch {
	case o.asJSON:
		write := report.WriteJSON
		if o.onlyDifferences {
			write = report.WriteComparison
		}
		if err := write(o.cmd.OutOrStdout()); err != nil {
			return err
		}
	case o.onlyDifferences:
		if o.results.Comparison(report); report.ExitCode() != verdict.ExitOK {
			o.say("Not every run passed in full. The report without --compare says why.")
		}
	default:
		if report.Changes == nil || len(report.Unreadable)+len(report.Missing) > 0 || slices.ContainsFunc(report.Runs, (*verdict.Run).Incomplete) {
			o.results.Summary(report)
		}
		o.results.Changes(report.Changes)
	}
	if o.dir != "" {
		if err := report.WriteDir(o.dir); err != nil {
			return fmt.Errorf("the reports could not be saved: %w", err)
		}
		o.say("Report: %s", filepath.Join(o.dir, "report.html"))
	}
	if o.cmd.Context().Err() != nil {
		return exitWith(verdict.ExitInterrupted)
	}
	return exitWith(report.ExitCode())
}
