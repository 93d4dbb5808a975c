// Package replicas holds in-sync replicas to giving a reader the same data, by the digests of their files.
package replicas

import (
	"math"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Compare holds a follower against its leader, as far as the leader's high watermark and from where both logs start.
// It reports false if they agree.
func Compare(leader, follower history.Log) (trace.Disagreement, bool) {
	found := trace.Disagreement{Partition: leader.Partition, Leader: leader.Node, Follower: follower.Node, ByKey: leader.Compacted, Offset: math.MaxInt64}
	from := max(leader.Start, follower.Start)
	if follower.HW = leader.HW; leader.Compacted {
		compareKeys(&found, lastValues(leader), lastValues(follower), from)
	} else {
		compareBatches(&found, readable(leader, from), readable(follower, from))
	}
	return found, found.Records > 0
}

func readable(log history.Log, from int64) []history.Batch {
	first, _ := slices.BinarySearchFunc(log.Batches, from, history.Batch.Compare)
	end, _ := slices.BinarySearchFunc(log.Batches, log.HW, history.Batch.Compare)
	return log.Batches[first:max(first, end)]
}

// compareBatches counts the offsets from where two logs part.
func compareBatches(found *trace.Disagreement, a, b []history.Batch) {
	for len(a) > 0 && len(b) > 0 && a[0].Equal(b[0]) {
		a, b = a[1:], b[1:]
	}
	var end int64
	for _, rest := range [][]history.Batch{a, b} {
		if len(rest) > 0 {
			found.Offset, end = min(found.Offset, rest[0].Offset), max(end, rest[len(rest)-1].End)
		}
	}
	found.Records = max(end-found.Offset, 0)
}

// value is a key's last committed record. It is open if that may change at or above the high watermark.
type value struct {
	history.Record
	offset int64
	open   bool
}

// lastValues is what a compacted log is compared by, since sound replicas of one differ in their bytes.
func lastValues(stored history.Log) map[uint64]value {
	values := map[uint64]value{}
	for _, b := range ledger.NewLog(stored).Batches {
		for i := range b.Records.Len() {
			record, offset := b.Records.At(i), b.OffsetOf(i)
			switch {
			case record.Key == 0: // The cleaner drops it.
			case offset >= stored.HW || b.State == ledger.Marked:
				values[record.Key] = value{open: true}
			case b.State == ledger.Committed:
				values[record.Key] = value{record, offset, values[record.Key].open}
			}
		}
	}
	return values
}

// compareKeys counts the keys that have a value in either log from an offset on, and not the same in both.
func compareKeys(found *trace.Disagreement, a, b map[uint64]value, from int64) {
	differing := map[uint64]bool{}
	for _, side := range []map[uint64]value{a, b} {
		for key, own := range side {
			if !own.Tombstone && own.offset >= from && !a[key].open && !b[key].open && a[key] != b[key] {
				differing[key], found.Offset = true, min(found.Offset, own.offset)
			}
		}
	}
	found.Records = int64(len(differing))
}
