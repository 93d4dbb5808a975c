package explore

import (
	"context"
	"slices"
)

// branching says what a state of the search is, where Kafka has a choice.
type branching bool

const (
	eachOutcome branching = true  // each choice is a state
	allOutcomes branching = false // all choices together are one, so that the search can tell what is certain
)

// faultGraph has the schedules of faults and plain writes on one partition.
type faultGraph struct {
	*space
	questions []question
	branching branching
}

func (sp *space) search(ctx context.Context, questions []question, branching branching) *search[position, move] {
	s := &search[position, move]{space: sp, graph: faultGraph{sp, questions, branching}, enough: certain, answers: make([]answer[move], len(questions))}
	if branching == eachOutcome {
		s.enough = possible
	}
	s.run(ctx, len(sp.layouts))
	for i := 0; i < len(s.answers) && branching == allOutcomes; i++ {
		s.answers[i].outcomes = nil
	}
	return s
}

func (g faultGraph) Start(layout int) (position, string) {
	p := g.start(layout, false)
	return p, p.gap
}

// Moves ends no schedule in a hurry, since only a settled cluster is judged.
func (g faultGraph) Moves(p position) []move {
	return slices.DeleteFunc(g.moves(p), func(m move) bool { return m.hurried && p.depth+1 == g.Depth })
}

func (g faultGraph) Play(from position, m move) (outcomes []position, gap string) {
	p := g.play(from, m)
	switch {
	case p.empty(), m.hurried && !p.waiting():
	case g.branching == eachOutcome:
		for outcome := range p.sides[0] {
			outcomes = append(outcomes, p.only(outcome))
		}
	case p.gap == "":
		outcomes = []position{p}
	}
	return outcomes, p.gap
}

func (g faultGraph) Digest(p position, scratch *[]byte) digest { return g.digest(p, scratch) }

func (g faultGraph) Grades(p position) (grades []grade) {
	if p.hurried {
		return nil
	}
	views := p.views()
	for _, q := range g.questions {
		shown, _ := q.ask(views)
		if g.branching == eachOutcome {
			shown = min(shown, possible)
		}
		grades = append(grades, shown)
	}
	return grades
}
