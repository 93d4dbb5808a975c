package records

import (
	"math"
	"slices"
	"sort"

	"highwater/model/internal/check"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// election is a change of leader, which is the only way in which Kafka may drop a record that it has appended.
type election struct {
	at     trace.Time
	leader trace.NodeID
	epoch  int32
	step   int
	// former is the leader before it.
	former departure
	// unsafe says why the new leader may lack committed records. It is empty for a clean election.
	unsafe string
	// intact is the offset below which it must have them all the same, since only a power cut made it unsafe.
	intact int64
	// returned is set if the former leader has come back with its whole log.
	returned bool

	// kept is what the new leader's disk held at the probe before, which was taken at the time since.
	kept  []trace.Span
	since trace.Time
	// cut is the offset from which the log may differ from the former leader's. It is 0 until a probe has shown it.
	// It is exact if that probe showed this leader's log, and not a later one's.
	cut               int64
	cutSeen, cutExact bool
	// until is when every former leader was seen to have stepped down. Till then they may have acknowledged records.
	until trace.Time
}

// departure is a broker that has lost a partition's leadership, and a clause that says how things stood with it.
type departure struct {
	node trace.NodeID
	when string
}

func departureOf(id trace.NodeID, facts *trace.Cluster) departure {
	when := "just before it lost the leadership"
	switch node := facts.Nodes[id]; {
	case node.Crashed:
		when = "just before it exited"
	case node.Signal == scenario.Kill:
		when = "just before it was killed"
	case node.Signal == scenario.Stop:
		when = "as it shut down"
	case node.Signal == scenario.Pause:
		when = "around the time that it was paused"
	case slices.ContainsFunc(facts.Faults, func(f trace.LinkFault) bool {
		return f.Cut() && f.From != trace.Clients && (f.From == id || f.To == id)
	}):
		when = "while it was cut off"
	}
	return departure{id, when}
}

const never = trace.Time(math.MaxInt64)

// history is what the metadata and the probes have shown of one partition's leaders.
type history struct {
	elections []election
	// deposed lists the former leaders that may not know it yet.
	deposed  []trace.NodeID
	departed departure
	// probe is the latest one, taken at probedAt.
	probe    trace.PartitionProbe
	probedAt trace.Time
}

// change takes a new state of the partition.
func (h *history) change(step int, at trace.Time, id scenario.Partition, after trace.PartitionState, run *check.Run) {
	before := run.Facts.Partitions[id]
	if after.Leader != before.Leader && before.Leader != scenario.NoLeader {
		h.deposed, h.departed = append(h.deposed, before.Leader), departureOf(before.Leader, run.Facts)
	}
	if after.Leader != before.Leader && after.Leader != scenario.NoLeader {
		e := election{at: at, leader: after.Leader, epoch: after.Epoch, step: step, former: h.departed, unsafe: run.Unsafety(id, after), since: h.probedAt, until: never}
		kept := run.Kept(id, after.Leader)
		if replica := h.probe.Replica(after.Leader); replica != nil {
			e.kept = replica.Log[:sort.Search(len(replica.Log), func(i int) bool { return replica.Log[i].End() > kept })]
		}
		if kept != check.Whole && !run.Unclean(id, after) {
			e.intact = kept
		}
		e.returned = e.leader == e.former.node && kept == check.Whole
		h.elections = append(h.elections, e)
	}
}

// see takes a probe. Leader is the replica that leads in it, or nil.
func (h *history) see(at trace.Time, probe trace.PartitionProbe, leader *trace.ReplicaProbe, facts *trace.Cluster) {
	h.probe, h.probedAt = probe, at
	h.deposed = slices.DeleteFunc(h.deposed, func(id trace.NodeID) bool {
		replica := probe.Replica(id)
		if replica != nil && replica.Answer != nil {
			return replica.Answer.Leader != id || replica == leader
		}
		// A broker that has been dropped from the partition hears of it unless it is cut off, which fences it.
		return !facts.Nodes[id].Running || replica == nil && facts.Nodes[id].Awake() && !facts.Nodes[id].Fenced()
	})
	for i := len(h.elections) - 1; i >= 0 && (!h.elections[i].cutSeen || h.elections[i].until == never); i-- {
		e := &h.elections[i]
		if len(h.deposed) == 0 {
			e.until = min(e.until, at)
		}
		if leader != nil && !e.cutSeen {
			e.cutSeen, e.cutExact = true, i == len(h.elections)-1
			for _, span := range leader.Log {
				if span.Epoch < e.epoch {
					e.cut = span.End()
				}
			}
		}
	}
}

// loss says whether records that end at an offset, or check.Whole if that is not known, may be lost, and why. MayHaveCut says whether an election can be what dropped them.
func (h *history) loss(acks scenario.Acks, end int64, mayHaveCut func(election) bool) (permitted bool, why string) {
	if acks == scenario.AcksNone {
		return true, "acks=0 promises nothing"
	}
	causes := slices.DeleteFunc(slices.Clone(h.elections), func(e election) bool { return !mayHaveCut(e) })
	switch i := slices.IndexFunc(causes, func(e election) bool { return e.unsafe != "" && end > e.intact }); {
	case acks == scenario.AcksOne && len(causes) > 0 && i != 0:
		return true, "acks=1 is answered before any follower has the record, and the leader changed"
	case i >= 0:
		return true, causes[i].unsafe
	case acks == scenario.AcksOne:
		return false, "a record acknowledged with acks=1 must survive while its leader does"
	}
	return false, "a record that is committed, or acknowledged with acks=all, must survive every clean election"
}
