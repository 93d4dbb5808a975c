package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"highwater/harness/internal/observer"
	"highwater/harness/internal/script"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// scripts is what the scripted producers and consumers have left behind.
type scripts struct {
	producers map[string]*script.Producer
	// members are the named consumers that are in their groups.
	members map[string]*script.Member
	// transactionalIDs are in the order of their first steps.
	transactionalIDs []string
	// groups has those of consume steps and of loads. Consumed is set after the first such step.
	groups   map[string]bool
	consumed bool

	// held has, for each of their requests that the relay holds, its step and what that was told. The oldest is first.
	held []heldRequest
}

type heldRequest struct {
	step  int
	reply trace.Reply
}

func (r *Runner) script(timeout time.Duration) script.Script {
	return script.Script{Step: len(r.trace.Steps), Timeout: timeout, Await: r.awaitLeader, Route: func(p scenario.Partition) (string, trace.Reply) {
		view := r.view()
		if state, known := view.Partitions[p]; known {
			return r.route(view, state.Leader)
		}
		return r.route(view, scenario.NoLeader)
	}}
}

// awaitLeader waits, for a session at most, until a leader that reaches the controller has applied the metadata which names it.
func (r *Runner) awaitLeader(ctx context.Context, p scenario.Partition) {
	r.tail.Sync()
	view := r.view()
	leader := view.Nodes[view.Partitions[p].Leader]
	if leader == nil || !leader.Serving() || !view.Connected(leader, view.Quorum()) {
		return
	}
	for end := r.journal.Now() + view.Timers().Session; r.Cluster.Relay.Heartbeat(leader.ID).MetadataOffset < view.Offset && r.journal.Now() < end; {
		if sleep(ctx, quickPoll) != nil {
			return
		}
	}
}

// route returns a broker's address for clients. If it is not up, the address is empty and the reply says so.
func (r *Runner) route(view observer.View, to NodeID) (string, trace.Reply) {
	switch node := view.Nodes[to]; {
	case node == nil:
		return "", trace.Reply{Result: scenario.ResultNoLeader}
	case !node.Running || !node.Joined:
		// The relay would take the connection on behalf of a broker that is still starting.
		return "", trace.Reply{Result: scenario.ResultNoReply, Message: fmt.Sprintf("broker %d is not up", to)}
	}
	return r.Cluster.ClientAddress(to), trace.Reply{}
}

// coordinatorOf returns the partition whose leader coordinates a group or a transactional id.
func (r *Runner) coordinatorOf(topic, key string) scenario.Partition {
	return scenario.CoordinatorOf(scenario.InternalTopic(topic, r.trace.Setup.Settings), key)
}

// require has Kafka create an internal topic for a step that came after the set-up, as those of `highwater do` do.
func (r *Runner) require(ctx context.Context, topic string) error {
	if exists(r.view(), topic) {
		return nil
	}
	if _, err := r.summon(ctx, topic, patience+detour(r.view())); err != nil {
		return err
	}
	_, err := r.settle(ctx, false)
	return err
}

// noteTrap adds to the reply of a scripted producer the trap that caused it, if one did.
func (r *Runner) noteTrap(reply trace.Reply) trace.Reply {
	sprung := r.Cluster.Relay.Sprung()
	if i := slices.IndexFunc(r.traps, func(t armed) bool { return t.Trap == sprung }); i >= 0 {
		if reply.Call.Trap = r.traps[i].step; sprung.Hold {
			r.scripts.held = append(r.scripts.held, heldRequest{len(r.trace.Steps), reply})
		}
	}
	return reply
}

func producerFeasible(c call, spec scenario.Producer) error {
	if level := c.view.Features[trace.TransactionFeature]; spec.Protocol == 2 && level < 2 {
		return fmt.Errorf("producer %s cannot speak protocol 2 while %s is %d: raise that feature first, or choose protocol 1", spec.Name, trace.TransactionFeature, level)
	}
	return nil
}

