package kafka

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Node is a node's process, and what the controller has recorded about it.
type Node struct {
	trace.Node
	Rules           Rules
	Static, Dynamic *Settings
	Timers          scenario.Timers
	Process         verdict.Process
	// Status is empty for a controller, and for a broker that has never registered.
	Status trace.BrokerStatus

	// registered is set once the present process has replaced the registration of the last.
	registered bool
	// clean is the clean-shutdown marker on its disk.
	clean bool
	// connected is set while it is awake and reaches the quorum.
	connected bool
	// back is since when it has been connected.
	back stamp
	// silent is since when an unfenced broker's heartbeats have been missed by a working quorum.
	silent stamp
	// lapsed is set if they came back so late that the session may have ended all the same.
	lapsed bool
	// started is when its boot began, or its wait for a controller that it cannot reach as it stops.
	started stamp
	// dismissed is set once the controller has told a stopping broker that it may exit.
	dismissed bool
	// refused is set for a starting broker that was not let in when it should have been.
	refused bool
	// ends counts its processes that have ended. Each takes its connections with it.
	ends int

	// Failed lists its disks that have failed, by number or with 0 if that is not known. It is never changed in place.
	Failed []int
	// newVolume is set until it has registered with the directories that it has now.
	// blankVoter is set for a controller that has lost its log, until it has copied it or the voters no longer list the old one.
	newVolume, blankVoter bool
	// registeredAs is the version that its registration names.
	registeredAs scenario.Version
	// leaving is set while a request to unregister it waits, and retired from then until it registers again.
	leaving, retired bool
	// captive is set while it follows a controller that has no majority.
	captive bool
	// led is set for a controller that has been seen active, and misdirected for a broker whose next request may go to a silent one.
	led, misdirected bool
}

// Fenced reports whether the node is a broker that the controller has fenced.
func (n *Node) Fenced() bool { return n.Status == trace.Fenced || n.Status == trace.Registered }

// Heartbeating reports whether the broker keeps its session alive.
func (n *Node) Heartbeating() bool { return n.registered && n.connected }

// Healthy reports whether the broker is up and nothing keeps it from the controller.
func (n *Node) Healthy() bool { return n.Process == verdict.Up && n.Heartbeating() }

// Serving reports whether the broker acts as a leader or follower. One that is stopping does until the controller
// has answered its request to shut down.
func (n *Node) Serving() bool {
	return n.Broker && (n.Process == verdict.Up || n.Process == verdict.Stopping && !n.dismissed && n.Status != trace.ShuttingDown)
}

func (n *Node) awake() bool { return n.Process != verdict.Down && n.Process != verdict.Paused }

// Check returns why a signal cannot be sent to the node, or nil.
func (n *Node) Check(signal scenario.Signal) error {
	var possible bool
	switch signal {
	case scenario.Start, scenario.Wipe:
		possible = n.Process == verdict.Down
	case scenario.Kill:
		possible = n.Process != verdict.Down
	case scenario.Resume:
		possible = n.Process == verdict.Paused
	default:
		possible = n.awake()
	}
	if possible {
		return nil
	}
	return fmt.Errorf("cannot %s %s, which is %s at that point", signal, scenario.NodeName(n.ID), n.Process)
}

// Signal does one signal that Check allows. A start may bring a new node.
func (s *State) Signal(signal trace.Signal) {
	s.rememberProposals()
	n := s.Node(signal.Node.ID)
	if n != nil && n.Process == verdict.Starting && signal.Signal != scenario.Kill {
		s.giveUp("a %s of a broker that is still starting is not modelled", signal.Signal)
	}
	if n != nil && n.Process == verdict.Stopping && signal.Signal == scenario.Pause {
		s.giveUp("a pause of a node that is stopping is not modelled")
	}
	switch signal.Signal {
	case scenario.Start:
		s.start(signal)
	case scenario.Kill:
		s.doubtSyncs(n, n.Process == verdict.Stopping)
		s.end(n, false)
	case scenario.Stop:
		n.Process = verdict.Stopping
	case scenario.Pause:
		n.Process = verdict.Paused
	case scenario.Resume:
		n.Process = verdict.Up
		if n.Controller && s.quorum == nil {
			s.giveUp("the return of a paused controller that the quorum needs is not modelled")
		}
	case scenario.Wipe:
		s.wipe(n)
	}
	s.react()
}

