package explore

import (
	"fmt"
	"runtime/debug"
)

// worker expands states on one core.
type worker struct {
	*search
	// path is the way to the state that it reached last. The next one mostly shares all of it but the end.
	path    []waypoint
	scratch []byte
}

type waypoint struct {
	index    int32
	position position
	moves    []move
}

// reach plays the schedule that leads to a state.
func (w *worker) reach(index int32) waypoint {
	for i, at := range w.path {
		if at.index == index {
			w.path = w.path[:i+1]
			return at
		}
	}
	var p position
	if n := w.nodes[index]; n.parent < 0 {
		p, w.path = w.space.start(int(n.move), false), w.path[:0]
	} else {
		parent := w.reach(n.parent)
		if p = w.space.play(parent.position, parent.moves[n.move]); w.branching == eachOutcome {
			p = p.only(int(n.outcome))
		}
	}
	w.path = append(w.path, waypoint{index, p, w.space.moves(p)})
	return w.path[len(w.path)-1]
}

func (w *worker) expand(index int32, h *harvest) {
	at := w.reach(index)
	last := at.position.depth+1 == w.space.Depth
	for i, m := range at.moves {
		// Only a settled cluster is judged, so a schedule does not end in a hurry.
		if m.hurried && last {
			continue
		}
		p := w.space.play(at.position, m)
		if h.steps++; p.gap != "" {
			if h.gaps == nil {
				h.gaps = map[string]int{}
			}
			h.gaps[p.gap]++
		}
		switch {
		case p.empty(), m.hurried && !p.waiting():
		case w.branching == eachOutcome:
			for outcome := range p.sides[0] {
				w.visit(node{index, uint16(i), uint16(outcome)}, p.only(outcome), h)
			}
		case p.gap == "":
			w.visit(node{index, uint16(i), 0}, p, h)
		}
	}
}

func (w *worker) visit(n node, p position, h *harvest) {
	c := child{node: n}
	if !p.hurried {
		views := p.views()
		for i, q := range w.questions {
			shown, _ := q.ask(views)
			if w.branching == eachOutcome {
				shown = min(shown, possible)
			}
			if shown > w.answers[i].grade {
				if c.grades == nil {
					c.grades = make([]grade, len(w.questions))
				}
				c.grades[i] = shown
			}
		}
	}
	c.digest = w.space.digest(p, &w.scratch)
	if _, known := w.seen[c.digest]; !known || c.grades != nil || w.space.unmerged {
		h.children = append(h.children, c)
	}
}

// carryPanic hands a worker's panic to the goroutine that called the search, where it can be recovered.
func carryPanic(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%v\n%s", p, debug.Stack())
	}
}
