package runbook

import (
	"cmp"
	"slices"
	"time"

	"highwater/model/trace"
	"highwater/model/verdict"
)

// Writes is how the background writes fared.
type Writes struct {
	// Down is how long at least one partition acknowledged nothing, and Longest the longest such stretch.
	Down    time.Duration `json:"down"`
	Longest time.Duration `json:"longest"`
	// DownIn shares Down out among the stages.
	DownIn       map[Stage]time.Duration `json:"down_in"`
	Acknowledged int64                   `json:"acknowledged"`
	// Failed counts the records that were refused or got no answer, and Lost the acknowledged ones that are gone.
	Failed int64 `json:"failed"`
	Lost   int64 `json:"lost"`
	// Unreadable counts the acknowledged ones that could not be looked for, because their log has no leader or has lost its start.
	Unreadable int64 `json:"unreadable,omitempty"`
	// Removed counts those that retention, compaction or a deletion has taken.
	Removed int64 `json:"removed,omitempty"`
}

func writesOf(audit *trace.Audit, steps []verdict.Step, blocks []BlockResult) *Writes {
	if audit == nil || len(audit.Loads) == 0 {
		return nil
	}
	writes := &Writes{DownIn: map[Stage]time.Duration{}}
	var outages []trace.Interval
	for _, load := range audit.Loads {
		writes.Acknowledged += load.Acknowledged
		writes.Failed += load.Refused + load.Unknown
		writes.Lost += load.Lost
		writes.Unreadable += load.Unavailable
		writes.Removed += load.Removed
		for _, outage := range load.Outages {
			// With no fault and no failed write, a silence is this machine starting one of Kafka's commands.
			if outage.Failed || !calm(steps, outage.Interval) {
				outages = append(outages, outage.Interval)
			}
		}
	}
	for _, outage := range merge(outages) {
		writes.Down, writes.Longest = writes.Down+outage.To-outage.From, max(writes.Longest, outage.To-outage.From)
		// A moment belongs to the last block that had begun by then.
		for _, block := range slices.Backward(blocks) {
			if from := max(outage.From, block.From); block.To > 0 && from < outage.To {
				writes.DownIn[block.Stage] += outage.To - from
				outage.To = from
			}
		}
	}
	return writes
}

// merge joins intervals that overlap, so that partitions which are down together count once.
func merge(intervals []trace.Interval) []trace.Interval {
	slices.SortFunc(intervals, func(a, b trace.Interval) int { return cmp.Compare(a.From, b.From) })
	var merged []trace.Interval
	for _, next := range intervals {
		if last := len(merged) - 1; last >= 0 && next.From <= merged[last].To {
			merged[last].To = max(merged[last].To, next.To)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// calm reports whether every step that meets a stretch of time began and ended with all well, and with the same leaders.
func calm(steps []verdict.Step, during trace.Interval) bool {
	for i := 1; i < len(steps); i++ {
		before, after := steps[i-1].Observed, steps[i].Observed
		if steps[i].To < during.From && i < len(steps)-1 || during.To < steps[i-1].To {
			continue
		}
		if !healthy(before) || !healthy(after) || slices.ContainsFunc(before.Partitions, func(p verdict.PartitionPicture) bool {
			return !slices.ContainsFunc(after.Partitions, func(q verdict.PartitionPicture) bool { return q.Partition == p.Partition && q.Epoch == p.Epoch })
		}) {
			return false
		}
	}
	return len(steps) > 1
}

func healthy(p *verdict.Picture) bool {
	return p != nil && len(p.Faults) == 0 &&
		!slices.ContainsFunc(p.Nodes, func(node verdict.NodePicture) bool { return node.Process != verdict.Up || node.Fenced }) &&
		!slices.ContainsFunc(p.Partitions, func(p verdict.PartitionPicture) bool { return len(p.ISR) < len(p.Replicas) })
}
