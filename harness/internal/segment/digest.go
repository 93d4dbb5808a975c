package segment

import (
	"encoding/binary"
	"hash/maphash"
	"io"
	"math/bits"
	"slices"

	"highwater/model/trace/history"
)

// contentSeed is new in each process and never saved, so a hash in a history cannot be used to guess a record.
var contentSeed = maphash.MakeSeed()

func (r Record) hashed() history.Record {
	key := maphash.Bytes(contentSeed, r.Key)
	parts := [...]uint64{key, maphash.Bytes(contentSeed, r.Value), maphash.Bytes(contentSeed, r.headers)}
	hashed := history.Record{Hash: maphash.Comparable(contentSeed, parts), Tombstone: r.Value == nil}
	if r.Key != nil {
		hashed.Key = key | 1
	}
	return hashed
}

// addTo makes a batch's content stand for one more record, and returns what stands for that alone.
func (r Record) addTo(content *history.Content) history.Record {
	const odd = 0x9e3779b97f4a7c15
	hashed := r.hashed()
	if content.Count == 0 {
		content.Timestamp = r.timestamp
	}
	content.Count, content.Hash = content.Count+1, (bits.RotateLeft64(content.Hash, 27)^hashed.Hash)*odd
	return hashed
}

// Describe returns what a history keeps of one partition's records in a Produce request: their content, their sequence number,
// and the hash of each. If they are numbered, as those of a load and their copies are, it has their numbers instead.
// With ids, which may be nil, it also has the inputs that they carry.
func Describe(set []byte, numbered bool, ids *IDs) (*history.Sent, error) {
	sent := &history.Sent{}
	add := func(r Record) {
		if ids != nil {
			sent.Inputs = ids.carriedBy(r, sent.Count, sent.Inputs)
		}
		hashed := r.addTo(&sent.Content)
		if !numbered {
			sent.Records = sent.Records.Append(hashed)
			return
		}
		id, _ := Identify(r.Key)
		if n := len(sent.Numbers); n > 0 && sent.Numbers[n-1].To == id.Number {
			sent.Numbers[n-1].To++
		} else {
			sent.Numbers = append(sent.Numbers, history.Range{From: id.Number, To: id.Number + 1})
		}
	}
	rest, err := eachEntry(set, func(entry []byte) error {
		if b := asBatch(entry); b != nil && b.Producer() >= 0 {
			sent.Sequence = new(b.sequence())
		}
		return recordsOf(entry, add)
	})
	if err == nil && (len(rest) > 0 || sent.Count == 0) {
		err = errMalformed
	}
	// A history holds millions of these, so none keeps room to grow.
	sent.Records = slices.Clone(sent.Records)
	return sent, err
}

// Pieces returns the offsets in one partition's part of a Fetch response. Those before the offset that was asked for
// come only because they share a batch, and are left out.
func Pieces(set []byte, from int64) (pieces []history.Piece, err error) {
	add := func(piece history.Piece, offsets history.Range) {
		piece.Range = history.Range{From: max(offsets.From, from), To: offsets.To}
		if piece.Len() == 0 {
			return
		}
		if n := len(pieces); n > 0 && !piece.Kind.Marker() {
			last := &pieces[n-1]
			if last.To == piece.From && last.Epoch == piece.Epoch && last.Kind == piece.Kind && last.Producer == piece.Producer {
				last.To = piece.To
				return
			}
		}
		pieces = append(pieces, piece)
	}
	_, err = eachEntry(set, func(entry []byte) (err error) {
		piece := history.Piece{Epoch: history.AnyEpoch}
		if b := asBatch(entry); b != nil {
			if piece.Kind, err = b.Kind(); err != nil {
				return err
			}
			if piece.Epoch = b.Epoch(); b.Transactional() {
				piece.Producer = b.Producer()
			}
			// Unless compaction has thinned it out, a batch's header says all.
			if !b.thinned() {
				add(piece, history.Range{From: b.Offset(), To: b.End()})
				return nil
			}
		}
		return recordsOf(entry, func(r Record) { add(piece, history.Range{From: r.Offset, To: r.Offset + 1}) })
	})
	return pieces, err
}

func (b Batch) thinned() bool { return int64(b.count()) < b.End()-b.Offset() }

// Digest returns the batches of a replica's files. It does not decode again those that an earlier digest has.
// Each record of a compacted log gets a hash of its own, since the cleaner takes them one by one.
func Digest(log io.Reader, earlier []history.Batch, compacted bool) (batches []history.Batch, err error) {
	batches = make([]history.Batch, 0, len(earlier))
	err = EachBatch(log, func(b Batch) error {
		for len(earlier) > 0 && earlier[0].Offset < b.Offset() {
			earlier = earlier[1:]
		}
		digest := history.Batch{Offset: b.Offset(), End: b.End(), Epoch: b.Epoch(), Checksum: binary.BigEndian.Uint32(b[crcAt:])}
		if len(earlier) > 0 {
			known := earlier[0]
			detailed := known.Records != nil || known.Count == 0
			if known.Offset == digest.Offset && known.Epoch == digest.Epoch && known.Checksum == digest.Checksum && (detailed || !compacted) {
				batches = append(batches, known)
				return nil
			}
		}
		err := b.describe(&digest, compacted || b.thinned())
		batches = append(batches, digest)
		return err
	})
	return batches, err
}

func (b Batch) describe(digest *history.Batch, eachRecord bool) (err error) {
	if digest.Kind, err = b.Kind(); err != nil {
		return err
	}
	if digest.Restamped = b.has(appendTimeBit); b.Transactional() {
		digest.Producer = b.Producer()
	}
	return b.EachRecord(func(r Record) bool {
		if digest.Count == 0 {
			digest.Step = r.step
		}
		if hashed := r.addTo(&digest.Content); eachRecord {
			digest.Records = digest.Records.Append(hashed)
		}
		if b.thinned() {
			digest.Left = append(digest.Left, int32(r.Offset-b.Offset()))
		}
		return true
	})
}
