package segment

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
)

var errMalformed = errors.New("its records are malformed")

// eachEntry visits the batches, or in Kafka's two older formats the messages, of a request or a response.
// It returns what is left, since a response may end in part of one.
func eachEntry(set []byte, visit func(entry []byte) error) (rest []byte, err error) {
	for len(set) > magicAt {
		size := epochAt + int64(binary.BigEndian.Uint32(set[lengthAt:]))
		if size > int64(len(set)) {
			break
		}
		if size <= magicAt || set[magicAt] > 2 || set[magicAt] == 2 && size < HeaderSize {
			return set, errMalformed
		}
		if err := visit(set[:size]); err != nil {
			return set, err
		}
		set = set[size:]
	}
	return set, nil
}

// asBatch returns nil for a message of an older format, which Kafka takes before 4.0.
func asBatch(entry []byte) Batch {
	if entry[magicAt] != 2 {
		return nil
	}
	return entry
}

// recordsOf visits the records of a batch, of a message, or of the messages that one wraps.
func recordsOf(entry []byte, visit func(Record)) error {
	if b := asBatch(entry); b != nil {
		return b.EachRecord(func(r Record) bool { visit(r); return true })
	}
	wrapper, codec, err := readMessage(entry)
	if err != nil {
		return err
	} else if codec == kgo.CodecNone {
		visit(wrapper)
		return nil
	}
	inner, err := decompressor.Decompress(wrapper.Value, codec)
	if err != nil {
		return fmt.Errorf("its records cannot be decompressed: %w", err)
	}
	var wrapped []Record
	rest, err := eachEntry(inner, func(entry []byte) error {
		r, _, err := readMessage(entry)
		wrapped = append(wrapped, r)
		return err
	})
	if err != nil || len(rest) > 0 || wrapped == nil {
		return errMalformed
	}
	// The wrapper has the last message's offset, and from magic 1 the messages count from 0.
	shift := wrapper.Offset - wrapped[len(wrapped)-1].Offset
	for _, r := range wrapped {
		r.Offset += shift
		visit(r)
	}
	return nil
}

// readMessage reads a message of magic 0 or 1 (LegacyRecord in Kafka).
func readMessage(entry []byte) (Record, kgo.CompressionCodecType, error) {
	in := kbin.Reader{Src: entry}
	r := Record{Offset: in.Int64(), timestamp: -1}
	in.Span(magicAt - lengthAt) // its length and checksum
	magic, attributes := in.Int8(), in.Int8()
	if magic > 0 {
		r.timestamp = in.Int64()
	}
	r.Key, r.Value = in.NullableBytes(), in.NullableBytes()
	if magic > 1 || in.Complete() != nil {
		return r, 0, errMalformed
	}
	return r, kgo.CompressionCodecType(attributes & codecBits), nil
}
