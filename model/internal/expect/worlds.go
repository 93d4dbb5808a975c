package expect

import (
	"maps"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

// AddWorlds is Add for a prediction, which has several states where Kafka may choose.
// A key that holds in some of them and not in others is undecided.
func (c *Checks) AddWorlds(worlds []Facts) { c.choose(worlds, (*Checks).Add) }

// HoldWorlds is Hold for all the states in which a prediction's wait may end.
func (c *Checks) HoldWorlds(worlds []Facts, elapsed func(scenario.Duration) bool) {
	c.choose(worlds, func(one *Checks, facts Facts) { one.Hold(facts, elapsed) })
}

// HoldOnTheWay is Hold for one state that a prediction's wait may pass through, or may not. A miss in it is undecided.
func (c *Checks) HoldOnTheWay(facts Facts, elapsed func(scenario.Duration) bool) {
	one := NewChecks(c.scenario, c.number)
	one.Hold(facts, elapsed)
	for _, e := range one.entries {
		if known := c.find(e.expectation, e.Key); fails(e.Status) && known != nil && known.Status == verdict.Held {
			e.see(known.seen...)
		}
		if fails(e.Status) {
			e.Status = verdict.Undecided
		}
		c.merge(e)
	}
}

// Skip marks as not known each key that concerns one of some partitions, which the model has left.
// With no partitions, it marks every key.
func (c *Checks) Skip(profile scenario.Profile, partitions []scenario.Partition) {
	for i, e := range c.step().Expect {
		covers := len(partitions) == 0 || e.Drained != nil
		for _, p := range partitions {
			covers = covers || e.Covers(p)
		}
		if !covers || !e.When.Holds(profile) {
			continue
		}
		for _, key := range keysOf(e) {
			recorder{checks: c, index: i, Expectation: e, facts: Facts{Profile: profile}}.unknown(key, "", "as written")
		}
	}
}

func fails(status verdict.CheckStatus) bool {
	return status == verdict.Missed || status == verdict.Unmeasured
}

// choose merges what each of several states gives, of which Kafka will be in one.
func (c *Checks) choose(worlds []Facts, check func(*Checks, Facts)) {
	all := NewChecks(c.scenario, c.number)
	for _, facts := range worlds {
		one := NewChecks(c.scenario, c.number)
		check(one, facts)
		maps.Copy(c.applied, one.applied)
		for _, next := range one.entries {
			e := all.find(next.expectation, next.Key)
			switch {
			case e == nil:
				all.entries = append(all.entries, next)
				continue
			case e.Status == verdict.Unchecked:
				continue
			case next.Status == verdict.Unchecked:
				*e = next
			case fails(e.Status) && fails(next.Status):
				if next.Status == verdict.Unmeasured {
					e.Status = verdict.Unmeasured
				}
			case e.Status != next.Status:
				e.Status = verdict.Undecided
			}
			e.see(next.seen...)
		}
	}
	for _, e := range all.entries {
		c.merge(e)
	}
}
