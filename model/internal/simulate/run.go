package simulate

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"highwater/model/internal/expect"
	"highwater/model/internal/kafka"
)

// maxWorlds is the most states that one step may pass through.
const maxWorlds = 200_000

// StateWork is the least that a state adds to Player.Work. It takes about as long as comparing so many bytes of states.
const StateWork = 2 << 10

// maxBytes is the most memory that the states of one step may take at a time.
const maxBytes = 256 << 20

// maxLagging is the most followers that a leader may evict in any order and grouping.
const maxLagging = 10

// tooMany reports whether so many worlds like one are more than a step may hold.
func tooMany(count int, like World) bool {
	return count > maxWorlds || int64(count)*like.Size() > maxBytes
}

// ErrTooManyWorlds ends a prediction that cannot be enumerated.
var ErrTooManyWorlds = errors.New("Kafka has too many choices here to enumerate them") //nolint:staticcheck // Kafka is a name.

// stepTime is the longest that a prediction expects a step to take when it waits for nothing.
const stepTime = 50 * time.Millisecond

// until says how long Kafka is left to itself.
type until struct {
	// done ends the wait as soon as it is true.
	done func(World) bool
	// pace, without done or span, ends it when Kafka has no move left of this pace or a prompter one.
	pace kafka.Pace
	// span is the length of a timed wait, or with done its limit.
	span time.Duration
	// anyOrder is set if the order of the moves cannot matter.
	anyOrder bool
	// visit is called with every state on the way, and the time since the wait began.
	visit func(World, time.Duration)
}

var (
	settled  = until{pace: kafka.Timed}
	prompt   = until{pace: kafka.Prompt}
	answered = until{done: func(w World) bool {
		for _, reply := range w.Replies {
			if p := w.Partition(reply.Partition); p != nil && p.Result == "" {
				return false
			}
		}
		return true
	}}
)

// run makes Kafka's moves in every order that their times allow, and returns the distinct worlds at the end.
func (p *Player) run(worlds []World, wait until) ([]World, error) {
	var ends []World
	var seen, ended worldSet
	type path struct {
		World
		began kafka.Window
	}
	queue := make([]path, len(worlds))
	for i, w := range worlds {
		queue[i] = path{w, w.Now}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		w, began := queue[0].World, queue[0].began
		queue[0] = path{}
		size := w.Size()
		if p.Work += StateWork; len(queue)+len(seen.keys) > 1 {
			if p.Work += size; !seen.add(w) {
				continue
			}
		}
		if len(seen.keys) > maxWorlds || w.Lagging() > maxLagging || p.MaxWork > 0 && p.Work > p.MaxWork {
			return nil, ErrTooManyWorlds
		}
		if w.Unmodelled == "" && w.Erratic() {
			w.Unmodelled = "when a follower this slow leaves and joins under load is not predicted"
		}
		if wait.visit != nil {
			wait.visit(w, w.Now.Min-began.Max)
		}
		moves, end := wait.choices(w, began)
		if int64(len(queue)+len(ends)+len(moves))*size+seen.bytes > maxBytes {
			return nil, ErrTooManyWorlds
		}
		for i, move := range moves {
			next := w
			if end != nil || i < len(moves)-1 {
				next = w.Clone()
			}
			next.Now = move.When
			next.Apply(move)
			p.record(&next)
			queue = append(queue, path{next, began})
		}
		if end != nil {
			if w.Now = *end; len(queue)+len(ends) == 1 || ended.add(w) {
				ends = append(ends, w)
			}
		}
	}
	return ends, nil
}

// choices returns the moves that may come next, each with its When narrowed to that case,
// and the moment at which the wait may end instead, if it may.
func (wait until) choices(w World, began kafka.Window) ([]kafka.Move, *kafka.Window) {
	if w.Unmodelled != "" || wait.done != nil && wait.done(w) {
		return nil, new(w.Now)
	}
	unhurried := wait.done != nil || wait.span > 0 || wait.pace != kafka.Prompt
	moves := w.Moves()
	if !unhurried {
		moves = slices.DeleteFunc(moves, func(m kafka.Move) bool { return m.Pace == kafka.Timed })
	}
	// Some move that Kafka must make comes by the deadline, so nothing later than that can be next.
	deadline, waiting := time.Duration(math.MaxInt64), false
	for _, m := range moves {
		if !m.Optional {
			deadline = min(deadline, max(m.When.Max, w.Now.Max))
			overdue := m.When.Max <= w.Now.Min
			waiting = waiting || m.Pace == kafka.Prompt || unhurried && (m.Pace != kafka.Unawaited || wait.done != nil) || overdue && m.Pace == kafka.Unawaited
		}
	}
	var end *kafka.Window
	switch {
	case wait.span > 0:
		horizon := began.After(wait.span, wait.span)
		if horizon.Min <= deadline {
			end = &horizon
		}
		deadline = min(deadline, horizon.Max)
	case !waiting:
		end, deadline = new(w.Now), min(deadline, w.Now.Max+stepTime)
	case wait.done == nil && unhurried && !w.Timed():
		// Where the order cannot matter to any partition that this world follows, one order is enough.
		if i := slices.IndexFunc(moves, func(m kafka.Move) bool {
			return !m.Optional && m.Pace != kafka.Unawaited && (wait.anyOrder || bystander(w, m))
		}); i >= 0 && len(moves) > 1 {
			moves[i].When = w.Now
			return moves[i : i+1], nil
		}
	}
	moves = slices.DeleteFunc(moves, func(m kafka.Move) bool { return m.When.Min > deadline })
	for i := range moves {
		moves[i].When = kafka.Window{Min: max(moves[i].When.Min, w.Now.Min), Max: max(min(moves[i].When.Max, deadline), w.Now.Max)}
	}
	return moves, end
}

// bystander reports whether a move concerns only a broker that holds none of the world's partitions.
func bystander(w World, m kafka.Move) bool {
	if m.Partition >= 0 || w.Node(m.Node).Controller {
		return false
	}
	for i := range w.Partitions {
		if w.Partitions[i].Replica(m.Node) != nil {
			return false
		}
	}
	return true
}

// record audits the state, and moves what it has committed into the history. As in the metadata log,
// an unfencing comes before the changes that it causes, and a fence after them.
func (p *Player) record(w *World) {
	if p.Audit {
		p.audit(w)
	}
	before := w.fenced
	if p.FencedHistory {
		w.fenced = w.Fenced()
	}
	add := func(change expect.Change) {
		change.Step = p.number
		w.history = w.history.with(change, kafka.Digest(0).WithText(fmt.Sprint(change)))
	}
	if len(w.fenced) < len(before) {
		add(expect.Change{Fenced: w.fenced})
	}
	for i := range w.Partitions {
		partition := &w.Partitions[i]
		for _, state := range partition.Changes {
			if p.History {
				add(expect.Change{Partition: partition.ID, State: state})
			}
		}
		partition.Changes = nil
	}
	if len(w.fenced) > len(before) {
		add(expect.Change{Fenced: w.fenced})
	}
}
