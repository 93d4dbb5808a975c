package forecast

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
)

// A small cluster keeps its brokers and its replica lists as they are if that fits these bounds, which one machine can run.
const (
	maxBrokers    = 12
	maxPartitions = 300
)

// A role is what a broker does in a scenario.
type role uint8

const (
	runs   role = iota
	fails       // when the fault strikes
	absent      // before the fault: it is down, or it stands for a replica that lags
)

// A fidelity is how much of a placement a small cluster keeps. Each is tried in turn until one fits.
type fidelity int

const (
	sameBrokers fidelity = iota
	sameRacks
	sameSpread // over racks, whichever they are
	sameCount
)

// A realPartition is one that a small cluster must stand for.
type realPartition struct {
	name     scenario.Partition
	settings settings
	// target is nil if the partition does not move.
	replicas, target []NodeID
	roleOf           func(NodeID) role
	// accepts reports whether a sample, given its stand-in for each broker, shows what this partition does.
	accepts func(sample *sample, standIn func(NodeID) NodeID) bool
}

// A sample is one partition of a small cluster.
type sample struct {
	settings         settings
	replicas, target []NodeID
	// name is its own in the scenario. It stands for count partitions, of which source is the first.
	name, source scenario.Partition
	count        int
}

// A slot is what a broker of the small cluster stands for: one real broker, or the nth of a kind within a partition.
type slot struct {
	broker NodeID
	rack   string
	role   role
	nth    int
}

// A smallCluster has one partition for each distinct pattern of a large one.
type smallCluster struct {
	cluster  *Cluster
	fidelity fidelity
	brokers  []scenario.Broker
	roles    map[NodeID]role
	slots    map[slot]NodeID
	samples  []*sample
	patterns map[string]*sample
	// missed are the partitions that no sample stands for.
	missed []scenario.Partition
}

// shrink returns the small cluster of the highest fidelity that fits.
func shrink(c *Cluster, realPartitions func(*smallCluster) iter.Seq[realPartition]) *smallCluster {
	for fidelity := sameBrokers; ; fidelity++ {
		m := &smallCluster{cluster: c, fidelity: fidelity, roles: map[NodeID]role{}, slots: map[slot]NodeID{}, patterns: map[string]*sample{}}
		if m.fill(realPartitions(m)) {
			return m
		}
	}
}

func (m *smallCluster) fill(realPartitions iter.Seq[realPartition]) bool {
	for o := range realPartitions {
		if !m.add(o) || m.fidelity < sameCount && (len(m.brokers) > maxBrokers || len(m.samples) > maxPartitions) {
			return false
		}
	}
	return true
}

// add returns false if the partition cannot be shown at this fidelity.
func (m *smallCluster) add(o realPartition) bool {
	brokers := slices.Concat(o.replicas, without(o.target, o.replicas))
	standIns := make([]NodeID, len(brokers))
	for i, place := range m.slotsOf(brokers, o.roleOf) {
		id, ok := m.slot(place)
		if !ok {
			return false
		}
		standIns[i] = id
	}
	standIn := func(id NodeID) NodeID {
		if i := slices.Index(brokers, id); i >= 0 {
			return standIns[i]
		}
		return scenario.NoLeader
	}
	s := &sample{settings: o.settings, replicas: standIns[:len(o.replicas)], source: o.name}
	for _, id := range o.target {
		s.target = append(s.target, standIn(id))
	}
	if o.accepts != nil && !o.accepts(s, standIn) {
		m.missed = append(m.missed, o.name)
		return true
	}
	pattern := fmt.Sprint(s.settings, s.replicas, s.target)
	if m.patterns[pattern] == nil {
		m.patterns[pattern] = s
		m.samples = append(m.samples, s)
	}
	m.patterns[pattern].count++
	return true
}

func (m *smallCluster) slotsOf(brokers []NodeID, roleOf func(NodeID) role) []slot {
	slots := make([]slot, len(brokers))
	var racks []string
	for i, id := range brokers {
		place := slot{rack: m.cluster.Broker(id).Rack, role: roleOf(id)}
		switch {
		case m.fidelity == sameBrokers:
			place.broker = id
		case m.fidelity == sameSpread && place.rack != "":
			if !slices.Contains(racks, place.rack) {
				racks = append(racks, place.rack)
			}
			place.rack = fmt.Sprint("rack-", slices.Index(racks, place.rack)+1)
		case m.fidelity == sameCount:
			place.rack = ""
		}
		for slices.Contains(slots[:i], place) {
			place.nth++
		}
		slots[i] = place
	}
	return slots
}

