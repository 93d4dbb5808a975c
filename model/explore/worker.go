package explore

import (
	"fmt"
	"runtime/debug"
)

// worker expands states on one core.
type worker[P, M any] struct {
	*search[P, M]
	// path is the way to the state that it reached last. The next one mostly shares all of it but the end.
	path    []waypoint[P, M]
	scratch []byte
}

type waypoint[P, M any] struct {
	index    int32
	position P
	moves    []M
}

// reach plays the schedule that leads to a state.
func (w *worker[P, M]) reach(index int32) waypoint[P, M] {
	for i, at := range w.path {
		if at.index == index {
			w.path = w.path[:i+1]
			return at
		}
	}
	var p P
	if n := w.nodes[index]; n.parent < 0 {
		p, _ = w.graph.Start(int(n.move))
		w.path = w.path[:0]
	} else {
		parent := w.reach(n.parent)
		outcomes, _ := w.graph.Play(parent.position, parent.moves[n.move])
		p = outcomes[n.outcome]
	}
	w.path = append(w.path, waypoint[P, M]{index, p, w.graph.Moves(p)})
	return w.path[len(w.path)-1]
}

func (w *worker[P, M]) expand(index int32, h *harvest) {
	at := w.reach(index)
	for i, m := range at.moves {
		outcomes, gap := w.graph.Play(at.position, m)
		if h.steps++; gap != "" {
			h.gaps = append(h.gaps, gap)
		}
		for outcome, p := range outcomes {
			c := child{node: node{index, uint16(i), uint16(outcome)}}
			grades := w.graph.Grades(p)
			for question, shown := range grades {
				if shown > w.answers[question].grade {
					c.grades = grades
				}
			}
			c.digest = w.graph.Digest(p, &w.scratch)
			if _, known := w.seen[c.digest]; !known || c.grades != nil || w.space.unmerged {
				h.children = append(h.children, c)
			}
		}
	}
}

// carryPanic hands a worker's panic to the goroutine that called the search, where it can be recovered.
func carryPanic(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%v\n%s", p, debug.Stack())
	}
}
