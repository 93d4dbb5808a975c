package explore

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// position is where a schedule has led.
type position struct {
	layout int
	// sides holds, for each profile, the worlds that Kafka's choices may have led to. Never changed in place.
	sides [][]simulate.World
	cuts  []cut
	depth int
	// powerCuts counts those so far.
	powerCuts int
	// hurried is set if the last step left one of Kafka's timers running.
	hurried bool
	// probed is set if the last step wrote to the leader of a settled cluster.
	probed bool
	// gap is why some of the outcomes are missing, if they are.
	gap string
}

func partitionOf(w simulate.World) *kafka.Partition { return &w.Partitions[0] }

func (p position) empty() bool {
	return slices.ContainsFunc(p.sides, func(worlds []simulate.World) bool { return len(worlds) == 0 })
}

// only returns the position in which Kafka has made one of its choices.
func (p position) only(outcome int) position {
	if len(p.sides[0]) > 1 {
		p.sides = [][]simulate.World{p.sides[0][outcome : outcome+1]}
	}
	return p
}

func (sp *space) start(layout int, explain bool) position {
	p := position{layout: layout}
	for _, profile := range sp.profiles {
		player := simulate.Player{Flipped: sp.flipped, Explain: explain}
		worlds, err := player.Start(sp.layouts[layout].Scenario, profile)
		sp.addSide(&p, worlds, err)
	}
	return p
}

// play returns the position after a move.
func (sp *space) play(from position, m move) position {
	write, writes := m.action.(scenario.Produce)
	p := position{
		layout: from.layout, cuts: m.cuts, depth: from.depth + 1, hurried: m.hurried,
		probed: writes && write.Via == nil && !from.hurried,
	}
	if p.powerCuts = from.powerCuts; m.cutsPower() {
		p.powerCuts++
	}
	for _, before := range from.sides {
		var player simulate.Player
		worlds, err := player.Play(cloned(before), p.depth, m.step())
		sp.addSide(&p, worlds, err)
	}
	return p
}

func cloned(worlds []simulate.World) []simulate.World {
	copies := make([]simulate.World, len(worlds))
	for i, w := range worlds {
		copies[i] = w.Clone()
	}
	return copies
}

func (sp *space) addSide(p *position, worlds []simulate.World, err error) {
	if err != nil {
		p.gap, worlds = err.Error(), nil
	}
	worlds = slices.DeleteFunc(worlds, func(w simulate.World) bool {
		if slices.ContainsFunc(w.Replies, func(r trace.Reply) bool { return r.Result == scenario.ResultKilled }) {
			w.Unmodelled = "a stop of a broker that cannot reach a controller ends in a kill, and is not searched"
		}
		p.gap = cmp.Or(p.gap, w.Unmodelled)
		return w.Unmodelled != ""
	})
	for _, w := range worlds {
		if !p.hurried {
			w.Blur()
		}
	}
	p.sides = append(p.sides, worlds)
}

// waiting reports whether Kafka still has something to do in some world.
func (p position) waiting() bool {
	return p.some(func(w simulate.World) bool {
		return slices.ContainsFunc(w.Moves(), func(m kafka.Move) bool { return !m.Optional })
	})
}

func (p position) some(holds func(simulate.World) bool) bool {
	return slices.ContainsFunc(p.sides, func(worlds []simulate.World) bool { return slices.ContainsFunc(worlds, holds) })
}

func (p position) every(holds func(simulate.World) bool) bool {
	return !p.some(func(w simulate.World) bool { return !holds(w) })
}

// digest is long enough that two states among billions share one with a chance below 10^-19.
type digest [16]byte

