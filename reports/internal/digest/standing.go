package digest

import (
	"cmp"
	"slices"

	"highwater/model/verdict"
)

// These stand in for an outcome wherever a person reads it. report.json keeps the outcome itself.
const (
	Incomplete  verdict.Outcome = "incomplete"     // it passed, but not all of it was judged
	MayOrMayNot verdict.Outcome = "may_or_may_not" // a prediction that Kafka's own choices decide
)

// Standing is the word for a run that a person is shown.
func Standing(run *verdict.Run) verdict.Outcome {
	switch {
	case run.Incomplete():
		return Incomplete
	case run.Outcome == verdict.NotModelled && slices.ContainsFunc(run.Steps, undecided) &&
		!slices.ContainsFunc(run.Steps, func(step verdict.Step) bool { return step.Agreement == verdict.Unmodelled }):
		return MayOrMayNot
	}
	return run.Outcome
}

func undecided(step verdict.Step) bool {
	return slices.ContainsFunc(step.Checks, func(c verdict.Check) bool { return c.Status == verdict.Undecided })
}

var bySeverity = []verdict.Outcome{
	verdict.Diverged, verdict.Failed, verdict.Inconclusive, verdict.Interrupted, verdict.NotModelled, MayOrMayNot, Incomplete, verdict.Passed, verdict.Skipped,
}

func worstFirst(a, b *verdict.Run) int {
	return cmp.Compare(slices.Index(bySeverity, Standing(a)), slices.Index(bySeverity, Standing(b)))
}

// Troubled reports whether a run needs a reader's attention.
func Troubled(run *verdict.Run) bool {
	return Standing(run) != verdict.Passed && run.Outcome != verdict.Skipped
}

// Mark is the sign of a standing, so that colour is never the only signal.
func Mark(standing verdict.Outcome) string {
	switch standing {
	case verdict.Passed:
		return "✓"
	case Incomplete:
		return "◐"
	case verdict.Failed:
		return "✗"
	case verdict.Diverged:
		return "≠"
	case verdict.Skipped:
		return "–"
	default:
		return "?"
	}
}
