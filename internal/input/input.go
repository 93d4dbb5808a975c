// Package input reads an operator's file line by line, and words its errors. The file may be gzipped,
// have any line ending, or have a terminal's colours left in. Package text decodes it.
package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
)

// Errorf returns bad input at a line of a file. Line 0 stands for the whole file.
func Errorf(file string, line int, format string, args ...any) error {
	return &scenario.Error{
		Position: scenario.Position{File: file, Line: line, Column: 1},
		Message:  fmt.Sprintf(format, args...),
	}
}

const bufferSize = 64 << 10

// Lines yields the lines of a file in memory that does not grow with the file.
type Lines struct {
	Name string
	// Number counts from 1.
	Number int
	// Cut reports that the current line was longer than the limit, and lacks its end.
	Cut bool

	in    *bufio.Reader
	end   byte
	limit int
	line  []byte
	err   error
}

// unpack returns the bytes of a plain or gzipped file.
func unpack(name string, r io.Reader) (io.Reader, error) {
	in := bufio.NewReaderSize(r, bufferSize)
	if head, _ := in.Peek(2); string(head) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, Errorf(name, 0, "the gzip data is damaged (%v): copy the file again", err)
		}
		in = bufio.NewReaderSize(unzipped, bufferSize)
	}
	head, _ := in.Peek(512)
	if kind := container(head); kind != "" {
		return nil, Errorf(name, 0, "this is %s: give plain or gzipped text", kind)
	}
	return in, nil
}

// NewLines starts to read a file, keeping at most limit bytes of each line.
func NewLines(name string, r io.Reader, limit int) (*Lines, error) {
	unpacked, err := unpack(name, r)
	if err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(text.Decode(unpacked), bufferSize)
	lines := &Lines{Name: name, in: in, end: '\n', limit: limit}
	if head, _ := in.Peek(bufferSize); bytes.Count(head, []byte("\n")) == 0 && bytes.Contains(head, []byte("\r")) {
		lines.end = '\r'
	}
	return lines, nil
}

func container(head []byte) string {
	for _, format := range []struct {
		offset      int
		magic, kind string
	}{
		{0, "PK\x03\x04", "a zip archive or an office document"},
		{0, "BZh9", "bzip2 data"},
		{0, "\xfd7zXZ", "xz data"},
		{0, "\x28\xb5\x2f\xfd", "zstd data"},
		{0, "%PDF-", "a PDF document"},
		{0, `{\rtf`, "rich text"},
		{0, "\xff\xfe\x00\x00", "UTF-32 text"},
		{257, "ustar", "a tar archive"},
	} {
		if len(head) > format.offset && bytes.HasPrefix(head[format.offset:], []byte(format.magic)) {
			return format.kind
		}
	}
	return ""
}

// Next returns the next line, which is valid until the next call, or false at the end.
func (l *Lines) Next() ([]byte, bool) {
	if l.err != nil {
		return nil, false
	}
	l.line, l.Cut = l.line[:0], false
	for {
		part, err := l.in.ReadSlice(l.end)
		room := l.limit - len(l.line)
		l.Cut = l.Cut || len(part) > room
		l.line = append(l.line, part[:min(room, len(part))]...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			l.err = err
			break
		}
	}
	if len(l.line) == 0 {
		return nil, false
	}
	l.Number++
	return text.Tidy(bytes.TrimRight(l.line, "\r\n\x1a")), true
}

// Err returns the reason why Next stopped before the end of the file.
func (l *Lines) Err() error {
	if l.err == nil || errors.Is(l.err, io.EOF) {
		return nil
	}
	return cutShort(l.Name, l.Number, l.err)
}

func cutShort(name string, line int, err error) error {
	return Errorf(name, line, "the rest cannot be read (%v): copy the file again", err)
}

// ReadAll returns a whole file as text.Clean does, with a last line end. It refuses more than limit bytes.
func ReadAll(name string, r io.Reader, limit int) (string, error) {
	unpacked, err := unpack(name, r)
	if err != nil {
		return "", err
	}
	// UTF-16 takes twice the room. This bound ends an input that has no end.
	bounded := &io.LimitedReader{R: unpacked, N: 2*int64(limit) + 4}
	all, err := text.Clean(bounded)
	before, _, binary := strings.Cut(all, "\x00")
	switch line := strings.Count(before, "\n") + 1; {
	case binary:
		return "", Errorf(name, line, "this is binary data: give plain or gzipped text")
	case len(all) > limit || bounded.N == 0:
		return "", Errorf(name, 0, "the file is larger than the limit of %d MiB: give a part of it", limit>>20)
	case err != nil:
		return "", cutShort(name, line, err)
	case all != "" && !strings.HasSuffix(all, "\n"):
		all += "\n"
	}
	return all, nil
}
