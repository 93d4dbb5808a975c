package simulate

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func (p *Player) produce(w World, t turn, produce scenario.Produce) ([]World, error) {
	if produce.Producer != "" {
		return p.transact(w, t, produce)
	}
	var writes []Write
	for i := range w.Partitions {
		partition := &w.Partitions[i]
		if !produce.Covers(partition.ID) {
			continue
		}
		to := partition.Placement.Leader
		if len(t.nodes) > 0 {
			to = t.nodes[0]
		}
		w.Produce(partition, p.number, produce, to, w.Timers().Timeout(produce.Timeout))
		w.Replies = append(w.Replies, trace.Reply{Partition: partition.ID})
		write := Write{Step: p.number, Partition: partition.ID, acks: produce.Acks}
		if r := partition.Replica(to); r != nil && len(r.Log) > 0 {
			write.epoch = r.Log[len(r.Log)-1].Epoch
		}
		writes = append(writes, write)
	}
	worlds, err := p.collect(w)
	for i := range worlds {
		for j, reply := range worlds[i].Replies {
			if reply.Result.Acknowledged() {
				p.acknowledge(&worlds[i], writes[j])
			}
		}
	}
	return worlds, err
}

// collect waits until every request has its outcome.
func (p *Player) collect(w World) ([]World, error) {
	worlds, err := p.run([]World{w}, answered)
	for i := range worlds {
		replies := slices.Clone(worlds[i].Replies)
		for j := range replies {
			replies[j].Result = worlds[i].Partition(replies[j].Partition).Result
		}
		worlds[i].Replies = replies
	}
	return worlds, err
}

func (p *Player) load(w World, t turn) ([]World, error) {
	if stop, ok := t.Action.(scenario.StopLoad); ok {
		w.StopLoad(stop.Name)
		return p.only(w)
	}
	return on((*Player).startLoad)(p, w, t)
}

func (p *Player) startLoad(w World, _ turn, load scenario.Load) ([]World, error) {
	if w.StartLoad(load); load.Count == 0 {
		return []World{w}, nil
	}
	worlds, err := p.run([]World{w}, settled)
	for _, w := range worlds {
		w.StopLoad(load.Name)
	}
	return worlds, err
}
