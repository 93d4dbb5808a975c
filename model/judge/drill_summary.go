package judge

import (
	"cmp"
	"fmt"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// drillFigures adds up the harm that a drill's app and its inputs came to.
func drillFigures(run *verdict.Run, drill *trace.Drill) map[scenario.Figure]int64 {
	inputs := cmp.Or(run.Inputs, &verdict.Inputs{})
	counts := map[scenario.Figure]int64{scenario.FigureMissing: inputs.Missing, scenario.FigureRepeated: inputs.Repeated}
	for _, client := range run.Clients {
		if drill.Covers(client.Client) {
			counts[scenario.FigureAcknowledged] += client.Acknowledged
			counts[scenario.FigureLost] += client.Lost
			counts[scenario.FigureDuplicated] += client.Duplicated
			counts[scenario.FigureSkipped] += client.Skipped
			counts[scenario.FigureAbandoned] += client.Abandoned
		}
	}
	return counts
}

// drillFailure says what a drill forbids and its app has come to, or is empty. A drill that is played to its end expects that in a step too.
func drillFailure(run *verdict.Run, drill *trace.Drill) string {
	if drill == nil {
		return ""
	}
	counts := drillFigures(run, drill)
	for _, figure := range drill.Forbidden {
		if counts[figure] > 0 {
			return fmt.Sprintf("The drill ended early, and by then had found %s %s.", text.Number(counts[figure]), figure)
		}
	}
	return ""
}

// drillSummary puts what was seen of the app before the run's own verdict. Earlier revisions did not look for all of that.
func drillSummary(run *verdict.Run, drill *trace.Drill) string {
	if run.Setup.Revision < 4 || run.Outcome != verdict.Passed && run.Outcome != verdict.Failed {
		return run.Summary
	}
	counts, played, stalls := drillFigures(run, drill), 0, 0
	for _, row := range run.Drill {
		if row.NotShown == "" {
			played++
		}
		if row.Stalled {
			stalls++
		}
	}
	faults := "through " + text.Count(played, "fault")
	if stalls > 0 {
		faults += fmt.Sprintf(", after %d of which its work stalled", stalls)
	}
	var seen string
	switch in := run.Inputs; {
	case run.Unchecked != "" && run.Outcome == verdict.Passed:
		return "The work was not checked: " + run.Unchecked + "."
	case played == 0:
		return run.Summary
	case in != nil && in.Unchecked == "" && (run.Unchecked == "" || in.Missing+in.Repeated > 0):
		seen = fmt.Sprintf("%s: of %s, %s missing and %s repeated, %s.",
			capitalised(cmp.Or(string(in.Seen), "stalls")), text.Count(in.Fed, "input"), text.Number(in.Missing), text.Number(in.Repeated), faults)
	case run.Unchecked != "":
		seen = "The work was not checked: " + run.Unchecked + "."
	default:
		seen = describeWire(counts, drill.WireOnly, faults)
	}
	if run.Outcome == verdict.Passed && run.Complete {
		return seen
	}
	return seen + " " + run.Summary
}

func describeWire(counts map[scenario.Figure]int64, wireOnly bool, faults string) string {
	gone := counts[scenario.FigureLost] + counts[scenario.FigureAbandoned] + counts[scenario.FigureSkipped]
	seen := capitalised(string(verdict.DeliveryOf(gone, counts[scenario.FigureDuplicated]))) + ", as far as the wire shows"
	if wireOnly {
		seen += " (--wire-only: the work was not checked)"
	}
	var parts []string
	for _, figure := range []scenario.Figure{scenario.FigureLost, scenario.FigureAbandoned, scenario.FigureSkipped, scenario.FigureDuplicated} {
		if counts[figure] > 0 {
			parts = append(parts, text.Number(counts[figure])+" "+string(figure))
		}
	}
	harm := cmp.Or(strings.Join(parts, ", "), "none harmed")
	return fmt.Sprintf("%s: %s acknowledged, %s, %s.", seen, text.Count(counts[scenario.FigureAcknowledged], "record"), harm, faults)
}

func capitalised(words string) string { return strings.ToUpper(words[:1]) + words[1:] }
