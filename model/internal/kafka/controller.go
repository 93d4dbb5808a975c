package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// NodeID is a broker's or a controller's node.id.
type NodeID = scenario.NodeID

const none = scenario.NoLeader

// Placement is the controller's record of one partition. Its lists are never changed in place.
type Placement struct {
	trace.PartitionState
	// LastKnown is the leader at the moment when the partition lost it, under ELR; otherwise scenario.NoLeader.
	LastKnown NodeID
	// formerELR holds the brokers that were in the ELR when a write of min ISR cleared it. The controller's index
	// of ELR members goes on listing them (ReplicationControlManager.removeTopicElrs leaves brokersToElrs as it is).
	formerELR []NodeID
}

// Reassigning reports whether a reassignment is running.
func (p Placement) Reassigning() bool { return len(p.Adding)+len(p.Removing) > 0 }

// Controller decides the changes to one topic's partitions. Its methods are pure.
type Controller struct {
	Rules Rules
	ELR   bool
	// MinISR is the topic's setting, capped at partition 0's replica count.
	MinISR int
	// Unclean is unclean.leader.election.enable.
	Unclean bool
	// Active reports whether a broker is unfenced and not shutting down, after the event being handled.
	Active func(NodeID) bool
}

// Decision is a partition after the controller has handled an event.
type Decision struct {
	Placement
	// Because holds the rules that shaped it, including one that held a reassignment up.
	Because Rules
	// Unclean is set if the new leader may lack committed records.
	Unclean bool
	// Twice is set if the controller writes the record twice, so that the epoch moves on again.
	Twice bool
}

type election int

const (
	anyLeader election = iota
	preferredLeader
	uncleanBySetting
	uncleanByRequest
)

// Create returns a new partition with the given replicas.
func (c Controller) Create(replicas []NodeID) Placement {
	p := Placement{PartitionState: trace.PartitionState{Leader: none, Replicas: replicas}, LastKnown: none}
	for _, id := range replicas {
		if c.Active(id) || !c.Rules.Has(BornWithActiveISR) {
			p.ISR = append(p.ISR, id)
		}
	}
	if len(p.ISR) > 0 {
		p.Leader = p.ISR[0]
	}
	slices.Sort(p.ISR)
	return p
}

// Fence handles a broker that was fenced, or that began a controlled shutdown.
func (c Controller) Fence(p Placement, broker NodeID) Decision {
	if !slices.Contains(p.ISR, broker) || !c.Rules.Has(LeaveISR) {
		return Decision{Placement: p}
	}
	return c.build(p, withISR(p, without(p.ISR, broker)), c.automatic(), none).because(LeaveISR)
}

// Drop handles a replica whose disk has failed, or whose broker has been unregistered. Unlike Fence, it looks at the partition even if the replica is outside the ISR.
func (c Controller) Drop(p Placement, broker NodeID) Decision {
	d := c.build(p, withISR(p, without(p.ISR, broker)), c.automatic(), none)
	if slices.Contains(p.ISR, broker) {
		return d.because(LeaveISR)
	}
	return d
}

// Touch handles a change of a replica's directory.
func (c Controller) Touch(p Placement) Decision { return c.build(p, p, anyLeader, none) }

// Register handles a new process of a broker. Clean says whether the last one shut down in order.
func (c Controller) Register(p Placement, broker NodeID, clean bool) Decision {
	if clean || !c.ELR || !c.Rules.Has(UncleanRestart) {
		return c.Fence(p, broker)
	}
	switch {
	case slices.Contains(p.ISR, broker) || slices.Contains(p.ELR, broker):
		d := c.build(p, withISR(p, without(p.ISR, broker)), c.automatic(), broker).because(UncleanRestart)
		// It goes through the broker's ISRs and then its ELRs, all from the same state (handleBrokerShutdown). A cleared ELR is still among them.
		d.Twice = d.Epoch != p.Epoch && slices.Contains(p.formerELR, broker)
		return d
	case slices.Contains(p.formerELR, broker):
		// There is nothing to take the broker out of, but any look at a partition finishes a move that is ready.
		return c.build(p, p, c.automatic(), broker)
	}
	return Decision{Placement: p}
}

// Retry holds an election if the partition has no leader, as the controller does when any broker is unfenced.
func (c Controller) Retry(p Placement) Decision {
	if p.Leader != none {
		return Decision{Placement: p}
	}
	return c.build(p, p, c.automatic(), none)
}

