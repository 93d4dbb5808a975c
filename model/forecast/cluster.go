// Package forecast says what a fault, a reassignment or a setting would do to a
// cluster of any size, by the controller's rules. It also makes a small scenario
// of a large cluster, so that a forecast can be put to real brokers.
package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// NodeID is a broker's node.id.
type NodeID = scenario.NodeID

// The settings that a forecast depends on.
const (
	MinISRSetting  = "min.insync.replicas"
	UncleanSetting = "unclean.leader.election.enable"
)

// MaxReplicas is the most replicas that a partition, or a move's target, may have.
const MaxReplicas = 32

// Cluster is a cluster as it stands.
type Cluster struct {
	// Brokers are sorted by id, and include every replica's.
	Brokers []Broker
	Topics  []Topic
	// Config is the brokers' settings, which apply where a topic has none.
	Config scenario.Config
	// Kafka is zero if the version is not known, and ELR nil. The newest version and its default then apply.
	Kafka scenario.Version
	ELR   *bool
	// Controllers is empty if their layout is not known.
	Controllers scenario.Quorum
	// Voters is nil if the quorum's members are not known. One that is among Brokers is lost with that broker.
	Voters []Broker
	// Disks is how many log directories a broker has, or 0 if that is not known.
	Disks int
	// Metadata is the level of the metadata version, or 0 for that of a new cluster of the version.
	Metadata   int16
	Management Management

	// Assumptions are what had to be guessed to get here, and Dropped what was left behind, as sentences.
	Assumptions, Dropped []string
}

// Management is what keeps a cluster's metadata and finalizes its upgrades.
type Management int

// The kinds of management.
const (
	ByHand  Management = iota // KRaft, finalized with kafka-features
	Strimzi                   // KRaft, of which the operator raises metadata.version and no other feature
	ZooKeeper
)

// Broker is a registered broker.
type Broker struct {
	ID   NodeID `json:"id"`
	Rack string `json:"rack,omitempty"`
	Down bool   `json:"down"`
}

// Topic is a topic with those of its partitions that are known, by index.
type Topic struct {
	Name       string
	Config     scenario.Config
	Partitions []Partition
	// Implied is set for an internal topic that the brokers' settings lay out, and that may not have been created.
	Implied bool
}

// Partition is a partition as the controller has it.
type Partition struct {
	Index int32
	trace.PartitionState
	// LastLeader is the last known leader under ELR, and otherwise scenario.NoLeader.
	LastLeader NodeID
}

// ReplicationFactor does not count the replicas that a move is adding.
func (p Partition) ReplicationFactor() int { return len(p.Replicas) - len(p.Adding) }

// Broker returns the broker with an id, or nil.
func (c *Cluster) Broker(id NodeID) *Broker {
	if i, found := c.findBroker(id); found {
		return &c.Brokers[i]
	}
	return nil
}

// AddBroker returns the broker with an id, which it adds as a running one if need be.
func (c *Cluster) AddBroker(id NodeID) *Broker {
	i, found := c.findBroker(id)
	if !found {
		c.Brokers = slices.Insert(c.Brokers, i, Broker{ID: id})
	}
	return &c.Brokers[i]
}

func (c *Cluster) findBroker(id NodeID) (int, bool) {
	return slices.BinarySearchFunc(c.Brokers, id, func(b Broker, id NodeID) int { return cmp.Compare(b.ID, id) })
}

// Size returns the number of partitions.
func (c *Cluster) Size() int {
	size := 0
	for _, topic := range c.Topics {
		size += len(topic.Partitions)
	}
	return size
}

// racks returns the names of the racks in order, and the brokers of each. Those with none are under "".
func (c *Cluster) racks() ([]string, map[string][]NodeID) {
	var names []string
	brokers := map[string][]NodeID{}
	for _, b := range c.Brokers {
		if brokers[b.Rack] == nil && b.Rack != "" {
			names = append(names, b.Rack)
		}
		brokers[b.Rack] = append(brokers[b.Rack], b.ID)
	}
	slices.Sort(names)
	return names, brokers
}

// settings are what is in force on a topic.
type settings struct {
	minISR  int
	unclean bool
}

