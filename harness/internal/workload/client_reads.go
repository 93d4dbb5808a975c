package workload

import (
	"cmp"
	"encoding/binary"
	"slices"

	"highwater/model/trace"
)

// read is one thing that a consumer did or was told.
type read struct {
	kind          readKind
	client, place int32
	// epoch is the leader epoch of the records that it got, or anyEpoch.
	epoch int32
	offsets
	group string
	at    trace.Time
}

type readKind int8

const (
	asked      readKind = iota // for an offset, from
	got                        // records
	trusted                    // records of a transaction, as committed ones
	unstable                   // records at or above the last stable offset, as committed ones
	outOfRange                 // as the answer to what it asked
	joined                     // a group, or looked up its offsets; this has no place
	committed                  // an offset, from
)

// anyEpoch is that of a message in an older format.
const anyEpoch = -1

func (l Link) note(r read, place Place) {
	if r.client = l.history.links[l.number].client; r.kind != joined {
		r.place = l.history.place(place)
	}
	l.history.reads = append(l.history.reads, r)
}

// Fetch notes a Fetch request, whose new offsets Ask then gets.
func (l Link) Fetch() { l.client().activity.Fetches++ }

// Ask notes the offset from which the client now fetches a partition.
func (l Link) Ask(place Place, offset int64, at trace.Time) {
	l.client().activity.Read = place
	l.note(read{kind: asked, offsets: offsets{from: offset}, at: at}, place)
}

// OutOfRange notes that the client was told to find another offset.
func (l Link) OutOfRange(place Place, at trace.Time) { l.note(read{kind: outOfRange, at: at}, place) }

// Join notes that the client is in a group, and may go on from wherever the group has committed.
func (l Link) Join(group string, at trace.Time) {
	l.note(read{kind: joined, group: group, at: at}, Place{})
}

// Isolation is what a response tells a read_committed consumer besides the records.
type Isolation struct {
	LSO     int64
	Aborted []Aborted
}

// Aborted is a transaction that is aborted, from its first offset in the partition up to its producer's next marker.
type Aborted struct{ Producer, First int64 }

// Trust notes which records of a response a read_committed consumer takes for committed. It drops the others as every library does.
func (l Link) Trust(place Place, records []byte, told Isolation, at trace.Time) {
	slices.SortFunc(told.Aborted, func(a, b Aborted) int { return cmp.Compare(a.First, b.First) })
	dropping := map[int64]bool{}
	// Got has reported any error.
	_, _ = eachEntry(records, func(entry []byte) error {
		b := asBatch(entry)
		if b == nil || !b.has(transactionalBit) {
			return nil
		}
		for ; len(told.Aborted) > 0 && told.Aborted[0].First < b.end(); told.Aborted = told.Aborted[1:] {
			dropping[told.Aborted[0].Producer] = true
		}
		r := read{kind: trusted, epoch: b.epoch(), offsets: offsets{b.offset(), b.end()}, at: at}
		switch producer := b.sequence().producerID; {
		case b.has(controlBit):
			delete(dropping, producer)
		case dropping[producer]:
		case b.offset() >= told.LSO:
			r.kind = unstable
			fallthrough
		default:
			l.note(r, place)
		}
		return nil
	})
}

// Got notes one partition's records in a Fetch response. Those before the offset that was asked for come only because they share a batch.
func (l Link) Got(place Place, from int64, records []byte, at trace.Time) error {
	last := read{kind: got, at: at}
	flush := func() {
		if last.to > last.from {
			l.client().activity.Fetched += last.to - last.from
			l.note(last, place)
		}
	}
	defer flush()
	add := func(epoch int32, o offsets) {
		if o.from = max(o.from, from); o.from >= o.to {
			return
		}
		if epoch != last.epoch || o.from != last.to {
			flush()
			last.epoch, last.from = epoch, o.from
		}
		last.to = o.to
	}
	_, err := eachEntry(records, func(entry []byte) error {
		b, epoch := asBatch(entry), int32(anyEpoch)
		if b != nil {
			// Unless compaction has thinned it out, a batch's header says all.
			if epoch = b.epoch(); !b.has(controlBit) && int64(binary.BigEndian.Uint32(b[countAt:])) == b.end()-b.offset() {
				add(epoch, offsets{b.offset(), b.end()})
				return nil
			}
		}
		return recordsOf(entry, func(r record) { add(epoch, offsets{r.offset, r.offset + 1}) })
	})
	return err
}
