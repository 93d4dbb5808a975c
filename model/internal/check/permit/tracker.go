package permit

import (
	"maps"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Tracker finds a run's elections in its events and probes. The zero value is ready.
type Tracker struct {
	partitions map[scenario.Partition]*leadership
}

// leadership is what the metadata and the probes have shown of one partition's leaders.
type leadership struct {
	elections []Election
	// deposed lists the former leaders that may not know it yet.
	deposed  []trace.NodeID
	departed Departure
	// wiped lists the replicas that lost their disks, and cut has the offset up to which each kept its log in a power cut.
	// A replica is in neither once it has copied the log.
	wiped []trace.NodeID
	cut   map[trace.NodeID]int64
	// probe is the latest one, taken at probedAt. Led is the leader in the latest that had one, after so many elections.
	probe        trace.PartitionProbe
	probedAt     trace.Time
	led          *trace.ReplicaProbe
	ledElections int
}

func (t *Tracker) of(p scenario.Partition) *leadership {
	if t.partitions == nil {
		t.partitions = map[scenario.Partition]*leadership{}
	}
	if t.partitions[p] == nil {
		t.partitions[p] = &leadership{cut: map[trace.NodeID]int64{}}
	}
	return t.partitions[p]
}

// Elections is an Elections.
func (t *Tracker) Elections(p scenario.Partition) []Election {
	if l := t.partitions[p]; l != nil {
		return l.elections
	}
	return nil
}

// Apply takes an event of a step, before the facts do.
func (t *Tracker) Apply(step int, e trace.Event, facts *trace.Cluster) {
	switch {
	case e.Signal != nil && e.Signal.Signal == scenario.Wipe:
		t.wipe(trace.DiskChange{Node: e.Signal.Node.ID}, facts)
	case e.Replaced != nil:
		t.wipe(*e.Replaced, facts)
	case e.Damaged != nil && e.Damaged.File == string(scenario.TopicIDFile):
		// A broker sets aside a log whose topic it cannot tell (LogManager.isStrayKraftReplica).
		t.of(e.Damaged.Partition).wiped = append(t.of(e.Damaged.Partition).wiped, e.Damaged.Node)
	case e.PowerCut != nil:
		for _, log := range e.PowerCut.Logs {
			if l := t.of(log.Partition); log.Kept < log.End {
				l.cut[e.PowerCut.Node] = min(log.Kept, l.kept(e.PowerCut.Node))
			}
		}
	case e.Deleted != "":
		maps.DeleteFunc(t.partitions, func(p scenario.Partition, _ *leadership) bool { return p.Topic == e.Deleted })
	case e.Partition != nil:
		if before, known := facts.Partitions[e.Partition.Partition]; known {
			t.of(e.Partition.Partition).change(step, e.At, before, e.Partition.PartitionState, facts)
		}
	}
}

func (t *Tracker) wipe(disk trace.DiskChange, facts *trace.Cluster) {
	for id, state := range facts.Partitions {
		if slices.Contains(state.Replicas, disk.Node) && disk.Holds(id) {
			t.of(id).wiped = append(t.of(id).wiped, disk.Node)
		}
	}
}

// kept returns the offset from which a replica has lost its log to a blank disk or a power cut.
func (l *leadership) kept(id trace.NodeID) int64 {
	if slices.Contains(l.wiped, id) {
		return 0
	}
	if offset, cut := l.cut[id]; cut {
		return offset
	}
	return Whole
}

func (l *leadership) change(step int, at trace.Time, before, after trace.PartitionState, facts *trace.Cluster) {
	moved := after.Leader != before.Leader
	if moved && before.Leader != scenario.NoLeader {
		l.deposed, l.departed = append(l.deposed, before.Leader), departureOf(before.Leader, facts)
	}
	if moved && after.Leader != scenario.NoLeader {
		l.elect(Election{Step: step, Leader: after.Leader, Former: l.departed, Since: l.probedAt, At: at, Until: Never, epoch: after.Epoch}, before, after)
	}
	mended := func(id trace.NodeID) bool {
		return moved && id == after.Leader || slices.Contains(after.ISR, id) && !slices.Contains(before.ISR, id)
	}
	l.wiped = slices.DeleteFunc(l.wiped, mended)
	maps.DeleteFunc(l.cut, func(id trace.NodeID, _ int64) bool { return mended(id) })
}

func (l *leadership) elect(e Election, before, after trace.PartitionState) {
	kept := l.kept(e.Leader)
	candidate := Candidate{Node: e.Leader, Wiped: l.wiped, Kept: kept}
	candidate.Unclean = !slices.Contains(before.ISR, e.Leader) && !slices.Contains(before.ELR, e.Leader)
	// A reassignment may elect the replica whose joining finishes it.
	finishesMove := before.Leader != scenario.NoLeader && slices.Contains(before.Adding, e.Leader) && !slices.Contains(after.Replicas, before.Leader)
	if !finishesMove {
		e.Unsafe = candidate.Unsafety()
	}
	if kept != Whole && !candidate.Unclean {
		e.Intact = kept
	}
	if replica := l.probe.Replica(e.Leader); replica != nil && l.led != nil && l.ledElections == len(l.elections) {
		e.Intact = max(e.Intact, min(shared(replica.Log, l.led.Log), kept))
	}
	e.Returned = e.Leader == e.Former.Node && kept == Whole
	l.elections = append(l.elections, e)
}

// shared returns the offset up to which two logs are the same. An offset and a leader epoch name a record, and all before it.
func shared(a, b []trace.Span) (end int64) {
	ends := map[int32]int64{}
	for _, span := range a {
		ends[span.Epoch] = span.End()
	}
	for _, span := range b {
		end = max(end, min(ends[span.Epoch], span.End()))
	}
	return end
}

func departureOf(id trace.NodeID, facts *trace.Cluster) Departure {
	cutOff := func(f trace.LinkFault) bool {
		return f.Cut() && f.From != trace.Clients && (f.From == id || f.To == id)
	}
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
	case slices.ContainsFunc(facts.Faults, cutOff):
		when = "while it was cut off"
	}
	return Departure{id, when}
}

