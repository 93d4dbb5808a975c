package workload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
)

// fingerprint stands for a record of another client, whose content is never kept.
type fingerprint struct {
	// content covers the key, the value and the headers. It leaves the timestamp out, which some libraries renew as they resend.
	content uint64
	// stamp is the low half of the timestamp.
	stamp uint32
}

// contentSeed is new in each process. No hash is ever saved.
var contentSeed = maphash.MakeSeed()

func (r record) fingerprint() fingerprint {
	parts := [3]uint64{maphash.Bytes(contentSeed, r.key), maphash.Bytes(contentSeed, r.value), maphash.Bytes(contentSeed, r.headers)}
	return fingerprint{maphash.Comparable(contentSeed, parts), uint32(r.timestamp)}
}

var errMalformed = errors.New("its records are malformed")

// eachEntry visits the batches, or in Kafka's two older formats the messages, of a request or a response.
// It returns what is left, since a response may end in part of one.
func eachEntry(set []byte, visit func(entry []byte) error) (rest []byte, err error) {
	for len(set) > magicAt {
		size := epochAt + int64(binary.BigEndian.Uint32(set[lengthAt:]))
		if size > int64(len(set)) {
			break
		}
		if size <= magicAt || set[magicAt] > 2 || set[magicAt] == 2 && size < recordsAt {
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
func asBatch(entry []byte) batch {
	if entry[magicAt] != 2 {
		return nil
	}
	return entry
}

// recordsOf visits the records of a batch, of a message, or of the messages that one wraps.
func recordsOf(entry []byte, visit func(record)) error {
	if b := asBatch(entry); b != nil {
		return b.eachRecord(func(r record) bool { visit(r); return true })
	}
	wrapper, codec, err := readMessage(entry)
	if err != nil {
		return err
	} else if codec == kgo.CodecNone {
		visit(wrapper)
		return nil
	}
	inner, err := decompressor.Decompress(wrapper.value, codec)
	if err != nil {
		return fmt.Errorf("its records cannot be decompressed: %w", err)
	}
	var wrapped []record
	rest, err := eachEntry(inner, func(entry []byte) error {
		r, _, err := readMessage(entry)
		wrapped = append(wrapped, r)
		return err
	})
	if err != nil || len(rest) > 0 || wrapped == nil {
		return errMalformed
	}
	// The wrapper has the last message's offset, and from magic 1 the messages count from 0.
	shift := wrapper.offset - wrapped[len(wrapped)-1].offset
	for _, r := range wrapped {
		r.offset += shift
		visit(r)
	}
	return nil
}

// readMessage reads a message of magic 0 or 1 (LegacyRecord in Kafka).
func readMessage(entry []byte) (record, kgo.CompressionCodecType, error) {
	in := kbin.Reader{Src: entry}
	r := record{offset: in.Int64(), timestamp: -1}
	in.Span(magicAt - lengthAt) // its length and checksum
	magic, attributes := in.Int8(), in.Int8()
	if magic > 0 {
		r.timestamp = in.Int64()
	}
	r.key, r.value = in.NullableBytes(), in.NullableBytes()
	if magic > 1 || in.Complete() != nil {
		return r, 0, errMalformed
	}
	return r, kgo.CompressionCodecType(attributes & codecBits), nil
}
