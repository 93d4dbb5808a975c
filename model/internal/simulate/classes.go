package simulate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
)

// Class is partitions that no step can tell apart. Its worlds follow the first, and those that targets depend on.
type Class struct {
	// Members is empty in the one class of a scenario without topics.
	Members []scenario.Partition

	first slot
	// anchors is shared by all classes.
	anchors *anchors
}

// slot is a Slot with its place among the partitions of the scenario's first topics, or -1 if a step creates it.
type slot struct {
	Slot
	order int
}

// anchors are the partitions whose leader or follower some step aims at.
type anchors struct {
	has   map[scenario.Partition]bool
	slots []slot
}

// Classes divides a scenario's partitions. It fails on an action that has no handler.
func Classes(s *scenario.Scenario) ([]Class, error) {
	m, err := mentionsIn(s)
	if err != nil {
		return nil, err
	}
	var classes []Class
	anchored, byKey := &anchors{has: m.anchored}, map[classKey]int{}
	topics, order := s.AllTopics(), 0
	for i := range topics {
		topic, created := &topics[i], i >= len(s.Topics)
		// Topics that no step names are told apart only by how they are set up.
		likeness := fmt.Sprintf("%d %d %q", topic.Partitions, topic.ReplicationFactor, topic.Config)
		if created || m.topics[topic.Name] {
			likeness = fmt.Sprint(i)
		}
		for index := range topic.Partitions {
			at := slot{Slot{topic, index}, order}
			if order++; created {
				at.order = -1
			}
			id, key := at.id(), classKey{topic: likeness, index: -1}
			if anchored.has[id] {
				anchored.slots = append(anchored.slots, at)
			}
			if m.singlesOut(topic, index) {
				key.index = index
			}
			if topic.Assignment != nil {
				key.replicas = fmt.Sprint(topic.Assignment[index])
			}
			if _, known := byKey[key]; !known {
				byKey[key], classes = len(classes), append(classes, Class{first: at, anchors: anchored})
			}
			classes[byKey[key]].Members = append(classes[byKey[key]].Members, id)
		}
	}
	if classes == nil {
		classes = []Class{{first: slot{order: -1}, anchors: anchored}}
	}
	return classes, nil
}

// classKey is equal for the members of a class. Index is -1 where it plays no part.
type classKey struct {
	topic, replicas string
	index           int32
}

// mentions is what a scenario's steps single out. An empty topic stands for every topic.
type mentions struct {
	topics               map[string]bool
	partitions, anchored map[scenario.Partition]bool
	// indexed holds the topics in which a step treats each partition by its index.
	indexed map[string]bool
}

func mentionsIn(s *scenario.Scenario) (mentions, error) {
	m := mentions{map[string]bool{}, map[scenario.Partition]bool{}, map[scenario.Partition]bool{}, map[string]bool{}}
	name := func(selection scenario.Selection) {
		m.topics[selection.Topic] = true
		for _, index := range selection.Partitions {
			m.partitions[scenario.Partition{Topic: selection.Topic, Index: index}] = true
		}
	}
	for _, step := range s.Steps {
		verb, err := handlerOf(step.Action)
		if err != nil {
			return m, err
		}
		name(verb.selects(step.Action))
		// The replicas that a new replication factor adds depend on the partition's index.
		if move, ok := step.Action.(scenario.Reassign); ok && move.ReplicationFactor > 0 {
			m.indexed[move.Topic] = true
		}
		if alter, ok := step.Action.(scenario.Alter); ok && listsReplicas(alter.Config) {
			m.indexed[alter.Topic] = true
		}
		for _, target := range step.Targets() {
			if id := target.Partition; target.Kind == scenario.TargetLeader || target.Kind == scenario.TargetFollower {
				m.anchored[id] = true
				name(scenario.Selection{Topic: id.Topic, Partitions: []int32{id.Index}})
			}
		}
		for _, e := range step.Expect {
			name(e.Selection)
		}
	}
	return m, nil
}

func (m mentions) singlesOut(topic *scenario.Topic, index int32) bool {
	return m.partitions[scenario.Partition{Topic: topic.Name, Index: index}] || m.partitions[scenario.Partition{Index: index}] ||
		m.indexed[topic.Name] || m.indexed[""] || listsReplicas(topic.Config)
}

// listsReplicas reports whether a topic's settings throttle replicas by their partition's index.
func listsReplicas(config scenario.Config) bool {
	return strings.Contains(config["leader.replication.throttled.replicas"]+config["follower.replication.throttled.replicas"], ":")
}

// Follows is the Player.Follows of the class.
func (c Class) Follows(id scenario.Partition) bool {
	return len(c.Members) > 0 && id == c.Members[0] || c.anchors.has[id]
}

// Slots returns what to give Player.Place: the partitions that the class follows from the start.
func (c Class) Slots() []Slot {
	all := append(slices.Clone(c.anchors.slots), c.first)
	slices.SortFunc(all, func(a, b slot) int { return cmp.Compare(a.order, b.order) })
	var slots []Slot
	for _, at := range slices.Compact(all) {
		if at.order >= 0 {
			slots = append(slots, at.Slot)
		}
	}
	return slots
}
