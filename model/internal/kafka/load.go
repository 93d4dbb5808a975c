package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

const clients = trace.Clients

// StartLoad starts background writes. The model knows that they happen, but not how many there are.
func (s *State) StartLoad(load scenario.Load) {
	s.rememberProposals()
	if topic := s.Topic(load.Topic); topic != nil && load.Partitions == nil {
		// A load keeps to the partitions that its topic had as it began.
		for index := range topic.Partitions {
			load.Partitions = append(load.Partitions, index)
		}
	}
	s.loads = append(slices.Clip(s.loads), load)
	if load.Group != "" || load.Transactional {
		s.groupLoads = append(slices.Clip(s.groupLoads), load)
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		if p.Inexact = p.Inexact || load.Transacts(p.ID); !load.Covers(p.ID) {
			continue
		}
		if p.Inexact = true; s.writes(load, p) {
			s.append(p, s.Leader(p), Batch{End: 1, Bytes: max(1, load.Count*int64(load.Size)/int64(max(len(load.Partitions), 1)))})
		}
	}
	s.react()
}

// StopLoad ends a load, if it is running.
func (s *State) StopLoad(name string) {
	s.loads = slices.DeleteFunc(slices.Clone(s.loads), func(l scenario.Load) bool { return l.Name == name })
	s.react()
}

// LetOutsidersIn records that other clients and tools may act on the cluster from now on.
func (s *State) LetOutsidersIn() {
	s.Open = true
	for i := range s.Partitions {
		s.Partitions[i].Inexact = true
	}
}

// Unforeseen reports whether a partition may get records at any time, or none: from outsiders, from a coordinator's
// own upkeep, or from a load's transactions, which also depend on their coordinator.
func (s *State) Unforeseen(p scenario.Partition) bool {
	return s.Open || scenario.Internal(p.Topic) || slices.ContainsFunc(s.groupLoads, func(load scenario.Load) bool { return load.Transacts(p) })
}

// mayGetRecords is Unforeseen, but for the log of transactions while only scripted producers use it.
func (s *State) mayGetRecords(p *Partition) bool {
	if p.ID.Topic != scenario.TransactionsTopic {
		return s.Unforeseen(p.ID)
	}
	return s.Open || slices.ContainsFunc(s.groupLoads, func(load scenario.Load) bool { return load.Transactional || load.CopyTo != "" })
}

// Quiet reports whether nothing but scripted steps can write to the partition.
func (s *State) Quiet(p *Partition) bool {
	return !s.Unforeseen(p.ID) && !slices.ContainsFunc(s.loads, func(load scenario.Load) bool { return load.Covers(p.ID) })
}

// flowing reports whether some load is adding records to the partition.
func (s *State) flowing(p *Partition) bool {
	return slices.ContainsFunc(s.loads, func(load scenario.Load) bool { return s.writes(load, p) })
}

func (s *State) writes(load scenario.Load, p *Partition) bool {
	leader := s.Leader(p)
	return leader != nil && load.Covers(p.ID) && !load.Transactional && !s.Faults.On(clients, leader.Node, scenario.ClientTraffic).Cut() &&
		(load.Acks != scenario.AcksAll || !s.underMinISR(leader))
}

// flow appends a load's records where more of them would tell replicas or epochs apart, and reports whether it did.
func (s *State) flow(p *Partition) bool {
	if !s.flowing(p) {
		return false
	}
	leader := s.Leader(p)
	if s.limited && slices.ContainsFunc(leader.followers, func(f follower) bool { return s.source(p, p.Replica(f.node)) != leader }) {
		s.giveUp("when a follower falls behind a load that has a quota is not modelled")
	}
	matters := len(leader.Log) == 0 || s.Frozen(leader) && leader.HW.Max == leader.LEO()
	if !matters {
		last := leader.Log[len(leader.Log)-1]
		matters = last.Step != 0 || last.Epoch != leader.view.Epoch
	}
	for _, f := range leader.followers {
		matters = matters || f.leo == leader.LEO() && s.source(p, p.Replica(f.node)) != leader
	}
	if matters {
		s.append(p, leader, Batch{End: 1, Bytes: 1})
	} else {
		s.advanceHW(p, leader)
	}
	return matters
}

// SetQuota applies a limit that the controller has committed. Only that of the loads bears on what the model follows.
func (s *State) SetQuota(change trace.QuotaChange) {
	if change.Client == scenario.LoadClient && change.Name == "producer_byte_rate" {
		s.limited = change.Rate > 0
		s.react()
	}
}
