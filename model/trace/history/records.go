package history

import "encoding/binary"

// Content stands for the records of one batch. A batch that was sent and one in a log are the same if their contents are.
// Its hashes are keyed with a secret that is never saved, so they can be compared only within one history.
type Content struct {
	Count int32 `json:"count"`
	// Hash covers the key, the value and the headers of each record. Timestamp is the first record's.
	Hash      uint64 `json:"hash,omitempty"`
	Timestamp int64  `json:"timestamp,omitempty"`
	// Step is the produce step whose write this is, or 0.
	Step int `json:"step,omitempty"`
}

// Record stands for one record.
type Record struct {
	// Hash covers the key, the value and the headers. It leaves the timestamp out, which some libraries renew as they resend.
	Hash uint64
	// Key is a hash too, and 0 for a record without a key.
	Key       uint64
	Tombstone bool
}

// Records is a list of them, packed. It keeps 48 bits of each Hash, and 47 of each Key.
type Records []byte

const (
	recordSize = 12
	hashBits   = 48
)

// Len returns how many there are.
func (r Records) Len() int { return len(r) / recordSize }

// At returns the i-th.
func (r Records) At(i int) Record {
	low, high := binary.LittleEndian.Uint64(r[i*recordSize:]), binary.LittleEndian.Uint32(r[i*recordSize+8:])
	key := low>>hashBits | uint64(high)<<(64-hashBits)
	return Record{Hash: low & (1<<hashBits - 1), Key: key >> 1, Tombstone: key&1 == 1}
}

// Append returns the list with one more.
func (r Records) Append(record Record) Records {
	key := record.Key << 1
	if record.Tombstone {
		key |= 1
	}
	r = binary.LittleEndian.AppendUint64(r, record.Hash&(1<<hashBits-1)|key<<hashBits)
	return binary.LittleEndian.AppendUint32(r, uint32(key>>(64-hashBits)))
}

// A load numbers its records from 0 in each partition. A copy of one has the number of its input's partition above that.
const partitionShift = 32

// CopyNumber returns the number of the copy of a load's record.
func CopyNumber(partition int32, number int64) int64 {
	return int64(partition)<<partitionShift + number
}

// Original returns the partition and the number of the record that a copy was made of.
func Original(copied int64) (partition int32, number int64) {
	return int32(copied >> partitionShift), copied & (1<<partitionShift - 1)
}
