package check

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// safety is what has happened to a partition that may cost it committed records.
type safety struct {
	// wiped lists the replicas that lost their disks and have not copied the log since.
	wiped []trace.NodeID
	// cut has, for each replica that has lost the end of its log to a power cut and not copied it since, the offset up to which it kept it.
	cut map[trace.NodeID]int64
	// led is the latest broker to have led it.
	led trace.NodeID
	// step is that of the latest unsafe election, and why says what made it so.
	step int
	why  string
}

// noteSafety takes an event before the facts do.
func (r *Run) noteSafety(number int, e trace.Event) {
	switch {
	case e.Signal != nil && e.Signal.Signal == scenario.Wipe:
		r.noteWipe(trace.DiskChange{Node: e.Signal.Node.ID})
	case e.Replaced != nil:
		r.noteWipe(*e.Replaced)
	case e.PowerCut != nil:
		r.notePowerCut(*e.PowerCut)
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
	// A leader that comes back with its whole log has all that it had.
	if why := r.Unsafety(id, after); why != "" && (after.Leader != s.led || r.Kept(id, after.Leader) != Whole) {
		s.step, s.why = number, why
	}
	mended := func(id trace.NodeID) bool {
		return id == after.Leader && id != before.Leader || slices.Contains(after.ISR, id) && !slices.Contains(before.ISR, id)
	}
	s.wiped = slices.DeleteFunc(s.wiped, mended)
	maps.DeleteFunc(s.cut, func(id trace.NodeID, _ int64) bool { return mended(id) })
	r.safety[id] = s
}

func (r *Run) noteWipe(disk trace.DiskChange) {
	for id, state := range r.Facts.Partitions {
		if s := r.safety[id]; slices.Contains(state.Replicas, disk.Node) && disk.Holds(id) {
			s.wiped = append(s.wiped, disk.Node)
			r.safety[id] = s
		}
	}
}

func (r *Run) notePowerCut(cut trace.PowerCut) {
	for _, log := range cut.Logs {
		if s := r.safety[log.Partition]; log.Kept < log.End {
			if s.cut == nil {
				s.cut = map[trace.NodeID]int64{}
			}
			s.cut[cut.Node] = min(log.Kept, r.Kept(log.Partition, cut.Node))
			r.safety[log.Partition] = s
		}
	}
}

// Whole is what Kept says of a replica that has lost nothing.
const Whole = math.MaxInt64

// Kept returns the offset from which a replica has lost its log to a blank disk or a power cut, unless it has copied the log since.
func (r *Run) Kept(p scenario.Partition, id trace.NodeID) int64 {
	if slices.Contains(r.safety[p].wiped, id) {
		return 0
	} else if offset, cut := r.safety[p].cut[id]; cut {
		return offset
	}
	return Whole
}

// Unclean reports whether a partition's next state elects a leader from outside the ISR and the ELR.
func (r *Run) Unclean(p scenario.Partition, after trace.PartitionState) bool {
	before := r.Facts.Partitions[p]
	return !slices.Contains(before.ISR, after.Leader) && !slices.Contains(before.ELR, after.Leader)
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
	if r.Unclean(p, after) {
		how = " uncleanly"
	}
	wiped := slices.Sorted(slices.Values(r.safety[p].wiped))
	switch wiped = slices.Compact(wiped); {
	case slices.Contains(wiped, after.Leader) && len(wiped) > 1:
		return fmt.Sprintf("the disks of brokers %s were wiped, and broker %d was then elected%s", trace.List(wiped), after.Leader, how)
	case slices.Contains(wiped, after.Leader):
		return fmt.Sprintf("broker %d was elected%s after its disk was wiped", after.Leader, how)
	case r.Kept(p, after.Leader) != Whole:
		return fmt.Sprintf("broker %d was elected%s after a power cut had taken its log from offset %d on", after.Leader, how, r.Kept(p, after.Leader))
	case how != "":
		return fmt.Sprintf("broker %d was elected%s", after.Leader, how)
	}
	return ""
}

// unsafeSince says why a leader that was elected in or after a step may lack committed records, or is empty.
func (r *Run) unsafeSince(p scenario.Partition, step int) string {
	if s := r.safety[p]; s.step >= step {
		return s.why
	}
	return ""
}
