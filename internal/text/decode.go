// Package text decodes files as people save them, and words, wraps and quotes what Highwater prints.
// The model imports it, so it imports no other part of Highwater.
package text

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's text as UTF-8 without its byte-order mark, in memory that does not grow with the file.
// It reads UTF-8 and UTF-16, with or without a mark, and takes a line that is not valid UTF-8 for Windows-1252.
//
// BOMOverride knows the marks only. Detectors that know the rest guess from a file's first
// kilobytes, and so garble a file whose first accent comes later.
func Decode(r io.Reader) io.Reader {
	in := bufio.NewReader(r)
	unmarked := transform.Transformer(transform.Nop)
	// Every format that Highwater reads starts with an ASCII character, which has one zero byte in UTF-16.
	if head, _ := in.Peek(2); len(head) == 2 && (head[0] == 0) != (head[1] == 0) {
		order := unicode.LittleEndian
		if head[0] == 0 {
			order = unicode.BigEndian
		}
		unmarked = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.NewReader(transform.NewReader(in, unicode.BOMOverride(unmarked)), windowsLines{})
}

// windowsLines passes lines of valid UTF-8 through, and decodes the others as Windows-1252.
type windowsLines struct{ transform.NopResetter }

// longLine is as much of a line as is judged at once. Decoded, it fits the 4 KiB buffer of a transform.Reader.
const longLine = 1024

func (windowsLines) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		line := src[read:min(read+longLine, len(src))]
		switch end, rest := bytes.IndexByte(line, '\n'), src[read:]; {
		case end >= 0:
			line = line[:end+1]
		case len(rest) > longLine:
			for len(line) > longLine-utf8.UTFMax && !utf8.RuneStart(rest[len(line)]) {
				line = line[:len(line)-1]
			}
		case !atEOF:
			return written, read, transform.ErrShortSrc
		}
		decoded := line
		if !utf8.Valid(line) {
			// This decoder has a character for every byte.
			decoded, _ = charmap.Windows1252.NewDecoder().Bytes(line)
		}
		if len(decoded) > len(dst)-written {
			return written, read, transform.ErrShortDst
		}
		written += copy(dst[written:], decoded)
		read += len(line)
	}
	return written, read, nil
}
