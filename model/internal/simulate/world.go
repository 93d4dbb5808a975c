// Package simulate plays steps on the model alone. Where Kafka is free, it follows every choice.
package simulate

import (
	"encoding/binary"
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

// World is one way in which a scenario may have gone so far. Its exported slice and map are never changed in place.
type World struct {
	*kafka.State
	Aliases map[string][]NodeID
	// Replies are the outcomes of the latest step's requests.
	Replies []trace.Reply

	acknowledged *chain[Write]
	// ledgers has an entry for each of State.Partitions.
	ledgers []ledger
	// history and fenced, its latest set of fenced brokers, are kept only if the Player is asked to.
	history *chain[expect.Change]
	fenced  []NodeID
	// exited are the nodes that are down because they ended by themselves.
	exited   []NodeID
	metadata metadataVersion
	// grown has what each add_partitions step has added, the oldest first.
	grown []growth
	scripts
}

// Clone returns a world that changes apart from w. One goroutine must use both.
func (w World) Clone() World {
	w.State, w.ledgers = w.State.Clone(), slices.Clone(w.ledgers)
	return w
}

// Size returns roughly how many bytes a clone takes.
func (w World) Size() int64 {
	size := 512 + 320*len(w.Nodes) + 64*len(w.Faults) + 32*len(w.Aliases)
	for i := range w.Partitions {
		size += 512 + 256*len(w.Partitions[i].Replicas)
	}
	return int64(size)
}

// AppendKey appends bytes that are equal for worlds that nothing can tell apart.
func (w World) AppendKey(key []byte) []byte {
	key = w.State.AppendKey(key)
	past := w.acknowledged.digest().With(int64(w.history.digest()))
	for i := range w.ledgers {
		l := &w.ledgers[i]
		if past = past.With(int64(l.digest), int64(len(l.wipes))); l.log != nil && w.Partitions[i].UncleanEpoch > l.epoch {
			past = past.With(1)
		}
	}
	key = binary.LittleEndian.AppendUint64(key, uint64(past))
	for _, reply := range w.Replies {
		key = append(key, reply.Result...)
	}
	if w.told != 0 {
		key = w.appendScriptsKey(key)
	}
	if len(w.Aliases) > 0 || len(w.exited) > 0 || len(w.grown) > 0 {
		key = fmt.Append(key, w.Aliases, w.exited, w.grown)
	}
	return key
}

// worldSet holds the keys of worlds.
type worldSet struct {
	keys    map[string]bool
	bytes   int64
	scratch []byte
}

// add reports whether the world is new to the set.
func (s *worldSet) add(w World) bool {
	if s.scratch = w.AppendKey(s.scratch[:0]); s.keys[string(s.scratch)] {
		return false
	}
	if s.keys == nil {
		s.keys = map[string]bool{}
	}
	s.keys[string(s.scratch)], s.bytes = true, s.bytes+int64(len(s.scratch))
	return true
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

// Exited returns the nodes that are down because they ended by themselves.
func (w World) Exited() []NodeID { return w.exited }

func (w World) scene(controller NodeID) trace.Scene {
	scene := trace.Scene{
		Nodes:      make([]trace.Node, 0, len(w.Nodes)),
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
		if scene.Nodes = append(scene.Nodes, w.Nodes[i].Node); w.Nodes[i].Retired() {
			scene.Retired = append(scene.Retired, w.Nodes[i].ID)
		}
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
