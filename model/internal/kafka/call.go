package kafka

import (
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// The requests of a scripted producer.
const (
	InitAPI    scenario.API = "InitProducerId"
	AddAPI     scenario.API = "AddPartitionsToTxn"
	ProduceAPI scenario.API = "Produce"
	EndAPI     scenario.API = "EndTxn"
)

const verificationSetting = "transaction.partition.verification.enable"

// Call is what a scripted producer asks in one step, or for one partition in a produce step.
type Call struct {
	// API is its first request. A write follows an AddAPI that succeeds, unless that was released.
	API      scenario.API
	Step     int
	Name, ID string
	// Producer and Epoch are those that it has been given. Timeout is that of its transactions.
	Producer int
	Epoch    int16
	Protocol int
	Timeout  time.Duration
	Commit   bool

	Partition scenario.Partition
	Write     scenario.Produce
	Sequence  int32
	// Rebuffed is set if an earlier write of the producer's was refused, of which a leader may have kept a note.
	Rebuffed bool

	// Via is the broker that gets the write, or a request that is released. Wait is how long each request may take.
	Via  NodeID
	Wait time.Duration
	// Traps are those that are armed for this producer, the oldest first.
	Traps []Trap
	// Released is set for a request that was held. It is sent once, on its old connection, which Lost says has closed.
	Released, Lost bool
}

// Trap is a `drop` or a `hold` step.
type Trap struct {
	Step           int
	API            scenario.API
	Response, Hold bool
	// To is nil for any broker.
	To []NodeID
}

// Answer is the outcome of a Call, as a trace has it.
type Answer struct {
	Result scenario.Result
	Call   trace.Call
	// caughtAt is the broker that was asked, if a trap has caught a frame.
	caughtAt NodeID
}

// call is a Call under way. Its API is that of the present request.
type call struct {
	Call
	deadline Window
	// outcome is the coordinator's answer, which waits for its log; writing is set while a leader has the write.
	outcome scenario.Result
	writing bool
	// retrying is set once it has been told to wait, and muted if the answer to its present request will be lost.
	retrying, muted bool
	// unsent is set if there was no broker for its write.
	unsent   bool
	trap     int
	caughtAt NodeID
}

// Send starts a call. Answer gets the outcome, now or after some moves. The state must follow every partition that it touches.
func (s *State) Send(c Call) {
	s.rememberProposals()
	s.transacting, s.Answer = true, Answer{}
	s.call = &call{Call: c, deadline: s.Now.After(c.Wait, c.Wait+reactionTime)}
	writes := c.API == ProduceAPI || c.API == AddAPI && !c.Released
	if p := s.Partition(c.Partition); writes && !c.Released {
		p.Result, p.turns = "", p.turns+1
	}
	switch {
	case c.Lost:
		s.finish(scenario.ResultNoReply)
	case writes && s.unreachable(c.Via) != "":
		s.call.API, s.call.unsent = ProduceAPI, true
		s.finish(s.unreachable(c.Via))
	}
	s.coordinate()
}

// unreachable returns the outcome of a request that is not sent because its broker is not up, or nothing.
func (s *State) unreachable(id NodeID) scenario.Result {
	switch n := s.Node(id); {
	case n == nil:
		return scenario.ResultNoLeader
	case n.Process == verdict.Down, n.Process == verdict.Starting:
		return scenario.ResultNoReply
	}
	return ""
}

// checkReach gives up unless a client's request gets to a broker at once, and that has the latest metadata.
func (s *State) checkReach(id NodeID) {
	if link := s.Faults.On(clients, id, scenario.ClientTraffic); !s.Node(id).Healthy() || link.Cut() || link.Sluggish() {
		s.giveUp("a scripted producer's or consumer's request to a broker that is paused, stopping, cut off or behind a faulty link is not modelled")
	}
}

func (s *State) finish(result scenario.Result) {
	c := s.call
	if s.call = nil; c.muted {
		result = scenario.ResultNoReply
	}
	s.Answer = Answer{result, trace.Call{API: c.API, Trap: c.trap, Sent: c.API == ProduceAPI && !c.Released && !c.unsent}, c.caughtAt}
	if p := s.Partition(c.Partition); p != nil && !c.Released {
		p.Result = result
	}
	if result == scenario.ResultOK && !c.Released && (c.API == InitAPI || c.API == EndAPI && c.Protocol == 2) {
		t, _ := s.Transaction(c.ID)
		s.Answer.Call.Producer, s.Answer.Call.Epoch = t.Producer, t.Epoch
	}
}

// advanceCall takes the call one request or answer further, and reports whether it could.
func (s *State) advanceCall() bool {
	c := *s.call
	s.call = &c
	log := s.Partition(s.CoordinatorOf(scenario.TransactionsTopic, c.ID))
	switch {
	case log == nil:
		s.giveUp("a transaction before Kafka has created its coordinator's topic is not modelled")
	case c.writing:
		if result := s.Partition(c.Partition).Result; result != "" {
			s.finish(result)
		}
	case c.outcome != "":
		return !s.appending(c.ID, log.ID) && s.answered(log, c.outcome)
	case c.API == ProduceAPI:
		return s.write(log)
	default:
		return s.askCoordinator(log)
	}
	return false
}

// caught springs the trap that is armed for the present request, and reports whether the request is lost.
func (s *State) caught(to NodeID) bool {
	c := s.call
	s.checkReach(to)
	for _, response := range []bool{false, true} {
		for _, trap := range c.Traps {
			if trap.API == c.API && trap.Response == response && (trap.To == nil || slices.Contains(trap.To, to)) {
				c.trap, c.caughtAt, c.muted = trap.Step, to, true
				return !response
			}
		}
	}
	c.muted = c.API == ProduceAPI && !c.Released && s.Faults.On(clients, to, scenario.ClientTraffic).DropAcks
	return false
}

func (s *State) askCoordinator(log *Partition) bool {
	c, to := s.call, log.Placement.Leader
	if c.Released {
		to = c.Via
	}
	if failure := s.unreachable(to); failure != "" || s.caught(to) {
		s.finish(failure)
		return false
	}
	leader := log.Replica(to)
	if leader == nil || !leader.Leads() {
		s.finish("NOT_COORDINATOR")
		return false
	}
	n, t := s.Node(to), s.visible(log, leader, c.ID)
	var r ruling
	switch {
	case c.API == InitAPI && c.Timeout > n.Static.duration("transaction.max.timeout.ms", scenario.DefaultTransactionTimeout):
		r.result = "INVALID_TRANSACTION_TIMEOUT"
	case c.API == InitAPI:
		if r = t.start(c.Call); t.Producer == 0 && (c.muted || c.Released) {
			s.giveUp("a new producer id that no step is told is not modelled")
		}
	case c.API == AddAPI:
		r = s.add(t, n)
	case c.Protocol == 2 && n.Rules.Has(EpochPerTransaction):
		r = t.endSecond(c.Call)
	default:
		r = t.endFirst(c.Call, n.Rules)
	}
	switch result := s.carryOut(log, leader, r); {
	case r.next != nil && result == r.result:
		c.outcome = result
		return true
	case result == concurrent:
		return s.answered(log, result) && s.call == nil
	default:
		return s.answered(log, result)
	}
}

// visible returns a transaction as its coordinator acts on it: a record counts only once it is replicated.
func (s *State) visible(log *Partition, leader *Replica, id string) transaction {
	s.checkCoordinator(leader)
	if n := s.Node(leader.Node); s.call.Protocol == 2 && (s.Protocol < 2 || !RulesFor(n.Kafka).Has(EpochPerTransaction)) {
		s.giveUp("protocol 2 with a broker or a transaction.version that lacks it is not modelled")
	}
	t := entriesOf(leader).transaction(id)
	if !s.appending(id, log.ID) {
		return t
	}
	if t.State != trace.CompleteCommit && t.State != trace.CompleteAbort {
		s.giveUp("a request while the coordinator is recording a timeout is not modelled")
	}
	prepared, _ := endStates(t.State == trace.CompleteCommit)
	return *t.moved(prepared, 0)
}

func (s *State) add(t transaction, n *Node) ruling {
	r := t.add(s.call.Call, n.Rules)
	if t.State.Prepared() && r.result != concurrent {
		s.giveUp("whether a fenced producer is refused or told to wait while markers are outstanding is not modelled")
	}
	return r
}

// carryOut returns a ruling's result, unless the log refuses its record.
func (s *State) carryOut(log *Partition, leader *Replica, r ruling) scenario.Result {
	if r.next != nil && !s.store(log, leader, *r.next) {
		// Under protocol 1 the coordinator then keeps the higher epoch in its memory alone.
		if r.result == concurrent {
			s.giveUp("fencing an open transaction while the coordinator's log is below min ISR is not modelled")
		}
		return notAvailable
	}
	if r.why != "" {
		s.note(r.rule, log, "%s", r.why)
	}
	return r.result
}

// answered gives the producer the answer to its present request, and reports whether that lets it go on.
func (s *State) answered(log *Partition, result scenario.Result) bool {
	c := s.call
	if leader := s.Leader(log); c.API == EndAPI && leader != nil && !s.Node(leader.Node).Rules.Has(PrepareThenMarkers) && c.outcome == scenario.ResultOK {
		result = concurrent
	}
	switch c.outcome = ""; {
	case c.muted || c.Released:
		s.finish(result)
	case result == concurrent:
		c.retrying = true
	case result == scenario.ResultOK && c.API == AddAPI:
		c.API, c.retrying, c.deadline = ProduceAPI, false, s.Now.After(c.Wait, c.Wait+reactionTime)
	default:
		s.finish(result)
	}
	return true
}

func (s *State) despair() {
	if !s.call.retrying || s.call.outcome != "" {
		s.giveUp("a request that times out while the coordinator's record waits for a follower is not modelled")
	}
	s.finish(concurrent)
}
