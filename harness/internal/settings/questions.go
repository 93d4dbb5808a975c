package settings

import (
	"maps"
	"slices"

	"highwater/harness/internal/launch"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// given are the scenario's own settings of one node or topic, by name.
type given map[string]scenario.Setting

func (g given) values() map[string]string {
	values := map[string]string{}
	for name, setting := range g {
		values[name] = setting.Value
	}
	return values
}

// question asks whether a version accepts some settings on top of others.
type question struct {
	kafka scenario.Version
	// base is what Highwater gives the node. For a topic, it is all of the controller's settings.
	base  map[string]string
	given given
	topic bool
	// exitExpected is set where the scenario wants to see the node refuse to start.
	exitExpected bool
}

// questionsOf returns one question for each different way in which a node starts or a first topic is made, in the scenario's order.
func questionsOf(s *scenario.Scenario, start, run scenario.Version) []question {
	type owner struct {
		step        int
		topic       string
		controllers bool
	}
	settings := map[owner]given{}
	for _, setting := range s.Settings() {
		key := owner{setting.Step, setting.Topic, setting.Controllers}
		if settings[key] == nil {
			settings[key] = given{}
		}
		settings[key][setting.Name] = setting
	}

	var questions []question
	ask := func(q question) {
		same := func(other question) bool {
			return other.kafka == q.kafka && other.topic == q.topic && other.exitExpected == q.exitExpected &&
				maps.Equal(other.base, q.base) && maps.Equal(other.given.values(), q.given.values())
		}
		if len(q.given) > 0 && !slices.ContainsFunc(questions, same) {
			questions = append(questions, q)
		}
	}
	bare := *s
	bare.Cluster.Config = nil
	base := func(node trace.Node) map[string]string {
		return merged(launch.ExampleProperties(launch.NodeSpec{Broker: node.Broker, Controller: node.Controller}), bare.StaticConfig())
	}

	nodes, static := trace.NodesOf(s.Cluster, start), map[scenario.NodeID]given{}
	var controller map[string]string
	for _, node := range nodes {
		if static[node.ID] = settings[owner{}]; !node.Broker {
			static[node.ID] = merged(static[node.ID], settings[owner{controllers: true}])
		}
		ask(question{kafka: start, base: base(node), given: static[node.ID]})
		if node.Controller {
			controller = merged(merged(base(node), s.Cluster.Config), s.Cluster.ControllerConfig)
		}
	}
	for _, topic := range s.Topics {
		ask(question{kafka: start, base: controller, given: settings[owner{topic: topic.Name}], topic: true})
	}
	for i, step := range s.Steps {
		roll, ok := step.Action.(scenario.Roll)
		for j := range nodes {
			if node := &nodes[j]; ok && mayRestart(roll, *node) {
				node.Kafka, static[node.ID] = roll.Version(node.Kafka, run), merged(static[node.ID], settings[owner{step: i + 1}])
				ask(question{kafka: node.Kafka, base: base(*node), given: static[node.ID], exitExpected: expectsExit(step)})
			}
		}
	}
	return questions
}

// mayRestart takes a target such as `leader`, which only the run can resolve, for any broker.
func mayRestart(roll scenario.Roll, node trace.Node) bool {
	return roll.Nodes == nil && node.Broker || slices.ContainsFunc(roll.Nodes, func(target scenario.Target) bool {
		if target.Kind == scenario.TargetNode {
			return target.Node == node.ID
		}
		return node.Broker
	})
}

func expectsExit(step scenario.Step) bool {
	return slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool { return slices.Contains(e.Result, scenario.ResultExited) })
}

func merged[M ~map[string]V, V any](below M, above map[string]V) M {
	all := M{}
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}
