package kafka

import (
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// proposals are the changes to the ISR that a leader may ask for.
func (s *State) proposals(moves []Move, p *Partition, leader *Replica) []Move {
	n, isr := s.Node(leader.Node), leader.view.ISR
	var evictions []Move
	for _, f := range leader.followers {
		r := p.Replica(f.node)
		if slices.Contains(isr, f.node) {
			if eviction, ok := s.eviction(p, leader, f); ok {
				evictions = append(evictions, eviction)
			}
		} else if r != nil && s.source(p, r) == leader && s.active(f.node) && n.Rules.Has(Rejoin) &&
			f.leo >= max(leader.HW.Min, leader.epochStart) && !s.leftBehind(p, leader, f.node) {
			join := Move{Kind: AlterISR, Node: f.node, ISR: sorted(append(slices.Clone(isr), f.node)), When: s.soon()}
			if s.slow(p, leader, r) {
				join.Pace, join.Optional = Gradual, s.erratic(p, leader, f.node)
				join.When.Max += 4*s.Faults.On(f.node, leader.Node, scenario.ReplicationTraffic).RoundTrip() + time.Second
			}
			moves = append(moves, join)
		}
	}
	// One check evicts all who are overdue by then, in one proposal.
	for _, together := range subsets(evictions) {
		move := together[0]
		move.ISR = isr
		for _, eviction := range together {
			move.ISR = without(move.ISR, eviction.Node)
			move.When.Min = max(move.When.Min, eviction.When.Min)
		}
		move.Optional = move.Optional || len(together) > 1
		moves = append(moves, move)
	}
	return moves
}

// eviction returns when the leader's check, which runs every half lag limit, may find an ISR member overdue.
func (s *State) eviction(p *Partition, leader *Replica, f follower) (Move, bool) {
	n := s.Node(leader.Node)
	move := Move{Kind: AlterISR, Node: f.node, Pace: Timed}
	if !n.Rules.Has(LagEviction) {
		return move, false
	}
	if s.erratic(p, leader, f.node) {
		move.When, move.Optional = s.Now.After(0, unbounded), true
		return move, true
	}
	if !f.silent.set || !f.behind.set && !s.mayGetRecords(p) {
		return move, false
	}
	// Its last fetch at the log end came up to one round before it fell silent.
	link := s.Faults.On(f.node, leader.Node, scenario.ReplicationTraffic)
	round := n.Timers.FetchWait + link.RoundTrip()
	overdue := f.silent.After(n.Timers.Lag-round, n.Timers.Lag)
	if f.behind.set {
		overdue = later(overdue, f.behind.Window)
	}
	move.When = overdue.After(0, n.Timers.Lag/2)
	move.When.Max = max(move.When.Max, n.back.Max+n.Timers.Lag/2)
	if n.misdirected {
		move.When.Max += controllerTimeout
	}
	if s.outpaced(p, leader, f.node) {
		// A fetch on its way may still find the log end where it was. And the follower is overdue only from
		// the lag limit until its next fetch arrives, so checks may miss it if that is less than their interval.
		if move.When.Max += link.Requests.Latency + link.Requests.Jitter; shortestRoundTrip(link) <= n.Timers.Lag*3/2 {
			move.When.Max = unbounded
		}
	}
	// Whether a load that has stopped, or an outsider, wrote after the follower's last fetch is not known.
	move.Optional = p.Inexact && !s.flowing(p) && f.leo >= 0 &&
		!slices.ContainsFunc(leader.Log, func(b Batch) bool { return !b.foreign() && b.End > f.leo })
	move.Optional = move.Optional || s.mayFetchEarly(p, leader, f.node)
	if move.Optional {
		move.When.Max = unbounded
	}
	return move, true
}

func shortestRoundTrip(link trace.LinkFault) time.Duration {
	return link.Requests.Latency + link.Responses.Latency
}

// outpaced reports whether records keep coming while each of a follower's fetches takes longer than the lag limit.
// A fetch proves at best that the follower had caught up one fetch earlier (Replica.updateFetchStateOrThrow), which is too long ago.
func (s *State) outpaced(p *Partition, leader *Replica, id NodeID) bool {
	if !p.Inexact {
		return false
	}
	link := s.Faults.On(id, leader.Node, scenario.ReplicationTraffic)
	return !link.Cut() && shortestRoundTrip(link) > s.Node(leader.Node).Timers.Lag && s.flowing(p) && leader == s.Leader(p)
}

// leftBehind reports whether a follower cannot join, because the high watermark has moved on by the time that its fetch arrives.
func (s *State) leftBehind(p *Partition, leader *Replica, id NodeID) bool {
	return s.outpaced(p, leader, id) && !s.Frozen(leader) && !slices.ContainsFunc(leader.view.ISR, func(member NodeID) bool {
		return member != leader.Node && !s.KeepsUp(p, p.Replica(member))
	})
}

// erratic reports whether a follower's link is so slow that, under writes of unknown amount, it may leave and join at any time.
func (s *State) erratic(p *Partition, leader *Replica, id NodeID) bool {
	if !p.Inexact {
		return false
	}
	if s.outpaced(p, leader, id) {
		return !slices.Contains(leader.view.ISR, id) && !s.leftBehind(p, leader, id)
	}
	link := s.Faults.On(id, leader.Node, scenario.ReplicationTraffic)
	return !link.Cut() && (link.Responses.Bandwidth > 0 || link.Requests.Bandwidth > 0 || 4*link.RoundTrip() > s.Node(leader.Node).Timers.Lag)
}

// Erratic reports whether some follower may leave and join at any time, which a prediction cannot enumerate.
func (s *State) Erratic() bool {
	for i := range s.Partitions {
		p := &s.Partitions[i]
		if leader := s.Leader(p); leader != nil && slices.ContainsFunc(leader.followers, func(f follower) bool { return s.erratic(p, leader, f.node) }) {
			return true
		}
	}
	return false
}

// rememberProposals notes what leaders may have asked for already, since a fault cannot call that back.
func (s *State) rememberProposals() {
	for i := range s.Partitions {
		p := &s.Partitions[i]
		leader := s.Leader(p)
		if leader == nil || leader.view != p.Placement {
			continue
		}
		for _, move := range s.proposals(nil, p, leader) {
			switch {
			case move.When.Min > s.Now.Max:
			case len(move.ISR) > len(p.Placement.ISR):
				p.mayJoin = sorted(append(slices.Clone(p.mayJoin), move.Node))
			default:
				p.mayLeave = sorted(append(slices.Clone(p.mayLeave), move.Node))
			}
		}
	}
}
