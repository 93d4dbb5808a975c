package secret

import (
	"regexp"
	"strings"

	"highwater/internal/text"
)

// A reference needs no quotes in YAML, and no escape in JSON or XML.
const opening = "(secret:"

var reference = regexp.MustCompile(`\(secret:([A-Za-z_]\w*)\)`)

func refer(name string) string { return opening + name + ")" }

func referred(text string) string {
	if match := reference.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// Reveal returns text with each reference replaced by the value of its name.
func Reveal(text string, value func(name string) string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string { return value(referred(found)) })
}

var inDoubleQuotes = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "$", `\$`, "`", "\\`")

// RevealInCommand is Reveal for a command of sh. A value is quoted as its place demands, so it never changes the command's syntax.
func RevealInCommand(command string, value func(name string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range reference.FindAllStringSubmatchIndex(command, -1) {
		out.WriteString(command[done:at[0]])
		switch revealed := value(command[at[2]:at[3]]); openQuote(command[:at[0]]) {
		case '\'':
			out.WriteString(strings.ReplaceAll(revealed, "'", `'\''`))
		case '"':
			out.WriteString(inDoubleQuotes.Replace(revealed))
		default:
			out.WriteString(text.ShellQuote(revealed))
		}
		done = at[1]
	}
	return out.String() + command[done:]
}

// openQuote returns the quote that the start of a command leaves open, or 0.
func openQuote(start string) (quote byte) {
	for i := 0; i < len(start); i++ {
		switch c := start[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == '#' && quote == 0 && (i == 0 || start[i-1] <= ' '):
			comment, _, _ := strings.Cut(start[i:], "\n")
			i += len(comment)
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
	}
	return quote
}
