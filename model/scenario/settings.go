package scenario

import (
	"maps"
	"slices"
)

// Scope says what a setting is given to.
type Scope int

// The scopes of a setting.
const (
	StaticBrokerScope  Scope = iota // a node's properties file: cluster.config, or a roll's config
	DynamicBrokerScope              // an alter of brokers or of the cluster
	TopicScope                      // a topic's config, at its creation or by an alter
)

// Setting is one value that a scenario gives to one of Kafka's settings.
type Setting struct {
	// Position is that of the name. It is the step's for a step from ParseSteps, and has no line in a scenario built in code.
	Position
	Scope Scope
	// Step counts from 1. It is 0 for cluster.config and for the topics at the start.
	Step int
	// Topic is set in TopicScope.
	Topic string
	// Controllers is set for one of cluster.controller_config.
	Controllers bool
	Name, Value string
}

// Settings returns every setting that the scenario gives: cluster.config, then the topics', then the
// steps'. Those of one config are in the order of their names.
func (s *Scenario) Settings() []Setting {
	var all []Setting
	add := func(like Setting, config Config, owner *node) {
		section := "config"
		if like.Controllers {
			section = "controller_config"
		}
		for _, name := range slices.Sorted(maps.Keys(config)) {
			setting := like
			setting.Name, setting.Value = name, config[name]
			if key := owner.find(section).value.find(name).key; key != nil {
				setting.Position = key.Position
			}
			all = append(all, setting)
		}
	}
	root, file := s.reread(), Position{File: s.File}
	add(Setting{Position: file, Scope: StaticBrokerScope}, s.Cluster.Config, root.find("cluster").value)
	add(Setting{Position: file, Scope: StaticBrokerScope, Controllers: true}, s.Cluster.ControllerConfig, root.find("cluster").value)
	topics, steps := map[string]*node{}, map[Position]*node{}
	if n := root.find("topics").value; n != nil {
		for _, e := range slices.Backward(n.entries) {
			topics[e.key.text] = e.value
		}
	}
	for _, key := range []string{"steps", "after"} {
		if n := root.find(key).value; n != nil {
			for _, item := range n.items {
				steps[item.Position] = item
			}
		}
	}
	for _, topic := range s.Topics {
		add(Setting{Position: file, Scope: TopicScope, Topic: topic.Name}, topic.Config, topics[topic.Name])
	}
	for i, step := range s.Steps {
		if t := traitsOf(step.Action); t.config != nil {
			add(Setting{Position: step.Position, Scope: t.scope, Step: i + 1, Topic: t.topic}, t.config, steps[step.Position].find(step.Action.Verb()).value)
		}
	}
	return all
}

// reread returns the YAML of the scenario's source, or nil if it has none.
func (s *Scenario) reread() *node {
	defer catch(new(error))
	return readYAML(s.File, s.Source)
}

// find returns a map's entry, or an empty one. The node may be nil.
func (n *node) find(name string) entry {
	if n != nil {
		if i := slices.IndexFunc(n.entries, func(e entry) bool { return e.key.keyword() == name }); i >= 0 {
			return n.entries[i]
		}
	}
	return entry{}
}