// See takes a probe.
func (t *Tracker) See(at trace.Time, probe *trace.Probe, facts *trace.Cluster) {
	for _, seen := range probe.Partitions {
		l := t.of(seen.Partition)
		var leader *trace.ReplicaProbe
		if id := facts.Partitions[seen.Partition].Leader; seen.LeaderAnswer(id) != nil {
			leader = seen.Replica(id)
		}
		l.probe, l.probedAt = seen, at
		l.seeDeposed(leader, facts)
		if leader != nil {
			l.seeCuts(leader)
		}
	}
}

func (l *leadership) seeDeposed(leader *trace.ReplicaProbe, facts *trace.Cluster) {
	l.deposed = slices.DeleteFunc(l.deposed, func(id trace.NodeID) bool {
		replica := l.probe.Replica(id)
		if replica != nil && replica.Answer != nil {
			return replica.Answer.Leader != id || replica == leader
		}
		// A broker that has been dropped from the partition hears of it unless it is cut off, which fences it.
		return !facts.Nodes[id].Running || replica == nil && facts.Nodes[id].Awake() && !facts.Nodes[id].Fenced()
	})
	for i := len(l.elections) - 1; len(l.deposed) == 0 && i >= 0 && l.elections[i].Until == Never; i-- {
		l.elections[i].Until = l.probedAt
	}
}

// seeCuts reads from a leader's log where each election since the last such probe has cut it.
func (l *leadership) seeCuts(leader *trace.ReplicaProbe) {
	for i := l.ledElections; i < len(l.elections); i++ {
		e := &l.elections[i]
		inherited := int32(-1)
		for _, span := range leader.Log {
			if span.Epoch < e.epoch {
				e.Cut, inherited = span.End(), span.Epoch
			}
		}
		// A leader that has nothing of an earlier one's epoch may have other records where that one began to write.
		for earlier := i - 1; earlier >= 0 && l.elections[earlier].epoch > inherited; earlier-- {
			e.Cut = min(e.Cut, l.elections[earlier].Cut)
		}
		e.CutExact = i == len(l.elections)-1
		if e.CutExact || slices.ContainsFunc(leader.Log, func(span trace.Span) bool { return e.epoch <= span.Epoch && span.Epoch < l.elections[i+1].epoch }) {
			continue
		}
		// The log shows nothing of this leader's, which is known to have had only what was committed.
		if e.Unsafe != "" || l.led == nil {
			e.Cut = 0
		} else {
			e.Cut = min(e.Cut, l.led.Answer.HW)
		}
	}
	l.led, l.ledElections = leader, len(l.elections)
}
