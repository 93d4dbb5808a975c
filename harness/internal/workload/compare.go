package workload

import (
	"encoding/binary"
	"hash/maphash"
	"io"
	"math"
	"sort"

	"highwater/model/trace"
)

// Contents is what one replica would give a reader, up to a high watermark.
type Contents struct {
	// First is the offset of the first batch in its files, or the high watermark if there is none.
	First int64
	// batches is for a log that is not compacted, and the others are for one that is.
	batches []storedBatch
	latest  map[uint64]storedValue
	// open has the keys whose last value may change at or above the high watermark.
	open map[uint64]bool
}

type storedBatch struct {
	offset, end int64
	checksum    uint32
}

type storedValue struct {
	offset    int64
	hash      uint64
	tombstone bool
}

type keyedValue struct {
	key uint64
	storedValue
}

// ReadContents reads a replica's files. Sound replicas of a compacted log differ in their bytes, so there it keeps
// each key's last committed value.
func ReadContents(segments io.Reader, hw int64, compacted bool) (*Contents, error) {
	c := &Contents{First: hw}
	if compacted {
		c.latest, c.open = map[uint64]storedValue{}, map[uint64]bool{}
	}
	undecided := map[int64][]keyedValue{}
	return c, eachBatch(segments, func(b batch) error {
		c.First = min(c.First, b.offset())
		if compacted {
			return c.addKeys(b, hw, undecided)
		}
		if b.end() <= hw {
			c.batches = append(c.batches, storedBatch{b.offset(), b.end(), binary.BigEndian.Uint32(b[crcAt:])})
		}
		return nil
	})
}

// addKeys takes in a batch. Undecided holds the records of each producer's open transaction.
func (c *Contents) addKeys(b batch, hw int64, undecided map[int64][]keyedValue) error {
	producer := b.sequence().producerID
	put := func(v keyedValue) {
		if known, ok := c.latest[v.key]; !ok || known.offset < v.offset {
			c.latest[v.key] = v.storedValue
		}
	}
	marker, err := b.marker()
	if err != nil {
		return err
	} else if marker != "" {
		for _, v := range undecided[producer] {
			if b.end() > hw {
				c.open[v.key] = true
			} else if marker == trace.CommitMarker {
				put(v)
			}
		}
		delete(undecided, producer)
	}
	return b.eachRecord(func(r record) bool {
		switch v := (keyedValue{maphash.Bytes(contentSeed, r.key), storedValue{r.offset, maphash.Bytes(contentSeed, r.value), r.value == nil}}); {
		case r.key == nil: // The cleaner drops it.
		case r.offset >= hw:
			c.open[v.key] = true
		case b.has(transactionalBit):
			undecided[producer] = append(undecided[producer], v)
		default:
			put(v)
		}
		return true
	})
}

// Differences counts the records, or the keys, in which two replicas differ from an offset on, and returns the first one's offset.
func (c *Contents) Differences(other *Contents, from int64) (count, first int64) {
	first = math.MaxInt64
	if c.latest == nil {
		a, b := c.batchesFrom(from), other.batchesFrom(from)
		for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		// Offsets are counted from where the logs part.
		var end int64
		for _, rest := range [][]storedBatch{a, b} {
			if len(rest) > 0 {
				first, end = min(first, rest[0].offset), max(end, rest[len(rest)-1].end)
			}
		}
		return max(end-first, 0), first
	}

	counted := map[uint64]bool{}
	for _, side := range []*Contents{c, other} {
		for key := range side.latest {
			if own := side.value(key, from); own != nil && !c.open[key] && !other.open[key] && !equal(c.value(key, from), other.value(key, from)) {
				counted[key], first = true, min(first, own.offset)
			}
		}
	}
	return int64(len(counted)), first
}

func equal(a, b *storedValue) bool { return a != nil && b != nil && *a == *b }

func (c *Contents) batchesFrom(offset int64) []storedBatch {
	return c.batches[sort.Search(len(c.batches), func(i int) bool { return c.batches[i].end > offset }):]
}

// value returns a key's last value from an offset on, or nil if it has none or is deleted.
func (c *Contents) value(key uint64, from int64) *storedValue {
	if v, ok := c.latest[key]; ok && !v.tombstone && v.offset >= from {
		return &v
	}
	return nil
}