func (r *Runner) startProducer(ctx context.Context, c call, spec scenario.Producer) error {
	if err := producerFeasible(c, spec); err != nil {
		return ImpossibleError{err}
	}
	if err := r.require(ctx, scenario.TransactionsTopic); err != nil {
		return err
	}
	if spec.Protocol == 0 {
		spec.Protocol = max(1, min(2, int(c.view.Features[trace.TransactionFeature])))
	}
	if !slices.Contains(r.scripts.transactionalIDs, spec.TransactionalID) {
		r.scripts.transactionalIDs = append(r.scripts.transactionalIDs, spec.TransactionalID)
	}
	timers := c.view.Timers()
	r.journal.Record(trace.Event{Request: &trace.Request{Verb: spec.Verb()}})
	coordinator := r.coordinatorOf(scenario.TransactionsTopic, spec.TransactionalID)
	producer, reply := script.StartProducer(ctx, r.script(timers.ProduceTimeout()+detour(r.view())), spec, timers, coordinator, r.spans)
	if producer != nil {
		r.scripts.producers[spec.Name] = producer
	}
	return r.answer(ctx.Err(), r.noteTrap(reply))
}

func (r *Runner) started(producer string) error {
	if r.scripts.producers[producer] == nil {
		return ImpossibleError{fmt.Errorf("producer %s has no producer id, since no step that starts it has had the result ok", producer)}
	}
	return nil
}

func endFeasible(c call, end scenario.EndTransaction) error { return c.runner.started(end.Producer) }

func (r *Runner) endTransaction(ctx context.Context, c call, end scenario.EndTransaction) error {
	if err := r.started(end.Producer); err != nil {
		return err
	}
	r.journal.Record(trace.Event{Request: &trace.Request{Verb: end.Verb()}})
	reply := r.scripts.producers[end.Producer].End(ctx, r.script(c.view.Timers().ProduceTimeout()), end.Commit)
	return r.answer(ctx.Err(), r.noteTrap(reply))
}

func consumeFeasible(c call, consume scenario.Consume) error {
	if consume.Producer != "" {
		if err := c.runner.started(consume.Producer); err != nil {
			return err
		}
	}
	return present(c.view, scenario.Selection{Topic: consume.Topic})
}

func (r *Runner) consume(ctx context.Context, c call, consume scenario.Consume) error {
	if err := consumeFeasible(c, consume); err != nil {
		return ImpossibleError{err}
	}
	if err := r.require(ctx, scenario.OffsetsTopic); err != nil {
		return err
	}
	visit := script.Visit{
		Script: r.script(c.view.Timers().ProduceTimeout()), Spec: consume, Session: consume.Session.In(c.view.Timers()), Producer: r.scripts.producers[consume.Producer],
		Coordinator: r.coordinatorOf(scenario.OffsetsTopic, consume.Group), Partitions: c.view.Select(scenario.Selection{Topic: consume.Topic}),
	}
	for _, e := range c.step.Expect {
		if e.Consumed != nil {
			visit.Listed = max(visit.Listed, len(e.Consumed)+extraValues)
		}
	}
	r.scripts.groups[consume.Group], r.scripts.consumed = true, true
	r.journal.Record(trace.Event{Request: &trace.Request{Verb: consume.Verb()}})
	member := cmp.Or(r.scripts.members[consume.Member], &script.Member{})
	if consume.Member != "" {
		r.scripts.members[consume.Member] = member
	}
	reply := member.Run(ctx, r.life, visit)
	return r.answer(ctx.Err(), reply)
}

func (r *Runner) seated(member string) error {
	if r.scripts.members[member] == nil {
		return ImpossibleError{fmt.Errorf("no group has a member %s at that point", member)}
	}
	return nil
}

func (r *Runner) stall(_ context.Context, _ call, stall scenario.Stall) error {
	if err := r.seated(stall.Member); err != nil {
		return err
	}

	r.scripts.members[stall.Member].Stall()
	return nil
}

func (r *Runner) leave(ctx context.Context, _ call, leave scenario.Leave) error {
	if err := r.seated(leave.Member); err != nil {
		return err
	}
	r.journal.Record(trace.Event{Request: &trace.Request{Verb: leave.Verb()}})
	reply := r.scripts.members[leave.Member].Leave(ctx)
	delete(r.scripts.members, leave.Member)
	return r.answer(ctx.Err(), reply)
}
