// Package check says what a checker is: something that reads a trace, and returns what it found and what it covered.
// The checkers are in the packages below this one, and the judge runs them all.
package check

import (
	"fmt"
	"slices"
	"time"

	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// Checker judges one side of a run. For each step it gets Begin, then the events and probes in their order, then End.
type Checker interface {
	Begin(number int, step scenario.Step, recorded trace.Step)
	// Event gets the step's remaining events, and judges the first. The Run does not have it yet.
	Event(events []trace.Event)
	// Rest gets the end of the step's wait, and then each probe taken while an expectation is held.
	// Probe may be nil, and settled says whether Kafka's timers were waited for.
	Rest(at trace.Time, probe *trace.Probe, settled bool)
	// Supply adds what only this checker knows to the facts that the step's expectations are checked against.
	Supply(facts *expect.Facts)
	End() Findings
	// Violations returns those that the steps so far have shown.
	Violations() []verdict.Violation
	// Finish gets the audit, or nil if the run did not get that far.
	Finish(audit *trace.Audit) Report
}

// Findings is what a checker has to say of one step.
type Findings struct {
	// Divergence is set in the step in which Kafka first did what the checker does not allow.
	Divergence *Divergence
	// Delay is set if the step took too long to be played as it is written. It can excuse what goes wrong afterwards.
	Delay *trace.Trouble
	// Gap says why some of the step was not judged, and GapIn lists the partitions concerned. It is nil if all are.
	Gap   string
	GapIn []scenario.Partition
	// Predicted is the checker's own picture of the step's end, and Notes the rules behind it, for the nodes and then each partition.
	Predicted *verdict.Picture
	Notes     [][]verdict.Transition
}

// Divergence is something that Kafka did and a checker does not allow.
type Divergence struct {
	verdict.Divergence
	// Silence is set if it is the fence or the eviction of a broker that no step had touched.
	Silence bool
}

// Report is what a checker has to say of a whole run.
type Report struct {
	// Coverage is empty if the checker does not apply.
	Coverage   []verdict.Coverage
	Violations []verdict.Violation
	Clients    []verdict.Client
	Inputs     *verdict.Inputs
	// Audit is the fate of every record, if the checker has worked that out.
	Audit *trace.Audit
}

// Run is what the trace has said so far. The judge keeps it, and the checkers read it.
type Run struct {
	Scenario *scenario.Scenario
	Setup    trace.Setup
	Facts    *trace.Cluster
	// History is at least what the steps so far have recorded.
	History history.History
	// writes lists the produce steps that were aimed at each partition, in order.
	writes map[scenario.Partition][]int
	// tombstoneLives has, for each topic that is compacted or once was, the shortest delete.retention.ms that it has had.
	tombstoneLives map[string]time.Duration
}

// NewRun returns a run whose nodes have just been started.
func NewRun(s *scenario.Scenario, setup trace.Setup) *Run {
	return &Run{Scenario: s, Setup: setup, Facts: trace.NewCluster(setup), writes: map[scenario.Partition][]int{},
		tombstoneLives: map[string]time.Duration{}}
}

// Apply adds an event of the step with this number.
func (r *Run) Apply(number int, e trace.Event) {
	r.Facts.Apply(e)
	r.noteCompaction(e)
	if e.Request != nil && e.Request.Produce != nil {
		r.writes[e.Request.Partition] = append(r.writes[e.Request.Partition], number)
	}
}

// StepsIn returns the produce steps whose writes a log holds, in its order.
func (r *Run) StepsIn(p scenario.Partition, log ...trace.Span) []int {
	var steps []int
	for _, span := range log {
		if span.Through != 0 {
			first, _ := slices.BinarySearch(r.writes[p], span.Step)
			end, _ := slices.BinarySearch(r.writes[p], span.Through+1)
			steps = append(steps, r.writes[p][first:max(first, end)]...)
		} else if span.Step != 0 {
			steps = append(steps, span.Step)
		}
	}
	return steps
}

// LogStart returns the offset below which retention or a client has deleted a replica's records.
func (r *Run) LogStart(replica trace.ReplicaProbe) int64 {
	switch {
	case r.Setup.Revision > 0 && replica.Answer != nil:
		return replica.Answer.Start
	case len(replica.Log) > 0:
		return replica.Log[0].Offset
	}
	return replica.LEO()
}

// Clock words a moment of the run.
func Clock(t trace.Time) string { return fmt.Sprintf("%.2f s", t.Seconds()) }
