package harm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// A setting is a dynamic one of a topic, of a broker, or with neither of the cluster.
type setting struct {
	topic  string
	broker trace.NodeID
	name   string
}

// noBroker is the broker of a topic's or the cluster's setting.
const noBroker = scenario.NoLeader

func (s setting) in(facts *trace.Cluster) string {
	switch {
	case s.topic != "":
		return facts.Topics[s.topic][s.name]
	case s.broker == noBroker:
		return facts.Defaults[s.name]
	case facts.Nodes[s.broker] == nil:
		return ""
	}
	return facts.Nodes[s.broker].Dynamic[s.name]
}

func (s setting) owner() string {
	switch {
	case s.topic != "":
		return "Topic " + s.topic
	case s.broker == noBroker:
		return "The cluster"
	}
	return fmt.Sprint("Broker ", s.broker)
}

// changes holds the page's latest command that touched each thing. A step of the setup that touches it later takes it out.
type changes struct {
	settings         map[setting]trace.Act
	created, deleted map[string]trace.Act
	moved            map[scenario.Partition]trace.Act
	nodes            map[trace.NodeID]trace.Act
	// floors has the latest change of min ISR for each topic.
	floors map[string]trace.Act
}

func newChanges() changes {
	return changes{
		settings: map[setting]trace.Act{}, created: map[string]trace.Act{}, deleted: map[string]trace.Act{},
		moved: map[scenario.Partition]trace.Act{}, nodes: map[trace.NodeID]trace.Act{}, floors: map[string]trace.Act{},
	}
}

func touch[K comparable](by map[K]trace.Act, thing K, act *trace.Act) {
	if delete(by, thing); act != nil {
		by[thing] = *act
	}
}

// noteChange takes an event before the facts have.
func (w *walk) noteChange(e trace.Event) {
	switch {
	case e.Config != nil:
		touch(w.settings, setting{e.Config.Topic, *cmp.Or(e.Config.Broker, new(noBroker)), e.Config.Name}, w.act)
		for p := range w.facts.Partitions {
			if e.Config.Name == trace.MinISRSetting && cmp.Or(e.Config.Topic, p.Topic) == p.Topic {
				touch(w.floors, p.Topic, w.act)
			}
		}
	case e.Deleted != "":
		if _, own := w.created[e.Deleted]; !own {
			touch(w.deleted, e.Deleted, w.act)
		}
		delete(w.created, e.Deleted)
	case e.Partition != nil:
		p := e.Partition.Partition
		before, known := w.facts.Partitions[p]
		if !known && p.Index == 0 && !scenario.Internal(p.Topic) {
			touch(w.created, p.Topic, w.act)
			touch(w.floors, p.Topic, w.act)
		} else if len(before.Adding)+len(before.Removing) == 0 && !slices.Equal(before.Replicas, e.Partition.Replicas) {
			touch(w.moved, p, w.act)
		}
	case e.Signal != nil:
		touch(w.nodes, e.Signal.Node.ID, w.act)
	case e.Broker != nil && e.Broker.Status == trace.Unregistered:
		if _, stopped := w.nodes[e.Broker.Node]; !stopped {
			touch(w.nodes, e.Broker.Node, w.act)
		}
	}
}

func (w *walk) changedSettings() []setting {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(w.settings), func(a, b setting) int {
		return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.broker, b.broker), cmp.Compare(a.name, b.name))
	}), func(s setting) bool {
		_, exists := w.facts.Partitions[scenario.Partition{Topic: s.topic}]
		return s.in(w.facts) == s.in(w.before) || s.topic != "" && !exists
	})
}

func (w *walk) describeSetting(s setting) string {
	before, now := s.in(w.before), s.in(w.facts)
	switch {
	case now == "":
		return fmt.Sprintf("%s no longer sets %s, which was %s.", s.owner(), s.name, before)
	case before == "":
		return fmt.Sprintf("%s has %s=%s.", s.owner(), s.name, now)
	}
	return fmt.Sprintf("%s has %s=%s, which was %s.", s.owner(), s.name, now, before)
}

// listChanges is for the end of the page.
func (w *walk) listChanges() {
	list := func(format string, args ...any) {
		w.page.Changed = append(w.page.Changed, fmt.Sprintf(format, args...))
	}
	for _, id := range slices.Sorted(maps.Keys(w.nodes)) {
		before, now := w.before.Nodes[id], w.facts.Nodes[id]
		if was, is := stateOf(before), stateOf(now); was != is {
			list("Node %s is %s, and was %s.", scenario.NodeName(id), is, was)
		}
		if before != nil && before.Kafka != now.Kafka {
			list("Node %s has Kafka %s, and had %s.", scenario.NodeName(id), now.Kafka, before.Kafka)
		}
	}
	if w.before.Voters != nil && !slices.Equal(w.before.Voters, w.facts.Voters) {
		list("The voters are %s, and were %s.", trace.List(w.facts.Voters), trace.List(w.before.Voters))
	}
	for _, name := range slices.Sorted(maps.Keys(w.facts.Features)) {
		if before, now := w.before.Features[name], w.facts.Features[name]; before != now {
			list("The feature %s is at level %d, and was at %d.", name, now, before)
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(w.deleted)) {
		list("Topic %s is deleted.", topic)
	}
	for _, topic := range slices.Sorted(maps.Keys(w.created)) {
		list("Topic %s is created.", topic)
	}
	for _, p := range slices.SortedFunc(maps.Keys(w.moved), trace.ComparePartitions) {
		_, isNew := w.created[p.Topic]
		switch before, now := w.before.Partitions[p].Replicas, w.facts.Partitions[p].Replicas; {
		case isNew || now == nil || slices.Equal(before, now):
		case before == nil:
			list("%s is added, on %s.", p, trace.List(now))
		default:
			list("%s is on %s, and was on %s.", p, trace.List(now), trace.List(before))
		}
	}
	for _, s := range w.changedSettings() {
		list("%s", w.describeSetting(s))
	}
}

func stateOf(node *trace.NodeFacts) string {
	switch {
	case node == nil:
		return "not there"
	case node.Retired && !node.Running:
		return "down and unregistered"
	case node.Retired:
		return "unregistered"
	case !node.Running:
		return "down"
	case !node.Awake():
		return "paused"
	}
	return "up"
}
