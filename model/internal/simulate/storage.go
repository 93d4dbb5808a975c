package simulate

import (
	"fmt"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func (p *Player) powerOff(w World, t turn, off scenario.PowerOff) ([]World, error) {
	running := slices.DeleteFunc(slices.Clone(t.nodes), func(id NodeID) bool { return w.Node(id).Process == verdict.Down })
	if err := p.send(&w, scenario.Kill, running); err != nil {
		return nil, err
	}
	return p.eachReplica(w, t.nodes, func(w World, i int, id NodeID) (worlds []World) {
		least, most := w.Survivors(&w.Partitions[i], w.Partitions[i].Replica(id), off.Keep, false)
		if least < most && w.Partitions[i].Inexact {
			w.giveUp(kafka.Lossy)
			return []World{w}
		}
		for batches := least; batches <= most; batches++ {
			next := w
			if batches < most {
				next = w.Clone()
			}
			partition := &next.Partitions[i]
			if r := partition.Replica(id); batches < len(r.Log) {
				p.noteLoss(&next, i, wipe{node: id, kept: (&kafka.Replica{Log: r.Log[:batches]}).LEO()})
			}
			next.CutPower(partition, partition.Replica(id), off.Keep, batches)
			worlds = append(worlds, next)
		}
		return worlds
	})
}

// eachReplica lets choose make several worlds of one, for each replica of some brokers in turn. It gets the partition's index.
func (p *Player) eachReplica(w World, nodes []NodeID, choose func(World, int, NodeID) []World) (worlds []World, err error) {
	worlds = []World{w}
	for _, id := range nodes {
		for i := 0; i < len(w.Partitions) && err == nil; i++ {
			worlds, err = each(p, worlds, func(w World) ([]World, error) {
				if w.Partitions[i].Replica(id) == nil {
					return []World{w}, nil
				}
				return choose(w, i, id), nil
			})
		}
	}
	for i := range worlds {
		p.record(&worlds[i])
	}
	return worlds, err
}

// layouts returns each set of a broker's sound replicas that one of its disks may hold, since the broker alone knows.
func (w World) layouts(id NodeID, certain scenario.Partition) ([][]scenario.Partition, error) {
	layouts := [][]scenario.Partition{{certain}}
	for i := range w.Partitions {
		p := &w.Partitions[i]
		if r := p.Replica(id); r == nil || r.Offline() || p.ID == certain {
			continue
		}
		for j, layout := range layouts {
			if with := append(slices.Clip(layout), p.ID); w.Node(id).SoundDisks() == 1 {
				layouts[j] = with
			} else {
				layouts = append(layouts, with)
			}
		}
		if tooMany(len(layouts), w) {
			return nil, ErrTooManyWorlds
		}
	}
	return layouts, nil
}

func among(layout []scenario.Partition) func(scenario.Partition) bool {
	return func(p scenario.Partition) bool { return slices.Contains(layout, p) }
}

func (p *Player) failDisk(w World, t turn, fail scenario.FailDisk) ([]World, error) {
	id := t.nodes[0]
	n, named := w.Node(id), w.Partition(fail.Partition)
	switch {
	case len(t.nodes) > 1 || !n.Broker || n.Process != verdict.Up:
		return nil, ImpossibleError{fmt.Errorf("cannot fail a disk of %s, which is not one broker that is up at that point", fail.Broker)}
	case named != nil && named.Replica(id) == nil:
		return nil, ImpossibleError{fmt.Errorf("broker %d has no replica of %s at that point", id, fail.Partition)}
	case named != nil && named.Replica(id).Offline(), fail.Disk != 0 && slices.Contains(n.Failed, fail.Disk):
		return nil, ImpossibleError{fmt.Errorf("that disk of broker %d has failed already", id)}
	}
	layouts, err := w.layouts(id, fail.Partition)
	if err != nil {
		return nil, err
	}
	return each(p, layouts, func(layout []scenario.Partition) ([]World, error) {
		next := w.Clone()
		if next.FailDisk(id, fail.Disk, among(layout)); next.Node(id).SoundDisks() == 0 {
			next.exit(id)
		}
		return p.only(next)
	})
}

func (p *Player) replace(w World, t turn, replace scenario.Replace) (worlds []World, err error) {
	worlds = []World{w}
	for _, id := range t.nodes {
		if w.Node(id).Process != verdict.Down {
			return nil, ImpossibleError{fmt.Errorf("cannot replace a disk of %s, which is up at that point", scenario.NodeName(id))}
		}
		if worlds, err = each(p, worlds, func(w World) ([]World, error) { return p.replaceOn(w, id, replace.Disk) }); err != nil {
			return nil, err
		}
	}
	return worlds, nil
}

func (p *Player) replaceOn(w World, id NodeID, disk int) ([]World, error) {
	n := w.Node(id)
	whole := disk == 0 || n.Disks == 0
	layouts := [][]scenario.Partition{nil}
	if !whole && len(n.Failed) == 0 {
		var err error
		if layouts, err = w.layouts(id, scenario.Partition{}); err != nil {
			return nil, err
		}
	}
	return each(p, layouts, func(layout []scenario.Partition) ([]World, error) {
		next := w.Clone()
		holds := func(partition scenario.Partition) bool {
			return whole || among(layout)(partition) || next.Partition(partition).Replica(id).Offline()
		}
		for i := range next.Partitions {
			if next.Partitions[i].Replica(id) != nil && holds(next.Partitions[i].ID) {
				p.noteLoss(&next, i, wipe{node: id, kept: blank})
			}
		}
		next.Replace(id, disk, holds)
		return p.only(next)
	})
}

func (p *Player) deleteRecords(w World, _ turn, d scenario.DeleteRecords) ([]World, error) {
	for i := range w.Partitions {
		if partition := &w.Partitions[i]; d.Covers(partition.ID) {
			w.Replies = append(w.Replies, trace.Reply{Partition: partition.ID})
			w.Delete(partition, partition.Placement.Leader, d.Before, w.Timers().Timeout(d.Timeout))
		}
	}
	return p.collect(w)
}

// replicaOn returns the one broker of a step that acts on its replica of a partition.
func (w World) replicaOn(t turn, id scenario.Partition) (NodeID, error) {
	if named := w.Partition(id); len(t.nodes) > 1 || named != nil && named.Replica(t.nodes[0]) == nil {
		return 0, ImpossibleError{fmt.Errorf("%s is not one broker with a replica of %s at that point", t.Targets(), id)}
	}
	return t.nodes[0], nil
}

func (p *Player) damage(w World, t turn, damage scenario.Damage) ([]World, error) {
	id, err := w.replicaOn(t, damage.Partition)
	if err != nil {
		return nil, err
	} else if w.Node(id).Process != verdict.Down {
		return nil, ImpossibleError{fmt.Errorf("cannot damage a file of broker %d, which is up at that point", id)}
	}
	for i := range w.Partitions {
		w.giveUp(kafka.DamageGap(damage, id, w.Partitions[i].ID, w.Partitions[i].Placement.Replicas))
	}
	return p.only(w)
}

func (p *Player) moveDisk(w World, t turn, move scenario.MoveDisk) ([]World, error) {
	id, err := w.replicaOn(t, move.Partition)
	if err != nil {
		return nil, err
	}
	if moved := w.Partition(move.Partition); moved != nil {
		w.answer(w.MoveDisk(moved, id, t.Settles()))
	}
	return p.only(w)
}
