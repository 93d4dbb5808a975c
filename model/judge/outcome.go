package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// finish returns the verdict once every step of the trace has been judged.
func (f *Follower) finish(t *trace.Trace) *verdict.Run {
	run := f.run(t.Setup, "run", t.File)
	run.Began, run.Duration, run.Trace, run.Audit, run.Divergence = t.Began, t.Ending.At-t.Setup.Waited, t, t.Audit, f.divergence
	run.Complete = t.Ending.Kind == trace.Completed && f.spoiled == nil
	for _, c := range f.checkers {
		report := c.Finish(t.Audit)
		run.Clients, run.Inputs = append(run.Clients, report.Clients...), cmp.Or(report.Inputs, run.Inputs)
		run.Violations, run.Audit = append(run.Violations, report.Violations...), cmp.Or(report.Audit, run.Audit)
		for _, coverage := range report.Coverage {
			if coverage.Checker == verdict.ReplicationChecker && f.spoiled != nil {
				f.discount(&coverage)
			}
			run.Coverage, run.Complete = append(run.Coverage, coverage), run.Complete && len(coverage.Gaps) == 0
		}
	}
	if t.Drill != nil {
		addDrill(run, t)
	}
	f.judgePage(run, t)
	run.Anomalies = anomalies(run.Violations)
	run.Outcome, run.Summary = f.outcome(t, run)
	if t.Drill != nil {
		run.Summary = drillSummary(run, t.Drill)
		markAllowed(run, t.Drill)
	}
	return run
}

// discount takes the steps from which the machine has failed the run off those that count as judged.
func (f *Follower) discount(coverage *verdict.Coverage) {
	coverage.Judged = 0
	for _, step := range f.steps {
		if step.Agreement == verdict.Agrees || step.Agreement == verdict.Diverges {
			coverage.Judged++
		}
	}
	coverage.Gaps = append(slices.Clip(coverage.Gaps), verdict.Gap{Step: f.spoiled.step, Through: len(f.steps) - 1, Reason: f.spoiled.text})
	slices.SortStableFunc(coverage.Gaps, func(a, b verdict.Gap) int { return a.Step - b.Step })
}

func (f *Follower) outcome(t *trace.Trace, run *verdict.Run) (verdict.Outcome, string) {
	failure := f.conclude(run, t.Ending.Kind == trace.Completed && f.spoiled == nil)
	failure = cmp.Or(failure, f.violationFailure(run, func(v verdict.Violation) bool { return v.OfClient && f.excusesClients || f.leavesOpen(t, v) }))
	failure = cmp.Or(failure, drillFailure(run, t.Drill))
	at := func(step int) string { return f.place(step, scenario.Partition{}) }
	last, reason := max(len(t.Steps)-1, 0), strings.TrimSuffix(t.Ending.Reason, ".")
	var excuse string
	if len(t.Steps) > 0 {
		excuse = f.machine.excuseEnding(t.Steps[last], f.seen.Facts.Timers(), reason)
	}
	switch d, unread := run.Divergence, f.firstUnchecked(); {
	case t.Ending.Kind == trace.Skipped:
		return verdict.Skipped, "Skipped: " + reason + "."
	case t.Ending.Kind == trace.Interrupted:
		return verdict.Interrupted, fmt.Sprintf("Interrupted after %d of %d steps.", stepsDone(t), len(f.scenario.Steps))
	case d != nil:
		return verdict.Diverged, fmt.Sprintf("Kafka and the model disagree at %s: predicted %s; observed %s.", f.place(d.Step, d.Partition), d.Predicted, d.Observed)
	case run.Page.Failure() != nil:
		return verdict.Failed, describeHarm(t.File, run.Page)
	case t.Objection != nil && (!t.Objection.Undecided || t.Ending.Kind == trace.Impossible || t.Ending.Kind == trace.Stuck && excuse == ""):
		return verdict.Failed, t.Objection.Summary
	case failure != "":
		return verdict.Failed, failure
	case t.Objection != nil:
		return verdict.Inconclusive, t.Objection.Summary
	case f.spoiled != nil:
		return verdict.Inconclusive, fmt.Sprintf("Inconclusive at %s: %s.", at(f.spoiled.step), f.spoiled.text)
	case f.unsettled != nil:
		return verdict.Failed, fmt.Sprintf("After %s, %s.", at(f.unsettled.step), f.unsettled.text)
	case excuse != "":
		return verdict.Inconclusive, fmt.Sprintf("Inconclusive at %s: %s.", at(last), excuse)
	case t.Ending.Kind == trace.Impossible, t.Ending.Kind == trace.Stuck:
		return verdict.Failed, fmt.Sprintf("The run could not go on at %s: %s.", at(last), reason)
	case t.Ending.Kind != trace.Completed:
		return verdict.Inconclusive, "Inconclusive: " + reason + "."
	case unread != "":
		return verdict.Failed, "There was nothing to measure for " + unread + ", which could not be read."
	case run.Page != nil && run.Page.Unproven != nil:
		return verdict.Passed, describeUnproven(run.Page.Unproven)
	case !run.Complete:
		return verdict.Passed, fmt.Sprintf("%s, but the run is incomplete: %s.", f.held(run), describeGaps(run.Coverage)) + describeFindings(run)
	case slices.ContainsFunc(run.Violations, func(v verdict.Violation) bool { return v.Expected }):
		return verdict.Passed, f.held(run) + ". Kafka broke a guarantee, as the scenario expects."
	}
	return verdict.Passed, f.held(run) + ", and Kafka did what the model allows." + describeFindings(run)
}

