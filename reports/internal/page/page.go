// Package page writes the report as one HTML file that needs nothing else.
//
// The overview is plain HTML, so the verdict shows even where a CI server forbids scripts.
// Each run is packed on its own, and the script unpacks and draws only the one that is opened.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
	"highwater/reports/internal/words"
)

//go:embed assets
var assets embed.FS

// The scripts share one module's scope, in this order.
var (
	scripts = []string{
		"dom.js", "harm.js", "cluster.js", "coordinators.js", "partitions.js", "player.js", "timeline.js", "runbook.js", "run.js", "overview.js", "main.js",
	}
	styles = []string{"page.css", "player.css"}
)

type overview struct {
	digest.Report
	Grid        digest.Grid
	Differences []digest.Difference
	Style       template.CSS
	Script      template.JS
	ScriptHash  string
}

// Write writes the page.
func Write(w io.Writer, report digest.Report) error {
	script, err := concatenate(scripts)
	if err != nil {
		return err
	}
	style, err := concatenate(styles)
	if err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(script))
	o := overview{
		Report: report, Grid: digest.NewGrid(report.Runs),
		Style: template.CSS(style), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	if len(o.Grid.Columns) > 1 {
		o.Differences = o.Grid.Differences()
	}
	packer := newPacker()
	page, err := template.New("report.html").Funcs(template.FuncMap{
		"causes": digest.Causes, "profile": digest.Profile, "variant": digest.Variant, "mark": digest.Mark, "troubled": digest.Troubled,
		"standing": digest.Standing, "coverage": digest.Coverage, "evidence": digest.KeyEvidence, "tone": tone,
		"changesHeadline": digest.ChangesHeadline, "changeLines": digest.ChangeLines,
		"outcome": words.Name[verdict.Outcome], "link": digest.Link, "claimCell": claimCell, "pack": packer.packRun,
		"simulationNotice": func() string { return digest.SimulationNotice }, "byCause": digest.ByCause, "keywords": keywords, "broken": broken,
		"noDifference": func() string { return digest.NoDifference }, "packPairs": packer.packPairs,
	}).ParseFS(assets, "assets/report.html")
	if err != nil {
		return err
	}
	return page.Execute(w, o)
}

// concatenate drops carriage returns, as a browser does before it checks the script's hash.
func concatenate(names []string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		text, err := assets.ReadFile("assets/" + name)
		if err != nil {
			return "", err
		}
		all.Write(text)
	}
	return strings.ReplaceAll(all.String(), "\r", ""), nil
}

// tone is the class that colours a sign.
func tone(mark string) string {
	switch mark {
	case "✓":
		return "good"
	case "✗", "≠":
		return "bad"
	}
	return "unsure"
}

type verdictCell struct {
	Verdict    scenario.Verdict
	Surprising bool
	Link       string
}

// claimCell links to the step that refutes the claim, or else to its last evidence.
func claimCell(cell digest.Cell, id string) *verdictCell {
	result, surprising := cell.Verdict(id)
	if result == "" {
		return nil
	}
	evidence := digest.NoStep
	for _, step := range cell[0].Steps {
		for _, check := range step.Checks {
			if check.Claim == id && check.Status == verdict.Missed {
				return &verdictCell{result, surprising, digest.Link(cell[0], step.Number)}
			} else if check.Claim == id {
				evidence = step.Number
			}
		}
	}
	return &verdictCell{result, surprising, digest.Link(cell[0], evidence)}
}

// Differs reports whether a scenario, or one claim of it, differs between the columns.
func (o overview) Differs(row digest.Row, claim string) bool {
	if slices.ContainsFunc(o.Differences, func(d digest.Difference) bool { return d.Scenario == row.Scenario && (claim == "" || d.Claim == claim) }) {
		return true
	}
	return claim == "" && len(o.Grid.Groups(func(column int) string {
		if outcome := row.Cells[column].Standing(); outcome != verdict.Skipped {
			return string(outcome)
		}
		return ""
	})) > 1
}

// Versions returns those that can be picked for a comparison.
func (o overview) Versions() []scenario.Version { return digest.Versions(o.Runs) }

// Notices returns each of the runs' notices once, or the first few.
func (o overview) Notices() (notices []string) {
	const few = 5
	for _, run := range o.Runs {
		for _, notice := range run.Notices {
			if len(notices) < few && !slices.Contains(notices, notice) {
				notices = append(notices, notice)
			}
		}
	}
	return notices
}

// Troubled reports whether any run of a scenario needs attention.
func (overview) Troubled(row digest.Row) bool {
	return slices.ContainsFunc(slices.Concat(row.Cells...), digest.Troubled)
}

// keywords returns what a search finds a scenario by, besides the words in its rows.
func keywords(row digest.Row) string {
	var all []string
	for _, claim := range row.Claims {
		all = append(all, claim.ID, claim.Source)
	}
	for _, run := range slices.Concat(row.Cells...) {
		if run.Source != nil {
			all = append(append(all, run.Source.Description), run.Source.Tags...)
		}
		for _, v := range run.Violations {
			all = append(all, words.Name(verdict.KindOf(v.Guarantee)))
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

// broken lists the guarantees that some run of a scenario breaks, which one that passes may do too.
func broken(row digest.Row) string {
	var all []string
	for _, run := range slices.Concat(row.Cells...) {
		for _, v := range run.Violations {
			all = append(all, string(v.Guarantee))
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}
