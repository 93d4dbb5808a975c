package kafka

import (
	"cmp"
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// coordination is what the transaction coordinators hold beyond their logs. Its slices and its map are never changed in place.
type coordination struct {
	// transacting is set once there is a scripted producer.
	transacting bool
	call        *call
	// appends are the records and markers that wait for a high watermark.
	appends []pendingAppend
	// marked lists the markers that the present coordinators have had appended for transactions that are not complete.
	marked    []marker
	deadlines []deadline
	// timeouts has what the latest producer with each id has asked for.
	timeouts map[string]time.Duration
}

type marker struct {
	id        string
	partition scenario.Partition
}

// pendingAppend is a marker, or in the coordinator's own partition a record, that a leader has appended.
type pendingAppend struct {
	marker
	node  NodeID
	epoch int32
	end   int64
}

// deadline is when an open transaction's time is up. Short is set if the scenario has chosen that time.
type deadline struct {
	id string
	Window
	short bool
}

// Introduce tells the state of a scripted producer that it may come to take up from an observation.
func (s *State) Introduce(id string, timeout time.Duration) {
	timeouts := map[string]time.Duration{id: timeout}
	for known, earlier := range s.timeouts {
		timeouts[known] = min(earlier, cmp.Or(timeouts[known], earlier))
	}
	s.timeouts = timeouts
}

// Timed reports whether a transaction may time out in the course of the scenario.
func (s *State) Timed() bool {
	return slices.ContainsFunc(s.deadlines, func(d deadline) bool { return d.short })
}

// coordinate lets coordinators and the scripted producer do what takes no time.
func (s *State) coordinate() {
	if !s.transacting {
		return
	}
	for s.completeAppends(); s.call != nil && s.Unmodelled == "" && s.advanceCall(); {
		s.completeAppends()
	}
	for i := range s.Partitions {
		if p := &s.Partitions[i]; p.ID.Topic == scenario.TransactionsTopic {
			s.watchCoordinator(p)
		}
	}
}

// markerTimeout is request.timeout.ms, after which a coordinator sends a marker again.
const markerTimeout = 30 * time.Second

// timeout is how long it may wait at its leader. A record has its transaction's own (TransactionStateManager.appendTransactionToLog).
func (a pendingAppend) timeout(leader *Replica) time.Duration {
	if a.partition.Topic == scenario.TransactionsTopic {
		return entriesOf(leader).transaction(a.id).timeout
	}
	return markerTimeout
}

func (s *State) completeAppends() {
	s.appends = slices.DeleteFunc(slices.Clone(s.appends), func(a pendingAppend) bool {
		r, n := s.Partition(a.partition).Replica(a.node), s.Node(a.node)
		switch {
		case r == nil || !r.Leads() || r.view.Epoch != a.epoch || !n.Serving():
			s.giveUp("a change of leader while a coordinator's record or marker is being replicated is not modelled")
		case s.underMinISR(r) && n.Rules.Has(CoordinatorNeedsMinISR):
			s.giveUp("an ISR that falls below min ISR while a coordinator's record or marker is being replicated is not modelled")
		case r.HW.Min >= a.end:
			return true
		case n.Timers.Lag*3/2 >= a.timeout(r):
			s.giveUp("a coordinator's record or marker that may wait for as long as its own timeout is not modelled")
		}
		return false
	})
}

// Pause marks the end of a step. What a coordinator has appended must be replicated by then, or its answers are not predicted.
func (s *State) Pause() {
	if len(s.appends) > 0 {
		s.giveUp("a step that ends while a coordinator's record or marker waits for a follower is not modelled")
	}
}

func (s *State) appending(id string, p scenario.Partition) bool {
	return slices.ContainsFunc(s.appends, func(a pendingAppend) bool { return a.marker == marker{id, p} })
}

func (s *State) await(id string, p *Partition, leader *Replica) {
	s.appends = append(slices.Clip(s.appends), pendingAppend{marker{id, p.ID}, leader.Node, leader.view.Epoch, leader.LEO()})
}

// store has the coordinator's log take a transaction's next state, and reports whether it did.
func (s *State) store(log *Partition, leader *Replica, t transaction) bool {
	before := entriesOf(leader).transaction(t.ID)
	if !s.record(log, leader, entriesOf(leader).withTransaction(t)) {
		return false
	}
	if s.await(t.ID, log, leader); t.State == trace.Ongoing && before.State == trace.Ongoing {
		return true
	}
	s.deadlines = slices.DeleteFunc(slices.Clone(s.deadlines), func(d deadline) bool { return d.id == t.ID })
	if t.State == trace.Ongoing {
		s.deadlines = append(s.deadlines, deadline{t.ID, s.Now.After(t.timeout, t.timeout), t.timeout < scenario.DefaultTransactionTimeout})
	}
	return true
}

// load is a broker taking up the transactions of a partition that it leads. Again is set if it has been their coordinator until now.
func (s *State) load(log *Partition, leader *Replica, elected, again bool) {
	rule := MarkersResent
	if !elected {
		rule = CoordinatorReloads
	}
	for _, t := range entriesOf(leader).transactions {
		if slices.ContainsFunc(s.appends, func(a pendingAppend) bool { return a.id == t.ID }) {
			s.giveUp("a coordinator that starts over while its record or marker is being replicated is not modelled")
		}
		// The answer to a marker from before the load cancels the work of the load as well (TransactionMarkerChannelManager.removeMarkersForTxnId).
		if again && t.State.Prepared() && !s.Node(leader.Node).Kafka.AtLeast(3, 8) && slices.ContainsFunc(s.unmarked(t), s.hasLeader) {
			s.giveUp("before 3.8, a coordinator that starts over while a marker is on its way may never complete the transaction (KAFKA-16352), and whether it does is not modelled")
		}
		// A marker that waits for a leader is taken out of its queue and put back all the time (generateRequests), so the load
		// may fail to remove it. That partition then gets one marker or two.
		for _, id := range s.unmarked(t) {
			if p := s.Partition(id); again && t.State.Prepared() && p != nil && !s.hasLeader(id) {
				p.Inexact = true
			}
		}
		if t.State.Prepared() && s.Node(leader.Node).Rules.Has(rule) {
			s.note(rule, log, "Broker %d finds in its log that the transaction of %s is decided, and sends all its markers.", leader.Node, t.ID)
		}
		if s.Node(leader.Node).Rules.Has(MarkersResent) {
			s.forgetMarkers(t.ID)
		}
	}
	// A timeout that has passed meanwhile is noticed only from now on.
	s.deadlines = slices.Clone(s.deadlines)
	for i := range s.deadlines {
		s.deadlines[i].Max = max(s.deadlines[i].Max, s.Now.Max)
	}
}

func (s *State) hasLeader(id scenario.Partition) bool {
	p := s.Partition(id)
	return p != nil && p.Placement.Leader != none
}

func (s *State) forgetMarkers(id string) {
	s.marked = slices.DeleteFunc(slices.Clone(s.marked), func(m marker) bool { return m.id == id })
}

// unmarked returns the partitions of a transaction that have not been given a marker by its present coordinator.
func (s *State) unmarked(t transaction) []scenario.Partition {
	return slices.DeleteFunc(slices.Clone(t.Partitions), func(p scenario.Partition) bool { return slices.Contains(s.marked, marker{t.ID, p}) })
}

// takesMarker returns the leader that would append a marker now, or nil.
func (s *State) takesMarker(id scenario.Partition) *Replica {
	if p := s.Partition(id); p != nil {
		if leader := s.Leader(p); leader != nil && !s.underMinISR(leader) {
			return leader
		}
	}
	return nil
}

// watchCoordinator gives up where a coordinator has work to do, and it is not known whether or when that gets through.
func (s *State) watchCoordinator(log *Partition) {
	leader := log.Replica(log.Placement.Leader)
	if leader == nil || !leader.Leads() {
		return
	}
	s.checkCoordinator(leader)
	for _, t := range entriesOf(leader).transactions {
		timed := t.State == trace.Ongoing && t.timeout < scenario.DefaultTransactionTimeout
		switch {
		case !timed && !t.State.Prepared():
		case !s.Node(leader.Node).connected:
			s.giveUp("a coordinator that is paused or cut off while it has markers to write or a timeout to watch is not modelled")
		case timed && (s.underMinISR(leader) || !slices.ContainsFunc(s.deadlines, func(d deadline) bool { return d.id == t.ID })):
			s.giveUp("the timeout of a transaction is not modelled while its coordinator's log is below min ISR, or after that has lost records")
		case !timed:
			for _, id := range s.unmarked(t) {
				s.watchMarker(leader.Node, s.Partition(id))
			}
		}
	}
}

func (s *State) watchMarker(coordinator NodeID, p *Partition) {
	if p == nil {
		s.giveUp("a marker for a partition that the model does not follow is not modelled")
	} else if n := s.Node(p.Placement.Leader); n != nil && n.Process != verdict.Down && n.Process != verdict.Starting && !s.talks(coordinator, n.ID) {
		s.giveUp("a marker for a leader that is paused, cut off or behind a faulty link is not modelled")
	}
}

// talks reports whether two brokers have the same metadata, and a request from one gets to the other at once.
func (s *State) talks(from, to NodeID) bool {
	link := s.Faults.On(from, to, scenario.ReplicationTraffic)
	return s.Node(from).connected && s.Node(to).connected && !link.Cut() && !link.Sluggish()
}

// coordinatorMoves adds what the leader of a partition does as a transaction coordinator.
func (s *State) coordinatorMoves(moves []Move, log *Partition) []Move {
	if !s.transacting || log.ID.Topic != scenario.TransactionsTopic || s.Leader(log) == nil {
		return moves
	}
	leader, progress := s.Leader(log), false
	for _, t := range entriesOf(leader).transactions {
		first := len(moves)
		if !s.appending(t.ID, log.ID) {
			moves = s.transactionMoves(moves, leader, t)
		}
		progress = progress || s.call != nil && s.call.ID == t.ID && len(moves) > first && t.State.Prepared()
	}
	if c := s.call; c != nil && !c.writing && !progress && s.CoordinatorOf(log.ID.Topic, c.ID) == log.ID {
		moves = append(moves, Move{Kind: Despair, When: c.deadline})
	}
	return moves
}

func (s *State) transactionMoves(moves []Move, leader *Replica, t transaction) []Move {
	n := s.Node(leader.Node)
	if i := slices.IndexFunc(s.deadlines, func(d deadline) bool { return d.id == t.ID }); i >= 0 && t.State == trace.Ongoing && n.Rules.Has(TransactionTimeout) {
		check := n.Static.duration("transaction.abort.timed.out.transaction.cleanup.interval.ms", 10*time.Second)
		return append(moves, Move{Kind: Expire, Transaction: t.ID, When: s.deadlines[i].After(0, check+reactionTime), Pace: Unawaited})
	}
	if !t.State.Prepared() {
		return moves
	}
	left := s.unmarked(t)
	var brokers []NodeID
	for _, p := range left {
		if to := s.takesMarker(p); to != nil {
			brokers = append(brokers, to.Node)
		} else if s.skips(leader, p) {
			brokers = append(brokers, none)
		}
	}
	for _, id := range sorted(brokers) {
		moves = append(moves, Move{Kind: Mark, Transaction: t.ID, Node: id, When: s.soon()})
	}
	if len(left) == 0 && !slices.ContainsFunc(s.appends, func(a pendingAppend) bool { return a.id == t.ID }) && !s.underMinISR(leader) {
		moves = append(moves, Move{Kind: Complete, Transaction: t.ID, When: s.soon()})
	}
	return moves
}

// skips reports whether a coordinator would give up on a partition's marker now.
func (s *State) skips(coordinator *Replica, id scenario.Partition) bool {
	p := s.Partition(id)
	return p != nil && p.Placement.Leader == none && s.Node(coordinator.Node).Rules.Has(MarkerSkipped)
}

// mark is one WriteTxnMarkers request, or with no broker the coordinator dropping the markers that have nowhere to go.
func (s *State) mark(log *Partition, id string, to NodeID) {
	t := entriesOf(s.Leader(log)).transaction(id)
	by := origin{producer: int32(t.Producer), epoch: t.Epoch, ends: true, commits: t.State == trace.PrepareCommit}
	for _, partition := range s.unmarked(t) {
		p, leader := s.Partition(partition), s.takesMarker(partition)
		if to == none && s.skips(s.Leader(log), partition) {
			s.note(MarkerSkipped, p, "The partition has no leader, so the coordinator leaves out the %s marker of %s for good.", by.marker(), id)
			s.marked = append(slices.Clip(s.marked), marker{id, partition})
		}
		if leader == nil || leader.Node != to {
			continue
		}
		if leader.producerState(by.producer).epoch > by.epoch {
			s.giveUp("a marker whose epoch is below that of its producer's last batch is not modelled")
		}
		s.note(PrepareThenMarkers, p, "Broker %d appends the %s marker of %s.", to, by.marker(), id)
		batch := Batch{End: 1, Bytes: 1, by: by}
		if partition.Topic == scenario.OffsetsTopic {
			batch.entries = entriesOf(leader).withMarker(t.Producer, by.commits)
		}
		s.append(p, leader, batch)
		s.marked = append(slices.Clip(s.marked), marker{id, partition})
		s.await(id, p, leader)
		s.replicate(p)
	}
}

func (s *State) complete(log *Partition, id string) {
	t := entriesOf(s.Leader(log)).transaction(id)
	_, state := endStates(t.State == trace.PrepareCommit)
	s.store(log, s.Leader(log), *t.moved(state, 0))
	s.forgetMarkers(id)
}

func (s *State) expire(log *Partition, id string) {
	s.note(TransactionTimeout, log, "The transaction of %s has timed out, so the coordinator aborts it in a higher epoch.", id)
	if !s.store(log, s.Leader(log), *entriesOf(s.Leader(log)).transaction(id).moved(trace.PrepareAbort, 1)) {
		s.giveUp("a timeout while the coordinator's log is below min ISR is not modelled")
	}
}

// Transaction returns what the coordinator of an id says of it, and whether the model knows that.
func (s *State) Transaction(id string) (trace.TransactionProbe, bool) {
	log := s.Partition(s.CoordinatorOf(scenario.TransactionsTopic, id))
	if log == nil {
		return trace.TransactionProbe{}, false
	}
	leader := s.Leader(log)
	if leader == nil {
		return trace.TransactionProbe{ID: id, Result: scenario.ResultNoLeader}, true
	}
	t := entriesOf(leader).transaction(id)
	if t.State.Prepared() {
		t.Partitions = s.unmarked(t)
	}
	return t.TransactionProbe, s.Node(leader.Node).Healthy() && !entriesOf(leader).forgotten
}
