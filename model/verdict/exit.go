package verdict

import "slices"

// The exit codes of the command.
const (
	ExitOK           = 0
	ExitFailed       = 1
	ExitBadInput     = 2
	ExitDiverged     = 3
	ExitInconclusive = 4
	ExitNothingShown = 5
	ExitBug          = 70
	ExitInterrupted  = 130
)

// ExitCode sums runs up. No runs at all, as in an empty shard, is a success. So is an incomplete run, unless it leaves a page unproven.
func ExitCode(runs []*Run) int {
	some := func(outcome Outcome) bool {
		return slices.ContainsFunc(runs, func(r *Run) bool { return r.Outcome == outcome })
	}
	switch {
	case some(Interrupted):
		return ExitInterrupted
	case some(Diverged):
		return ExitDiverged
	case some(Failed):
		return ExitFailed
	case some(Inconclusive):
		return ExitInconclusive
	case some(NotModelled), some(Skipped) && !some(Passed), slices.ContainsFunc(runs, (*Run).Unproven):
		return ExitNothingShown
	}
	return ExitOK
}
