package harness

import (
	"cmp"
	"context"
	"errors"

	"highwater/harness/internal/settings"
	"highwater/internal/secret"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// CheckSettings has Kafka's own jars check cluster.config, the settings of the first topics and those of each roll.
// The error is a *scenario.Error if Kafka refuses one, or if an app's folder or a secret is missing; any other is Prepare's.
// The warnings tell of names that Kafka
// would ignore, or that the check could not be made. Answers are cached, and a scenario that is skipped or sets
// nothing costs nothing.
func (e *Engine) CheckSettings(ctx context.Context, s *scenario.Scenario, options RunOptions) (warnings []string, err error) {
	run := options.Setup().Kafka
	start, skip := s.Plan(run, options.ELR)
	if skip != "" {
		return nil, nil
	}
	if err := cmp.Or(CheckApps(s), e.checkImages(ctx, s)); err != nil {
		return nil, err
	}
	secrets := secret.FromEnvironment()
	revealed, err := reveal(s, secrets)
	if err != nil {
		return nil, err
	}
	s.Hide(secrets)
	warnings, err = settings.Check(ctx, e.launcher, revealed, start.Kafka, run)
	return hideEach(warnings, secrets), hideError(err, secrets)
}

// checkedSetup returns a run's set-up with the warnings about its settings. Its only error is bad input:
// a version that cannot be prepared is left for the run to report.
func (e *Engine) checkedSetup(ctx context.Context, s *scenario.Scenario, options RunOptions) (setup trace.Setup, err error) {
	setup = options.Setup()
	if _, skip := s.Plan(setup.Kafka, setup.ELRFlag); skip == "" {
		if err := checkApps(s, options.RunCommands); err != nil {
			return setup, err
		}
	}
	setup.Warnings, err = e.CheckSettings(ctx, s, options)
	if _, refused := errors.AsType[*scenario.Error](err); err != nil && !refused {
		setup.Warnings, err = append(setup.Warnings, settings.Unchecked(setup.Kafka, err)), nil
	}
	return setup, err
}
