package replication

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"highwater/model/internal/check"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// The judge reads times off the observer's clock, which trails Kafka's by a few milliseconds.
const (
	// hiddenSlack is how much earlier than the model says a fetch or a timeout may seem to come.
	hiddenSlack = 150 * time.Millisecond
	// lateSlack is how long past its window a fence or an eviction may come.
	lateSlack = 2 * time.Second
	// maxCandidates bounds the work on one partition.
	maxCandidates = 5000
)

// track follows one partition, or with a zero id only the nodes. The metadata log fixes nearly all of the state.
// What it leaves open, such as how far a slow follower has got, makes several candidates until a probe decides.
type track struct {
	id scenario.Partition
	*pool
	// pendingUntil is how long an admin request that got no answer may still take effect.
	pendingUntil trace.Time
	// lastGap is the position of the track's latest gap in the coverage, counted from 1.
	lastGap int
	// acknowledged holds the step and the offset of each write answered with ok since the last probe.
	acknowledged []trace.Span
	// led is the leader's answer at the last probe, and ledEpoch its epoch.
	led      trace.ReplicaAnswer
	ledEpoch int32
	// loaded is set if a load ran at that probe, and electedLate while the leader may have a high watermark that it learnt as a follower.
	loaded, electedLate bool
}

// pool is the candidates of one track, or of all those that scripted producers and consumers have tied together.
type pool struct {
	candidates []candidate
	// suspended says why they are not being judged, and unjudged why they have not been for all of this step.
	suspended, unjudged string
}

func poolOf(c candidate) *pool { return &pool{candidates: []candidate{c}} }

// aim turns the candidates to the track's own partition, and returns them.
func (t *track) aim() []candidate {
	for i := range t.candidates {
		t.candidates[i].focus = t.id
	}
	return t.candidates
}

type candidate struct {
	*kafka.State
	// focus is the partition that is being judged.
	focus scenario.Partition
	// ahead is the broker record that this candidate has applied before its turn, or nil.
	// Kafka writes the partition changes of a fence or a registration before the record itself.
	ahead *trace.BrokerChange
}

func (c candidate) clone() candidate { return candidate{c.Clone(), c.focus, c.ahead} }

func (c candidate) partition() *kafka.Partition { return c.Partition(c.focus) }

// mismatch is what the model allows, beside what Kafka did instead.
type mismatch struct {
	predicted, observed, rule string
}

// filter keeps what keep makes of each candidate. If that is nothing, it keeps them all and returns the first mismatch.
func (t *track) filter(keep func(candidate) ([]candidate, *mismatch)) *mismatch {
	var kept []candidate
	var first *mismatch
	for _, c := range t.candidates {
		next, miss := keep(c)
		if kept = append(kept, next...); first == nil {
			first = miss
		}
	}
	if kept == nil {
		return first
	}
	t.candidates = distinct(kept)
	return nil
}

// require keeps the candidates in which test finds nothing wrong.
func (t *track) require(test func(candidate) *mismatch) *mismatch {
	return t.filter(func(c candidate) ([]candidate, *mismatch) {
		if miss := test(c); miss != nil {
			return nil, miss
		}
		return []candidate{c}, nil
	})
}

func (c candidate) key() string {
	key := c.AppendKey(nil)
	for i := range c.Partitions {
		key = fmt.Append(key, c.Partitions[i].Changes, c.ahead != nil)
	}
	return string(key)
}

func (c candidate) keyAt(now trace.Time) string {
	defer func(was kafka.Window) { c.Now = was }(c.Now)
	c.Now = kafka.At(now)
	return c.key()
}

