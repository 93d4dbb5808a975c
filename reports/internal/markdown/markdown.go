// Package markdown writes a report for a pull request's comment, and the tables of claims.
package markdown

import (
	"fmt"
	"io"
	"strings"

	"highwater/model/verdict"
	"highwater/reports/internal/digest"
	"highwater/reports/internal/words"
)

// GitHub refuses a comment of more than 65,536 characters.
const budget = 58_000

// A report of up to this many runs has the steps of each.
const maxDetailed = 5

type page struct{ strings.Builder }

// section adds items for as long as they fit in a share of the budget, and counts the rest.
func (p *page) section(head string, items []string, share int) {
	if len(items) == 0 {
		return
	}
	limit := min(budget, p.Len()+budget*share/100)
	for i, item := range items {
		if i == 0 {
			item = head + item
		}
		if p.Len()+len(item) > limit {
			fmt.Fprintf(p, "\n%d more did not fit here: see report.html.\n", len(items)-i)
			break
		}
		p.WriteString(item)
	}
	if !strings.HasSuffix(p.String(), "\n\n") {
		p.WriteString("\n")
	}
}

// Write writes the report, the most urgent part first.
func Write(w io.Writer, report digest.Report) error {
	var p page
	fmt.Fprintf(&p, "## %s Highwater: %s\n\n", report.Mark(), strings.TrimSuffix(report.Headline(), "."))
	if report.Simulated() {
		p.WriteString("> **" + digest.SimulationNotice + "**\n\n")
	}
	if line := report.Totals().ClaimsLine(); line != "" {
		p.WriteString(line + "\n\n")
	}
	p.section("### Missing\n\n", each(report.Missing, func(missing string) string { return "- " + escape(missing) + "\n" }), 10)
	p.section("", each(report.Trouble(), trouble), 35)
	p.section("### Traces that could not be read\n\n", each(report.Unreadable, func(u digest.Unreadable) string {
		return "- " + escape(u.Path) + ": " + escape(u.Reason) + "\n"
	}), 10)
	if report.Changes != nil {
		p.WriteString("### Against the baseline\n\n" + digest.ChangesHeadline(report.Changes) + "\n\n")
		p.section("", each(digest.ChangeLines(report.Changes), func(d digest.Detail) string {
			return "- **" + d.Label + "** " + escape(d.Value) + "\n"
		}), 20)
	}
	grid := digest.NewGrid(report.Runs)
	if len(grid.Columns) > 1 {
		p.section("### Differences between versions\n\n", each(grid.Differences(), difference), 30)
	}
	if len(report.Runs) > 1 {
		head := []string{"Scenario and claim"}
		for _, column := range grid.Columns {
			head = append(head, column.String())
		}
		p.section("### Scenarios and claims\n\n"+header(head...), each(grid.Rows, gridRows), 100)
	}
	if len(report.Runs) <= maxDetailed {
		p.section("", each(report.Runs, details), 100)
	}
	_, err := io.WriteString(w, strings.TrimSuffix(p.String(), "\n"))
	return err
}

func each[T any](values []T, render func(T) string) []string {
	items := make([]string, len(values))
	for i, v := range values {
		items[i] = render(v)
	}
	return items
}

func list(items []digest.Item) string {
	return strings.Join(each(items, func(item digest.Item) string {
		return fmt.Sprintf("- %s **%s**: %s\n", item.Mark, escape(item.Label), escape(item.Text))
	}), "")
}

func quotes(all []digest.Evidence) string {
	return strings.Join(each(all, func(e digest.Evidence) string {
		if e.Lines == nil {
			return "\n" + escape(e.Title()) + "\n\n"
		}
		return "\n" + escape(e.Title()) + ":\n\n" + fenced("text", e.Lines...)
	}), "")
}

func trouble(run *verdict.Run) string {
	var out strings.Builder
	standing := digest.Standing(run)
	fmt.Fprintf(&out, "### %s %s %s (%s)\n\n%s\n\n", digest.Mark(standing), escape(run.Scenario), words.Name(standing), digest.Profile(run), escape(run.Summary))
	for _, cause := range digest.Causes(run) {
		fmt.Fprintf(&out, "- **%s**\n", escape(cause.Heading))
		for _, d := range cause.Details {
			fmt.Fprintf(&out, "  - %s: %s\n", d.Label, escape(d.Value))
		}
	}
	if run.Incomplete() {
		out.WriteString(list(digest.Coverage(run)))
	}
	out.WriteString(quotes(digest.KeyEvidence(run)))
	if run.Command != "" {
		out.WriteString("\n" + fenced("sh", run.Command))
	}
	return out.String()
}

