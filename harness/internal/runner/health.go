package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"highwater/harness/internal/cluster"
	"highwater/harness/internal/observer"
	"highwater/harness/internal/script"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// tryHealth does a client's work on a topic of its own, with one partition led by each broker that is up.
// It returns nil, and asks nothing, if a partition lacks its leader or some of its ISR.
func (r *Runner) tryHealth(ctx context.Context, timers bool) (*trace.Health, error) {
	at, err := r.settle(ctx, timers)
	if err != nil || slices.ContainsFunc(at.view.All(), func(p scenario.Partition) bool { return !at.view.Partitions[p].Whole() }) {
		return nil, err
	}
	r.journal.Record(trace.Event{TriesHealth: true})
	health, view := &trace.Health{}, at.view
	passes := func(what string, reply trace.Reply) bool {
		health.Trials = append(health.Trials, trace.Trial{What: what, Result: reply.Result, Message: reply.Message})
		return reply.Result == scenario.ResultOK
	}
	admin := func(ask func(context.Context, *cluster.Admin) trace.Reply) trace.Reply {
		reply, err := r.administerOne(ctx, ask)
		if err != nil {
			return trace.Reply{Result: scenario.ResultNoReply, Message: err.Error()}
		}
		return reply
	}
	if !passes("the wait for the voters", r.awaitVoters(ctx)) {
		return health, context.Cause(ctx)
	}
	brokers, _ := healthy(view)
	topic := healthTopic(len(r.trace.Steps), brokers)
	if !passes("the creation of a topic", admin(func(ctx context.Context, a *cluster.Admin) trace.Reply { return a.CreateTopic(ctx, topic) })) {
		return health, context.Cause(ctx)
	}
	for _, name := range []string{scenario.OffsetsTopic, scenario.TransactionsTopic} {
		if err := r.require(ctx, name); err != nil {
			return nil, err
		}
	}
	work := script.Work{
		Script: r.script(view.Timers().ProduceTimeout() + patience + detour(view)), Topic: topic,
		Group: r.coordinatorOf(scenario.OffsetsTopic, topic.Name), Transaction: r.coordinatorOf(scenario.TransactionsTopic, topic.Name),
	}
	internal := work.Route
	work.Route = func(p scenario.Partition) (string, trace.Reply) {
		if p.Topic == topic.Name {
			return r.route(r.view(), brokers[p.Index])
		}
		return internal(p)
	}
	worked := work.Do(ctx, passes)
	deleted := admin(func(ctx context.Context, a *cluster.Admin) trace.Reply { return a.DeleteTopic(ctx, topic.Name) })
	if worked {
		passes("the deletion of a topic", deleted)
	}
	return health, context.Cause(ctx)
}

func healthTopic(step int, brokers []NodeID) scenario.Topic {
	topic := scenario.Topic{Name: fmt.Sprint(observer.HealthPrefix, step), Config: scenario.Config{trace.MinISRSetting: "1", "cleanup.policy": "delete"}}
	for i := range brokers {
		topic.Assignment = append(topic.Assignment, slices.Concat(brokers[i:], brokers[:i])[:min(len(brokers), 3)])
	}
	return topic
}

// awaitVoters waits until every voter has all that was committed after the check began.
// An active controller commits an empty record twice a second, so a voter that is cut off falls behind within a second.
func (r *Runner) awaitVoters(ctx context.Context) trace.Reply {
	failure := trace.Reply{Result: scenario.ResultNoReply, Message: "no controller is active"}
	view := r.view()
	for _, node := range view.SortedNodes() {
		if view.Votes(node.ID) && (!node.Awake() || node.Blank) {
			failure.Message = fmt.Sprintf("voter %s is down or paused, or has lost its volume", scenario.NodeName(node.ID))
			return failure
		}
	}
	var first observer.Leadership
	for began := time.Now(); time.Since(began) < patience && sleep(ctx, 3*quickPoll) == nil; {
		r.tail.Sync()
		said, err := r.leadership(ctx, view, r.view().Controller)
		if err != nil || !said.Leads {
			continue
		}
		if !first.Leads {
			first = said
		}
		if said.Behind != nil {
			failure.Message = fmt.Sprintf("voter %s does not catch up", scenario.NodeName(said.Behind[0]))
		} else if len(said.Voters) == 1 || said.Committed > first.Committed {
			return trace.Reply{Result: scenario.ResultOK}
		}
	}
	return failure
}
