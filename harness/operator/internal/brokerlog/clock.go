package brokerlog

import (
	"bytes"
	"time"
)

// A clock follows the time in one log. A line with no time, such as an exception, has that of the line above.
type clock struct {
	now time.Time
	// own is set once a time was followed by a level, as log4j writes it. From then on,
	// the times that Docker or the journal put before each line are passed over.
	own bool
}

const stampShape = "0000-00-00 00:00:00"

func (c *clock) read(line []byte) {
	found := false
	for from := 4; from < len(line); {
		dash := bytes.IndexByte(line[from:], '-')
		if dash < 0 {
			return
		}
		from += dash + 1
		at, rest, ok := stamp(line[from-5:])
		switch {
		case !ok:
		case startsWithLevel(rest):
			c.now, c.own = at, true
			return
		case !c.own && !found:
			c.now, found = at, true
		}
	}
}

// stamp reads a date and time from the start of text. It is by hand because it runs on every line.
func stamp(text []byte) (at time.Time, rest []byte, ok bool) {
	if len(text) < len(stampShape) {
		return at, nil, false
	}
	var fields [6]int
	field := 0
	for i := range len(stampShape) {
		switch c, want := text[i], stampShape[i]; {
		case want == '0' && isDigit(c):
			fields[field] = fields[field]*10 + int(c-'0')
		case want != '0' && (c == want || want == ' ' && c == 'T'):
			field++
		default:
			return at, nil, false
		}
	}
	rest = text[len(stampShape):]
	nanos := 0
	if len(rest) > 1 && (rest[0] == ',' || rest[0] == '.') {
		rest = rest[1:]
		for unit := int(1e8); len(rest) > 0 && isDigit(rest[0]); unit /= 10 {
			nanos += unit * int(rest[0]-'0')
			rest = rest[1:]
		}
	}
	return time.Date(fields[0], time.Month(fields[1]), fields[2], fields[3], fields[4], fields[5], nanos, time.UTC), rest, true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func startsWithLevel(text []byte) bool {
	text = bytes.TrimLeft(text, "Z] \t")
	for _, level := range []string{"INFO", "WARN", "ERROR", "DEBUG", "TRACE", "FATAL"} {
		if len(text) >= len(level) && string(text[:len(level)]) == level {
			return true
		}
	}
	return false
}
