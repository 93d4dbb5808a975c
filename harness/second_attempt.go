package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// secondTimers returns the settings by which a second attempt differs from the first, and a sentence that says so.
// It keeps the timers of a scenario whose expectations rest on their lengths, since longer ones would fail it falsely.
func secondTimers(s *scenario.Scenario, setup trace.Setup) (scenario.Config, string) {
	const same = "The second attempt has the timers of the first, since "
	longer := s.LongerTimers()
	if longer == nil {
		return nil, same + "the scenario chooses its own or has the longest."
	}
	slower := *s
	slower.Cluster.Config = maps.Clone(longer)
	maps.Copy(slower.Cluster.Config, s.Cluster.Config)
	if slices.ContainsFunc(s.Steps, boundsTime) || !slices.Equal(predictedChecks(s, setup), predictedChecks(&slower, setup)) {
		return nil, same + "the scenario gives times in seconds that depend on them."
	}
	first, second := scenario.TimersOf(s.StaticConfig()), scenario.TimersOf(longer)
	return longer, fmt.Sprintf("The second attempt has longer timers: a session of %s and a lag limit of %s, in place of %s and %s.",
		second.Session, second.Lag, first.Session, first.Lag)
}

// boundsTime reports whether a step bounds an outage or a latency by a fixed time. The model does not predict those.
func boundsTime(step scenario.Step) bool {
	fixed := func(f scenario.FigureBounds) bool { return f.Max != nil && f.Max.Duration.Fixed > 0 }
	return slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool {
		figures := cmp.Or(e.Load, e.Client)
		return figures != nil && slices.ContainsFunc(figures.Figures, fixed)
	})
}

// predictedChecks returns what the model makes of each check of a scenario. It is nil if the model cannot play that.
func predictedChecks(s *scenario.Scenario, setup trace.Setup) (statuses []verdict.CheckStatus) {
	run, err := judge.Predict(s, setup)
	if err != nil {
		return nil
	}
	for _, step := range run.Steps {
		for _, check := range step.Checks {
			statuses = append(statuses, check.Status)
		}
	}
	return statuses
}
