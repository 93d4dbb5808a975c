// Package explore searches the model for the shortest schedule of faults that breaks a guarantee,
// or on which two versions of Kafka differ. It is pure: a result depends only on the scenario and
// the options, never on the number of cores.
package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"highwater/model/scenario"
)

// Goal is the kind of failure to look for.
type Goal string

// The goals. Each is judged once the cluster has settled.
const (
	// LostAck is a leader whose log lacks an acknowledged write.
	LostAck Goal = "lost-ack"
	// Unavailable is a write to the leader of a settled cluster that is not acknowledged.
	Unavailable Goal = "unavailable"
	// HiddenAck is an acknowledged write above the leader's high watermark.
	HiddenAck Goal = "hidden-ack"
	// StuckReassignment is a move that does not finish, though there is a leader and every added replica is in the ISR.
	StuckReassignment Goal = "stuck-reassignment"
	// TornTransaction is a transaction of a well-behaved producer of which a part is committed and a part aborted.
	// One of the producer's requests may come late, whatever the faults.
	TornTransaction Goal = "torn-transaction"
	// SkippedRecord is a record that a group's commit has passed, and that the group never fetched.
	SkippedRecord Goal = "skipped-record"
)

// Goals returns every goal.
func Goals() []Goal {
	return []Goal{LostAck, Unavailable, HiddenAck, StuckReassignment, TornTransaction, SkippedRecord}
}

// Depth returns the default depth of a search for the goal. The client's own requests count among the steps.
func (g Goal) Depth() int {
	if g == TornTransaction {
		return 10
	}
	return DefaultOptions().Depth
}

// Result is what a search found, and what it covered.
type Result struct {
	// Findings are sorted by length. A search for a goal has at most one.
	Findings []Finding `json:"findings"`
	Ending   Ending    `json:"ending"`
	// Depth is the length up to which every schedule was tried.
	Depth int `json:"depth"`
	// States counts the distinct states, Steps the steps played to reach them, and Bytes the memory that the limit applies to.
	States int   `json:"states"`
	Steps  int   `json:"steps"`
	Bytes  int64 `json:"bytes"`
	// Layouts counts the partitions that were searched. Each other one is the same but for the brokers' names.
	Layouts int `json:"layouts"`
	// Faults are those that were tried, with the ones that the goal implies.
	Faults []Fault `json:"faults"`
	// Gaps are the places where the search left the model, and went no further.
	Gaps []Gap `json:"gaps"`
}

// Ending says why a search ended.
type Ending string

// The endings.
const (
	Found       Ending = "found"
	DepthLimit  Ending = "depth"
	Exhausted   Ending = "exhausted" // no longer schedule reaches a new state
	MemoryLimit Ending = "memory"
	Interrupted Ending = "interrupted"
)

// Gap is one thing that the model has no word on, and how many steps met it.
type Gap struct {
	Reason string `json:"reason"`
	Steps  int    `json:"steps"`
}

// Finding is a schedule that reaches the goal, or shows a difference.
type Finding struct {
	Summary string `json:"summary"`
	// Certain is set if it does so whatever Kafka chooses. Otherwise it is only possible, and a real run may go another way.
	Certain bool `json:"certain"`
	// PossibleIn is the length of a shorter schedule that may do the same, if there is one.
	PossibleIn int `json:"possible_in,omitempty"`
	// PowerCuts counts those in the schedule. In a search for a goal, no schedule of the depth does with fewer.
	PowerCuts int `json:"power_cuts,omitempty"`
	// Scenario is the schedule with its expectations and explanation. It passes when Kafka does what was found.
	Scenario *scenario.Scenario `json:"-"`
}

// Search looks for the shortest schedule that reaches a goal on a scenario's cluster and topics; its steps play no part.
// A schedule that is certain comes before a shorter one that is only possible. Every error is bad input.
func Search(ctx context.Context, s *scenario.Scenario, profile scenario.Profile, goal Goal, options Options) (*Result, error) {
	if !slices.Contains(Goals(), goal) {
		return nil, fmt.Errorf("there is no goal %q: the goals are %v", goal, Goals())
	}
	if goal == StuckReassignment {
		options.Faults = append(slices.Clone(options.Faults), Reassign)
	}
	space, err := newSpace(s, []scenario.Profile{profile}, options)
	if err != nil {
		return nil, err
	}
	if goal == TornTransaction || goal == SkippedRecord {
		return space.searchScripts(ctx, goal)
	}
	space.cutIsDown, space.reads = goal == Unavailable, goal == HiddenAck
	// A short schedule need not have few power cuts, so each number of them has a search of its own.
	for cuts := 0; options.has(Power) && cuts <= space.mostReplicas(); cuts++ {
		space.mostCuts = cuts
		if result := space.reach(ctx, goal); result.Ending != DepthLimit && result.Ending != Exhausted {
			return result, nil
		}
	}
	space.mostCuts = maxDepth
	return space.reach(ctx, goal), nil
}

func (sp *space) mostReplicas() int {
	return slices.MaxFunc(sp.source.Topics, func(a, b scenario.Topic) int { return a.ReplicationFactor - b.ReplicationFactor }).ReplicationFactor
}

func (sp *space) reach(ctx context.Context, goal Goal) *Result {
	questions := []question{goal.question()}

	// Following each of Kafka's choices by itself merges the most states, and settles whether the goal can be reached at all.
	first := sp.search(ctx, questions, eachOutcome)
	best := first.answers[0]
	if best.grade == possible && !sp.certainly(best.schedule, questions[0]) {
		second := sp.search(ctx, questions, allOutcomes)
		if second.answers[0].grade == certain {
			second.answers[0].possibleIn = len(best.moves)
			best = second.answers[0]
		}
		if first.Bytes = max(first.Bytes, second.Bytes); second.Ending == MemoryLimit || second.Ending == Interrupted {
			first.Ending = second.Ending
		}
	} else if best.grade == possible {
		best.grade, best.outcomes = certain, nil
	}
	return sp.conclude(first.Result, questions, []answer[move]{best})
}

// Differ looks for the shortest schedule for each way in which a client or an operator can tell two versions apart.
// The older comes first. Every error is bad input.
func Differ(ctx context.Context, s *scenario.Scenario, older, newer scenario.Profile, options Options) (*Result, error) {
	if older.Kafka.Line().Compare(newer.Kafka.Line()) >= 0 {
		return nil, errors.New("the model tells only release lines apart: name two of them, such as 3.9 and 4.4")
	}
	space, err := newSpace(s, []scenario.Profile{older, newer}, options)
	if err != nil {
		return nil, err
	}
	space.reads = true
	questions := space.differences()
	done := space.search(ctx, questions, allOutcomes)
	return space.conclude(done.Result, questions, done.answers), nil
}
