package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"highwater/harness/internal/observer"
	"highwater/harness/internal/workload"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// act does a step's action. Each deed is recorded before it is done.
func (r *Runner) act(ctx context.Context, step scenario.Step) error {
	view := r.view()
	scene := view.Scene(r.aliases)
	faults, nodes, isLink, err := view.Faults.After(step.Action, scene.Nodes, view.Timers(), scene.Resolve)
	if !isLink {
		nodes, err = scene.Resolve(step.Targets())
	}
	if err != nil {
		return ImpossibleError{err}
	}
	if add, ok := step.Action.(scenario.AddBroker); ok {
		nodes = []NodeID{add.ID}
	}
	if step.As != "" {
		r.aliases[step.As] = nodes
	}
	switch a := step.Action.(type) {
	case scenario.Produce:
		return r.produce(ctx, view, a, nodes)
	case scenario.SignalNodes:
		return r.signal(ctx, a.Signal, nodes)
	case scenario.AddBroker:
		return r.addBroker(ctx, view, a)
	case scenario.Roll:
		return r.roll(ctx, view, a, nodes)
	case scenario.Alter:
		return r.alter(ctx, view, a, nodes)
	case scenario.CreateTopic:
		r.journal.Record(trace.Event{Request: &trace.Request{Verb: a.Verb()}})
		reply, err := r.createTopic(ctx, a.Topic)
		return r.answer(err, reply)
	case scenario.Reassign:
		return r.reassign(ctx, view, a)
	case scenario.Elect:
		return r.elect(ctx, view, a)
	case scenario.Load:
		return r.startLoad(ctx, view, a)
	case scenario.StopLoad:
		r.stopLoad(ctx, a.Name)
	case scenario.Wait:
		return sleep(ctx, a.For.In(view.Timers()))
	}
	if isLink {
		r.journal.Record(trace.Event{Faults: &faults})
		r.Cluster.Relay.SetFaults(faults)
		return r.drain(ctx)
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// drain waits until no fetch is parked where it could carry the next write past a fault.
// That the last one has been answered also proves that a cut holds the link's traffic.
func (r *Runner) drain(ctx context.Context) error {
	view := r.view()
	carries := func(link trace.Link) bool {
		from, to := view.Nodes[link.From], view.Nodes[link.To]
		if from == nil || !to.Awake() {
			return false
		}
		fault := view.Faults.On(link.From, link.To, link.Traffic)
		if link.Traffic == scenario.ReplicationTraffic {
			return fault.Cut() || from.Signal == scenario.Pause
		}
		return fault.Requests.Cut && !fault.Responses.Cut
	}
	for deadline := time.Now().Add(view.Timers().FetchWait + patience); r.Cluster.Relay.Parked(carries); {
		if time.Now().After(deadline) {
			return errors.New("a fetch was still unanswered long after its link had been cut")
		}
		if err := sleep(ctx, 2*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// answer records replies, after every change that may have caused them.
func (r *Runner) answer(err error, replies ...trace.Reply) error {
	if err != nil {
		return err
	}
	r.tail.Sync()
	events := make([]trace.Event, len(replies))
	for i := range replies {
		events[i].Reply = &replies[i]
	}
	r.journal.Record(events...)
	return nil
}

// produce sends each partition's request at once, and waits for all of them.
func (r *Runner) produce(ctx context.Context, view observer.View, write scenario.Produce, via []NodeID) error {
	number, timeout := len(r.trace.Steps), view.Timers().Timeout(write.Timeout)
	partitions := view.Select(write.Selection)
	if partitions == nil {
		return ImpossibleError{fmt.Errorf("there is no topic %s at that point", write.Topic)}
	}
	first := len(r.writes)
	var indexes []int
	for i, p := range partitions {
		r.writes, indexes = append(r.writes, trace.Write{Step: number, Partition: p, Records: int64(write.Records())}), append(indexes, i)
	}
	return together(indexes, func(i int) error {
		p := partitions[i]
		to := view.Partitions[p].Leader
		if len(via) > 0 {
			to = via[0]
		}
		r.journal.Record(trace.Event{Request: &trace.Request{Verb: write.Verb(), Partition: p, Produce: &trace.ProduceRequest{Via: to, Timeout: timeout}}})
		reply := trace.Reply{Partition: p, Result: scenario.ResultNoLeader}
		switch node := view.Nodes[to]; {
		case node == nil:
		case !node.Running || !node.Joined:
			// The relay would take the connection on the broker's behalf, which a dead broker does not.
			reply.Result, reply.Message = scenario.ResultNoReply, fmt.Sprintf("broker %d is not up", to)
		default:
			reply = workload.Send(ctx, r.Cluster.ClientAddress(to), workload.Write{Step: number, Partition: p, Produce: write, Timeout: timeout})
		}
		r.writes[first+i].Result = reply.Result
		return r.answer(ctx.Err(), reply)
	})
}

// Possible says why a step cannot be done just now, or returns nil.
func (r *Runner) Possible(step scenario.Step) error {
	view := r.view()
	ids, err := view.Scene(r.aliases).Resolve(step.Targets())
	if signal, ok := step.Action.(scenario.SignalNodes); ok {
		for _, id := range ids {
			err = cmp.Or(err, possible(signal.Signal, view.Nodes[id]))
		}
	}
	if err != nil {
		return err
	}
	return feasible(view, step.Action, ids)
}

// possible says why a signal cannot be sent to a node, or returns nil.
func possible(signal scenario.Signal, node *trace.NodeFacts) error {
	state, allowed := "up", []scenario.Signal{scenario.Kill, scenario.Stop, scenario.Pause}
	if !node.Running {
		state, allowed = "down", []scenario.Signal{scenario.Start, scenario.Wipe}
	} else if !node.Awake() {
		state, allowed = "paused", []scenario.Signal{scenario.Kill, scenario.Resume}
	}
	if slices.Contains(allowed, signal) {
		return nil
	}
	return ImpossibleError{fmt.Errorf("cannot %s %s, which is %s at that point", signal, scenario.NodeName(node.ID), state)}
}

func (r *Runner) signal(ctx context.Context, signal scenario.Signal, ids []NodeID) error {
	view := r.view()
	var events []trace.Event
	for _, id := range ids {
		if err := possible(signal, view.Nodes[id]); err != nil {
			return err
		}
		events = append(events, trace.Event{Signal: &trace.Signal{Signal: signal, Node: view.Nodes[id].Node}})
	}
	r.journal.Record(events...)
	err := together(ids, func(id NodeID) error {
		switch node := r.Cluster.Node(id); signal {
		case scenario.Start:
			return r.launch(ctx, view.Nodes[id].Node, view.Nodes[id].Static)
		case scenario.Kill:
			return node.Kill(ctx)
		case scenario.Stop:
			return r.stop(ctx, view, id)
		case scenario.Pause:
			return node.Pause(ctx)
		case scenario.Resume:
			return node.Resume(ctx)
		default:
			return node.Wipe(ctx)
		}
	})
	if err == nil && signal == scenario.Pause {
		return r.drain(ctx)
	}
	return err
}

// stop waits for a controlled shutdown, which may itself wait for a dead broker to be fenced.
func (r *Runner) stop(ctx context.Context, view observer.View, id NodeID) error {
	limit := 2*view.Timers().Session + 2*patience
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := r.Cluster.Node(id).Stop(bounded); err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return fmt.Errorf("node %s had not shut down after %s; one that cannot reach a controller waits five minutes, so use `kill` there", scenario.NodeName(id), limit)
	} else if err != nil {
		return err
	}
	r.tail.Sync()
	r.journal.Record(trace.Event{Exited: &id})
	return nil
}

func (r *Runner) addBroker(ctx context.Context, view observer.View, add scenario.AddBroker) error {
	node := trace.Node{ID: add.ID, Rack: add.Rack, Broker: true, Kafka: view.Profile().Kafka}
	if err := r.Cluster.Add(ctx, node); err != nil {
		return err
	}
	r.journal.Record(trace.Event{Signal: &trace.Signal{Signal: scenario.Start, Node: node}})
	return r.launch(ctx, node, r.trace.Setup.Settings)
}

func (r *Runner) roll(ctx context.Context, view observer.View, roll scenario.Roll, ids []NodeID) error {
	for _, node := range view.SortedNodes() {
		if roll.Nodes == nil && node.Broker {
			ids = append(ids, node.ID)
		}
	}
	for _, id := range ids {
		r.progress(fmt.Sprintf("step %d of %d: restarting %s", len(r.trace.Steps), len(r.scenario.Steps), scenario.NodeName(id)))
		if err := r.signal(ctx, roll.How, []NodeID{id}); err != nil {
			return err
		}
		node := view.Nodes[id].Node
		node.Kafka = roll.Version(node.Kafka, r.trace.Setup.Kafka)
		r.journal.Record(trace.Event{Signal: &trace.Signal{Signal: scenario.Start, Node: node, Config: roll.Config}})
		if err := r.launch(ctx, node, r.view().Nodes[id].Static); err != nil {
			return err
		}
		if err := r.awaitJoined(ctx, []NodeID{id}); err != nil {
			return err
		}
		if !roll.WaitForISR {
			continue
		}
		if rest, err := r.settle(ctx, true); err != nil {
			return err
		} else if rest.waiting != nil {
			return fmt.Errorf("the roll stopped after node %s, still %s", scenario.NodeName(id), strings.Join(rest.waiting, "; "))
		}
	}
	return nil
}
