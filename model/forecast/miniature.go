package forecast

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"highwater/model/scenario"
)

// A miniature keeps its brokers and its replica lists as they are if that fits these bounds, which one machine can run.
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

// A likeness is how much of a placement a miniature keeps. Each is tried in turn until one fits.
type likeness int

const (
	sameBrokers likeness = iota
	sameRacks
	sameSpread // over racks, whichever they are
	sameCount
)

// An original is a partition that a miniature must stand for.
type original struct {
	name     scenario.Partition
	settings settings
	// target is nil if the partition does not move.
	replicas, target []NodeID
	roleOf           func(NodeID) role
	// accepts reports whether a specimen, given its stand-in for each broker, shows what this partition does.
	accepts func(specimen *specimen, standIn func(NodeID) NodeID) bool
}

// A specimen is one partition of a miniature.
type specimen struct {
	settings         settings
	replicas, target []NodeID
	// name is its own in the scenario. It stands for count partitions, of which source is the first.
	name, source scenario.Partition
	count        int
}

// A seat is what a broker of the miniature stands for: one real broker, or the nth of a kind within a partition.
type seat struct {
	broker NodeID
	rack   string
	role   role
	nth    int
}

// A miniature is a small cluster with one partition for each distinct pattern of a large one.
type miniature struct {
	cluster   *Cluster
	likeness  likeness
	brokers   []scenario.Broker
	roles     map[NodeID]role
	seats     map[seat]NodeID
	specimens []*specimen
	patterns  map[string]*specimen
	// missed are the partitions that no specimen stands for.
	missed []scenario.Partition
}

// shrink returns the truest miniature that fits.
func shrink(c *Cluster, originals func(*miniature) iter.Seq[original]) *miniature {
	for likeness := sameBrokers; ; likeness++ {
		m := &miniature{cluster: c, likeness: likeness, roles: map[NodeID]role{}, seats: map[seat]NodeID{}, patterns: map[string]*specimen{}}
		if m.fill(originals(m)) {
			return m
		}
	}
}

func (m *miniature) fill(originals iter.Seq[original]) bool {
	for o := range originals {
		if !m.add(o) || m.likeness < sameCount && (len(m.brokers) > maxBrokers || len(m.specimens) > maxPartitions) {
			return false
		}
	}
	return true
}

// add returns false if the partition cannot be shown at this likeness.
func (m *miniature) add(o original) bool {
	brokers := slices.Concat(o.replicas, without(o.target, o.replicas))
	standIns := make([]NodeID, len(brokers))
	for i, place := range m.seatsOf(brokers, o.roleOf) {
		id, ok := m.seat(place)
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
	s := &specimen{settings: o.settings, replicas: standIns[:len(o.replicas)], source: o.name}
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
		m.specimens = append(m.specimens, s)
	}
	m.patterns[pattern].count++
	return true
}

func (m *miniature) seatsOf(brokers []NodeID, roleOf func(NodeID) role) []seat {
	seats := make([]seat, len(brokers))
	var racks []string
	for i, id := range brokers {
		place := seat{rack: m.cluster.Broker(id).Rack, role: roleOf(id)}
		switch {
		case m.likeness == sameBrokers:
			place.broker = id
		case m.likeness == sameSpread && place.rack != "":
			if !slices.Contains(racks, place.rack) {
				racks = append(racks, place.rack)
			}
			place.rack = fmt.Sprint("rack-", slices.Index(racks, place.rack)+1)
		case m.likeness == sameCount:
			place.rack = ""
		}
		for slices.Contains(seats[:i], place) {
			place.nth++
		}
		seats[i] = place
	}
	return seats
}

// seat returns the broker for a seat. A real id cannot be kept if it is a controller's in a
// scenario, or if the broker plays two roles, as one does that lags on only some partitions.
func (m *miniature) seat(place seat) (NodeID, bool) {
	if id, taken := m.seats[place]; taken {
		return id, true
	}
	id := NodeID(len(m.brokers) + 1)
	if m.likeness == sameBrokers {
		id = place.broker
		if _, cast := m.roles[id]; cast || id >= scenario.FirstControllerID && id < scenario.FirstControllerID+3 {
			return 0, false
		}
	}
	m.seats[place], m.roles[id] = id, place.role
	m.brokers = append(m.brokers, scenario.Broker{ID: id, Rack: place.rack})
	return id, true
}

// scenario returns the miniature with no steps, and gives each specimen its name.
func (m *miniature) scenario(name, title string) *scenario.Scenario {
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
	for _, specimen := range m.specimens {
		k := kind{specimen.source.Topic, len(specimen.replicas)}
		if _, known := index[k]; !known {
			index[k] = len(s.Topics)
			s.Topics = append(s.Topics, scenario.Topic{Name: freeName(k.topic, taken), ReplicationFactor: k.factor, Config: specimen.settings.config()})
		}
		topic := &s.Topics[index[k]]
		specimen.name = scenario.Partition{Topic: topic.Name, Index: topic.Partitions}
		topic.Assignment, topic.Partitions = append(topic.Assignment, specimen.replicas), topic.Partitions+1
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

// dropped says what the miniature lacks. It follows scenario, which names the specimens.
func (m *miniature) dropped() []string {
	var dropped, gone, renamed []string
	if like := m.cluster.Size() - len(m.specimens) - len(m.missed); like > 0 {
		dropped = append(dropped, fmt.Sprintf("Partitions whose placement and settings another has too: %d of %d. The rest are numbered afresh.",
			like, m.cluster.Size()))
	}
	kept := map[string]bool{}
	for _, s := range m.specimens {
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
		dropped = append(dropped, fmt.Sprintf("Topics with no pattern of their own: %s.", few(gone, 5)))
	}
	if len(renamed) > 0 {
		dropped = append(dropped, fmt.Sprintf("The names of internal topics, and of topics with two replication factors: %s.", few(renamed, 3)))
	}
	if m.likeness > sameBrokers {
		keeps := map[likeness]string{sameRacks: "its racks", sameSpread: "its spread over racks", sameCount: "its number of replicas"}
		if racks, _ := m.cluster.racks(); racks == nil {
			keeps[m.likeness] = keeps[sameCount]
		}
		dropped = append(dropped, fmt.Sprintf("The brokers' ids: %d brokers stand for %d, and each partition keeps %s.",
			len(m.brokers), len(m.cluster.Brokers), keeps[m.likeness]))
	} else if idle := len(m.cluster.Brokers) - len(m.brokers); idle > 0 {
		dropped = append(dropped, fmt.Sprintf("Brokers that hold none of these partitions: %d.", idle))
	}
	return dropped
}

// describe writes lists of sentences into a scenario's description.
func describe(assumptions, dropped []string) string {
	var text strings.Builder
	for i, list := range [][]string{assumptions, dropped} {
		if len(list) > 0 {
			fmt.Fprintf(&text, "%s:\n", []string{"Assumed", "Dropped"}[i])
		}
		for _, sentence := range list {
			line := "-"
			for word := range strings.FieldsSeq(sentence) {
				if len(line) > 1 && len(line)+len(word) >= 76 {
					text.WriteString(line + "\n")
					line = " "
				}
				line += " " + word
			}
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}
