package runbook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/harness/runbook/internal/wiki"
	"highwater/model/scenario"
)

// loadedTopics returns those that get background writes, by the name of their load. There are none if the runbook has a load of its own.
func (r *reader) loadedTopics() map[string]scenario.Topic {
	topics := map[string]scenario.Topic{}
	if scenario.ActionsOf[scenario.Load](r.scenario.Steps) != nil {
		return nil
	}
	for i, topic := range slices.DeleteFunc(slices.Clone(r.scenario.Topics), func(t scenario.Topic) bool { return scenario.Internal(t.Name) }) {
		topics[scenario.BackgroundLoad(i)] = topic
	}
	return topics
}

// addLoads starts the writes whose outages are reported.
func (r *reader) addLoads(topics map[string]scenario.Topic, grouped bool) error {
	const perPartition, most, mostTopics = 20, 500, 50
	if len(topics) == 0 {
		return nil
	}
	if len(topics) > mostTopics {
		return r.errorf(r.Blocks[0].Line, "more than %d topics are too many to write to at once: add a `load` step for each topic that matters", mostTopics)
	}
	var steps []string
	for i := range len(r.scenario.Topics) {
		name := scenario.BackgroundLoad(i)
		if topic, loaded := topics[name]; loaded {
			group := ""
			if grouped && steps == nil {
				group = ", group: " + scenario.BackgroundGroup
			}
			steps = append(steps, fmt.Sprintf("{load: {name: %s, topic: %q, rate: %d%s}}", name, topic.Name, min(perPartition*topic.Partitions, most), group))
		}
	}
	bare := *r.scenario
	bare.Steps = nil
	loads, err := bare.ParseSteps(r.File, r.Blocks[0].Line, []byte("["+strings.Join(steps, ",")+"]"))
	// A setup is played as any scenario is, with the offsets that it expects.
	at := 0
	if r.page != nil {
		at = len(r.Blocks[0].steps)
	}
	r.Blocks[0].steps, r.scenario.Steps = slices.Insert(r.Blocks[0].steps, at, loads...), slices.Insert(r.scenario.Steps, at, loads...)
	return err
}

// addBackground gives a page's cluster its loads, and what the page's commands need of it.
func (r *reader) addBackground(listing wiki.Listing, after []scenario.Step) error {
	before, topics := r.Blocks[0].steps, r.loadedTopics()
	if scenario.ActionsOf[scenario.Load](after) != nil && !namesBackground(after) {
		topics = nil
	}
	// Further records would change the lag that the page sees, and what a reset passes over.
	keepsLag := slices.ContainsFunc(listing.Tools, wiki.ToolCall.ReadsOffsets) && !namesBackground(after)
	maps.DeleteFunc(topics, func(_ string, topic scenario.Topic) bool {
		return slices.ContainsFunc(scenario.ActionsOf[scenario.DeleteTopic](before), func(d scenario.DeleteTopic) bool { return d.Topic == topic.Name }) ||
			keepsLag && slices.ContainsFunc(scenario.ActionsOf[scenario.Consume](before), func(c scenario.Consume) bool { return c.Topic == topic.Name })
	})
	if slices.ContainsFunc(listing.Tools, func(c wiki.ToolCall) bool { return c.Sets("retention.") }) {
		// Kafka would look for expired records only after five minutes.
		config := scenario.Config{"log.retention.check.interval.ms": "200", "log.initial.task.delay.ms": "200"}
		maps.Copy(config, r.scenario.Cluster.Config)
		r.scenario.Cluster.Config = config
	}
	grouped := len(topics) > 0 && r.layOutOffsets(listing.Stopped, after)
	return r.addLoads(topics, grouped)
}

func namesBackground(steps []scenario.Step) bool {
	return slices.ContainsFunc(steps, func(step scenario.Step) bool {
		stop, _ := step.Action.(scenario.StopLoad)
		return strings.HasPrefix(stop.Name, scenario.BackgroundLoad(0)) || slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool {
			return e.Load != nil && strings.HasPrefix(e.Load.Name, scenario.BackgroundLoad(0)) || e.Group != nil && e.Group.Name == scenario.BackgroundGroup
		})
	})
}

// layOutOffsets makes the topic for the load's group before the incident, unless the setup does. It keeps off the brokers that are to go,
// since a page cannot be blamed for a topic that its setup does not have. It reports whether the group has a topic.
func (r *reader) layOutOffsets(leaving []scenario.NodeID, after []scenario.Step) bool {
	if slices.ContainsFunc(r.scenario.Topics, func(t scenario.Topic) bool { return t.Name == scenario.OffsetsTopic }) {
		return true
	}
	for _, step := range after {
		for _, e := range step.Expect {
			for _, target := range e.Drained {
				leaving = append(slices.Clip(leaving), target.Node)
			}
		}
	}
	staying := slices.DeleteFunc(r.scenario.Cluster.BrokerIDs(), func(id scenario.NodeID) bool { return slices.Contains(leaving, id) })
	topic := scenario.InternalTopic(scenario.OffsetsTopic, r.scenario.StaticConfig())
	if topic.ReplicationFactor = min(topic.ReplicationFactor, len(staying)); topic.ReplicationFactor == 0 {
		return false
	}
	for i := range int(topic.Partitions) {
		first := i % len(staying)
		topic.Assignment = append(topic.Assignment, slices.Concat(staying[first:], staying[:first])[:topic.ReplicationFactor])
	}
	r.scenario.Topics = append(slices.Clip(r.scenario.Topics), topic)
	return true
}
