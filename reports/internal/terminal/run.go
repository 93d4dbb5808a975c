package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
	"highwater/reports/internal/words"
)

// Step prints one line for a step that has ended.
func (s *Screen) Step(step verdict.Step) {
	s.print(func(b *block) {
		took := ""
		if step.Agreement == verdict.Predicted {
			took = "simulated"
		} else if step.To > step.From {
			took = words.Duration(step.To - step.From)
		}
		const textWidth, gistWidth = 33, 31
		gist := words.Line(cmp.Or(digest.Gist(step, gistWidth), digest.StepRemark(step)))
		mark := digest.StepMark(step)
		line := fmt.Sprintf("%s %2d %s %s %s", b.paint(markStyle(mark), mark), step.Number, fit(words.Line(step.Text), textWidth),
			fit(gist, gistWidth), pad("", 9-len(took))+b.paint(faint, took))
		b.WriteString(ansi.Truncate(strings.TrimRight(line, " "), width, "") + "\n")
	})
}

func fit(text string, to int) string { return pad(ansi.Truncate(text, to, "…"), to) }

func pad(text string, to int) string {
	return text + strings.Repeat(" ", max(0, to-ansi.StringWidth(text)))
}

// Run prints a run, and ends with its verdict, which is what stays in view.
func (s *Screen) Run(run *verdict.Run) {
	s.print(func(b *block) {
		about := run.Scenario + " · " + digest.Profile(run)
		if run.Setup.Runtime != "" && !run.Simulated {
			about += " · " + run.Setup.Runtime
		}
		if run.Setup.Warm > 0 {
			about += fmt.Sprintf(" · %d of %d JVMs warm", run.Setup.Warm, len(run.Setup.Nodes))
		}
		b.heading(about)
		if run.Title != "" {
			b.wrap("", plain, run.Title)
		}
		if run.Simulated {
			b.wrap("", yellow, digest.SimulationNotice)
		}
		for _, notice := range run.Notices {
			b.wrap("Note: ", yellow, notice)
		}
		if run.Earlier != "" {
			b.wrap("Note: ", yellow, "An earlier attempt was inconclusive: "+run.Earlier)
		}
		if run.Outcome != verdict.Skipped {
			if faults := digest.DrillTable(run); faults != nil {
				b.table(drillWidths(faults[0]), faults, run.Drill...)
			} else {
				b.steps(run)
			}
			b.claims(run)
			b.loads(run)
			b.clients(run)
			b.evidence("", digest.GroupEvidence(run))
			b.items("Broken guarantees", digest.Violations(run))
			b.items("Coverage", digest.Coverage(run))
			b.WriteString("\n")
		}
		b.verdict(run)
	})
}

// drillWidths leaves the faults' names what the figures do not need.
func drillWidths(headings []string) []int {
	const leastFigure, outage, mostName = 6, 8, 44
	widths, left := make([]int, len(headings)), width-outage-1
	for i, heading := range headings[1 : len(headings)-1] {
		widths[i+1] = max(len(heading), leastFigure)
		left -= widths[i+1] + 1
	}
	widths[0], widths[len(widths)-1] = min(left, mostName), outage
	return widths
}

// Coverage prints how much of a run was judged.
func (s *Screen) Coverage(run *verdict.Run) {
	s.print(func(b *block) { b.items("Coverage", digest.Coverage(run)) })
}

// Harm prints what has gone wrong with records so far.
func (s *Screen) Harm(harm verdict.Harm) {
	s.print(func(b *block) { b.items("Broken guarantees", digest.Harm(harm)) })
}

// Clients prints the figures and findings of apps and outside clients.
func (s *Screen) Clients(run *verdict.Run) { s.print(func(b *block) { b.clients(run) }) }

func (b *block) clients(run *verdict.Run) {
	switch rows := digest.ClientTable(run); {
	case rows == nil:
		return
	case len(rows[0]) > 5:
		b.table([]int{11, 12, 6, 10, 7, 8, 11, 7}, rows)
	default:
		b.table([]int{31, 12, 6, 10, 14}, rows)
	}
	b.items("Findings", digest.ClientItems(run))
}

// table writes rows under their headings, which come first. Faults has what each row of a drill is about.
func (b *block) table(widths []int, rows [][]string, faults ...verdict.DrillRow) {
	b.WriteString("\n")
	widths = fitFigures(widths, rows)
	for y, row := range rows {
		s := bold
		if y > 0 && faults != nil && faults[y-1].Harmed() && !faults[y-1].Allowed {
			s = red
		} else if y > 0 {
			s = plain
		}
		cells := make([]cell, len(row))
		for x, text := range row {
			cells[x] = cell{text, s}
		}
		b.row(widths, cells...)
	}
}

