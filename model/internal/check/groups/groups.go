// Package groups is the checker that holds consumer groups against their guarantees. It goes by the
// replies, the probes and the audit alone, so it goes on where the model has no word.
package groups

import (
	"highwater/model/internal/check"
	"highwater/model/internal/expect"
	"highwater/model/internal/scripted"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

type checker struct {
	check.Position
	run    *check.Run
	ledger scripted.Groups
}

// New returns the checker for a run that has begun.
func New(run *check.Run) check.Checker { return &checker{run: run} }

func (c *checker) Event(events []trace.Event) {
	if e := events[0]; e.Deleted != "" {
		c.ledger = c.ledger.Deleted(e.Deleted)
	} else if e.Partition != nil && c.ledger.Count() > 0 && c.run.Facts.Partitions[e.Partition.Partition].Replicas == nil {
		c.ledger = c.ledger.Added(c.Number, e.Partition.Partition)
	}
	if consume, reads := c.Step.Action.(scenario.Consume); reads && events[0].Reply != nil && events[0].Reply.Call != nil {
		c.ledger = c.ledger.After(c.Number, consume, *events[0].Reply, func(p scenario.Partition) int32 { return c.run.Facts.Partitions[p].Epoch })
	}
}

func (c *checker) Rest(_ trace.Time, probe *trace.Probe, _ bool) {
	if c.Seen = probe != nil; c.Seen && c.ledger.Count() > 0 {
		c.ledger = c.ledger.See(c.run.View(c.Number, probe))
	}
}

func (c *checker) Supply(facts *expect.Facts) {
	c.ledger.Supply(facts)
	for i := range facts.Groups {
		facts.Groups[i].Scripted = c.ledger.Figures(facts.Groups[i].Name)
	}
}

func (c *checker) Finish(audit *trace.Audit) check.Report {
	found := c.ledger.Findings
	found.Unjudged = c.Unjudged(found.Unjudged, c.ledger.Count())
	coverage := found.Coverage(verdict.GroupsChecker, c.ledger.Count(), c.Number)
	check.AddWire(&coverage, audit, c.Number, func(l trace.Load) *trace.Checked { return l.Groups })
	if coverage.Of == 0 {
		return check.Report{}
	}
	return check.Report{Coverage: &coverage, Violations: found.Violations}
}

func (c *checker) Violations() []verdict.Violation { return c.ledger.Violations }
