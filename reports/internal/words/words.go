// Package words spells times, names and lists the same way in every report.
package words

import (
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"highwater/model/scenario"
)

// Line returns text as one line that cannot move a cursor or reorder what follows it.
func Line(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\n', r == '\t', r == '\u2028', r == '\u2029':
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, text))
}

// Duration keeps two or three digits.
func Duration(d time.Duration) string {
	switch {
	case d == 0:
		return "0 ms"
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < 100*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	d = d.Round(time.Second)
	return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
}

// Nodes returns a list of nodes as scenarios write it.
func Nodes(ids []scenario.NodeID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = scenario.NodeName(id)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// Name returns a constant such as not_modelled in plain words.
func Name[S ~string](constant S) string { return strings.ReplaceAll(string(constant), "_", " ") }

// IsLink reports whether a claim's source is an address that is safe to link to.
func IsLink(source string) bool {
	u, err := url.Parse(source)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}