// fitFigures widens each column to its longest number. The first column gives up the room, down to a few letters.
func fitFigures(widths []int, rows [][]string) []int {
	const leastName = 4
	widths = slices.Clone(widths)
	for _, row := range rows[1:] {
		for x := 1; x < len(row); x++ {
			if more := len(row[x]) - widths[x]; more > 0 && strings.Trim(row[x], "0123456789,") == "" {
				widths[x], widths[0] = widths[x]+more, max(widths[0]-more, min(widths[0], leastName))
			}
		}
	}
	return widths
}

func (b *block) steps(run *verdict.Run) {
	if !slices.ContainsFunc(run.Steps, func(step verdict.Step) bool { return step.Agreement != verdict.NotRun }) {
		return
	}
	// NOT_ENOUGH_REPLICAS, the commonest long value, fits a column.
	widths := []int{3, 1, 14, 19, 19, 19}
	if run.Simulated {
		widths = []int{3, 1, 19, 26, 26}
	}
	b.WriteString("\n")
	b.row(widths, cell{}, cell{}, cell{}, cell{"Expected", bold}, cell{"Model", bold}, cell{"Observed", bold})
	marks := digest.StepMarks(run)
	for i, step := range run.Steps {
		if step.Agreement == verdict.NotRun {
			b.wrap("– ", faint, text.Count(len(run.Steps)-i, "step")+" not run")
			break
		}
		b.wrap(fmt.Sprintf("%s %d ", b.paint(markStyle(marks[i]), marks[i]), step.Number), bold, text.Clip(step.Text, 2*width))
		if remark := digest.StepRemark(step); remark != "" && (i == 0 || remark != digest.StepRemark(run.Steps[i-1])) {
			b.wrap("      ", yellow, remark)
		}
		for _, f := range digest.Facts(run, i) {
			s := plain
			if f.Fails || f.Differs {
				s = red
			}
			b.row(widths, cell{}, cell{f.Mark(), markStyle(f.Mark())}, cell{f.Name(), faint}, cell{f.Expected, plain}, cell{f.Model, s}, cell{f.Observed, s})
		}
		for _, line := range digest.Alternatives(run, i) {
			b.wrap("      ", yellow, line)
		}
		b.evidence("      ", digest.StepEvidence(run, i))
	}
}

func (b *block) claims(run *verdict.Run) {
	if len(run.Claims) > 0 {
		b.heading("Claims")
	}
	for _, claim := range run.Claims {
		s, text := green, claim.Text
		switch {
		case digest.Surprising(claim):
			s, text = red, fmt.Sprintf("%s (recorded as %s)", text, claim.Recorded)
		case claim.Verdict == scenario.Refuted:
			s, text = yellow, text+" (as recorded)"
		case claim.Verdict == scenario.Untested:
			s = faint
		}
		b.wrap("  "+pad(b.paint(s, string(claim.Verdict)), 11), plain, text)
	}
}

func (b *block) items(heading string, items []digest.Item) {
	if len(items) > 0 {
		b.heading(heading)
	}
	for _, item := range items {
		b.wrap("  "+b.paint(markStyle(item.Mark), item.Mark)+" ", plain, item.String())
	}
}

func (b *block) evidence(indent string, all []digest.Evidence) {
	for _, e := range all {
		b.wrap(indent, yellow, e.Heading)
		for _, line := range e.Lines {
			b.wrap(indent+"> ", faint, line)
		}
	}
}

func (b *block) loads(run *verdict.Run) {
	table := digest.LoadTable(run)
	const perTable = 4
	for first := 1; table != nil && first < len(table[0]); first += perTable {
		b.WriteString("\n")
		for y, figures := range table {
			s := plain
			if y == 0 {
				s = bold
			}
			widths, cells := []int{20}, []cell{{figures[0], s}}
			for _, figure := range figures[first:min(first+perTable, len(figures))] {
				widths, cells = append(widths, 14), append(cells, cell{figure, s})
			}
			b.row(widths, cells...)
		}
	}
}

func (b *block) verdict(run *verdict.Run) {
	mark := digest.Mark(digest.Standing(run))
	word := strings.ToUpper(words.Name(digest.Standing(run)))
	if run.Simulated {
		word += " (simulated)"
	}
	b.wrap(b.paint(markStyle(mark), mark+" "+word)+"  ", plain, strings.TrimPrefix(run.Summary, "Skipped: "))
	for _, cause := range digest.Causes(run) {
		b.heading(cause.Heading)
		for _, d := range cause.Details {
			b.wrap("  "+pad(d.Label, 11), plain, text.Clip(d.Value, 6*width))
		}
	}
	if digest.Troubled(run) && words.Line(run.Command) != "" {
		b.heading("Run it again")
		b.command(run.Command)
	}
}
