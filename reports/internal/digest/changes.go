package digest

import (
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/verdict"
	"highwater/reports/internal/words"
)

// Changes is how runs differ from a baseline.
type Changes struct {
	// Compared counts the pairs of a run and its baseline.
	Compared int `json:"compared"`
	// Changed are the outcomes and claim verdicts that differ.
	Changed []Change `json:"changed,omitempty"`
	// Completeness are runs that passed on both sides, but were complete on only one.
	Completeness []Change `json:"completeness,omitempty"`
	// Undecided are pairs that cannot be compared, because one side was inconclusive or interrupted.
	Undecided []Change `json:"undecided,omitempty"`
	// Added and Removed are the runs and claims that only one side has.
	Added   []Change `json:"added,omitempty"`
	Removed []Change `json:"removed,omitempty"`
}

// Change is a run's outcome, or a claim's verdict, in the baseline and now. One of them may be nil.
type Change struct {
	Scenario string `json:"scenario"`
	// Claim is empty for the run's outcome.
	Claim  string   `json:"claim,omitempty"`
	Before *Finding `json:"before,omitempty"`
	Now    *Finding `json:"now,omitempty"`
}

// Finding is one side of a change.
type Finding struct {
	Column
	Run string `json:"run"`
	// Verdict is a run's outcome or a claim's verdict.
	Verdict string `json:"verdict"`
}

// VerdictChanged reports whether a run's outcome or a claim's verdict differs from the baseline's.
func (c *Changes) VerdictChanged() bool { return c != nil && len(c.Changed) > 0 }

// Compare pairs runs by scenario, version and ELR. A baseline on one version is paired with every version.
func Compare(baseline, now []*verdict.Run) *Changes {
	before, after := cellsOf(baseline), cellsOf(now)
	oneVersion := !slices.ContainsFunc(baseline, func(run *verdict.Run) bool { return run.Kafka != baseline[0].Kafka })
	changes := &Changes{}
	paired := map[int]bool{}
	for _, cell := range after {
		run := cell[0]
		at := slices.IndexFunc(before, func(c Cell) bool { return c[0].Scenario == run.Scenario && ColumnOf(c[0]) == ColumnOf(run) })
		// An upgrade may turn ELR on by default, so the other setting serves if the same one did not run.
		for _, anyELR := range []bool{false, true} {
			if at < 0 && oneVersion {
				at = slices.IndexFunc(before, func(c Cell) bool {
					return c[0].Scenario == run.Scenario && c[0].Kafka != run.Kafka && (anyELR || c[0].ELR == run.ELR && c.Outcome() != verdict.Skipped)
				})
			}
		}
		if at < 0 {
			changes.Added = append(changes.Added, Change{Scenario: run.Scenario, Now: finding(cell, string(cell.Standing()))})
			continue
		}
		paired[at] = true
		changes.compare(before[at], cell)
	}
	for i, cell := range before {
		if !paired[i] {
			changes.Removed = append(changes.Removed, Change{Scenario: cell[0].Scenario, Before: finding(cell, string(cell.Standing()))})
		}
	}
	return changes
}

func (c *Changes) compare(before, now Cell) {
	name := now[0].Scenario
	outcome := Change{Scenario: name, Before: finding(before, string(before.Standing())), Now: finding(now, string(now.Standing()))}
	if spoiled(before[0]) || spoiled(now[0]) {
		c.Undecided = append(c.Undecided, outcome)
		return
	}
	c.Compared++
	if before.Outcome() != now.Outcome() {
		c.Changed = append(c.Changed, outcome)
	} else if before[0].Incomplete() != now[0].Incomplete() && before[0].Coverage != nil {
		// A baseline with no coverage is from before it was counted, and does not say whether it was complete.
		c.Completeness = append(c.Completeness, outcome)
	}
	if before.Outcome() == verdict.Skipped || now.Outcome() == verdict.Skipped {
		return
	}
	seen := map[string]bool{}
	for _, claim := range slices.Concat(now[0].Claims, before[0].Claims) {
		was, _ := before.Verdict(claim.ID)
		is, _ := now.Verdict(claim.ID)
		if seen[claim.ID] || was == is {
			continue
		}
		seen[claim.ID] = true
		change := Change{name, claim.ID, finding(before, string(was)), finding(now, string(is))}
		switch {
		case was == "":
			c.Added = append(c.Added, change)
		case is == "":
			c.Removed = append(c.Removed, change)
		default:
			c.Changed = append(c.Changed, change)
		}
	}
}

func spoiled(run *verdict.Run) bool {
	return run.Outcome == verdict.Inconclusive || run.Outcome == verdict.Interrupted
}

func finding(cell Cell, result string) *Finding {
	if result == "" {
		return nil
	}
	return &Finding{ColumnOf(cell[0]), cell[0].ID, result}
}

// cellsOf gathers repeats. One that was spoiled is left out where another came to a verdict.
func cellsOf(runs []*verdict.Run) []Cell {
	var cells []Cell
	type place struct {
		scenario string
		Column
	}
	places := map[place]int{}
	for _, run := range runs {
		key := place{run.Scenario, ColumnOf(run)}
		at, seen := places[key]
		if !seen {
			at, places[key], cells = len(cells), len(cells), append(cells, nil)
		}
		cells[at] = cells[at].with(run)
	}
	for i := range cells {
		if slices.ContainsFunc(cells[i], decided) {
			cells[i] = slices.DeleteFunc(cells[i], spoiled)
		}
	}
	return cells
}

func (c Change) String() string {
	subject := c.Scenario
	if c.Claim != "" {
		subject += ", claim " + c.Claim
	}
	side := func(f *Finding) string { return fmt.Sprintf("%s on %s", words.Name(f.Verdict), f.Column) }
	switch {
	case c.Before == nil:
		return subject + ": " + side(c.Now)
	case c.Now == nil:
		return subject + ": was " + side(c.Before)
	case c.Before.Column == c.Now.Column:
		return fmt.Sprintf("%s: %s → %s", subject, words.Name(c.Before.Verdict), side(c.Now))
	}
	return fmt.Sprintf("%s: %s → %s", subject, side(c.Before), side(c.Now))
}

// ChangesHeadline sums changes up in a sentence.
func ChangesHeadline(c *Changes) string {
	switch {
	case c.VerdictChanged():
		return fmt.Sprintf("%s changed from the baseline, in %s compared.", text.Count(len(c.Changed), "verdict"), text.Count(c.Compared, "run"))
	case len(c.Completeness) > 0:
		return fmt.Sprintf("No verdict changed from the baseline, but the coverage of %s did.", text.Count(len(c.Completeness), "run"))
	case c.Compared == 0:
		return "No run could be compared with the baseline."
	}
	return fmt.Sprintf("No verdict changed from the baseline, in %s compared.", text.Count(c.Compared, "run"))
}

// ChangeLines returns every change with its kind as the label, changed verdicts first.
func ChangeLines(c *Changes) []Detail {
	var lines []Detail
	for i, changes := range [][]Change{c.Changed, c.Completeness, c.Undecided, c.Added, c.Removed} {
		for _, change := range changes {
			lines = append(lines, Detail{[]string{"changed", "coverage", "undecided", "added", "removed"}[i], change.String()})
		}
	}
	return lines
}
