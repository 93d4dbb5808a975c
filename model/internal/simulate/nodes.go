package simulate

import (
	"cmp"
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func (p *Player) signal(w World, t turn, signal scenario.SignalNodes) ([]World, error) {
	if err := p.send(&w, signal.Signal, t.nodes); err != nil {
		return nil, err
	}
	return p.only(w)
}

func (p *Player) send(w *World, signal scenario.Signal, nodes []NodeID) error {
	for _, id := range nodes {
		if err := w.Node(id).Check(signal); err != nil {
			return ImpossibleError{err}
		}
		if w.Lagging() > maxLagging {
			return ErrTooManyWorlds
		}
		if w.Signal(trace.Signal{Signal: signal, Node: w.Node(id).Node}); signal == scenario.Wipe {
			for i := range w.Partitions {
				if w.Partitions[i].Replica(id) != nil {
					p.noteLoss(w, i, wipe{node: id, kept: blank})
				}
			}
		}
	}
	return nil
}

func (w *World) reply(id NodeID, result scenario.Result) {
	w.Replies = append(slices.Clip(w.Replies), trace.Reply{Node: &id, Result: result})
}

func allAre(process verdict.Process, nodes []NodeID) func(World) bool {
	return func(w World) bool {
		return !slices.ContainsFunc(nodes, func(id NodeID) bool { return w.Node(id).Process != process })
	}
}

func (p *Player) stopNodes(w World, t turn, _ scenario.SignalNodes) ([]World, error) {
	return p.stop(w, t.nodes, t.Grace.In(w.Timers()))
}

// stop kills the nodes that still run when the grace is over. Without a grace, those are the ones that wait for a controller.
func (p *Player) stop(w World, nodes []NodeID, grace time.Duration) ([]World, error) {
	if err := p.send(&w, scenario.Stop, nodes); err != nil {
		return nil, err
	}
	worlds, err := p.run([]World{w}, until{done: allAre(verdict.Down, nodes), span: grace})
	for i := range worlds {
		w := &worlds[i]
		for _, id := range nodes {
			if w.Node(id).Process == verdict.Down {
				w.reply(id, scenario.ResultOK)
				continue
			}
			w.Signal(trace.Signal{Signal: scenario.Kill, Node: w.Node(id).Node})
			w.reply(id, scenario.ResultKilled)
		}
		p.record(w)
	}
	return worlds, err
}

func (p *Player) startNodes(w World, t turn, _ scenario.SignalNodes) ([]World, error) {
	for _, id := range t.nodes {
		if err := w.Node(id).Check(scenario.Start); err != nil {
			return nil, ImpossibleError{err}
		}
		w.start(w.Node(id).Node, nil)
	}
	return p.awaitStarts(w, t.Step)
}

// awaitStarts gives each broker that the step has started its outcome. One that cannot reach a controller does not join.
// A step with `settle: false` waits for the outcomes only if it expects them.
func (p *Player) awaitStarts(w World, step scenario.Step) ([]World, error) {
	expected := slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool { return e.Result != nil && e.When.Holds(w.Profile()) })
	if !step.Settles() && !expected {
		w.Replies = slices.DeleteFunc(w.Replies, func(r trace.Reply) bool { return r.Result == scenario.ResultOK })
		return p.only(w)
	}
	var joining []NodeID
	for i, reply := range w.Replies {
		switch id := *reply.Node; {
		case reply.Result != scenario.ResultOK || !w.Node(id).Broker:
		case w.Quorum() == nil || w.Faults.Reach(id, w.Quorum()) == trace.Unreached:
			w.Replies[i].Result = scenario.ResultNotJoined
		default:
			joining = append(joining, id)
		}
	}
	w.checkFailedStart(step)
	if p.record(&w); step.Settles() {
		return []World{w}, nil
	}
	return p.run([]World{w}, until{done: allAre(verdict.Up, joining)})
}

func (p *Player) addBroker(w World, t turn, add scenario.AddBroker) ([]World, error) {
	w.keep(t.As, []NodeID{add.ID})
	w.start(trace.Node{ID: add.ID, Rack: add.Rack, Broker: true, Kafka: w.Profile().Kafka, Disks: p.disks}, nil)
	return p.awaitStarts(w, t.Step)
}

