package specs

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// A finding is what a run means for one spec. With neither field set, the spec passes.
// Whatever is wrong with a run fails one spec, and the others that it leaves unchecked are skipped.
type finding struct{ failure, unchecked string }

func undecided(run *verdict.Run) bool {
	return run.Outcome == verdict.Inconclusive || run.Outcome == verdict.Interrupted
}

func surprising(claim verdict.Claim) bool {
	return claim.Verdict != scenario.Untested && claim.Verdict != claim.Recorded
}

func judgeClaim(run *verdict.Run, id string) finding {
	claim := run.Claims[slices.IndexFunc(run.Claims, func(c verdict.Claim) bool { return c.ID == id })]
	switch {
	case undecided(run) || claim.Verdict == scenario.Untested:
		return finding{unchecked: "the claim was not tested: " + run.Summary}
	case !surprising(claim):
		return finding{}
	}
	failure := fmt.Sprintf("the claim %s is %s: %s", id, claim.Verdict, claim.Text)
	for _, step := range run.Steps {
		for _, check := range step.Checks {
			if check.Claim == id && check.Status == verdict.Missed {
				failure += fmt.Sprintf("\nstep %d (%s), line %d: expected %s to be %s, but observed %s", step.Number, step.Text, check.Line, check.Key, check.Expected, check.Observed)
			}
		}
	}
	return finding{failure: failure}
}

func judgeModel(run *verdict.Run) finding {
	switch {
	case run.Outcome == verdict.Diverged:
		return finding{failure: run.Summary}
	case undecided(run), slices.ContainsFunc(run.Steps, func(step verdict.Step) bool { return step.Agreement != verdict.Agrees }):
		return finding{unchecked: "not every step was compared with the model: " + run.Summary}
	}
	return finding{}
}

func judgeOutcome(run *verdict.Run, allowIncomplete bool) finding {
	switch {
	case run.Incomplete() && allowIncomplete:
		return finding{unchecked: run.Summary}
	case run.Incomplete():
		return finding{failure: "the run is incomplete:\n" + gaps(run)}
	case run.Outcome == verdict.Passed:
		return finding{}
	case run.Outcome == verdict.Diverged, run.Outcome == verdict.Failed && failedForClaimsAlone(run):
		return finding{unchecked: "another spec of this run has failed: " + run.Summary}
	}
	return finding{failure: run.Summary}
}

func failedForClaimsAlone(run *verdict.Run) bool {
	for _, step := range run.Steps {
		if slices.ContainsFunc(step.Checks, func(c verdict.Check) bool { return c.Fails && (c.Claim == "" || c.Status != verdict.Missed) }) {
			return false
		}
	}
	return slices.ContainsFunc(run.Claims, surprising) && run.Trace.Ending.Kind == trace.Completed &&
		!slices.ContainsFunc(run.Violations, func(v verdict.Violation) bool { return !v.Permitted && !v.Expected })
}

// gaps lists what the checkers did not judge.
func gaps(run *verdict.Run) string {
	var lines strings.Builder
	for _, coverage := range run.Coverage {
		for _, gap := range coverage.Gaps {
			where := "the cluster"
			if gap.Partition.Topic != "" {
				where = gap.Partition.String()
			}
			fmt.Fprintf(&lines, "%s, steps %d to %d, %s: %s\n", coverage.Checker, gap.Step, gap.Through, where, gap.Reason)
		}
	}
	return lines.String()
}
