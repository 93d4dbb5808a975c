package load

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/harness/internal/segment"
)

// reading is how far a load's group has come, so that it can be given time to catch up. What it has fetched is in the history.
type reading struct {
	load       int
	mu         sync.Mutex
	partitions map[int32]delivered
}

type delivered struct {
	// position is after the last record delivered, whoever wrote it, and has that record's epoch.
	position kgo.EpochOffset
	// next is above the number of every record of the load's that was delivered.
	next int64
}

func (r *reading) receive(record *kgo.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.partitions[record.Partition]
	d.position = kgo.EpochOffset{Epoch: record.LeaderEpoch, Offset: record.Offset + 1}
	if id, ok := segment.Identify(record.Key); ok && id.Load == r.load {
		d.next = max(d.next, id.Number+1)
	}
	r.partitions[record.Partition] = d
}

// progress returns the group's position in a partition, which is zero before any delivery, and whether it has come to a record.
func (r *reading) progress(partition int32, number int64) (position kgo.EpochOffset, got bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.partitions[partition].position, r.partitions[partition].next > number
}
