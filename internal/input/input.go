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
	"io/fs"
	"regexp"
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

// NewLines starts to read a file, keeping at most limit bytes of each line.
func NewLines(name string, r io.Reader, limit int) (*Lines, error) {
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
	in = bufio.NewReaderSize(text.Decode(in), bufferSize)
	lines := &Lines{Name: name, in: in, end: '\n', limit: limit}
	if head, _ = in.Peek(bufferSize); bytes.Count(head, []byte("\n")) == 0 && bytes.Contains(head, []byte("\r")) {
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

var (
	colour        = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")
	byteOrderMark = []byte("\ufeff")
	noBreakSpace  = []byte("\u00a0")
)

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
	// Files that were joined have a mark at the start of each.
	line := bytes.TrimPrefix(bytes.TrimRight(l.line, "\r\n\x1a"), byteOrderMark)
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = colour.ReplaceAll(line, nil)
	}
	if bytes.Contains(line, noBreakSpace) {
		line = bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
	}
	return line, true
}

// Err returns the reason why Next stopped before the end of the file.
func (l *Lines) Err() error {
	if l.err == nil || errors.Is(l.err, io.EOF) {
		return nil
	}
	return Errorf(l.Name, l.Number, "the rest cannot be read (%v): copy the file again", l.err)
}

// ReadAll returns a whole file as UTF-8 with LF line endings. It refuses more than limit bytes.
func ReadAll(name string, r io.Reader, limit int) (string, error) {
	tooLarge := Errorf(name, 0, "the file is larger than the limit of %d MiB: give a part of it", limit>>20)
	// UTF-16 takes twice the room. This bound ends an input that has no line ending.
	bounded := &io.LimitedReader{R: r, N: 2*int64(limit) + 4}
	lines, err := NewLines(name, bounded, limit)
	if err != nil {
		return "", err
	}
	var all strings.Builder
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil {
			all.Grow(int(min(max(info.Size(), 0), int64(limit))) + 1)
		}
	}
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if lines.Cut || all.Len()+len(line) > limit || bounded.N == 0 {
			return "", tooLarge
		}
		if bytes.IndexByte(line, 0) >= 0 {
			return "", Errorf(name, lines.Number, "this is binary data: give plain or gzipped text")
		}
		// Grow doubles the buffer, where Write alone would copy a large file many times.
		all.Grow(len(line) + 1)
		all.Write(line)
		all.WriteByte('\n')
	}
	// Next knows only UTF-8's no-break space.
	return strings.ReplaceAll(text.OrWindows1252(all.String()), "\u00a0", " "), lines.Err()
}
