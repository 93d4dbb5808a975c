package simulate

import (
	"errors"
	"maps"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func (p *Player) reassign(w World, t turn, move scenario.Reassign) ([]World, error) {
	if move.Throttle > 0 {
		topic, brokers := move.ThrottleSettings()
		p.configure(&w, trace.ConfigChange{Topic: move.Topic}, topic, nil)
		for i := range w.Nodes {
			if n := &w.Nodes[i]; n.Serving() && n.Heartbeating() {
				p.configure(&w, trace.ConfigChange{Broker: new(n.ID)}, brokers, nil)
			}
		}
	}
	return p.ask(w, move.Selection, func(partition *kafka.Partition) kafka.Request {
		return kafka.RequestFor(move, move.Target(partition.Placement.Replicas, partition.Placement.Removing, t.scene.Brokers(), partition.ID.Index))
	})
}

func (p *Player) elect(w World, _ turn, elect scenario.Elect) ([]World, error) {
	return p.ask(w, elect.Selection, func(*kafka.Partition) kafka.Request { return kafka.RequestFor(elect, nil) })
}

func (p *Player) ask(w World, selection scenario.Selection, request func(*kafka.Partition) kafka.Request) ([]World, error) {
	for i := range w.Partitions {
		if partition := &w.Partitions[i]; selection.Covers(partition.ID) {
			w.Replies = append(w.Replies, trace.Reply{Partition: partition.ID})
			w.Ask(partition, request(partition))
		}
	}
	return p.collect(w)
}

// alter takes a setting that the model does not know to be valid.
func (p *Player) alter(w World, t turn, alter scenario.Alter) ([]World, error) {
	result := w.AlterResult(alter, t.nodes)
	if w.Replies = []trace.Reply{{Result: result}}; result != scenario.ResultOK && result != "" {
		return p.only(w)
	}
	if alter.Features != nil {
		w.setFeatures(alter.Features)
	}
	for _, id := range t.nodes {
		p.configure(&w, trace.ConfigChange{Broker: &id}, alter.Config, alter.Unset)
	}
	if alter.Topic != "" || alter.Cluster {
		p.configure(&w, trace.ConfigChange{Topic: alter.Topic}, alter.Config, alter.Unset)
	}
	return p.only(w)
}

func (p *Player) configure(w *World, scope trace.ConfigChange, set scenario.Config, unset []string) {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(set)), unset) {
		scope.Name, scope.Value = name, nil
		if value, ok := set[name]; ok {
			scope.Value = &value
		}
		if w.Commits(scope) {
			w.Configure(scope)
		}
	}
	p.record(w)
}

func (p *Player) createTopic(w World, _ turn, create scenario.CreateTopic) ([]World, error) {
	result := p.declare(&w, create.Topic)
	if w.Replies = []trace.Reply{{Result: result}}; result != scenario.ResultOK {
		return p.only(w)
	}
	return p.place(w, p.followed(&create.Topic))
}

// declare creates a topic without following any of its partitions.
func (p *Player) declare(w *World, topic scenario.Topic) scenario.Result {
	result := w.CreateResult(topic)
	if result == scenario.ResultOK {
		p.configure(w, trace.ConfigChange{Topic: topic.Name}, topic.Config, nil)
		w.SetFirstReplicas(topic.Name, topic.ReplicationFactor)
		w.SetPartitions(topic.Name, topic.Partitions)
	}
	return result
}

// Slot is a partition that is still to be given its replicas.
type Slot struct {
	Topic *scenario.Topic
	Index int32
}

func (s Slot) id() scenario.Partition { return scenario.Partition{Topic: s.Topic.Name, Index: s.Index} }

func (p *Player) followed(topic *scenario.Topic) []Slot {
	var slots []Slot
	for index := range topic.Partitions {
		if slot := (Slot{topic, index}); p.Follows == nil || p.Follows(slot.id()) {
			slots = append(slots, slot)
		}
	}
	return slots
}

// maxPlacements is the most ways in which Kafka may place the partitions that one world follows.
const maxPlacements = maxWorlds / 10

// place adds partitions to a world, with every choice of replicas that Kafka has.
func (p *Player) place(w World, slots []Slot) ([]World, error) {
	worlds := []World{w}
	if w.Unmodelled != "" {
		return worlds, nil
	}
	for _, slot := range slots {
		topic := slot.Topic
		var choices [][]NodeID
		complete := true
		if topic.Assignment != nil {
			choices = topic.Assignment[slot.Index : slot.Index+1]
		} else {
			choices, complete = w.Placements(topic.ReplicationFactor, maxPlacements)
		}
		if count := len(worlds) * len(choices); !complete || count > maxPlacements || tooMany(count, worlds[0]) {
			return nil, ErrTooManyWorlds
		}
		var placed []World
		for _, before := range worlds {
			for i, replicas := range choices {
				next := before
				if i < len(choices)-1 {
					next = before.Clone()
				}
				if topic.Assignment == nil {
					next.MayPlace(slot.id(), replicas, topic.ReplicationFactor)
				}
				next.AddPartition(slot.id(), replicas)
				next.ledgers = append(next.ledgers, ledger{})
				p.record(&next)
				placed = append(placed, next)
			}
		}
		if worlds = placed; len(worlds) == 0 {
			return nil, ImpossibleError{errors.New("there is no active broker to place topic " + topic.Name + " on")}
		}
	}
	return worlds, nil
}

func (p *Player) quota(w World, _ turn, quota scenario.Quota) ([]World, error) {
	if w.answer(w.QuotaResult()) {
		for name, rate := range quota.Rates() {
			w.SetQuota(trace.QuotaChange{Client: quota.Client, Name: name, Rate: rate})
		}
	}
	return p.only(w)
}
