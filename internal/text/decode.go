// Package text decodes files as people save them, and words, wraps and quotes what Highwater prints.
// The model imports it, so it imports no other part of Highwater.
package text

import (
	"bufio"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns UTF-16 into UTF-8 and drops a byte-order mark, in memory that does not grow with the file.
// Other bytes pass as they are.
func Decode(r io.Reader) io.Reader {
	in := bufio.NewReader(r)
	var unmarked transform.Transformer = transform.Nop
	// BOMOverride needs a mark. Every format here starts with an ASCII character, which has one zero byte in UTF-16.
	switch head, _ := in.Peek(2); {
	case len(head) == 2 && head[0] != 0 && head[1] == 0:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case len(head) == 2 && head[0] == 0 && head[1] != 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.NewReader(in, unicode.BOMOverride(unmarked))
}

// OrWindows1252 returns a whole file as it is if it is valid UTF-8, and otherwise reads it as Windows-1252.
// x/net's charset.NewReader decides on the first 1,024 bytes, and garbles UTF-8 whose first accent comes later.
