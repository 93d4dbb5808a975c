// Package digest picks out of judged runs what every format shows: totals, the cause of
// a failure, the facts of a step, the version grid and what changed. It judges nothing.
package digest

import (
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports/internal/words"
)

// Report has the fields of reports.Report, which converts to it.
type Report struct {
	Highwater  string
	Runs       []*verdict.Run
	Unreadable []Unreadable
	Changes    *Changes
	Missing    []string
	Strict     func(*verdict.Run) bool
	Bisection  *Bisection
}

// Bisection is a search for the release that changed a scenario's verdict.
type Bisection struct {
	Summary string
	// Trials are in the order in which they were played.
	Trials []Trial
}

// Trial is one run of a bisection. Run is nil if the release could not be started.
type Trial struct {
	Kafka            scenario.Version
	Verdict, Summary string
	Run              *verdict.Run
}

// ByRelease returns the trials of each release, oldest first.
func (b *Bisection) ByRelease() (releases [][]Trial) {
	for _, trial := range slices.SortedStableFunc(slices.Values(b.Trials), func(a, b Trial) int { return a.Kafka.Compare(b.Kafka) }) {
		if last := len(releases) - 1; last >= 0 && releases[last][0].Kafka == trial.Kafka {
			releases[last] = append(releases[last], trial)
		} else {
			releases = append(releases, []Trial{trial})
		}
	}
	return releases
}

// Rejects reports whether a run counts as not passed for being incomplete.
func (r Report) Rejects(run *verdict.Run) bool {
	return run.Unproven() || run.Incomplete() && r.Strict != nil && r.Strict(run)
}

// Unreadable is a trace that could not be read.
type Unreadable struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Totals counts runs by outcome, and the claims of those that were not skipped by verdict.
type Totals struct {
	Runs         int `json:"runs"`
	Passed       int `json:"passed"`
	Failed       int `json:"failed"`
	Diverged     int `json:"diverged"`
	Inconclusive int `json:"inconclusive"`
	Skipped      int `json:"skipped"`
	NotModelled  int `json:"not_modelled"`
	Interrupted  int `json:"interrupted"`
	Unreadable   int `json:"unreadable"`
	// Incomplete counts those of Passed in which something was not judged.
	Incomplete int `json:"incomplete"`

	Confirmed int `json:"claims_confirmed"`
	Refuted   int `json:"claims_refuted"`
	Untested  int `json:"claims_untested"`
}

// Totals counts the report's runs.
func (r Report) Totals() Totals {
	runs, claims := map[verdict.Outcome]int{}, map[scenario.Verdict]int{}
	for _, run := range r.Runs {
		if run.Incomplete() {
			runs[Incomplete]++
		}
		if runs[run.Outcome]++; run.Outcome == verdict.Skipped {
			continue
		}
		for _, claim := range run.Claims {
			claims[claim.Verdict]++
		}
	}
	return Totals{
		Runs: len(r.Runs), Passed: runs[verdict.Passed], Failed: runs[verdict.Failed], Diverged: runs[verdict.Diverged],
		Inconclusive: runs[verdict.Inconclusive], Skipped: runs[verdict.Skipped], NotModelled: runs[verdict.NotModelled],
		Interrupted: runs[verdict.Interrupted], Unreadable: len(r.Unreadable), Incomplete: runs[Incomplete],
		Confirmed: claims[scenario.Confirmed], Refuted: claims[scenario.Refuted], Untested: claims[scenario.Untested],
	}
}

// ExitCode adds the baseline, unreadable traces, missing runs and rejected runs to the runs' own code.
func (r Report) ExitCode() int {
	code := verdict.ExitCode(r.Runs)
	switch {
	case code == verdict.ExitInterrupted, code == verdict.ExitDiverged, code == verdict.ExitFailed:
		return code
	case r.Changes.VerdictChanged():
		return verdict.ExitFailed
	case len(r.Unreadable) > 0:
		return verdict.ExitBadInput
	case code == verdict.ExitOK && (len(r.Missing) > 0 || slices.ContainsFunc(r.Runs, r.Rejects)):
		return verdict.ExitNothingShown
	}
	return code
}

