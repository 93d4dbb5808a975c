package workload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"highwater/model/scenario"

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
	loadKeySize   = len(loadKeyPrefix) + 4 + 8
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
	recordsAt         = 61
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// record is the parts of a record that Highwater writes or reads.
type record struct {
	offset     int64
	key, value []byte
	// headers are as they are encoded; nil if there are none.
	headers   []byte
	timestamp int64
	// step is 0 unless the record is scripted.
	step int
}

func ownKey(step, index int) []byte { return fmt.Appendf(nil, "%d.%d", step, index) }

func scriptedRecord(step, index int, write scenario.Produce) record {
	r := record{key: ownKey(step, index), value: []byte(write.Value(index)), step: step}
	if write.Key != "" {
		r.key = []byte(write.Key)
	}
	if write.Tombstone {
		r.value = nil
	}
	return r
}

// scriptedKey reads the key of a scripted record that was given none. It reports false for any other.
func scriptedKey(key []byte) (step int, index int64, ok bool) {
	before, after, _ := bytes.Cut(key, []byte("."))
	step, _ = strconv.Atoi(string(before))
	i, _ := strconv.Atoi(string(after))
	return step, int64(i), step > 0 && i >= 0 && bytes.Equal(key, ownKey(step, i))
}

// identity names a load's record within its partition.
type identity struct {
	load   int
	number int64
}

func (id identity) appendKey(key []byte) []byte {
	key = append(key, loadKeyPrefix...)
	key = binary.BigEndian.AppendUint32(key, uint32(id.load))
	return binary.BigEndian.AppendUint64(key, uint64(id.number))
}

// identify reads a load's key. It reports false for any other.
func identify(key []byte) (identity, bool) {
	rest, ok := bytes.CutPrefix(key, []byte(loadKeyPrefix))
	if !ok || len(key) != loadKeySize {
		return identity{}, false
	}
	id := identity{load: int(binary.BigEndian.Uint32(rest)), number: int64(binary.BigEndian.Uint64(rest[4:]))}
	return id, id.number >= 0
}

// sequence is an idempotent producer's place in a partition.
type sequence struct {
	producerID int64
	epoch      int16
	next       int32
}

var noSequence = sequence{producerID: -1, epoch: -1, next: -1}

// batchBuilder encodes uncompressed batches, reusing its memory.
type batchBuilder struct {
	count                 int32
	body, records, sealed []byte
}

func (b *batchBuilder) add(r record) {
	b.body = append(b.body[:0], 0, 0) // no attributes, and the batch's own timestamp
	b.body = kbin.AppendVarint(b.body, b.count)
	b.body = kbin.AppendVarintBytes(b.body, r.key)
	b.body = kbin.AppendVarintBytes(b.body, r.value)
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

// seal returns the records added so far as a batch, valid until the next seal, and starts another.
func (b *batchBuilder) seal(s sequence) []byte {
	now := time.Now().UnixMilli()
	header := kmsg.RecordBatch{
		Length:               int32(recordsAt - epochAt + len(b.records)),
		PartitionLeaderEpoch: -1,
		Magic:                2,
		LastOffsetDelta:      b.count - 1,
		FirstTimestamp:       now,
		MaxTimestamp:         now,
		ProducerID:           s.producerID,
		ProducerEpoch:        s.epoch,
		FirstSequence:        s.next,
		NumRecords:           b.count,
		Records:              b.records,
	}
	b.sealed = header.AppendTo(b.sealed[:0])
	binary.BigEndian.PutUint32(b.sealed[crcAt:], checksum(b.sealed))
	b.count, b.records = 0, b.records[:0]
	return b.sealed
}

func checksum(batch []byte) uint32 { return crc32.Checksum(batch[attributesAt:], castagnoli) }

// decodeRecord reads the next record of a batch. Its slices point into the batch.
func decodeRecord(records *kbin.Reader, baseOffset, baseTimestamp int64) (record, error) {
	body := kbin.Reader{Src: records.VarintBytes()}
	body.Int8() // attributes
	r := record{timestamp: baseTimestamp + body.Varlong(), offset: baseOffset + int64(body.Varint())}
	r.key = body.VarintBytes()
	r.value = body.VarintBytes()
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
