package search

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"highwater/harness"
	"highwater/internal/secret"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
)

// findingFiles are the names of a search's findings, the shortest first. A search has no more findings than these.
var findingFiles = []string{"found.yaml", "found-2.yaml", "found-3.yaml", "found-4.yaml", "found-5.yaml", "found-6.yaml"}

// CheckNotAFinding refuses an input that a search would write over.
func CheckNotAFinding(input, dir string) error {
	read, _ := os.Stat(input)
	for _, name := range findingFiles {
		if written, _ := os.Stat(filepath.Join(dir, name)); os.SameFile(read, written) {
			return fmt.Errorf("the search would replace %s, which it reads: choose another folder with --out", input)
		}
	}
	return nil
}

// Save replaces the earlier findings.
func (r *Report) Save() error {
	for i, name := range findingFiles {
		path := filepath.Join(r.dir, name)
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if i < len(r.Findings) {
			if err := os.WriteFile(path, scenario.Marshal(r.Findings[i].Scenario.Hide(secret.FromEnvironment())), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

// Confirm plays each saved finding on each of the search's versions. It tells of each run as it begins and ends.
func (r *Report) Confirm(ctx context.Context, engine *harness.Engine, results *harness.Results, flipped []judge.Option,
	begins func(harness.Job), ends func(*verdict.Run)) (runs []*verdict.Run, err error) {
	for _, p := range r.Profiles {
		if _, err := engine.Prepare(ctx, p.Kafka); err != nil {
			return nil, err
		}
	}
	if err := results.Clear(); err != nil {
		return nil, fmt.Errorf("the earlier results could not be removed: %w", err)
	}
	for i := range r.Findings {
		finding := &r.Findings[i]
		s, err := scenario.Parse(finding.File, scenario.Marshal(finding.Scenario))
		if err != nil {
			return runs, err
		}
		var jobs []harness.Job
		for _, p := range r.Profiles {
			job := harness.Job{Scenario: s, RunOptions: harness.RunOptions{Kafka: p.Kafka, ELR: p.elrFlag(), Judge: flipped}}
			job.Dir = results.Dir(job.ID())
			jobs = append(jobs, job)
		}
		played, err := engine.PlayAll(ctx, jobs, engine.NewRoom(1), begins, ends)
		for _, run := range played {
			finding.Runs = append(finding.Runs, confirmingRun{run.ID, run.Outcome, run.Summary})
		}
		finding.Confirmed = new(len(played) == len(jobs) && !slices.ContainsFunc(played, func(run *verdict.Run) bool { return run.Outcome != verdict.Passed }))
		if runs = append(runs, played...); err != nil {
			return runs, err
		}
	}
	if err := (reports.Report{Highwater: harness.Version(), Runs: runs}).WriteDir(r.dir); err != nil {
		return runs, fmt.Errorf("the reports could not be saved: %w", err)
	}
	return runs, nil
}