// slot returns the broker for a slot. A real id cannot be kept if it is a controller's in a
// scenario, or if the broker plays two roles, as one does that lags on only some partitions.
func (m *smallCluster) slot(place slot) (NodeID, bool) {
	if id, taken := m.slots[place]; taken {
		return id, true
	}
	id := NodeID(len(m.brokers) + 1)
	if m.fidelity == sameBrokers {
		id = place.broker
		if _, taken := m.roles[id]; taken || id >= scenario.FirstControllerID && id < scenario.FirstControllerID+3 {
			return 0, false
		}
	}
	m.slots[place], m.roles[id] = id, place.role
	m.brokers = append(m.brokers, scenario.Broker{ID: id, Rack: place.rack})
	return id, true
}

// scenario returns the small cluster with no steps, and gives each sample its name.
func (m *smallCluster) scenario(name, title string) *scenario.Scenario {
	slices.SortFunc(m.brokers, func(a, b scenario.Broker) int { return cmp.Compare(a.ID, b.ID) })
	s := &scenario.Scenario{Name: name, Title: title, Cluster: scenario.Cluster{Brokers: m.brokers, Controllers: scenario.OneController}}
	if slices.ContainsFunc(m.brokers, func(b scenario.Broker) bool { return b.Rack != "" }) {
		for i, b := range m.brokers {
			m.brokers[i].Rack = cmp.Or(b.Rack, "no-rack")
		}
	}
	// Kafka creates a topic only if all its partitions have as many replicas.
	type kind struct {
		topic  string
		factor int
	}
	index, taken := map[kind]int{}, map[string]bool{}
	for _, sample := range m.samples {
		k := kind{sample.source.Topic, len(sample.replicas)}
		if _, known := index[k]; !known {
			index[k] = len(s.Topics)
			s.Topics = append(s.Topics, scenario.Topic{Name: freeName(k.topic, taken), ReplicationFactor: k.factor, Config: sample.settings.config()})
		}
		topic := &s.Topics[index[k]]
		sample.name = scenario.Partition{Topic: topic.Name, Index: topic.Partitions}
		topic.Assignment, topic.Partitions = append(topic.Assignment, sample.replicas), topic.Partitions+1
	}
	return s
}

// freeName returns a topic name that a client may write to, and that Kafka, for which . and _ collide, accepts.
func freeName(topic string, taken map[string]bool) string {
	if rest, internal := strings.CutPrefix(topic, "__"); internal {
		topic = "internal-" + rest
	}
	name := topic
	for n := 2; len(name) > 249 || taken[strings.ReplaceAll(name, ".", "_")]; n++ {
		name = fmt.Sprintf("%.240s.%d", topic, n)
	}
	taken[strings.ReplaceAll(name, ".", "_")] = true
	return name
}

// dropped says what the small cluster lacks. It follows scenario, which names the samples.
func (m *smallCluster) dropped() []string {
	var dropped, gone, renamed []string
	if like := m.cluster.Size() - len(m.samples) - len(m.missed); like > 0 {
		dropped = append(dropped, fmt.Sprintf("Partitions whose placement and settings another has too: %d of %d. The rest are numbered afresh.",
			like, m.cluster.Size()))
	}
	kept := map[string]bool{}
	for _, s := range m.samples {
		kept[s.source.Topic] = true
		if s.name.Index == 0 && s.name.Topic != s.source.Topic {
			renamed = append(renamed, s.source.Topic+" as "+s.name.Topic)
		}
	}
	for _, t := range m.cluster.Topics {
		if !kept[t.Name] {
			gone = append(gone, t.Name)
		}
	}
	if len(gone) > 0 {
		dropped = append(dropped, fmt.Sprintf("Topics with no pattern of their own: %s.", text.List(gone, 5)))
	}
	if len(renamed) > 0 {
		dropped = append(dropped, fmt.Sprintf("The names of internal topics, and of topics with two replication factors: %s.", text.List(renamed, 3)))
	}
	if m.fidelity > sameBrokers {
		keeps := map[fidelity]string{sameRacks: "its racks", sameSpread: "its spread over racks", sameCount: "its number of replicas"}
		if racks, _ := m.cluster.racks(); racks == nil {
			keeps[m.fidelity] = keeps[sameCount]
		}
		dropped = append(dropped, fmt.Sprintf("The brokers' ids: %d brokers stand for %d, and each partition keeps %s.",
			len(m.brokers), len(m.cluster.Brokers), keeps[m.fidelity]))
	} else if idle := len(m.cluster.Brokers) - len(m.brokers); idle > 0 {
		dropped = append(dropped, fmt.Sprintf("Brokers that hold none of these partitions: %d.", idle))
	}
	return dropped
}

// describe writes lists of sentences into a scenario's description.
func describe(assumptions, dropped []string) string {
	var page text.Page
	for i, list := range [][]string{assumptions, dropped} {
		if len(list) > 0 {
			page.Linef("%s:", []string{"Assumed", "Dropped"}[i])
		}
		for _, sentence := range list {
			page.Wrap("- ", sentence)
		}
	}
	return page.String()
}
