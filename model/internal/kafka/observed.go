package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Resume takes up a state that has given up, and follows no partition, once its cluster has settled.
// It reports false while the cause lasts, or while some node is in a state that the events do not fix.
func (s *State) Resume() bool {
	s.Unmodelled = ""
	s.react()
	s.Settle()
	return s.Unmodelled == "" && s.quorum != nil && !slices.ContainsFunc(s.Nodes, func(n Node) bool {
		return n.Process != verdict.Down && n.Process != verdict.Up
	})
}

// Write is the write of one produce step.
type Write struct {
	Step int
	scenario.Produce
	// Sequence is that of its first record, if a scripted producer wrote it.
	Sequence int32
}

// Adopt follows a partition from how it was observed on a settled cluster. It reports false where the observation leaves
// too much open: with no leader, a log that has lost its start, or a replica that is paused or has a faulty link.
func (s *State) Adopt(state trace.PartitionState, probe trace.PartitionProbe, whole *trace.Probe, writesIn func(trace.Span) []Write) bool {
	if probe.LeaderAnswer(state.Leader) == nil || len(probe.Replicas) != len(state.Replicas) || len(state.Adding)+len(state.Removing) > 0 ||
		slices.ContainsFunc(s.Faults, func(f trace.LinkFault) bool {
			return slices.Contains(state.Replicas, f.From) || slices.Contains(state.Replicas, f.To)
		}) {
		return false
	}
	p := s.AddPartition(probe.Partition, state.Replicas)
	if s.Unmodelled != "" {
		return false
	}
	p.Placement, p.Changes = &Placement{PartitionState: state, LastKnown: none}, nil
	p.Inexact = p.Inexact || !s.Quiet(p)
	for _, seen := range probe.Replicas {
		r, n := p.Replica(seen.Node), s.Node(seen.Node)
		log, complete := observedLog(seen, writesIn)
		if scenario.Internal(p.ID.Topic) && complete {
			log, complete = s.withEntries(p, seen, log, whole)
		}
		if r == nil || !complete || len(n.Failed) > 0 || n.newVolume || n.Process != verdict.Down && (!n.Healthy() || seen.Answer == nil) {
			return false
		}
		p.Inexact = p.Inexact || slices.ContainsFunc(log, Batch.foreign)
		p.transacted = p.transacted || slices.ContainsFunc(log, func(b Batch) bool { return b.by.producer != 0 })
		for _, batch := range log {
			s.noteKey(p, batch)
		}
		// What a broker that is down has checkpointed, and whether it led an empty epoch, cannot be seen.
		*r = Replica{Node: r.Node, Log: log, flushes: r.flushes, HW: scenario.Range{Max: seen.LEO()}, emptyEpoch: true}
		if seen.Answer != nil {
			r.view, r.minISR, r.HW, r.emptyEpoch = p.Placement, s.MinISR(s.Topic(p.ID.Topic), n), *scenario.Exactly(seen.Answer.HW), false
		}
	}
	// Nor can what has been synced.
	if p.syncsAtWill = true; !s.adoptLeader(p) {
		return false
	}
	s.replicate(p)
	return s.Unmodelled == ""
}

// withEntries gives a coordinator's log what the probe has shown to be in it. That holds only for the end of the leader's.
// It reports false while that coordinator is about to act by itself.
func (s *State) withEntries(p *Partition, seen trace.ReplicaProbe, log []Batch, probe *trace.Probe) (rebuilt []Batch, ok bool) {
	latest, leads := forgotten, seen.Node == p.Placement.Leader
	if leads {
		if latest, ok = s.observedEntries(p.ID, probe); !ok || seen.Answer.HW < seen.Answer.LEO && len(latest.offsets) > 0 {
			return nil, false
		}
	}
	for i, batch := range log {
		if batch.entries = forgotten; i == len(log)-1 {
			batch.entries = latest
		}
		rebuilt = extended(rebuilt, batch)
	}
	return rebuilt, true
}

func (s *State) observedEntries(log scenario.Partition, probe *trace.Probe) (*entries, bool) {
	found := &entries{}
	for _, t := range probe.Transactions {
		switch {
		case slices.Contains(t.Partitions, log):
			// No probe shows the offsets that a transaction has pending.
			return nil, false
		case s.CoordinatorOf(scenario.TransactionsTopic, t.ID) != log, Absent(t):
		case t.Result != scenario.ResultOK, t.Producer == 0, t.State.Prepared(), t.State == trace.Ongoing && s.timeouts[t.ID] < scenario.DefaultTransactionTimeout:
			return nil, false
		default:
			s.transacting, found = true, found.withTransaction(transaction{t, s.timeouts[t.ID]})
		}
	}
	for _, g := range probe.Groups {
		if s.CoordinatorOf(scenario.OffsetsTopic, g.Name) != log || s.loadedGroup(g.Name) {
			continue
		} else if g.Result != scenario.ResultOK {
			return nil, false
		}
		found = found.withOffsets(g.Name, g.Offsets)
	}
	return found, true
}

// adoptLeader fills in what a leader knows once all its followers that are up have caught up, and reports whether they have.
func (s *State) adoptLeader(p *Partition) bool {
	leader := p.Replica(p.Placement.Leader)
	leader.epochStart, leader.emptyEpoch = leader.LEO(), true
	if i := slices.IndexFunc(leader.Log, func(b Batch) bool { return b.Epoch == p.Placement.Epoch }); i >= 0 {
		leader.epochStart, leader.emptyEpoch = leader.offsetOf(i), false
	}
	for i := range p.Replicas {
		r := &p.Replicas[i]
		switch {
		case r == leader:
		case r.view == nil:
			leader.followers = append(leader.followers, follower{node: r.Node, leo: -1})
		case s.Quiet(p) && !slices.Equal(r.Log, leader.Log):
			return false
		default:
			r.Log, r.missedHW = leader.Log, r.HW != leader.HW
			leader.followers = append(leader.followers, follower{node: r.Node, leo: leader.LEO(), ends: s.Node(r.Node).ends})
		}
	}
	return true
}

// observedLog returns a replica's batches, and whether they are its whole log from offset 0.
func observedLog(seen trace.ReplicaProbe, writesIn func(trace.Span) []Write) (log []Batch, whole bool) {
	var end int64
	for _, span := range seen.Log {
		if span.Offset != end {
			return nil, false
		}
		for _, write := range writesIn(span) {
			end += int64(write.Records())
			log = extended(log, Batch{Epoch: span.Epoch, End: end, Step: write.Step, Bytes: batchBytes(write.Produce), key: keyOf(write.Produce), tombstone: write.Tombstone, by: originOf(span, write.Sequence)})
		}
		if span.Step == 0 {
			end = span.End()
			log = extended(log, Batch{Epoch: span.Epoch, End: end, Bytes: 1, by: originOf(span, 0)})
		}
	}
	return log, seen.Answer == nil || seen.Answer.Start == 0 && end >= seen.Answer.LEO
}
