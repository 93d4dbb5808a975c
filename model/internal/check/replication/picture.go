package replication

import (
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// picture shows the model's state. After a divergence, Kafka's choices no longer steer it,
// so it first makes the moves that the step would have waited for.
func (m *checker) picture() *verdict.Picture {
	tracks := m.judged()
	if tracks == nil {
		return nil
	}
	picture := &verdict.Picture{}
	var replies []trace.Reply
	for _, result := range m.results {
		replies = append(replies, trace.Reply{Result: result})
	}
	for _, t := range tracks {
		c := t.aim()[0]
		if m.findings.Divergence != nil {
			c.runOn(m.step.Settles())
		}
		if p := c.partition(); p != nil {
			picture.Partitions = append(picture.Partitions, c.Picture(p))
			replies = append(replies, trace.Reply{Result: p.Result}, trace.Reply{Result: c.Answer.Result})
			if len(m.tied) > 0 && t == m.tied[0] {
				picture.Transactions, picture.Groups = c.Coordinated()
			}
		} else {
			picture.Nodes, picture.Faults = c.NodePictures(), c.Faults
		}
	}
	picture.Results = trace.Results(replies)
	return picture
}

// runOn makes the moves that Kafka must make, earliest deadline first.
func (c candidate) runOn(settles bool) {
	// A model with a rule turned round need not come to rest.
	for range 100 {
		moves := slices.DeleteFunc(c.Moves(), func(m kafka.Move) bool {
			return m.Optional || m.Pace == kafka.Unawaited || !settles && m.Pace != kafka.Prompt
		})
		if len(moves) == 0 {
			return
		}
		c.Apply(slices.MinFunc(moves, func(a, b kafka.Move) int { return int((a.When.Max - b.When.Max).Milliseconds()) }))
	}
}

func (m *checker) notes() [][]verdict.Transition {
	var lists [][]verdict.Transition
	for _, t := range m.once(m.judged()) {
		lists = append(lists, t.candidates[0].Notes)
	}
	return lists
}
