package trace

import (
	"slices"

	"highwater/model/scenario"
)

// Probe is what the brokers said, and what their disks held, at the end of a step.
type Probe struct {
	At Time `json:"at"`
	// After is how many of the step's events came before the probe.
	After      int              `json:"after"`
	Partitions []PartitionProbe `json:"partitions,omitempty"`
	// Configs and Logs are read only where the step expects them.
	Configs []ConfigProbe `json:"configs,omitempty"`
	Logs    []LogProbe    `json:"logs,omitempty"`
	// Look counts the history's looks from 1. It is 0 where none was taken.
	Look int `json:"look,omitempty"`
	// From revision 4, Loads, Clients, Replicas and each group's Wire are not recorded. The judge works them out from the look.
	// Loads has the figures so far of each load that the step's expectations name.
	Loads []Load `json:"loads,omitempty"`
	// Clients has the figures so far of every client, if the step expects `client`, `lost` or `violates`.
	Clients []Client `json:"clients,omitempty"`
	// Transactions has each transactional id of the scripted producers so far, in the order of their first steps.
	Transactions []TransactionProbe `json:"transactions,omitempty"`
	// Groups has, by name, each group of a consume step or a load so far, and each that the step's expectations name.
	Groups []GroupProbe `json:"groups,omitempty"`
	// Quorum is nil unless the step expects `active` or `voters`, and Replicas unless it expects `violates`.
	Quorum   *QuorumProbe `json:"quorum,omitempty"`
	Replicas *Comparison  `json:"replicas,omitempty"`
	// Health is nil unless the step expects `healthy`, and every partition was whole.
	Health *Health `json:"health,omitempty"`
}

// PartitionProbe is one partition, as its replicas have it.
type PartitionProbe struct {
	scenario.Partition
	Replicas []ReplicaProbe `json:"replicas"`
	// Read is what a consumer got from the leader, where the step expects `readable`.
	Read *Read `json:"read,omitempty"`
	// Committed is what a read_committed consumer got, where the step expects `committed`.
	Committed *Read `json:"committed,omitempty"`
	// Latest is a consumer's last value for each key, where the step expects `latest`.
	Latest map[string]string `json:"latest,omitzero"`
}

// Read is the scripted values that a consumer read, in order.
type Read struct {
	Values []string `json:"values"`
	// More counts the values after those listed.
	More int64 `json:"more,omitempty"`
}

// ReplicaProbe is one replica.
type ReplicaProbe struct {
	Node NodeID `json:"node"`
	// Answer is nil for a broker that is down or paused, or that does not have the replica.
	Answer *ReplicaAnswer `json:"answer,omitempty"`
	// Log is read from the segment files, also when the broker is down.
	Log []Span `json:"log,omitempty"`
	// Base is where the log ends if it has no batch and its broker does not answer.
	Base int64 `json:"base,omitempty"`
}

// ReplicaAnswer is a broker's own word on its replica. Its view may be stale.
type ReplicaAnswer struct {
	Leader NodeID `json:"leader"`
	HW     int64  `json:"hw"`
	LEO    int64  `json:"leo"`
	// Start is the log's start offset. Retention and deletions raise it.
	Start int64 `json:"start,omitempty"`
	// LSO is the last stable offset, from revision 2. It comes from the same answer as HW.
	LSO int64 `json:"lso,omitempty"`
}

// Span is consecutive records of one leader epoch in a log: one scripted write, one marker of a scripted producer,
// or the records and markers of loads and other clients.
type Span struct {
	Offset int64 `json:"offset"`
	Count  int64 `json:"count"`
	Epoch  int32 `json:"epoch"`
	// Step is the number of the produce step that wrote it; 0 for other records.
	Step int `json:"step,omitempty"`
	// Through is set in a merged span, which holds in order the whole write of every produce step from Step
	// to Through that was aimed at this partition. A long log's older spans are merged to keep files small.
	Through int `json:"through,omitempty"`
	// Producer stands for the producer id of a scripted producer's write or marker: it is the number of the first
	// `producer` step that was given that id. It is 0 in any other span. Such spans are never merged.
	Producer      int   `json:"producer,omitempty"`
	ProducerEpoch int16 `json:"producer_epoch,omitempty"`
	// Marker is set if the span is the marker that ends a transaction of that producer.
	Marker Marker `json:"marker,omitempty"`
}

// End returns the offset after the span.
func (s Span) End() int64 { return s.Offset + s.Count }

// ConfigProbe is the effective settings of a topic, or of a node.
type ConfigProbe struct {
	// Expectation is the index of the expectation that asked.
	Expectation int             `json:"expectation"`
	Topic       string          `json:"topic,omitempty"`
	Node        NodeID          `json:"node"`
	Values      scenario.Config `json:"values"`
}

// LogProbe counts the lines of one node's log that match an expectation's pattern.
type LogProbe struct {
	Expectation int    `json:"expectation"`
	Node        NodeID `json:"node"`
	Count       int64  `json:"count"`
	First       string `json:"first,omitempty"`
}

// ByPartition indexes the probe, which may be nil.
func (p *Probe) ByPartition() map[scenario.Partition]PartitionProbe {
	index := map[scenario.Partition]PartitionProbe{}
	if p != nil {
		index = make(map[scenario.Partition]PartitionProbe, len(p.Partitions))
		for _, partition := range p.Partitions {
			index[partition.Partition] = partition
		}
	}
	return index
}

// Replica returns one broker's replica, or nil.
func (p PartitionProbe) Replica(node NodeID) *ReplicaProbe {
	if i := slices.IndexFunc(p.Replicas, func(r ReplicaProbe) bool { return r.Node == node }); i >= 0 {
		return &p.Replicas[i]
	}
	return nil
}

// LeaderAnswer returns a broker's answer if it says that it leads, and otherwise nil.
func (p PartitionProbe) LeaderAnswer(leader NodeID) *ReplicaAnswer {
	if r := p.Replica(leader); r != nil && r.Answer != nil && r.Answer.Leader == leader {
		return r.Answer
	}
	return nil
}

// LEO is the replica's own word on its log end if it gave one, and otherwise what its disk holds.
func (r ReplicaProbe) LEO() int64 {
	switch {
	case r.Answer != nil:
		return r.Answer.LEO
	case len(r.Log) > 0:
		return r.Log[len(r.Log)-1].End()
	}
	return r.Base
}
