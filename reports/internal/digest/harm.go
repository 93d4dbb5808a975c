package digest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Harm lists what has gone wrong with records in a run that has not ended.
func Harm(harm verdict.Harm) []Item {
	items := Violations(&verdict.Run{Violations: harm.Violations})
	for _, client := range slices.Sorted(maps.Keys(harm.Lost)) {
		items = append(items, Item{Mark: "!", Label: client, Text: text.Count(harm.Lost[client], "acknowledged record") + " lost"})
	}
	return items
}

// harmGist is empty if there is no harm.
func harmGist(harm verdict.Harm) string {
	var lost int64
	for _, records := range harm.Lost {
		lost += records
	}
	for _, v := range harm.Violations {
		// A client's are in Lost already.
		if v.Guarantee == scenario.NoLoss && !v.OfClient {
			lost += v.Records
		}
	}
	switch {
	case lost > 0:
		return text.Count(lost, "record") + " lost"
	case len(harm.Violations) > 0:
		return string(harm.Violations[0].Guarantee) + " broken"
	}
	return ""
}

// StepHarm returns what comes to harm at each step: guarantees, the inputs and records of apps, and what a page does.
func StepHarm(run *verdict.Run) map[int][]Item {
	harms := map[int][]Item{}
	add := func(step int, item Item) {
		if stepAt(run, step) != nil {
			harms[step] = append(harms[step], item)
		}
	}
	for i, b := range Breaches(run) {
		// A client's findings say more, and at the step of the fault.
		if v := run.Violations[i]; v.OfClient && v.Permitted && run.Clients != nil {
			continue
		}
		if add(b.Step, b.Item); b.Caused > 0 {
			add(b.Caused, b.Item)
		}
	}
	findings := slices.Clone(cmp.Or(run.Inputs, &verdict.Inputs{}).Findings)
	for _, client := range run.Clients {
		findings = append(findings, client.Findings...)
	}
	for _, f := range findings {
		item := findingItem(f)
		if run.Outcome == verdict.Passed {
			item.Mark = "!"
		}
		add(f.Step, item)
	}
	for _, harm := range pageHarm(run) {
		what := fmt.Sprintf("line %d %s (%s)", harm.Line, harm.What, harm.Kind)
		item := Item{Mark: Mark(verdict.Failed), Label: what, Text: strings.Join(harm.Evidence, "; ")}
		if harm.Allowed {
			item.Mark, item.Label = "!", item.Label+", allowed"
		}
		add(harm.Step, item)
	}
	for step := range harms {
		harms[step] = shorten(harms[step])
	}
	return harms
}
