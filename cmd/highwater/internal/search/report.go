// Package search saves, confirms and prints what `highwater explore` has found.
package search

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/go-units"

	"highwater/internal/text"
	"highwater/model/explore"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Report is what a search of the model prints, as text or as JSON.
type Report struct {
	Scenario string       `json:"scenario"`
	Goal     explore.Goal `json:"goal,omitempty"`
	Profiles []profile    `json:"profiles"`
	Bounds   bounds       `json:"bounds"`
	*explore.Result
	Findings []finding `json:"findings"`

	dir  string
	took time.Duration
}

type profile struct {
	Kafka scenario.Version `json:"kafka"`
	ELR   bool             `json:"elr"`
}

type bounds struct {
	Depth    int      `json:"depth"`
	MaxDown  int      `json:"max_down"`
	MaxCut   int      `json:"max_cut"`
	Acks     []string `json:"acks"`
	MaxBytes int64    `json:"max_bytes"`
	Protocol int      `json:"protocol,omitempty"`
	Flipped  string   `json:"flipped_rule,omitempty"`
}

type finding struct {
	explore.Finding
	File  string   `json:"file"`
	Steps []string `json:"steps"`
	// Confirmed is nil unless the finding was played on real Kafka.
	Confirmed *bool           `json:"confirmed,omitempty"`
	Runs      []confirmingRun `json:"runs,omitempty"`
}

type confirmingRun struct {
	ID      string          `json:"id"`
	Outcome verdict.Outcome `json:"outcome"`
	Summary string          `json:"summary"`
}

// elrFlag is empty where the version's default is what was searched.
func (p profile) elrFlag() string {
	if p.ELR == p.Kafka.ELRByDefault() {
		return ""
	}
	return onOrOff(p.ELR)
}

// Question is what a search is for. Goal is empty if it compares two profiles.
type Question struct {
	Scenario *scenario.Scenario
	Goal     explore.Goal
	Profiles []scenario.Profile
	Bounds   explore.Options
	// Dir receives the findings.
	Dir string
}

// Answer searches the model. Every error is bad input.
func (q Question) Answer(ctx context.Context) (_ *Report, err error) {
	began := time.Now()
	var result *explore.Result
	if q.Goal != "" {
		result, err = explore.Search(ctx, q.Scenario, q.Profiles[0], q.Goal, q.Bounds)
	} else {
		result, err = explore.Differ(ctx, q.Scenario, q.Profiles[0], q.Profiles[1], q.Bounds)
	}
	if err != nil {
		return nil, err
	}
	r := &Report{Scenario: q.Scenario.Name, Goal: q.Goal, dir: q.Dir, Result: result, Findings: []finding{}, took: time.Since(began), Bounds: bounds{
		Depth: q.Bounds.Depth, MaxDown: q.Bounds.MaxDown, MaxCut: q.Bounds.MaxCut, MaxBytes: q.Bounds.MaxBytes, Protocol: q.Bounds.Protocol, Flipped: q.Bounds.Flip,
	}}
	for _, acks := range q.Bounds.Acks {
		r.Bounds.Acks = append(r.Bounds.Acks, acks.String())
	}
	for _, p := range q.Profiles {
		r.Profiles = append(r.Profiles, profile(p))
	}
	for i, found := range result.Findings {
		f := finding{Finding: found, File: filepath.Join(q.Dir, findingFiles[i])}
		for _, step := range found.Scenario.Steps {
			if f.Steps = append(f.Steps, step.String()); step.NoSettle {
				f.Steps[len(f.Steps)-1] += ", without settling"
			}
		}
		r.Findings = append(r.Findings, f)
	}
	return r, nil
}

// ExitCode takes the runs that confirmed the findings, if there were any.
func (r *Report) ExitCode(runs []*verdict.Run) int {
	switch code := verdict.ExitCode(runs); {
	case code == verdict.ExitDiverged, code == verdict.ExitInconclusive:
		return code
	case len(r.Findings) > 0:
		return verdict.ExitFailed
	case r.Ending == explore.MemoryLimit:
		return verdict.ExitInconclusive
	case r.Layouts == 0:
		return verdict.ExitNothingShown
	}
	return verdict.ExitOK
}