func distinct(candidates []candidate) []candidate {
	if len(candidates) == 1 {
		return candidates
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(candidates, func(c candidate) bool {
		key := c.key()
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// advance moves the clock on, and adds the candidates in which hidden moves were made meanwhile.
func (t *track) advance(now trace.Time) {
	var seen map[string]bool
	for i := 0; i < len(t.candidates); i++ {
		c := t.candidates[i]
		for _, move := range c.Moves() {
			if !move.Hidden() || move.When.Min > now+hiddenSlack {
				continue
			}
			if seen == nil {
				seen = map[string]bool{}
				for _, known := range t.candidates {
					seen[known.keyAt(now)] = true
				}
			}
			next := c.clone()
			// The clock stays this wide until all are found, since a move that follows from this one may have been as early.
			next.Now = kafka.Window{Min: min(move.When.Min, now), Max: now}
			next.Apply(move)
			if len(t.candidates) >= maxCandidates {
				c.Unmodelled = "the slow links allow too many states to follow"
			} else if key := next.keyAt(now); !seen[key] {
				seen[key], t.candidates = true, append(t.candidates, next)
			}
		}
	}
	for _, c := range t.candidates {
		c.Now = kafka.At(now)
	}
}

// overdue reports a timer that should have fired by now.
func (t *track) overdue(now trace.Time) *mismatch {
	return t.require(func(c candidate) *mismatch {
		for _, move := range c.Moves() {
			if move.Pace >= kafka.Timed && !move.Optional && now > move.When.Max+lateSlack {
				miss := c.describe(move)
				miss.predicted += fmt.Sprintf(", by %s", check.Clock(move.When.Max))
				miss.observed = "no such change by " + check.Clock(now)
				return miss
			}
		}
		return nil
	})
}

// due reports whether a move may be made now. A timer may seem early, because the last heartbeat
// or fetch before a fault may itself have been held up.
func (c candidate) due(move kafka.Move) bool {
	return move.Pace != kafka.Timed || c.Now.Max >= move.When.Min-c.Timers().Session/2
}

// brokerMove returns the move that makes a change to a broker's registration, if Kafka may make it now.
func (c candidate) brokerMove(change trace.BrokerChange) (kafka.Move, bool) {
	// An outside client may unregister any broker.
	if c.Open && change.Status == trace.Unregistered && c.Node(change.Node).Status != "" {
		return kafka.Move{Kind: kafka.SetStatus, Partition: -1, Node: change.Node, Status: change.Status, When: c.Now}, true
	}
	for _, move := range c.Moves() {
		if move.Kind == kafka.SetStatus && move.Node == change.Node && move.Status == change.Status && c.due(move) {
			return move, true
		}
	}
	return kafka.Move{}, false
}

func (t *track) broker(change *trace.BrokerChange) *mismatch {
	return t.require(func(c candidate) *mismatch {
		if c.ahead == change {
			return nil
		}
		move, ok := c.brokerMove(*change)
		if !ok {
			miss := c.expected(func(m kafka.Move) bool { return m.Partition < 0 && m.Node == change.Node })
			miss.observed = fmt.Sprintf("broker %d is %s at %s", change.Node, statusText(change.Status), check.Clock(c.Now.Max))
			return miss
		}
		c.Apply(move)
		return nil
	})
}

func statusText(status trace.BrokerStatus) string {
	return strings.ReplaceAll(string(status), "_", " ")
}

// change checks one committed change of the partition. Upcoming is the broker record that may have caused it.
// It reports whether, in every candidate, a timer that the scenario cannot hold back fired.
func (t *track) change(state trace.PartitionState, upcoming *trace.BrokerChange) (timed bool, miss *mismatch) {
	timed = true
	miss = t.filter(func(c candidate) ([]candidate, *mismatch) {
		var kept []candidate
		try := func(next candidate, byTimer bool) {
			if p := next.partition(); len(p.Changes) > 0 && p.Changes[0].Equal(state) {
				p.Changes = p.Changes[1:]
				kept, timed = append(kept, next), timed && byTimer
			}
		}
		if owed := c.partition().Changes; len(owed) > 0 {
			miss := c.owed()
			miss.observed = state.String()
			try(c.clone(), false)
			return kept, miss
		}
		var cause *candidate
		if upcoming != nil && c.ahead != upcoming {
			if move, ok := c.brokerMove(*upcoming); ok {
				next := candidate{c.Clone(), c.focus, upcoming}
				if next.Apply(move); len(next.partition().Changes) > 0 {
					cause = new(next.clone())
				}
				try(next, false)
			}
		}
		for _, move := range c.Moves() {
			if c.concerns(move) && c.due(move) {
				next := c.clone()
				next.Apply(move)
				try(next, move.Pace == kafka.Timed && !move.Optional)
			}
		}
		for _, request := range c.outsideRequests(state) {
			next := c.clone()
			next.Ask(next.partition(), request)
			next.serve()
			next.partition().Result, next.Unmodelled = c.partition().Result, c.Unmodelled
			try(next, false)
		}
		if kept != nil {
			return kept, nil
		}
		miss := c.expected(c.concerns)
		if cause != nil {
			miss = cause.owed()
		}
		miss.observed = state.String()
		return nil, miss
	})
	return timed && miss == nil, miss
}

// concerns reports whether a move would show in the metadata of the partition in focus.
func (c candidate) concerns(m kafka.Move) bool {
	return m.Partition >= 0 && !m.Hidden() && c.Partitions[m.Partition].ID == c.focus
}

// outsideRequests are the admin requests with which another tool may have caused a change.
func (c candidate) outsideRequests(state trace.PartitionState) []kafka.Request {
	if !c.Open {
		return nil
	}
	target := slices.DeleteFunc(slices.Clone(state.Replicas), func(id kafka.NodeID) bool { return slices.Contains(state.Removing, id) })
	return []kafka.Request{{Kind: kafka.PreferredRequest}, {Kind: kafka.UncleanRequest}, {Kind: kafka.CancelRequest}, {Kind: kafka.ReassignRequest, Replicas: target}}
}

// serve lets the controller handle the pending admin request, if there is one.
func (c candidate) serve() {
	for _, move := range c.Moves() {
		if move.Kind == kafka.Serve && c.concerns(move) {
			c.Apply(move)
		}
	}
}

// reply checks the outcome of the partition's request.
func (t *track) reply(result scenario.Result) *mismatch {
	return t.require(func(c candidate) *mismatch {
		c.serve()
		switch predicted := c.partition().Result; predicted {
		case result:
			return nil
		case "":
			return &mismatch{"the request still waits for the ISR", "result " + string(result), c.lastRule()}
		default:
			return &mismatch{"result " + string(predicted), "result " + string(result), c.lastRule()}
		}
	})
}

// rest checks that Kafka has made every change that it owes by the end of a step, which waited for moves up to a pace.
func (t *track) rest(pace kafka.Pace) *mismatch {
	return t.require(func(c candidate) *mismatch {
		if p := c.partition(); p != nil && len(p.Changes) > 0 {
			miss := c.owed()
			miss.observed = "no such change"
			return miss
		}
		for _, move := range c.Moves() {
			if !move.Optional && move.Pace <= pace {
				miss := c.describe(move)
				miss.observed = "no such change"
				return miss
			}
		}
		return nil
	})
}

func (c candidate) owed() *mismatch {
	return &mismatch{predicted: c.partition().Changes[0].String(), rule: c.lastRule()}
}

// lastRule returns the rule that applied last, leaving out those that only follow from another.
func (c candidate) lastRule() string {
	for _, note := range slices.Backward(c.Notes) {
		if note.Rule != kafka.ShortestLogHW.String() {
			return note.Rule
		}
	}
	if len(c.Notes) > 0 {
		return c.Notes[0].Rule
	}
	return ""
}

// expected describes the first move of some kind that Kafka may make.
func (c candidate) expected(relevant func(kafka.Move) bool) *mismatch {
	for _, move := range c.Moves() {
		if relevant(move) {
			miss := c.describe(move)
			if !c.due(move) {
				miss.predicted += ", not before " + check.Clock(move.When.Min)
			}
			return miss
		}
	}
	if p := c.partition(); p != nil {
		return &mismatch{predicted: "no change from " + p.Placement.String()}
	}
	return &mismatch{predicted: "no such change"}
}

// describe says what a move would lead to.
func (c candidate) describe(move kafka.Move) *mismatch {
	next := c.clone()
	if next.Notes = nil; move.Partition >= 0 {
		next.focus = next.Partitions[move.Partition].ID
	}
	next.Apply(move)
	miss := &mismatch{}
	if len(next.Notes) > 0 {
		miss.rule = next.Notes[0].Rule
	}
	switch p := next.partition(); {
	case move.Kind == kafka.SetStatus:
		miss.predicted = fmt.Sprintf("broker %d is %s", move.Node, statusText(move.Status))
	case move.Kind == kafka.Exit:
		miss.predicted = fmt.Sprintf("node %s is %s", scenario.NodeName(move.Node), verdict.Down)
	case move.Kind == kafka.Copy || move.Kind == kafka.Hear:
		miss.predicted = fmt.Sprintf("broker %d catches up", move.Node)
	case move.Transaction != "":
		t, _ := next.Transaction(move.Transaction)
		miss.predicted = transactionText(t)
	case len(p.Changes) > 0:
		miss.predicted = p.Changes[len(p.Changes)-1].String()
	default:
		miss.predicted = "result " + string(p.Result)
	}
	return miss
}
