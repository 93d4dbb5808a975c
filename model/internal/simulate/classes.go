package simulate

import (
	"cmp"
	"fmt"
	"slices"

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
	anchored := &anchors{has: map[scenario.Partition]bool{}}
	// An entry without a topic stands for that index in every topic.
	named := map[scenario.Partition]bool{}
	name := func(selection scenario.Selection) {
		for _, index := range selection.Partitions {
			named[scenario.Partition{Topic: selection.Topic, Index: index}] = true
		}
	}
	// The replicas that a new replication factor adds depend on the partition's index.
	resized := map[string]bool{}
	for _, step := range s.Steps {
		verb, err := handlerOf(step.Action)
		if err != nil {
			return nil, err
		}
		name(verb.selects(step.Action))
		if move, ok := step.Action.(scenario.Reassign); ok && move.ReplicationFactor > 0 {
			resized[move.Topic] = true
		}
		for _, target := range step.Targets() {
			if target.Kind == scenario.TargetLeader || target.Kind == scenario.TargetFollower {
				anchored.has[target.Partition], named[target.Partition] = true, true
			}
		}
		for _, e := range step.Expect {
			name(e.Selection)
		}
	}

	var classes []Class
	topics, order := s.AllTopics(), 0
	for i := range topics {
		topic, byKey := &topics[i], map[string]int{}
		for index := range topic.Partitions {
			at := slot{Slot{topic, index}, order}
			if order++; i >= len(s.Topics) {
				at.order = -1
			}
			id, key := at.id(), ""
			if anchored.has[id] {
				anchored.slots = append(anchored.slots, at)
			}
			if named[id] || named[scenario.Partition{Index: index}] || resized[topic.Name] {
				key = fmt.Sprint(index)
			} else if topic.Assignment != nil {
				key = fmt.Sprint(topic.Assignment[index])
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