// Print gives the findings, and what was covered.
func (r *Report) Print(w io.Writer) {
	for _, f := range r.Findings {
		surely := "in every outcome that the model allows"
		if !f.Certain {
			surely = "but only as one outcome of several: real Kafka may go another way"
		}
		fmt.Fprintf(w, "%s\nThe schedule that leads there, %s:\n", f.Summary, surely)
		for i, step := range f.Steps {
			fmt.Fprintf(w, "%3d. %s\n", i+1, step)
		}
		if !f.Certain && r.Goal.Script() == "" && r.Ending != explore.MemoryLimit && r.Ending != explore.Interrupted {
			fmt.Fprintf(w, "No schedule of length %d or less was found that is sure to.\n", r.Bounds.Depth)
		} else if f.PossibleIn > 0 {
			fmt.Fprintf(w, "A schedule of length %d may do the same, but is not sure to; --depth %[1]d finds it.\n", f.PossibleIn)
		}
		fmt.Fprintf(w, "Saved as %s\n\n", f.File)
	}
	fmt.Fprintln(w, r.ending())
	var profiles []string
	for _, p := range r.Profiles {
		profiles = append(profiles, fmt.Sprintf("Kafka %s, ELR %s", p.Kafka, onOrOff(p.ELR)))
	}
	fmt.Fprintf(w, "  Model:   %s\n", strings.Join(profiles, "; "))
	if r.Bounds.Flipped != "" {
		fmt.Fprintf(w, "  Flipped: %s\n", r.Bounds.Flipped)
	}
	fmt.Fprintf(w, "  Bounds:  --faults %s --max-down %d --max-cut %d --acks %s\n",
		strings.Join(text.Strings(r.Faults), ","), r.Bounds.MaxDown, r.Bounds.MaxCut, strings.Join(r.Bounds.Acks, ","))
	if script := r.Goal.Script(); script != "" {
		fmt.Fprintf(w, "  Client:  %s\n", script)
	}
	fmt.Fprintf(w, "  Covered: depth %d, partition layouts %d, states %d, steps %d, in %s\n", r.Depth, r.Layouts, r.States, r.Steps, r.took.Round(time.Millisecond))
	for _, gap := range r.Gaps {
		fmt.Fprintf(w, "  Not followed past %d of the steps: %s\n", gap.Steps, gap.Reason)
	}
}

func (r *Report) ending() string {
	verb := "reaches " + string(r.Goal)
	if r.Goal == "" && len(r.Findings) == 0 {
		verb = "tells the versions apart"
	} else if r.Goal == "" {
		verb = "shows another kind of difference"
	}
	none := fmt.Sprintf("No schedule of length %d or less %s in the model.", r.Depth, verb)
	switch {
	case r.Layouts == 0:
		return "Nothing was searched: the model has no word on this configuration."
	case r.Ending == explore.MemoryLimit:
		return fmt.Sprintf("Stopped at the memory limit of %s: raise --max-memory, or allow fewer faults. %s", units.BytesSize(float64(r.Bounds.MaxBytes)), none)
	case r.Ending == explore.Interrupted:
		return "Interrupted. " + none
	case r.Ending == explore.Exhausted:
		return none + " Longer ones reach no new state, so none of any length does."
	case r.Ending == explore.Found && r.Goal == "":
		return "Every kind of difference was found."
	}
	return none
}

// PrintConfirmations says what real Kafka made of each finding that was played.
func (r *Report) PrintConfirmations(w io.Writer) {
	for _, f := range r.Findings {
		switch {
		case f.Confirmed == nil:
		case *f.Confirmed:
			fmt.Fprintf(w, "Confirmed on real Kafka: %s\n", f.File)
		default:
			fmt.Fprintf(w, "Not confirmed on real Kafka: %s\n", f.File)
		}
	}
}

// onOrOff words an ELR setting as --elr takes it.
func onOrOff(elr bool) string {
	if elr {
		return "on"
	}
	return "off"
}
