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
	case scenario.Evict: // That is for apps.
	}
	s.react()
}

func (s *State) start(signal trace.Signal) {
	if s.Node(signal.Node.ID) == nil {
		static := s.static
		if !signal.Node.Broker {
			static = s.ofControllers
		}
		s.Nodes = append(s.Nodes, Node{Node: signal.Node, Static: static, Dynamic: newSettings(nil)})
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

// SetHold replaces what keeps the replicas outside the ISR from fetching.
func (s *State) SetHold(hold trace.Hold) {
	s.rememberProposals()
	s.Hold = hold
	s.react()
}
