// Package replicas is the checker that holds in-sync replicas to giving a reader the same data. It goes by the
// comparisons of their files alone, so it goes on where the model has no word.
package replicas

import (
	"fmt"

	"highwater/internal/text"
	"highwater/model/internal/check"
	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

type checker struct {
	number     int
	violations []verdict.Violation
	reported   map[replica]bool
}

type replica struct {
	partition scenario.Partition
	// Either of two replicas may be the one that leads.
	low, high trace.NodeID
}

// New returns the checker for a run that has begun.
func New() check.Checker { return &checker{reported: map[replica]bool{}} }

func (c *checker) Begin(number int, _ scenario.Step, _ trace.Step) { c.number = number }

func (*checker) Event([]trace.Event) {}

func (c *checker) Rest(_ trace.Time, probe *trace.Probe, _ bool) {
	if probe != nil && probe.Replicas != nil {
		c.take(*probe.Replicas, false)
	}
}

// take keeps the first disagreement of each pair of replicas. Nothing permits one.
func (c *checker) take(found trace.Comparison, inAudit bool) {
	for _, d := range found.Disagreements {
		pair := replica{d.Partition, min(d.Leader, d.Follower), max(d.Leader, d.Follower)}
		if c.reported[pair] {
			continue
		}
		c.reported[pair] = true
		what := fmt.Sprintf("hold other records from offset %d on", d.Offset)
		if d.ByKey {
			what = fmt.Sprintf("differ in the last value of %s, first at offset %d", text.Count(d.Records, "key"), d.Offset)
		}
		c.violations = append(c.violations, verdict.Violation{
			Guarantee: scenario.ReplicasAgree, Step: c.number, InAudit: inAudit, Partition: d.Partition, Writer: fmt.Sprint("broker ", d.Follower), Records: d.Records,
			Why: fmt.Sprintf("brokers %d and %d are both in sync, and %s", d.Leader, d.Follower, what),
		})
	}
}

func (c *checker) Supply(facts *expect.Facts) {
	if facts.Violated != nil && c.violations != nil {
		*facts.Violated = append(*facts.Violated, scenario.ReplicasAgree)
	}
}

func (*checker) End() check.Findings { return check.Findings{} }

func (c *checker) Finish(audit *trace.Audit) check.Report {
	if audit == nil || audit.Replicas == nil || audit.Replicas.Partitions == 0 {
		return check.Report{Violations: c.violations}
	}
	c.take(*audit.Replicas, true)
	count := audit.Replicas.Partitions
	return check.Report{Violations: c.violations, Coverage: &verdict.Coverage{Checker: verdict.ReplicasChecker, Judged: count, Of: count, Gaps: []verdict.Gap{}}}
}

func (c *checker) Violations() []verdict.Violation { return c.violations }
