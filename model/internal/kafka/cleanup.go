package kafka

import (
	"math"
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Cleanup is what may have been taken from a partition's logs. A replica's Log keeps all of it, since no offset changes.
type Cleanup struct {
	// Expires is set once retention may act, and Compacted once the cleaner may. TombstonesExpire lets it remove those too.
	Expires, Compacted, TombstonesExpire bool
	// Trimmed is set once records have been deleted on request.
	Trimmed bool
	// MayDisagree is set once a replica with records has lacked a tombstone that may expire.
	MayDisagree bool
	// keyed is set once a record has been given a key, and tombstoneEnd is the offset after the latest tombstone.
	keyed        bool
	tombstoneEnd int64
}

// Cleaned reports whether a replica's files may lack some of its log.
func (c Cleanup) Cleaned() bool { return c.Expires || c.Trimmed || c.Thinned() }

// Thinned reports whether compaction may have removed a scripted record.
func (c Cleanup) Thinned() bool { return c.Compacted && c.keyed }

// heedStorage takes in the settings under which a broker keeps its replica.
func (s *State) heedStorage(p *Partition, r *Replica, topic *Topic, n *Node) {
	settings := s.storageOf(topic, n)
	r.flushes = settings.flushMessages == 1
	p.syncsAtWill = p.syncsAtWill || settings.syncsAtWill || settings.expires() || !r.flushes && settings.flushMessages < math.MaxInt32
	p.TombstonesExpire = p.TombstonesExpire || settings.tombstoneMs < hourMs && n.Rules.Has(TombstoneExpiry)
	if scenario.Internal(p.ID.Topic) {
		s.heedCoordinatorStorage(p, settings, n)
		return
	}
	p.Expires = p.Expires || settings.expires() && n.Rules.Has(Retention)
	p.Compacted = p.Compacted || settings.compacts() && n.Rules.Has(Compaction)
}

// heedCoordinatorStorage is heedStorage for a coordinator's log. The model knows only its latest state, which compaction keeps
// and retention does not. The cleaner leaves the last segment alone, and scripted steps write too little to fill one.
func (s *State) heedCoordinatorStorage(p *Partition, settings storage, n *Node) {
	mayRoll := settings.syncsAtWill || s.Open || len(s.groupLoads) > 0
	p.Compacted = p.Compacted || settings.compacts() && mayRoll && n.Rules.Has(Compaction)
	if settings.expires() {
		s.giveUp("retention in a coordinator's log is not modelled: the next coordinator may not find what this one knows")
	}
}

// watchCleanup widens what retention and compaction may have done by now.
func (s *State) watchCleanup(p *Partition) {
	defer s.watchTransactions(p)
	if !p.Expires && !p.Thinned() {
		return
	}
	leader := s.Leader(p)
	for i := range p.Replicas {
		r := &p.Replicas[i]
		if p.Expires && r.Start.Max < r.HW.Max {
			s.note(Retention, p, "Retention may delete what is below the high watermark at any time.")
			r.Start.Max = r.HW.Max
		}
		if leader != nil && p.Compacted && p.TombstonesExpire && !p.MayDisagree && len(r.Log) > 0 && r.offsetOf(shared(r.Log, leader.Log)) < min(p.tombstoneEnd, leader.LEO()) {
			s.note(TombstoneExpiry, p, "Broker %d lacks a tombstone. If that expires first, broker %[1]d keeps the key's old value for good.", r.Node)
			p.MayDisagree = true
		}
	}
}

// watchTransactions gives up where cleaning may have taken more of a transaction than records that it has committed.
func (s *State) watchTransactions(p *Partition) {
	if !p.transacted || !p.Compacted && !p.Cleaned() {
		return
	}
	for i := range p.Replicas {
		r := &p.Replicas[i]
		aborted := slices.ContainsFunc(r.Log, func(batch Batch) bool { return batch.by.ends && !batch.by.commits })
		switch {
		case p.Compacted && (aborted || p.TombstonesExpire):
			s.giveUp("a compacted log is not modelled once a scripted transaction in it is aborted, or if its markers may expire")
		case s.LSO(p, r, *scenario.Exactly(r.LEO())).Min < r.Start.Max:
			s.giveUp("a scripted transaction that is open while its first records may have been deleted is not modelled")
		}
	}
}

// noteKey takes in a batch that a leader appends.
func (s *State) noteKey(p *Partition, batch Batch) {
	if p.keyed = p.keyed || batch.key != 0; batch.tombstone {
		p.tombstoneEnd = batch.End
	}
	if batch.key != 0 && p.Compacted {
		s.note(Compaction, p, "Each replica may now remove the earlier records with this key, in its own time.")
	}
}

func keyOf(write scenario.Produce) Digest {
	if write.Key == "" {
		return 0
	}
	return Digest(0).WithText(write.Key)
}

// takeStart gives a follower its leader's log start. Unless sure is set, it may not have heard yet.
func (s *State) takeStart(p *Partition, leader, r *Replica, sure bool) {
	if leader.Start.Max == 0 || !s.Node(r.Node).Rules.Has(FollowerTakesStart) {
		return
	}
	if r.Start.Max < min(leader.Start.Min, r.LEO()) {
		s.note(FollowerTakesStart, p, "Broker %d moves the start of its log to the leader's.", r.Node)
	}
	if r.Start.Max = max(r.Start.Max, min(leader.Start.Max, r.LEO())); sure {
		r.Start.Min = max(r.Start.Min, min(leader.Start.Min, r.LEO()))
	}
}

// Delete asks a broker, or scenario.NoLeader, to delete the records before an offset. Partition.Result gets the outcome, now or after a TimeOut.
func (s *State) Delete(p *Partition, via NodeID, before int64, timeout time.Duration) {
	s.rememberProposals()
	n, leader := s.Node(via), s.Leader(p)
	switch p.Result = ""; {
	case n == nil:
		p.Result = scenario.ResultNoLeader
	case n.Process == verdict.Down:
		p.Result = scenario.ResultNoReply
	case leader == nil || leader.Node != via || !n.Healthy() || p.Inexact:
		s.giveUp("a deletion of records is not modelled at a leader that is paused or cut off, or in a log that others write to")
	case s.storageOf(s.Topic(p.ID.Topic), n).compacts() && !s.storageOf(s.Topic(p.ID.Topic), n).deletes():
		s.note(DeleteRecords, p, "The topic is only compacted, so the deletion is refused.")
		p.Result = "POLICY_VIOLATION"
	case before > leader.HW.Max:
		s.note(DeleteRecords, p, "Offset %d is above the high watermark, so the deletion is refused.", before)
		p.Result = "OFFSET_OUT_OF_RANGE"
	case before > leader.HW.Min:
		s.giveUp("a deletion of records up to an offset that may be above the high watermark is not modelled")
	default:
		if n.Rules.Has(DeleteRecords) {
			s.note(DeleteRecords, p, "The leader's log starts at offset %d or later.", before)
			p.Trimmed, leader.Start = true, scenario.Range{Min: max(leader.Start.Min, before), Max: max(leader.Start.Max, before)}
		}
		if s.replicate(p); s.deletionWaits(p, leader, before) {
			p.write = pendingWrite{via: via, deadline: stamp{s.Now.After(timeout, timeout+reactionTime), true}}
		} else {
			p.Result = scenario.ResultOK
		}
	}
}

// deletionWaits reports whether a follower on an unfenced broker will not learn of a new start.
func (s *State) deletionWaits(p *Partition, leader *Replica, before int64) (waits bool) {
	for _, f := range leader.followers {
		n, r := s.Node(f.node), p.Replica(f.node)
		fetches := r != nil && s.source(p, r) == leader
		learns := fetches && (r.Start.Min >= min(before, leader.Start.Min) || !n.Rules.Has(FollowerTakesStart))
		switch {
		case n.Status != trace.Unfenced && n.Status != trace.ShuttingDown && !n.Heartbeating(), !s.Node(leader.Node).Rules.Has(DeleteWaits):
		case learns && !s.slow(p, leader, r) && n.Healthy():
		case fetches || r == nil || !n.Healthy() || n.lapsed || f.leo >= 0 && r.Start.Max >= before || f.behind.set && slices.Contains(p.Placement.ISR, f.node):
			s.giveUp("a deletion of records that waits for a slow follower, or while the cluster changes, is not modelled")
		default:
			s.note(DeleteWaits, p, "Broker %d is not fenced and does not fetch, so the deletion times out. It stands all the same.", f.node)
			waits = true
		}
	}
	return waits
}

// removable returns a test of whether compaction may have removed a batch.
func (p *Partition) removable() func(Batch) bool {
	last := map[Digest]int64{}
	for i := range p.Replicas {
		for _, batch := range p.Replicas[i].Log {
			last[batch.key] = max(last[batch.key], batch.End)
		}
	}
	return func(b Batch) bool {
		return p.Compacted && b.key != 0 && (b.End < last[b.key] || b.tombstone && p.TombstonesExpire)
	}
}

// HoldsCleaned is Holds for a log that may lack what ends at or before start, and what compaction may have removed.
func (p *Partition) HoldsCleaned(r *Replica, log []trace.Span, start int64) bool {
	removable, next := p.removable(), 0
	gone := func(batches []Batch) bool {
		return !slices.ContainsFunc(batches, func(b Batch) bool { return b.End > start && !removable(b) })
	}
	for _, span := range log {
		// The cleaner may leave the header of a batch that it has emptied.
		if span.Step == 0 && span.Marker == "" && p.Compacted && span.End() <= r.LEO() {
			continue
		}
		first, last := r.batchesBelow(span.Offset), r.batchesBelow(span.End())-1
		if span.Through == span.Step {
			span.Through = 0
		}
		if first < next || last < first || r.span(first, last) != span || !gone(r.Log[next:first]) {
			return false
		}
		next = last + 1
	}
	return gone(r.Log[next:])
}

// KeptSteps returns the scripted writes that no compaction can have removed from a replica.
func (p *Partition) KeptSteps(r *Replica) (steps []int) {
	removable := p.removable()
	for _, batch := range r.Log {
		if batch.Step != 0 && !removable(batch) {
			steps = append(steps, batch.Step)
		}
	}
	return steps
}
