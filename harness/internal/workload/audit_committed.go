package workload

import (
	"cmp"
	"maps"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// ending is what a log says of a record's transaction. A record outside a transaction counts as committed.
type ending int

const (
	endsCommitted ending = iota
	endsAborted
	endsLater // its marker is missing, or is at or above the high watermark
)

// committedView gives each record of a load in a log its ending. It holds back only those of open transactions.
type committedView struct {
	load int
	take func(id identity, offset int64, end ending)
	// log is set from the first batch on.
	log *LeaderLog
	// open has each producer's records since its last marker.
	open map[int64][]stretch
}

func (v *committedView) scan(logs LeaderLogs, p scenario.Partition) (*leaderScan, error) {
	v.open = map[int64][]stretch{}
	scan, err := logs.scan(p, v.visit)
	for _, waiting := range slices.SortedFunc(maps.Values(v.open), func(a, b []stretch) int { return cmp.Compare(a[0].offset, b[0].offset) }) {
		v.end(waiting, endsLater)
	}
	return scan, err
}

func (v *committedView) visit(log *LeaderLog, b batch) error {
	v.log = log
	producer := b.sequence().producerID
	if waiting := v.open[producer]; waiting != nil && b.has(controlBit) {
		switch marker, err := b.marker(); {
		case err != nil:
			return err
		case marker == trace.AbortMarker:
			v.end(waiting, endsAborted)
		case b.offset() >= log.HW:
			v.end(waiting, endsLater)
		default:
			v.end(waiting, endsCommitted)
		}
		delete(v.open, producer)
	}
	return b.eachRecord(func(r record) bool {
		switch id, ok := identify(r.key); {
		case !ok || id.load != v.load:
		case b.has(transactionalBit):
			v.open[producer] = extend(v.open[producer], stretch{id.number, r.offset, 1, b.epoch()})
		default:
			v.take(id, r.offset, endsCommitted)
		}
		return true
	})
}

func (v *committedView) end(waiting []stretch, end ending) {
	(&deliveries{stretches: waiting}).each(func(number, offset int64, _ int32) { v.take(identity{v.load, number}, offset, end) })
}
