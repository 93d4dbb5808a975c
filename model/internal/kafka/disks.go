package kafka

import (
	"slices"

	"highwater/model/scenario"
)

// Offline reports whether the replica is on a disk that has failed.
func (r *Replica) Offline() bool { return r.offline }

// SoundDisks counts the broker's disks that have not failed.
func (n *Node) SoundDisks() int { return max(n.Disks, 1) - len(n.Failed) }

// FailDisk fails a disk of a broker that is up. Its number is 0 if it is not known.
func (s *State) FailDisk(id NodeID, disk int, holds func(scenario.Partition) bool) {
	s.rememberProposals()
	n := s.Node(id)
	if n.Failed = append(slices.Clip(n.Failed), disk); !n.Rules.Has(FailedDisk) {
		return
	}
	if n.SoundDisks() == 0 {
		s.note(FailedDisk, nil, "Broker %d has no disk left, and halts.", id)
	} else if !n.Healthy() {
		s.giveUp("a disk that fails while its broker cannot tell the controller is not modelled")
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		if r := p.Replica(id); r != nil && !r.offline && holds(p.ID) {
			if n.SoundDisks() > 0 {
				s.checkAssigned(p, id)
			}
			r.offline, r.unreported = true, n.SoundDisks() > 0
			r.view, r.followers, r.trailing, r.unread = nil, nil, stamp{}, nil
		}
	}
	s.react()
}

// Replace gives a node that is down a blank disk, or with 0 a whole blank volume.
func (s *State) Replace(id NodeID, disk int, holds func(scenario.Partition) bool) {
	n := s.Node(id)
	n.Failed = slices.DeleteFunc(slices.Clone(n.Failed), func(failed int) bool { return disk == 0 || failed == disk })
	if n.clean, n.newVolume = false, true; len(n.Failed) > 0 {
		s.giveUp("the replacement of one disk while another has failed is not modelled")
	}
	if n.Controller && (disk == 0 || n.Disks == 0) {
		n.blankVoter = s.dynamic == nil || slices.Contains(s.dynamic, id)
	}
	if disk == 0 || n.Disks == 0 {
		s.forgetStrays(id)
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		if r := p.Replica(id); r != nil && holds(p.ID) && n.Rules.Has(BlankVolume) {
			s.note(BlankVolume, nil, "Broker %d gets a blank volume.", id)
			s.checkAssigned(p, id)
			*r = Replica{Node: id, fileless: true, unplaced: r.unplaced}
		}
	}
	s.react()
}

// checkAssigned gives up on the loss of a replica whose disk the controller may not know. A broker reports that of a replica
// from a move only when it restarts, or when the partition's directories next change (TopicDelta.localChanges).
func (s *State) checkAssigned(p *Partition, id NodeID) {
	if slices.Contains(p.unassigned, id) {
		s.giveUp("the loss of a disk with a replica that a move has put on a broker with several is not modelled")
	}
}

// registerDirectories is what a broker's registration tells the controller of its disks.
func (s *State) registerDirectories(p *Partition, n *Node) {
	if r := p.Replica(n.ID); r != nil && s.features[scenario.MetadataFeature] >= knowsDirectories {
		r.unplaced, r.unreported = r.unplaced || r.offline || n.newVolume && len(r.Log) == 0, false
	}
}

// electable returns the controller's test of who may lead a partition.
func (s *State) electable(p *Partition, rules Rules) func(NodeID) bool {
	if !rules.Has(DirectoryNeeded) || !slices.ContainsFunc(p.Replicas, func(r Replica) bool { return r.unplaced }) {
		return s.active
	}
	return func(id NodeID) bool {
		r := p.Replica(id)
		if s.active(id) && r != nil && r.unplaced {
			s.note(DirectoryNeeded, p, "The controller knows no sound disk for broker %d's replica, so it cannot lead.", id)
			return false
		}
		return s.active(id)
	}
}

// diskMoves are a broker's reports on where its replica is.
func (s *State) diskMoves(moves []Move, p *Partition, r *Replica) []Move {
	switch {
	case r.assigning && !r.unreported && !r.unplaced && s.Node(r.Node).Heartbeating() && s.touchChanges(p):
		return append(moves, Move{Kind: PlaceReplica, Node: r.Node, When: s.Now.After(0, slowestBoot), Pace: Gradual, Optional: true})
	case !r.unreported && (!r.unplaced || r.offline) || !s.Node(r.Node).Heartbeating():
		return moves
	case r.unreported:
		return append(moves, Move{Kind: ReportDisk, Node: r.Node, When: s.Now.After(0, slowestExit)})
	}
	return append(moves, Move{Kind: PlaceReplica, Node: r.Node, When: s.Now.After(0, slowestBoot), Pace: Gradual})
}

// touchChanges reports whether the controller would change a partition just by looking at it.
func (s *State) touchChanges(p *Partition) bool {
	return !s.controllerFor(p).Touch(*p.Placement).Equal(p.Placement.PartitionState)
}

func (s *State) reportDisk(p *Partition, r *Replica) {
	s.note(FailedDisk, p, "Broker %d reports that the replica's disk has failed.", r.Node)
	r.unreported, r.unplaced = false, true
	s.commit(p, s.controllerFor(p).Drop(*p.Placement, r.Node))
}

func (s *State) placeReplica(p *Partition, r *Replica) {
	// The controller still goes by the old directory (handleAssignReplicasToDirs), so this cannot elect the replica itself.
	s.commit(p, s.controllerFor(p).Touch(*p.Placement))
	r.unplaced, r.assigning = false, false
}

// checkOffline gives up where a replica on a failed disk has been taken from its broker and given back.
func (s *State) checkOffline(p *Partition, r *Replica) {
	assigned := slices.Contains(p.Placement.Replicas, r.Node)
	if r.dropped && assigned {
		s.giveUp("a replica that is given back to the broker on whose failed disk it was is not modelled")
	}
	r.dropped = r.dropped || !assigned
}

// MoveDisk moves a broker's replica to another disk, and returns the outcome. The copy has the same records, and may not be synced.
func (s *State) MoveDisk(p *Partition, id NodeID, awaited bool) scenario.Result {
	n, r := s.Node(id), p.Replica(id)
	switch {
	case !awaited:
		s.giveUp("a move between disks that is still under way at the end of its step is not modelled")
	case r == nil || !n.Healthy() || n.misdirected || len(n.Failed) > 0 || s.Leader(p) == nil || p.Placement.Reassigning() || !slices.Contains(p.Placement.ISR, id):
		s.giveUp("a move between disks is modelled only on a sound broker, for a replica in the ISR of a partition that has a leader and is not being reassigned")
	case p.Cleaned() || r.HW.Min < r.LEO():
		s.giveUp("a move between disks is not modelled for a log that is being cleaned, or has records above its high watermark")
	default:
		r.synced, r.lostEpoch, p.syncsAtWill = 0, r.emptyEpoch, true
		s.appended(r)
		return scenario.ResultOK
	}
	return ""
}

// DamageGap says why the model has no word on a partition once a file is spoiled, or is empty. A broker makes
// a missing index again as it starts (LogLoader.loadSegmentFiles). A file that it cannot read may take a whole disk offline.
func DamageGap(d scenario.Damage, broker NodeID, p scenario.Partition, replicas []NodeID) string {
	deleted := d.How == scenario.DeleteFile
	if deleted && (d.File == scenario.OffsetIndexFile || d.File == scenario.TimeIndexFile || p != d.Partition) || !slices.Contains(replicas, broker) {
		return ""
	}
	return "what a broker makes of a spoiled " + string(d.File) + " file is not modelled"
}
