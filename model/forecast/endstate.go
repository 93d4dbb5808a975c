package forecast

import (
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
)

// topicRules is all that decides the end state of a topic's partitions, apart from who is down.
type topicRules struct {
	settings
	kafka kafka.Rules
	elr   bool
	// firstFactor is partition 0's replica count, at which the controller caps min ISR for the whole topic.
	firstFactor                   int
	minISRWritten, uncleanWritten bool
}

// An endState is what becomes of one partition.
type endState struct {
	kafka.Placement
	minISR  int
	unclean bool
	// eventual is the partition once a move that was already running has got as far as it can.
	eventual kafka.Placement
	// Without a quorum, waitsInVain is set if the ISR has a broker that is down, and neverMoves if a plan has the partition.
	waitsInVain, neverMoves bool
}

// endStateOf applies the settings, fences the brokers that are down, and then starts the move to target, if any.
// Replicas that lag stay out of the ISR, unless their partition moves: a move is judged by where it ends.
func (r topicRules) endStateOf(p Partition, isDown func(NodeID) bool, target []NodeID) endState {
	controller := kafka.Controller{
		Rules: r.kafka, ELR: r.elr, MinISR: min(r.minISR, r.firstFactor), Unclean: r.unclean,
		Active: func(id NodeID) bool { return !isDown(id) },
	}
	f := endState{Placement: kafka.Placement{PartitionState: p.PartitionState, LastKnown: p.LastLeader}}
	take := func(d kafka.Decision) { f.Placement, f.unclean = d.Placement, f.unclean || d.Unclean }
	if r.minISRWritten {
		take(controller.ClearELR(f.Placement))
	}
	// The leader goes last. Any order ends in the same sets, but for who is the last ISR member.
	for _, id := range p.ISR {
		if id != p.Leader && isDown(id) {
			take(fenceFollower(controller, f.Placement, id))
		}
	}
	if p.Leader != scenario.NoLeader && isDown(p.Leader) {
		take(controller.Fence(f.Placement, p.Leader))
	}
	if r.uncleanWritten {
		take(controller.Retry(f.Placement))
	}
	if target != nil {
		// A move that Kafka refuses leaves the partition as it is.
		decision, _ := controller.Reassign(f.Placement, target)
		take(decision)
		if r.unclean {
			// The controller's periodic check may give an offline partition to a new, empty replica.
			take(controller.Retry(f.Placement))
		}
	}
	f.eventual = f.Placement
	if f.Reassigning() && f.Leader != scenario.NoLeader {
		running := slices.DeleteFunc(slices.Sorted(slices.Values(f.Replicas)), isDown)
		f.eventual = controller.AlterISR(f.Placement, running).Placement
	}
	if target != nil {
		f.Placement = f.eventual
	}
	f.minISR = r.kafka.MinISR(r.minISR, len(f.Replicas))
	return f
}

// fenceFollower fences a broker while the leader, which may be about to fail too, still counts as active.
func fenceFollower(c kafka.Controller, p kafka.Placement, id NodeID) kafka.Decision {
	active := c.Active
	c.Active = func(other NodeID) bool { return other == p.Leader || active(other) }
	return c.Fence(p, id)
}

// A condition is a set of the lists that a partition belongs in. Higher bits are worse.
type condition uint8

const (
	notPreferred condition = 1 << iota
	reassigning
	underReplicated
	atMinISR
	stuck
	unwritable
	unclean
	offline
)

func (f endState) condition() condition {
	var c condition
	switch {
	case f.Leader == scenario.NoLeader:
		c = offline
	case len(f.ISR) < f.minISR || f.waitsInVain:
		c = unwritable
	case len(f.ISR) == f.minISR:
		c = atMinISR
	}
	if c != offline && f.Leader != f.Replicas[0] {
		c |= notPreferred
	}
	if c&offline != 0 || f.waitsInVain || len(f.ISR) < len(f.Replicas)-len(f.Adding) {
		c |= underReplicated
	}
	if f.Reassigning() {
		c |= reassigning
	}
	if f.eventual.Reassigning() || f.neverMoves {
		c |= stuck
	}
	if f.unclean {
		c |= unclean
	}
	return c
}
