package digest

import (
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/verdict"
	"highwater/reports/internal/words"
)

const allowedMark = "·"

// Way is a finding that follows one input.
type Way struct {
	Cause  string             `json:"cause"`
	Input  int64              `json:"input,string"`
	Points []verdict.Waypoint `json:"points"`
	Cure   string             `json:"cure,omitempty"`
}

func findingItem(f verdict.Finding) Item {
	label := words.Name(f.Kind)
	if f.Topic != "" {
		label += " (" + text.Clip(words.Line(f.Topic), 60) + ")"
	}
	mark, parts := "✗", []string{f.Cause}
	if f.Allowed {
		mark, label = allowedMark, label+", allowed"
	}
	var parted *Way
	if f.Way != nil {
		parted = &Way{f.Cause, f.Input, f.Way, f.Cure}
		way := make([]string, len(f.Way))
		for i, point := range f.Way {
			if way[i] = words.Line(point.What); i < len(way)-1 && (i == 0 || point.Step != f.Way[i-1].Step) {
				way[i] += fmt.Sprintf(" (step %d)", point.Step)
			}
		}
		parts = append(parts, fmt.Sprintf("Input %d: %s.", f.Input, strings.Join(way, " → ")))
	}
	return Item{Mark: mark, Label: label, Text: strings.TrimSpace(strings.Join(append(parts, f.Cure), " ")), Step: f.Step, Way: parted}
}

// inputItems tells one input's way for each cause, and gives each cure once.
func inputItems(in *verdict.Inputs) []Item {
	if in == nil {
		return nil
	}
	figures := fmt.Sprintf("%s fed, %s missing, %s repeated.", text.Number(in.Fed), text.Number(in.Missing), text.Number(in.Repeated))
	if in.Unchecked != "" {
		figures = fmt.Sprintf("%s fed, and not followed: %s.", text.Number(in.Fed), in.Unchecked)
	}
	items := []Item{{Mark: "·", Label: "inputs", Text: words.Line(strings.Join(append([]string{figures}, in.Learned...), " "))}}
	var findings []Item
	told := map[string]bool{}
	for _, f := range in.Findings {
		if told[f.Cure] {
			f.Cause, f.Way, f.Cure = fmt.Sprintf("At step %d, %s Input %d is one.", f.Step, f.Cause, f.Input), nil, ""
		}
		told[f.Cure], findings = f.Cure != "", append(findings, findingItem(f))
	}
	return append(items, shorten(findings)...)
}

type drillColumn struct {
	heading string
	shown   bool
	of      func(verdict.DrillRow) int64
}

// drillColumns are those of the inputs where ids were followed, and otherwise those of the wire. Either way, no harm goes unshown.
func drillColumns(run *verdict.Run) []drillColumn {
	followed := run.Inputs != nil && run.Inputs.Unchecked == ""
	reads := slices.ContainsFunc(run.Clients, func(c verdict.Client) bool { return c.Commits > 0 })
	transacts := slices.ContainsFunc(run.Clients, func(c verdict.Client) bool { return c.Transactions != nil })
	columns := []drillColumn{
		{"Acknowledged", !followed, func(r verdict.DrillRow) int64 { return r.Acknowledged }},
		{"Missing", followed, func(r verdict.DrillRow) int64 { return r.Missing }},
		{"Repeated", followed, func(r verdict.DrillRow) int64 { return r.Repeated }},
		{"Lost", !followed, func(r verdict.DrillRow) int64 { return r.Lost }},
		{"Duplicated", !followed, func(r verdict.DrillRow) int64 { return r.Duplicated }},
		{"Abandoned", false, func(r verdict.DrillRow) int64 { return r.Abandoned }},
		{"Skipped", reads && !followed, func(r verdict.DrillRow) int64 { return r.Skipped }},
		{"Torn", transacts, func(r verdict.DrillRow) int64 { return r.Torn }},
	}
	return slices.DeleteFunc(columns, func(c drillColumn) bool {
		harm := c.heading != "Acknowledged" && slices.ContainsFunc(run.Drill, func(r verdict.DrillRow) bool { return c.of(r) > 0 })
		return !c.shown && !harm
	})
}

// DrillTable returns a row for each fault of a drill, after the headings. The first cell of each has its mark.
func DrillTable(run *verdict.Run) [][]string {
	if len(run.Drill) == 0 {
		return nil
	}
	columns, headings := drillColumns(run), []string{"Fault"}
	for _, c := range columns {
		headings = append(headings, c.heading)
	}
	rows := [][]string{append(headings, "Longest outage")}
	for _, r := range run.Drill {
		mark, name := Mark(verdict.Passed), r.Name
		switch {
		case r.Allowed:
			mark, name = allowedMark, name+" (allowed)"
		case r.Harmed():
			mark = Mark(verdict.Failed)
		case r.NotShown != "" || run.Audit == nil:
			mark = Mark(Incomplete)
		}
		if r.Exited {
			name += " (it exited)"
		}
		if r.Stalled {
			name += " (it stalled)"
		}
		row := append([]string{mark + " " + name}, slices.Repeat([]string{"–"}, len(columns)+1)...)
		if r.First > 0 && run.Audit != nil {
			for i, c := range columns {
				row[i+1] = text.Number(c.of(r))
			}
			row[len(row)-1] = words.Duration(r.Outage)
		}
		rows = append(rows, row)
	}
	return rows
}
