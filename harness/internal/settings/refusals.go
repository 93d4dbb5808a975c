package settings

import (
	"context"
	"strings"

	"highwater/harness/internal/launch"
	"highwater/model/scenario"
)

// Given are the settings of one node, or of a topic, of a cluster that is not Highwater's.
type Given struct {
	Topic  bool
	Values scenario.Config
}

// Refusal is Kafka's reason against one setting, of the Given with an index.
type Refusal struct {
	Index        int
	Name, Reason string
}

// Refusals has a version's jars read each Given, on top of the settings of a node that they accept. It also returns the classes that they lack.
func Refusals(ctx context.Context, launcher *launch.Launcher, version scenario.Version, all []Given, classes []string) (refusals []Refusal, absent []string, err error) {
	questions, base := make([]question, len(all)), launch.ExampleProperties(launch.NodeSpec{Broker: true, Controller: true})
	for i, g := range all {
		questions[i] = question{base: base, given: given{}, topic: g.Topic}
		for name, value := range g.Values {
			questions[i].given[name] = scenario.Setting{Name: name, Value: value}
		}
	}
	asking := program(questions)
	asking.Inputs["classes"] = map[string]string{}
	for _, class := range classes {
		asking.Inputs["classes"][class] = ""
	}
	kafka, err := launcher.Install(ctx, version.String())
	if err != nil {
		return nil, nil, err
	}
	output, err := launcher.Answer(ctx, kafka, asking)
	if err != nil {
		return nil, nil, err
	}
	a, err := readAnswer(output)
	for i := range all {
		for _, refused := range a.refusals[i] {
			refusals = append(refusals, Refusal{i, refused.name, strings.TrimSuffix(refused.reason, ".")})
		}
	}
	return refusals, a.absent, err
}
