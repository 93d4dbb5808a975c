package check

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"highwater/model/trace"
)

// noteCompaction takes an event after the facts have.
func (r *Run) noteCompaction(e trace.Event) {
	switch {
	case e.Deleted != "":
		delete(r.tombstoneLives, e.Deleted)
	case e.Request != nil && e.Request.Produce != nil:
		r.readCleanup(e.Request.Partition.Topic)
	case e.Config != nil && e.Config.Topic != "":
		r.readCleanup(e.Config.Topic)
	case e.Config != nil, e.Signal != nil && e.Signal.Config != nil:
		for p := range r.writes {
			r.readCleanup(p.Topic)
		}
	}
}

func (r *Run) readCleanup(topic string) {
	for id := range r.Facts.Nodes {
		setting := func(own, inherited string) string {
			return cmp.Or(r.Facts.Topics[topic][own], r.Facts.Setting(inherited, "", id))
		}
		if !strings.Contains(setting("cleanup.policy", "log.cleanup.policy"), "compact") {
			continue
		}
		life := 24 * time.Hour
		if ms, err := strconv.ParseInt(strings.TrimSpace(setting("delete.retention.ms", "log.cleaner.delete.retention.ms")), 10, 32); err == nil {
			life = time.Duration(ms) * time.Millisecond
		}
		if before, known := r.tombstoneLives[topic]; !known || life < before {
			r.tombstoneLives[topic] = life
		}
	}
}

// Compacted reports whether a topic that steps write to is compacted, or once was.
func (r *Run) Compacted(topic string) bool {
	_, compacted := r.tombstoneLives[topic]
	return compacted
}

// TombstoneLife is the least time for which a compacted topic keeps a tombstone.
func (r *Run) TombstoneLife(topic string) time.Duration { return r.tombstoneLives[topic] }
