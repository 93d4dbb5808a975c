package judge

import (
	"fmt"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Of the guarantees of records, a scripted write can break only no-loss in the model: it is sent once, after the one before
// has ended, and a refusal appends nothing.

func (c *predictedClass) noteLosses() {
	c.losses, c.broken = c.losses[:0], c.broken[:0]
	for _, w := range c.worlds {
		c.broken = append(c.broken, w.Broken())
		if len(c.Members) > 0 {
			c.losses = append(c.losses, w.Losses(c.Members[0]))
		}
	}
}

func forbidden(loss simulate.Loss) bool { return !loss.Permitted }

// breaks reports whether a loss without permission has come about in some of the class's worlds, and whether in all.
func (c *predictedClass) breaks() (some, all bool) {
	count := 0
	for _, losses := range c.losses {
		if slices.ContainsFunc(losses, forbidden) {
			count++
		}
	}
	return count > 0, count > 0 && count == len(c.losses)
}

// violated returns each set of guarantees that may have been broken so far, in the whole cluster. A nil set is not known.
func (p *prediction) violated() []*[]scenario.Guarantee {
	var possible, certain bool
	for _, c := range p.classes {
		// The model does not follow the records of loads and outsiders, nor when a tombstone expires.
		if c.gap != "" || slices.ContainsFunc(c.worlds[0].Partitions, func(p kafka.Partition) bool {
			return p.MayDisagree || p.Inexact && (c.worlds[0].Open || !scenario.Internal(p.ID.Topic))
		}) {
			return []*[]scenario.Guarantee{nil}
		}
		some, all := c.breaks()
		possible, certain = possible || some, certain || all
	}
	var sets []*[]scenario.Guarantee
	for _, set := range p.brokenSets() {
		if !certain {
			sets = append(sets, &set)
		}
		if possible {
			sets = append(sets, new(append(slices.Clip(set), scenario.NoLoss)))
		}
	}
	return sets
}

// guarantees gives the run the violations that come about whatever Kafka chooses. It describes the first that
// fails the prediction, and the first that would if Kafka chose so.
func (p *prediction) guarantees(run *verdict.Run) (broken, mayBreak string) {
	var possible verdict.Run
	for _, c := range p.classes {
		for _, loss := range c.certainLosses() {
			run.Violations = append(run.Violations, p.violation(c, loss))
		}
		if some, all := c.breaks(); some && !all {
			losses := c.losses[slices.IndexFunc(c.losses, func(losses []simulate.Loss) bool { return slices.ContainsFunc(losses, forbidden) })]
			possible.Violations = append(possible.Violations, p.violation(c, losses[slices.IndexFunc(losses, forbidden)]))
		}
	}
	certain, uncertain := p.scriptViolations()
	run.Violations = append(run.Violations, certain...)
	if v := (&verdict.Run{Violations: uncertain}); p.violationFailure(v, func(verdict.Violation) bool { return false }) != "" {
		first := uncertain[slices.IndexFunc(uncertain, func(v verdict.Violation) bool { return !v.Expected })]
		mayBreak = fmt.Sprintf("At %s, %s may or may not be broken: the model allows that %s.", p.place(first.Step, first.Partition), first.Guarantee, first.Why)
	}
	slices.SortStableFunc(run.Violations, func(a, b verdict.Violation) int { return a.Step - b.Step })
	if p.violationFailure(&possible, func(verdict.Violation) bool { return false }) != "" {
		v := possible.Violations[slices.IndexFunc(possible.Violations, func(v verdict.Violation) bool { return !v.Expected })]
		mayBreak = fmt.Sprintf("At %s, the write of %s may or may not be lost, which would break %s: the model allows that it stays, or that %s.",
			p.place(v.Step, v.Partition), v.Writer, v.Guarantee, v.Why)
	}
	// A `violates` that only a real run can check may yet expect the violation.
	return p.violationFailure(run, p.leavesOpen), mayBreak
}

func (p *prediction) leavesOpen(v verdict.Violation) bool {
	return slices.ContainsFunc(p.steps, func(step verdict.Step) bool {
		return slices.ContainsFunc(step.Checks, func(c verdict.Check) bool {
			return c.Key == "violates" && c.Status == verdict.Unchecked && slices.ContainsFunc(p.scenario.Steps[step.Number-1].Expect,
				func(e scenario.Expectation) bool { return slices.Contains(e.Violates, v.Guarantee) })
		})
	})
}

// certainLosses returns the losses of the first world that every other has too. If each world has some loss
// without permission, the first world's stand for them.
func (c *predictedClass) certainLosses() []simulate.Loss {
	if len(c.losses) == 0 {
		return nil
	}
	worlds := map[int]int{}
	for _, losses := range c.losses {
		for _, loss := range losses {
			worlds[loss.Step]++
		}
	}
	_, all := c.breaks()
	return slices.DeleteFunc(slices.Clone(c.losses[0]), func(loss simulate.Loss) bool {
		return loss.Permitted && worlds[loss.Step] < len(c.losses) || !loss.Permitted && !all
	})
}

// violation names no partition if the loss is in several.
func (p *prediction) violation(c *predictedClass, loss simulate.Loss) verdict.Violation {
	write := p.scenario.Write(loss.Step)
	v := verdict.Violation{
		Guarantee: scenario.NoLoss, Permitted: loss.Permitted, Why: loss.Why, Step: loss.Found,
		Writer: fmt.Sprintf("step %d", loss.Step), Records: int64(write.Records() * len(c.Members)), Written: loss.Step,
	}
	if len(c.Members) == 1 {
		v.Partition = loss.Partition
	}
	return v
}

// recordsCoverage counts the scripted records whose fate the model knows at the end. It does not follow any others.
func (p *prediction) recordsCoverage() verdict.Coverage {
	last := len(p.steps) - 1
	coverage := verdict.Coverage{Checker: verdict.RecordsChecker, Gaps: []verdict.Gap{}}
	gap := func(step int, id scenario.Partition, reason string) {
		coverage.Gaps = append(coverage.Gaps, verdict.Gap{Step: step, Through: last, Partition: id, Reason: reason})
	}
	// An entry has the index -1 for every partition of its topic, and no topic for every topic.
	written := map[scenario.Partition]int64{}
	for i, step := range p.scenario.Steps[:last] {
		if write, ok := step.Action.(scenario.Produce); ok {
			indexes := write.Partitions
			if indexes == nil {
				indexes = []int32{-1}
			}
			for _, index := range indexes {
				written[scenario.Partition{Topic: write.Topic, Index: index}] += int64(write.Records())
			}
		} else if load, ok := step.Action.(scenario.Load); ok {
			gap(i+1, scenario.Partition{}, "only a real run can audit the records of load "+load.Name)
		} else if step.Is(scenario.Outside) {
			gap(i+1, scenario.Partition{}, "other clients may write records, which the model does not follow")
		}
	}
	for _, partition := range p.pictured {
		id, c := partition.id, partition.class
		records := written[id] + written[scenario.Partition{Topic: id.Topic, Index: -1}] +
			written[scenario.Partition{Index: id.Index}] + written[scenario.Partition{Index: -1}]
		switch coverage.Of += records; {
		case records == 0:
		case c.gap != "":
			gap(c.gapAt, id, c.gap)
		case slices.ContainsFunc(c.worlds, func(w simulate.World) bool {
			return w.Partition(c.Members[0]) != nil && w.Partition(c.Members[0]).MayDisagree
		}):
			gap(last, id, "a replica has lacked a tombstone that may expire, so only a real run can tell whether the replicas agree")
		case slices.ContainsFunc(c.worlds, func(w simulate.World) bool { return !w.Audited(c.Members[0]) }):
			gap(last, id, "the partition may end with no leader that answers, so its records cannot be looked for")
		default:
			coverage.Judged += records
		}
	}
	return coverage
}
