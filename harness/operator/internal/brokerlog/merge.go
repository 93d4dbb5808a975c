package brokerlog

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"time"

	"highwater/internal/input"
)

// lineLimit is far more than any message here needs. A failed fetch request can fill megabytes.
const lineLimit = 32 << 10

// Log is one file, and what reading it has shown so far.
type Log struct {
	// First and Last are the earliest and the latest time on any line.
	First, Last time.Time
	// Lines counts the lines that are not blank, and Events those that were understood.
	Lines, Events int
	// Backwards is the first line whose time is well before an earlier one's, or 0.
	Backwards int
	// Unread counts the lines that speak of an ISR change in a form that was not understood.
	Unread, FirstUnread int
	// Errors counts the other lines at the level ERROR or FATAL that were not understood.
	Errors, FirstError int

	lines     *input.Lines
	clock     clock
	next      Event
	words     string
	lastError int
}

// Open starts to read a log.
func Open(name string, r io.Reader) (*Log, error) {
	lines, err := input.NewLines(name, r, lineLimit)
	return &Log{lines: lines}, err
}

// Name returns the file's name.
func (l *Log) Name() string { return l.lines.Name }

// IsKafka reports whether anything in the file looked like a broker's or a controller's line.
func (l *Log) IsKafka() bool { return l.Events > 0 || l.clock.own }

// advance reads up to the next event.
func (l *Log) advance(ctx context.Context) (bool, error) {
	for line, ok := l.lines.Next(); ok; line, ok = l.lines.Next() {
		if l.lines.Number%4096 == 0 && ctx.Err() != nil {
			return false, ctx.Err()
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		l.Lines++
		line = unwrapDocker(line)
		l.readTime(line)
		if l.next, l.words, ok = parse(line); ok {
			l.next.At, l.next.File = l.clock.now, l.Name()
			l.Events++
			// An error's exception is on the line after it.
			if l.lastError > 0 && l.lastError == l.lines.Number-1 && !errorLevel.Match(line) {
				l.Errors--
			}

			return true, nil
		}
		if slices.ContainsFunc(telling, func(words []byte) bool { return bytes.Contains(line, words) }) {
			if l.Unread++; l.Unread == 1 {
				l.FirstUnread = l.lines.Number
			}
		} else if isError(line) {
			if l.Errors, l.lastError = l.Errors+1, l.lines.Number; l.Errors == 1 {
				l.FirstError = l.lines.Number
			}
		}
	}
	return false, l.lines.Err()
}

// errorLevel matches the first level that a line has, if that is ERROR or FATAL.
var errorLevel = regexp.MustCompile(`\b(?:(ERROR|FATAL)|WARN|INFO|DEBUG|TRACE)\b`)

func isError(line []byte) bool {
	if !bytes.Contains(line, []byte("ERROR")) && !bytes.Contains(line, []byte("FATAL")) {
		return false
	}
	match := errorLevel.FindSubmatch(line)
	return match != nil && match[1] != nil
}

// telling are the words of lines that matter, so that one which is not understood is not passed over in silence.
var telling = [][]byte{[]byte("Shrinking ISR"), []byte("Expanding ISR"), []byte("ISR updated"), []byte("partition change for"), []byte("NotEnoughReplicasException:")}

// unwrapDocker returns the message in a line of Docker's json-file log, and any other line as it is.
func unwrapDocker(line []byte) []byte {
	var entry struct{ Log string }
	if line[0] != '{' || json.Unmarshal(line, &entry) != nil || entry.Log == "" {
		return line
	}
	return []byte(entry.Log)
}

func (l *Log) readTime(line []byte) {
	own := l.clock.own
	l.clock.read(line)
	now := l.clock.now
	if l.First.IsZero() || own != l.clock.own {
		l.First, l.Last = now, now
	}
	switch {
	case now.After(l.Last):
		l.Last = now
	case l.Backwards == 0 && l.Last.Sub(now) > 5*time.Second: // threads write a little out of order
		l.Backwards = l.lines.Number
	}
	if now.Before(l.First) {
		l.First = now
	}
}

// Merge passes the events of all logs to visit in the order of their times, so that rotated
// files and those of several nodes may come in any order. A line that two files share, as
// server.log and a node's standard output do, is passed once.
func Merge(ctx context.Context, logs []*Log, visit func(Event)) error {
	var open []*Log
	for _, log := range logs {
		more, err := log.advance(ctx)
		if err != nil {
			return err
		}
		if more {
			open = append(open, log)
		}
	}
	var shared sharedLines
	for len(open) > 0 {
		log := slices.MinFunc(open, func(a, b *Log) int { return a.next.At.Compare(b.next.At) })
		if len(logs) == 1 || !shared.seenElsewhere(log) {
			visit(log.next)
		}
		more, err := log.advance(ctx)
		if err != nil {
			return err
		}
		if !more {
			open = slices.DeleteFunc(open, func(other *Log) bool { return other == log })
		}
	}
	return nil
}

// sharedLines remembers which log each event of the current instant came from.
type sharedLines struct {
	at   time.Time
	from map[string]*Log
}

const sharedLimit = 10_000

func (s *sharedLines) seenElsewhere(log *Log) bool {
	if log.next.At.IsZero() {
		return false
	}
	if !log.next.At.Equal(s.at) {
		s.at, s.from = log.next.At, map[string]*Log{}
	}
	first, seen := s.from[log.words]
	if !seen && len(s.from) < sharedLimit {
		s.from[log.words] = log
	}
	return seen && first != log
}
