package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// replicate lets brokers apply metadata, followers fetch and loads write, until nothing changes.
func (s *State) replicate(p *Partition) {
	s.checkSettings(p)
	s.deliverViews(p, s.racing(p))
	s.fetchAll(p)
	if s.flow(p) {
		s.fetchAll(p)
	}
	s.completeWrite(p)
	s.watchFollowers(p)
	s.watchCleanup(p)
}

// caughtUp reports whether a follower has the leader's log, and the leader knows it.
func caughtUp(leader, r *Replica) bool {
	return shared(r.Log, leader.Log) == max(len(r.Log), len(leader.Log)) && leader.follower(r.Node).leo == r.LEO()
}

// source returns the leader that a replica fetches from now, or nil.
func (s *State) source(p *Partition, r *Replica) *Replica {
	if r.view == nil || r.Leads() {
		return nil
	}
	n, leader := s.Node(r.Node), p.Replica(r.view.Leader)
	if leader == nil || !leader.Leads() || leader.view.Epoch != r.view.Epoch || leader.follower(r.Node) == nil ||
		!n.Serving() || !s.Node(leader.Node).Serving() || !n.Rules.Has(FollowersFetch) ||
		s.Faults.On(r.Node, leader.Node, scenario.ReplicationTraffic).Cut() || s.Hold.Holds(p.ID, p.Placement.ISR, r.Node) {
		return nil
	}
	if shared(r.Log, leader.Log) < len(r.Log) && !n.Rules.Has(Truncation) {
		return nil
	}
	return leader
}

// fleeting reports whether a follower's fetches from this leader may end before one has got through. They may if either
// broker is shutting down, if their epoch is over, or if a new leader's session is so nearly over that its fence may be the next record.
func (s *State) fleeting(p *Partition, leader, r *Replica) bool {
	leaving := func(n *Node) bool { return n.Process == verdict.Stopping && n.connected }
	return leaving(s.Node(leader.Node)) || leaving(s.Node(r.Node)) || s.outdated(p, leader, r) ||
		s.Node(leader.Node).lapsed && (leader.follower(r.Node).leo < 0 || r.trailing.set)
}

// fetchAll completes the fetches over sound links. Those that take time, or that may be cut short, are left to moves.
func (s *State) fetchAll(p *Partition) {
	for i := range p.Replicas {
		r := &p.Replicas[i]
		leader := s.source(p, r)
		if leader == nil {
			r.trailing = stamp{}
			continue
		}
		// The copy has only the epochs of its batches (LogManager.replaceCurrentWithFutureLog), so a later one may get OFFSET_OUT_OF_RANGE.
		if leader.lostEpoch && leader.emptyEpoch && (r.emptyEpoch || shared(r.Log, leader.Log) < len(r.Log)) {
			s.giveUp("a follower may never catch up with a leader that has moved its log to another disk in an epoch without records (KAFKA-20961), and whether it does is not modelled")
		}
		fleeting := s.fleeting(p, leader, r)
		if r.emptyEpoch && !fleeting {
			r.emptyEpoch, r.missedHW = false, true
		}
		if fleeting || s.trails(p, leader, r) {
			s.trail(p, leader, r)
			continue
		}
		r.trailing = stamp{}
		s.truncate(p, leader, r)
		if r.LEO() < leader.LEO() && !slices.Contains(leader.view.ISR, r.Node) {
			s.note(FollowersFetch, p, "Broker %d copies what it lacks from broker %d.", r.Node, leader.Node)
		}
		if r.LEO() < leader.LEO() {
			r.Log, r.missedHW = leader.Log, false
			s.appended(r)
		}
		r.Log = leader.Log
		s.hear(p, leader, r)
	}
	s.spreadHW(p, false)
}

