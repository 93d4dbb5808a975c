package digest

import (
	"maps"
	"slices"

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
