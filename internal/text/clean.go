package text

import (
	"bytes"
	"io"
	"regexp"
	"strings"
)

var (
	// Text copied from a web page has no-break spaces where it showed spaces.
	spacing = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\u00a0", " ")
	fence   = regexp.MustCompile("^( *)(?:```+|~~~+)[ \t]*[\\w-]*[ \t]*$")
	// A bare sign, user@host:~$, [user@host dir]$, user@host dir %, bash-5.2$ or PS C:\>.
	prompt = regexp.MustCompile(`^(?:\([\w.-]+\) )?(?:(?:[$%>❯➜]|\[?[\w.-]+@[\w.-]+(?:[: ][^$#%]*)?[$#%]|\w*sh-[\d.]+[$#])(?:\s|$)|PS [^>]*>|[A-Za-z]:\\[^>]*>)`)
)

// Clean returns data as UTF-8 with LF line ends. A Markdown fence or shell prompts around
// the text become empty lines, so every line keeps its number.
func Clean(data []byte) string {
	// Reading from memory cannot fail.
	all, _ := io.ReadAll(Decode(bytes.NewReader(data)))
	decoded := strings.TrimRight(strings.TrimLeft(OrWindows1252(string(all)), "\uFEFF"), "\x1a")
	lines := strings.Split(spacing.Replace(decoded), "\n")
	blankWrapping(lines)
	return strings.Join(lines, "\n")
}

func blankWrapping(lines []string) {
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
}
