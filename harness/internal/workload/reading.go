package workload

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/model/trace"
)

// maxRecords keeps a forged key from growing a set without bound. No load gets this far.
const maxRecords = 1 << 32

// reading is which of a load's records a group has got.
type reading struct {
	load int

	mu         sync.Mutex
	figures    trace.Group
	partitions map[int32]*deliveries
}

// deliveries is what a group has got from one partition.
type deliveries struct {
	got numbers
	// stretches hold every delivery of the load's records, in order.
	stretches []stretch
	// position is after the last record delivered, whoever wrote it, and has that record's epoch.
	position kgo.EpochOffset
}

// stretch is records with consecutive numbers, read at consecutive offsets of one leader epoch.
type stretch struct {
	number, offset int64
	count, epoch   int32
}

func (d *deliveries) each(visit func(number, offset int64, epoch int32)) {
	for _, s := range d.stretches {
		for i := range int64(s.count) {
			visit(s.number+i, s.offset+i, s.epoch)
		}
	}
}

func (r *reading) receive(record *kgo.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.partitions[record.Partition]
	if d == nil {
		d = &deliveries{}
		r.partitions[record.Partition] = d
	}
	d.position = kgo.EpochOffset{Epoch: record.LeaderEpoch, Offset: record.Offset + 1}

	id, ok := identify(record.Key)
	if !ok || id.load != r.load || id.number >= maxRecords {
		return
	}
	if d.got.add(id.number) {
		r.figures.Consumed++
	} else {
		r.figures.Redelivered++
	}
	d.stretches = extend(d.stretches, stretch{id.number, record.Offset, 1, record.LeaderEpoch})
}

// extend adds one record to some stretches.
func extend(stretches []stretch, next stretch) []stretch {
	if n := len(stretches); n > 0 {
		last := &stretches[n-1]
		if count := int64(last.count); last.epoch == next.epoch && last.number+count == next.number && last.offset+count == next.offset {
			last.count++
			return stretches
		}
	}
	return append(stretches, next)
}

// progress returns the group's position in a partition, which is zero before any delivery, and whether it has got a record.
func (r *reading) progress(partition int32, number int64) (position kgo.EpochOffset, got bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d := r.partitions[partition]; d != nil {
		return d.position, d.got.has(number)
	}
	return position, false
}

func (r *reading) snapshot() (*trace.Group, map[int32]deliveries) {
	r.mu.Lock()
	defer r.mu.Unlock()
	figures := r.figures
	all := make(map[int32]deliveries, len(r.partitions))
	for partition, d := range r.partitions {
		all[partition] = deliveries{got: slices.Clone(d.got), stretches: slices.Clone(d.stretches)}
	}
	return &figures, all
}