// AlterISR commits the leader's proposal of a sorted ISR.
func (c Controller) AlterISR(p Placement, isr []NodeID) Decision {
	return c.build(p, withISR(p, isr), c.automatic(), none)
}

// Elect handles ElectLeaders.
func (c Controller) Elect(p Placement, unclean bool) (Decision, scenario.Result) {
	kind, failure := preferredLeader, scenario.Result("PREFERRED_LEADER_NOT_AVAILABLE")
	if unclean {
		kind, failure = uncleanByRequest, "ELIGIBLE_LEADERS_NOT_AVAILABLE"
	}
	if unclean && p.Leader != none || !unclean && p.Leader == p.Replicas[0] {
		return Decision{Placement: p}, "ELECTION_NOT_NEEDED"
	}
	decision := c.build(p, p, kind, none)
	if decision.Equal(p.PartitionState) {
		return decision, failure
	}
	return decision, scenario.ResultOK
}

// Reassign starts a move to target, which may also finish at once.
func (c Controller) Reassign(p Placement, target []NodeID) (Decision, scenario.Result) {
	adding, removing := sorted(without(target, p.Replicas...)), sorted(without(p.Replicas, target...))
	next := p
	next.Replicas = slices.Concat(target, removing)
	if !c.Rules.Has(ReassignStart) {
		next.ISR = sorted(slices.Concat(p.ISR, adding))
	}
	// A move that replaces a running one keeps whichever of its two lists it has nothing for.
	if len(adding) > 0 {
		next.Adding = adding
	}
	if len(removing) > 0 {
		next.Removing = removing
	}
	decision := c.build(p, next, anyLeader, none)
	// The controller looks for the new leader's directory in the old assignment, and throws.
	if slices.Contains(adding, decision.Leader) && slices.Contains(p.ELR, decision.Leader) && c.Rules.Has(RemovedStaysEligible) {
		return Decision{Placement: p}.because(RemovedStaysEligible), "UNKNOWN_SERVER_ERROR"
	}
	return decision.because(ReassignStart), scenario.ResultOK
}

// Cancel reverts a running reassignment.
func (c Controller) Cancel(p Placement) (Decision, scenario.Result) {
	if !p.Reassigning() || !c.Rules.Has(ReassignCancel) {
		return Decision{Placement: p}, "NO_REASSIGNMENT_IN_PROGRESS"
	}
	next := withISR(p, without(p.ISR, p.Adding...))
	next.Replicas, next.Adding, next.Removing = without(p.Replicas, p.Adding...), nil, nil
	if len(next.ISR) == 0 {
		if c.automatic() != uncleanBySetting || len(next.Replicas) == 0 {
			return Decision{Placement: p}.because(ReassignCancel), "INVALID_REPLICA_ASSIGNMENT"
		}
		next.ISR = next.Replicas[:1]
	}
	decision := c.build(p, next, c.automatic(), none).because(ReassignCancel)
	decision.Unclean = decision.Unclean || !slices.Contains(p.ISR, next.ISR[0])
	return decision, scenario.ResultOK
}

// ClearELR handles a write of min.insync.replicas.
func (c Controller) ClearELR(p Placement) Decision {
	if !c.ELR || !c.Rules.Has(MinISRClearsELR) || len(p.ELR) == 0 && p.LastKnown == none {
		return Decision{Placement: p}
	}
	p.formerELR = sorted(slices.Concat(p.formerELR, p.ELR))
	p.ELR, p.LastKnown = nil, none
	return Decision{Placement: p}.because(MinISRClearsELR)
}

func (c Controller) automatic() election {
	if c.Unclean && c.Rules.Has(UncleanSetting) {
		return uncleanBySetting
	}
	return anyLeader
}

// build follows PartitionChangeBuilder.build, in its order. Crashed is a broker that may not enter the ELR.
func (c Controller) build(old, target Placement, kind election, crashed NodeID) Decision {
	d := Decision{Placement: target}
	c.finishReassignment(&d)

	d.ELR = nil
	if c.ELR && c.Rules.Has(ELRMembership) && len(d.ISR) < c.MinISR {
		d.ELR = sorted(without(without(slices.Concat(old.ELR, old.ISR), d.ISR...), crashed))
		if len(without(d.ELR, old.ELR...)) > 0 {
			d = d.because(ELRMembership)
		}
	}

	if leader, rule := c.choose(d.Placement, kind); leader != old.Leader {
		d.Leader, d.Epoch = leader, old.Epoch+1
		d = d.because(rule)
		switch rule {
		case ELRElection:
			d.ISR, d.ELR = []NodeID{leader}, without(d.ELR, leader)
		case LastKnownLeader, FencedLastKnownLeader, UncleanSetting, UncleanOnRequest:
			d.ISR, d.ELR, d.Unclean = []NodeID{leader}, nil, true
		default: // The new leader was in the ISR, which stays as it is.
		}
		if d.LastKnown = none; leader == none && c.ELR {
			d.LastKnown = old.Leader
		}
	} else if len(without(old.Replicas, d.Replicas...)) > 0 && c.Rules.Has(ReassignBumpsEpoch) {
		d.Epoch++
		d = d.because(ReassignBumpsEpoch)
	}

	if len(d.ISR) == 0 && !c.ELR && c.Rules.Has(LastMemberStays) {
		d.ISR = old.ISR
		d = d.because(LastMemberStays)
	}
	return d
}

