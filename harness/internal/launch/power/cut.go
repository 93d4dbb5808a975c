package power

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Places in the header of a record batch (DefaultRecordBatch in Kafka).
const lengthAt, lengthFrom, lastOffsetDeltaAt, maxTimestampAt, headerBytes = 8, 12, 23, 35, 61

// batch is where a batch lies in its segment.
type batch struct {
	// end is the offset after it, and size its bytes.
	end, size int64
	created   time.Time
}

// Cut cuts the last segment of the log in a folder, whose broker is down. What is left counts as synced.
// Kafka syncs an earlier segment just after it has rolled it, so those stay whole.
func (s Syncs) Cut(folder string, keep scenario.Keep) (cut trace.LogCut, err error) {
	path, base, err := LastSegment(folder)
	if err != nil || path == "" {
		return cut, err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return cut, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return cut, err
	}
	batches, err := readBatches(file, info.Size())
	if err != nil {
		return cut, err
	}

	name := filepath.Base(folder)
	cut = trace.LogCut{Base: base, Synced: base, End: base}
	if len(batches) > 0 {
		cut.End = batches[len(batches)-1].end
	}
	var size int64
	for ; len(batches) > 0 && s[name].covers(batches[0], info.ModTime()); batches = batches[1:] {
		size, cut.Synced = size+batches[0].size, batches[0].end
	}
	if cut.Kept = cut.Synced; keep == scenario.KeepAll || len(batches) == 0 {
		cut.Kept, size = cut.End, info.Size()
	} else if keep == scenario.KeepTorn {
		cut.Torn = batches[0].size / 2
	}
	s[name], cut.Dropped = sync{offset: cut.Kept}, info.Size()-size-cut.Torn
	return cut, file.Truncate(size + cut.Torn)
}

// covers reports whether a batch may be synced. A batch is made before it is appended, so one that was made after
// a timed sync had ended is not part of it, unless its timestamp is later than the last write to the file, and so false.
func (s sync) covers(b batch, written time.Time) bool {
	const coarseClock = 20 * time.Millisecond // of a file's times
	return b.end <= s.offset || !s.raced.IsZero() && (!b.created.After(s.raced) || b.created.After(written.Add(coarseClock)))
}

// LastSegment returns the path and the base offset of the last segment in a log's folder. The path is empty if it has none.
func LastSegment(folder string) (path string, base int64, err error) {
	entries, err := os.ReadDir(folder)
	// Names are base offsets padded with zeros, so ReadDir's order is the log's.
	for _, entry := range slices.Backward(entries) {
		if digits, isSegment := strings.CutSuffix(entry.Name(), ".log"); isSegment {
			return filepath.Join(folder, entry.Name()), number(digits), err
		}
	}
	return "", 0, err
}

// readBatches returns a segment's whole batches.
func readBatches(segment io.ReaderAt, size int64) (batches []batch, err error) {
	var header [headerBytes]byte
	for at := int64(0); at+headerBytes <= size; {
		if _, err := segment.ReadAt(header[:], at); err != nil {
			return nil, err
		}
		b := batch{
			end:     int64(binary.BigEndian.Uint64(header[:])) + int64(binary.BigEndian.Uint32(header[lastOffsetDeltaAt:])) + 1,
			size:    lengthFrom + int64(binary.BigEndian.Uint32(header[lengthAt:])),
			created: time.UnixMilli(int64(binary.BigEndian.Uint64(header[maxTimestampAt:]))),
		}
		if at += b.size; b.size < headerBytes || at > size {
			break
		}
		batches = append(batches, b)
	}
	return batches, nil
}
