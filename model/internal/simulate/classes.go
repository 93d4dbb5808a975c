package simulate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Class is partitions that no step can tell apart. Its worlds follow the first, and those that its fate depends on.
type Class struct {
	// Members is empty in the one class of a scenario without topics.
	Members []scenario.Partition

	first slot
	// zero is the topic's partition 0 if the class must follow that too, and otherwise first.
	zero slot
	// anchors is shared by all classes.
	anchors *anchors
}

// slot is a Slot with its place among the partitions of the scenario's first topics, or -1 if a step creates it.
type slot struct {
	Slot
	order int
}

// anchors are the partitions whose leader or follower some step aims at, and those that scripted producers and consumers tie together.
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
	first := firstTopics(s)
	topics, order := slices.Concat(first, s.AllTopics()[len(s.Topics):], m.grown), 0
	// A topic that grows or is made again comes more than once.
	counted, zeros := map[string]int32{}, map[string]slot{}
	for i := range topics {
		topic, created := &topics[i], i >= len(first)
		// Topics that no step names are told apart only by how they are set up.
		likeness := fmt.Sprintf("%d %d %q", topic.Partitions, topic.ReplicationFactor, topic.Config)
		if created || m.topics[topic.Name] || scenario.Internal(topic.Name) {
			likeness = fmt.Sprint(i)
		}
		zero := zeros[topic.Name]
		for index := counted[topic.Name]; index < topic.Partitions; index++ {
			at := slot{Slot{topic, index}, order}
			if order++; created {
				at.order = -1
			}
			if counted[topic.Name]++; index == 0 || !m.movesCap(topic) {
				zero, zeros[topic.Name] = at, at
			}
			id, key := at.id(), classKey{topic: likeness, index: -1}
			if m.couples(id) {
				anchored.has[id] = true
			}
			if anchored.has[id] {
				anchored.slots = append(anchored.slots, at)
			}
			if anchored.has[id] {
				key.topic = fmt.Sprint(i)
			}
			if anchored.has[id] || m.singlesOut(topic, index) {
				key.index = index
			}
			if topic.Assignment != nil {
				key.replicas = fmt.Sprint(topic.Assignment[index])
			}
			if _, known := byKey[key]; !known {
				byKey[key], classes = len(classes), append(classes, Class{first: at, zero: zero, anchors: anchored})
			}
			classes[byKey[key]].Members = append(classes[byKey[key]].Members, id)
		}
	}
	if classes == nil {
		classes = []Class{{first: slot{order: -1}, zero: slot{order: -1}, anchors: anchored}}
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
	// coupled holds what scripted producers and consumers use, and what is moved in a topic that then grows. The index -1 stands for every partition.
	coupled map[scenario.Partition]bool
	// indexed holds the topics in which a step treats each partition by its index.
	indexed map[string]bool
	// fewest holds the fewest replicas that a move asks for in partition 0 of a topic.
	fewest map[string]int
	// grown has each topic as a step that adds partitions leaves it.
	grown []scenario.Topic
	// moves has the partitions of each reassign step so far.
	moves []scenario.Selection
	// minISR is the highest that is set anywhere, except at a topic's creation.
	minISR int
}

