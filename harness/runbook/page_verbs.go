package runbook

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"highwater/harness/runbook/internal/wiki"
	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	// stopGrace is how long Kubernetes lets a pod shut down, unless it is told otherwise.
	stopGrace = 30 * time.Second
	// hopelessGrace is for a broker that has no quorum to ask, and so would use up any grace.
	hopelessGrace = 3 * time.Second
)

// comeback is how the nodes are to come back.
type comeback struct {
	// blank has the disk of each node whose volume has been deleted, or 0 for all, and version the one that it is to restart on.
	blank   map[scenario.NodeID]int
	version map[scenario.NodeID]scenario.Version
	// booting has the controllers that the page has started, and given no time since. A manager's command returns before they are up.
	booting []scenario.NodeID
}

func newComeback() comeback {
	return comeback{blank: map[scenario.NodeID]int{}, version: map[scenario.NodeID]scenario.Version{}}
}

// Apply implements wiki.Stage.
func (p *pagePlayer) Apply(ctx context.Context, act wiki.Act, change wiki.Change) error {
	return p.ask(ctx, func() work {
		switch {
		case change.OnlyWaits() && len(p.booting) == 0:
			return nil
		case change.OnlyWaits():
			return p.boot
		}
		return func(ctx context.Context) error {
			defer p.noteBehind(origin{act.Line, p.block.Line})
			return p.apply(ctx, act, change)
		}
	})
}

func (p *pagePlayer) boot(ctx context.Context) error {
	nodes := p.booting
	p.booting = nil
	return p.start(ctx, nodes)
}

// those returns the nodes of which something holds.
func (p *pagePlayer) those(nodes []scenario.NodeID, holds func(*trace.NodeFacts) bool) []scenario.NodeID {
	facts := p.cluster.Facts()
	return slices.DeleteFunc(slices.Clone(nodes), func(id scenario.NodeID) bool { return facts.Nodes[id] == nil || !holds(facts.Nodes[id]) })
}

func isRunning(node *trace.NodeFacts) bool { return node.Running }
func isDown(node *trace.NodeFacts) bool    { return !node.Running }
func isPaused(node *trace.NodeFacts) bool  { return node.Running && !node.Awake() }
func isBroker(node *trace.NodeFacts) bool  { return node.Broker }

// apply plays the steps of a change. As for Docker and systemd, stopping a node that is down is no error.
func (p *pagePlayer) apply(ctx context.Context, act wiki.Act, change wiki.Change) error {
	if change.Steps != nil {
		return p.applySteps(ctx, act, change.Steps)
	}
	if err := p.refusal(change); err != nil {
		return err
	}
	ending := p.those(change.Nodes, isRunning)
	if change.Scale != nil {
		ending = p.those(change.Nodes[min(change.Scale.Count, len(change.Nodes)):], isRunning)
	} else if change.End == "" || change.End == scenario.Resume {
		ending = nil
	}
	if len(p.those(change.Nodes, isBroker)) > 0 {
		if err := p.boot(ctx); err != nil {
			return err
		}
	}
	if len(p.those(ending, isBroker)) > 0 {
		if err := p.beforeFault(ctx, act, ending); err != nil {
			return err
		}
	}
	p.act = act
	for _, id := range change.Nodes {
		if change.Volume != 0 {
			p.blank[id] = change.Disk
		}
		if !change.Version.IsZero() {
			p.version[id] = change.Version
		}
	}
	switch {
	case change.Scale != nil:
		return p.scale(ctx, change.Nodes, *change.Scale)
	case change.Volume == wiki.Erased:
		return p.replace(ctx, change.Nodes)
	case change.Start && change.End != "" && slices.ContainsFunc(ending, func(id scenario.NodeID) bool { return !p.version[id].IsZero() }):
		return p.upgrade(ctx, ending, change.End)
	}
	if err := p.signal(ctx, change.End, change.Nodes); err != nil || !change.Start {
		return err
	}
	down := p.those(change.Nodes, isDown)
	if err := p.replace(ctx, down); err != nil {
		return err
	}
	if brokers := p.those(down, isBroker); len(brokers) > 0 {
		return p.start(ctx, down)
	}
	p.booting = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.booting, down))))
	return nil
}

