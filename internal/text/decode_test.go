package text

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func decoded(t *testing.T, r io.Reader) string {
	t.Helper()
	all, err := Clean(r)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestEveryEncodingReadsAlike(t *testing.T) {
	texts := map[string]string{
		"empty":                       "",
		"one letter":                  "a",
		"one accent":                  "rack: Zürich\n",
		"punctuation":                 "title: „Fuß“ – 5 €\r\nend",
		"a line that could be UTF-8":  "a: CAFÉ’S\nb: café\n",
		"a late accent":               strings.Repeat("plain line\n", 20_000) + "café\n",
		"a long line":                 "a" + strings.Repeat("é€x", 20_000),
		"the name of a character set": "# <meta charset=\"koi8-r\">\ncafé\n",
	}
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8":                unicode.UTF8,
		"UTF-8 with a mark":    unicode.UTF8BOM,
		"UTF-16LE":             unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE":             unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-16LE with a mark": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with a mark": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"Windows-1252":         charmap.Windows1252,
	} {
		for kind, want := range texts {
			file, err := saved.NewEncoder().String(want)
			if err != nil {
				t.Fatal(err)
			}
			if got := decoded(t, iotest.OneByteReader(strings.NewReader(file))); got != strings.ReplaceAll(want, "\r", "") {
				t.Errorf("%s in %s: got %.60q", kind, name, got)
			}
		}
	}
}

func TestDecodeStreamsAndPassesErrorsOn(t *testing.T) {
	file := strings.NewReader(strings.Repeat("x", 1<<20))
	if _, err := io.ReadFull(Decode(file), make([]byte, 100)); err != nil || file.Size()-int64(file.Len()) > 64<<10 {
		t.Errorf("100 bytes took %d from the file: %v", file.Size()-int64(file.Len()), err)
	}
	broken := errors.New("broken")
	for _, start := range []string{"", "a", "a line\nand a half"} {
		if _, err := io.ReadAll(Decode(io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken)))); !errors.Is(err, broken) {
			t.Errorf("after %q: got %v", start, err)
		}
	}
}
