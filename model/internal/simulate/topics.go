package simulate

import (
	"slices"

	"highwater/model/scenario"
)

// growth is the partitions that one step has added to a topic.
type growth struct {
	topic string
	// first is the index of the first, and factor how many replicas each was given.
	first  int32
	factor int
}

func (p *Player) addPartitions(w World, _ turn, add scenario.AddPartitions) ([]World, error) {
	return each(p, w.factors(add.Topic), func(factor int) ([]World, error) { return p.grow(w.Clone(), add, factor) })
}

// factors returns each number of replicas that a partition of a topic has, those of a move included. Kafka gives new partitions
// that of any one (ReplicationControlManager.createPartitions). A world follows every partition that is moved in a topic that grows.
func (w World) factors(name string) []int {
	topic := w.Topic(name)
	if topic == nil || topic.Partitions == 0 {
		return []int{0}
	}
	factors := make([]int, topic.Partitions)
	for _, grown := range slices.Concat([]growth{{name, 0, topic.FirstReplicas}}, w.grown) {
		for index := grown.first; grown.topic == name && index < topic.Partitions; index++ {
			factors[index] = grown.factor
		}
	}
	for i := range w.Partitions {
		if partition := &w.Partitions[i]; partition.ID.Topic == name {
			factors[partition.ID.Index] = len(partition.Placement.Replicas)
		}
	}
	slices.Sort(factors)
	return slices.Compact(factors)
}

func (p *Player) grow(w World, add scenario.AddPartitions, factor int) ([]World, error) {
	if !w.answer(w.AddPartitionsResult(add, factor)) {
		return p.only(w)
	}
	topic, had := scenario.Topic{Name: add.Topic, Partitions: add.Count, ReplicationFactor: factor}, w.Topic(add.Topic).Partitions
	if add.Assignment != nil {
		topic.Assignment = append(make([][]NodeID, had), add.Assignment...)
	}
	w.SetPartitions(add.Topic, add.Count)
	w.grown = append(slices.Clip(w.grown), growth{add.Topic, had, factor})
	w.Book = w.Book.Grown(momentOf(p.number, replied), scenario.Partition{Topic: add.Topic, Index: had})
	return p.place(w, slices.DeleteFunc(p.followed(&topic), func(slot Slot) bool { return slot.Index < had }))
}

func (p *Player) deleteTopic(w World, _ turn, d scenario.DeleteTopic) ([]World, error) {
	if !w.answer(w.DeleteResult(d.Topic)) {
		return p.only(w)
	}
	var kept []ledger
	for i, l := range w.ledgers {
		if w.Partitions[i].ID.Topic != d.Topic {
			kept = append(kept, l)
		} else if slices.ContainsFunc(l.losses, func(loss Loss) bool { return !loss.Permitted }) {
			w.giveUp("the deletion of a topic that has lost records without permission is not predicted")
		}
	}
	w.DeleteTopic(d.Topic, nil)
	w.ledgers, w.Book = kept, w.Book.Deleted(momentOf(p.number, replied), d.Topic)
	w.grown = slices.DeleteFunc(slices.Clone(w.grown), func(grown growth) bool { return grown.topic == d.Topic })
	return p.only(w)
}