// roll ends at the first node that does not stop or come back.
func (p *Player) roll(w World, t turn, roll scenario.Roll) ([]World, error) {
	nodes := t.nodes
	for i := range w.Nodes {
		if roll.Nodes == nil && w.Nodes[i].Broker && !w.Nodes[i].Retired() {
			nodes = append(nodes, w.Nodes[i].ID)
		}
	}
	worlds := []World{w}
	var ended []World
	for _, id := range nodes {
		worlds = slices.DeleteFunc(worlds, func(w World) bool {
			needed := roll.Careful && w.Needed(id)
			if needed {
				w.reply(id, scenario.ResultUnsafe)
				ended = append(ended, w)
			}
			return needed
		})
		var err error
		if worlds, err = p.restart(worlds, id, roll); err != nil {
			return nil, err
		}
		worlds = slices.DeleteFunc(worlds, func(w World) bool {
			if w.cutShort() {
				ended = append(ended, w)
			}
			return w.cutShort()
		})
	}
	worlds = append(worlds, ended...)
	for _, w := range worlds {
		w.checkFailedStart(t.Step)
	}
	return worlds, nil
}

func (p *Player) restart(worlds []World, id NodeID, roll scenario.Roll) ([]World, error) {
	worlds, err := each(p, worlds, func(w World) ([]World, error) {
		if roll.How == scenario.Stop {
			return p.stop(w, []NodeID{id}, 0)
		}
		if err := p.send(&w, roll.How, []NodeID{id}); err != nil {
			return nil, err
		}
		return []World{w}, nil
	})
	if err != nil {
		return nil, err
	}
	for i := range worlds {
		if w := &worlds[i]; w.cutShort() {
			w.giveUp("a roll of a broker that cannot reach a controller is not modelled")
		} else {
			node := w.Node(id).Node
			node.Kafka = roll.Version(node.Kafka, p.Version)
			w.start(node, roll.Config)
		}
	}
	up := allAre(verdict.Up, []NodeID{id})
	worlds, err = p.run(worlds, until{done: func(w World) bool { return up(w) || w.cutShort() }})
	for _, w := range worlds {
		if !up(w) && !w.cutShort() {
			w.giveUp("a roll of a broker that cannot reach a controller is not modelled")
		}
	}
	if err != nil || !roll.WaitForISR {
		return worlds, err
	}
	return p.finish(worlds, true)
}

// cutShort reports whether a node has failed to do what the step asked of it, or the model has no word.
func (w World) cutShort() bool {
	return w.Unmodelled != "" || slices.ContainsFunc(w.Replies, func(r trace.Reply) bool { return r.Result != scenario.ResultOK })
}

func (w World) giveUp(reason string) { w.Unmodelled = cmp.Or(w.Unmodelled, reason) }

// start starts a node. Storage is formatted with a metadata version that no earlier release knows, and a controller
// that replays one dies of it (FeatureControlManager.replay). A broker may die, or keep trying to register.
func (w *World) start(node trace.Node, config scenario.Config) {
	release, before := node.Kafka.Line(), w.Node(node.ID)
	older := release.Compare(w.metadata.release) < 0 || w.Open && before != nil && release.Compare(before.Kafka.Line()) < 0
	w.Signal(trace.Signal{Signal: scenario.Start, Node: node, Config: config})
	w.exited = slices.DeleteFunc(slices.Clone(w.exited), func(id NodeID) bool { return id == node.ID })
	switch {
	case node.Broker && w.Node(node.ID).SoundDisks() == 0:
		w.exit(node.ID)
		w.reply(node.ID, scenario.ResultExited)
	case !older:
		w.reply(node.ID, scenario.ResultOK)
	case node.Controller && !w.metadata.altered && !w.Open:
		w.exit(node.ID)
		w.reply(node.ID, scenario.ResultExited)
	default:
		w.giveUp("a start on a release that may not support the cluster's metadata version is not modelled")
	}
}

// exit ends a node's process, as it does by itself.
func (w *World) exit(id NodeID) {
	w.Crash(id)
	w.exited = slices.Sorted(slices.Values(append(slices.Clip(w.exited), id)))
}

// checkFailedStart gives up on a step that expects a start to fail, if the model knows no reason why it should.
func (w World) checkFailedStart(step scenario.Step) {
	for _, e := range step.Expect {
		if !w.cutShort() && e.When.Holds(w.Profile()) && slices.ContainsFunc(e.Result, func(r scenario.Result) bool {
			return r != scenario.ResultOK && r != scenario.ResultUnsafe
		}) {
			w.giveUp("what may keep a node from starting is not modelled")
		}
	}
}

// checkExits is checkFailedStart for a node that is expected to end by itself.
func (w World) checkExits(step scenario.Step) {
	for _, e := range step.Expect {
		if len(e.Exited) == 0 || !e.When.Holds(w.Profile()) {
			continue
		}
		nodes, _ := w.scene(w.Controller().ID).Resolve(e.Exited)
		if slices.ContainsFunc(nodes, func(id NodeID) bool { return w.Node(id) != nil && w.Node(id).Process != verdict.Down }) {
			w.giveUp("what may make a node end by itself is not modelled")
		}
	}
}
