package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Failover restarts the session clocks, as a newly active controller does. No leader's proposal can have been taken meanwhile.
func (s *State) Failover() {
	s.unheard = true
	s.restartSessions()
	s.listen()
	// A broker looks for the leader of a dynamic quorum at a random bootstrap address (RequestManager.findReadyBootstrapServer).
	// That of the silent former leader is among them under another id, and each try at it takes a request's timeout.
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if s.dynamic != nil && n.misdirected && !n.Fenced() {
			n.lapsed = true
		}
		if n.back.set {
			n.back.Max = s.Now.Max
		}
	}
}

// listen notes the first heartbeat that reaches a new controller. Sessions that have ended meanwhile are found only now.
func (s *State) listen() {
	if s.unheard && slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Heartbeating() }) {
		s.unheard = false
		s.restartSessions()
	}
}

func (s *State) restartSessions() {
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.silent.set {
			n.silent.Max = s.Now.Max
		}
	}
}

// connect works out the quorum, who reaches it, and whose session is running out.
func (s *State) connect() {
	quorum := s.findQuorum()
	if quorum == nil && !s.Controller().Rules.Has(QuorumNeeded) {
		quorum = s.quorum
	}
	if quorum == nil && s.quorum != nil {
		s.note(QuorumNeeded, nil, "The controllers have no majority, so the metadata is frozen.")
	}
	s.checkReturn(quorum)
	if s.leader == none && !s.unheard && quorum != nil && without(s.quorum, quorum...) != nil && s.Controller().Rules.Has(FencingNeedsHeartbeat) &&
		!slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.registered && n.awake() && s.Faults.Reach(n.ID, quorum) == trace.Reached }) {
		s.giveUp("whether a controller that is lost with the last broker was the active one is not known: name it as `controller`")
	}
	s.quorum, s.unheard = quorum, s.unheard || s.quorum == nil
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if !n.Broker {
			continue
		}
		reach := s.Faults.Reach(n.ID, quorum)
		if n.captive || n.Controller && !slices.Contains(quorum, n.ID) && reach == trace.PartlyReached {
			reach = trace.Unreached
		}
		if n.awake() {
			s.checkControllerLink(n, reach)
		}
		if n.retired && n.registered {
			s.giveUp("a broker that runs on after it has been unregistered is not modelled")
		}
		n.connected = n.awake() && reach == trace.Reached
		n.back.keep(n.connected, s.Now)
		s.watchChannel(n)
		if n.Process == verdict.Stopping {
			s.awaitDismissal(n)
		}
		missed := quorum != nil && n.Status != "" && !n.Fenced() && !n.Heartbeating()
		// A broker may need two heartbeats' time to get through again.
		if n.silent.set && !missed && !n.Fenced() && s.Now.Max+2*n.Timers.Heartbeat >= s.sessionEnd(n).Min {
			n.lapsed = true
		}
		n.silent.keep(missed, s.Now)
	}
	s.listen()
}

// awaitDismissal is a stopping broker's wait for the controller, which lets a fenced broker go at its next heartbeat
// (BrokerServer.shutdown, BrokerHeartbeatManager.calculateNextBrokerState).
func (s *State) awaitDismissal(n *Node) {
	n.dismissed = n.dismissed || n.connected && n.Fenced()
	waits := !n.dismissed && !n.connected
	if n.started.keep(waits, s.Now); waits && n.Rules.Has(ControlledShutdown) {
		s.note(ControlledShutdown, nil, "Broker %d cannot reach a controller to hand over, so it keeps running for up to five minutes.", n.ID)
	}
}

func (s *State) checkControllerLink(n *Node, reach trace.Reach) {
	if reach == trace.PartlyReached {
		s.giveUp("a broker that is cut from only some controllers is not modelled")
	}
	for _, controller := range s.quorum {
		fault := s.Faults.On(n.ID, controller, scenario.ControllerTraffic)
		if !fault.Cut() && (fault.Sluggish() || 2*fault.RoundTrip() >= n.Timers.Heartbeat) {
			s.giveUp("a controller link so slow that heartbeats may time out is not modelled")
		}
	}
}

// sessionEnd is when a silent broker is fenced: its last heartbeat may be an interval old,
// and the controller looks every eighth of a session.
func (s *State) sessionEnd(n *Node) Window {
	session := s.Controller().Timers.Session
	end := n.silent.After(session-n.Timers.Heartbeat, session*9/8)
	if s.voters > 1 {
		end.Max += failoverTime
	}
	return end
}

// setStatus records a change to a broker's registration, and lets the controller react to it.
func (s *State) setStatus(n *Node, status trace.BrokerStatus) {
	switch {
	case status == trace.Unfenced && n.Rules.Has(Unfencing):
		s.note(Unfencing, nil, "Broker %d has caught up with the metadata and is unfenced.", n.ID)
	case status == trace.Unregistered:
		s.note(Unregistration, nil, "Broker %d is unregistered. It stays in the assignments that name it.", n.ID)
	case status == trace.Registered, status == trace.Unfenced:
	case n.Process == verdict.Stopping && n.connected && n.Rules.Has(ControlledShutdown):
		s.note(ControlledShutdown, nil, "Broker %d asks to shut down, and the controller lets it go at once.", n.ID)
	default:
		s.note(SessionFencing, nil, "Broker %d has missed its heartbeats for a session, and is fenced.", n.ID)
	}
	n.Status, n.lapsed = status, false
	if status == trace.Registered {
		n.registered, n.registeredAs, n.retired = true, n.Kafka, false
	}
	if status == trace.Unregistered {
		n.Status, n.registeredAs, n.leaving, n.retired, n.clean = "", scenario.Version{}, false, true, false
	}
	if status == trace.Unfenced && n.Process == verdict.Starting {
		n.Process, n.started, n.refused = verdict.Up, stamp{}, false
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		if status == trace.Registered {
			s.registerDirectories(p, n)
		}
		switch controller := s.controllerFor(p); {
		case status == trace.Unregistered && slices.Contains(p.Placement.ELR, n.ID):
			s.commit(p, controller.Drop(*p.Placement, n.ID))
		case status == trace.Registered:
			d := controller.Register(*p.Placement, n.ID, n.clean)
			if s.commit(p, d); d.Twice {
				d.Epoch++
				s.commit(p, Decision{Placement: d.Placement, Unclean: d.Unclean})
			}
		case status != trace.Unfenced:
			s.commit(p, controller.Fence(*p.Placement, n.ID))
		case controller.Rules.Has(Unfencing):
			s.commit(p, controller.Retry(*p.Placement))
		}
	}
	if status == trace.Registered {
		n.clean, n.newVolume = false, false
		s.meetStrays(n)
	}
}
