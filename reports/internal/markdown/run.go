package markdown

import (
	"fmt"
	"strings"

	"highwater/model/verdict"
	"highwater/reports/internal/digest"
)

// details adds a run, up to a length of the page. Its verdict and coverage come first, and its steps take what room is left.
func (p *page) details(run *verdict.Run, limit int) {
	items := []string{fmt.Sprintf("### %s (%s)\n\n", escape(run.Scenario), digest.Profile(run))}
	for _, text := range append([]string{run.Title, run.Summary}, run.Notices...) {
		if text != "" {
			items = append(items, escape(text)+"\n\n")
		}
	}
	if run.Earlier != "" {
		items = append(items, "An earlier attempt was inconclusive: "+escape(run.Earlier)+"\n\n")
	}
	if run.Outcome == verdict.Skipped {
		p.fill("", items, limit)
		return
	}
	items = append(items, list(digest.Coverage(run)), list(digest.Violations(run)))
	for _, claim := range run.Claims {
		items = append(items, fmt.Sprintf("- **%s**: %s %s\n", claim.Verdict, escape(claim.Text), link(claim.Source)))
	}
	items = append(items, table(digest.DrillTable(run)), table(digest.LoadTable(run)), table(digest.ClientTable(run)))
	if found := digest.ClientItems(run); found != nil {
		items = append(items, "\n"+list(found))
	}
	p.fill("", items, limit)

	head := []string{"Step", "Fact", "Expected", "Model", "Observed"}
	if run.Simulated {
		head = head[:4]
	}
	p.WriteString("<details><summary>Steps and settings</summary>\n\n")
	p.fill(header(head...), steps(run, len(head)), limit)
	p.fill("", []string{quotes(digest.AllEvidence(run)), settings(run)}, limit)
	p.WriteString("</details>\n\n")
}

func table(rows [][]string) string {
	var out strings.Builder
	for i, cells := range rows {
		if cells = each(cells, escape); i == 0 {
			out.WriteString("\n" + header(cells...))
		} else {
			out.WriteString(row(cells...))
		}
	}
	return out.String()
}

// steps returns the rows of each step.
func steps(run *verdict.Run, columns int) []string {
	rows, marks := make([]string, len(run.Steps)), digest.StepMarks(run)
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
			rows[i] += row(cells[:columns]...)
			name = ""
		}
	}
	return rows
}

func settings(run *verdict.Run) string {
	lines := digest.Settings(run)
	if len(lines) == 0 {
		return ""
	}
	return "Settings that differ from Kafka's defaults:\n\n" + fenced("properties", lines...)
}
