package kafka

import (
	"strings"

	"highwater/model/scenario"
)

// write gives a scripted producer's batch to its broker, and reports whether the call has got further.
func (s *State) write(log *Partition) bool {
	c, p := s.call, s.Partition(s.call.Partition)
	if !c.Released {
		c.Via = p.Placement.Leader
	}
	if failure := s.unreachable(c.Via); failure != "" || s.caught(c.Via) {
		s.finish(failure)
		return false
	}
	n, by := s.Node(c.Via), origin{producer: int32(c.Producer), sequence: c.Sequence, epoch: c.Epoch}
	if r := p.Replica(c.Via); r != nil && r.Leads() {
		state := r.producerState(by.producer)
		if !state.known && c.Sequence > 0 && (c.Protocol == 2 || c.Rebuffed) {
			s.giveUp("a write with a sequence number above 0 to a log that has nothing of its producer is not modelled after a refusal, or under protocol 2")
		}
		switch result := s.verify(log, p, n, state); {
		case result == concurrent:
			return s.answered(log, result) && s.call == nil
		case result != scenario.ResultOK:
			s.finish(result)
			return false
		}
	}
	c.writing, p.Result = true, ""
	p.write = pendingWrite{via: c.Via, deadline: stamp{s.Now.After(c.Wait, c.Wait+reactionTime), true}}
	if result := s.appendBatch(p, n, Batch{End: int64(c.Write.Records()), Step: c.Step, Bytes: batchBytes(c.Write), key: keyOf(c.Write), tombstone: c.Write.Tombstone, by: by}, scenario.AcksAll); result != "" {
		p.finishWrite(result)
	}
	s.replicate(p)
	return true
}

// verify is a leader asking the coordinator whether a write may open a transaction in its partition.
func (s *State) verify(log, p *Partition, n *Node, state producerState) scenario.Result {
	c := s.call
	setting, _ := s.Setting(verificationSetting, nil, n)
	enabled := !strings.EqualFold(strings.TrimSpace(setting), "false")
	switch {
	case c.Protocol == 2 && (!enabled || !RulesFor(n.Kafka).Has(EpochPerTransaction)):
		s.giveUp("protocol 2 with a leader that lacks it, or that has %s off, is not modelled", verificationSetting)
	case enabled && state.open && state.epoch != c.Epoch:
		s.giveUp("a write to a partition in which its producer id has a transaction of another epoch open is not modelled")
	}
	if !enabled || state.open || c.Protocol == 1 && !n.Rules.Has(PartitionVerification) {
		return scenario.ResultOK
	}
	result := s.consult(log, p, n)
	if result == fenced {
		return "INVALID_PRODUCER_EPOCH"
	}
	// From 4.1 the leader looks at the epoch before it asks.
	if state.epoch > c.Epoch && result != scenario.ResultOK {
		s.giveUp("a write in a stale epoch that the coordinator refuses for another reason is not modelled")
	}
	return result
}

func (s *State) consult(log, p *Partition, n *Node) scenario.Result {
	c, leader := s.call, s.Leader(log)
	if log.Placement.Leader == none {
		s.note(PartitionVerification, p, "The transaction has no coordinator to ask, which the leader reports as NOT_ENOUGH_REPLICAS.")
		return tooFewReplicas
	}
	if leader == nil || !s.Node(leader.Node).Healthy() || !s.talks(n.ID, leader.Node) {
		s.giveUp("a leader's question to a coordinator that is down, paused, cut off or behind a faulty link is not modelled")
		return tooFewReplicas
	}
	coordinator, t := s.Node(leader.Node), s.visible(log, leader, c.ID)
	if c.Protocol == 1 {
		return s.carryOut(log, leader, t.verify(c.Call, coordinator.Rules))
	}
	result := s.carryOut(log, leader, s.add(t, coordinator))
	if s.completeAppends(); result == scenario.ResultOK && s.appending(c.ID, log.ID) {
		s.giveUp("a write under protocol 2 that waits for a follower of the coordinator's log is not modelled")
	}
	if result == notAvailable {
		s.note(PartitionVerification, p, "The coordinator cannot add the partition, which the leader reports as NOT_ENOUGH_REPLICAS.")
		return tooFewReplicas
	}
	return result
}
