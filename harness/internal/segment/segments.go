// Package segment encodes and decodes Kafka's record batches, in requests, responses and log files.
// It turns them into the spans of a probe, and into the hashes and ranges of a history.
package segment

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Batch is a whole record batch whose checksum is right.
type Batch []byte

// Bits of a batch's attributes.
const (
	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

var decompressor = kgo.DefaultDecompressor()

// Offset returns that of its first record, as it was written.
func (b Batch) Offset() int64 { return int64(binary.BigEndian.Uint64(b)) }

// Epoch returns the leader epoch in which it was appended.
func (b Batch) Epoch() int32 { return int32(binary.BigEndian.Uint32(b[epochAt:])) }

// End returns the offset after its last record, as it was written.
func (b Batch) End() int64 {
	return b.Offset() + int64(binary.BigEndian.Uint32(b[lastOffsetDeltaAt:])) + 1
}

func (b Batch) has(bit uint16) bool { return binary.BigEndian.Uint16(b[attributesAt:])&bit != 0 }

// Producer returns its producer id, or -1.
func (b Batch) Producer() int64 { return int64(binary.BigEndian.Uint64(b[producerIDAt:])) }

// Transactional reports whether it is part of a transaction, or ends one.
func (b Batch) Transactional() bool { return b.has(transactionalBit) }

func (b Batch) count() int32 { return int32(binary.BigEndian.Uint32(b[countAt:])) }

func (b Batch) sequence() history.Sequence {
	session := history.Session{Producer: b.Producer(), Epoch: int16(binary.BigEndian.Uint16(b[producerEpochAt:]))}
	return history.Sequence{Session: session, Number: int32(binary.BigEndian.Uint32(b[sequenceAt:]))}
}

// Kind returns what the batch holds.
func (b Batch) Kind() (history.Kind, error) {
	switch {
	case b.count() == 0:
		return history.Emptied, nil
	case !b.has(controlBit) && b.Transactional():
		return history.Transactional, nil
	case !b.has(controlBit):
		return history.Plain, nil
	}
	// A marker's key is a version and a type, which is 0 to abort and 1 to commit (ControlRecordType in Kafka).
	r, err := decodeRecord(&kbin.Reader{Src: b[HeaderSize:]}, b.Offset(), 0)
	if err != nil || len(r.Key) < 4 || binary.BigEndian.Uint16(r.Key[2:]) > 1 {
		return "", fmt.Errorf("%w: the marker at offset %d is malformed", ErrDamaged, b.Offset())
	}
	return [...]history.Kind{history.AbortMarker, history.CommitMarker}[r.Key[3]], nil
}

// span returns the batch as a span of its own.
func (b Batch) span() (trace.Span, error) {
	span := trace.Span{Offset: b.Offset(), Count: b.End() - b.Offset(), Epoch: b.Epoch()}
	err := b.EachRecord(func(first Record) bool {
		span.Step = first.step
		return false
	})
	return span, err
}

// EachRecord visits records until visit returns false. A control batch has none for a consumer.
func (b Batch) EachRecord(visit func(Record) bool) error {
	attributes := binary.BigEndian.Uint16(b[attributesAt:])
	if attributes&controlBit != 0 {
		return nil
	}
	records := kbin.Reader{Src: b[HeaderSize:]}
	if codec := kgo.CompressionCodecType(attributes & codecBits); codec != kgo.CodecNone {
		var err error
		if records.Src, err = decompressor.Decompress(records.Src, codec); err != nil {
			return fmt.Errorf("decompress the batch at offset %d: %w", b.Offset(), err)
		}
	}
	for len(records.Src) > 0 {
		r, err := decodeRecord(&records, b.Offset(), int64(binary.BigEndian.Uint64(b[timestampAt:])))
		if err != nil {
			return fmt.Errorf("%w: the batch at offset %d has a malformed record", ErrDamaged, b.Offset())
		}
		if !visit(r) {
			break
		}
	}
	return nil
}

// ErrDamaged is what Kafka has written and cannot be decoded, as opposed to a file that cannot be read.
var ErrDamaged = errors.New("the log is damaged")

// EachBatch visits the batches of a log; each is valid only during its visit. A broker may be
// writing the last one, or have died doing so. Damage anywhere else is an error, because
// stopping there would make the records behind it look lost.
func EachBatch(log io.Reader, visit func(Batch) error) error {
	in := bufio.NewReaderSize(log, 32<<10)
	for next := int64(history.NoOffset); ; {
		b, err := nextBatch(in)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the log: %w", err)
		}
		if len(b) < HeaderSize || b[magicAt] != 2 || binary.BigEndian.Uint32(b[crcAt:]) != checksum(b) {
			return expectPadding(in, next)
		}
		if err := visit(b); err != nil {
			return err
		}
		next = b.End()
	}
}

// nextBatch returns io.EOF if the log ends before the batch does. It avoids io.ReadFull, whose
// error for that cannot be told from a source that broke off.
func nextBatch(in *bufio.Reader) (Batch, error) {
	prefix, err := in.Peek(epochAt)
	if err != nil {
		return nil, err
	}
	size := epochAt + int64(binary.BigEndian.Uint32(prefix[lengthAt:]))
	if size > int64(in.Size()) {
		b, err := io.ReadAll(io.LimitReader(in, size))
		if err == nil && int64(len(b)) < size {
			err = io.EOF
		}
		return b, err
	}
	b, err := in.Peek(int(size))
	if err == nil {
		_, err = in.Discard(len(b))
	}
	return b, err
}

// expectPadding accepts the end of the log, or the zeros of a preallocated segment.
func expectPadding(in *bufio.Reader, offset int64) error {
	for {
		switch next, err := in.ReadByte(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("read the log: %w", err)
		case next != 0 && offset == history.NoOffset:
			return fmt.Errorf("%w: it has a corrupt batch", ErrDamaged)
		case next != 0:
			return fmt.Errorf("%w: it has a corrupt batch at offset %d", ErrDamaged, offset)
		}
	}
}
