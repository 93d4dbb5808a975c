package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Partition is one partition: the controller's record of it, and each replica's own state.
type Partition struct {
	ID scenario.Partition
	// Placement is replaced on each change, so a replica's view is current exactly if it is this pointer.
	Placement *Placement
	// Replicas also holds dropped replicas whose brokers have not heard of it yet.
	Replicas []Replica
	// Changes are the states committed since the caller last cleared it.
	Changes []trace.PartitionState
	// Result is the outcome of the latest request; empty while it is pending.
	Result scenario.Result
	// Inexact is set once a load, a coordinator or an outsider may have written. Offsets then only order the batches.
	Inexact bool
	// UncleanEpoch is the leader epoch that the latest unclean election began; 0 before the first.
	UncleanEpoch int32

	// transacted is set once a scripted producer's batch may be in some replica's log.
	transacted bool
	// turns counts the scripted writes that were aimed at it.
	turns int32
	Cleanup
	// syncsAtWill is set once more of a log may be synced than its replica knows.
	syncsAtWill bool
	// unassigned holds the brokers with several disks to which a move has given a replica.
	unassigned []NodeID

	write   pendingWrite
	request *Request
	// mayLeave and mayJoin are replicas for which the leader's proposal may still be on its way.
	mayLeave, mayJoin []NodeID
}

// Replica is one broker's copy of a partition.
type Replica struct {
	Node NodeID
	// Log is never changed in place.
	Log []Batch
	// HW is a range because a killed broker reloads an older checkpoint.
	HW scenario.Range

	// Start is a range for the same reason, and because retention acts in its own time.
	Start scenario.Range
	// synced counts the batches that are sure to survive a power cut, and flushes is set while each append is synced.
	synced  int
	flushes bool
	// offline is set while its disk has failed, unreported until the controller knows that, and dropped once it has left the assignment since.
	// unplaced is set while the controller knows no sound directory for it.
	offline, unreported, dropped, unplaced bool
	// assigning is set while the broker may be telling the controller the disk of a replica that a move has given it.
	assigning bool
	// reopened is set once its broker has ended since the failure.
	reopened bool
	// fileless is set until its broker has made a folder for it: from its assignment, a wipe or a blank volume on.
	fileless bool
	// view and minISR are what the broker last learnt from the controller; view is nil while it is down.
	view   *Placement
	minISR int
	// refused is the record of the partition that the broker failed to take up.
	refused *Placement
	// epochStart and followers are kept while it leads in its own view.
	epochStart int64
	followers  []follower
	// trailing is since when it has been behind on a slow or throttled link, and lacked how many bytes it lacked then.
	trailing stamp
	lacked   int64
	// emptyEpoch is set if it has begun an epoch as the leader and appended nothing in it, which its next leader has it truncate.
	// missedHW is set if it has truncated and copied nothing since, so that it may lack the leader's high watermark.
	emptyEpoch, missedHW bool
	// lostEpoch is set once a move between disks has taken that empty epoch from its cache, until it begins another.
	lostEpoch bool
	// unread is a write that reached the broker's socket while it was paused.
	unread *unreadWrite
}

// follower is what a leader knows of another replica.
type follower struct {
	node NodeID
	// leo is the offset of its last fetch, or -1 before the first.
	leo int64
	// silent is since when it has not been fetching at the log end, and behind since when leo has differed from the leader's.
	silent, behind stamp
	// ends is how often its broker's process had ended by that fetch.
	ends int
}

// Replica returns a broker's replica, or nil.
func (p *Partition) Replica(id NodeID) *Replica {
	for i := range p.Replicas {
		if p.Replicas[i].Node == id {
			return &p.Replicas[i]
		}
	}
	return nil
}

// Leads reports whether the replica is the leader in its broker's own view.
func (r *Replica) Leads() bool { return r.view != nil && r.view.Leader == r.Node }

// Believes returns the leader in the broker's own view, if it has one.
func (r *Replica) Believes() (leader NodeID, ok bool) {
	if r.view == nil {
		return none, false
	}
	return r.view.Leader, true
}

func (r *Replica) follower(id NodeID) *follower {
	for i := range r.followers {
		if r.followers[i].node == id {
			return &r.followers[i]
		}
	}
	return nil
}

// Leader returns the replica that the controller has chosen, if its broker serves as the leader.
func (s *State) Leader(p *Partition) *Replica {
	if r := p.Replica(p.Placement.Leader); r != nil && r.Leads() && s.Node(r.Node).Serving() {
		return r
	}
	return nil
}

// Lagging returns the most followers that one leader may be about to evict. Moves has a move for every subset of them.
func (s *State) Lagging() int {
	most := 0
	for i := range s.Partitions {
		p, count := &s.Partitions[i], 0
		if leader := p.Replica(p.Placement.Leader); leader != nil {
			for _, f := range leader.followers {
				if (f.behind.set || f.silent.set && s.mayGetRecords(p) || s.erratic(p, leader, f.node)) && slices.Contains(leader.view.ISR, f.node) {
					count++
				}
			}
		}
		most = max(most, count, len(p.mayLeave))
	}
	return most
}

