package explore

import (
	"maps"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// move is a step that a schedule may take next.
type move struct {
	action scenario.Action
	// hurried is `settle: false`.
	hurried bool
	// cuts are those in force afterwards.
	cuts []cut
}

func (m move) step() scenario.Step { return scenario.Step{Action: m.action, NoSettle: m.hurried} }

func (m move) cutsPower() bool {
	_, cuts := m.action.(scenario.PowerOff)
	return cuts
}

// cut is what is wrong with one broker's links. A broker has at most one.
type cut struct {
	broker scenario.NodeID
	kind   cutKind
}

type cutKind uint8

const (
	uncut cutKind = iota
	isolated
	fetchesCut
	controllerCut
)

func (p position) cutOf(id scenario.NodeID) cutKind {
	for _, c := range p.cuts {
		if c.broker == id {
			return c.kind
		}
	}
	return uncut
}

func (c cut) link() scenario.Link {
	link := scenario.Link{From: scenario.Nodes(c.broker), Traffic: scenario.ReplicationTraffic, Direction: scenario.BothDirections}
	if c.kind == controllerCut {
		link.Traffic = scenario.ControllerTraffic
	}
	return link
}

// menu gathers the moves from one position. Of two schedules of one length the search reports
// the one whose moves come first, so the plainest do.
type menu struct {
	*space
	position
	// world stands for all of the position's, in what the schedule alone decides: which processes run.
	world              simulate.World
	selection          scenario.Selection
	brokers            []*kafka.Node
	settled, unsettled []move
}

// moves returns every step that can be taken in all of a position's worlds.
func (sp *space) moves(p position) []move {
	m := menu{space: sp, position: p, world: p.sides[0][0], settled: make([]move, 0, 32)}
	m.selection = scenario.Selection{Topic: partitionOf(m.world).ID.Topic, Partitions: []int32{0}}
	m.findBrokers()
	m.writes()
	m.rackSignals()
	m.signals()
	m.links()
	m.storage()
	m.admin()
	return append(m.settled, m.unsettled...)
}

func (m *menu) add(action scenario.Action, cuts []cut) {
	m.settled = append(m.settled, move{action, false, cuts})
}

// addRacing also offers the step with `settle: false`. A real cluster keeps up with one such step, not with a run of them.
func (m *menu) addRacing(action scenario.Action, cuts []cut) {
	if m.add(action, cuts); !m.hurried {
		m.unsettled = append(m.unsettled, move{action, true, cuts})
	}
}

// findBrokers leaves out those whose fate cannot touch the partition, and all but one of the spares that are alike.
func (m *menu) findBrokers() {
	var spareRacks []string
	for i := range m.world.Nodes {
		n := &m.world.Nodes[i]
		matters := n.Controller || m.some(func(w simulate.World) bool { return partitionOf(w).Replica(n.ID) != nil })
		switch {
		case !n.Broker:
		case matters || m.unmerged, m.has(Reassign) && (n.Process != verdict.Up || m.cutOf(n.ID) != uncut):
			m.brokers = append(m.brokers, n)
		case m.has(Reassign) && !slices.Contains(spareRacks, n.Rack):
			m.brokers, spareRacks = append(m.brokers, n), append(spareRacks, n.Rack)
		}
	}
}

// writes go to the leader, and to a broker that wrongly believes that it leads, as a client with old metadata would send them.
func (m *menu) writes() {
	for _, acks := range m.Acks {
		write := scenario.Produce{Selection: m.selection, Values: []string{"w"}, Acks: acks}
		m.addRacing(write, m.cuts)
		for _, n := range m.brokers {
			if m.some(func(w simulate.World) bool {
				p := partitionOf(w)
				return p.Placement.Leader != n.ID && n.Serving() && p.Replica(n.ID) != nil && p.Replica(n.ID).Leads()
			}) {
				write.Via = scenario.Nodes(n.ID)
				m.addRacing(write, m.cuts)
			}
		}
	}
}

// mayLose reports whether these brokers may be down, besides those that are.
func (m *menu) mayLose(ids ...scenario.NodeID) bool {
	down := 0
	for rack, members := range m.racks {
		lost := 0
		for _, id := range members {
			if m.world.Node(id).Process != verdict.Up || len(m.world.Node(id).Failed) > 0 || slices.Contains(ids, id) || m.cutIsDown && m.cutOf(id) != uncut {
				lost++
			}
		}
		if lost == len(members) && rack != "" && m.has(Rack) {
			lost = 1
		}
		down += lost
	}
	return down <= m.MaxDown
}

// reachesController reports whether the broker may be started or stopped, which takes a controller's answer.
func (m *menu) reachesController(id scenario.NodeID) bool {
	return m.cutOf(id) == uncut || m.cutOf(id) == fetchesCut
}

func (m *menu) rackSignals() {
	if !m.has(Rack) && !m.has(Kill) {
		return
	}
	var done []string
	for _, n := range m.brokers {
		members := m.racks[n.Rack]
		if n.Rack == "" || slices.Contains(done, n.Rack) || len(members) == 1 && m.has(Kill) {
			continue
		}
		done = append(done, n.Rack)
		down, startable := 0, true
		for _, id := range members {
			down += int(bit(m.world.Node(id).Process == verdict.Down))
			startable = startable && m.reachesController(id) && m.world.Node(id).SoundDisks() > 0
		}
		rack := scenario.Targets{{Kind: scenario.TargetRack, Name: n.Rack}}
		if slices.Contains(slices.Collect(maps.Values(m.source.Cluster.ControllerRacks)), n.Rack) {
			rack[0].Controllers = true
		}
		if down == 0 && m.mayLose(members...) {
			m.add(scenario.SignalNodes{Signal: scenario.Kill, Nodes: rack}, m.cuts)
		} else if down == len(members) && len(members) > 1 && startable {
			m.add(scenario.SignalNodes{Signal: scenario.Start, Nodes: rack}, m.cuts)
		}
	}
}

func (m *menu) signals() {
	for _, n := range m.brokers {
		signal := func(signal scenario.Signal) scenario.Action {
			return scenario.SignalNodes{Signal: signal, Nodes: scenario.Nodes(n.ID)}
		}
		if n.Process == verdict.Down {
			if m.reachesController(n.ID) && n.SoundDisks() > 0 {
				m.add(signal(scenario.Start), m.cuts)
			}
			if m.has(Wipe) {
				m.add(signal(scenario.Wipe), m.cuts)
			}
			continue
		}
		if n.Process == verdict.Paused {
			m.add(signal(scenario.Resume), m.cuts)
		}
		if !m.mayLose(n.ID) {
			continue
		}
		if m.has(Kill) {
			m.addRacing(signal(scenario.Kill), m.cuts)
		}
		if !m.every(func(w simulate.World) bool { return w.Node(n.ID).Process == verdict.Up }) {
			continue
		}
		if (m.has(Stop) || len(n.Failed) > 0) && m.reachesController(n.ID) {
			m.add(signal(scenario.Stop), m.cuts)
		}
		if m.has(Pause) {
			m.addRacing(signal(scenario.Pause), m.cuts)
		}
	}
}

// storage comes after the signals, so that a power cut is reported only where a kill does not do.
func (m *menu) storage() {
	p := partitionOf(m.world)
	for _, n := range m.brokers {
		node := scenario.Nodes(n.ID)
		if m.has(Power) && m.powerCuts < m.mostCuts && m.mayLose(n.ID) {
			m.addRacing(scenario.PowerOff{Nodes: node, Keep: scenario.KeepNone}, m.cuts)
		}
		switch {
		case !m.has(Disk):
		case len(n.Failed) > 0 && n.Process == verdict.Down:
			m.add(scenario.Replace{Nodes: node}, m.cuts)
		case len(n.Failed) == 0 && m.mayLose(n.ID) && m.every(func(w simulate.World) bool { return w.Node(n.ID).Healthy() && partitionOf(w).Replica(n.ID) != nil }):
			m.add(scenario.FailDisk{Broker: node, Partition: p.ID}, m.cuts)
		}
	}
}

func (m *menu) links() {
	for _, n := range m.brokers {
		if !m.has(Cut) || len(m.cuts) >= m.MaxCut || m.cutOf(n.ID) != uncut || n.Process != verdict.Up || m.cutIsDown && !m.mayLose(n.ID) {
			continue
		}
		m.addRacing(scenario.Isolate{Nodes: scenario.Nodes(n.ID)}, append(slices.Clip(m.cuts), cut{n.ID, isolated}))
		// A combined node that is cut one way only leaves a quorum that the model has no word on.
		for _, c := range []cut{{n.ID, fetchesCut}, {n.ID, controllerCut}} {
			if c.kind == fetchesCut || !n.Controller {
				m.addRacing(scenario.Cut{Link: c.link()}, append(slices.Clip(m.cuts), c))
			}
		}
	}
	if len(m.cuts) > 0 {
		m.add(scenario.Heal{All: true}, nil)
	}
	// Healing one broker's fetches would also open a way to one that is isolated.
	someIsolated := slices.ContainsFunc(m.cuts, func(c cut) bool { return c.kind == isolated })
	for i, c := range m.cuts {
		if len(m.cuts) > 1 && (c.kind == controllerCut || !someIsolated) {
			m.add(scenario.Heal{Link: c.link()}, slices.Delete(slices.Clone(m.cuts), i, i+1))
		}
	}
}

func (m *menu) admin() {
	if m.has(Unclean) && m.some(func(w simulate.World) bool { return partitionOf(w).Placement.Leader == scenario.NoLeader }) {
		m.add(scenario.Elect{Selection: m.selection, Unclean: true}, m.cuts)
	}
	if m.has(Preferred) && m.some(func(w simulate.World) bool {
		return partitionOf(w).Placement.Leader != partitionOf(w).Placement.Replicas[0]
	}) {
		m.add(scenario.Elect{Selection: m.selection}, m.cuts)
	}
	if !m.has(Reassign) {
		return
	}
	if m.some(func(w simulate.World) bool { return partitionOf(w).Placement.Reassigning() }) {
		m.add(scenario.Reassign{Selection: m.selection, Cancel: true}, m.cuts)
		return
	}
	replicas := partitionOf(m.world).Placement.Replicas
	if !m.every(func(w simulate.World) bool { return slices.Equal(partitionOf(w).Placement.Replicas, replicas) }) {
		return
	}
	to := func(target []scenario.NodeID) {
		// The replication factor stays within one of the topic's own.
		if change := len(target) - m.layouts[m.layout].Topics[0].ReplicationFactor; len(target) > 0 && change >= -1 && change <= 1 {
			m.add(scenario.Reassign{Selection: m.selection, Replicas: target}, m.cuts)
		}
	}
	for _, n := range m.brokers {
		if slices.Contains(replicas, n.ID) {
			continue
		}
		for i := range replicas {
			to(slices.Replace(slices.Clone(replicas), i, i+1, n.ID))
		}
		to(append(slices.Clone(replicas), n.ID))
	}
	for i := range replicas {
		to(slices.Delete(slices.Clone(replicas), i, i+1))
	}
}
