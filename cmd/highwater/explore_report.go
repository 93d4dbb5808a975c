package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/go-units"

	"highwater/model/explore"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// searchReport is what a search of the model prints, as text or as JSON.
type searchReport struct {
	Scenario string          `json:"scenario"`
	Goal     string          `json:"goal,omitempty"`
	Profiles []searchProfile `json:"profiles"`
	Bounds   searchBounds    `json:"bounds"`
	*explore.Result
	Findings []searchFinding `json:"findings"`

	took time.Duration
}

type searchProfile struct {
	Kafka scenario.Version `json:"kafka"`
	ELR   bool             `json:"elr"`
}

type searchBounds struct {
	Depth    int      `json:"depth"`
	MaxDown  int      `json:"max_down"`
	MaxCut   int      `json:"max_cut"`
	Acks     []string `json:"acks"`
	MaxBytes int64    `json:"max_bytes"`
	Protocol int      `json:"protocol,omitempty"`
	Flipped  string   `json:"flipped_rule,omitempty"`
}

type searchFinding struct {
	explore.Finding
	File  string   `json:"file"`
	Steps []string `json:"steps"`
	// Confirmed is nil unless the finding was played on real Kafka.
	Confirmed *bool       `json:"confirmed,omitempty"`
	Runs      []searchRun `json:"runs,omitempty"`
}

type searchRun struct {
	ID      string          `json:"id"`
	Outcome verdict.Outcome `json:"outcome"`
	Summary string          `json:"summary"`
}

// elrFlag is empty where the version's default is what was searched.
func (p searchProfile) elrFlag() string {
	if p.ELR == p.Kafka.ELRByDefault() {
		return ""
	}
	return onOrOff(p.ELR)
}

func (c *exploreCommand) newSearchReport(s *scenario.Scenario, profiles []scenario.Profile, result *explore.Result, took time.Duration) *searchReport {
	r := &searchReport{Scenario: s.Name, Goal: c.goal, Result: result, Findings: []searchFinding{}, took: took, Bounds: searchBounds{
		Depth: c.bounds.Depth, MaxDown: c.bounds.MaxDown, MaxCut: c.bounds.MaxCut, MaxBytes: c.bounds.MaxBytes, Protocol: c.bounds.Protocol, Flipped: c.rule,
	}}
	for _, acks := range c.bounds.Acks {
		r.Bounds.Acks = append(r.Bounds.Acks, acks.String())
	}
	for _, profile := range profiles {
		r.Profiles = append(r.Profiles, searchProfile(profile))
	}
	for i, found := range result.Findings {
		finding := searchFinding{Finding: found, File: filepath.Join(c.dir, findingFiles[i])}
		for _, step := range found.Scenario.Steps {
			if finding.Steps = append(finding.Steps, step.String()); step.NoSettle {
				finding.Steps[len(finding.Steps)-1] += ", without settling"
			}
		}
		r.Findings = append(r.Findings, finding)
	}
	return r
}

func (r *searchReport) exitCode() int {
	switch {
	case len(r.Findings) > 0:
		return verdict.ExitFailed
	case r.Ending == explore.MemoryLimit:
		return verdict.ExitInconclusive
	case r.Layouts == 0:
		return verdict.ExitNothingShown
	}
	return verdict.ExitOK
}

func (r *searchReport) printSearch(w io.Writer) {
	for _, f := range r.Findings {
		surely := "in every outcome that the model allows"
		if !f.Certain {
			surely = "but only as one outcome of several: real Kafka may go another way"
		}
		fmt.Fprintf(w, "%s\nThe schedule that leads there, %s:\n", f.Summary, surely)
		for i, step := range f.Steps {
			fmt.Fprintf(w, "%3d. %s\n", i+1, step)
		}
		if !f.Certain && explore.Goal(r.Goal).Script() == "" && r.Ending != explore.MemoryLimit && r.Ending != explore.Interrupted {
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
		strings.Join(texts(r.Faults), ","), r.Bounds.MaxDown, r.Bounds.MaxCut, strings.Join(r.Bounds.Acks, ","))
	if script := explore.Goal(r.Goal).Script(); script != "" {
		fmt.Fprintf(w, "  Client:  %s\n", script)
	}
	fmt.Fprintf(w, "  Covered: depth %d, partition layouts %d, states %d, steps %d, in %s\n", r.Depth, r.Layouts, r.States, r.Steps, r.took.Round(time.Millisecond))
	for _, gap := range r.Gaps {
		fmt.Fprintf(w, "  Not followed past %d of the steps: %s\n", gap.Steps, gap.Reason)
	}
}

func (r *searchReport) ending() string {
	verb := "reaches " + r.Goal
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

func (r *searchReport) printConfirmations(w io.Writer) {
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
