// Package scenario is the scenario file format: a cluster, its topics, the
// steps to play on it and what each step is expected to show.
package scenario

import (
	"fmt"
	"slices"
)

// NodeID is a broker's or a controller's node.id.
type NodeID = int32

// NoLeader stands for the leader of a partition that has none.
const NoLeader NodeID = -1

// Config holds Kafka settings by name, as Kafka spells their values.
type Config map[string]string

// Position is a place in a file. Lines and columns count from 1.
type Position struct {
	File         string
	Line, Column int
}

// Error is bad input: where it is, what is wrong and the way out.
type Error struct {
	Position
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.File, e.Message)
	}
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
}

// Scenario is one scenario file, with every default filled in.
type Scenario struct {
	Name        string
	Title       string
	Description string
	Tags        []string
	Requires    Condition
	Bug         *Bug // nil unless the scenario is about one
	Claims      []Claim
	Cluster     Cluster
	Topics      []Topic // in the file's order
	Steps       []Step
	Rehearsal   Rehearsal

	// File and Source are the name and the cleaned text that it was read from.
	// A scenario that was built in code has neither.
	File   string
	Source string
}

// Claim is a statement about Kafka that expectations put to the test.
type Claim struct {
	ID     string
	Text   string
	Source string
	// Verdicts are what the author has recorded. The first whose condition holds applies;
	// with none, the claim is expected to be confirmed.
	Verdicts []RecordedVerdict
}

// Verdict is what a run shows about a claim.
type Verdict string

// The verdicts on a claim.
const (
	Confirmed Verdict = "confirmed"
	Refuted   Verdict = "refuted"
	Untested  Verdict = "untested"
)

// RecordedVerdict is the verdict that a claim is known to get under a condition.
type RecordedVerdict struct {
	When    Condition
	Verdict Verdict
}

// Recorded returns the verdict that the claim is known to get on a profile.
func (c Claim) Recorded(p Profile) Verdict {
	for _, v := range c.Verdicts {
		if v.When.Holds(p) {
			return v.Verdict
		}
	}
	return Confirmed
}

// Quorum says how the controllers are laid out.
type Quorum string

// The layouts of the controller quorum.
const (
	OneController    Quorum = "1"
	ThreeControllers Quorum = "3"
	FiveControllers  Quorum = "5"
	// Combined makes the first three brokers controllers too, or the first alone if there are fewer.
	Combined Quorum = "combined"
)

// Broker is a broker and its rack, which may be empty.
type Broker struct {
	ID   NodeID
	Rack string
}

// Cluster is the cluster that a scenario starts on.
type Cluster struct {
	Brokers     []Broker // by id
	Controllers Quorum
	// DefaultTimers leaves Kafka's settings as shipped.
	DefaultTimers bool
	Config        Config
	// ControllerConfig is added to Config on dedicated controllers.
	ControllerConfig Config
	// Kafka is the version to start on. If it is zero, the run's version is used.
	Kafka    Version
	Security Security
	// Dynamic is set for a quorum whose voters may change (KIP-853).
	Dynamic bool
	// ControllerRacks has the racks of dedicated controllers.
	ControllerRacks map[NodeID]string
	// Disks is how many log directories each broker has; 0 for one.
	Disks int
}

// FirstControllerID is the id of c1 where controllers are dedicated. No broker may have
// this id or the next two, nor the two after them if there are five controllers or the quorum is dynamic.
const FirstControllerID NodeID = 9991

// BrokerIDs returns the brokers' ids in order.
func (c Cluster) BrokerIDs() []NodeID {
	ids := make([]NodeID, len(c.Brokers))
	for i, b := range c.Brokers {
		ids[i] = b.ID
	}
	return ids
}

// StandbyControllerIDs returns the ids of the dedicated controllers that a step may add to a dynamic quorum.
func (c Cluster) StandbyControllerIDs() (ids []NodeID) {
	if !c.Dynamic || c.Controllers == Combined {
		return nil
	}
	for id := slices.Max(c.ControllerIDs()) + 1; id <= c.lastControllerID(); id++ {
		ids = append(ids, id)
	}
	return ids
}

// ControllerIDs returns the ids of c1 to c5, as far as they exist at the start.
func (c Cluster) ControllerIDs() []NodeID {
	switch {
	case c.Controllers == ThreeControllers:
		return []NodeID{FirstControllerID, FirstControllerID + 1, FirstControllerID + 2}
	case c.Controllers == FiveControllers:
		return []NodeID{FirstControllerID, FirstControllerID + 1, FirstControllerID + 2, FirstControllerID + 3, FirstControllerID + 4}
	case c.Controllers != Combined:
		return []NodeID{FirstControllerID}
	case len(c.Brokers) < 3:
		return c.BrokerIDs()[:1]
	}
	return c.BrokerIDs()[:3]
}

// NodeName returns a node as scenarios write it: a broker's id, or c1 to c3. It gives the ids of c4 and c5, which in other clusters brokers may have.
func NodeName(id NodeID) string {
	switch {
	case id == NoLeader:
		return "none"
	case id >= FirstControllerID && id < FirstControllerID+3:
		return fmt.Sprintf("c%d", id-FirstControllerID+1)
	}
	return fmt.Sprint(id)
}

// Topic is a topic to create.
type Topic struct {
	Name string
	// Assignment lists each partition's replicas. If it is nil, Kafka places them.
	Assignment [][]NodeID
	// Partitions and ReplicationFactor are always set; with an assignment, the latter is partition 0's.
	Partitions        int32
	ReplicationFactor int
	Config            Config
}

// Partition names one partition of a topic.
type Partition struct {
	Topic string `json:"topic"`
	Index int32  `json:"partition"`
}

func (p Partition) String() string { return fmt.Sprintf("%s-%d", p.Topic, p.Index) }

// Selection picks partitions.
type Selection struct {
	// Topic is empty for every topic but the internal ones.
	Topic string
	// Partitions is nil for every partition.
	Partitions []int32
}

// Covers reports whether the selection includes a partition.
func (s Selection) Covers(p Partition) bool {
	return (s.Topic == "" && !Internal(p.Topic) || s.Topic == p.Topic) && (s.Partitions == nil || slices.Contains(s.Partitions, p.Index))
}
