package history

import (
	"slices"

	"highwater/model/scenario"
)

// Look is what the brokers held at one moment. It was taken in this order: the high watermarks, the coordinators
// from Asked on, the count of entries at At, and last the logs. So each record below a high watermark has its entry.
type Look struct {
	Asked   Time `json:"asked"`
	At      Time `json:"at"`
	Entries int  `json:"entries"`
	// Full is set if the history had reached its limit. The look then has nothing else.
	Full bool `json:"full,omitempty"`
	// Topics has the name of each topic that an entry names by its id.
	Topics map[TopicID]string `json:"topics,omitempty"`
	// Heard has the time of each client's latest request.
	Heard []Heard `json:"heard,omitempty"`
	// Transactions and Groups lack those whose coordinator has no answer.
	Transactions []Transaction `json:"transactions,omitempty"`
	Groups       []Offsets     `json:"groups,omitempty"`
	// Digests has each partition with a leader that answers. Those of followers come after their leader's.
	Digests []Digest `json:"digests,omitempty"`
	// Compared is set if the look has the digest of each in-sync follower, but for those that are Unread.
	Compared bool      `json:"compared,omitempty"`
	Unread   []Replica `json:"unread,omitempty"`
	// Unjoined has Kafka's reason why a load's group has never joined, by the load's name.
	Unjoined map[string]string `json:"unjoined,omitempty"`
}

// Replica is one broker's copy of a partition.
type Replica struct {
	scenario.Partition
	Node scenario.NodeID `json:"node"`
}

// Heard is when a client last sent a request.
type Heard struct {
	Caller
	At Time `json:"at"`
}

// Transaction is a coordinator's word on a transactional id. It has only the id if the coordinator does not know that.
type Transaction struct {
	ID       string `json:"id"`
	Known    bool   `json:"known,omitempty"`
	Producer int64  `json:"producer,omitempty"`
	// Prepared is set if the transaction is decided, and the coordinator has yet to finish it.
	Prepared   bool                 `json:"prepared,omitempty"`
	Partitions []scenario.Partition `json:"partitions,omitempty"`
}

// Offsets is a coordinator's word on a group.
type Offsets struct {
	Group     string      `json:"group"`
	Committed []Committed `json:"committed,omitempty"`
}

// Committed is a group's offset in one partition.
type Committed struct {
	scenario.Partition
	Offset int64 `json:"offset"`
}

// Log is one replica of a partition.
type Log struct {
	scenario.Partition
	Node scenario.NodeID `json:"node"`
	// Start, HW and End are the broker's own word. Its files may hold batches before the start and beyond the end.
	Start int64 `json:"start,omitempty"`
	HW    int64 `json:"hw,omitempty"`
	End   int64 `json:"end,omitempty"`
	// Compacted is set if the topic is compacted, or once was.
	Compacted bool    `json:"compacted,omitempty"`
	Batches   []Batch `json:"batches,omitempty"`
}

// Digest is a log without the batches that an earlier digest has: for a leader that of the partition's leader in
// an earlier look, and for a follower that of its leader in this one.
type Digest struct {
	Log
	Follower bool `json:"follower,omitempty"`
	// Kept says which of the earlier digest's batches come before its own.
	Kept Range `json:"kept,omitzero"`
}

// DigestOf returns a log's digest, given the batches of the earlier one.
func DigestOf(log Log, earlier []Batch) Digest {
	var kept Range
	if len(log.Batches) > 0 {
		first, _ := slices.BinarySearchFunc(earlier, log.Batches[0].Offset, Batch.Compare)
		shared := 0
		for shared < min(len(log.Batches), len(earlier)-first) && log.Batches[shared].Equal(earlier[first+shared]) {
			shared++
		}
		kept, log.Batches = Range{int64(first), int64(first + shared)}, slices.Clone(log.Batches[shared:])
	}
	return Digest{Log: log, Kept: kept}
}

// Kind is what a batch holds.
type Kind string

// The kinds of batch.
const (
	Plain         Kind = ""
	Transactional Kind = "transactional"
	CommitMarker  Kind = "commit"
	AbortMarker   Kind = "abort"
	Emptied       Kind = "emptied" // by the cleaner, which keeps a producer's last batch for its sequence numbers
	Foreign       Kind = "foreign" // in a probe, whatever writers other than scripted steps have left
)

// Marker reports whether the batch ends a transaction.
func (k Kind) Marker() bool { return k == CommitMarker || k == AbortMarker }

// Batch is one batch of a log. It had the offsets from Offset up to End when it was written.
type Batch struct {
	Offset   int64 `json:"offset"`
	End      int64 `json:"end"`
	Epoch    int32 `json:"epoch,omitempty"`
	Kind     Kind  `json:"kind,omitempty"`
	Producer int64 `json:"producer,omitempty"`
	// Content is that of the records which it still has. Restamped is set if the broker has given them its own time.
	Content
	Restamped bool `json:"restamped,omitempty"`
	// Checksum lets the recorder tell a batch that it has read before. It is not keyed, so it is not saved.
	Checksum uint32 `json:"-"`
	// Records is kept for a compacted log. Left has their offsets, counted from Offset, once some have been removed.
	Records Records `json:"records,omitempty"`
	Left    []int32 `json:"left,omitempty"`
}

// Compare places the batch against an offset, for a binary search.
func (b Batch) Compare(offset int64) int {
	switch {
	case b.End <= offset:
		return -1
	case b.Offset > offset:
		return 1
	}
	return 0
}

// Equal reports whether two batches of one partition hold the same.
func (b Batch) Equal(other Batch) bool {
	return b.Offset == other.Offset && b.End == other.End && b.Epoch == other.Epoch && b.Kind == other.Kind && b.Producer == other.Producer &&
		b.Content == other.Content && len(b.Records) == len(other.Records)
}

// OffsetOf returns the offset of the i-th record that the batch still has.
func (b Batch) OffsetOf(i int) int64 {
	if b.Left != nil {
		return b.Offset + int64(b.Left[i])
	}
	return b.Offset + int64(i)
}