func mentionsIn(s *scenario.Scenario) (mentions, error) {
	m := mentions{
		topics: map[string]bool{}, partitions: map[scenario.Partition]bool{}, anchored: map[scenario.Partition]bool{},
		coupled: map[scenario.Partition]bool{}, indexed: map[string]bool{}, fewest: map[string]int{}, minISR: minISRIn(s.StaticConfig()),
	}
	name := func(selection scenario.Selection) {
		m.topics[selection.Topic] = true
		for _, index := range selection.Partitions {
			m.partitions[scenario.Partition{Topic: selection.Topic, Index: index}] = true
		}
	}
	m.noteScripts(s)
	for _, step := range s.Steps {
		if _, err := handlerOf(step.Action); err != nil {
			return m, err
		}
		name(step.Selection())
		m.noteAction(step.Action)
		for _, target := range step.Targets() {
			if id := target.Partition; id.Topic != "" {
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

func (m *mentions) noteScripts(s *scenario.Scenario) {
	static, groups := s.StaticConfig(), map[string]bool{}
	for _, step := range s.Steps {
		switch a := step.Action.(type) {
		case scenario.Producer:
			m.anchored[scenario.CoordinatorOf(scenario.InternalTopic(scenario.TransactionsTopic, static), a.TransactionalID)] = true
		case scenario.Consume:
			m.anchored[scenario.CoordinatorOf(scenario.InternalTopic(scenario.OffsetsTopic, static), a.Group)], groups[a.Group] = true, true
			m.couple(scenario.Selection{Topic: a.Topic})
		case scenario.Produce:
			if a.Producer != "" {
				m.couple(a.Selection)
			}
		}
		for _, e := range step.Expect {
			if e.Group != nil && groups[e.Group.Name] {
				m.couple(e.Selection)
			}
		}
	}
}

func (m mentions) couple(selection scenario.Selection) {
	if selection.Partitions == nil {
		m.coupled[scenario.Partition{Topic: selection.Topic, Index: -1}] = true
	}
	for _, index := range selection.Partitions {
		m.coupled[scenario.Partition{Topic: selection.Topic, Index: index}] = true
	}
}

func (m mentions) couples(id scenario.Partition) bool {
	return m.coupled[id] || m.coupled[scenario.Partition{Topic: id.Topic, Index: -1}] ||
		!scenario.Internal(id.Topic) && (m.coupled[scenario.Partition{Index: id.Index}] || m.coupled[scenario.Partition{Index: -1}])
}

func (m *mentions) noteAction(action scenario.Action) {
	switch a := action.(type) {
	case scenario.Reassign:
		// The replicas that a new replication factor adds depend on the partition's index.
		m.indexed[a.Topic] = m.indexed[a.Topic] || a.ReplicationFactor > 0
		m.moves = append(m.moves, a.Selection)
		if count := max(a.ReplicationFactor, len(a.Replicas)); count > 0 && a.Covers(scenario.Partition{Topic: a.Topic}) {
			m.fewest[a.Topic] = min(cmp.Or(m.fewest[a.Topic], count), count)
		}
	case scenario.Alter:
		m.indexed[a.Topic] = m.indexed[a.Topic] || listsReplicas(a.Config)
		m.topics[a.Topic], m.minISR = true, max(m.minISR, minISRIn(a.Config))
	case scenario.AddPartitions:
		m.indexed[a.Topic], m.grown = true, append(m.grown, scenario.Topic{Name: a.Topic, Partitions: a.Count})
		// What a move has made of any partition may decide how many replicas the new ones get.
		for _, moved := range m.moves {
			if moved.Topic == a.Topic {
				m.couple(moved)
			}
		}
	case scenario.DeleteTopic:
		m.indexed[a.Topic], m.topics[a.Topic] = true, true
	case scenario.FailDisk:
		if a.Disk == 0 {
			m.anchored[a.Partition], m.topics[a.Partition.Topic] = true, true
		}
	case scenario.Roll:
		m.minISR = max(m.minISR, minISRIn(a.Config))
	}
}

// movesCap reports whether a move of a topic's partition 0 may matter to its other partitions.
// The controller caps the min ISR of them all at the number of replicas that partition 0 has.
func (m mentions) movesCap(topic *scenario.Topic) bool {
	fewest, moved := m.fewest[topic.Name]
	return moved && min(fewest, topic.ReplicationFactor) < max(m.minISR, minISRIn(topic.Config))
}

func minISRIn(config scenario.Config) int {
	count, _ := strconv.Atoi(strings.TrimSpace(config[trace.MinISRSetting]))
	return count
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
	return len(c.Members) > 0 && (id == c.first.id() || id == c.zero.id()) || c.anchors.has[id]
}

// Slots returns what to give Player.Place: the partitions that the class follows from the start.
func (c Class) Slots() []Slot {
	all := append(slices.Clone(c.anchors.slots), c.zero, c.first)
	slices.SortFunc(all, func(a, b slot) int { return cmp.Compare(a.order, b.order) })
	var slots []Slot
	for _, at := range slices.Compact(all) {
		if at.order >= 0 {
			slots = append(slots, at.Slot)
		}
	}
	return slots
}