// settingsOf takes each setting from the first of the configs that has it.
func settingsOf(configs ...scenario.Config) settings {
	var minISR, unclean string
	for _, config := range configs {
		minISR, unclean = cmp.Or(minISR, config[MinISRSetting]), cmp.Or(unclean, config[UncleanSetting])
	}
	n, _ := strconv.Atoi(minISR)
	return settings{minISR: max(n, 1), unclean: strings.EqualFold(unclean, "true")}
}

func (s settings) config() scenario.Config {
	config := scenario.Config{MinISRSetting: strconv.Itoa(s.minISR)}
	if s.unclean {
		config[UncleanSetting] = "true"
	}
	return config
}

// CheckSetting reports a value that Kafka would refuse for one of the two settings above.
func CheckSetting(name, value string) error {
	switch name {
	case MinISRSetting:
		if n, err := strconv.ParseInt(value, 10, 32); err != nil || n < 1 {
			return fmt.Errorf("%s must be a whole number from 1", name)
		}
	case UncleanSetting:
		if !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
			return fmt.Errorf("%s must be true or false", name)
		}
	}
	return nil
}

// assumedMinISR says which topics have no min ISR from anywhere, if any.
func (c *Cluster) assumedMinISR(set map[string]scenario.Config) []string {
	var topics []string
	for _, t := range c.Topics {
		if cmp.Or(set[t.Name][MinISRSetting], set[""][MinISRSetting], t.Config[MinISRSetting], c.Config[MinISRSetting]) == "" {
			topics = append(topics, t.Name)
		}
	}
	if len(topics) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("No %s is shown for %s, so it is assumed to be Kafka's default of 1.", MinISRSetting, text.List(topics, 3))}
}

// FromScenario returns the cluster that a scenario starts with.
func FromScenario(s *scenario.Scenario) *Cluster {
	c := &Cluster{Config: s.Cluster.Config, Kafka: s.Cluster.Kafka, ELR: s.Requires.ELR, Controllers: s.Cluster.Controllers, Disks: s.Cluster.Disks}
	for _, b := range s.Cluster.Brokers {
		c.AddBroker(b.ID).Rack = b.Rack
	}
	for _, id := range s.Cluster.ControllerIDs() {
		c.Voters = append(c.Voters, Broker{ID: id, Rack: s.Cluster.ControllerRacks[id]})
	}
	var placed []string
	place := c.Striper()
	for _, t := range s.Topics {
		assignment := t.Assignment
		if assignment == nil {
			placed = append(placed, t.Name)
			for p := range int(t.Partitions) {
				assignment = append(assignment, place(p, t.ReplicationFactor))
			}
		}
		topic := Topic{Name: t.Name, Config: t.Config}
		for i, replicas := range assignment {
			topic.Partitions = append(topic.Partitions, Healthy(int32(i), replicas))
		}
		c.Topics = append(c.Topics, topic)
	}
	if len(placed) > 0 {
		c.Assumptions = append(c.Assumptions, fmt.Sprintf(
			"Kafka places %s with some chance. One even spread over the racks is assumed.", text.List(placed, 3)))
	}
	if len(s.Steps) > 0 {
		c.Assumptions = append(c.Assumptions, "The scenario's cluster is taken as it starts; its steps are not played.")
	}
	return c
}

// Healthy returns a partition with every replica in sync, led by the first.
func Healthy(index int32, replicas []NodeID) Partition {
	state := trace.PartitionState{Leader: replicas[0], Replicas: replicas, ISR: slices.Sorted(slices.Values(replicas))}
	return Partition{Index: index, PartitionState: state, LastLeader: scenario.NoLeader}
}

// Striper returns a function that places the nth partition: on one broker from each rack in turn, starting one rack further each time.
func (c *Cluster) Striper() func(nth, replicas int) []NodeID {
	names, brokers := c.racks()
	if brokers[""] != nil {
		names = append(names, "")
	}
	return func(nth, replicas int) (placed []NodeID) {
		for turn := 0; len(placed) < min(replicas, len(c.Brokers)); turn++ {
			rack, round := brokers[names[(nth+turn)%len(names)]], turn/len(names)
			if round < len(rack) {
				placed = append(placed, rack[(nth/len(names)+round)%len(rack)])
			}
		}
		return placed
	}
}

// without returns a new list, never nil, of the ids that are not in other.
func without(ids, other []NodeID) []NodeID {
	return slices.DeleteFunc(append([]NodeID{}, ids...), func(id NodeID) bool { return slices.Contains(other, id) })
}
