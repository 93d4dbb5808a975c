package judge

import (
	"maps"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// maxAlternatives is how many states of a partition are listed besides the one shown.
const maxAlternatives = 7

type picturedPartition struct {
	id    scenario.Partition
	class *predictedClass
}

func sortPartitions(classes []*predictedClass) []picturedPartition {
	var all []picturedPartition
	for _, c := range classes {
		for _, id := range c.Members {
			all = append(all, picturedPartition{id, c})
		}
	}
	slices.SortFunc(all, func(a, b picturedPartition) int { return trace.ComparePartitions(a.id, b.id) })
	return all
}

// draw gives a step its picture, while the report has room.
func (p *prediction) draw(step *verdict.Step) {
	if !p.budget.mayDraw(step.Number) {
		return
	}
	first := p.live[0].worlds[0]
	picture := &verdict.Picture{Nodes: first.NodePictures(), Faults: first.Faults}
	shown := make(map[*predictedClass]*verdict.PartitionPicture, len(p.live))
	results, count := map[scenario.Result]bool{}, 0
	for _, c := range p.live {
		for _, w := range c.worlds {
			for _, reply := range w.Replies {
				results[reply.Result] = true
			}
		}
		if shown[c] = c.picture(); shown[c] != nil {
			count += len(c.Members)
		}
	}
	delete(results, "")
	picture.Results, picture.Partitions = slices.Sorted(maps.Keys(results)), slices.Grow(picture.Partitions, count)
	for _, partition := range p.pictured {
		if like := shown[partition.class]; like != nil {
			picture.Partitions = append(picture.Partitions, *like)
			picture.Partitions[len(picture.Partitions)-1].Partition = partition.id
		}
	}
	p.drawCoordinators(picture)
	step.Predicted = picture
	p.budget.drawn(picture)
}

// picture shows one state of the class, and lists the others. Where states differ only in their logs or
// high watermark, it leaves those out. It is nil while the partitions do not exist.
func (c *predictedClass) picture() *verdict.PartitionPicture {
	var shown *verdict.PartitionPicture
	var first *kafka.Partition
	var others map[string]bool
	for _, w := range c.worlds {
		if len(c.Members) == 0 || w.Partition(c.Members[0]) == nil {
			continue
		}
		switch p := w.Partition(c.Members[0]); {
		case shown == nil:
			shown, first = new(w.Picture(p)), p
		case p.Placement.Equal(shown.PartitionState) && p.Result == shown.Result:
			if leader := w.Leader(p); shown.HW != nil && (leader == nil || leader.HW != *scenario.Exactly(*shown.HW)) {
				shown.HW, shown.LSO = nil, nil
			} else if shown.LSO != nil && w.LSO(p, leader, leader.HW) != *scenario.Exactly(*shown.LSO) {
				shown.LSO = nil
			}
			if !slices.EqualFunc(p.Replicas, first.Replicas, sameLog) {
				shown.Logs = nil
			}
		default:
			key := p.Placement.String() + string(p.Result)
			if others == nil {
				others = map[string]bool{}
			}
			if !others[key] && len(others) < maxAlternatives {
				shown.Alternatives = append(shown.Alternatives, verdict.Alternative{PartitionState: p.Placement.PartitionState, Result: p.Result})
			}
			others[key] = true
			shown.Choices = 1 + len(others)
		}
	}
	return shown
}

func sameLog(a, b kafka.Replica) bool {
	return len(a.Log) == len(b.Log) && kafka.Shared(a.Log, b.Log) == len(a.Log)
}

func (p *prediction) transitions() []verdict.Transition {
	lists := [][]verdict.Transition{nil}
	for _, c := range p.live {
		lists = append(lists, c.worlds[0].Notes)
		// What applied to the class's first topic applied to its others.
		for i := 1; i < len(c.Members) && len(lists) < maxTransitions; i++ {
			if c.Members[i].Topic != c.Members[i-1].Topic {
				lists = append(lists, renamed(c.worlds[0].Notes, c.Members[0], c.Members[i]))
			}
		}
	}
	notes := mergeNotes(lists, func(verdict.Transition) bool { return true })
	p.budget.cells += len(notes)
	return notes
}

func renamed(notes []verdict.Transition, from, to scenario.Partition) []verdict.Transition {
	notes = slices.Clone(notes)
	for i := range notes {
		if notes[i].Partition == from {
			notes[i].Partition = to
		}
	}
	return notes
}
