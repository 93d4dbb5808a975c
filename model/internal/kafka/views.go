package kafka

import (
	"cmp"
	"slices"

	"highwater/model/scenario"
)

// informed reports whether metadata reaches a broker.
func (s *State) informed(id NodeID) bool {
	n := s.Node(id)
	return n.Serving() && (n.connected || !n.Rules.Has(StaleView))
}

// outdated reports whether a follower and its leader share an epoch that has ended, of which one of them is about to hear.
func (s *State) outdated(p *Partition, leader, r *Replica) bool {
	return r.view.Epoch != p.Placement.Epoch && (s.informed(r.Node) || s.informed(leader.Node))
}

// racing returns the brokers for which it matters whether a fetch in an old epoch comes before the news of its end.
// After a resume or a heal both are on their way at once, on different threads.
func (s *State) racing(p *Partition) []NodeID {
	var ids []NodeID
	for i := range p.Replicas {
		r := &p.Replicas[i]
		if r.view == nil || r.view.Epoch == p.Placement.Epoch {
			continue
		}
		if leader := s.source(p, r); leader != nil && s.outdated(p, leader, r) && !s.trails(p, leader, r) && !caughtUp(leader, r) {
			ids = append(ids, r.Node, leader.Node)
		}
	}
	return ids
}

// deliverViews tells each broker that reaches the controller about the partition and its settings, in that order.
// Those that are late hear nothing yet.
func (s *State) deliverViews(p *Partition, late []NodeID) {
	for _, id := range p.Placement.Replicas {
		if p.Replica(id) == nil {
			p.Replicas = append(p.Replicas, Replica{Node: id, fileless: true})
			slices.SortFunc(p.Replicas, func(a, b Replica) int { return cmp.Compare(a.Node, b.Node) })
		}
	}
	hears := func(id NodeID) bool { return s.informed(id) && !slices.Contains(late, id) }
	p.Replicas = slices.DeleteFunc(p.Replicas, func(r Replica) bool {
		return !slices.Contains(p.Placement.Replicas, r.Node) && !r.offline && hears(r.Node)
	})
	topic := s.Topic(p.ID.Topic)
	for i := range p.Replicas {
		r := &p.Replicas[i]
		n := s.Node(r.Node)
		if r.offline {
			s.checkOffline(p, r)
			continue
		}
		if !hears(r.Node) || r.refused == p.Placement {
			if r.Leads() && n.Serving() && !n.connected && p.Placement.Leader != r.Node {
				s.note(StaleView, p, "Broker %d cannot reach the controller, and still acts as the leader.", r.Node)
			}
			continue
		}
		s.heedStorage(p, r, topic, n)
		minISR := s.MinISR(topic, n)
		if r.view == nil {
			r.minISR = minISR
		}
		if r.view != p.Placement {
			s.applyView(p, r)
		}
		if r.minISR == minISR {
			continue
		}
		if r.minISR = minISR; r.Leads() && !n.Rules.Has(HWWaitsForEvent) {
			s.advanceHW(p, r)
		} else if r.Leads() && !s.Frozen(r) && s.shortestInSyncLog(r) > r.HW.Max {
			s.note(HWWaitsForEvent, p, "The ISR is large enough again, but the high watermark stays until the next write.")
		}
	}
}

// applyView is Partition.makeLeader and makeFollower.
func (s *State) applyView(p *Partition, r *Replica) {
	old, led := r.view, r.Leads()
	r.view, r.fileless = p.Placement, false
	newEpoch := old == nil || old.Epoch != r.view.Epoch
	if newEpoch {
		r.trailing = stamp{}
	}
	if old == nil || old.Leader != r.view.Leader {
		// A write that waited in the socket may get in first, and is then truncated.
		r.missedHW = r.unread != nil
	}
	if !r.Leads() {
		r.followers = nil
		return
	}
	if newEpoch {
		r.epochStart, r.emptyEpoch, r.lostEpoch = r.LEO(), true, false
	}
	if p.ID.Topic == scenario.TransactionsTopic && (newEpoch || s.Node(r.Node).Rules.Has(CoordinatorReloads)) {
		s.load(p, r, newEpoch, old != nil && old.Leader == r.Node)
	}
	var followers []follower
	for _, id := range sorted(without(r.view.Replicas, r.Node)) {
		f := follower{node: id, leo: -1}
		if known := r.follower(id); known != nil && led {
			if f = *known; newEpoch {
				f.silent = stamp{}
			}
		}
		followers = append(followers, f)
	}
	r.followers = followers
	s.advanceHW(p, r)
}
