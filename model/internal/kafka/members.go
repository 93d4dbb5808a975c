package kafka

import (
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Unregister asks the controller to remove a broker's registration, and returns the outcome. A SetStatus move does it.
func (s *State) Unregister(id NodeID) scenario.Result {
	s.checkAdmin()
	s.rememberProposals()
	n := s.Node(id)
	if n.Status == "" {
		s.note(Unregistration, nil, "Broker %d is not registered.", id)
		return "BROKER_ID_NOT_REGISTERED"
	}
	n.leaving = s.Controller().Rules.Has(Unregistration)
	return scenario.ResultOK
}

// Retired reports whether a broker has been unregistered, and has not registered since.
func (n *Node) Retired() bool { return n.retired }

// SetVoters applies the voters that a dynamic quorum has committed.
func (s *State) SetVoters(ids []NodeID) {
	s.dynamic, s.voters = ids, len(ids)
	for i := range s.Nodes {
		n := &s.Nodes[i]
		n.blankVoter = n.blankVoter && slices.Contains(ids, n.ID)
	}
	s.react()
}

// Voters returns the controllers that count for a majority.
func (s *State) Voters() (ids []NodeID) {
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Controller && (s.dynamic == nil || slices.Contains(s.dynamic, n.ID)) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// votes reports whether a node takes part in the quorum while it is awake.
func (s *State) votes(n *Node) bool {
	return n.Controller && (s.dynamic == nil || slices.Contains(s.dynamic, n.ID) && (!n.blankVoter || !n.Rules.Has(VoterIdentity)))
}

// VoteResult returns the outcome of adding a controller to the voters or of removing it, and the voters afterwards.
func (s *State) VoteResult(id NodeID, add bool) (scenario.Result, []NodeID) {
	n, listed := s.Node(id), slices.Contains(s.dynamic, id)
	switch {
	case s.quorum == nil:
		s.giveUp("a change of the voters without a quorum is not modelled")
	case add && listed && (!n.blankVoter || n.Rules.Has(VoterIdentity)):
		s.note(VoterIdentity, nil, "The voters have the id of %s already, whatever its directory.", scenario.NodeName(id))
		return "DUPLICATE_VOTER", s.dynamic
	case add && (!n.awake() || s.Faults.Reach(id, s.quorum) != trace.Reached):
		s.giveUp("adding a controller that the quorum cannot reach is not modelled")
	case add:
		return scenario.ResultOK, sorted(append(slices.Clone(s.dynamic), id))
	case !listed:
		return "VOTER_NOT_FOUND", s.dynamic
	case 2*len(without(s.quorum, id)) <= len(s.dynamic)-1:
		s.giveUp("removing a controller without which the others have no majority is not modelled")
	}
	return scenario.ResultOK, without(s.dynamic, id)
}

// Lead records which controller is active, or with scenario.NoLeader that this is not known.
func (s *State) Lead(id NodeID) {
	if s.leader = id; s.Node(id) != nil {
		s.Node(id).led = true
	}
}

// watchChannel follows whether a broker's proposals may wait at a controller that was active and is now silent. A broker
// keeps sending to the address that last worked, until a request fails (NodeToControllerRequestThread.handleResponse).
func (s *State) watchChannel(n *Node) {
	was := n.misdirected
	n.misdirected = n.connected && slices.ContainsFunc(s.Nodes, func(former Node) bool {
		return former.Controller && (former.led || s.leader == none) &&
			(former.Process == verdict.Paused || s.Faults.On(n.ID, former.ID, scenario.ControllerTraffic).Cut())
	})
	if was && !n.misdirected && n.connected {
		n.back = stamp{s.Now, true}
	}
}

// findQuorum works out which controllers can commit.
func (s *State) findQuorum() []NodeID {
	var awake []NodeID
	for i := range s.Nodes {
		switch n := &s.Nodes[i]; {
		case !n.awake() || !s.votes(n):
		case n.ID == s.leader:
			awake = slices.Insert(awake, 0, n.ID)
		default:
			awake = append(awake, n.ID)
		}
	}
	quorum, whole := s.Faults.Quorum(awake, s.voters)
	if slices.Sort(quorum); !whole && !s.holdsThroughCuts(awake, quorum) {
		s.giveUp("a controller that is cut from only some of the others is not modelled before Kafka 4.0, nor if it is a broker too, the cut is one-way or a broker is cut as well")
	}
	for _, id := range awake {
		if n := s.Node(id); n.blankVoter && s.dynamic == nil {
			if n.blankVoter = false; 2*len(without(quorum, id)) <= s.voters {
				s.giveUp("a controller that votes with a blank volume, while the others have no majority, is not modelled: the metadata may be lost")
			}
		}
	}
	s.findRival(awake, quorum)
	return quorum
}

// holdsThroughCuts reports whether a majority works on although some controllers are cut from only some others.
func (s *State) holdsThroughCuts(awake, quorum []NodeID) bool {
	cut := func(from, to NodeID) bool { return s.Faults.On(from, to, scenario.ControllerTraffic).Cut() }
	for _, id := range awake {
		if n := s.Node(id); n.Broker || n.Kafka.Compare(preVote) < 0 || id == s.leader && !slices.Contains(quorum, id) ||
			slices.ContainsFunc(awake, func(other NodeID) bool { return cut(id, other) != cut(other, id) }) {
			return false
		}
	}
	return quorum != nil && !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Broker && s.Faults.Reach(n.ID, awake) == trace.PartlyReached })
}

