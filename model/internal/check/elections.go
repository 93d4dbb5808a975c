package check

import (
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// safety is what has happened to a partition that may cost it committed records.
type safety struct {
	// wiped lists the replicas that lost their disks and have not copied the log since.
	wiped []trace.NodeID
	// led is the latest broker to have led it.
	led trace.NodeID
	// step is that of the latest unsafe election, and why says what made it so.
	step int
	why  string
}

// noteSafety takes an event before the facts do.
func (r *Run) noteSafety(number int, e trace.Event) {
	if e.Signal != nil && e.Signal.Signal == scenario.Wipe {
		for id, state := range r.Facts.Partitions {
			if s := r.safety[id]; slices.Contains(state.Replicas, e.Signal.Node.ID) {
				s.wiped = append(s.wiped, e.Signal.Node.ID)
				r.safety[id] = s
			}
		}
	}
	if e.Deleted != "" {
		for _, id := range r.Facts.Select(scenario.Selection{Topic: e.Deleted}) {
			delete(r.safety, id)
		}
	}
	if e.Partition == nil {
		return
	}
	id, after := e.Partition.Partition, e.Partition.PartitionState
	before, known := r.Facts.Partitions[id]
	if !known {
		return
	}
	s := r.safety[id]
	if before.Leader != scenario.NoLeader {
		s.led = before.Leader
	}
	// A leader that comes back with its disk has all that it had.
	if why := r.Unsafety(id, after); why != "" && (after.Leader != s.led || r.Wiped(id, after.Leader)) {
		s.step, s.why = number, why
	}
	s.wiped = slices.DeleteFunc(s.wiped, func(id trace.NodeID) bool {
		return id == after.Leader && id != before.Leader || slices.Contains(after.ISR, id) && !slices.Contains(before.ISR, id)
	})
	r.safety[id] = s
}

// Wiped reports whether a replica has lost its disk, and has not copied the log since.
func (r *Run) Wiped(p scenario.Partition, id trace.NodeID) bool {
	return slices.Contains(r.safety[p].wiped, id)
}

// Unsafety says why the leader that a partition's next state elects may lack committed records, or is empty.
func (r *Run) Unsafety(p scenario.Partition, after trace.PartitionState) string {
	before := r.Facts.Partitions[p]
	if after.Leader == before.Leader || after.Leader == scenario.NoLeader {
		return ""
	}
	// A reassignment may elect the replica whose joining finishes it.
	if before.Leader != scenario.NoLeader && slices.Contains(before.Adding, after.Leader) && !slices.Contains(after.Replicas, before.Leader) {
		return ""
	}
	how := ""
	if !slices.Contains(before.ISR, after.Leader) && !slices.Contains(before.ELR, after.Leader) {
		how = " uncleanly"
	}
	wiped := slices.Sorted(slices.Values(r.safety[p].wiped))
	switch wiped = slices.Compact(wiped); {
	case slices.Contains(wiped, after.Leader) && len(wiped) > 1:
		return fmt.Sprintf("the disks of brokers %s were wiped, and broker %d was then elected%s", trace.List(wiped), after.Leader, how)
	case slices.Contains(wiped, after.Leader):
		return fmt.Sprintf("broker %d was elected%s after its disk was wiped", after.Leader, how)
	case how != "":
		return fmt.Sprintf("broker %d was elected%s", after.Leader, how)
	}
	return ""
}

// UnsafeSince says why a leader that was elected in or after a step may lack committed records, or is empty.
func (r *Run) UnsafeSince(p scenario.Partition, step int) string {
	if s := r.safety[p]; s.step >= step {
		return s.why
	}
	return ""
}
