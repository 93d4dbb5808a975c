package workload

import (
	"bytes"
	"encoding/binary"
	"testing"

	. "github.com/onsi/gomega"
)

// logEntry is a batch of one record, or with no key a marker of producer 7. A key that begins with t is in its transaction.
type logEntry struct {
	offset     int64
	key, value string
}

func contentsOf(g Gomega, hw int64, compacted bool, entries ...logEntry) *Contents {
	var file []byte
	for _, e := range entries {
		r, attributes := record{key: []byte(e.key), value: []byte(e.value)}, uint16(0)
		switch {
		case e.key == "":
			r.key, attributes = []byte{0, 0, 0, map[string]byte{"commit": 1}[e.value]}, controlBit|transactionalBit
		case e.key[0] == 't':
			attributes = transactionalBit
		case e.value == "":
			r.value = nil
		}
		var builder batchBuilder
		builder.add(r)
		b := builder.seal(sequence{producerID: 7})
		clear(b[timestampAt:producerIDAt])
		binary.BigEndian.PutUint64(b, uint64(e.offset))
		binary.BigEndian.PutUint16(b[attributesAt:], attributes)
		binary.BigEndian.PutUint32(b[crcAt:], checksum(b))
		file = append(file, b...)
	}
	contents, err := ReadContents(bytes.NewReader(file), hw, compacted)
	g.Expect(err).NotTo(HaveOccurred())
	return contents
}

func TestReplicasAreComparedByWhatAReaderWouldGet(t *testing.T) {
	a0, b1, a2, gone := logEntry{0, "a", "1"}, logEntry{1, "b", "1"}, logEntry{2, "a", "2"}, logEntry{2, "a", ""}
	written := logEntry{0, "t", "1"}
	for name, c := range map[string]struct {
		compacted      bool
		from, hw, want int64
		one, other     []logEntry
	}{
		"the same":                      {false, 0, 2, 0, []logEntry{a0, b1}, []logEntry{a0, b1}},
		"another record":                {false, 0, 2, 1, []logEntry{a0, b1}, []logEntry{a0, {1, "b", "2"}}},
		"a missing end":                 {false, 0, 2, 1, []logEntry{a0, b1}, []logEntry{a0}},
		"above the high watermark":      {false, 0, 1, 0, []logEntry{a0, b1}, []logEntry{a0}},
		"below the start":               {false, 1, 2, 0, []logEntry{a0, b1}, []logEntry{b1}},
		"compacted on one alone":        {true, 0, 3, 0, []logEntry{a0, b1, a2}, []logEntry{b1, a2}},
		"compacted for a later value":   {true, 0, 2, 0, []logEntry{a0, b1}, []logEntry{b1, a2}},
		"a tombstone that has expired":  {true, 0, 3, 0, []logEntry{a0, b1, gone}, []logEntry{b1}},
		"a tombstone that was missed":   {true, 0, 3, 1, []logEntry{a0, b1}, []logEntry{b1}},
		"an aborted record, removed":    {true, 0, 2, 0, []logEntry{written, {1, "", "abort"}}, nil},
		"an abort that was missed":      {true, 0, 3, 1, []logEntry{written, {2, "", "commit"}}, []logEntry{{2, "", "commit"}}},
		"a commit that was missed":      {true, 0, 2, 1, []logEntry{written, {1, "", "commit"}}, []logEntry{written}},
		"a commit that is still copied": {true, 0, 1, 0, []logEntry{written, {1, "", "commit"}}, []logEntry{written}},
	} {
		g := NewWithT(t)
		one, other := contentsOf(g, c.hw, c.compacted, c.one...), contentsOf(g, c.hw, c.compacted, c.other...)
		forth, _ := one.Differences(other, c.from)
		back, _ := other.Differences(one, c.from)
		g.Expect([]int64{forth, back}).To(HaveEach(c.want), name)
	}
}
