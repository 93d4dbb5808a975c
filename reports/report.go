// Package reports renders judged runs as terminal text, JSON, JUnit, Markdown and HTML.
// It only formats: every verdict comes from the judge.
package reports

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"highwater/model/verdict"
	"highwater/reports/internal/digest"
	"highwater/reports/internal/junit"
	"highwater/reports/internal/markdown"
	"highwater/reports/internal/page"
)

// Report is the runs of one command, or of several shards together.
type Report struct {
	// Highwater is the version that judged the runs.
	Highwater  string
	Runs       []*verdict.Run
	Unreadable []Unreadable
	// Changes is nil without a baseline.
	Changes *Changes
	// Missing has a sentence for each shard, or each shard's runs, that should be in the report and is not.
	Missing []string
	// Strict says which runs must be complete to count as passed. If it is nil, none must.
	Strict func(*verdict.Run) bool
	// Bisection is nil unless the runs are those of one.
	Bisection *Bisection
}

// Bisection is the Summary and the Trials of a search for a release.
type Bisection = digest.Bisection

// Trial is one run of that.
type Trial = digest.Trial

// Unreadable is the Path of a trace that could not be read, and the Reason.
type Unreadable = digest.Unreadable

// Changes is how runs differ from a baseline. Its VerdictChanged method, which may be called
// on nil, reports whether a run's outcome or a claim's verdict differs.
type Changes = digest.Changes

// Compare pairs runs by scenario, version and ELR setting. If the baseline ran on one version only,
// runs on other versions are paired with it. Runs and claims that only one side has, and runs that
// were inconclusive or interrupted, are listed and are no changed verdict.
func Compare(baseline, now []*verdict.Run) *Changes { return digest.Compare(baseline, now) }

// ExitCode is the code that report.json states: that of the runs if one failed, diverged or was
// interrupted; else 1 for a changed verdict; else 2 for an unreadable trace; else that of the runs.
// In place of 0, it is 5 if something is Missing or if a Strict run is incomplete.
func (r Report) ExitCode() int { return digest.Report(r).ExitCode() }

// WriteClaims writes a Markdown table for each source of claims, with the verdict on each version.
func (r Report) WriteClaims(w io.Writer) error { return markdown.WriteClaims(w, digest.Report(r)) }

// WriteDir writes report.json, junit.xml, report.md and report.html into dir, which it creates if need be.
// Each replaces its predecessor in one step, and nothing else in dir is touched.
func (r Report) WriteDir(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot write the reports: %w", err)
	}
	report := digest.Report(r)
	return errors.Join(
		replace(filepath.Join(dir, "report.json"), r.WriteJSON),
		replace(filepath.Join(dir, "junit.xml"), func(w io.Writer) error { return junit.Write(w, report) }),
		replace(filepath.Join(dir, "report.md"), func(w io.Writer) error { return markdown.Write(w, report) }),
		replace(filepath.Join(dir, "report.html"), func(w io.Writer) error { return page.Write(w, report) }),
	)
}

func replace(path string, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	buffered := bufio.NewWriter(file)
	if err = errors.Join(write(buffered), buffered.Flush(), file.Chmod(0o644), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		os.Remove(file.Name())
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
