package kafka

import (
	"slices"
	"time"

	"highwater/model/trace"
	"highwater/model/verdict"
)

// MoveKind is something that Kafka does by itself.
type MoveKind uint8

// The kinds of move.
const (
	SetStatus    MoveKind = iota // the controller changes Node's registration to Status
	Exit                         // a stopped Node's process ends
	AlterISR                     // the controller commits the leader's proposal of ISR
	JoinEarly                    // the same for Node, which has caught up while it is still starting
	Serve                        // the controller handles the pending admin request
	Retry                        // the controller's periodic unclean election
	Rebalance                    // the controller's periodic preferred election
	TimeOut                      // the pending write's time is up
	Copy                         // Node, whose fetches take time, truncates or copies
	Hear                         // the leader gets Node's next fetch
	FetchEarly                   // Node catches up while it is still starting
	ReadLate                     // Node, resumed, takes a write from its socket
	Learn                        // metadata reaches brokers that were still fetching in an old epoch
	Mark                         // Node writes the markers of Transaction that it can
	Complete                     // the coordinator records that Transaction has all its markers
	Expire                       // the coordinator aborts Transaction at its timeout
	Despair                      // a scripted producer stops repeating its request
	ReportDisk                   // the controller hears that the disk of Node's replica has failed
	PlaceReplica                 // the controller hears which disk holds Node's replica
)

// Pace says who waits for a move.
type Pace uint8

// The paces.
const (
	Prompt    Pace = iota // every step waits for it
	Gradual               // only a step that settles waits for it
	Timed                 // as Gradual, and it is one of Kafka's timers: a session or the lag limit
	Unawaited             // a timer for which no step waits
)

// Move is something that Kafka may do next.
type Move struct {
	Kind MoveKind
	// Partition is an index into State.Partitions, or -1 for a move of a node.
	Partition int
	Node      NodeID
	Status    trace.BrokerStatus
	ISR       []NodeID
	// Transaction is a transactional id.
	Transaction string
	When        Window
	Pace        Pace
	// Optional is set for a move that Kafka is free never to make.
	Optional bool
}

// Hidden reports whether the move leaves no mark in the metadata log.
func (m Move) Hidden() bool { return m.Kind >= TimeOut }

// Moves returns all that Kafka may do next.
func (s *State) Moves() []Move {
	var moves []Move
	for i := range s.Nodes {
		moves = s.nodeMoves(moves, &s.Nodes[i])
	}
	for i := range s.Partitions {
		first := len(moves)
		moves = s.coordinatorMoves(s.partitionMoves(moves, &s.Partitions[i]), &s.Partitions[i])
		for j := first; j < len(moves); j++ {
			moves[j].Partition = i
		}
	}
	return moves
}

func (s *State) soon() Window { return s.Now.After(0, reactionTime) }

func (s *State) nodeMoves(moves []Move, n *Node) []Move {
	add := func(status trace.BrokerStatus, when Window, pace Pace, optional bool) {
		moves = append(moves, Move{Kind: SetStatus, Partition: -1, Node: n.ID, Status: status, When: when, Pace: pace, Optional: optional})
	}
	stopping := n.Process == verdict.Stopping
	exit := Move{Kind: Exit, Partition: -1, Node: n.ID, When: s.Now.After(0, slowestExit), Pace: Gradual}
	switch {
	case !stopping:
	case !n.Broker || n.dismissed || !n.Rules.Has(ControlledShutdown):
		moves = append(moves, exit)
	case !n.connected:
		// No step waits this long.
		exit.When, exit.Optional = n.started.After(shutdownTimeout, unbounded), true
		moves = append(moves, exit)
	}
	if s.quorum == nil || !n.Broker {
		return moves
	}
	if n.leaving {
		add(trace.Unregistered, s.soon(), Prompt, false)
	}
	if rules := s.Controller().Rules; n.silent.set && rules.Has(SessionFencing) && (!s.unheard || !rules.Has(FencingNeedsHeartbeat)) {
		add(trace.Fenced, s.sessionEnd(n), Timed, false)
	}
	if n.lapsed {
		add(trace.Fenced, s.soon(), Timed, true)
	}
	switch {
	case !n.connected, n.retired && n.registered:
	case stopping && !n.Fenced() && n.Rules.Has(ControlledShutdown):
		// One that leads nothing is fenced at once. One that leads first waits until all brokers have seen it hand over.
		if n.Status == trace.Unfenced {
			add(trace.ShuttingDown, s.Now.After(0, n.Timers.Heartbeat), Gradual, false)
		}
		add(trace.Fenced, s.Now.After(0, slowestExit), Gradual, false)
	case n.Process == verdict.Starting && !n.registered:
		when := n.started.After(quickestBoot, slowestBoot)
		if n.silent.set {
			when = later(when, s.sessionEnd(n))
		}
		add(trace.Registered, when, Gradual, n.refused)
	case n.Process == verdict.Starting:
		add(trace.Unfenced, s.Now.After(0, slowestBoot), Gradual, n.refused)
	case n.Fenced() && !stopping:
		add(trace.Unfenced, s.Now.After(0, 2*n.Timers.Heartbeat), Prompt, false)
	}
	return moves
}

