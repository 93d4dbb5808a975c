package harness

import (
	"errors"
	"maps"
	"os"
	"slices"

	"highwater/internal/secret"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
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
func hideTrace(t *trace.Trace, s *scenario.Scenario, secrets *secret.Set) {
	t.Setup, t.Ending.Reason = hideSetup(t.Setup, secrets), secrets.Hide(t.Ending.Reason)
	for i, step := range t.Steps {
		t.Steps[i] = hideStep(step, s, secrets)
	}
	t.History.Entries = changedEach(t.History.Entries, func(entry *history.Entry) {
		if named, is := (*entry).(*history.Named); is {
			*entry = changed(named, func(named *history.Named) { named.Library = secrets.Hide(named.Library) })
		}
	})
	if t.Objection != nil {
		t.Objection.Summary = secrets.Hide(t.Objection.Summary)
	}
	t.Page = changed(t.Page, func(page *trace.Page) {
		hide := func(omission *trace.Omission) { omission.Reason = secrets.Hide(omission.Reason) }
		page.LeftOut, page.Doubts = changedEach(page.LeftOut, hide), changedEach(page.Doubts, hide)
		page.Flags = hideEach(page.Flags, secrets)
		page.Acts = changedEach(page.Acts, func(act *trace.Act) { act.Command = secrets.Hide(act.Command) })
	})
	t.Blocks = changedEach(t.Blocks, func(b *trace.Block) {
		b.Heading, b.Text, b.Output = secrets.Hide(b.Heading), secrets.Hide(b.Text), secrets.Hide(b.Output)
		b.Failure, b.Notes = secrets.Hide(b.Failure), hideEach(b.Notes, secrets)
	})
}

func hideSetup(setup trace.Setup, secrets *secret.Set) trace.Setup {
	setup.Settings, setup.ControllerSettings = secrets.HideSettings(setup.Settings), secrets.HideSettings(setup.ControllerSettings)
	return setup
}

// hideStep changes nothing that the step points to, since the runner still has that.
func hideStep(step trace.Step, s *scenario.Scenario, secrets *secret.Set) trace.Step {
	// A value that the scenario spells out stays, since a verdict rests on it. Any other fails its expectation, hidden or not.
	hideValue := func(value string) string {
		if hidden := secrets.Hide(value); hidden != value && !spells(s, value) {
			return hidden
		}
		return value
	}
	hideRead := func(read *trace.Read) {
		read.Values = changedEach(read.Values, func(value *string) { *value = hideValue(*value) })
	}
	step.Events = changedEach(step.Events, func(e *trace.Event) {
		e.Reply = changed(e.Reply, func(reply *trace.Reply) {
			reply.Message = secrets.Hide(reply.Message)
			reply.Call = changed(reply.Call, func(call *trace.Call) { call.Values = changed(call.Values, hideRead) })
		})
		e.Crashed = changed(e.Crashed, func(crash *trace.Crash) { crash.Message = secrets.Hide(crash.Message) })
		e.Signal = changed(e.Signal, func(signal *trace.Signal) { signal.Config = secrets.HideSettings(signal.Config) })
		e.Config = changed(e.Config, func(setting *trace.ConfigChange) {
			setting.Value = changed(setting.Value, func(value *string) { *value = secrets.HideSetting(setting.Name, *value) })
		})
	})
	step.AppEnds = changedEach(step.AppEnds, func(end *trace.AppEnd) { end.Message = secrets.Hide(end.Message) })
	hideProbe := func(probe *trace.Probe) {
		probe.Partitions = changedEach(probe.Partitions, func(p *trace.PartitionProbe) {
			latest := p.Latest
			p.Read, p.Committed, p.Latest = changed(p.Read, hideRead), changed(p.Committed, hideRead), maps.Clone(latest)
			clear(p.Latest)
			for key, value := range latest {
				p.Latest[hideValue(key)] = hideValue(value)
			}
		})
		probe.Logs = changedEach(probe.Logs, func(log *trace.LogProbe) { log.First = secrets.Hide(log.First) })
		probe.Configs = changedEach(probe.Configs, func(config *trace.ConfigProbe) { config.Values = secrets.HideSettings(config.Values) })
	}
	step.Probe, step.Later = changed(step.Probe, hideProbe), changedEach(step.Later, hideProbe)
	return step
}

// spells reports whether a scenario writes or expects a record's key or value.
func spells(s *scenario.Scenario, text string) bool {
	return slices.ContainsFunc(s.Steps, func(step scenario.Step) bool {
		write, _ := step.Action.(scenario.Produce)
		known := append([]string{write.Key}, write.Values...)
		for _, e := range step.Expect {
			known = slices.Concat(known, e.Readable, e.Committed, e.Consumed, slices.Collect(maps.Keys(e.Latest)), slices.Collect(maps.Values(e.Latest)))
		}
		return slices.Contains(known, text)
	})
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