// copy is one answer to a fetch: a truncation, or records. A slow link may stop after any batch; a sound one brings a whole fetch.
func (s *State) copy(p *Partition, leader, r *Replica) {
	if s.truncate(p, leader, r) {
		return
	}
	end := len(r.Log) + 1
	if !s.trails(p, leader, r) {
		for bytes := leader.Log[end-1].Bytes; end < len(leader.Log) && bytes+leader.Log[end].Bytes <= fetchBytes; end++ {
			bytes += leader.Log[end].Bytes
		}
	}
	r.Log, r.missedHW = leader.Log[:end], false
	s.appended(r)
}

// shared returns how many batches two logs have in common. Equal epoch and offset mean equal records.
func shared(a, b []Batch) int {
	n := min(len(a), len(b))
	for n > 0 && a[n-1] != b[n-1] {
		n--
	}
	return n
}

// truncate cuts a follower's log to what it shares with the leader, and reports whether there was anything to cut.
func (s *State) truncate(p *Partition, leader, r *Replica) bool {
	common, before := shared(r.Log, leader.Log), r.LEO()
	if common == len(r.Log) {
		return false
	}
	r.cutTo(common)
	r.missedHW = true
	if p.Inexact {
		s.note(Truncation, p, "Broker %d cuts off the records that the leader does not have.", r.Node)
	} else {
		s.note(Truncation, p, "Broker %d cuts its log from %d back to %d, where it parts from the leader's.", r.Node, before, r.LEO())
	}
	return true
}

// hear is the leader taking a follower's fetch offset.
func (s *State) hear(p *Partition, leader, r *Replica) {
	f := leader.follower(r.Node)
	if f.ends = s.Node(r.Node).ends; f.leo != r.LEO() {
		f.leo = r.LEO()
		s.advanceHW(p, leader)
	}
}

// watchFollowers keeps the clocks by which a leader evicts.
func (s *State) watchFollowers(p *Partition) {
	for i := range p.Replicas {
		leader := &p.Replicas[i]
		for j := range leader.followers {
			f := &leader.followers[j]
			r := p.Replica(f.node)
			outpaced := s.outpaced(p, leader, f.node) && slices.Contains(leader.view.ISR, f.node)
			f.silent.keep(r == nil || s.source(p, r) != leader || r.trailing.set && s.trails(p, leader, r) || outpaced, s.Now)
			behind := outpaced || f.leo != leader.LEO() || !s.Node(leader.Node).Rules.Has(IdleFollowerStays)
			f.behind.keep(f.silent.set && behind, s.Now)
			// A fetcher with no request in flight still sends one, which may count for the high watermark or the ISR.
			if link := s.Faults.On(f.node, leader.Node, scenario.ReplicationTraffic); f.leo < 0 && link.Responses.Cut && !link.Requests.Cut &&
				(slices.Contains(leader.view.ISR, f.node) || r != nil && r.LEO() >= leader.HW.Min && s.active(f.node)) {
				s.giveUp("whether a leader hears the first fetch of a follower whose responses alone are cut is not modelled")
			}
		}
	}
}

// Settle marks the end of a step that waited for the cluster: nothing is on its way any more, unless it is held up.
func (s *State) Settle() {
	for i := range s.Nodes {
		if s.Nodes[i].lapsed = false; s.Nodes[i].silent.set && s.unheard {
			s.note(FencingNeedsHeartbeat, nil, "No broker has reached the new controller, so it does not fence broker %d.", s.Nodes[i].ID)
		}
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		s.spreadHW(p, true)
		if leader := s.Leader(p); leader != nil && s.Node(leader.Node).connected {
			p.mayLeave, p.mayJoin = nil, nil
		}
		for j := range p.Replicas {
			if r := &p.Replicas[j]; s.Node(r.Node).Serving() {
				r.unread = nil
			}
		}
		if leader := s.Leader(p); leader != nil && s.Explain {
			for _, f := range leader.followers {
				if f.silent.set && !f.behind.set && slices.Contains(p.Placement.ISR, f.node) && s.Node(f.node).Status == trace.Unfenced && s.quorum != nil {
					s.note(IdleFollowerStays, p, "Broker %d has stopped fetching, but it lacks nothing, so it stays in the ISR.", f.node)
				}
			}
		}
	}
}
