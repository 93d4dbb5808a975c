package digest

import (
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Difference is one thing in which a scenario's runs differ from column to column.
type Difference struct {
	Scenario string `json:"scenario"`
	// Claim is empty for a difference in something that no claim covers.
	Claim  string  `json:"claim,omitempty"`
	What   string  `json:"what"`
	Step   int     `json:"step"`
	Groups []Group `json:"groups"`
	// Rules is empty if the model applied the same rules in every column.
	Rules []Rule `json:"rules,omitempty"`
}

// Rule is a rule of the model that applied in some columns only.
type Rule struct {
	Name     string `json:"name"`
	Sentence string `json:"sentence"`
	Step     int    `json:"step"`
	Where    string `json:"where"`
}

const maxRules = 3

// Differences returns the claims whose verdicts differ, and each scenario's first result, leader, ISR and high watermark that do.
func (g Grid) Differences() []Difference {
	var all []Difference
	for _, row := range g.Rows {
		for _, d := range slices.Concat(g.claimDifferences(row), g.stateDifferences(row)) {
			d.Scenario, d.Rules = row.Scenario, rulesBehind(row, d)
			for i, group := range d.Groups {
				last := row.Cells[group.columns[len(group.columns)-1]]
				d.Groups[i].Link = Link(last[slices.IndexFunc(last, decided)], d.Step)
			}
			all = append(all, d)
		}
	}
	return all
}

func (g Grid) claimDifferences(row Row) []Difference {
	var found []Difference
	for _, claim := range row.Claims {
		groups := g.Groups(func(column int) string {
			if v, _ := row.Cells[column].Verdict(claim.ID); v != scenario.Untested {
				return string(v)
			}
			return ""
		})
		if len(groups) > 1 {
			found = append(found, Difference{Claim: claim.ID, What: claim.Text, Step: refutingStep(row, claim.ID), Groups: groups})
		}
	}
	return found
}

// refutingStep returns the earliest step at which some run missed a check of the claim.
func refutingStep(row Row, id string) int {
	earliest := NoStep
	for _, run := range slices.Concat(row.Cells...) {
		at := slices.IndexFunc(run.Steps, func(step verdict.Step) bool {
			return slices.ContainsFunc(step.Checks, func(c verdict.Check) bool { return c.Claim == id && c.Status == verdict.Missed })
		})
		if decided(run) && at >= 0 && (earliest == NoStep || at < earliest) {
			earliest = at
		}
	}
	return earliest
}

// stateDifferences leaves out what chance decides: partitions that Kafka placed differently,
// offsets under load, and anything that repeats in one column disagree about.
func (g Grid) stateDifferences(row Row) []Difference {
	runs := slices.DeleteFunc(slices.Concat(row.Cells...), func(run *verdict.Run) bool { return !decided(run) })
	if len(runs) < 2 {
		return nil
	}
	var found []Difference
	done := map[string]bool{"hw": slices.ContainsFunc(runs, func(run *verdict.Run) bool { return LoadTable(run) != nil })}
	placedAlike := map[scenario.Partition]bool{}
	byChance := false
	for number, step := range runs[0].Steps {
		if Shown(step) == nil {
			continue
		}
		compare := func(key, what string, value func(*verdict.Run) string) {
			if done[key] {
				return
			}
			if groups := g.Groups(func(column int) string { return agreed(row.Cells[column], value) }); len(groups) > 1 {
				done[key] = true
				found = append(found, Difference{What: what + " after " + stepName(runs[0], number), Step: number, Groups: groups})
			}
		}
		pictures := map[*verdict.Run]*verdict.Picture{}
		partitions := map[*verdict.Run]map[scenario.Partition]*verdict.PartitionPicture{}
		for _, run := range runs {
			if step := stepAt(run, number); step != nil {
				pictures[run] = Shown(*step)
				partitions[run] = byPartition(pictures[run])
			}
		}
		for _, p := range Shown(step).Partitions {
			if _, seen := placedAlike[p.Partition]; !seen {
				placedAlike[p.Partition] = !slices.ContainsFunc(runs, func(run *verdict.Run) bool {
					other := partitions[run][p.Partition]
					return other != nil && !slices.Equal(other.Replicas, p.Replicas)
				})
				byChance = byChance || !placedAlike[p.Partition]
			}
		}
		if !byChance {
			compare("result", "result", func(run *verdict.Run) string { return clusterValue(pictures[run], "result") })
		}
		for _, p := range ordinary(Shown(step).Partitions) {
			for _, key := range []string{"leader", "isr", "hw"} {
				if placedAlike[p.Partition] {
					compare(key, fmt.Sprintf("%s of %s", key, p.Partition), func(run *verdict.Run) string {
						return partitionValue(partitions[run][p.Partition], key)
					})
				}
			}
		}
	}
	return found
}

// agreed returns the value that all of a cell's decided runs have, or "".
func agreed(cell Cell, value func(*verdict.Run) string) string {
	var values []string
	for _, run := range cell {
		if decided(run) {
			values = append(values, value(run))
		}
	}
	if values = slices.Compact(values); len(values) == 1 {
		return values[0]
	}
	return ""
}

// rulesBehind returns the rules, at or before the step, that applied in every run of one group and
// in no run of another, nearest first. Rules that merely applied at different steps are the fallback.
func rulesBehind(row Row, d Difference) []Rule {
	runs := make([][]*verdict.Run, len(d.Groups))
	for i, group := range d.Groups {
		for _, column := range group.columns {
			runs[i] = append(runs[i], row.Cells[column]...)
		}
		runs[i] = slices.DeleteFunc(runs[i], func(run *verdict.Run) bool { return !decided(run) })
	}
	for _, sameStep := range []bool{false, true} {
		var rules []Rule
		// Over all the steps, a rule's answer is the same wherever it is met.
		tried := make([]map[string]bool, len(d.Groups))
		for number := d.Step; number >= 0; number-- {
			from := 0
			if sameStep {
				from = number
			}
			for i, group := range d.Groups {
				step := stepAt(runs[i][0], number)
				if step == nil {
					continue
				}
				if sameStep || tried[i] == nil {
					tried[i] = map[string]bool{}
				}
				for _, t := range step.Transitions {
					if tried[i][t.Rule] || slices.ContainsFunc(rules, func(r Rule) bool { return r.Name == t.Rule }) {
						continue
					}
					tried[i][t.Rule] = true
					to := d.Step
					if sameStep {
						to = number
					}
					lacked := slices.ContainsFunc(runs, func(others []*verdict.Run) bool { return countApplying(others, t.Rule, from, to) == 0 })
					if lacked && countApplying(runs[i], t.Rule, from, to) == len(runs[i]) {
						rules = append(rules, Rule{t.Rule, t.Sentence, number, group.Where})
					}
				}
			}
		}
		if rules != nil {
			return rules[:min(len(rules), maxRules)]
		}
	}
	return nil
}

// countApplying counts the runs in which a rule applied between two steps, both included.
func countApplying(runs []*verdict.Run, rule string, from, to int) (n int) {
	for _, run := range runs {
		if slices.ContainsFunc(run.Steps[min(from, len(run.Steps)):min(to+1, len(run.Steps))], func(step verdict.Step) bool {
			return slices.ContainsFunc(step.Transitions, func(t verdict.Transition) bool { return t.Rule == rule })
		}) {
			n++
		}
	}
	return n
}
