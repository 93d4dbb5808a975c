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

// Cause is one reason for which a run did not pass.
type Cause struct {
	// Step is where to look; NoStep if the cause is in none.
	Step    int      `json:"step"`
	Heading string   `json:"heading"`
	Details []Detail `json:"details"`
}

// NoStep is the step of what belongs to the whole run.
const NoStep = -1

// Detail is a labelled value.
type Detail struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

const maxCauses = 6

// Causes returns why a run did not pass: its divergence first, then the checks, claims and guarantees that it missed.
func Causes(run *verdict.Run) []Cause {
	if !Troubled(run) {
		return nil
	}
	var causes []Cause
	if run.Divergence != nil {
		causes = append(causes, divergenceCause(run))
	}
	causes = append(causes, harmCauses(run)...)
	if t := run.Trace; t != nil && t.Ending.Kind == trace.Stuck {
		last := len(t.Steps) - 1
		causes = append(causes, Cause{last, "Kafka got stuck at " + stepName(run, last), []Detail{{"Why", t.Ending.Reason}}})
	}
	explained := map[string]bool{}
	for _, step := range run.Steps {
		for _, check := range step.Checks {
			if check.Fails || check.Status == verdict.Undecided {
				causes = append(causes, checkCause(run, step, check))
				explained[check.Claim] = true
			}
		}
		if step.Agreement == verdict.Unmodelled && run.Outcome == verdict.NotModelled && len(causes) == 0 {
			causes = append(causes, Cause{step.Number, "Not modelled at " + stepName(run, step.Number), []Detail{{"Why", step.Reason}}})
		}
	}
	for _, claim := range run.Claims {
		if Surprising(claim) && !explained[claim.ID] {
			cause := Cause{NoStep, "Claim " + claim.ID + " did not get its recorded verdict", []Detail{
				{"Claim", claim.Text}, {"Recorded", string(claim.Recorded)}, {"Verdict", string(claim.Verdict)},
			}}
			if len(claim.Steps) > 0 {
				cause.Step = claim.Steps[0]
			}
			causes = append(causes, cause)
		}
	}
	for _, v := range Violations(run) {
		if v.fails() {
			causes = append(causes, Cause{v.Step, v.Label, []Detail{{"Why", v.Text}}})
		}
	}
	if more := len(causes) - maxCauses; more > 1 {
		causes = append(causes[:maxCauses], Cause{Step: NoStep, Heading: fmt.Sprintf("%d more are in report.json", more)})
	}
	return causes
}

// Surprising reports whether a claim was tested and got another verdict than the scenario records.
func Surprising(claim verdict.Claim) bool {
	return claim.Verdict != scenario.Untested && claim.Recorded != "" && claim.Verdict != claim.Recorded
}

func divergenceCause(run *verdict.Run) Cause {
	d := run.Divergence
	cause := Cause{Step: d.Step, Heading: "First divergence at " + stepName(run, d.Step)}
	if d.Partition.Topic != "" {
		cause.Details = append(cause.Details, Detail{"Partition", d.Partition.String()})
	}
	cause.Details = append(cause.Details, Detail{"Model", d.Predicted}, Detail{"Observed", d.Observed})
	if d.Rule == "" {
		return cause
	}
	rule := d.Rule
	if step := stepAt(run, d.Step); step != nil {
		for _, t := range step.Transitions {
			if t.Rule == d.Rule && (t.Partition == d.Partition || rule == d.Rule) {
				rule = d.Rule + ": " + t.Sentence
			}
		}
	}
	cause.Details = append(cause.Details, Detail{"Rule", rule})
	return cause
}

func checkCause(run *verdict.Run, step verdict.Step, check verdict.Check) Cause {
	key := check.Key
	if check.Subject != "" {
		key += " of " + check.Subject
	}
	got := "Observed"
	if run.Simulated {
		got = "Model"
	}
	heading := "Missed expectation at "
	switch check.Status {
	case verdict.Unmeasured:
		heading = "Nothing to measure at "
	case verdict.Undecided:
		heading = "May or may not hold at "
	case verdict.Held, verdict.Missed, verdict.Unchecked:
	}
	cause := Cause{step.Number, heading + stepName(run, step.Number), []Detail{
		{"Check", key}, {"Expected", check.Expected}, {got, check.Observed},
	}}
	if i := slices.IndexFunc(run.Claims, func(c verdict.Claim) bool { return c.ID == check.Claim }); i >= 0 {
		cause.Details = append(cause.Details, Detail{"Claim", run.Claims[i].ID + ": " + run.Claims[i].Text})
	}
	if check.Line > 0 && run.Source != nil && run.Source.File != "" {
		cause.Details = append(cause.Details, Detail{"Where", fmt.Sprintf("%s:%d", run.Source.File, check.Line)})
	}
	return cause
}