// refusal says why a change would not work, or cannot be rehearsed, as the nodes are now.
func (p *pagePlayer) refusal(change wiki.Change) error {
	running := p.those(change.Nodes, isRunning)
	switch {
	case len(running) > 0 && change.Volume == wiki.ReleasedInTurn:
		return wiki.Refusal(fmt.Sprintf("the command would wait for ever, since the pod of node %s still uses the claim: add --wait=false, and then delete the pod",
			scenario.Nodes(running...)))
	case len(running) > 0 && change.Volume == wiki.Erased:
		return wiki.Unplayable(fmt.Sprintf("node %s is running, and erasing its data under it has no verb", scenario.Nodes(running...)))
	case change.Start && slices.ContainsFunc(p.those(change.Nodes, isDown), func(id scenario.NodeID) bool { return !change.Version.IsZero() || !p.version[id].IsZero() }):
		return wiki.Unplayable("a node that is down cannot be given another version")
	}
	return nil
}

func signalling(signal scenario.Signal, nodes []scenario.NodeID) scenario.Step {
	return scenario.Step{Action: scenario.SignalNodes{Signal: signal, Nodes: scenario.Nodes(nodes...)}}
}

// quorumWith reports whether there is a quorum once some nodes run, or once they do not.
func (p *pagePlayer) quorumWith(nodes []scenario.NodeID, running bool) bool {
	facts := p.cluster.Facts()
	for _, id := range nodes {
		facts.Nodes[id].Running = running
	}
	return facts.Quorum() != nil
}

func (p *pagePlayer) signal(ctx context.Context, signal scenario.Signal, nodes []scenario.NodeID) error {
	paused, awake := p.those(nodes, isPaused), p.those(nodes, (*trace.NodeFacts).Awake)
	var steps []scenario.Step
	if signal == scenario.Stop || signal == scenario.Kill {
		p.booting = slices.DeleteFunc(p.booting, func(id scenario.NodeID) bool { return slices.Contains(nodes, id) })
	}
	switch {
	case len(paused) > 0 && signal == scenario.Resume:
		steps = append(steps, signalling(signal, paused))
	case len(paused) > 0 && signal != scenario.Pause && signal != "":
		steps = append(steps, signalling(scenario.Kill, paused))
	}
	if len(awake) > 0 && signal != "" && signal != scenario.Resume {
		step := signalling(signal, awake)
		if signal == scenario.Stop {
			step.Grace.Fixed = stopGrace
		}
		if signal == scenario.Stop && !p.quorumWith(awake, false) && len(p.those(awake, isBroker)) > 0 {
			step.Grace.Fixed, step.Expect = hopelessGrace, []scenario.Expectation{{Result: []scenario.Result{scenario.ResultOK, scenario.ResultKilled}}}
		}
		steps = append(steps, step)
	}
	return p.do(ctx, steps...)
}

// start does not wait for a broker that can join only once further nodes run.
func (p *pagePlayer) start(ctx context.Context, nodes []scenario.NodeID) error {
	if nodes = p.those(nodes, isDown); len(nodes) == 0 {
		return nil
	}
	step := signalling(scenario.Start, nodes)
	step.NoSettle = !p.quorumWith(nodes, true) && len(p.those(nodes, isBroker)) > 0
	return p.do(ctx, step)
}

func (p *pagePlayer) replace(ctx context.Context, nodes []scenario.NodeID) error {
	var steps []scenario.Step
	for _, id := range nodes {
		if disk, blank := p.blank[id]; blank {
			steps = append(steps, scenario.Step{Action: scenario.Replace{Nodes: scenario.Nodes(id), Disk: disk}})
			delete(p.blank, id)
		}
	}
	return p.do(ctx, steps...)
}

// upgrade restarts nodes on the versions that they are to have, and waits for none to catch up.
func (p *pagePlayer) upgrade(ctx context.Context, nodes []scenario.NodeID, how scenario.Signal) error {
	if p.losingVolumes(nodes) {
		return errRollsBlank
	}
	var steps []scenario.Step
	for _, id := range nodes {
		steps = append(steps, scenario.Step{Action: scenario.Roll{Nodes: scenario.Nodes(id), How: how, To: p.version[id]}})
		delete(p.version, id)
	}
	return p.do(ctx, steps...)
}

