package markdown

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports/internal/digest"
)

// WriteClaims writes a table of claims for each source, with the verdict on each version.
func WriteClaims(w io.Writer, report digest.Report) error {
	grid := digest.NewGrid(report.Runs)
	usual := usualVersions(grid)
	bySource := map[string][]string{}
	for _, r := range grid.Rows {
		for _, claim := range r.Claims {
			bySource[claim.Source] = append(bySource[claim.Source], row(escape(claim.Text), verdicts(groups(grid, r, claim.ID), usual), escape(r.Scenario)))
		}
	}
	var page strings.Builder
	if slices.ContainsFunc(report.Runs, func(run *verdict.Run) bool { return run.Simulated }) {
		page.WriteString("> " + digest.SimulationNotice + "\n\n")
	}
	if report.Totals().Incomplete > 0 || len(report.Missing) > 0 {
		page.WriteString("> " + report.Headline() + "\n\n")
	}
	if usual != "" {
		page.WriteString("A verdict that names no version is the same on all of these: " + usual + ".\n\n")
	}
	sources := slices.Sorted(maps.Keys(bySource))
	if len(sources) > 0 && sources[0] == "" {
		sources = append(sources[1:], "")
	}
	for _, source := range sources {
		heading := link(source)
		if source == "" {
			heading = "Claims without a source"
		}
		fmt.Fprintf(&page, "## %s\n\n%s%s\n", heading, header("Claim", "Verdict", "Scenario"), strings.Join(bySource[source], ""))
	}
	_, err := io.WriteString(w, strings.TrimSuffix(page.String(), "\n"))
	return err
}

// groups returns a claim's verdicts, each with the versions that gave it.
func groups(grid digest.Grid, r digest.Row, id string) []digest.Group {
	return grid.Groups(func(column int) string {
		v, _ := r.Cells[column].Verdict(id)
		return string(v)
	})
}

// usualVersions returns the versions that most claims with a single verdict share, or "" if no two share any.
func usualVersions(grid digest.Grid) string {
	usual, most, counts := "", 1, map[string]int{}
	for _, r := range grid.Rows {
		for _, claim := range r.Claims {
			if all := groups(grid, r, claim.ID); len(all) == 1 {
				where := all[0].Where
				if counts[where]++; counts[where] > most {
					usual, most = where, counts[where]
				}
			}
		}
	}
	return usual
}

func verdicts(all []digest.Group, usual string) string {
	var parts []string
	for _, group := range all {
		if group.Value != string(scenario.Confirmed) && group.Value != string(scenario.Untested) {
			group.Value = "**" + group.Value + "**"
		}
		if len(all) == 1 && group.Where == usual {
			return group.Value
		}
		parts = append(parts, group.Value+" on "+group.Where)
	}
	if parts == nil {
		return string(scenario.Untested)
	}
	return strings.Join(parts, "; ")
}
