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
	p.fill(head, items, min(budget, p.Len()+budget*share/100))
}

// fill is section, up to a length of the page.
func (p *page) fill(head string, items []string, limit int) {
	if len(items) == 0 {
		return
	}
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
	if b := report.Bisection; b != nil {
		p.section("### Bisection\n\n"+escape(b.Summary)+"\n\n"+header("Kafka", "Verdict", "First run"), each(b.ByRelease(), release), 20)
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
		p.section("### Differences between versions\n\n", differences(grid.Differences()), 30)
	}
	if len(report.Runs) > 1 {
		head := []string{"Scenario and claim"}
		for _, column := range grid.Columns {
			head = append(head, column.String())
		}
		p.section("### Scenarios and claims\n\n"+header(head...), each(grid.Rows, gridRows), 100)
	}
	if len(report.Runs) <= maxDetailed {
		room := (budget - p.Len()) / max(len(report.Runs), 1)
		for _, run := range report.Runs {
			p.details(run, p.Len()+room)
		}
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
		return fmt.Sprintf("- %s **%s**: %s\n", item.Mark, escape(item.Label), prose(item.Text))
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

func release(trials []digest.Trial) string {
	verdicts := each(trials, func(t digest.Trial) string { return t.Verdict })
	return row(trials[0].Kafka.String(), strings.Join(verdicts, ", "), escape(trials[0].Summary))
}

func differences(all []digest.Difference) (items []string) {
	for _, cause := range digest.ByCause(all) {
		heading := "\n**" + escape(cause.Heading) + ".**"
		for _, rule := range cause.Rules {
			heading += fmt.Sprintf(" Rule *%s*, on %s: %s", escape(rule.Name), rule.Where, escape(rule.Sentence))
		}
		shared := each(cause.Differences, func(d digest.Difference) string {
			values := each(d.Groups, func(g digest.Group) string {
				return fmt.Sprintf("%s on [%s](report.html%s)", escape(g.Value), g.Where, g.Link)
			})
			return fmt.Sprintf("- **%s**: %s: %s\n", escape(d.Scenario), escape(d.What), strings.Join(values, "; "))
		})
		shared[0] = heading + "\n\n" + shared[0]
		items = append(items, shared...)
	}
	return items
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