func difference(d digest.Difference) string {
	var out strings.Builder
	fmt.Fprintf(&out, "- **%s**: %s\n", escape(d.Scenario), escape(d.What))
	for _, group := range d.Groups {
		fmt.Fprintf(&out, "  - %s on [%s](report.html%s)\n", escape(group.Value), group.Where, group.Link)
	}
	for _, rule := range d.Rules {
		fmt.Fprintf(&out, "  - Rule *%s* at step %d, on %s: %s\n", escape(rule.Name), rule.Step, rule.Where, escape(rule.Sentence))
	}
	return out.String()
}

func gridRows(r digest.Row) string {
	cells := []string{"**" + escape(r.Scenario) + "**"}
	for _, cell := range r.Cells {
		text := words.Name(cell.Standing())
		if len(cell) > 0 && digest.Troubled(cell[0]) {
			text = "**" + digest.Mark(cell.Standing()) + " " + text + "**"
		}
		cells = append(cells, text)
	}
	rows := row(cells...)
	for _, claim := range r.Claims {
		cells = []string{escape(claim.Text)}
		for _, cell := range r.Cells {
			v, surprising := cell.Verdict(claim.ID)
			if surprising {
				v = "**✗ " + v + "**"
			}
			cells = append(cells, string(v))
		}
		rows += row(cells...)
	}
	return rows
}

func details(run *verdict.Run) string {
	var out strings.Builder
	fmt.Fprintf(&out, "### %s (%s)\n\n", escape(run.Scenario), digest.Profile(run))
	for _, text := range append([]string{run.Title, run.Summary}, run.Notices...) {
		if text != "" {
			out.WriteString(escape(text) + "\n\n")
		}
	}
	if run.Earlier != "" {
		out.WriteString("An earlier attempt was inconclusive: " + escape(run.Earlier) + "\n\n")
	}
	if run.Outcome == verdict.Skipped {
		return out.String()
	}
	for _, claim := range run.Claims {
		fmt.Fprintf(&out, "- **%s**: %s %s\n", claim.Verdict, escape(claim.Text), link(claim.Source))
	}
	out.WriteString(list(digest.Violations(run)) + list(digest.Coverage(run)))
	for _, table := range [][][]string{digest.DrillTable(run), digest.LoadTable(run), digest.ClientTable(run)} {
		for i, cells := range table {
			if cells = each(cells, escape); i == 0 {
				out.WriteString("\n" + header(cells...))
			} else {
				out.WriteString(row(cells...))
			}
		}
	}
	if items := digest.ClientItems(run); items != nil {
		out.WriteString("\n" + list(items))
	}
	out.WriteString("\n<details><summary>Steps and settings</summary>\n\n" + steps(run) + quotes(digest.AllEvidence(run)) + "\n" + settings(run) + "</details>\n\n")
	return out.String()
}

func steps(run *verdict.Run) string {
	head := []string{"Step", "Fact", "Expected", "Model", "Observed"}
	if run.Simulated {
		head = head[:4]
	}
	var table strings.Builder
	table.WriteString(header(head...))
	marks := digest.StepMarks(run)
	for i, step := range run.Steps {
		name := fmt.Sprintf("%s %d. %s", marks[i], step.Number, escape(step.Text))
		remark := digest.StepRemark(step)
		if i > 0 && remark == digest.StepRemark(run.Steps[i-1]) {
			remark = ""
		}
		for _, text := range append([]string{step.Note, remark}, digest.Alternatives(run, i)...) {
			if text != "" {
				name += "<br>" + escape(text)
			}
		}
		facts := digest.Facts(run, i)
		if len(facts) == 0 {
			facts = []digest.Fact{{}}
		}
		for _, f := range facts {
			cells := []string{name, escape(f.Mark() + " " + f.Name()), escape(f.Expected), escape(f.Model), escape(f.Observed)}
			table.WriteString(row(cells[:len(head)]...))
			name = ""
		}
	}
	return table.String()
}

func settings(run *verdict.Run) string {
	lines := digest.Settings(run)
	if len(lines) == 0 {
		return ""
	}
	return "Settings that differ from Kafka's defaults:\n\n" + fenced("properties", lines...)
}
