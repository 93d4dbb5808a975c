// Package transactions is the checker that holds transactions against their guarantees. It goes by the
// replies, the probes and the audit alone, so it goes on where the model has no word.
package transactions

import (
	"highwater/model/internal/check"
	"highwater/model/internal/expect"
	"highwater/model/internal/scripted"
	"highwater/model/trace"
	"highwater/model/verdict"
)

type checker struct {
	check.Position
	run    *check.Run
	ledger scripted.Transactions
}

// New returns the checker for a run that has begun.
func New(run *check.Run) check.Checker { return &checker{run: run} }

func (c *checker) Event(events []trace.Event) {
	if reply := events[0].Reply; reply != nil && reply.Call != nil {
		c.ledger = c.ledger.After(c.Number, c.Step.Action, *reply)
	}
}

func (c *checker) Rest(_ trace.Time, probe *trace.Probe, _ bool) {
	if c.Seen = probe != nil; c.Seen && c.ledger.Count() > 0 {
		c.ledger = c.ledger.See(c.run.View(c.Number, probe))
	}
}

func (c *checker) Supply(facts *expect.Facts) {
	c.ledger.Supply(facts)
}

func (c *checker) Finish(audit *trace.Audit) check.Report {
	found := c.ledger.Findings
	found.Unjudged = c.Unjudged(found.Unjudged, c.ledger.Count())
	coverage := found.Coverage(verdict.TransactionsChecker, c.ledger.Count(), c.Number)
	check.AddWire(&coverage, audit, c.Number, func(l trace.Load) *trace.Checked {
		if l.Transactions == nil {
			return nil
		}
		return &l.Transactions.Checked
	})
	if coverage.Of == 0 {
		return check.Report{}
	}
	return check.Report{Coverage: &coverage, Violations: found.Violations}
}

func (c *checker) Violations() []verdict.Violation { return c.ledger.Violations }
