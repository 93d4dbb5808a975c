package wiretap

import (
	"slices"
	"time"

	"highwater/model/trace"
)

// cadence has the times between a caller's latest few rounds of accepted commits.
// A round may be many requests: one for each partition, or all that an outage has held up.
type cadence struct {
	// since is the latest round, or the caller's start.
	since trace.Time
	gaps  []time.Duration
}

func (c *cadence) note(at trace.Time) {
	const kept, round = 9, time.Second
	if gap := at - c.since; gap >= round {
		c.since, c.gaps = at, append(c.gaps[max(0, len(c.gaps)+1-kept):], gap)
	}
}

// gap is their upper quartile. A drill that waits too briefly for a commit lets a lossy app pass,
// and the longest times are those of its own outages.
func (c *cadence) gap() time.Duration {
	if len(c.gaps) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(c.gaps))[(3*len(c.gaps)-2)/4]
}
