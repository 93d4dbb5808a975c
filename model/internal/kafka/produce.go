package kafka

import (
	"cmp"
	"time"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

// ReplyGrace is how long past a write's own timeout its sender waits for an answer.
const ReplyGrace = time.Second

// pendingWrite is a scripted write whose sender is waiting.
type pendingWrite struct {
	via NodeID // none if there is no such write
	// end is the offset that the high watermark must reach; 0 if nothing can answer the sender.
	end      int64
	deadline stamp
	// muted is set if the broker's answer will be lost.
	muted bool
}

type unreadWrite struct {
	batch Batch // with End as its number of records
	acks  scenario.Acks
	epoch int32
}

func (p *Partition) finishWrite(result scenario.Result) {
	if p.write.muted {
		result = scenario.ResultNoReply
	}
	p.Result, p.write = result, pendingWrite{via: none}
}

// Produce sends one scripted batch to a broker, or to scenario.NoLeader. Partition.Result gets the outcome, now or after some moves.
func (s *State) Produce(p *Partition, step int, write scenario.Produce, via NodeID, timeout time.Duration) {
	s.rememberProposals()
	p.Result = ""
	p.turns++
	if via == none {
		p.Result = scenario.ResultNoLeader
		return
	}
	n, r := s.Node(via), p.Replica(via)
	if n.Process != verdict.Up && n.Process != verdict.Paused {
		p.Result = scenario.ResultNoReply
		return
	}
	link := s.Faults.On(clients, via, scenario.ClientTraffic)
	if link.RoundTrip() >= ReplyGrace/2 || link.Requests.Bandwidth > 0 || link.Responses.Bandwidth > 0 {
		s.giveUp("a write over a client link this slow is not modelled")
	}
	batch := Batch{End: int64(write.Records()), Step: step, Bytes: batchBytes(write), key: keyOf(write), tombstone: write.Tombstone, turn: p.turns}
	p.write = pendingWrite{via: via, deadline: stamp{s.Now.After(timeout, timeout+reactionTime), true}, muted: link.DropAcks}

	var result scenario.Result
	switch {
	case link.Requests.Cut:
	case n.Process == verdict.Paused:
		if r != nil && r.unread != nil {
			s.giveUp("several writes to a paused broker are not modelled")
		} else if r != nil && r.Leads() {
			r.unread = &unreadWrite{batch, write.Acks, r.view.Epoch}
		}
	default:
		if !n.connected && (r == nil || r.view == nil && !r.offline) {
			s.giveUp("a write to a broker that may never have heard of the topic is not modelled")
		}
		result = s.appendBatch(p, n, batch, write.Acks)
	}

	switch {
	case write.Acks == scenario.AcksNone && n.Rules.Has(AcksZeroIsSilent):
		s.note(AcksZeroIsSilent, p, "With acks=0 the producer hears nothing, whatever became of the write.")
		p.write.muted = false
		p.finishWrite(scenario.ResultSent)
	// A dropped acknowledgement closes the connection, whether or not responses are cut too.
	case link.Requests.Cut || link.Responses.Cut && !link.DropAcks || n.Process == verdict.Paused:
		p.write.end, p.write.muted = 0, true
		p.write.deadline.Window = p.write.deadline.After(ReplyGrace, ReplyGrace)
	case result != "":
		p.finishWrite(result)
	}
	s.replicate(p)
	s.coordinate()
}

// appendBatch is Partition.appendRecordsToLeader. It returns no result for a write that must wait.
func (s *State) appendBatch(p *Partition, n *Node, batch Batch, acks scenario.Acks) scenario.Result {
	r := p.Replica(n.ID)
	if r != nil && r.offline {
		if r.dropped || r.reopened {
			s.giveUp("a write to a broker that has restarted without the disk of its replica, or has lost that replica since, is not modelled")
		}
		s.note(FailedDisk, p, "Broker %d's replica is offline.", n.ID)
		return "KAFKA_STORAGE_ERROR"
	}
	if r == nil || !r.Leads() {
		if !n.Rules.Has(OnlyLeaderAppends) {
			return scenario.ResultOK
		}
		s.note(OnlyLeaderAppends, p, "Broker %d does not lead, so it appends nothing.", n.ID)
		return "NOT_LEADER_OR_FOLLOWER"
	}
	inSync, floor := len(r.view.ISR), n.Rules.MinISR(r.minISR, len(r.view.Replicas))
	if floor < r.minISR && acks == scenario.AcksAll {
		s.note(MinISRCap, p, "Min ISR %d is capped at the %d assigned replicas.", r.minISR, floor)
	}
	switch {
	case inSync >= floor:
	case acks == scenario.AcksAll && n.Rules.Has(RefuseBelowMinISR), acks != scenario.AcksAll && !n.Rules.Has(AcksOneIgnoresISR):
		s.note(RefuseBelowMinISR, p, "The ISR has %d and min ISR is %d, so the write is refused and nothing is appended.", inSync, floor)
		return "NOT_ENOUGH_REPLICAS"
	default:
		s.note(AcksOneIgnoresISR, p, "The ISR is below min ISR, but only acks=all asks, so the write is appended.")
	}
	excess := batch.Bytes - int64(cmp.Or(s.Topic(p.ID.Topic).Settings.maxBatch, n.Dynamic.maxBatch, s.Defaults.maxBatch, n.Static.maxBatch, defaultMaxBatch))
	if max(excess, -excess) <= batch.End*recordSlack {
		s.giveUp("a batch within a few bytes a record of the size limit is not modelled")
	}
	if excess > 0 {
		return "MESSAGE_TOO_LARGE"
	}
	if refusal := s.checkProducer(p, r, batch.by); refusal != "" {
		return refusal
	}
	if link := s.Faults.On(clients, n.ID, scenario.ClientTraffic); link.DropAcks || link.Responses.Cut {
		if !n.Rules.Has(LostReply) {
			return scenario.ResultNoReply
		}
		s.note(LostReply, p, "Broker %d appends the write, but its answer is lost.", n.ID)
	}
	s.append(p, r, batch)
	if acks != scenario.AcksAll || !n.Rules.Has(AcksAllWaits) {
		return scenario.ResultOK
	}
	p.write.end = r.LEO()
	return ""
}

// append adds a batch, whose End is its number of records, to a leader's log.
func (s *State) append(p *Partition, leader *Replica, batch Batch) {
	batch.Epoch, batch.End = leader.view.Epoch, leader.LEO()+batch.End
	leader.Log, leader.emptyEpoch, p.transacted = extended(leader.Log, batch), false, p.transacted || batch.by.producer != 0
	s.appended(leader)
	s.noteKey(p, batch)
	s.advanceHW(p, leader)
}

// completeWrite is DelayedProduce.tryComplete.
func (s *State) completeWrite(p *Partition) {
	if p.write.via == none || p.write.end == 0 {
		return
	}
	n, r := s.Node(p.write.via), p.Replica(p.write.via)
	switch {
	case r == nil || !r.Leads():
		if n.Rules.Has(DeposedWhileWaiting) {
			s.note(DeposedWhileWaiting, p, "Broker %d lost the lead while the write waited. The record may or may not survive.", n.ID)
			p.finishWrite("NOT_LEADER_OR_FOLLOWER")
		}
	case r.HW.Min < p.write.end:
	case s.underMinISR(r) && n.Rules.Has(ErrorAfterAppend):
		s.note(ErrorAfterAppend, p, "The write commits, but the ISR is below min ISR by now, so it is answered with an error.")
		p.finishWrite("NOT_ENOUGH_REPLICAS_AFTER_APPEND")
	default:
		s.note(AcksAllWaits, p, "The whole ISR has the write, so it is acknowledged.")
		p.finishWrite(scenario.ResultOK)
	}
}

func (s *State) timeOut(p *Partition) {
	if !s.Node(p.write.via).Rules.Has(ProduceTimeout) {
		p.write.muted = true
	} else if p.write.end > 0 {
		s.note(ProduceTimeout, p, "The high watermark has not passed the write by its timeout. It stays in the leader's log.")
	}
	p.finishWrite("REQUEST_TIMED_OUT")
}

// readLate lets a resumed broker take the write that waited in its socket.
func (s *State) readLate(p *Partition, r *Replica) {
	write := r.unread
	// The socket's thread races with the one that applies metadata. That leaves no trace only if a new leader has
	// the broker truncate at once.
	leader := s.source(p, r)
	if r.unread = nil; r.view.Epoch != write.epoch && (leader == nil || s.slow(p, leader, r)) {
		s.giveUp("a write that waited at a paused leader through an election is not modelled")
	}
	pending := p.write
	s.appendBatch(p, s.Node(r.Node), write.batch, write.acks)
	p.write = pending
}

// A record's framing, key and header take recordOverhead bytes, give or take recordSlack.
const batchHeader, recordOverhead, recordSlack = 61, 34, 10

func batchBytes(write scenario.Produce) int64 {
	bytes := batchHeader + int64(write.Records()*(recordOverhead+len(write.Key)))
	if write.Values == nil {
		return bytes + int64(write.Count)*int64(write.Size)
	}
	for _, value := range write.Values {
		bytes += int64(len(value))
	}
	return bytes
}
