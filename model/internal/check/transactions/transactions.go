// Package transactions is the checker that holds transactions against their guarantees. It goes by the
// replies, the probes and the audit alone, so it goes on where the model has no word.
package transactions

import (
	"slices"

	"highwater/model/internal/check"
	"highwater/model/internal/expect"
	"highwater/model/internal/scripted"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

type checker struct {
	run    *check.Run
	number int
	step   scenario.Step
	ledger scripted.Transactions
	// seen is set if a probe has come since the latest step began.
	seen bool
}

// New returns the checker for a run that has begun.
func New(run *check.Run) check.Checker { return &checker{run: run} }

func (c *checker) Begin(number int, step scenario.Step, _ trace.Step) {
	c.number, c.step, c.seen = number, step, false
}

func (c *checker) Event(events []trace.Event) {
	if reply := events[0].Reply; reply != nil && reply.Call != nil {
		c.ledger = c.ledger.After(c.number, c.step.Action, *reply)
	}
}

func (c *checker) Rest(_ trace.Time, probe *trace.Probe, _ bool) {
	if c.seen = probe != nil; c.seen && c.ledger.Count() > 0 {
		c.ledger = c.ledger.See(c.run.View(c.number, probe))
	}
}

func (c *checker) Supply(facts *expect.Facts) {
	c.ledger.Supply(facts)
}

func (c *checker) End() check.Findings { return check.Findings{} }

func (c *checker) Finish(audit *trace.Audit) check.Report {
	found := c.ledger.Findings
	if !c.seen {
		found.Unjudged = slices.Repeat([]string{"the run ended with no look at the logs and the coordinators"}, c.ledger.Count())
	}
	coverage := found.Coverage(verdict.TransactionsChecker, c.ledger.Count(), c.number)
	check.AddWire(&coverage, audit, c.number, func(l trace.Load) *trace.Checked {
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
