package kafka

import (
	"cmp"
	"slices"

	"highwater/model/scenario"
)

// spreadHW gives followers their leader's high watermark. One on a slow link may not have it until the cluster has settled.
func (s *State) spreadHW(p *Partition, settled bool) {
	for i := range p.Replicas {
		r := &p.Replicas[i]
		leader := s.source(p, r)
		if leader == nil {
			continue
		}
		told := scenario.Range{Min: min(leader.HW.Min, r.LEO()), Max: min(leader.HW.Max, r.LEO())}
		late := !settled && (s.slow(p, leader, r) || s.fleeting(p, leader, r))
		if s.takeStart(p, leader, r, !late && !r.missedHW); late {
			told = scenario.Range{Min: min(told.Min, r.HW.Min), Max: max(told.Max, r.HW.Max)}
		} else if r.missedHW && (r.HW.Min < told.Min || r.HW.Max > told.Max) && s.Node(r.Node).Rules.Has(TruncationDropsHW) {
			s.note(TruncationDropsHW, p, "Broker %d had to truncate and has nothing to copy, so it may keep its old high watermark.", r.Node)
			told = scenario.Range{Min: min(told.Min, r.HW.Min), Max: max(told.Max, r.HW.Max)}
		}
		r.HW = told
	}
}

func (s *State) underMinISR(leader *Replica) bool {
	return len(leader.view.ISR) < s.Node(leader.Node).Rules.MinISR(leader.minISR, len(leader.view.Replicas))
}

// Frozen reports whether a leader's high watermark stands still because its ISR is too small.
func (s *State) Frozen(leader *Replica) bool {
	return s.Node(leader.Node).Rules.Has(StrictHW) && s.underMinISR(leader)
}

func (s *State) shortestInSyncLog(leader *Replica) int64 {
	shortest := leader.LEO()
	for _, f := range leader.followers {
		if slices.Contains(leader.view.ISR, f.node) && s.Node(leader.Node).Rules.Has(ShortestLogHW) {
			shortest = min(shortest, f.leo)
		}
	}
	return shortest
}

// advanceHW raises the high watermark to the shortest log in the ISR.
// From 3.7 it stands still below min ISR (KAFKA-15583), which hides acks=1 records.
func (s *State) advanceHW(p *Partition, leader *Replica) {
	hw := s.shortestInSyncLog(leader)
	if hw <= leader.HW.Min {
		return
	}
	if s.Frozen(leader) {
		if hw > leader.HW.Max {
			s.note(StrictHW, p, "The ISR is below min ISR, so the high watermark stands still and new records stay hidden.")
		} else {
			s.note(HWCheckpoint, p, "Broker %d has the high watermark of its last checkpoint, and below min ISR it cannot rise.", leader.Node)
		}
		return
	}
	s.checkOutsiders(p, leader, hw)
	leader.HW = scenario.Range{Min: hw, Max: max(hw, leader.HW.Max)}
	if !p.Inexact {
		s.note(ShortestLogHW, p, "Every ISR member has the log up to %d, so that is the high watermark.", hw)
	}
}

// leadBeforeDefaults covers a broker that starts while its old session still makes it a partition's only in-sync replica.
// BrokerMetadataPublisher applies topics before dynamic broker settings, so if it loads the metadata before it is fenced,
// it leads for a moment under the min ISR of the topic or of its own file.
func (s *State) leadBeforeDefaults(n *Node) {
	for i := range s.Partitions {
		p := &s.Partitions[i]
		r := p.Replica(n.ID)
		if r == nil || p.Placement.Leader != n.ID || len(p.Placement.ISR) != 1 || r.HW.Max >= r.LEO() || !n.Rules.Has(HWCheckpoint) {
			continue
		}
		if cmp.Or(s.Topic(p.ID.Topic).Settings.minISR, n.Static.minISR, 1) == 1 {
			s.note(HWCheckpoint, p, "Broker %d may lead again before it applies a dynamic min ISR, which shows its hidden records.", n.ID)
			r.HW.Max = r.LEO()
		}
	}
}

// checkOutsiders gives up where an active replica outside the ISR was caught up so lately that Kafka may wait for it too.
// It does not wait for one whose last fetch came from an earlier process (Partition.isReplicaIsrEligible).
func (s *State) checkOutsiders(p *Partition, leader *Replica, hw int64) {
	for _, f := range leader.followers {
		if f.silent.set && f.leo >= 0 && f.leo < hw && f.ends == s.Node(f.node).ends && !slices.Contains(leader.view.ISR, f.node) &&
			s.active(f.node) && s.Node(f.node).Serving() && (p.Replica(f.node) == nil || s.source(p, p.Replica(f.node)) == nil) &&
			f.silent.Max+s.Node(leader.Node).Timers.Lag > s.Now.Min {
			s.giveUp("a high watermark held by a replica that has just left the ISR and cannot fetch is not modelled")
		}
	}
}
