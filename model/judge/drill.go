package judge

import (
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// addDrill gives each fault of a drill its row. One that showed nothing is a gap.
func addDrill(run *verdict.Run, t *trace.Trace) {
	coverage := verdict.Coverage{Checker: verdict.DrillChecker, Of: int64(len(t.Drill.Faults)), Gaps: []verdict.Gap{}}
	for _, fault := range t.Drill.Faults {
		row := verdict.DrillRow{DrillFault: fault}
		if fault.First > 0 {
			fillRow(&row, run, t)
		}
		if run.Drill = append(run.Drill, row); fault.NotShown == "" {
			coverage.Judged++
			continue
		}
		gap := verdict.Gap{Step: fault.First, Through: fault.Last, Reason: fault.Name + ": " + fault.NotShown}
		if fault.First == 0 {
			gap.Step, gap.Through = max(len(t.Steps)-1, 0), max(len(t.Steps)-1, 0)
		}
		coverage.Gaps = append(coverage.Gaps, gap)
	}
	run.Coverage, run.Complete = append(run.Coverage, coverage), run.Complete && len(coverage.Gaps) == 0
}

func fillRow(row *verdict.DrillRow, run *verdict.Run, t *trace.Trace) {
	name, steps := t.Drill.App, t.Steps[row.First:row.Last+1]
	row.Exited = slices.ContainsFunc(steps, func(step trace.Step) bool {
		return slices.ContainsFunc(step.AppEnds, func(end trace.AppEnd) bool { return end.Name == name && end.Status != 0 })
	})
	i := slices.IndexFunc(run.Clients, func(c verdict.Client) bool { return c.App && c.Name == name })
	if i < 0 {
		return
	}
	for _, finding := range run.Clients[i].Findings {
		count := map[verdict.AnomalyKind]*int64{
			verdict.Lost: &row.Lost, verdict.Duplicated: &row.Duplicated, verdict.SkippedRecords: &row.Skipped,
			verdict.AbortedRead: &row.Torn, verdict.Torn: &row.Torn, verdict.Hanging: &row.Torn,
		}[finding.Kind]
		if count != nil && row.First <= finding.Step && finding.Step <= row.Last {
			*count += finding.Records
		}
	}
	from, to, audited := t.Steps[row.First-1].To, steps[len(steps)-1].To, run.Audit.Clients[i]
	for _, slice := range audited.Series {
		if from <= slice.At && slice.At < to {
			row.Acknowledged += slice.Acknowledged
		}
	}
	for _, outage := range audited.Outages {
		if from < outage.To && outage.To <= to {
			row.Outage = max(row.Outage, outage.To-outage.From)
		}
	}
}

// drillFailure says what a drill forbids and its app has come to, or is empty. A drill that is played to its end expects that in a step too.
func drillFailure(run *verdict.Run, drill *trace.Drill) string {
	for _, client := range run.Clients {
		if drill == nil || !client.App || client.Name != drill.App {
			continue
		}
		counts := map[scenario.Figure]int64{scenario.FigureLost: client.Lost, scenario.FigureDuplicated: client.Duplicated, scenario.FigureSkipped: client.Skipped}
		for _, figure := range drill.Forbidden {
			if counts[figure] > 0 {
				return fmt.Sprintf("The drill ended early, and by then %s had %s %s.", client.Title(), figure, text.Count(counts[figure], "record"))
			}
		}
	}
	return ""
}
