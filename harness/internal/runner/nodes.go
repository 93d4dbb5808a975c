package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func (r *Runner) signalNodes(ctx context.Context, c call, action scenario.SignalNodes) error {
	if err := r.announce(action.Signal, c.nodes); err != nil {
		return err
	}
	err := together(c.nodes, func(id NodeID) error {
		switch node := c.view.Nodes[id]; action.Signal {
		case scenario.Start:
			return r.start(ctx, c.step, node.Node, len(c.nodes))
		case scenario.Stop:
			reply, err := r.stop(ctx, c, id)
			return r.answer(err, reply)
		default:
			return r.send(ctx, action.Signal, id)
		}
	})
	if err == nil && action.Signal == scenario.Pause {
		return r.drain(ctx)
	}
	return err
}

// announce records a signal to some nodes, if all of them can take it.
func (r *Runner) announce(signal scenario.Signal, ids []NodeID) error {
	view := r.view()
	var events []trace.Event
	for _, id := range ids {
		if err := possible(signal, view.Nodes[id]); err != nil {
			return err
		}
		events = append(events, trace.Event{Signal: &trace.Signal{Signal: signal, Node: view.Nodes[id].Node}})
	}
	r.journal.Record(events...)
	return nil
}

// send does what a signal other than start says. A process that has just ended by itself is no error.
func (r *Runner) send(ctx context.Context, signal scenario.Signal, id NodeID) error {
	node, p := r.Cluster.Node(id), r.process(id)
	do := map[scenario.Signal]func(context.Context) error{
		scenario.Kill: node.Kill, scenario.Stop: node.Stop, scenario.Pause: node.Pause, scenario.Resume: node.Resume, scenario.Wipe: node.Wipe,
	}[signal]
	if err := do(ctx); signal == scenario.Wipe || p.Running() {
		return err
	}
	<-p.recorded
	return context.Cause(r.life)
}

// start launches one of so many nodes, and records its outcome unless the step neither settles nor expects one.
func (r *Runner) start(ctx context.Context, step scenario.Step, node trace.Node, starting int) error {
	if err := r.launch(ctx, node); err != nil {
		return err
	}
	profile := r.view().Profile()
	if !step.Settles() && !slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool { return e.Result != nil && e.When.Holds(profile) }) {
		return nil
	}
	reply, err := r.outcome(ctx, node.ID, starting)
	return r.answer(err, reply)
}

// stop waits for a controlled shutdown, which may itself wait for a dead broker to be fenced.
func (r *Runner) stop(ctx context.Context, c call, id NodeID) (trace.Reply, error) {
	timers, began, name := c.view.Timers(), r.journal.Now(), scenario.NodeName(id)
	limit := 2*timers.Session + 2*patience
	if !c.step.Grace.IsZero() {
		limit = c.step.Grace.In(timers)
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	reply := trace.Reply{Node: &id, Result: scenario.ResultOK}
	err := r.send(bounded, scenario.Stop, id)
	reply.Latency = r.journal.Now() - began
	switch {
	case err == nil && r.view().Nodes[id].Crashed:
		reply.Result, reply.Message = scenario.ResultExited, r.process(id).lastError
		return reply, nil
	case err == nil:
		r.tail.Sync()
		r.journal.Record(trace.Event{Exited: &id})
		return reply, nil
	case ctx.Err() != nil || bounded.Err() == nil:
		return reply, err
	}
	expected := slices.ContainsFunc(c.step.Expect, func(e scenario.Expectation) bool { return slices.Contains(e.Result, scenario.ResultKilled) })
	if !expected && !cutOff(c.view, id) {
		r.machine.suspect(began, "node "+name+" had not stopped")
	}
	if c.step.Grace.IsZero() {
		return reply, stuck("node %s had not shut down after %s. One that cannot reach a controller waits five minutes: give the step a `grace`, after which the node is killed", name, limit)
	}
	reply.Result = scenario.ResultKilled
	r.journal.Record(trace.Event{Signal: &trace.Signal{Signal: scenario.Kill, Node: c.view.Nodes[id].Node}})
	return reply, r.send(ctx, scenario.Kill, id)
}

func (r *Runner) addBroker(ctx context.Context, c call, add scenario.AddBroker) error {
	r.alias(c.step, []NodeID{add.ID})
	node := trace.Node{ID: add.ID, Rack: add.Rack, Broker: true, Kafka: c.view.Profile().Kafka, Disks: r.scenario.Cluster.Disks}
	if err := r.Cluster.Add(ctx, node); err != nil {
		return err
	}
	r.journal.Record(trace.Event{Signal: &trace.Signal{Signal: scenario.Start, Node: node}})
	return r.start(ctx, c.step, node, 1)
}

// rolled returns the nodes that a roll restarts, in order.
func rolled(c call, roll scenario.Roll) []NodeID {
	ids := slices.Clone(c.nodes)
	for _, node := range c.view.SortedNodes() {
		if roll.Nodes == nil && node.Broker && !node.Retired {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

// roll restarts one node after another, and goes no further than one that does not come back.
func (r *Runner) roll(ctx context.Context, c call, roll scenario.Roll) error {
	for _, id := range rolled(c, roll) {

		reply, err := r.restart(ctx, c, roll, id)
		if err := r.answer(err, reply); err != nil || reply.Result != scenario.ResultOK {
			return err
		}
		if !roll.WaitForISR {
			continue
		}
		if rest, err := r.settle(ctx, true); err != nil {
			return err
		} else if rest.waiting != nil {
			return stuck("the roll stopped after node %s, still %s", scenario.NodeName(id), strings.Join(rest.waiting, "; "))
		}
	}
	return nil
}

func (r *Runner) restart(ctx context.Context, c call, roll scenario.Roll, id NodeID) (trace.Reply, error) {
	now := r.view()
	for _, p := range now.All() {
		if roll.Careful && now.Partitions[p].Needs(id, now.MinISR(p)) {
			message := fmt.Sprintf("%s has the ISR %s and min ISR %d", p, trace.List(now.Partitions[p].ISR), now.MinISR(p))
			return trace.Reply{Node: &id, Result: scenario.ResultUnsafe, Message: message}, nil
		}
	}
	r.progress(fmt.Sprintf("step %d: restarting %s", len(r.trace.Steps), scenario.NodeName(id)))
	err := r.announce(roll.How, []NodeID{id})
	var stopped trace.Reply
	if err == nil && roll.How == scenario.Stop {
		stopped, err = r.stop(ctx, c, id)
	} else if err == nil {
		err = r.send(ctx, roll.How, id)
	}
	if err != nil || stopped.Result == scenario.ResultExited {
		return stopped, err
	}
	node := c.view.Nodes[id].Node
	node.Kafka = roll.Version(node.Kafka, r.trace.Setup.Kafka)
	r.journal.Record(trace.Event{Signal: &trace.Signal{Signal: scenario.Start, Node: node, Config: roll.Config}})
	if err := r.launch(ctx, node); err != nil {
		return trace.Reply{}, err
	}
	return r.outcome(ctx, id, 1)
}
