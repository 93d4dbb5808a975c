package segment

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace/history"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A record says who wrote it outside its value, so values are exactly what the scenario asks for.
// Unless a step gives one, every key is unique in its partition: a compacted topic takes the records and keeps them all.
const (
	// stepHeader holds the number of the step that wrote a scripted record, in decimal.
	stepHeader = "highwater.step"
	// A load's key is this prefix, the load's number (4 bytes) and the record's number in its partition (8).
	loadKeyPrefix = "\xffHWL"
	// LoadKeySize is the length of that.
	LoadKeySize = len(loadKeyPrefix) + 4 + 8
)

// Places in a record batch of magic 2 (DefaultRecordBatch in Kafka).
const (
	lengthAt          = 8
	epochAt           = 12 // the length counts from here
	magicAt           = 16
	crcAt             = 17
	attributesAt      = 21 // the checksum covers everything from here
	lastOffsetDeltaAt = 23
	timestampAt       = 27
	producerIDAt      = 43
	producerEpochAt   = 51
	sequenceAt        = 53
	countAt           = 57
	// HeaderSize is where its records begin.
	HeaderSize = 61
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Record is the parts of a record that Highwater writes or reads.
type Record struct {
	Offset     int64
	Key, Value []byte
	// headers are as they are encoded; nil if there are none.
	headers   []byte
	timestamp int64
	// step is 0 unless the record is scripted.
	step int
}

func ownKey(step, index int) []byte { return fmt.Appendf(nil, "%d.%d", step, index) }

// Scripted returns one record of a produce step.
func Scripted(step, index int, write scenario.Produce) Record {
	r := Record{Key: ownKey(step, index), Value: []byte(write.Value(index)), step: step}
	if write.Key != "" {
		r.Key = []byte(write.Key)
	}
	if write.Tombstone {
		r.Value = nil
	}
	return r
}

// MadeUp reports whether a key is a load's, or that of a scripted record which was given none.
func MadeUp(key []byte) bool {
	before, after, _ := bytes.Cut(key, []byte("."))
	step, _ := strconv.Atoi(string(before))
	index, _ := strconv.Atoi(string(after))
	_, ofLoad := Identify(key)
	return ofLoad || step > 0 && index >= 0 && bytes.Equal(key, ownKey(step, index))
}

// Identity names a load's record within its partition.
type Identity struct {
	Load   int
	Number int64
}

// AppendKey appends the record's key.
func (id Identity) AppendKey(key []byte) []byte {
	key = append(key, loadKeyPrefix...)
	key = binary.BigEndian.AppendUint32(key, uint32(id.Load))
	return binary.BigEndian.AppendUint64(key, uint64(id.Number))
}

// Identify reads a load's key. It reports false for any other.
func Identify(key []byte) (Identity, bool) {
	rest, ok := bytes.CutPrefix(key, []byte(loadKeyPrefix))
	if !ok || len(key) != LoadKeySize {
		return Identity{}, false
	}
	id := Identity{Load: int(binary.BigEndian.Uint32(rest)), Number: int64(binary.BigEndian.Uint64(rest[4:]))}
	return id, id.Number >= 0
}

// NoSequence is that of a producer which is not idempotent.
var NoSequence = history.Sequence{Session: history.Session{Producer: -1, Epoch: -1}, Number: -1}

// Builder encodes uncompressed batches, reusing its memory.
type Builder struct {
	count                 int32
	body, records, sealed []byte
}

// Add adds a record to the next batch.
func (b *Builder) Add(r Record) {
	b.body = append(b.body[:0], 0, 0) // no attributes, and the batch's own timestamp
	b.body = kbin.AppendVarint(b.body, b.count)
	b.body = kbin.AppendVarintBytes(b.body, r.Key)
	b.body = kbin.AppendVarintBytes(b.body, r.Value)
	if r.step == 0 {
		b.body = kbin.AppendVarint(b.body, 0)
	} else {
		b.body = kbin.AppendVarint(b.body, 1)
		b.body = kbin.AppendVarintString(b.body, stepHeader)
		b.body = kbin.AppendVarintString(b.body, strconv.Itoa(r.step))
	}
	b.records = kbin.AppendVarintBytes(b.records, b.body)
	b.count++
}

// Seal returns the records added so far as a batch, valid until the next seal, and starts another.
func (b *Builder) Seal(s history.Sequence, transactional bool) []byte {
	now := time.Now().UnixMilli()
	header := kmsg.RecordBatch{
		Length:               int32(HeaderSize - epochAt + len(b.records)),
		PartitionLeaderEpoch: -1,
		Magic:                2,
		LastOffsetDelta:      b.count - 1,
		FirstTimestamp:       now,
		MaxTimestamp:         now,
		ProducerID:           s.Producer,
		ProducerEpoch:        s.Epoch,
		FirstSequence:        s.Number,
		NumRecords:           b.count,
		Records:              b.records,
	}
	if transactional {
		header.Attributes = transactionalBit
	}
	b.sealed = header.AppendTo(b.sealed[:0])
	binary.BigEndian.PutUint32(b.sealed[crcAt:], checksum(b.sealed))
	b.count, b.records = 0, b.records[:0]
	return b.sealed
}

func checksum(batch []byte) uint32 { return crc32.Checksum(batch[attributesAt:], castagnoli) }

// decodeRecord reads the next record of a batch. Its slices point into the batch.
func decodeRecord(records *kbin.Reader, baseOffset, baseTimestamp int64) (Record, error) {
	body := kbin.Reader{Src: records.VarintBytes()}
	body.Int8() // attributes
	r := Record{timestamp: baseTimestamp + body.Varlong(), Offset: baseOffset + int64(body.Varint())}
	r.Key = body.VarintBytes()
	r.Value = body.VarintBytes()
	headers := body.Varint()
	if headers > 0 {
		r.headers = body.Src
	}
	for ; headers > 0 && body.Ok(); headers-- {
		if name, value := body.VarintBytes(), body.VarintBytes(); string(name) == stepHeader {
			if step, err := strconv.Atoi(string(value)); err == nil && step > 0 {
				r.step = step
			}
		}
	}
	return r, body.Complete()
}
