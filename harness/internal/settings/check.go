// Package settings has Kafka's own jars check a scenario's settings before a cluster starts.
package settings

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"highwater/harness/internal/launch"
	"highwater/internal/text"
	"highwater/model/scenario"
)

// Check returns a *scenario.Error for the first setting that Kafka refuses, and warnings about names that it would
// ignore and about versions that could not be asked. Any other error is from preparing a version.
// The cluster starts on one version, and run is the one that `roll: {to: current}` means.
func Check(ctx context.Context, launcher *launch.Launcher, s *scenario.Scenario, start, run scenario.Version) (warnings []string, err error) {
	for questions := questionsOf(s, start, run); len(questions) > 0; {
		version := questions[0].kafka
		asked := slices.DeleteFunc(slices.Clone(questions), func(q question) bool { return q.kafka != version })
		questions = slices.DeleteFunc(questions, func(q question) bool { return q.kafka == version })
		kafka, err := launcher.Prepare(ctx, version.String())
		if err != nil {
			return warnings, err
		}
		var a answer
		output, err := launcher.Answer(ctx, kafka, program(asked))
		if err == nil {
			a, err = readAnswer(output)
		}
		if ctx.Err() != nil {
			return warnings, ctx.Err()
		}
		if err != nil {
			warnings = append(warnings, Unchecked(version, err))
			continue
		}
		warnings = append(warnings, a.warnings(asked)...)
		if err := a.firstRefusal(asked); err != nil {
			return warnings, err
		}
	}
	return warnings, nil
}

// Unchecked is the warning that a version could not be asked.
func Unchecked(version scenario.Version, cause error) string {
	return fmt.Sprintf("the settings were not checked against Kafka %s, so a mistyped name goes unnoticed: %v", version, cause)
}

func (a answer) firstRefusal(questions []question) error {
	for i, q := range questions {
		if a.refusals[i] == nil || q.exitExpected {
			continue
		}
		refused := a.refusals[i][0]
		setting, wayOut := q.given[refused.name], "change or remove it"
		if _, known := a.topic[setting.Name]; q.topic && !known {
			wayOut = nearest(setting.Name, a.topic)
			if _, ofBroker := a.broker[setting.Name]; ofBroker {
				wayOut = "it is a broker's setting, so move it to cluster.config"
			}
		}
		return at(setting, "Kafka %s refuses %s: %q (%s): %s", q.kafka, setting.Name, setting.Value, strings.TrimSuffix(refused.reason, "."), wayOut)
	}
	return nil
}

var (
	// listenerPrefix may be followed by a SASL mechanism (ListenerName.saslMechanismConfigPrefix).
	listenerPrefix = regexp.MustCompile(`^listener\.name\.[^.]+\.((plain|gssapi|oauthbearer|scram-sha-\d+)\.)?`)
	// plugInPrefix starts the names that Kafka hands on to the plug-ins that it ships or makes room for.
	plugInPrefix = regexp.MustCompile(`^(config\.providers|rsm\.config|rlmm\.config|remote\.log\.metadata|metrics\.(jmx|context))\.`)
	// loadsPlugIn ends the names of settings that load a class, which may read any name.
	loadsPlugIn = regexp.MustCompile(`\.(class|class\.name|reporters|providers)$`)
)

func (a answer) warnings(questions []question) []string {
	var warnings []string
	for _, q := range questions {
		if q.topic {
			continue
		}
		names := slices.Sorted(maps.Keys(q.given))
		hasPlugIn := slices.ContainsFunc(names, loadsPlugIn.MatchString)
		for _, name := range names {
			if wayOut := a.adviceOn(name, hasPlugIn); wayOut != "" {
				warning := at(q.given[name], "Kafka %s does not know %s in a node's settings, and ignores it: %s", q.kafka, name, wayOut).Error()
				if warning = strings.TrimPrefix(warning, ": "); !slices.Contains(warnings, warning) {
					warnings = append(warnings, warning)
				}
			}
		}
	}
	return warnings
}

// adviceOn returns what to do about a name in a node's settings, or "" if Kafka or a plug-in may read it.
func (a answer) adviceOn(name string, hasPlugIn bool) string {
	name = listenerPrefix.ReplaceAllString(name, "")
	_, known := a.broker[name]
	_, dynamic := a.dynamic[name]
	_, ofTopic := a.topic[name]
	switch {
	case known || plugInPrefix.MatchString(name):
		return ""
	case dynamic:
		return "set it with an alter step"
	case ofTopic:
		return "it is a topic's setting, so move it to the topic's config"
	case hasPlugIn && closest(name, a.broker) == "":
		return ""
	}
	return nearest(name, a.broker)
}

func closest(name string, known map[string]string) string {
	return text.Closest(name, slices.Sorted(maps.Keys(known)))
}

func nearest(name string, known map[string]string) string {
	if near := closest(name, known); near != "" {
		return "did you mean " + near + "?"
	}
	return "check its spelling, or remove it"
}

func at(setting scenario.Setting, format string, args ...any) *scenario.Error {
	return &scenario.Error{Position: setting.Position, Message: fmt.Sprintf(format, args...)}
}