// Mark is the sign of the whole report. An incomplete run denies it a tick, whatever the exit code.
func (r Report) Mark() string {
	switch code := r.ExitCode(); {
	case code == verdict.ExitDiverged:
		return Mark(verdict.Diverged)
	case code == verdict.ExitFailed, code == verdict.ExitBadInput:
		return Mark(verdict.Failed)
	case verdict.ExitCode(r.Runs) != verdict.ExitOK, len(r.Missing) > 0:
		return Mark(verdict.Inconclusive)
	case r.Totals().Incomplete > 0:
		return Mark(Incomplete)
	}
	return Mark(verdict.Passed)
}

// Simulated reports whether every run is a prediction.
func (r Report) Simulated() bool {
	return len(r.Runs) > 0 && !slices.ContainsFunc(r.Runs, func(run *verdict.Run) bool { return !run.Simulated })
}

// Headline is the totals in a sentence, worst first.
func (r Report) Headline() string {
	var parts []string
	for _, outcome := range bySeverity {
		n := 0
		for _, run := range r.Runs {
			if Standing(run) == outcome {
				n++
			}
		}
		if n > 0 {
			parts = append(parts, text.Number(n)+" "+words.Name(outcome))
		}
	}
	noun := "run"
	if r.Simulated() {
		noun = "simulation"
	}
	headline := "No runs."
	if len(parts) > 0 {
		headline = fmt.Sprintf("%s: %s.", text.Count(len(r.Runs), noun), strings.Join(parts, ", "))
	}
	if n := len(r.Unreadable); n > 0 {
		headline += fmt.Sprintf(" %s could not be read.", text.Count(n, "trace"))
	}
	if len(r.Missing) > 0 {
		headline += " Some runs are missing."
	}
	if r.Changes.VerdictChanged() {
		headline += fmt.Sprintf(" %s changed from the baseline.", text.Count(len(r.Changes.Changed), "verdict"))
	}
	return headline
}

// ClaimsLine counts the verdicts over all runs. It is empty if there are no claims.
func (t Totals) ClaimsLine() string {
	if t.Confirmed+t.Refuted+t.Untested == 0 {
		return ""
	}
	return fmt.Sprintf("Claim verdicts: %d confirmed, %d refuted, %d untested.", t.Confirmed, t.Refuted, t.Untested)
}

// Trouble returns the runs that need attention, worst first.
func (r Report) Trouble() []*verdict.Run {
	runs := slices.DeleteFunc(slices.Clone(r.Runs), func(run *verdict.Run) bool { return !Troubled(run) })
	slices.SortStableFunc(runs, worstFirst)
	return runs
}

// Variant tells a run from the others of its scenario, such as "4.4.0, ELR on".
func Variant(run *verdict.Run) string {
	text := ColumnOf(run).String()
	if run.Setup.ELRFlag == "on" && !run.ELR {
		text = run.Kafka.String() + ", ELR asked for"
	}
	if run.Setup.Repeat > 1 {
		text += fmt.Sprintf(", repeat %d", run.Setup.Repeat)
	}
	return text
}

// Profile says what a run ran on, such as "Kafka 4.4.0, ELR on".
func Profile(run *verdict.Run) string {
	if run.Simulated {
		return "Kafka " + Variant(run) + ", simulated"
	}
	return "Kafka " + Variant(run)
}

// SimulationNotice marks every view of a prediction.
const SimulationNotice = "Simulation: this is the model alone. No Kafka was started."

// Settings returns each static setting that differs from Kafka's default as name=value, in order.
func Settings(run *verdict.Run) []string {
	var lines []string
	for name, value := range run.Setup.Settings {
		lines = append(lines, name+"="+value)
	}
	for name, value := range run.Setup.ControllerSettings {
		lines = append(lines, name+"="+value+" (controllers)")
	}
	slices.Sort(lines)
	return lines
}
