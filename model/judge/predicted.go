package judge

import (
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// maxTransitions keeps a step of a large cluster readable.
const maxTransitions = 120

// picture shows the model's state. After a divergence, Kafka's choices no longer steer it,
// so it first makes the moves that the step would have waited for.
func (m *comparison) picture(diverged, settles bool) *verdict.Picture {
	picture := &verdict.Picture{}
	replies := []trace.Reply{{Result: m.result}}
	for _, t := range m.tracks() {
		c := t.candidates[0]
		if diverged {
			c.runOn(settles)
		}
		if p := c.partition(); p != nil {
			picture.Partitions = append(picture.Partitions, c.Picture(p))
			replies = append(replies, trace.Reply{Result: p.Result})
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
		moves := slices.DeleteFunc(c.Moves(), func(m kafka.Move) bool { return m.Optional || !settles && m.Pace != kafka.Prompt })
		if len(moves) == 0 {
			return
		}
		c.Apply(slices.MinFunc(moves, func(a, b kafka.Move) int { return int((a.When.Max - b.When.Max).Milliseconds()) }))
	}
}

func (m *comparison) transitions() []verdict.Transition {
	var lists [][]verdict.Transition
	for _, t := range m.tracks() {
		lists = append(lists, t.candidates[0].Notes)
	}
	if m.number == 0 {
		return mergeNotes(lists, func(note verdict.Transition) bool { return note.Partition.Topic != "" })
	}
	return mergeNotes(lists, func(verdict.Transition) bool { return true })
}

// mergeNotes lists each partition's notes in order. Notes on the cluster, which every list repeats, come once:
// in the first partition's order, which shows cause before effect.
func mergeNotes(lists [][]verdict.Transition, wanted func(verdict.Transition) bool) []verdict.Transition {
	if len(lists) > 1 {
		lists = append(slices.Clone(lists[1:]), lists[0])
	}
	var merged []verdict.Transition
	for _, note := range slices.Concat(lists...) {
		newRule := !slices.ContainsFunc(merged, func(n verdict.Transition) bool { return n.Rule == note.Rule })
		if wanted(note) && (len(merged) < maxTransitions || newRule) && !slices.Contains(merged, note) {
			merged = append(merged, note)
		}
	}
	return merged
}
