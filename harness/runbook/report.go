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
	"time"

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
	Unchecked    Result = "unchecked"    // it ran, but has no output block and no expectation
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
	// Reason says why the block did not pass, and ReasonLine where. Evidence is what the cluster showed then.
	Reason     string   `json:"reason,omitempty"`
	ReasonLine int      `json:"reason_line,omitempty"`
	Evidence   []string `json:"evidence,omitempty"`
}

// end keeps the first reason that it is given.
func (b *BlockResult) end(result Result, line int, reason string) {
	if b.Result == Passed {
		b.Result, b.ReasonLine, b.Reason = result, line, reason
	}
}

// Writes is how the background writes fared.
type Writes struct {
	// Down is how long at least one partition acknowledged nothing, and Longest the longest such stretch.
	Down    time.Duration `json:"down"`
	Longest time.Duration `json:"longest"`
	// DownIn shares Down out among the stages.
	DownIn       map[Stage]time.Duration `json:"down_in"`
	Acknowledged int64                   `json:"acknowledged"`
	// Failed counts the records that were refused or got no answer, and Lost the acknowledged ones that are gone.
	Failed int64 `json:"failed"`
	Lost   int64 `json:"lost"`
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
	run.Command = strings.Replace(run.Command, "highwater run ", "highwater rehearse ", 1)
	report := &Report{
		Format: 1, File: b.File, Name: b.Name, Title: b.Title, Kafka: run.Kafka, Outcome: run.Outcome, Summary: run.Summary,
		Complete: run.Complete, Coverage: run.Coverage,
		Stages: map[Stage]Result{}, Writes: writesOf(run.Audit, blocks), Blocks: blocks, NotRun: b.NotRun, Run: run,
	}
	for _, stage := range stages {
		report.Stages[stage] = stageResult(stage, blocks)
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

func writesOf(audit *trace.Audit, blocks []BlockResult) *Writes {
	if audit == nil || len(audit.Loads) == 0 {
		return nil
	}
	writes := &Writes{DownIn: map[Stage]time.Duration{}}
	var outages []trace.Interval
	for _, load := range audit.Loads {
		writes.Acknowledged += load.Acknowledged
		writes.Failed += load.Refused + load.Unknown
		writes.Lost += load.Lost
		for _, outage := range load.Outages {
			outages = append(outages, outage.Interval)
		}
	}
	for _, outage := range merge(outages) {
		writes.Down, writes.Longest = writes.Down+outage.To-outage.From, max(writes.Longest, outage.To-outage.From)
		// A moment belongs to the last block that had begun by then.
		for _, block := range slices.Backward(blocks) {
			if from := max(outage.From, block.From); block.To > 0 && from < outage.To {
				writes.DownIn[block.Stage] += outage.To - from
				outage.To = from
			}
		}
	}
	return writes
}

// merge joins intervals that overlap, so that partitions which are down together count once.
func merge(intervals []trace.Interval) []trace.Interval {
	slices.SortFunc(intervals, func(a, b trace.Interval) int { return cmp.Compare(a.From, b.From) })
	var merged []trace.Interval
	for _, next := range intervals {
		if last := len(merged) - 1; last >= 0 && next.From <= merged[last].To {
			merged[last].To = max(merged[last].To, next.To)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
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
