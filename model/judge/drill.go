package judge

import (
	"cmp"
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// addDrill gives each fault of a drill its row. One that showed nothing is a gap.
func addDrill(run *verdict.Run, t *trace.Trace) {
	coverage := verdict.Coverage{Checker: verdict.DrillChecker, Of: int64(len(t.Drill.Faults)), Gaps: []verdict.Gap{}}
	fetches := fetchTimes(t)
	for _, fault := range t.Drill.Faults {
		row := verdict.DrillRow{DrillFault: fault}
		if fault.First > 0 {
			fillRow(&row, run, t)
			row.Outage = max(row.Outage, longestPause(fetches, t.Steps[row.First-1].To, t.Steps[row.Last].To))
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
	if run.Unchecked = t.Drill.Unchecked; run.Unchecked != "" {
		run.Complete = false
	}
}

func fillRow(row *verdict.DrillRow, run *verdict.Run, t *trace.Trace) {
	steps := t.Steps[row.First : row.Last+1]
	for _, step := range steps {
		row.Exited = row.Exited || slices.ContainsFunc(step.AppEnds, func(end trace.AppEnd) bool {
			return t.Drill.Covers(appNamed(end.Name)) && end.Status != 0
		})
		row.Stalled = row.Stalled || slices.ContainsFunc(step.Events, func(e trace.Event) bool {
			return e.Reply != nil && e.Reply.Result == scenario.ResultStalled
		})
	}
	findings := slices.Clone(cmp.Or(run.Inputs, &verdict.Inputs{}).Findings)
	for i, client := range run.Clients {
		if t.Drill.Covers(client.Client) {
			findings = append(findings, client.Findings...)
			addTraffic(row, run.Audit.Clients[i], t.Steps[row.First-1].To, steps[len(steps)-1].To)
		}
	}
	counts := map[verdict.AnomalyKind]*int64{
		verdict.Lost: &row.Lost, verdict.Duplicated: &row.Duplicated, verdict.SkippedRecords: &row.Skipped,
		verdict.AbortedRead: &row.Torn, verdict.Torn: &row.Torn, verdict.Hanging: &row.Torn,
		verdict.Missing: &row.Missing, verdict.Repeated: &row.Repeated, verdict.Abandoned: &row.Abandoned,
	}
	for _, finding := range findings {
		if count := counts[finding.Kind]; count != nil && row.First <= finding.Step && finding.Step <= row.Last {
			*count += finding.Records
		}
	}
}

// waivable are the findings whose figures a drill's record lists, if it forbids them.
var waivable = []verdict.AnomalyKind{verdict.Lost, verdict.Duplicated, verdict.SkippedRecords, verdict.Abandoned, verdict.Missing, verdict.Repeated}

// markAllowed tells the harm that a drill accepts from that for which it has failed.
func markAllowed(run *verdict.Run, drill *trace.Drill) {
	passed := run.Outcome == verdict.Passed
	var forbidden []int
	mark := func(findings []verdict.Finding) {
		for i, f := range findings {
			// A finding without a cure is a promise that Kafka broke.
			waived := f.Cure != "" && slices.Contains(waivable, f.Kind) && !slices.Contains(drill.Forbidden, scenario.Figure(f.Kind))
			// The drill of an earlier release lists nothing as forbidden.
			findings[i].Allowed = passed || waived && drill.Forbidden != nil
			if !findings[i].Allowed {
				forbidden = append(forbidden, f.Step)
			}
		}
	}
	mark(cmp.Or(run.Inputs, &verdict.Inputs{}).Findings)
	for _, client := range run.Clients {
		if drill.Covers(client.Client) {
			mark(client.Findings)
		}
	}
	for i, row := range run.Drill {
		failed := row.Exited || row.Stalled || slices.ContainsFunc(forbidden, func(step int) bool { return row.First <= step && step <= row.Last })
		run.Drill[i].Allowed = row.Harmed() && (passed || !failed)
	}
}

func appNamed(name string) trace.Client { return trace.Client{Load: trace.Load{Name: name}, App: true} }

func addTraffic(row *verdict.DrillRow, audited trace.Client, from, to trace.Time) {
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

// fetchTimes returns when the drill's app got records of a topic that was being fed.
func fetchTimes(t *trace.Trace) (times []trace.Time) {
	links, fed := map[int32]bool{}, false
	for _, entry := range t.History.Entries {
		switch e := entry.(type) {
		case *history.Opened:
			links[e.Link], fed = e.Role == history.App && t.Drill.Covers(appNamed(e.Name)), fed || e.Role == history.Load
		case *history.Feeding:
			fed = fed || e.Topic != ""
		case *history.Fetched:
			if fed && links[e.Link] {
				times = append(times, e.At)
			}
		}
	}
	slices.Sort(times)
	return times
}

// longestPause returns the longest stretch between two moments that has none of some times.
func longestPause(times []trace.Time, from, to trace.Time) (longest time.Duration) {
	if times == nil {
		return 0
	}
	first, _ := slices.BinarySearch(times, from)
	end, _ := slices.BinarySearch(times, to)
	for _, at := range times[first:end] {
		longest, from = max(longest, at-from), at
	}
	return max(longest, to-from)
}
