// Package simulate plays steps on the model alone. Where Kafka is free, it follows every choice.
package simulate

import (
	"fmt"
	"maps"
	"slices"

	"highwater/model/internal/expect"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// NodeID is a broker's or a controller's node.id.
type NodeID = scenario.NodeID

// World is one way in which a scenario may have gone so far. Its slices and map are never changed in place.
type World struct {
	*kafka.State
	Aliases map[string][]NodeID
	// Acknowledged lists the scripted writes that were answered with ok or sent.
	Acknowledged []Write
	// Replies are the outcomes of the latest step's requests.
	Replies []trace.Reply
	// History is kept only if the Player is asked to.
	History []expect.Change
}

// Write is the batch that one produce step sent to one partition.
type Write struct {
	Step      int
	Partition scenario.Partition
}

// Clone returns a world that shares nothing changeable with w.
func (w World) Clone() World {
	w.State = w.State.Clone()
	return w
}

// AppendKey appends bytes that are equal for worlds that nothing can tell apart.
func (w World) AppendKey(key []byte) []byte {
	key = w.State.AppendKey(key)
	for _, write := range w.Acknowledged {
		key = append(append(key, byte(write.Step), byte(write.Step>>8), byte(write.Partition.Index)), write.Partition.Topic...)
	}
	for _, reply := range w.Replies {
		key = append(key, reply.Result...)
	}
	if len(w.Aliases) > 0 || len(w.History) > 0 {
		key = fmt.Append(key, w.Aliases, w.History)
	}
	return key
}

// Fenced returns the fenced brokers, by id.
func (w World) Fenced() []NodeID {
	var ids []NodeID
	for i := range w.Nodes {
		if w.Nodes[i].Fenced() {
			ids = append(ids, w.Nodes[i].ID)
		}
	}
	return ids
}

func (w World) scene(controller NodeID) trace.Scene {
	scene := trace.Scene{
		Aliases:    w.Aliases,
		Controller: controller,
		Partition: func(id scenario.Partition) (trace.PartitionState, bool) {
			if p := w.Partition(id); p != nil {
				return p.Placement.PartitionState, true
			}
			return trace.PartitionState{}, false
		},
		Live: func(id NodeID) bool {
			return w.Node(id).Process != verdict.Down && w.Node(id).Process != verdict.Paused
		},
	}
	for i := range w.Nodes {
		scene.Nodes = append(scene.Nodes, w.Nodes[i].Node)
	}
	return scene
}

func (w *World) keep(alias string, nodes []NodeID) {
	if alias != "" {
		aliases := map[string][]NodeID{}
		maps.Copy(aliases, w.Aliases)
		aliases[alias], w.Aliases = nodes, aliases
	}
}

// Lost returns the numbers of the acknowledged steps whose batches a replica does not hold.
func (w World) Lost(p *kafka.Partition, r *kafka.Replica) []int {
	var steps []int
	for _, write := range w.Acknowledged {
		if write.Partition == p.ID && !slices.ContainsFunc(r.Log, func(b kafka.Batch) bool { return b.Step == write.Step }) {
			steps = append(steps, write.Step)
		}
	}
	return steps
}

// Facts returns what the expectations of the step with this number are checked against.
func (w World) Facts(s *scenario.Scenario, number int) expect.Facts {
	facts := expect.Facts{
		Scene: w.scene(w.Controller().ID), Timers: w.Timers(), Profile: w.Profile(), Fenced: w.Fenced(), Replies: w.Replies, History: w.History,
	}
	expectations := s.Steps[number-1].Expect
	values := slices.ContainsFunc(expectations, func(e scenario.Expectation) bool { return e.Readable != nil || e.Lost != nil })
	for i := range w.Partitions {
		facts.Partitions = append(facts.Partitions, w.partitionFacts(s, &w.Partitions[i], values))
	}
	slices.SortFunc(facts.Partitions, func(a, b expect.Partition) int { return trace.ComparePartitions(a.ID, b.ID) })
	for i, e := range expectations {
		if e.Config == nil {
			continue
		}
		nodes, _ := facts.Scene.Resolve(e.Node)
		for _, id := range nodes {
			facts.Configs = append(facts.Configs, trace.ConfigProbe{Expectation: i, Node: id, Values: w.settings(e.Config, nil, w.Node(id))})
		}
		for topic := range w.Topics() {
			if e.Node == nil && (e.Topic == "" || e.Topic == topic.Name) {
				facts.Configs = append(facts.Configs, trace.ConfigProbe{Expectation: i, Topic: topic.Name, Values: w.settings(e.Config, topic, w.Controller())})
			}
		}
	}
	return facts
}

// settings returns the effective values of the wanted settings, or nil if the model does not know one of them.
func (w World) settings(wanted scenario.Config, topic *kafka.Topic, n *kafka.Node) scenario.Config {
	values := scenario.Config{}
	for name := range wanted {
		value, known := w.Setting(name, topic, n)
		if !known {
			return nil
		}
		values[name] = value
	}
	return values
}

func (w World) partitionFacts(s *scenario.Scenario, p *kafka.Partition, values bool) expect.Partition {
	leader := w.Leader(p)
	facts := expect.Partition{ID: p.ID, PartitionState: p.Placement.PartitionState, Silent: leader == nil}
	if !p.Inexact {
		facts.LEO = map[NodeID]int64{}
		for _, id := range p.Placement.Replicas {
			facts.LEO[id] = p.Replica(id).LEO()
		}
	}
	if leader == nil {
		return facts
	}
	if !p.Inexact {
		facts.HW = new(leader.HW)
	}
	if !values || w.Open {
		return facts
	}
	facts.Lost = new(expect.Values(s, w.Lost(p, leader)))
	for _, hw := range []int64{leader.HW.Min, leader.HW.Max} {
		var steps []int
		for _, batch := range leader.Log {
			if batch.Step != 0 && batch.End <= hw {
				steps = append(steps, batch.Step)
			}
		}
		facts.Reads = append(facts.Reads, expect.Values(s, steps))
	}
	return facts
}
