package terminal

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
	"highwater/reports/internal/words"
)

const maxTrouble = 20

// Summary prints the grid and its differences if there are several columns, then what went wrong, then the totals.
func (s *Screen) Summary(report digest.Report) {
	s.print(func(b *block) {
		if grid := digest.NewGrid(report.Runs); len(grid.Columns) > 1 {
			b.grid(grid, report.Simulated())
			b.differences(grid.Differences(), false)
		}
		if trouble := report.Trouble(); len(trouble) > 0 && len(report.Runs) > 1 {
			b.heading("Not passed, or incomplete")
			for _, run := range trouble[:min(len(trouble), maxTrouble)] {
				mark := digest.Mark(digest.Standing(run))
				b.wrap(b.paint(markStyle(mark), mark)+" ", plain, fmt.Sprintf("%s (%s): %s", run.Scenario, digest.Profile(run), run.Summary))
			}
			if more := len(trouble) - maxTrouble; more > 0 {
				b.wrap("  ", faint, fmt.Sprintf("and %d more", more))
			}
		}
		if len(report.Unreadable) > 0 {
			b.heading("Traces that could not be read")
		}
		for _, trace := range report.Unreadable {
			b.wrap(b.paint(red, "✗")+" ", plain, trace.Path+": "+trace.Reason)
		}
		if len(report.Missing) > 0 {
			b.heading("Missing")
		}
		for _, missing := range report.Missing {
			b.wrap(b.paint(yellow, "?")+" ", plain, missing)
		}
		b.WriteString("\n")
		if line := report.Totals().ClaimsLine(); line != "" {
			b.wrap("", plain, line)
		}
		total := markStyle(report.Mark())
		if report.ExitCode() != verdict.ExitOK {
			total = red
		}
		b.wrap("", total, report.Headline())
	})
}

// Comparison prints what differs between two versions.
func (s *Screen) Comparison(c digest.Comparison) {
	s.print(func(b *block) {
		b.differences(c.Differences, true)
		b.WriteString("\n")
		b.wrap("", bold, c.Headline)
		for _, left := range c.Left {
			b.wrap("", faint, left)
		}
	})
}

// Changes prints what differs from a baseline.
func (s *Screen) Changes(changes *digest.Changes) {
	if changes == nil {
		return
	}
	s.print(func(b *block) {
		b.heading(digest.ChangesHeadline(changes))
		for _, line := range digest.ChangeLines(changes) {
			kind := faint
			if line.Label == "changed" {
				kind = red
			}
			b.wrap("  "+pad(b.paint(kind, line.Label), 10), plain, line.Value)
		}
	})
}

const minLabel = 24

func (b *block) grid(grid digest.Grid, simulated bool) {
	heading := "Claims by version"
	if simulated {
		heading += " (simulated)"
	}
	b.heading(heading)
	names := versionNames(grid.Columns)
	cellWidth := 4
	for _, name := range names {
		cellWidth = max(cellWidth, len(name)+1)
	}
	perTable := (width - minLabel) / cellWidth
	for first := 0; first < len(names); first += perTable {
		end := min(first+perTable, len(names))
		labelWidth := min(48, width-(end-first)*cellWidth)
		line := func(label cell, value func(column int) cell) {
			text := b.paint(label.style, fit(label.text, labelWidth))
			for column := first; column < end; column++ {
				c := value(column)
				text += " " + pad(b.paint(c.style, c.text), cellWidth-1)
			}
			b.WriteString(strings.TrimRight(text, " ") + "\n")
		}
		line(cell{"Kafka", faint}, func(column int) cell { return cell{names[column], bold} })
		if slices.ContainsFunc(grid.Columns[first:end], func(c digest.Column) bool { return c.Setting() != "" }) {
			line(cell{"ELR", faint}, func(column int) cell { return cell{grid.Columns[column].Setting(), bold} })
		}
		for _, row := range grid.Rows {
			line(cell{words.Line(row.Scenario), bold}, func(column int) cell {
				if len(row.Cells[column]) == 0 {
					return cell{}
				}
				mark := digest.Mark(row.Cells[column].Standing())
				return cell{mark, markStyle(mark)}
			})
			for _, claim := range row.Claims {
				line(cell{"  " + words.Line(claim.ID), plain}, func(column int) cell { return verdictCell(row.Cells[column].Verdict(claim.ID)) })
			}
		}
		b.WriteString("\n")
	}
	b.wrap("", faint, "Runs: ✓ passed, ◐ incomplete, ✗ failed, ≠ diverged, ? no verdict, – skipped.")
	b.wrap("", faint, "Claims: yes confirmed, no refuted, · untested, mix varies, capitals unexpected.")
}

// versionNames leaves out the patch where the full names would not fit and the lines tell the versions apart.
func versionNames(columns []digest.Column) []string {
	short := len(columns)*len(" 3.9.2") > width-minLabel && !slices.ContainsFunc(columns, func(a digest.Column) bool {
		return slices.ContainsFunc(columns, func(b digest.Column) bool { return a.Kafka != b.Kafka && a.Kafka.Line() == b.Kafka.Line() })
	})
	names := make([]string, len(columns))
	for i, c := range columns {
		if names[i] = c.Kafka.String(); short {
			names[i] = fmt.Sprintf("%d.%d", c.Kafka.Major, c.Kafka.Minor)
		}
	}
	return names
}

func verdictCell(v scenario.Verdict, surprising bool) cell {
	c := map[scenario.Verdict]cell{
		scenario.Confirmed: {"yes", green}, scenario.Refuted: {"no", yellow}, scenario.Untested: {"·", faint}, digest.Mixed: {"mix", red},
	}[v]
	if surprising {
		return cell{strings.ToUpper(c.text), red}
	}
	return c
}

func (b *block) differences(differences []digest.Difference, linked bool) {
	if len(differences) == 0 {
		b.heading(digest.NoDifference)
		return
	}
	for _, cause := range digest.ByCause(differences) {
		b.heading(cause.Heading)
		for _, rule := range cause.Rules {
			b.wrap("Rule ", faint, fmt.Sprintf("%s, on %s: %s", rule.Name, rule.Where, rule.Sentence))
		}
		for _, d := range cause.Differences {
			b.wrap("• ", plain, d.Scenario+": "+d.What)
			for _, group := range d.Groups {
				if b.wrap("    ", bold, group.Value+" on "+group.Where); linked {
					b.wrap("      ", faint, "report.html"+group.Link)
				}
			}
		}
	}
}