// AddPartition follows a new partition with the given replicas.
func (s *State) AddPartition(id scenario.Partition, replicas []NodeID) *Partition {
	if s.recent = s.Topic(id.Topic); id.Index == 0 || s.recent == nil {
		s.SetFirstReplicas(id.Topic, len(replicas))
	}
	s.Partitions = append(s.Partitions, Partition{ID: id, Inexact: s.Unforeseen(id), write: pendingWrite{via: none}})
	p := &s.Partitions[len(s.Partitions)-1]
	s.checkNewPartition(p, replicas)
	placement := s.controllerFor(p).Create(replicas)
	p.Placement, p.Changes = &placement, []trace.PartitionState{placement.PartitionState}
	s.note(BornWithActiveISR, p, "It starts with %s.", placement)
	s.replicate(p)
	return p
}

// SetFirstReplicas records the replica count of a topic's partition 0, which this state need not follow.
func (s *State) SetFirstReplicas(topic string, count int) {
	if t := s.Topic(topic); t == nil || t.FirstReplicas != count {
		s.editTopic(topic, func(t *Topic) { t.FirstReplicas = count })
	}
}

// commit makes a decision of the controller the partition's placement.
func (s *State) commit(p *Partition, d Decision) {
	old := p.Placement
	visible := !d.Equal(old.PartitionState)
	if !visible && d.LastKnown == old.LastKnown {
		return
	}
	p.Placement, p.mayLeave, p.mayJoin = &d.Placement, nil, nil
	for _, id := range d.Replicas {
		if r := p.Replica(id); r != nil && slices.Contains(p.unassigned, id) && !slices.Equal(old.Replicas, d.Replicas) {
			r.assigning = true
		}
		if !slices.Contains(old.Replicas, id) && s.Node(id).Disks > 1 {
			p.unassigned = sorted(append(slices.Clip(p.unassigned), id))
		}
	}
	if d.Unclean {
		p.UncleanEpoch = d.Epoch
	}
	if visible {
		p.Changes = append(slices.Clip(p.Changes), d.PartitionState)
	}
	if s.Explain {
		s.explain(p, old, d)
	}
}

func (s *State) explain(p *Partition, old *Placement, d Decision) {
	isr, leader := trace.List(d.ISR), d.Leader
	missing := trace.List(without(without(d.Replicas, d.Removing...), d.ISR...))
	say := func(rule Rule, format string, args ...any) {
		if d.Because.Has(rule) {
			s.note(rule, p, format, args...)
		}
	}
	say(ReassignStart, "The replicas become %s.", trace.List(d.Replicas))
	say(ReassignCancel, "The move is called off, and the replicas are %s.", trace.List(d.Replicas))
	if !d.Because.Has(LastMemberStays) {
		say(LeaveISR, "The controller takes %s out of the ISR, which leaves %s.", trace.List(without(old.ISR, d.ISR...)), isr)
	}
	say(LastMemberStays, "The last ISR member stays listed: %s.", isr)
	say(UncleanRestart, "The broker did not shut down in order, so it is no longer eligible. The ELR is %s.", trace.List(d.ELR))
	say(ELRMembership, "The ISR is below min ISR, so %s remain eligible to lead.", trace.List(d.ELR))
	say(MinISRClearsELR, "Writing min ISR forgets the eligible replicas and the last known leader.")
	say(ReassignNeedsAdded, "The move finishes, with replicas %s.", trace.List(d.Replicas))
	say(ReassignNeedsAll, "The move waits for %s: every target replica must be in the ISR.", missing)
	say(ShrinkNeedsAll, "The move lowers the replication factor, so it waits for %s.", missing)
	say(ReassignBumpsEpoch, "A replica is dropped, so the leader epoch rises to %d.", d.Epoch)
	if leader == none {
		say(CleanElection, "No active replica is known to hold every committed record, so there is no leader.")
		return
	}
	say(CleanElection, "Broker %d, the first active ISR member, leads in epoch %d.", leader, d.Epoch)
	say(PreferredElection, "Broker %d, the preferred replica, leads in epoch %d.", leader, d.Epoch)
	say(ELRElection, "The ISR is empty, so broker %d is elected from the ELR.", leader)
	say(LastKnownLeader, "No replica is eligible, so broker %d, the last known leader, is elected with whatever it holds.", leader)
	say(FencedLastKnownLeader, "Broker %d, the last known leader, is elected although it is fenced.", leader)
	say(UncleanSetting, "Unclean election is enabled, so broker %d leads from outside the ISR, with whatever it holds.", leader)
	say(UncleanOnRequest, "Broker %d is elected from outside the ISR, with whatever it holds.", leader)
}
