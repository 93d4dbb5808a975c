package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// testLog builds a log as a broker stores it.
type testLog struct {
	data    []byte
	end     int64
	epoch   int32
	builder Builder
}

func (l *testLog) append(records ...Record) { l.appendAs(0, nil, records...) }

func (l *testLog) appendAs(attributes uint16, compress func([]byte) []byte, records ...Record) {
	for _, r := range records {
		l.builder.Add(r)
	}
	if compress != nil {
		l.builder.records = compress(l.builder.records)
	}
	b := l.builder.Seal(NoSequence, false)
	binary.BigEndian.PutUint64(b, uint64(l.end))
	binary.BigEndian.PutUint32(b[epochAt:], uint32(l.epoch))
	binary.BigEndian.PutUint16(b[attributesAt:], attributes)
	binary.BigEndian.PutUint32(b[crcAt:], checksum(b))
	l.data = append(l.data, b...)
	l.end += int64(len(records))
}

func loadRecord(number int64) Record {
	return Record{Key: Identity{1, number}.AppendKey(nil), Value: []byte("v")}
}

func mixedLog() (*testLog, []trace.Span) {
	l := &testLog{end: 10}
	l.append(scripted(1, 0, "a"), scripted(1, 1, ""))
	l.append(scripted(2, 0, "b"))
	l.append(loadRecord(0), loadRecord(1))
	l.append(Record{Value: []byte("outsider")})
	l.appendAs(controlBit, nil, scripted(9, 0, "a marker, whatever it holds"))
	l.epoch = 3
	l.append(loadRecord(2))
	return l, []trace.Span{
		{Offset: 10, Count: 2, Step: 1},
		{Offset: 12, Count: 1, Step: 2},
		{Offset: 13, Count: 4},
		{Offset: 17, Count: 1, Epoch: 3},
	}
}

func wantSpans(t *testing.T, log []byte, want []trace.Span) {
	t.Helper()
	got, err := readSpans(iotest.HalfReader(bytes.NewReader(log)))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatalf("error %v, spans (-want +got):\n%s", err, diff)
	}
}

func TestSpansKeepScriptedBatchesApartAndMergeTheRest(t *testing.T) {
	l, want := mixedLog()
	wantSpans(t, l.data, want)
	wantSpans(t, nil, nil)
}

func TestSpansLeaveOutATornTail(t *testing.T) {
	for _, size := range []int{20, 100_000} {
		l, want := mixedLog()
		whole := len(l.data)
		l.append(scripted(3, 0, strings.Repeat("x", size)))
		wantSpans(t, l.data, append(slices.Clone(want), trace.Span{Offset: 18, Count: 1, Epoch: 3, Step: 3}))
		for cut := whole; cut < len(l.data); cut += 1 + size/50 {
			wantSpans(t, l.data[:cut], want)
			// A preallocated segment has zeros where nothing was written yet.
			wantSpans(t, append(slices.Clone(l.data[:cut-min(1, cut-whole)]), make([]byte, 2*size+100)...), want)
		}
	}
}

func TestSpansRefuseDamageThatWouldHideRecords(t *testing.T) {
	l, _ := mixedLog()
	broken := io.MultiReader(bytes.NewReader(l.data[:100]), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := readSpans(broken); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a source that broke off gave %v", err)
	}
	l.data[HeaderSize+2] ^= 1
	if _, err := readSpans(bytes.NewReader(l.data)); err == nil {
		t.Error("a corrupt first batch gave no error")
	}
}

func TestSpansReadCompressedBatches(t *testing.T) {
	codecs := map[kgo.CompressionCodecType]kgo.CompressionCodec{
		kgo.CodecGzip: kgo.GzipCompression(), kgo.CodecSnappy: kgo.SnappyCompression(),
		kgo.CodecLz4: kgo.Lz4Compression(), kgo.CodecZstd: kgo.ZstdCompression(),
	}
	for bits, codec := range codecs {
		compressor, err := kgo.DefaultCompressor(codec)
		must(t, err)
		var l testLog
		l.appendAs(uint16(bits), func(plain []byte) []byte {
			packed, _ := compressor.Compress(new(bytes.Buffer), plain)
			return packed
		}, scripted(4, 0, "a"), scripted(4, 1, "b"))
		wantSpans(t, l.data, []trace.Span{{Count: 2, Step: 4}})
	}
}

func FuzzSpans(f *testing.F) {
	l, want := mixedLog()
	f.Add(l.data)
	f.Add(l.data[HeaderSize:])
	f.Fuzz(func(t *testing.T, data []byte) {
		// Whatever follows a sound log, the scripted batches in it are found, or there is an error.
		spans, err := readSpans(io.MultiReader(bytes.NewReader(l.data), bytes.NewReader(data)))
		if err == nil && (len(spans) < len(want) || !slices.Equal(spans[:2], want[:2])) {
			t.Errorf("got %v", spans)
		}

		// Under a right checksum, the bytes reach the record decoder.
		var sealed testLog
		sealed.appendAs(0, func([]byte) []byte { return slices.Clone(data) }, Record{})
		records := 0
		err = Batch(sealed.data).EachRecord(func(Record) bool { records++; return true })
		if err == nil && records > len(data)/7 {
			t.Errorf("%d bytes gave %d records", len(data), records)
		}
	})
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// scripted returns the record at an index of a step's write.
func scripted(step, index int, value string) Record {
	return Scripted(step, index, scenario.Produce{Values: slices.Repeat([]string{value}, index+1)})
}
