package explore

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// graph is what a search walks. P is where a schedule has led, and M a step from there. All cores call its methods at once.
type graph[P, M any] interface {
	// Start returns a gap if the model has no word on the layout.
	Start(layout int) (p P, gap string)
	Moves(P) []M
	// Play returns the states that a move leads to, and why some are missing, if they are.
	Play(P, M) (outcomes []P, gap string)
	// Grades says how surely a state answers each question. It may be nil.
	Grades(P) []grade
	// Digest may spoil the state.
	Digest(p P, scratch *[]byte) digest
}

// node is a state, kept as the way to it: playing that again costs less than keeping its worlds.
type node struct {
	// parent is an index into search.nodes, or -1 at the start, where move is the layout.
	parent        int32
	move, outcome uint16
}

// child is a state one step on, and what it shows.
type child struct {
	node
	digest digest
	// grades is set only if it improves an answer.
	grades []grade
}

// harvest is what the moves from a run of states gave.
type harvest struct {
	children []child
	steps    int
	gaps     []string
}

const (
	// bytesPerState covers a node and a digest at the worst moment: just after their tables
	// have grown, and with as much garbage again as the collector allows.
	bytesPerState = 160
	// A round's states are expanded on all cores, in runs, and then merged in order.
	// Neither size depends on the number of cores, so no result does.
	roundSize, runSize = 4096, 32
	// ballast is never touched. The live heap is so small that, without it,
	// the cores would spend much of their time meeting for collections.
	ballast = 32 << 20
)

// search is one breadth-first walk of a graph, within the bounds of a space.
type search[P, M any] struct {
	Result
	space *space
	graph graph[P, M]
	// enough is the grade at which an answer cannot get better.
	enough grade
	// shortest ends the search with the first depth that has an answer of any grade.
	shortest bool
	answers  []answer[M]
	nodes    []node
	seen     map[digest]struct{}
	gaps     map[string]int
}

// answer is the best schedule so far for one question.
type answer[M any] struct {
	schedule[M]
	grade      grade
	possibleIn int
}

// schedule is the way to a position.
type schedule[M any] struct {
	layout int
	moves  []M
	// outcomes say which of each move's is followed; nil if all are.
	outcomes []int
}

func (s *search[P, M]) run(ctx context.Context, layouts int) {
	defer runtime.KeepAlive(make([]byte, ballast))
	s.seen, s.gaps = map[digest]struct{}{}, map[string]int{}
	s.Ending = s.walk(ctx, layouts)
	s.States, s.Bytes, s.Gaps = len(s.nodes), int64(len(s.nodes))*bytesPerState, []Gap{}
	for _, reason := range slices.Sorted(maps.Keys(s.gaps)) {
		s.Gaps = append(s.Gaps, Gap{reason, s.gaps[reason]})
	}
	s.nodes, s.seen = nil, nil
}

func (s *search[P, M]) walk(ctx context.Context, layouts int) Ending {
	for layout := range layouts {
		if p, gap := s.graph.Start(layout); gap != "" {
			s.gaps[gap]++
		} else {
			s.Layouts++
			s.nodes = append(s.nodes, node{parent: -1, move: uint16(layout)})
			s.seen[s.graph.Digest(p, new([]byte))] = struct{}{}
		}
	}
	for from := 0; s.Depth < s.space.Depth; s.Depth++ {
		end := len(s.nodes)
		if from == end {
			return Exhausted
		}
		if s.space.Progress != nil {
			s.space.Progress(s.Depth+1, end)
		}
		for from < end {
			to := min(from+roundSize, end)
			harvests := s.expand(ctx, from, to)
			if ctx.Err() != nil {
				return Interrupted
			}
			for _, h := range harvests {
				if ending := s.merge(h); ending != "" {
					return ending
				}
			}
			from = to
		}
		if s.shortest && s.answers[0].grade != absent {
			return Found
		}
	}
	return DepthLimit
}

// expand plays every move from some states. Nothing that the workers share changes meanwhile.
func (s *search[P, M]) expand(ctx context.Context, from, to int) []harvest {
	harvests := make([]harvest, (to-from+runSize-1)/runSize)
	var taken atomic.Int64
	var group errgroup.Group
	for range min(runtime.GOMAXPROCS(0), len(harvests)) {
		group.Go(func() (err error) {
			defer carryPanic(&err)
			w := worker[P, M]{search: s}
			for run := int(taken.Add(1)) - 1; run < len(harvests); run = int(taken.Add(1)) - 1 {
				first := from + run*runSize
				for i := first; i < min(first+runSize, to) && ctx.Err() == nil; i++ {
					w.expand(int32(i), &harvests[run])
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		panic(err)
	}
	return harvests
}

func (s *search[P, M]) merge(h harvest) Ending {
	s.Steps += h.steps
	for _, reason := range h.gaps {
		s.gaps[reason]++
	}
	for _, c := range h.children {
		if c.grades != nil && s.answer(c) {
			return Found
		}
		if _, known := s.seen[c.digest]; known && !s.space.unmerged {
			continue
		}
		if int64(len(s.nodes)+1)*bytesPerState > min(s.space.MaxBytes, bytesPerState<<31) {
			return MemoryLimit
		}
		s.seen[c.digest], s.nodes = struct{}{}, append(s.nodes, c.node)
	}
	return ""
}

// answer keeps a child's schedule where it is better than the one before, and reports whether no answer can get better.
func (s *search[P, M]) answer(c child) bool {
	done := true
	for i, grade := range c.grades {
		if old := s.answers[i]; grade > old.grade {
			s.answers[i] = answer[M]{s.schedule(c.node), grade, len(old.moves)}
		}
		done = done && s.answers[i].grade >= s.enough
	}
	return done
}

func (s *search[P, M]) schedule(last node) schedule[M] {
	if last.parent < 0 {
		return schedule[M]{layout: int(last.move)}
	}
	way := s.schedule(s.nodes[last.parent])
	way.moves = append(way.moves, (&worker[P, M]{search: s}).reach(last.parent).moves[last.move])
	way.outcomes = append(way.outcomes, int(last.outcome))
	return way
}
