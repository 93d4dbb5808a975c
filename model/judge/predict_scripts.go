package judge

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"highwater/model/internal/check/script"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Every class follows all that scripted producers and consumers touch, so one speaks for their transactions and groups.
func (p *prediction) scriptsClass() *predictedClass {
	return slices.MaxFunc(p.classes, func(a, b *predictedClass) int {
		return cmp.Compare(cmp.Or(a.gapAt, math.MaxInt), cmp.Or(b.gapAt, math.MaxInt))
	})
}

// brokenSets returns each set of the guarantees of transactions and groups that may have been broken without permission.
func (p *prediction) brokenSets() (sets [][]scenario.Guarantee) {
	for _, violations := range p.scriptsClass().broken {
		set := []scenario.Guarantee{}
		for _, v := range violations {
			if !v.Permitted {
				set = append(set, v.Guarantee)
			}
		}
		if !slices.ContainsFunc(sets, func(known []scenario.Guarantee) bool { return slices.Equal(known, set) }) {
			sets = append(sets, set)
		}
	}
	return sets
}

// scriptViolations returns those that come about in every world, and of the others those that nothing permits.
func (p *prediction) scriptViolations() (certain, uncertain []verdict.Violation) {
	worlds, counts := p.scriptsClass().broken, map[verdict.Violation]int{}
	// Which broker an excuse names makes no difference.
	key := func(v verdict.Violation) verdict.Violation {
		v.Why = ""
		return v
	}
	all := slices.Concat(worlds...)
	for _, v := range all {
		counts[key(v)]++
	}
	for _, v := range all {
		if count := counts[key(v)]; count >= len(worlds) {
			certain = append(certain, v)
		} else if count > 0 && !v.Permitted {
			uncertain = append(uncertain, v)
		}
		delete(counts, key(v))
	}
	return certain, uncertain
}

// scriptsCoverage counts the scripted transactions and commits whose fate the model knows at the end.
func (p *prediction) scriptsCoverage() (all []verdict.Coverage) {
	add := func(checker verdict.Checker, of func(script.Book) trace.Checked) {
		worst := verdict.Coverage{}
		for _, w := range p.scriptsClass().worlds {
			coverage := script.Coverage(checker, of(w.Book), len(p.steps)-1)
			if worst.Of == 0 || len(coverage.Gaps) > len(worst.Gaps) {
				worst = coverage
			}
		}
		if worst.Of > 0 {
			all = append(all, worst)
		}
	}
	add(verdict.TransactionsChecker, func(b script.Book) trace.Checked { return b.Transactions })
	add(verdict.GroupsChecker, func(b script.Book) trace.Checked { return b.Groups })
	return all
}

// drawCoordinators shows what the coordinators say, where that is the same in every world.
func (p *prediction) drawCoordinators(picture *verdict.Picture) {
	for i, w := range p.scriptsClass().worlds {
		transactions, groups := w.Coordinated()
		if i > 0 && !reflect.DeepEqual(transactions, picture.Transactions) || i > 0 && !reflect.DeepEqual(groups, picture.Groups) {
			picture.Transactions, picture.Groups = nil, nil
			return
		}
		picture.Transactions, picture.Groups = transactions, groups
	}
}
