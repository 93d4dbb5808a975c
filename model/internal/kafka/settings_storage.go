package kafka

import (
	"cmp"
	"math"
	"path"
	"strconv"
	"strings"

	"highwater/model/scenario"
)

// storage is what one scope of settings says about when a log is synced, and what may be removed from it. A zero field is not set.
type storage struct {
	flushMessages, retentionMs, retentionBytes, tombstoneMs int64
	policy                                                  string
	// syncsAtWill is set by a setting that may roll a segment, or sync on a timer, in the course of a run.
	syncsAtWill bool
}

// A log that stays below rollBytes is not rolled by default, not even a coordinator's. A retention of lastingBytes outlasts a run.
const rollBytes, lastingBytes = 100 << 20, 1 << 30

func readStorage(raw scenario.Config, ofTopic bool) (s storage) {
	// number returns the first of a topic's or a broker's names that is set, times its unit. It gives 1 for 0.
	number := func(own string, inherited ...string) int64 {
		if ofTopic {
			inherited = []string{own}
		}
		for _, name := range inherited {
			if n, err := strconv.ParseInt(strings.TrimSpace(raw[name]), 10, 64); err == nil && n < 0 {
				return math.MaxInt64
			} else if err == nil {
				unit := cmp.Or(map[string]int64{".minutes": 60_000, ".hours": hourMs}[path.Ext(name)], 1)
				return max(min(n, math.MaxInt64/unit)*unit, 1)
			}
		}
		return 0
	}
	below := func(limit, n int64) bool { return n != 0 && n < limit }
	if len(raw) == 0 {
		return s
	}
	policy := "log.cleanup.policy"
	if ofTopic {
		policy = "cleanup.policy"
	}
	if value, set := raw[policy]; set {
		s.policy = cmp.Or(value, "none")
	}
	s.flushMessages = number("flush.messages", "log.flush.interval.messages")
	s.retentionMs = number("retention.ms", "log.retention.ms", "log.retention.minutes", "log.retention.hours")
	s.retentionBytes = number("retention.bytes", "log.retention.bytes")
	s.tombstoneMs = number("delete.retention.ms", "log.cleaner.delete.retention.ms")
	s.syncsAtWill = below(hourMs, number("segment.ms", "log.roll.ms", "log.roll.hours")) || number("segment.jitter.ms", "log.roll.jitter.ms", "log.roll.jitter.hours") > 1 ||
		below(rollBytes, number("segment.bytes", "log.segment.bytes")) || below(rollBytes, number("internal.segment.bytes")) ||
		below(1<<20, number("segment.index.bytes", "log.index.size.max.bytes")) ||
		below(hourMs, number("max.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms")) || below(hourMs, number("", "log.flush.scheduler.interval.ms"))
	return s
}

// storageOf resolves the settings for a topic's log on a node, with Kafka's defaults.
func (s *State) storageOf(topic *Topic, n *Node) storage {
	a, b, c, d := &topic.Settings.storage, &n.Dynamic.storage, &s.Defaults.storage, &n.Static.storage
	return storage{
		flushMessages:  cmp.Or(a.flushMessages, b.flushMessages, c.flushMessages, d.flushMessages, math.MaxInt64),
		retentionMs:    cmp.Or(a.retentionMs, b.retentionMs, c.retentionMs, d.retentionMs, math.MaxInt64),
		retentionBytes: cmp.Or(a.retentionBytes, b.retentionBytes, c.retentionBytes, d.retentionBytes, math.MaxInt64),
		tombstoneMs:    cmp.Or(a.tombstoneMs, b.tombstoneMs, c.tombstoneMs, d.tombstoneMs, math.MaxInt64),
		policy:         cmp.Or(a.policy, b.policy, c.policy, d.policy, "delete"),
		syncsAtWill:    a.syncsAtWill || b.syncsAtWill || c.syncsAtWill || d.syncsAtWill,
	}
}

func (s storage) compacts() bool { return strings.Contains(s.policy, "compact") }

func (s storage) deletes() bool { return strings.Contains(s.policy, "delete") }

// expires reports whether retention may delete records in the course of a run.
func (s storage) expires() bool {
	return (s.retentionMs < hourMs || s.retentionBytes < lastingBytes) && s.deletes()
}