func (s *State) start(signal trace.Signal) {
	if s.Node(signal.Node.ID) == nil {
		s.Nodes = append(s.Nodes, Node{Node: signal.Node, Static: s.static, Dynamic: newSettings(nil)})
		slices.SortFunc(s.Nodes, func(a, b Node) int { return cmp.Compare(a.ID, b.ID) })
		if signal.Node.Controller && s.dynamic == nil {
			s.voters++
		}
	}
	n := s.Node(signal.Node.ID)
	if len(signal.Config) > 0 {
		n.Static = n.Static.with(signal.Config)
	}
	if n.Kafka != signal.Node.Kafka || n.Process == "" || len(signal.Config) > 0 {
		n.Node, n.Rules, n.Timers = signal.Node, RulesFor(signal.Node.Kafka).Flip(s.flipped), scenario.TimersOf(n.Static.Raw)
	}
	if n.Process = verdict.Up; n.Broker {
		n.Process, n.started = verdict.Starting, stamp{s.Now, true}
		s.leadBeforeDefaults(n)
	}
}

// Exit ends the process of a node that was stopped.
func (s *State) Exit(id NodeID) {
	if n := s.Node(id); n.Process == verdict.Stopping {
		s.end(n, true)
		s.react()
	}
}

// Crash ends a node's process that nobody told to stop, also one that is still starting. It leaves what a kill leaves.
func (s *State) Crash(id NodeID) {
	if n := s.Node(id); n != nil && n.Process != verdict.Down {
		s.rememberProposals()
		s.doubtSyncs(n, true)
		s.end(n, false)
		s.react()
	}
}

// NotJoined records that a starting broker runs but has not been let in. It may still register and be unfenced, but need not.
func (s *State) NotJoined(id NodeID) {
	if n := s.Node(id); n != nil && n.Process == verdict.Starting {
		n.refused = true
	}
}

// doubtSyncs allows for a process that may have got some way through a clean stop.
func (s *State) doubtSyncs(n *Node, doubt bool) {
	for i := range s.Partitions {
		p := &s.Partitions[i]
		p.syncsAtWill = p.syncsAtWill || doubt && p.Replica(n.ID) != nil
	}
}

func (s *State) end(n *Node, clean bool) {
	// The marker is read and deleted only as the broker registers and loads its logs.
	if n.registered {
		n.clean = clean && len(n.Failed) == 0
	}
	if n.ID == s.leader {
		s.leader, s.unheard = none, true
	}
	n.Process, n.registered, n.started = verdict.Down, false, stamp{}
	n.dismissed, n.refused, n.ends = false, false, n.ends+1
	for i := range s.Partitions {
		p := &s.Partitions[i]
		if p.write.via == n.ID {
			p.finishWrite(scenario.ResultNoReply)
		}
		if r := p.Replica(n.ID); r != nil {
			r.view, r.followers, r.trailing, r.unread, r.refused = nil, nil, stamp{}, nil, nil
			if !clean && n.Rules.Has(HWCheckpoint) {
				r.HW.Min = 0
			}
			if r.reopened = r.offline; clean && n.Rules.Has(StopSyncs) {
				r.synced = len(r.Log)
			}
			if !clean && r.Start.Min > 0 && n.Rules.Has(StartCheckpoint) {
				s.note(StartCheckpoint, p, "Broker %d may come back with an earlier start of its log.", n.ID)
				r.Start.Min = 0
			}
		}
	}
}

func (s *State) wipe(n *Node) {
	n.clean = false
	if !n.Rules.Has(EmptyAfterWipe) {
		return
	}
	s.forgetStrays(n.ID)
	s.note(EmptyAfterWipe, nil, "Broker %d's logs are deleted.", n.ID)
	for i := range s.Partitions {
		if r := s.Partitions[i].Replica(n.ID); r != nil {
			*r = Replica{Node: n.ID, fileless: true, offline: r.offline, dropped: r.dropped, unplaced: r.unplaced, reopened: r.reopened}
		}
	}
}

// SetFaults replaces the link faults in force.
func (s *State) SetFaults(faults trace.LinkFaults) {
	s.rememberProposals()
	s.Faults = faults
	s.react()
}

// Failover restarts the session clocks, as a newly active controller does.
func (s *State) Failover() {
	s.unheard = true
	s.restartSessions()
	s.listen()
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
