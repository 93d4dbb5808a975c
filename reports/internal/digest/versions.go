package digest

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Comparison is how the scenarios differ between two versions, each with ELR as shipped.
type Comparison struct {
	From scenario.Version `json:"from"`
	To   scenario.Version `json:"to"`
	// Compared counts the scenarios that have a verdict on both, and Skipped those that do not apply to one.
	Compared int `json:"compared"`
	Skipped  int `json:"skipped"`
	// Undecided names the rest, about which nothing can be said.
	Undecided   []string     `json:"undecided"`
	Differences []Difference `json:"differences"`
	Headline    string       `json:"headline"`
	// Left has a sentence that names the skipped scenarios, and one that names the undecided.
	Left []string `json:"left,omitempty"`
}

// NoDifference stands in for an empty list of differences.
const NoDifference = "No claim, result, leader, ISR or high watermark differs."

// AsShipped returns the runs whose ELR setting is their version's own.
func AsShipped(runs []*verdict.Run) []*verdict.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run *verdict.Run) bool {
		return run.Setup.ELRFlag != "" && (run.Setup.ELRFlag == "on") != run.Kafka.ELRByDefault()
	})
}

// Versions returns those on which some run was played with ELR as shipped, oldest first.
func Versions(runs []*verdict.Run) (versions []scenario.Version) {
	for _, run := range AsShipped(runs) {
		if run.Outcome != verdict.Skipped {
			versions = append(versions, run.Kafka)
		}
	}
	slices.SortFunc(versions, scenario.Version.Compare)
	return slices.Compact(versions)
}

// CompareVersions takes two different ones of Versions.
func CompareVersions(runs []*verdict.Run, from, to scenario.Version) Comparison {
	runs = slices.DeleteFunc(AsShipped(runs), func(run *verdict.Run) bool { return run.Kafka != from && run.Kafka != to })
	// A cluster that was upgraded has ELR off as shipped, so the setting in force is not what decides the column.
	grid := newGrid(runs, func(run *verdict.Run) Column { return Column{run.Kafka, run.Kafka.ELRByDefault()} })
	c := Comparison{From: from, To: to, Undecided: []string{}, Differences: append([]Difference{}, grid.Differences()...)}
	var skipped []string
	for _, row := range grid.Rows {
		switch {
		case !slices.ContainsFunc(row.Cells, func(cell Cell) bool { return !slices.ContainsFunc(cell, decided) }):
			c.Compared++
		case slices.ContainsFunc(row.Cells, func(cell Cell) bool { return cell.Outcome() == verdict.Skipped }):
			c.Skipped, skipped = c.Skipped+1, append(skipped, row.Scenario)
		default:
			c.Undecided = append(c.Undecided, row.Scenario)
		}
	}
	c.Headline = fmt.Sprintf("Kafka %s and %s differ in %d of %s.", from, to, scenariosIn(c.Differences), text.Count(c.Compared, "scenario"))
	if skipped != nil {
		c.Left = append(c.Left, "Not compared, since they do not apply to both: "+text.List(skipped, len(skipped))+".")
	}
	if len(c.Undecided) > 0 {
		c.Left = append(c.Left, "Not compared, since one version has no verdict: "+text.List(c.Undecided, len(c.Undecided))+".")
	}
	return c
}

// Link returns the address within report.html that opens a run at a step, or with NoStep where its trouble is.
func Link(run *verdict.Run, step int) string {
	address := "#run=" + url.QueryEscape(run.ID)
	if step != NoStep {
		address += "&step=" + strconv.Itoa(step)
	}
	return address
}