func (s *State) partitionMoves(moves []Move, p *Partition) []Move {
	if p.write.via != none {
		moves = append(moves, Move{Kind: TimeOut, When: p.write.deadline.Window})
	}
	if s.racing(p) != nil {
		moves = append(moves, Move{Kind: Learn, When: s.soon()})
	}
	for i := range p.Replicas {
		r := &p.Replicas[i]
		if moves = s.diskMoves(moves, p, r); r.unread != nil && s.Node(r.Node).Serving() {
			moves = append(moves, Move{Kind: ReadLate, Node: r.Node, When: s.soon(), Optional: true})
		}
		if !r.trailing.set {
			continue
		}
		leader := s.source(p, r)
		copying, hearing, pace := s.soon(), s.soon(), Prompt
		if s.trails(p, leader, r) {
			copying, hearing = s.catchUp(p, leader, r)
			pace = Gradual
		}
		common := shared(r.Log, leader.Log)
		if common < max(len(r.Log), len(leader.Log)) {
			moves = append(moves, Move{Kind: Copy, Node: r.Node, When: copying, Pace: pace})
		}
		if common == len(r.Log) && leader.follower(r.Node).leo != r.LEO() {
			moves = append(moves, Move{Kind: Hear, Node: r.Node, When: hearing, Pace: pace})
		}
	}
	if s.quorum == nil {
		return moves
	}
	if p.request != nil {
		moves = append(moves, Move{Kind: Serve, When: s.soon()})
	}
	moves = s.electionMoves(moves, p)

	// The controller refuses a proposal that is based on an older record of the partition.
	if leader := s.Leader(p); leader != nil && s.Node(leader.Node).connected && leader.view == p.Placement {
		moves = s.earlyMoves(s.proposals(moves, p, leader), p, leader)
	}
	isr := p.Placement.ISR
	for _, leaving := range subsets(p.mayLeave) {
		moves = append(moves, Move{Kind: AlterISR, ISR: without(isr, leaving...), When: s.soon(), Optional: true})
	}
	for _, id := range p.mayJoin {
		if s.active(id) {
			moves = append(moves, Move{Kind: AlterISR, ISR: sorted(append(slices.Clone(isr), id)), When: s.soon(), Optional: true})
		}
	}
	return moves
}

// promptCheck is the longest interval of a periodic election that a settling step waits for.
const promptCheck = 5 * time.Second

func (s *State) electionMoves(moves []Move, p *Partition) []Move {
	node, placement := s.Controller(), p.Placement
	if placement.Leader == none {
		if controller := s.controllerFor(p); controller.automatic() == uncleanBySetting && controller.Retry(*placement).Leader != none {
			check := node.Timers.UncleanCheck
			moves = append(moves, Move{Kind: Retry, When: s.Now.After(0, check), Pace: Gradual, Optional: check > promptCheck})
		}
	}
	if preferred := placement.Replicas[0]; node.Static.rebalance != "false" && placement.Leader != preferred &&
		slices.Contains(placement.ISR, preferred) && s.active(preferred) {
		moves = append(moves, Move{Kind: Rebalance, When: s.Now.After(node.Static.rebalanceAfter, unbounded), Pace: Gradual, Optional: true})
	}
	return moves
}

// Apply makes one of the state's Moves.
func (s *State) Apply(m Move) {
	if m.Kind == Exit {
		s.Exit(m.Node)
		return
	}
	if m.Kind == SetStatus {
		s.setStatus(s.Node(m.Node), m.Status)
		s.react()
		return
	}
	p := &s.Partitions[m.Partition]
	switch r := p.Replica(m.Node); m.Kind {
	case AlterISR:
		s.alterISR(p, m.ISR)
	case JoinEarly:
		s.fetchEarly(p, r)
		s.alterISR(p, m.ISR)
	case FetchEarly:
		s.fetchEarly(p, r)
	case Serve:
		s.serve(p)
	case Retry:
		s.commit(p, s.controllerFor(p).Retry(*p.Placement))
	case Rebalance:
		decision, _ := s.controllerFor(p).Elect(*p.Placement, false)
		s.commit(p, decision)
	case TimeOut:
		s.timeOut(p)
	case Copy:
		s.copy(p, s.source(p, r), r)
	case Hear:
		s.hear(p, s.source(p, r), r)
		s.spreadHW(p, false)
	case Learn:
		s.deliverViews(p, nil)
	case ReadLate:
		s.readLate(p, r)
	case Mark:
		s.mark(p, m.Transaction, m.Node)
	case Complete:
		s.complete(p, m.Transaction)
	case Expire:
		s.expire(p, m.Transaction)
	case Despair:
		s.despair()
	case ReportDisk:
		s.reportDisk(p, r)
	case PlaceReplica:
		s.placeReplica(p, r)
	case SetStatus, Exit: // These concern no partition.
	}
	s.replicate(p)
	s.coordinate()
}

func (s *State) alterISR(p *Partition, isr []NodeID) {
	if left := without(p.Placement.ISR, isr...); left != nil {
		s.note(LagEviction, p, "The leader evicts %s, behind for longer than the lag limit. The ISR is %s.", trace.List(left), trace.List(isr))
		// Having been evicted proves that they last caught up over a lag limit ago. A second one puts that
		// out of reach of a hidden move, whose window may open before now.
		if leader := p.Replica(p.Placement.Leader); leader != nil {
			for _, id := range left {
				if f := leader.follower(id); f != nil && f.silent.set {
					f.silent.Window = At(s.Now.Min - 2*s.Node(leader.Node).Timers.Lag)
				}
			}
		}
	} else {
		s.note(Rejoin, p, "Broker %d has fetched up to the high watermark, and joins the ISR.", without(isr, p.Placement.ISR...)[0])
	}
	s.commit(p, s.controllerFor(p).AlterISR(*p.Placement, isr))
}

// subsets returns every non-empty subset of a short list.
func subsets[T any](items []T) [][]T {
	var all [][]T
	for _, item := range items {
		for _, subset := range all {
			all = append(all, append(slices.Clip(subset), item))
		}
		all = append(all, []T{item})
	}
	return all
}
