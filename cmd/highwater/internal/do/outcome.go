package do

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"highwater/model/verdict"
	"highwater/reports"
)

// Print says how a step went.
func Print(w io.Writer, step verdict.Step) {
	terminal := reports.NewTerminal(w)
	terminal.Step(step)
	terminal.Harm(step.Harm)
	for _, check := range step.Checks {
		subject := strings.TrimSpace(check.Subject + " " + check.Key)
		if check.Status == verdict.Unmeasured {
			fmt.Fprintf(w, "Expected %s to be %s, but it could not be measured: %s.\n", subject, check.Expected, check.Observed)
		} else if check.Status != verdict.Held {
			fmt.Fprintf(w, "Expected %s to be %s, but observed %s.\n", subject, check.Expected, check.Observed)
		}
	}
	if step.Agreement == verdict.Diverges {
		fmt.Fprintln(w, "Kafka and the model disagree. The report of `highwater down` says how.")
	} else if step.Agreement != verdict.Agrees {
		fmt.Fprintf(w, "Incomplete: some or all of this step was not compared with the model: %s.\n", cmp.Or(step.Reason, "see the report of `highwater down`"))
	}
}

// ExitCode is that of a command whose step has been played.
func ExitCode(step verdict.Step) int {
	switch {
	case step.Agreement == verdict.Diverges:
		return verdict.ExitDiverged
	case step.Fails(), slices.ContainsFunc(step.Checks, func(c verdict.Check) bool { return c.Fails || c.Status == verdict.Unmeasured }):
		return verdict.ExitFailed
	case slices.ContainsFunc(step.Checks, func(c verdict.Check) bool { return c.Status == verdict.Unchecked }):
		return verdict.ExitInconclusive
	}
	return verdict.ExitOK
}
