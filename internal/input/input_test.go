package input

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func wide(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func TestSavedFormsReadAlike(t *testing.T) {
	const clean = "one a\ntwo é\n"
	for name, saved := range map[string]string{
		"CRLF":            "one a\r\ntwo é\r\n",
		"CR":              "one a\rtwo é\r",
		"no last newline": "one a\ntwo é",
		"two marks":       "\ufeffone a\n\ufefftwo é\n",
		"colours":         "\x1b[01;31m\x1b[Kone\x1b[m a\ntwo é\n",
		"no-break space":  "one\u00a0a\ntwo é\n",
		"Windows-1252":    "one\xa0a\ntwo \xe9\n",
		"UTF-16LE":        wide(unicode.LittleEndian, unicode.UseBOM, clean),
		"UTF-16BE":        wide(unicode.BigEndian, unicode.UseBOM, clean),
		"bare UTF-16LE":   wide(unicode.LittleEndian, unicode.IgnoreBOM, clean),
		"gzipped UTF-16":  gzipped(wide(unicode.LittleEndian, unicode.UseBOM, clean)),
		"joined gzip":     gzipped("one a\n") + gzipped("two é\n"),
	} {
		if got, err := ReadAll("f", strings.NewReader(saved), 1<<20); got != clean || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil }

func TestRefusalsNameTheCause(t *testing.T) {
	long := gzipped(strings.Repeat("some line\n", 50_000))
	for saved, want := range map[string]string{
		"PK\x03\x04rest":                      "zip archive",
		"ok\nbad\x00byte\n":                   "f:2:1: this is binary data",
		long[:len(long)/2]:                    "the rest cannot be read",
		gzipped("a\n")[:14]:                   "the rest cannot be read",
		gzipped(strings.Repeat("a\n", 1<<20)): "limit of 1 MiB",
	} {
		if _, err := ReadAll("f", strings.NewReader(saved), 1<<20); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := ReadAll("f", endless{}, 1<<20); err == nil {
		t.Error("an endless line was accepted")
	}
}

func FuzzReadAll(f *testing.F) {
	f.Add(gzipped("a\r\nb"))
	f.Add(wide(unicode.BigEndian, unicode.UseBOM, "a\rb"))
	f.Fuzz(func(t *testing.T, saved string) {
		if text, err := ReadAll("f", strings.NewReader(saved), 1024); err == nil && (len(text) > 1025 || strings.Contains(text, "\r\n")) {
			t.Errorf("got %q", text)
		}
	})
}
