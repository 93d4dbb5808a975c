package trace

import (
	"slices"

	"highwater/model/scenario"
)

// PowerCut is what a broker that is down has lost of its logs. It follows the broker's kill, if it was running.
type PowerCut struct {
	Node NodeID `json:"node"`
	// Logs has every log on its disks that are sound.
	Logs []LogCut `json:"logs"`
}

// LogCut is what a power cut did to one log.
type LogCut struct {
	scenario.Partition
	// Base is the offset at which its last segment begins. No other is cut.
	Base int64 `json:"base,omitempty"`
	// Synced is the offset up to which Kafka had synced that segment. End is where its whole batches ended before the cut, and Kept after it.
	Synced int64 `json:"synced"`
	End    int64 `json:"end"`
	Kept   int64 `json:"kept"`
	// Dropped counts the bytes that went, and Torn those that are left of a batch which is no longer whole.
	Dropped int64 `json:"dropped,omitempty"`
	Torn    int64 `json:"torn,omitempty"`
}

// DiskChange is the failure of a log directory, or the replacement of one or all.
type DiskChange struct {
	Node NodeID `json:"node"`
	// Disk counts from 1. It is 0 for all that the node stores.
	Disk int `json:"disk,omitempty"`
	// Partitions are those whose replicas were on it.
	Partitions []scenario.Partition `json:"partitions,omitempty"`
}

// Holds reports whether the change concerns the node's replica of a partition.
func (d DiskChange) Holds(p scenario.Partition) bool {
	return d.Disk == 0 || slices.Contains(d.Partitions, p)
}

// Comparison is what came of reading the files of all in-sync replicas that are up, as far as the leader's high watermark.
type Comparison struct {
	// Partitions counts those that had two or more.
	Partitions    int64          `json:"partitions"`
	Disagreements []Disagreement `json:"disagreements,omitempty"`
	// Unread lists those of them with an in-sync replica that could not be read, from revision 4.
	Unread []scenario.Partition `json:"unread,omitempty"`
}

// Disagreement is a follower that would give a reader other data than its leader.
type Disagreement struct {
	scenario.Partition
	Leader   NodeID `json:"leader"`
	Follower NodeID `json:"follower"`
	// Records counts the records that differ, or with ByKey the keys whose last values do. Offset is the first of them.
	Records int64 `json:"records"`
	Offset  int64 `json:"offset"`
	ByKey   bool  `json:"by_key,omitempty"`
}

// QuorumProbe is what the controllers that are awake say of the quorum.
type QuorumProbe struct {
	// Active are those that answer as its leader. Voters are what the one with the newest epoch names.
	Active []NodeID `json:"active"`
	Voters []NodeID `json:"voters,omitempty"`
}

// Damage is a file of a replica that has been spoiled. The step says how.
type Damage struct {
	Node      NodeID             `json:"node"`
	Partition scenario.Partition `json:"partition"`
	File      string             `json:"file"`
}
