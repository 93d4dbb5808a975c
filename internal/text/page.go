package text

import (
	"fmt"
	"strings"
)

// width is the number of columns that a page fills at most, unless one word is longer.
const width = 80

// Page is text under construction.
type Page struct{ strings.Builder }

// Linef adds one line as it is.
func (p *Page) Linef(format string, args ...any) {
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

// Wrap adds a paragraph after a label. Its further lines are indented as far as the label is wide.
func (p *Page) Wrap(label, text string) {
	line, empty := label, true
	for word := range strings.FieldsSeq(text) {
		if !empty && len(line)+1+len(word) > width {
			p.Linef("%s", line)
			line, empty = strings.Repeat(" ", len(label)), true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	p.Linef("%s", line)
}

// Bullets adds a heading and the first few items beneath it, unless there are none.
func (p *Page) Bullets(heading string, items []string, few int) {
	if len(items) == 0 {
		return
	}
	p.Linef("\n%s", heading)
	for _, item := range items[:min(len(items), few)] {
		p.Wrap("  - ", item)
	}
	p.More(len(items), few)
}

// More says how many rows were left out, if any were.
func (p *Page) More(total, shown int) {
	if total > shown {
		p.Linef("  and %d more (--json has all)", total-shown)
	}
}
