package harness

import (
	"errors"
	"os"
	"slices"

	"highwater/internal/secret"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// KeepSecret adds to the secrets that are kept out of all that the run saves and returns.
func (c *Cluster) KeepSecret(secrets *secret.Set) { c.secrets.Include(secrets) }

// reveal returns a copy of a scenario with the secrets that it refers to, which come from the environment and join the set.
func reveal(s *scenario.Scenario, secrets *secret.Set) (*scenario.Scenario, error) {
	return s.Reveal(func(name string) string {
		secrets.AddVariable(name, os.Getenv(name))
		return os.Getenv(name)
	})
}

// hideTrace takes the secrets out of what a trace quotes. Names, figures and all else that a verdict rests on stay.
func hideTrace(t *trace.Trace, secrets *secret.Set) {
	t.Setup, t.Ending.Reason = hideSetup(t.Setup, secrets), secrets.Hide(t.Ending.Reason)
	for i, step := range t.Steps {
		t.Steps[i] = hideStep(step, secrets)
	}
	if t.Objection != nil {
		t.Objection.Summary = secrets.Hide(t.Objection.Summary)
	}
	if t.Page != nil {
		for i, omission := range t.Page.LeftOut {
			t.Page.LeftOut[i].Reason = secrets.Hide(omission.Reason)
		}
	}
}

func hideSetup(setup trace.Setup, secrets *secret.Set) trace.Setup {
	setup.Settings = secrets.HideSettings(setup.Settings)
	return setup
}

// hideStep changes nothing that the step points to, since the runner still has that.
func hideStep(step trace.Step, secrets *secret.Set) trace.Step {
	step.Events = changedEach(step.Events, func(e *trace.Event) {
		e.Reply = changed(e.Reply, func(reply *trace.Reply) { reply.Message = secrets.Hide(reply.Message) })
		e.Crashed = changed(e.Crashed, func(crash *trace.Crash) { crash.Message = secrets.Hide(crash.Message) })
		e.Signal = changed(e.Signal, func(signal *trace.Signal) { signal.Config = secrets.HideSettings(signal.Config) })
		e.Config = changed(e.Config, func(setting *trace.ConfigChange) {
			setting.Value = changed(setting.Value, func(value *string) { *value = secrets.HideSetting(setting.Name, *value) })
		})
	})
	step.AppEnds = changedEach(step.AppEnds, func(end *trace.AppEnd) { end.Message = secrets.Hide(end.Message) })
	hideProbe := func(probe *trace.Probe) {
		probe.Logs = changedEach(probe.Logs, func(log *trace.LogProbe) { log.First = secrets.Hide(log.First) })
		probe.Configs = changedEach(probe.Configs, func(config *trace.ConfigProbe) { config.Values = secrets.HideSettings(config.Values) })
	}
	step.Probe, step.Later = changed(step.Probe, hideProbe), changedEach(step.Later, hideProbe)
	return step
}

func hideEach(texts []string, secrets *secret.Set) []string {
	return changedEach(texts, func(text *string) { *text = secrets.Hide(*text) })
}

// changed returns a changed copy of a value, or nil for nil.
func changed[T any](value *T, change func(*T)) *T {
	if value != nil {
		value = new(*value)
		change(value)
	}
	return value
}

func changedEach[T any](values []T, change func(*T)) []T {
	values = slices.Clone(values)
	for i := range values {
		change(&values[i])
	}
	return values
}

// hiddenError is an error whose text has lost its secrets.
type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string { return e.text }
func (e hiddenError) Unwrap() error { return e.cause }

func hideError(err error, secrets *secret.Set) error {
	if err == nil || secrets.Hide(err.Error()) == err.Error() {
		return err
	}
	if positioned, ok := errors.AsType[*scenario.Error](err); ok {
		positioned.Message = secrets.Hide(positioned.Message)
	}
	return hiddenError{secrets.Hide(err.Error()), err}
}
