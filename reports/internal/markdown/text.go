package markdown

import (
	"regexp"
	"strings"
	"unicode"

	"highwater/internal/text"
	"highwater/reports/internal/words"
)

// One value cannot use up the page.
const maxText = 600

// escape makes users' text read as itself in a heading, a list item or a table cell.
func escape(value string) string {
	runes := []rune(text.Clip(words.Line(value), maxText))
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var out strings.Builder
	for i, r := range runes {
		switch {
		case r == '<':
			out.WriteString("&lt;")
		case r == '>':
			out.WriteString("&gt;")
		case r == '&':
			out.WriteString("&amp;")
		case r == '@':
			// Without the zero-width space, a comment would notify whoever has that name.
			out.WriteString("@&#8203;")
		case strings.ContainsRune("\\`*[]|~#$", r), r == '_' && (!inWord(i-1) || !inWord(i+1)), i == 0 && strings.ContainsRune("-+=", r):
			out.WriteString("\\" + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// code matches a setting between backticks, as a cure names it.
var code = regexp.MustCompile("`[\\w .,:=()/-]+`")

// prose is escape for Highwater's own sentences, which may name a setting as code.
func prose(value string) string {
	var out strings.Builder
	spans := code.FindAllString(value, -1)
	for i, part := range code.Split(value, -1) {
		if i > 0 {
			out.WriteString(spans[i-1])
		}
		out.WriteString(strings.Replace(part, strings.TrimSpace(part), escape(part), 1))
	}
	return out.String()
}

// link returns a claim's source, as a link if it is a web address.
func link(source string) string {
	if !words.IsLink(source) {
		return escape(source)
	}
	return "<" + strings.NewReplacer("<", "%3C", ">", "%3E", " ", "%20", "|", "%7C").Replace(words.Line(source)) + ">"
}

// fenced returns a block of code whose fence is longer than any in it.
func fenced(language string, lines ...string) string {
	var code strings.Builder
	for _, line := range lines {
		code.WriteString(words.Line(line) + "\n")
	}
	fence := "```"
	for strings.Contains(code.String(), fence) {
		fence += "`"
	}
	return fence + language + "\n" + code.String() + fence + "\n\n"
}

// row and header take cells that are already escaped.
func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func header(cells ...string) string {
	return row(cells...) + "|" + strings.Repeat("---|", len(cells)) + "\n"
}
