package runbook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Result is how a block or a stage came out.
type Result string

// The results. Only a stage is Unchecked or Absent.
const (
	Passed       Result = "passed"
	Failed       Result = "failed"
	Inconclusive Result = "inconclusive" // the machine or an interruption got in the way
	NotReached   Result = "not_reached"  // an earlier block ended the rehearsal
	Unchecked    Result = "unchecked"    // it ran, but has no output block and no expectation, or not all of it was rehearsed
	Absent       Result = "absent"       // the runbook has no such stage
)

// Report is what a rehearsal showed. It is the shape of rehearsal.json.
type Report struct {
	// Format is the version of that shape.
	Format  int              `json:"format"`
	File    string           `json:"file"`
	Name    string           `json:"name"`
	Title   string           `json:"title,omitempty"`
	Kafka   scenario.Version `json:"kafka"`
	Outcome verdict.Outcome  `json:"outcome"`
	// Complete is set if the checkers judged everything. A rehearsal that passed without it is no plain pass.
	Complete bool `json:"complete"`
	// Coverage says how much each checker judged, and what it left out.
	Coverage []verdict.Coverage `json:"coverage"`
	Summary  string             `json:"summary"`
	// Harm and Changed are empty for a runbook that has no setup.
	verdict.Page
	// Stages has all four.
	Stages map[Stage]Result `json:"stages"`
	// Writes is nil if no load ran, or if the run ended without its audit.
	Writes *Writes       `json:"writes"`
	Blocks []BlockResult `json:"blocks"`
	NotRun []int         `json:"not_run,omitempty"`

	// Run is the cluster's side of it, with the rehearsal's outcome and summary.
	Run *verdict.Run `json:"-"`
}

// BlockResult is one block, played.
type BlockResult struct {
	Block
	Result Result `json:"result"`
	trace.Interval
	// Checks counts the expectations and the lines of output blocks that held.
	Checks int `json:"checks"`
	// Exit and Output are those of a shell block that ran. Long output lacks its middle.
	Exit   *int   `json:"exit,omitempty"`
	Output string `json:"output,omitempty"`
	// State is the cluster at its end.
	State string `json:"state,omitempty"`
	// Reason says why the block did not pass, and ReasonLine where. Evidence is what the cluster showed then.
	Reason     string   `json:"reason,omitempty"`
	ReasonLine int      `json:"reason_line,omitempty"`
	Evidence   []string `json:"evidence,omitempty"`
	// Warnings are about the state in which a fix or a rollback ends.
	Warnings []string `json:"warnings,omitempty"`
	// NotRehearsed has the commands that the block came to and left out.
	NotRehearsed []Command `json:"not_rehearsed,omitempty"`
	// Doubts are the waits that had to be assumed before its faults, and a failure that may come from a command that was left out.
	Doubts []string `json:"doubts,omitempty"`

	// first and last are the numbers of its steps, or 0.
	first, last int
}

// recorded returns the blocks as a trace has them.
func recorded(results []BlockResult) (blocks []trace.Block) {
	for _, r := range results {
		block := trace.Block{
			Heading: r.Heading, Text: cmp.Or(r.Commands, strings.Join(r.Steps, "\n"), r.summary()), Output: r.Output,
			First: r.first, Last: r.last, Reached: r.Result != NotReached, Notes: slices.Clone(r.Warnings),
		}
		if r.File == "" {
			block.Line = r.Line
		}
		if r.Reason != "" {
			block.Failure = fmt.Sprintf("Line %d: %s.", r.ReasonLine, strings.TrimSuffix(r.Reason, "."))
		}
		for _, doubt := range r.Doubts {
			block.Notes = append(block.Notes, "Not proven: "+doubt+".")
		}
		for _, c := range r.NotRehearsed {
			block.Notes = append(block.Notes, fmt.Sprintf("Not rehearsed: line %d, %s: %s.", c.Line, c.Text, c.Becomes))
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// end keeps the first reason that it is given.
func (b *BlockResult) end(result Result, line int, reason string) {
	if b.Result == Passed {
		b.Result, b.ReasonLine, b.Reason = result, line, reason
	}
}

func (b *Runbook) report(blocks []BlockResult, run *verdict.Run, interrupted bool) *Report {
	if i := slices.IndexFunc(blocks, func(block BlockResult) bool { return block.Result != Passed }); i >= 0 {
		block := &blocks[i]
		if block.Result == Inconclusive && run.Trace.Ending.Kind == trace.Impossible {
			block.Result = Failed
		}
		if interrupted {
			run.Outcome, run.Summary = verdict.Interrupted, fmt.Sprintf("Interrupted at line %d.", block.Line)
		}
	}
	page := *cmp.Or(run.Page, &verdict.Page{Harm: []verdict.PageHarm{}, Changed: []string{}})
	for _, harm := range page.Harm {
		if i := run.Trace.BlockAt(harm.Step); !harm.Allowed && blocks[i].Result == Passed {
			blocks[i].Result = Failed
		}
	}
	report := &Report{
		Format: 1, File: b.File, Name: b.Name, Title: b.Title, Kafka: run.Kafka, Outcome: run.Outcome, Summary: run.Summary,
		Complete: run.Complete, Coverage: run.Coverage, Page: page,
		Stages: map[Stage]Result{}, Writes: writesOf(run.Audit, run.Steps, blocks), Blocks: blocks, NotRun: b.NotRun, Run: run,
	}
	for _, stage := range stages {
		report.Stages[stage] = stageResult(stage, blocks)
		if stage != Incident && report.Stages[stage] == Passed && page.Unproven != nil {
			report.Stages[stage] = Unchecked
		}
	}
	return report
}

func stageResult(stage Stage, blocks []BlockResult) Result {
	result := Absent
	for _, block := range blocks {
		switch {
		case block.Stage != stage:
		case block.Result != Passed:
			return block.Result
		case block.Checks > 0:
			result = Passed
		case result == Absent:
			result = Unchecked
		}
	}
	return result
}

// WriteDir writes rehearsal.json and rehearsal.txt into a folder that exists.
func (r *Report) WriteDir(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "rehearsal.json"), append(data, '\n'), 0o644),
		os.WriteFile(filepath.Join(dir, "rehearsal.txt"), []byte(r.Text()), 0o644),
	)
}
