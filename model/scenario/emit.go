package scenario

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// lineWidth is where a list or a map gives up its single line.
const lineWidth = 110

// written is a YAML value on its way out. The library's encoder cannot choose between flow and
// block style by width, which is what makes a scenario read like one that a person wrote.
type written struct {
	kind nodeKind
	// flow is a scalar's spelling anywhere; block is a tidier one, if any, for the end of a line.
	flow, block string
	keys        []string // of a map, beside items
	items       []*written
	spread      bool // never on one line
}

func bare[T any](value T) *written { return &written{kind: scalarNode, flow: fmt.Sprint(value)} }

var (
	plainWord     = regexp.MustCompile(`^\w+(?:[./=+ -]+\w+)*$`)
	plainSentence = regexp.MustCompile(`^[A-Za-z](?:[ -"$-9;-~]|:\w|:/)*[\w.?!)/]$`)
	specialWord   = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off)$`)
)

func quoted(text string) *written {
	w := bare(strconv.Quote(text))
	lines := strings.Split(text, "\n")
	switch {
	case specialWord.MatchString(text) && text != "true" && text != "false":
	case plainWord.MatchString(text):
		w.flow = text
	case plainSentence.MatchString(text):
		w.block = text
	case fitsLiteral(lines):
		w.block = "|\n" + text
	}
	return w
}

func fitsLiteral(lines []string) bool {
	last := len(lines) - 1
	if last < 1 || lines[last] != "" || lines[last-1] == "" || lines[0] == "" || lines[0][0] == ' ' {
		return false
	}
	for _, line := range lines {
		if strings.HasSuffix(line, " ") || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return false
		}
	}
	return true
}

func sequence[T any](items []T, write func(T) *written) *written {
	return &written{kind: listNode, items: each(items, write)}
}

// single writes a list of one as that one.
func single[T any](items []T, write func(T) *written) *written {
	if len(items) == 1 {
		return write(items[0])
	}
	return sequence(items, write)
}

func mapping() *written { return &written{kind: mapNode} }

func (w *written) put(key string, value *written) *written {
	w.keys, w.items = append(w.keys, quoted(key).flow), append(w.items, value)
	return w
}

func (w *written) putIf(wanted bool, key string, value *written) *written {
	if wanted {
		w.put(key, value)
	}
	return w
}

func (w *written) putText(key, text string) *written { return w.putIf(text != "", key, quoted(text)) }

// putAny leaves out an empty list or map.
func (w *written) putAny(key string, value *written) *written {
	return w.putIf(len(value.items) > 0, key, value)
}

func (w *written) spreadOut() *written {
	w.spread = true
	return w
}

func (w *written) oneLine() string {
	parts := each(w.items, (*written).oneLine)
	switch w.kind {
	case listNode:
		return "[" + strings.Join(parts, ", ") + "]"
	case mapNode:
		for i, key := range w.keys {
			parts[i] = key + ": " + parts[i]
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case nullNode, scalarNode:
	}
	return w.flow
}

// writeBlock writes a list or a map with an item on each line. The first line is already indented.
func (w *written) writeBlock(out *strings.Builder, indent string) {
	for i, item := range w.items {
		lead := "-"
		if w.kind == mapNode {
			lead = w.keys[i] + ":"
		}
		out.WriteString(when(i > 0, indent) + lead)
		inner := indent + "  "
		if item.block != "" {
			for j, line := range strings.Split(strings.TrimSuffix(item.block, "\n"), "\n") {
				out.WriteString(when(j == 0, " ") + when(j > 0 && line != "", inner) + line + "\n")
			}
			continue
		}
		line := item.oneLine()
		if len(item.items) == 0 || !item.spread && len(indent)+len(lead)+len(line) < lineWidth {
			out.WriteString(" " + line + "\n")
			continue
		}
		out.WriteString(when(w.kind == listNode, " ") + when(w.kind == mapNode, "\n"+inner))
		item.writeBlock(out, inner)
	}
}
