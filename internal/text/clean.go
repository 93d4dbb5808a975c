package text

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

var (
	colour = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")
	// Files that were joined have a byte-order mark at the start of each. Text copied from a web page has no-break spaces where it showed spaces.
	respellings = [][2]string{{"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}, {"\n\ufeff", "\n"}, {"\x1a\n", "\n"}, {"\u00a0", " "}}
	fence       = regexp.MustCompile("^( *)(?:```+|~~~+)[ \t]*[\\w-]*[ \t]*$")
	// A bare sign, user@host:~$, [user@host dir]$, user@host dir %, bash-5.2$ or PS C:\>.
	prompt = regexp.MustCompile(`^(?:\([\w.-]+\) )?(?:(?:[$%>❯➜]|\[?[\w.-]+@[\w.-]+(?:[: ][^$#%]*)?[$#%]|\w*sh-[\d.]+[$#])(?:\s|$)|PS [^>]*>|[A-Za-z]:\\[^>]*>)`)
)

// Clean returns a whole file as UTF-8, and tidied. With an error, it returns what came before that.
func Clean(file io.Reader) (string, error) {
	all, err := io.ReadAll(Decode(file))
	// Bytes that are not UTF-8 are Windows-1252. x/net's charset.NewReader decides on the first 1,024, and garbles UTF-8 whose first accent comes later.
	if !utf8.Valid(all) {
		all, _ = charmap.Windows1252.NewDecoder().Bytes(all) // It has a character for every byte.
	}
	return string(Tidy(all)), err
}

// Tidy gives decoded text LF line ends, and drops what editors and terminals add. It copies only text that has any of that.
func Tidy(decoded []byte) []byte {
	decoded = bytes.TrimRight(bytes.TrimLeft(decoded, "\ufeff"), "\x1a")
	for _, respelling := range respellings {
		if bytes.Contains(decoded, []byte(respelling[0])) {
			decoded = bytes.ReplaceAll(decoded, []byte(respelling[0]), []byte(respelling[1]))
		}
	}
	if bytes.IndexByte(decoded, 0x1b) >= 0 {
		decoded = colour.ReplaceAll(decoded, nil)
	}
	return decoded
}

// Unwrap turns a Markdown fence or shell prompts around clean text into empty lines, so every line keeps its number.
func Unwrap(clean string) string {
	lines := strings.Split(clean, "\n")
	// A closing fence that is indented further than the opening one is part of a block scalar.
	indent := 0
	for i, line := range lines {
		if match := fence.FindStringSubmatch(line); match != nil {
			indent = len(match[1])
		} else if strings.TrimSpace(line) != "" && !prompt.MatchString(line) {
			break
		}
		lines[i] = ""
	}
	for i := len(lines) - 1; i >= 0; i-- {
		match := fence.FindStringSubmatch(lines[i])
		if match != nil && len(match[1]) <= indent || prompt.MatchString(lines[i]) {
			lines[i] = ""
		} else if strings.TrimSpace(lines[i]) != "" {
			break
		}
	}
	return strings.Join(lines, "\n")
}