// finishReassignment is tried on every change to a partition, the one that starts the move included.
func (c Controller) finishReassignment(d *Decision) {
	if !d.Reassigning() {
		return
	}
	isr, replicas := without(d.ISR, d.Removing...), without(d.Replicas, d.Removing...)
	someMissing := len(without(replicas, isr...)) > 0
	awaited := d.Adding
	if c.Rules.Has(ReassignNeedsAll) {
		// These versions look at the target alone. It may lack a replica that a replaced move left listed as adding.
		awaited = without(awaited, d.Removing...)
	}
	switch {
	case len(d.Removing) > 0 && len(isr) == 0:
	case len(without(awaited, isr...)) > 0 && c.Rules.Has(ReassignNeedsAdded):
	case someMissing && c.Rules.Has(ReassignNeedsAll):
		*d = d.because(ReassignNeedsAll)
	case someMissing && c.Rules.Has(ShrinkNeedsAll) && len(d.Adding) < len(d.Removing):
		*d = d.because(ShrinkNeedsAll)
	default:
		d.ISR, d.Replicas, d.Adding, d.Removing = isr, replicas, nil, nil
		*d = d.because(ReassignNeedsAdded)
	}
}

// choose returns the leader, and the rule that chose it.
func (c Controller) choose(p Placement, kind election) (NodeID, Rule) {
	candidates, rule := p.ISR, CleanElection
	if len(p.ISR) == 0 && c.Rules.Has(ELRElection) {
		candidates, rule = p.ELR, ELRElection
	}
	valid := func(id NodeID) bool { return slices.Contains(candidates, id) && c.Active(id) }
	if kind == preferredLeader && c.Rules.Has(PreferredElection) && valid(p.Replicas[0]) && rule == CleanElection {
		return p.Replicas[0], PreferredElection
	}
	if valid(p.Leader) {
		return p.Leader, rule
	}
	if i := slices.IndexFunc(p.Replicas, valid); i >= 0 && (rule != CleanElection || c.Rules.Has(CleanElection)) {
		return p.Replicas[i], rule
	}
	if c.ELR && len(p.ISR)+len(p.ELR) == 0 && p.LastKnown != none && c.Rules.Has(LastKnownLeader) {
		if c.Active(p.LastKnown) {
			return p.LastKnown, LastKnownLeader
		}
		if c.Rules.Has(FencedLastKnownLeader) {
			return p.LastKnown, FencedLastKnownLeader
		}
	}
	if i := slices.IndexFunc(p.Replicas, c.Active); i >= 0 {
		if kind == uncleanBySetting {
			return p.Replicas[i], UncleanSetting
		}
		if kind == uncleanByRequest && c.Rules.Has(UncleanOnRequest) {
			return p.Replicas[i], UncleanOnRequest
		}
	}
	return none, CleanElection
}

func (d Decision) because(rule Rule) Decision {
	d.Because = d.Because.With(rule)
	return d
}

func withISR(p Placement, isr []NodeID) Placement {
	p.ISR = isr
	return p
}

// without returns a new list of the ids that are not dropped, in their order.
func without(ids []NodeID, dropped ...NodeID) []NodeID {
	var kept []NodeID
	for _, id := range ids {
		if !slices.Contains(dropped, id) {
			kept = append(kept, id)
		}
	}
	return kept
}

// sorted sorts a list that the caller owns, and drops repeats.
func sorted(ids []NodeID) []NodeID {
	slices.Sort(ids)
	return slices.Compact(ids)
}

// StaleELR reports whether the controller still has a broker down as eligible here, although the ELR was cleared.
func (p Placement) StaleELR() bool { return len(p.formerELR) > 0 }
