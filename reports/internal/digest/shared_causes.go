package digest

import (
	"slices"

	"highwater/internal/text"
)

// SharedCause is differences between versions that have one cause.
type SharedCause struct {
	Heading string `json:"heading"`
	// Rules are those of each of the differences, as the first has them. There are none if the model applied the same rules on each version.
	Rules       []Rule       `json:"rules,omitempty"`
	Differences []Difference `json:"differences"`
}

// ByCause gathers the differences that have the same rules behind them, largest group first.
// Any of a difference's rules may be its cause, so none is left out to make a larger group.
func ByCause(differences []Difference) (causes []SharedCause) {
	for _, d := range differences {
		i := slices.IndexFunc(causes, func(c SharedCause) bool { return slices.Equal(ruleNames(c.Rules), ruleNames(d.Rules)) })
		if i < 0 {
			i, causes = len(causes), append(causes, SharedCause{Rules: d.Rules})
		}
		causes[i].Differences = append(causes[i].Differences, d)
	}
	for i, cause := range causes {
		causes[i].Heading = text.Count(len(cause.Differences), "difference") + " in " + text.Count(scenariosIn(cause.Differences), "scenario")
		if cause.Rules == nil {
			causes[i].Heading += ", under the same rules of the model"
		}
	}
	slices.SortStableFunc(causes, func(a, b SharedCause) int { return len(b.Differences) - len(a.Differences) })
	return causes
}

func ruleNames(rules []Rule) (names []string) {
	for _, rule := range rules {
		names = append(names, rule.Name)
	}
	slices.Sort(names)
	return names
}

func scenariosIn(differences []Difference) int {
	return len(slices.CompactFunc(slices.Clone(differences), func(a, b Difference) bool { return a.Scenario == b.Scenario }))
}