// digest returns a value that is equal for positions which are the same but for the names of brokers and racks,
// and for how many records and epochs there have been. It spoils the position's worlds.
func (sp *space) digest(p position, scratch *[]byte) digest {
	brokers := p.brokersByRole()
	key := (*scratch)[:0]
	key = append(key, bit(p.hurried), byte(sp.layouts[p.layout].settings), byte(sp.layouts[p.layout].settings>>8))
	if sp.mostCuts < maxDepth {
		key = append(key, byte(p.powerCuts))
	}
	racks := make([]string, 0, 8)
	for _, n := range brokers {
		if !slices.Contains(racks, n.Rack) {
			racks = append(racks, n.Rack)
		}
		key = append(key, byte(slices.Index(racks, n.Rack)), bit(n.Controller), byte(p.cutOf(n.ID)))
	}
	rename := sp.renaming(brokers)
	for _, worlds := range p.sides {
		if len(worlds) == 1 {
			key = sp.appendWorld(append(key, 1), worlds[0], rename)
			continue
		}
		keys := make([][]byte, len(worlds))
		for i, w := range worlds {
			keys[i] = sp.appendWorld([]byte{1}, w, rename)
		}
		slices.SortFunc(keys, bytes.Compare)
		for _, k := range slices.CompactFunc(keys, bytes.Equal) {
			key = append(key, k...)
		}
	}
	*scratch = key
	return digestOf(key)
}

func digestOf(key []byte) digest {
	sum := sha256.Sum256(key)
	return digest(sum[:len(digest{})])
}

func (sp *space) appendWorld(key []byte, w simulate.World, rename func(scenario.NodeID) scenario.NodeID) []byte {
	if rename != nil {
		w.Rename(rename)
	}
	partition := partitionOf(w)
	if partition.Result = ""; !sp.reads {
		partition.DropHighWatermarks()
	}
	if !sp.has(Power) {
		partition.DropSyncs()
	}
	for marks := partition.Condense(acknowledged(w)); marks != 0; marks >>= 7 {
		key = append(key, byte(marks)|0x80)
	}
	return partition.AppendUnread(w.State.AppendKey(append(key, 0)))
}

func acknowledged(w simulate.World) kafka.Steps {
	var steps kafka.Steps
	for write := range w.Acknowledged() {
		steps = steps.With(write.Step)
	}
	return steps
}

// brokersByRole lists the replicas in assignment order, which decides elections, and then the other brokers by their state.
// Any order would be sound; this one makes symmetric positions meet.
func (p position) brokersByRole() []*kafka.Node {
	w := p.sides[0][0]
	replicas := partitionOf(w).Placement.Replicas
	brokers := make([]*kafka.Node, 0, len(w.Nodes))
	for _, id := range replicas {
		brokers = append(brokers, w.Node(id))
	}
	for i := range w.Nodes {
		if n := &w.Nodes[i]; n.Broker && !slices.Contains(replicas, n.ID) {
			brokers = append(brokers, n)
		}
	}
	rack := func(n *kafka.Node) uint {
		return uint(slices.IndexFunc(replicas, func(id scenario.NodeID) bool { return w.Node(id).Rack == n.Rack }))
	}
	slices.SortStableFunc(brokers[len(replicas):], func(a, b *kafka.Node) int {
		return cmp.Or(cmp.Compare(rack(a), rack(b)), cmp.Compare(a.Process, b.Process), cmp.Compare(p.cutOf(a.ID), p.cutOf(b.ID)))
	})
	return brokers
}

// renaming deals the cluster's ids out to the brokers in order. It is nil if they have them already.
func (sp *space) renaming(brokers []*kafka.Node) func(scenario.NodeID) scenario.NodeID {
	if slices.IsSortedFunc(brokers, func(a, b *kafka.Node) int { return cmp.Compare(a.ID, b.ID) }) {
		return nil
	}
	ids := make([]scenario.NodeID, len(brokers))
	for i, n := range brokers {
		ids[i] = n.ID
	}
	return func(id scenario.NodeID) scenario.NodeID {
		if i := slices.Index(ids, id); i >= 0 {
			return sp.source.Cluster.Brokers[i].ID
		}
		return id
	}
}