// findRival follows a leader that the majority has left, and the brokers that stay with it.
func (s *State) findRival(awake, quorum []NodeID) {
	apart := without(awake, quorum...)
	if !slices.Contains(apart, s.rival) {
		s.rival = none
	}
	if s.rival == none && (quorum == nil || apart == nil) && !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.captive }) {
		return
	}
	arises := quorum != nil && s.rival == none && slices.Contains(apart, s.leader) && !s.Node(s.leader).Rules.Has(LeaderResigns)
	if arises {
		s.rival, s.unheard = s.leader, true
	}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if !n.Broker || !n.awake() || slices.Contains(apart, n.ID) {
			n.captive = false
			continue
		}
		reaches := s.rival != none && s.Faults.Reach(n.ID, []NodeID{s.rival}) == trace.Reached
		switch n.captive = reaches && (n.captive || arises && n.Heartbeating()); {
		case n.captive:
			s.note(LeaderResigns, nil, "%s has lost its majority but goes on as a leader, and broker %d goes on following it.", scenario.NodeName(s.rival), n.ID)
		case reaches:
			s.giveUp("which of two active controllers a broker turns to is not modelled")
		case s.leader == none && s.rival == none && s.quorum != nil && !slices.Equal(s.quorum, quorum) && quorum != nil && apart != nil &&
			!s.Controller().Rules.Has(LeaderResigns) && s.Faults.Reach(n.ID, apart) != trace.Unreached:
			s.giveUp("whether the controller that is cut from the others was the active one is not known: name it as `controller`")
		}
	}
}

// Active returns the controllers that act as the leader, if the model knows which.
func (s *State) Active() (ids []NodeID, known bool) {
	if s.voters == 1 {
		return s.quorum, true
	}
	return nil, false
}

const autoJoinSetting = "controller.quorum.auto.join.enable"

// Joiners returns the controllers that may make themselves voters at any time.
func (s *State) Joiners() (ids []NodeID) {
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if s.dynamic != nil && n.Controller && n.awake() && strings.EqualFold(strings.TrimSpace(n.Static.Raw[autoJoinSetting]), "true") && !s.votes(n) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// Joins reports whether some voters differ from the present ones only in one that has joined by itself, or has removed its former volume to do so.
func (s *State) Joins(voters []NodeID) bool {
	return slices.ContainsFunc(s.Joiners(), func(id NodeID) bool { return slices.Equal(without(voters, id), without(s.dynamic, id)) })
}

// checkReturn gives up as a voter comes back to a leader that has gone on without a majority for a session, and so has records
// waiting to be committed. Those may fence any broker, since no heartbeat was answered meanwhile.
func (s *State) checkReturn(quorum []NodeID) {
	stays := func(n Node) bool { return n.ID == s.leader && n.awake() && !n.Rules.Has(LeaderResigns) }
	leads, timers := slices.ContainsFunc(s.Nodes, stays), s.Controller().Timers
	if leads && quorum != nil && s.alone.set && s.Now.Max >= s.alone.Min+timers.Session-timers.Heartbeat {
		s.giveUp("what a controller has decided while it led without a majority is not modelled before Kafka 3.7")
	}
	s.alone.keep(leads && quorum == nil, s.Now)
}
