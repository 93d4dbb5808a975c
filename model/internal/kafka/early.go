package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

// mayFetchEarly reports whether a follower has been restarted so soon that its old registration is not fenced yet. It fetches once
// it has the metadata, with a broker epoch of -1, and that is as good as the registered one (Partition.isBrokerEpochIsrEligible).
func (s *State) mayFetchEarly(p *Partition, leader *Replica, id NodeID) bool {
	n, r := s.Node(id), p.Replica(id)
	if r == nil || r.offline || !s.active(id) || n.Process != verdict.Starting {
		return false
	}
	cut := s.Faults.On(id, leader.Node, scenario.ReplicationTraffic).Cut() || s.Hold.Holds(p.ID, p.Placement.ISR, id)
	return n.connected && !cut && s.Node(leader.Node).Serving() && n.Rules.Has(FollowersFetch)
}

// earlyMoves lets such a follower catch up, which may move the high watermark, or join the ISR.
func (s *State) earlyMoves(moves []Move, p *Partition, leader *Replica) []Move {
	for _, f := range leader.followers {
		if !s.mayFetchEarly(p, leader, f.node) {
			continue
		}
		move := Move{Node: f.node, When: s.Node(f.node).started.After(quickestBoot, unbounded), Optional: true}
		switch inISR := slices.Contains(leader.view.ISR, f.node); {
		case inISR && !caughtUp(leader, p.Replica(f.node)):
			move.Kind = FetchEarly
			moves = append(moves, move)
		case !inISR && s.Node(leader.Node).Rules.Has(Rejoin):
			move.Kind, move.ISR = JoinEarly, sorted(append(slices.Clone(leader.view.ISR), f.node))
			moves = append(moves, move)
		}
	}
	return moves
}

func (s *State) fetchEarly(p *Partition, r *Replica) {
	leader := s.Leader(p)
	s.truncate(p, leader, r)
	r.Log, r.fileless = leader.Log, false
	s.appended(r)
	s.hear(p, leader, r)
	leader.follower(r.Node).silent = stamp{}
}
