package workload

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/model/trace"
)

// batch is a whole record batch whose checksum is right.
type batch []byte

// Bits of a batch's attributes.
const (
	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

var decompressor = kgo.DefaultDecompressor()

func (b batch) offset() int64 { return int64(binary.BigEndian.Uint64(b)) }
func (b batch) epoch() int32  { return int32(binary.BigEndian.Uint32(b[epochAt:])) }
func (b batch) end() int64 {
	return b.offset() + int64(binary.BigEndian.Uint32(b[lastOffsetDeltaAt:])) + 1
}

func (b batch) has(bit uint16) bool { return binary.BigEndian.Uint16(b[attributesAt:])&bit != 0 }

func (b batch) sequence() sequence {
	return sequence{int64(binary.BigEndian.Uint64(b[producerIDAt:])), int16(binary.BigEndian.Uint16(b[producerEpochAt:])), int32(binary.BigEndian.Uint32(b[sequenceAt:]))}
}

// marker returns how the batch ends a transaction. It is empty for any batch but a marker.
func (b batch) marker() (trace.Marker, error) {
	if !b.has(controlBit) {
		return "", nil
	}
	// A marker's key is a version and a type, which is 0 to abort and 1 to commit (ControlRecordType in Kafka).
	// The cleaner may leave a marker's batch empty.
	switch r, err := decodeRecord(&kbin.Reader{Src: b[recordsAt:]}, b.offset(), 0); {
	case len(b) == recordsAt:
		return "", nil
	case err != nil || len(r.key) < 4:
		return "", fmt.Errorf("%w: the marker at offset %d is malformed", ErrDamaged, b.offset())
	case binary.BigEndian.Uint16(r.key[2:]) == 0:
		return trace.AbortMarker, nil
	}
	return trace.CommitMarker, nil
}

// span returns the batch as a span of its own.
func (b batch) span() (trace.Span, error) {
	span := trace.Span{Offset: b.offset(), Count: b.end() - b.offset(), Epoch: b.epoch()}
	err := b.eachRecord(func(first record) bool {
		span.Step = first.step
		return false
	})
	return span, err
}

// eachRecord visits records until visit returns false. A control batch has none for a consumer.
func (b batch) eachRecord(visit func(record) bool) error {
	attributes := binary.BigEndian.Uint16(b[attributesAt:])
	if attributes&controlBit != 0 {
		return nil
	}
	records := kbin.Reader{Src: b[recordsAt:]}
	if codec := kgo.CompressionCodecType(attributes & codecBits); codec != kgo.CodecNone {
		var err error
		if records.Src, err = decompressor.Decompress(records.Src, codec); err != nil {
			return fmt.Errorf("decompress the batch at offset %d: %w", b.offset(), err)
		}
	}
	for len(records.Src) > 0 {
		r, err := decodeRecord(&records, b.offset(), int64(binary.BigEndian.Uint64(b[timestampAt:])))
		if err != nil {
			return fmt.Errorf("%w: the batch at offset %d has a malformed record", ErrDamaged, b.offset())
		}
		if !visit(r) {
			break
		}
	}
	return nil
}

// ErrDamaged is what Kafka has written and cannot be decoded, as opposed to a file that cannot be read.
var ErrDamaged = errors.New("the log is damaged")

// eachBatch visits the batches of a log; each is valid only during its visit. A broker may be
// writing the last one, or have died doing so. Damage anywhere else is an error, because
// stopping there would make the records behind it look lost.
func eachBatch(log io.Reader, visit func(batch) error) error {
	in := bufio.NewReaderSize(log, 32<<10)
	for next := int64(noOffset); ; {
		b, err := nextBatch(in)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the log: %w", err)
		}
		if len(b) < recordsAt || b[magicAt] != 2 || binary.BigEndian.Uint32(b[crcAt:]) != checksum(b) {
			return expectPadding(in, next)
		}
		if err := visit(b); err != nil {
			return err
		}
		next = b.end()
	}
}

// nextBatch returns io.EOF if the log ends before the batch does. It avoids io.ReadFull, whose
// error for that cannot be told from a source that broke off.
func nextBatch(in *bufio.Reader) (batch, error) {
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
		case next != 0 && offset == noOffset:
			return fmt.Errorf("%w: it has a corrupt batch", ErrDamaged)
		case next != 0:
			return fmt.Errorf("%w: it has a corrupt batch at offset %d", ErrDamaged, offset)
		}
	}
}
