package digest

import (
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports/internal/words"
)

// Evidence is something in a trace that explains a step: what Kafka said in its own words, or what was measured against the machine.
type Evidence struct {
	// Step is NoStep for what belongs to the whole run.
	Step    int    `json:"step"`
	Heading string `json:"heading"`
	// Lines are quoted as they were written, apart from control characters.
	Lines []string `json:"lines,omitempty"`
}

// A quotation has this many lines, of this many characters. The node's log has the rest.
const maxQuoted, maxQuotedWidth = 30, 1000

func quote(step int, heading, message string) Evidence {
	e := Evidence{Step: step, Heading: heading}
	for line := range strings.Lines(message) {
		if len(e.Lines) == maxQuoted {
			e.Lines = append(e.Lines, "…")
			break
		}
		if line = words.Line(line); line != "" {
			e.Lines = append(e.Lines, text.Clip(line, maxQuotedWidth))
		}
	}
	return e
}

var nodeOutcomes = map[scenario.Result]string{
	scenario.ResultExited: "ended by itself", scenario.ResultNotJoined: "did not join the cluster", scenario.ResultKilled: "did not stop in time, and was killed",
	scenario.ResultUnsafe: "was not stopped, since a partition needs it",
}

// StepEvidence returns the outcomes of a step's nodes, Kafka's first explanation of each result, and the troubles of the machine.
func StepEvidence(run *verdict.Run, number int) []Evidence {
	if run.Trace == nil || number >= len(run.Trace.Steps) {
		return nil
	}
	var all []Evidence
	add := func(heading, message string) {
		// A node that exits as it starts is reported twice: as a crash, and as the start's outcome.
		if i := slices.IndexFunc(all, func(e Evidence) bool { return e.Heading == heading }); i < 0 {
			all = append(all, quote(number, heading, message))
		} else if all[i].Lines == nil {
			all[i] = quote(number, heading, message)
		}
	}
	node := func(id trace.NodeID, result scenario.Result, message string) {
		outcome, ok := nodeOutcomes[result]
		if !ok {
			outcome = "had the result " + string(result)
		}
		add("Node "+scenario.NodeName(id)+" "+outcome, message)
	}
	step := run.Trace.Steps[number]
	for _, e := range step.Events {
		switch {
		case e.Crashed != nil:
			node(e.Crashed.Node, scenario.ResultExited, e.Crashed.Message)
		case e.Reply != nil && e.Reply.Node != nil && e.Reply.Result != scenario.ResultOK:
			node(*e.Reply.Node, e.Reply.Result, e.Reply.Message)
		case e.Reply != nil && e.Reply.Client != nil && e.Reply.Message != "":
			add(fmt.Sprintf("Result %s of %s", e.Reply.Result, words.Line(*e.Reply.Client)), e.Reply.Message)
		case e.Reply != nil && e.Reply.Message != "":
			add("Result "+string(e.Reply.Result), e.Reply.Message)
		}
	}
	for i, trouble := range step.Troubles {
		if i == maxNamed {
			return append(all, quote(number, fmt.Sprintf("Trouble with the machine: %d more are in the trace", len(step.Troubles)-i), ""))
		}
		all = append(all, quote(number, "Trouble with the machine: "+trouble.Detail, ""))
	}
	return all
}

// GroupEvidence returns Kafka's reason for each consumer group that could not join.
func GroupEvidence(run *verdict.Run) []Evidence {
	if run.Audit == nil {
		return nil
	}
	var all []Evidence
	for _, load := range run.Audit.Loads {
		if load.Group != nil && load.Group.Error != "" {
			all = append(all, quote(NoStep, "The consumer group of load "+load.Name+" could not join", load.Group.Error))
		}
	}
	return all
}

// AllEvidence returns the evidence of every step, and then that of the groups.
func AllEvidence(run *verdict.Run) []Evidence {
	var all []Evidence
	for number := range run.Steps {
		all = append(all, StepEvidence(run, number)...)
	}
	return append(all, GroupEvidence(run)...)
}

// Title is the heading with its step.
func (e Evidence) Title() string {
	if e.Step == NoStep {
		return e.Heading
	}
	return fmt.Sprintf("Step %d: %s", e.Step, e.Heading)
}

// KeyEvidence returns what explains a run that did not pass: that of the steps with a cause, and of the groups.
func KeyEvidence(run *verdict.Run) []Evidence {
	if !Troubled(run) || run.Trace == nil {
		return nil
	}
	steps := causeSteps(run)
	return slices.DeleteFunc(AllEvidence(run), func(e Evidence) bool { return e.Step != NoStep && !slices.Contains(steps, e.Step) })
}
