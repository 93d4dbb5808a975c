package simulate

import (
	"slices"

	"highwater/model/scenario"
)

func (p *Player) addPartitions(w World, _ turn, add scenario.AddPartitions) ([]World, error) {
	topic := scenario.Topic{Name: add.Topic, Partitions: add.Count}
	var had int32
	if known := w.Topic(add.Topic); known != nil {
		topic.ReplicationFactor, had = known.FirstReplicas, known.Partitions
	}
	if slices.Contains(w.resized, add.Topic) {
		w.giveUp("how many replicas new partitions get is not predicted once a move may have changed that of an old one")
	}
	if !w.answer(w.AddPartitionsResult(add, topic.ReplicationFactor)) {
		return p.only(w)
	}
	if add.Assignment != nil {
		topic.Assignment = append(make([][]NodeID, had), add.Assignment...)
	}
	w.SetPartitions(add.Topic, add.Count)
	w.Groups = w.Groups.Added(p.number, scenario.Partition{Topic: add.Topic, Index: had})
	return p.place(w, slices.DeleteFunc(p.followed(&topic), func(slot Slot) bool { return slot.Index < had }))
}

// noteResize remembers a topic in which a move changes the number of some partition's replicas.
func (w *World) noteResize(move scenario.Reassign) {
	count := max(move.ReplicationFactor, len(move.Replicas))
	if topic := w.Topic(move.Topic); topic != nil && count > 0 && count != topic.FirstReplicas && !slices.Contains(w.resized, move.Topic) {
		w.resized = append(slices.Clip(w.resized), move.Topic)
	}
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
	w.ledgers, w.Groups = kept, w.Groups.Deleted(d.Topic)
	w.resized = slices.DeleteFunc(slices.Clone(w.resized), func(name string) bool { return name == d.Topic })
	return p.only(w)
}
