package runbook

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"highwater/internal/text"
)

// A section is the lines from a heading to the next of its level or above.
type section struct{ from, to int }

func (s section) has(line int) bool { return s.from <= line && line < s.to }

var (
	numbering   = regexp.MustCompile(`^(?:step )?(?:\d+ )+`)
	punctuation = regexp.MustCompile(`[^\pL\pN]+`)
)

// plain leaves a heading's words in lower case.
func plain(heading string) string {
	return strings.TrimSpace(punctuation.ReplaceAllString(strings.ToLower(heading), " "))
}

// section finds the one with a heading. That may be given without its number, or by a part that no other has.
func (d document) section(name string) (section, error) {
	wanted := plain(name)
	for _, matches := range []func(heading string) bool{
		func(heading string) bool { return heading == wanted },
		func(heading string) bool { return numbering.ReplaceAllString(heading, "") == wanted },
		func(heading string) bool { return wanted != "" && strings.Contains(" "+heading, " "+wanted) },
	} {
		found := slices.DeleteFunc(slices.Clone(d.headings), func(h heading) bool { return !matches(plain(h.text)) })
		if len(found) > 1 {
			return section{}, fmt.Errorf("%q fits the headings %s: write more of the one that is meant", name, quoteHeadings(found))
		} else if len(found) == 1 {
			return d.sectionOf(found[0]), nil
		}
	}
	if len(d.headings) == 0 {
		return section{}, fmt.Errorf("the page has no heading %q, nor any other: begin one with ##", name)
	}
	return section{}, fmt.Errorf("the page has no heading %q: write one of %s", name, quoteHeadings(d.headings))
}

func quoteHeadings(headings []heading) string {
	var names []string
	for _, h := range headings {
		names = append(names, fmt.Sprintf("%q", h.text))
	}
	return text.List(names, 40)
}

func (d document) sectionOf(h heading) section {
	for _, next := range d.headings {
		if next.line > h.line && next.level <= h.level {
			return section{h.line, next.line}
		}
	}
	return section{h.line, math.MaxInt}
}

// headingAt returns that of the innermost section around a line.
func (d document) headingAt(line int) string {
	after, _ := slices.BinarySearchFunc(d.headings, line, func(h heading, line int) int { return h.line - line })
	if after == 0 {
		return ""
	}
	return d.headings[after-1].text
}
