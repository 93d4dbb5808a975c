// Package terminal prints runs in 80 columns.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"highwater/reports/internal/words"
)

const width = 80

// Screen is a terminal or a pipe. It is safe for concurrent use.
type Screen struct {
	mu     sync.Mutex
	out    io.Writer
	live   bool
	colour bool
	// statusWidth keeps the status on one row of a narrow window, so that it can be erased.
	statusWidth int
	status      string
}

// New returns a screen, which is live and in colour only if w is a terminal.
func New(w io.Writer) *Screen {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return newScreen(w, false)
	}
	s := newScreen(w, true)
	if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 1 {
		s.statusWidth = min(s.statusWidth, columns-1)
	}
	return s
}

func newScreen(w io.Writer, terminal bool) *Screen {
	live := terminal && os.Getenv("TERM") != "dumb"
	return &Screen{out: w, live: live, colour: live && os.Getenv("NO_COLOR") == "", statusWidth: width - 1}
}

const eraseLine = "\r" + ansi.EraseLineRight

// Progress shows what is going on until the next thing is printed. Empty text only erases it.
func (s *Screen) Progress(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text = words.Line(text)
	switch {
	case text == s.status:
	case s.live:
		fmt.Fprint(s.out, eraseLine+ansi.Truncate(text, s.statusWidth, "…"))
	case text != "":
		var b block
		b.wrap("", plain, text)
		fmt.Fprint(s.out, b.String())
	}
	s.status = text
}

func (s *Screen) print(fill func(*block)) {
	b := block{colour: s.colour}
	fill(&b)
	s.mu.Lock()
	defer s.mu.Unlock()
	text := b.String()
	if s.live && s.status != "" {
		text = eraseLine + text
	}
	s.status = ""
	fmt.Fprint(s.out, text)
}

// style is the parameter of a "select graphic rendition" sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "32"
	yellow style = "33"
)

func markStyle(mark string) style {
	switch mark {
	case "✓":
		return green
	case "✗", "≠":
		return red
	case "?", "!", "◐":
		return yellow
	}
	return faint
}

// block is lines that are printed together. Its methods clean the text that they are given.
type block struct {
	strings.Builder
	colour bool
}

func (b *block) paint(s style, text string) string {
	if !b.colour || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + ansi.ResetStyle
}

// wrap writes text after a prefix, with later lines under its start.
func (b *block) wrap(prefix string, s style, text string) {
	indent := ansi.StringWidth(prefix)
	for _, line := range fold(text, width-indent) {
		b.WriteString(strings.TrimRight(prefix+b.paint(s, line), " ") + "\n")
		prefix = strings.Repeat(" ", indent)
	}
}

func (b *block) heading(text string) {
	b.WriteString("\n")
	b.wrap("", bold, text)
}

// fold breaks text at spaces, and within a word only if it is longer than a line.
func fold(text string, limit int) []string {
	lines := []string{""}
	for _, word := range strings.Fields(words.Line(text)) {
		last := &lines[len(lines)-1]
		if *last != "" && ansi.StringWidth(*last)+1+ansi.StringWidth(word) <= limit {
			*last += " " + word
			continue
		}
		if *last == "" {
			lines = lines[:len(lines)-1]
		}
		lines = append(lines, breakWord(word, limit)...)
	}
	return lines
}

// breakWord breaks the name of an error after an underscore, a number never, and any other word at the limit.
func breakWord(word string, limit int) []string {
	const longestNumber = len("9,223,372,036,854,775,807")
	if len(word) <= longestNumber && strings.Trim(word, "0123456789,") == "" {
		return []string{word}
	}
	var lines []string
	for ansi.StringWidth(word) > limit {
		end := strings.LastIndexByte(ansi.Truncate(word, limit, ""), '_') + 1
		if end == 0 {
			break
		}
		lines, word = append(lines, word[:end]), word[end:]
	}
	return append(lines, strings.Split(ansi.Hardwrap(word, limit, false), "\n")...)
}

type cell struct {
	text  string
	style style
}

// A cell of a table is cut after this many lines.
const maxCellLines = 4

// row writes cells in columns of the given widths, with a space between them.
func (b *block) row(widths []int, cells ...cell) {
	folded := make([][]string, len(widths))
	height := 0
	for i := range widths {
		folded[i] = fold(cells[i].text, widths[i])
		if len(folded[i]) > maxCellLines {
			folded[i] = append(folded[i][:maxCellLines-1], "…")
		}
		height = max(height, len(folded[i]))
	}
	for y := range height {
		var line strings.Builder
		for i, lines := range folded {
			text := ""
			if y < len(lines) {
				text = lines[y]
			}
			line.WriteString(b.paint(cells[i].style, text) + strings.Repeat(" ", max(0, widths[i]-ansi.StringWidth(text))+1))
		}
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// command breaks a command only between its words, so that it can still be pasted.
func (b *block) command(text string) {
	text = words.Line(text)
	parts := []string{text}
	if !strings.ContainsAny(text, `'"\`) {
		parts = strings.Fields(text)
	}
	line := "  " + parts[0]
	for _, part := range parts[1:] {
		if ansi.StringWidth(line+" "+part) > width-2 {
			b.WriteString(line + " \\\n")
			line = "   "
		}
		line += " " + part
	}
	b.WriteString(line + "\n")
}
