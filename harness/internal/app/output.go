package app

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// kept is how much an Output keeps of its start, and of its end.
const kept = 1 << 20

// Output keeps the start and the end of what all the runs of a command print. The zero value is empty. It is safe for concurrent use.
type Output struct {
	mu sync.Mutex
	// end grows to twice what is kept, so that it seldom has to be moved.
	start, end []byte
	size       int64
}

// Write never fails, so a command is neither held up nor ended for what it prints.
func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	room := min(kept-len(o.start), len(data))
	o.start, o.end, o.size = append(o.start, data[:room]...), append(o.end, data[room:]...), o.size+int64(len(data))
	if len(o.end) > 2*kept {
		o.end = o.end[:copy(o.end, o.end[len(o.end)-kept:])]
	}
	return len(data), nil
}

func (o *Output) printed() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.size
}

// String returns what is kept, with a line that says how much is not.
func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size <= 2*kept {
		return string(o.start) + string(o.end)
	}
	start, end := upToLastBreak(o.start), afterFirstBreak(o.end[len(o.end)-kept:])
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", bytes.TrimSuffix(start, []byte("\n")), o.size-int64(len(start)+len(end)), end)
}

// Ending quotes the last few lines, to follow a sentence about the command. It is empty if nothing was printed.
func (o *Output) Ending() string {
	if words := o.lastLines(0); words != "" {
		return "; its output ends:\n" + words
	}
	return ""
}

// lastLines returns the last few lines of what was printed from an offset on.
func (o *Output) lastLines(from int64) string {
	const longest, lines = 2000, 8
	o.mu.Lock()
	defer o.mu.Unlock()
	tail := slices.Concat(o.start[max(len(o.start)-longest, 0):], o.end[max(len(o.end)-longest, 0):])
	if tail = tail[int64(len(tail))-min(o.size-from, longest):]; o.size-from > longest {
		tail = afterFirstBreak(bytes.TrimSpace(tail))
	}
	last := strings.Split(strings.TrimSpace(strings.ToValidUTF8(string(tail), "?")), "\n")
	return strings.Join(last[max(len(last)-lines, 0):], "\n")
}

// Text is cut between lines, or else between words, since a secret that was cut in two could not be recognised.
func afterFirstBreak(text []byte) []byte {
	at := bytes.IndexByte(text, '\n')
	if at < 0 || at > len(text)/2 {
		at = bytes.IndexAny(text, " \n")
	}
	return text[at+1:]
}

func upToLastBreak(text []byte) []byte {
	at := bytes.LastIndexByte(text, '\n')
	if at < len(text)/2 {
		at = bytes.LastIndexAny(text, " \n")
	}
	if at < 0 {
		return text
	}
	return text[:at+1]
}
