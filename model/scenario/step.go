package scenario

import (
	"slices"
	"time"
)

// Step is one action, or none, and what is expected after it.
type Step struct {
	Position
	ID   string
	Note string
	// At is the heading of the page's section at whose end a step of `after` is played; empty for the end of the page.
	At string
	// As keeps the nodes that the action's target resolved to, under this name.
	As string
	// Action is nil for a step that only expects.
	Action Action
	// NoSettle is `settle: false`: the next step comes before any timer fires.
	NoSettle bool
	// Grace is how long a stop waits before it kills a node; zero for no kill.
	Grace  Duration
	Expect []Expectation
}

// TargetKind says how a Target finds its nodes.
type TargetKind int

// The kinds of target.
const (
	TargetNode                   TargetKind = iota // Node; c1 to c5 are read as their ids, and the last two keep their Name
	TargetLeader                                   // of Partition
	TargetFollower                                 // the first live follower of Partition, in assignment order
	TargetActiveController                         // `controller`
	TargetRack                                     // the brokers of rack Name, and with Controllers its dedicated controllers
	TargetAlias                                    // the nodes kept under Name by `as`
	TargetClients                                  // only as the source of a link
	TargetGroupCoordinator                         // of the group Name, which is the leader of Partition
	TargetTransactionCoordinator                   // of the producer Name, likewise
)

// Target names nodes. It is resolved as its step starts.
type Target struct {
	Position
	Kind        TargetKind
	Node        NodeID
	Name        string
	Partition   Partition
	Controllers bool
}

// Targets is a list of targets; it stands for all of their nodes.
type Targets []Target

// Nodes returns targets for nodes that are known by id.
func Nodes(ids ...NodeID) Targets {
	targets := make(Targets, len(ids))
	for i, id := range ids {
		targets[i].Node = id
	}
	return targets
}

// Hold returns how long a step's expectations must stay true after it has ended.
func (s Step) Hold(timers Timers, profile Profile) time.Duration {
	var longest time.Duration
	for _, e := range s.Expect {
		if e.When.Holds(profile) {
			longest = max(longest, e.For.In(timers))
		}
	}
	return longest
}

// Step returns the step with a number. It is empty for the set-up, beyond the end, and for a nil scenario.
func (s *Scenario) Step(number int) Step {
	if s == nil || number < 1 || number > len(s.Steps) {
		return Step{}
	}
	return s.Steps[number-1]
}

// Write returns what the step with a number produces, or the zero write if it is another step.
func (s *Scenario) Write(number int) Produce {
	write, _ := s.Step(number).Action.(Produce)
	return write
}

// TriesHealth reports whether the step expects `healthy` on a cluster with this profile.
func (s Step) TriesHealth(profile Profile) bool {
	return slices.ContainsFunc(s.Expect, func(e Expectation) bool { return e.Healthy != nil && e.When.Holds(profile) })
}