// String returns the cause as plain lines.
func (c Cause) String() string {
	var text strings.Builder
	text.WriteString(words.Line(c.Heading) + "\n")
	for _, d := range c.Details {
		fmt.Fprintf(&text, "  %-10s %s\n", d.Label+":", words.Line(d.Value))
	}
	return text.String()
}

func stepAt(run *verdict.Run, number int) *verdict.Step {
	if number < 0 || number >= len(run.Steps) {
		return nil
	}
	return &run.Steps[number]
}

func stepName(run *verdict.Run, number int) string {
	if step := stepAt(run, number); step != nil {
		return fmt.Sprintf("step %d (%s)", number, step.Text)
	}
	return fmt.Sprintf("step %d", number)
}

// StepMarks returns the sign of each step of a run. No step that comes to harm has a tick, whether or not the harm fails the run.
func StepMarks(run *verdict.Run) []string {
	marks := make([]string, len(run.Steps))
	for i, step := range run.Steps {
		if marks[i] = StepMark(step); marks[i] == Mark(verdict.Passed) && slices.ContainsFunc(step.Checks, func(c verdict.Check) bool { return c.Status == verdict.Missed }) {
			marks[i] = Fact{Status: verdict.Missed}.Mark()
		}
	}
	for number, harms := range StepHarm(run) {
		switch {
		case run.Steps[number].Agreement == verdict.Diverges:
		case slices.ContainsFunc(harms, Item.fails):
			marks[number] = Mark(verdict.Failed)
		case marks[number] != Mark(verdict.Failed):
			marks[number] = "!"
		}
	}
	return marks
}

// Opening returns the step at which a run is best first looked at.
func Opening(run *verdict.Run) int {
	steps := causeSteps(run)
	// A drill's expectations come at its end, long after the fault that they miss by.
	if i := slices.IndexFunc(ClientItems(run), Item.fails); i >= 0 && run.Drill != nil && run.Divergence == nil {
		return ClientItems(run)[i].Step
	}
	if run.Incomplete() {
		for _, item := range Coverage(run) {
			steps = append(steps, item.Step)
		}
	}
	for _, item := range Violations(run) {
		steps = append(steps, item.Step)
	}
	if i := slices.IndexFunc(steps, func(step int) bool { return step > 0 }); i >= 0 {
		return steps[i]
	}
	return 0
}

// causeSteps returns the steps that explain why a run did not pass.
func causeSteps(run *verdict.Run) (steps []int) {
	for _, cause := range Causes(run) {
		steps = append(steps, cause.Step)
	}
	if run.Trace == nil {
		return steps
	}
	for number, step := range run.Trace.Steps {
		if run.Outcome == verdict.Inconclusive && (len(step.Troubles) > 0 || number < len(run.Steps) && run.Steps[number].Agreement == verdict.NotJudged) {
			steps = append(steps, number)
			break
		}
	}
	if run.Trace.Ending.Kind != trace.Completed {
		steps = append(steps, len(run.Trace.Steps)-1)
	}
	return steps
}

// StepMark is the sign of a step as it ends, before the run's guarantees are known.
func StepMark(step verdict.Step) string {
	switch {
	case step.Agreement == verdict.Diverges:
		return "≠"
	case slices.ContainsFunc(step.Checks, func(c verdict.Check) bool { return c.Fails }), step.Fails():
		return "✗"
	case harmGist(step.Harm) != "":
		return "!"
	case undecided(step):
		return "?"
	case step.Agreement == verdict.Agrees, step.Agreement == verdict.Predicted:
		return "✓"
	case step.Agreement == verdict.NotRun:
		return "–"
	}
	return "?"
}

// StepRemark says why a step was not compared with the model. It is empty for one that was.
func StepRemark(step verdict.Step) string {
	switch step.Agreement {
	case verdict.Agrees, verdict.Predicted, verdict.Diverges:
		return ""
	case verdict.Unmodelled:
		if step.Predicted != nil && step.Observed != nil && len(step.Predicted.Partitions) > 0 {
			return fmt.Sprintf("judged for %s of %s: %s", text.Number(len(step.Predicted.Partitions)), text.Count(len(step.Observed.Partitions), "partition"), step.Reason)
		}
	case verdict.NotJudged, verdict.NotRun:
	}
	if step.Reason == "" {
		return words.Name(step.Agreement)
	}
	return words.Name(step.Agreement) + ": " + step.Reason
}
