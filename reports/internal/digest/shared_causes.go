package digest

import (
	"slices"

	"highwater/internal/text"
)

// SharedCause is differences between versions that have one cause.
type SharedCause struct {
	Heading string `json:"heading"`
	// Rules are those that all of the differences have, as the first has them. There are none if the model applied the same rules on each version.
	Rules       []Rule       `json:"rules,omitempty"`
	Differences []Difference `json:"differences"`
}

// ByCause gathers differences under the rules behind them, largest group first. One with several rules goes with the commonest.
func ByCause(differences []Difference) (causes []SharedCause) {
	left := slices.Clone(differences)
	for len(left) > 0 {
		commonest := commonestRule(left)
		var cause SharedCause
		left = slices.DeleteFunc(left, func(d Difference) bool {
			taken := commonest == "" || d.has(commonest)
			if taken {
				cause.Differences = append(cause.Differences, d)
			}
			return taken
		})
		for _, rule := range cause.Differences[0].Rules {
			if !slices.ContainsFunc(cause.Differences, func(d Difference) bool { return !d.has(rule.Name) }) {
				cause.Rules = append(cause.Rules, rule)
			}
		}
		cause.Heading = text.Count(len(cause.Differences), "difference") + " in " + text.Count(scenariosIn(cause.Differences), "scenario")
		if commonest == "" {
			cause.Heading += ", under the same rules of the model"
		}
		causes = append(causes, cause)
	}
	return causes
}

func (d Difference) has(rule string) bool {
	return slices.ContainsFunc(d.Rules, func(r Rule) bool { return r.Name == rule })
}

// commonestRule is empty if no difference has a rule.
func commonestRule(differences []Difference) (name string) {
	counts := map[string]int{}
	for _, d := range differences {
		for _, rule := range d.Rules {
			if counts[rule.Name]++; counts[rule.Name] > counts[name] {
				name = rule.Name
			}
		}
	}
	return name
}

func scenariosIn(differences []Difference) int {
	return len(slices.CompactFunc(slices.Clone(differences), func(a, b Difference) bool { return a.Scenario == b.Scenario }))
}
