// Package power takes from a broker's logs what a power cut may: bytes that Kafka has written and not synced.
// It knows what is synced from Kafka's own account, which names each sync before it is made.
package power

import (
	"bufio"
	"io"
	"math"
	"regexp"
	"strconv"
	"time"
)

// Syncs is how far each of a broker's logs has been synced, by the name of its folder.
type Syncs map[string]sync

type sync struct {
	offset int64
	// raced is set by a sync on a timer, which may take in batches that are appended meanwhile. It had ended by then.
	raced time.Time
	// disk is set for the copy that a move between disks is making. That is kept under the name of its log and futureSuffix.
	disk string
}

const futureSuffix = "-future"

// The lines of UnifiedLog, LogManager and KafkaScheduler, each after its time and thread.
var (
	entry     = regexp.MustCompile(`^\[([^]]{23})] \[(.*?)] (.*)`)
	flushing  = regexp.MustCompile(`^\[UnifiedLog partition=([^,]+), dir=(.*)] Flushing log up to offset (\d+)`)
	truncated = regexp.MustCompile(`^\[UnifiedLog partition=([^,]+), dir=(.*)] (?:Truncating to offset|Truncate and start at offset) (\d+)`)
	created   = regexp.MustCompile(`^Created log for partition (\S+) in (?:(.*)/[^/]+-future with )?`)
	moved     = regexp.MustCompile(`^(?:The current replica is successfully replaced with the future replica|Successfully recovered abandoned future log) for (\S+)`)
	timer     = regexp.MustCompile(`^(Beginning|Completed) execution of scheduled task 'kafka-log-flusher'`)
)

// unfinished is the end of a sync that was under way when the account ended.
var unfinished = time.UnixMilli(math.MaxInt64)

// Read takes in more of the account.
func (s Syncs) Read(account io.Reader) error {
	// timed has the threads that are syncing on the timer, and the logs that each has come to.
	timed := map[string][]string{}
	lines := bufio.NewScanner(account)
	for lines.Buffer(nil, 16<<20); lines.Scan(); {
		line := entry.FindStringSubmatch(lines.Text())
		if line == nil {
			continue
		}
		thread, message := line[2], line[3]
		if m := flushing.FindStringSubmatch(message); m != nil {
			name := s.nameOf(m[1], m[2])
			next := s[name]
			next.offset = max(next.offset, number(m[3]))
			if logs, onTimer := timed[thread]; onTimer {
				timed[thread], next.raced = append(logs, name), unfinished
			}
			s[name] = next
		} else if m := truncated.FindStringSubmatch(message); m != nil {
			name := s.nameOf(m[1], m[2])
			s[name] = sync{min(s[name].offset, number(m[3])), s[name].raced, s[name].disk}
		} else if m := created.FindStringSubmatch(message); m != nil && m[2] != "" {
			s[m[1]+futureSuffix] = sync{disk: m[2]}
		} else if m != nil {
			delete(s, m[1])
			delete(s, m[1]+futureSuffix)
		} else if m := moved.FindStringSubmatch(message); m != nil {
			s[m[1]] = sync{offset: s[m[1]+futureSuffix].offset, raced: s[m[1]+futureSuffix].raced}
			delete(s, m[1]+futureSuffix)
		} else if m := timer.FindStringSubmatch(message); m != nil && m[1] == "Beginning" {
			timed[thread] = nil
		} else if m != nil {
			ended, err := time.Parse("2006-01-02 15:04:05,000", line[1])
			if err != nil {
				return err
			}
			for _, name := range timed[thread] {
				s[name] = sync{s[name].offset, ended, s[name].disk}
			}
			delete(timed, thread)
		}
	}
	return lines.Err()
}

// nameOf tells a log from the copy that a move is making of it, which Kafka's lines do only by their disk.
func (s Syncs) nameOf(partition, disk string) string {
	if copied, moving := s[partition+futureSuffix]; moving && copied.disk == disk {
		return partition + futureSuffix
	}
	return partition
}

func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
