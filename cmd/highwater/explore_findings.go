package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"highwater/harness"
	"highwater/internal/secret"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
)

// findingFiles are the names of a search's findings, the shortest first. A search has no more findings than these.
var findingFiles = []string{"found.yaml", "found-2.yaml", "found-3.yaml", "found-4.yaml", "found-5.yaml", "found-6.yaml"}

func checkNotAFinding(input, dir string) error {
	read, _ := os.Stat(input)
	for _, name := range findingFiles {
		if written, _ := os.Stat(filepath.Join(dir, name)); os.SameFile(read, written) {
			return fmt.Errorf("the search would replace %s, which it reads: choose another folder with --out", input)
		}
	}
	return nil
}

// conclude saves, confirms and prints the findings, and returns the command's result.
func (c *exploreCommand) conclude(report *searchReport, results *harness.Results) error {
	ctx, stdout := c.cmd.Context(), c.cmd.OutOrStdout()
	// An interrupted search that has nothing to show leaves earlier findings alone.
	if ctx.Err() == nil || len(report.Findings) > 0 {
		if err := c.save(report.Findings); err != nil {
			return fmt.Errorf("the findings could not be saved: %w", err)
		}
	}
	if !c.asJSON {
		report.printSearch(stdout)
	}
	var runs []*verdict.Run
	var err error
	if c.confirm && len(report.Findings) > 0 && ctx.Err() == nil {
		runs, err = c.confirmAll(report, results)
	}
	if c.asJSON {
		err = errors.Join(err, printJSON(stdout, report))
	} else {
		report.printConfirmations(stdout)
	}
	switch code := verdict.ExitCode(runs); {
	case ctx.Err() != nil:
		return exitWith(verdict.ExitInterrupted)
	case err != nil:
		return err
	case code == verdict.ExitDiverged, code == verdict.ExitInconclusive:
		return exitWith(code)
	}
	return exitWith(report.exitCode())
}

// save replaces the earlier findings.
func (c *exploreCommand) save(findings []searchFinding) error {
	for i, name := range findingFiles {
		path := filepath.Join(c.dir, name)
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if i < len(findings) {
			if err := os.WriteFile(path, scenario.Marshal(findings[i].Scenario.Hide(secret.FromEnvironment())), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

// confirmAll plays each saved finding on each of the search's versions.
func (c *exploreCommand) confirmAll(report *searchReport, results *harness.Results) (runs []*verdict.Run, err error) {
	ctx := c.cmd.Context()
	flipped, _ := c.options()
	engine, err := c.openEngine(ctx, c.engine)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	for _, profile := range report.Profiles {
		if _, err := engine.Prepare(ctx, profile.Kafka); err != nil {
			return nil, err
		}
	}
	if err := results.Clear(); err != nil {
		return nil, fmt.Errorf("the earlier results could not be removed: %w", err)
	}
	for i := range report.Findings {
		finding := &report.Findings[i]
		s, err := scenario.Parse(finding.File, scenario.Marshal(finding.Scenario))
		if err != nil {
			return runs, err
		}
		var jobs []harness.Job
		for _, profile := range report.Profiles {
			job := harness.Job{Scenario: s, RunOptions: harness.RunOptions{Kafka: profile.Kafka, ELR: profile.elrFlag(), Judge: flipped}}
			job.Dir = results.Dir(job.ID())
			jobs = append(jobs, job)
		}
		played, err := engine.PlayAll(ctx, jobs, 1, func(job harness.Job) { c.say("Playing %s", job.ID()) }, c.run)
		for _, run := range played {
			finding.Runs = append(finding.Runs, searchRun{run.ID, run.Outcome, run.Summary})
		}
		finding.Confirmed = new(len(played) == len(jobs) && !slices.ContainsFunc(played, func(r *verdict.Run) bool { return r.Outcome != verdict.Passed }))
		if runs = append(runs, played...); err != nil {
			return runs, err
		}
	}
	if err := (reports.Report{Highwater: harness.Version(), Runs: runs}).WriteDir(c.dir); err != nil {
		return runs, fmt.Errorf("the reports could not be saved: %w", err)
	}
	c.say("Report: %s", filepath.Join(c.dir, "report.html"))
	return runs, nil
}
