package runner

import (
	"context"
	"fmt"
	"time"

	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// handler is what the runner does about one verb. No field is nil: a verb with nothing to do there says so.
type handler struct {
	// act does the step. It records each action before doing it.
	act func(*Runner, context.Context, call) error
	// feasible says why the step cannot be done just now, or returns nil.
	feasible func(call) error
}

var (
	signalHandler = handler{acting((*Runner).signalNodes), checking(signalFeasible)}
	endHandler    = handler{acting((*Runner).endTransaction), checking(endFeasible)}
	// checkHandler is for a step that only has expectations.
	checkHandler = handler{func(*Runner, context.Context, call) error { return nil }, alwaysFeasible}
)

// handlers has each verb but those that change links.
var handlers = map[string]handler{
	"produce":      {acting((*Runner).produce), checking(produceFeasible)},
	"load":         {(*Runner).switchLoad, loadFeasible},
	"kill":         signalHandler,
	"stop":         signalHandler,
	"start":        signalHandler,
	"pause":        signalHandler,
	"resume":       signalHandler,
	"wipe":         signalHandler,
	"add_broker":   {acting((*Runner).addBroker), alwaysFeasible},
	"roll":         {acting((*Runner).roll), checking(rollFeasible)},
	"alter":        {acting((*Runner).alter), administrable},
	"create_topic": {acting((*Runner).addTopic), administrable},
	"reassign":     {acting((*Runner).reassign), checking(reassignFeasible)},
	"elect":        {acting((*Runner).elect), checking(electFeasible)},
	"wait":         {acting((*Runner).wait), alwaysFeasible},
	"external":     {(*Runner).external, alwaysFeasible},
	"app":          {(*Runner).switchApp, func(c call) error { return c.runner.appPossible(c.step) }},
	"feed":         {aboutWork((*Runner).switchFeed), workFeasible},
	"drain":        {aboutWork((*Runner).drainFeeds), workFeasible},
	"await_work":   {aboutWork((*Runner).awaitWork), alwaysFeasible},
	"drop":         {acting((*Runner).drop), alwaysFeasible},
	"hold":         {acting((*Runner).hold), alwaysFeasible},
	"release":      {acting((*Runner).release), alwaysFeasible},
	"producer":     {acting((*Runner).startProducer), checking(producerFeasible)},
	"commit":       endHandler,
	"abort":        endHandler,
	"consume":      {acting((*Runner).consume), checking(consumeFeasible)},
	"stall":        {acting((*Runner).stall), checking(func(c call, a scenario.Stall) error { return c.runner.seated(a.Member) })},
	"leave":        {acting((*Runner).leave), checking(func(c call, a scenario.Leave) error { return c.runner.seated(a.Member) })},
	"quota":        {acting((*Runner).quota), administrable},

	"power_off":         {acting((*Runner).powerOff), alwaysFeasible},
	"fail_disk":         {acting((*Runner).failDisk), checking(failDiskFeasible)},
	"replace":           {acting((*Runner).replace), replaceFeasible},
	"damage":            {acting((*Runner).damage), checking(damageFeasible)},
	"move_disk":         {acting((*Runner).moveDisk), checking(moveDiskFeasible)},
	"delete_records":    {acting((*Runner).deleteRecords), checking(deleteRecordsFeasible)},
	"add_partitions":    {acting((*Runner).addPartitions), administrable},
	"delete_topic":      {acting((*Runner).deleteTopic), administrable},
	"unregister":        {acting((*Runner).unregister), administrable},
	"finalize":          {acting((*Runner).finalize), checking(finalizeFeasible)},
	"add_controller":    {acting((*Runner).addController), voteFeasible},
	"remove_controller": {acting((*Runner).removeController), voteFeasible},
}

func alwaysFeasible(call) error { return nil }

func handlerOf(action scenario.Action) (handler, error) {
	if action == nil {
		return checkHandler, nil
	}
	if scenario.TraitsOf(action.Verb())&scenario.ChangesLinks != 0 {
		return handler{(*Runner).changeLinks, alwaysFeasible}, nil
	}
	h, ok := handlers[action.Verb()]
	if !ok {
		return h, unhandled(action)
	}
	return h, nil
}

func unhandled(action scenario.Action) error {
	return ImpossibleError{fmt.Errorf("the runner has no handler for `%s` (%T)", action.Verb(), action)}
}

// acting and checking give a handler the step's action as its own type.
func acting[A scenario.Action](act func(*Runner, context.Context, call, A) error) func(*Runner, context.Context, call) error {
	return func(r *Runner, ctx context.Context, c call) error {
		if action, ok := c.step.Action.(A); ok {
			return act(r, ctx, c, action)
		}
		return unhandled(c.step.Action)
	}
}

func checking[A scenario.Action](check func(call, A) error) func(call) error {
	return func(c call) error {
		if action, ok := c.step.Action.(A); ok {
			return check(c, action)
		}
		return unhandled(c.step.Action)
	}
}

// call is a step, resolved against the cluster as the step begins.
type call struct {
	runner *Runner
	step   scenario.Step
	view   observer.View
	// nodes are those that it aims at, and faults those that it leaves in force.
	nodes  []NodeID
	faults trace.LinkFaults
	// outside is what the caller does in an external step, or nil.
	outside func(context.Context) error
}

func (r *Runner) resolve(step scenario.Step) (call, error) {
	view := r.view()
	scene := view.Scene(r.aliases)
	faults, nodes, isLink, err := view.Faults.After(step.Action, scene.Nodes, view.Timers(), scene.Resolve)
	if !isLink {
		nodes, err = scene.Resolve(step.Targets())
	}
	if err != nil {
		return call{}, ImpossibleError{err}
	}
	return call{runner: r, step: step, view: view, nodes: nodes, faults: faults}, nil
}

func (r *Runner) act(ctx context.Context, step scenario.Step, outside func(context.Context) error) error {
	h, err := handlerOf(step.Action)
	if err != nil {
		return err
	}
	c, err := r.resolve(step)
	if err != nil {
		return err
	}
	c.outside = outside
	r.alias(step, c.nodes)
	return h.act(r, ctx, c)
}

// alias keeps nodes under the step's `as`, if it has one.
func (r *Runner) alias(step scenario.Step, nodes []NodeID) {
	if step.As != "" {
		r.aliases[step.As] = nodes
	}
}

func (r *Runner) wait(ctx context.Context, c call, wait scenario.Wait) error {
	return sleep(ctx, wait.For.In(c.view.Timers()))
}

func (r *Runner) external(ctx context.Context, c call) error {
	if c.outside == nil {
		r.open = r.open || !r.watching
		return nil
	}
	r.open = true
	return c.outside(ctx)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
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
