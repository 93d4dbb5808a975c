package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"highwater/harness/internal/cluster"
	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// healthy returns the brokers that can pass a request to the controller, or failing that those that answer at all.
func healthy(view observer.View) (ids []NodeID, connected bool) {
	var serving []NodeID
	quorum := view.Quorum()
	for _, node := range view.SortedNodes() {
		if node.Serving() {
			serving = append(serving, node.ID)
		}
		if node.Serving() && view.Connected(node, quorum) && !node.Fenced() {
			ids = append(ids, node.ID)
		}
	}
	if ids == nil {
		return serving, false
	}
	return ids, true
}

// administer makes admin requests through healthy brokers, and times their replies.
func (r *Runner) administer(ctx context.Context, ask func(context.Context, *cluster.Admin) []trace.Reply) ([]trace.Reply, error) {
	view := r.view()
	brokers, connected := healthy(view)
	if brokers == nil {
		return nil, ImpossibleError{errors.New("no broker is up to take the request")}
	}
	timeout := 3*patience + detour(view)
	if !connected {
		timeout = view.Timers().Session
	}
	var controllers []scenario.Version
	for _, node := range view.Nodes {
		if node.Controller {
			controllers = append(controllers, node.Kafka)
		}
	}
	admin, err := r.Cluster.Admin(brokers, timeout, controllers...)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	bounded, cancel := context.WithTimeout(ctx, timeout+time.Second)
	defer cancel()
	began := r.journal.Now()
	replies := ask(bounded, admin)
	for i := range replies {
		replies[i].Latency = r.journal.Now() - began
	}
	if connected && slices.ContainsFunc(replies, unanswered) {
		r.machine.suspect(began, "an admin request went unanswered")
	}
	return replies, ctx.Err()
}

func (r *Runner) administerOne(ctx context.Context, ask func(context.Context, *cluster.Admin) trace.Reply) (trace.Reply, error) {
	replies, err := r.administer(ctx, func(ctx context.Context, admin *cluster.Admin) []trace.Reply { return []trace.Reply{ask(ctx, admin)} })
	if err != nil {
		return trace.Reply{}, err
	}
	return replies[0], nil
}

func (r *Runner) createTopic(ctx context.Context, topic scenario.Topic) (trace.Reply, error) {
	return r.administerOne(ctx, func(ctx context.Context, admin *cluster.Admin) trace.Reply { return admin.CreateTopic(ctx, topic) })
}

func (r *Runner) addTopic(ctx context.Context, _ call, create scenario.CreateTopic) error {
	return r.change(ctx, trace.Request{Verb: create.Verb()}, func(ctx context.Context, admin *cluster.Admin) trace.Reply {
		return admin.CreateTopic(ctx, create.Topic)
	})
}

// unanswered reports whether Kafka neither did nor refused what it was asked in time.
func unanswered(reply trace.Reply) bool {
	return reply.Result == scenario.ResultNoReply || reply.Result == "REQUEST_TIMED_OUT"
}

// needed returns the error for a request that the run cannot do without, or nil if it succeeded.
func needed(request string, reply trace.Reply) error {
	if reply.Result == scenario.ResultOK {
		return nil
	}
	err := fmt.Errorf("Kafka answered %s with %s (%s)", request, reply.Result, reply.Message) //nolint:staticcheck // Kafka is a name.
	if unanswered(reply) {
		return stuckError{err}
	}
	return ImpossibleError{err}
}

func (r *Runner) alter(ctx context.Context, c call, alter scenario.Alter) error {
	view, brokers := c.view, c.nodes
	return r.change(ctx, trace.Request{Verb: alter.Verb(), Brokers: brokers}, func(ctx context.Context, admin *cluster.Admin) trace.Reply {
		if alter.Features != nil {
			return admin.SetFeatures(ctx, alter.Features, view.Features)
		}
		return admin.Alter(ctx, alter, brokers)
	})
}

func (r *Runner) reassign(ctx context.Context, c call, move scenario.Reassign) error {
	view := c.view
	if move.Throttle > 0 {
		if err := r.throttle(ctx, view, move); err != nil {
			return err
		}
	}
	brokers := view.Scene(nil).Brokers()
	return r.ask(ctx, view, move, move.Selection, func(p scenario.Partition) []NodeID {
		return move.Target(view.Partitions[p].Replicas, view.Partitions[p].Removing, brokers, p.Index)
	}, (*cluster.Admin).Reassign)
}

// throttle sets what kafka-reassign-partitions does, and waits until the brokers have it, so that it holds from the first fetch.
func (r *Runner) throttle(ctx context.Context, view observer.View, move scenario.Reassign) error {
	topic, rates := move.ThrottleSettings()
	brokers, _ := healthy(view)
	replies, err := r.administer(ctx, func(ctx context.Context, admin *cluster.Admin) []trace.Reply {
		return []trace.Reply{admin.Alter(ctx, scenario.Alter{Topic: move.Topic, Config: topic}, nil), admin.Alter(ctx, scenario.Alter{Config: rates}, brokers)}
	})
	for _, reply := range replies {
		err = cmp.Or(err, needed("the setting of the throttle", reply))
	}
	if err == nil {
		_, err = r.settle(ctx, false)
	}
	return err
}

func (r *Runner) elect(ctx context.Context, c call, elect scenario.Elect) error {
	return r.ask(ctx, c.view, elect, elect.Selection, func(scenario.Partition) []NodeID { return nil },
		func(admin *cluster.Admin, ctx context.Context, requests []trace.Request) []trace.Reply {
			return admin.Elect(ctx, requests, elect.Unclean)
		})
}

// ask makes one admin request that covers several partitions.
func (r *Runner) ask(ctx context.Context, view observer.View, action scenario.Action, selection scenario.Selection,
	target func(scenario.Partition) []NodeID, send func(*cluster.Admin, context.Context, []trace.Request) []trace.Reply,
) error {
	var requests []trace.Request
	var events []trace.Event
	for _, p := range view.Select(selection) {
		request := trace.Request{Verb: action.Verb(), Partition: p, Replicas: target(p)}
		requests, events = append(requests, request), append(events, trace.Event{Request: &request})
	}
	if requests == nil {
		return ImpossibleError{fmt.Errorf("there is no partition to %s at that point", action.Verb())}
	}
	r.journal.Record(events...)
	replies, err := r.administer(ctx, func(ctx context.Context, admin *cluster.Admin) []trace.Reply { return send(admin, ctx, requests) })
	return r.answer(err, replies...)
}

func (r *Runner) quota(ctx context.Context, _ call, quota scenario.Quota) error {
	return r.change(ctx, trace.Request{Verb: quota.Verb()}, func(ctx context.Context, admin *cluster.Admin) trace.Reply { return admin.SetQuota(ctx, quota) })
}