// leavesOpen reports whether a violation cannot fail the run: a step that was never checked might have expected it.
func (f *Follower) leavesOpen(t *trace.Trace, v verdict.Violation) bool {
	checked := stepsDone(t)
	if f.spoiled != nil {
		checked = max(f.spoiled.step-1, 0)
	}
	return slices.ContainsFunc(f.scenario.Steps[checked:], func(step scenario.Step) bool {
		return slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool { return slices.Contains(e.Violates, v.Guarantee) })
	})
}

func stepsDone(t *trace.Trace) int {
	done := 0
	for number, step := range t.Steps {
		if step.Done {
			done = number
		}
	}
	return done
}

// describeFindings keeps a pass from being read as a clean bill for a client.
func describeFindings(run *verdict.Run) string {
	if in := run.Inputs; in != nil && in.Missing+in.Repeated > 0 {
		return fmt.Sprintf(" Of the inputs, %s are missing and %s repeated all the same: see the findings.", text.Number(in.Missing), text.Number(in.Repeated))
	}
	var titles []string
	for _, client := range run.Clients {
		if len(client.Findings) > 0 {
			titles = append(titles, client.Title())
		}
	}
	if titles == nil {
		return ""
	}
	return " Records of " + text.List(titles, 3) + " came to harm all the same: see the findings."
}

// describeGaps says how much each checker with a gap has judged, and gives the reason for its first.
func describeGaps(all []verdict.Coverage) string {
	var parts []string
	for _, c := range all {
		if len(c.Gaps) == 0 {
			continue
		}
		reason := c.Gaps[0].Reason
		if c.Gaps[0].Partition.Topic != "" {
			reason = c.Gaps[0].Partition.String() + ": " + reason
		}
		parts = append(parts, fmt.Sprintf("the %s checker judged %s of %s in full (%s)", c.Checker, text.Number(c.Judged), text.Count(c.Of, c.Checker.Unit()), reason))
	}
	return strings.Join(parts, "; ")
}

// anomalies sums violations up over partitions.
func anomalies(violations []verdict.Violation) (all []verdict.Anomaly) {
	index := map[verdict.Anomaly]int{}
	for _, v := range violations {
		anomaly := verdict.Anomaly{Kind: verdict.KindOf(v.Guarantee), Writer: v.Writer, Permitted: v.Permitted, Why: v.Why}
		if _, known := index[anomaly]; !known {
			index[anomaly], all = len(all), append(all, anomaly)
		}
		all[index[anomaly]].Records += v.Records
	}
	return all
}