func (p *pagePlayer) scale(ctx context.Context, set []scenario.NodeID, to wiki.Scale) error {
	facts, kept := p.cluster.Facts(), min(to.Count, len(set))
	leaving := p.those(set[kept:], func(node *trace.NodeFacts) bool { return !node.Retired })
	var unregister, add []scenario.Step
	for _, id := range p.those(leaving, func(node *trace.NodeFacts) bool { return to.Managed && node.Broker }) {
		hosted := slices.DeleteFunc(facts.All(), func(p scenario.Partition) bool { return !slices.Contains(facts.Partitions[p].Replicas, id) })
		if len(hosted) > 0 {
			return wiki.Refusal(fmt.Sprintf("Strimzi would not remove broker %d, which is still a replica of %s: move those first", id, text.List(hosted, 5)))
		}
		unregister = append(unregister, scenario.Step{Action: scenario.Unregister{Broker: scenario.Nodes(id)}})
	}
	for _, id := range set[:kept] {
		if facts.Nodes[id] == nil {
			add = append(add, scenario.Step{Action: scenario.AddBroker{Broker: scenario.Broker{ID: id}}})
		}
	}
	if to.Count > len(set) {
		return wiki.Unplayable("a new controller needs a verb of its own")
	}
	if err := p.signal(ctx, scenario.Stop, leaving); err != nil {
		return err
	}
	if err := p.replace(ctx, p.those(set[:kept], isDown)); err != nil {
		return err
	}
	if err := p.start(ctx, set[:kept]); err != nil {
		return err
	}
	return p.do(ctx, slices.Concat(unregister, add)...)
}

// harmless are the verbs that cannot make worse use of a replica's being behind. Any other is a fault.
var harmless = []string{
	"produce", "consume", "load", "start", "resume", "heal", "add_broker", "create_topic", "add_partitions", "reassign", "finalize",
	"add_controller", "remove_controller", "unregister", "wait", "alter", "quota", "stall", "leave",
}

// readyFor starts the nodes of a roll that are down, as their manager would.
func (p *pagePlayer) readyFor(ctx context.Context, act wiki.Act, roll scenario.Roll) error {
	facts := p.cluster.Facts()
	nodes, _ := facts.Scene(nil).Resolve(roll.Nodes) // The step itself is refused for a target that cannot be resolved.
	if roll.Nodes == nil {
		nodes = p.those(slices.Sorted(maps.Keys(facts.Nodes)), func(node *trace.NodeFacts) bool { return node.Broker && !node.Retired })
	}
	if p.losingVolumes(p.those(nodes, isRunning)) {
		return errRollsBlank
	}
	p.act = act
	if err := p.replace(ctx, nodes); err != nil {
		return err
	}
	return p.start(ctx, nodes)
}

const errRollsBlank = wiki.Unplayable("a roll cannot give a node a new volume: delete its pod instead")

func (p *pagePlayer) losingVolumes(nodes []scenario.NodeID) bool {
	return slices.ContainsFunc(nodes, func(id scenario.NodeID) bool {
		_, blank := p.blank[id]
		return blank
	})
}

// applySteps plays the verbs that a command stands for, or that the setup gives it.
func (p *pagePlayer) applySteps(ctx context.Context, act wiki.Act, steps []scenario.Step) error {
	for _, step := range steps {
		if add, ok := step.Action.(scenario.AddController); ok && len(add.Controller) == 1 && slices.Contains(p.booting, add.Controller[0].Node) {
			return wiki.Refusal(fmt.Sprintf("controller %s is not up yet, since line %d has only just started it: wait for it first", add.Controller, p.act.Line))
		}
		err := p.boot(ctx)
		roll, rolls := step.Action.(scenario.Roll)
		if rolls && err == nil {
			err = p.readyFor(ctx, act, roll)
		}
		wait, _ := step.Action.(scenario.Wait)
		switch {
		case err != nil:
		case roll.WaitForISR || wait.Settled:
			err = p.finish(ctx, p.held(), fmt.Sprintf("Line %d waits by itself.", act.Line))
			p.unawaited = nil
			p.cluster.Hold(trace.Hold{})
		case step.Action != nil && !slices.Contains(harmless, step.Action.Verb()):
			err = p.beforeFault(ctx, act, nil)
		}
		if p.act = act; err == nil {
			step.Position = scenario.Position{}
			err = p.do(ctx, step)
		}
		if p.hold(); err != nil {
			return err
		}
	}
	return nil
}
