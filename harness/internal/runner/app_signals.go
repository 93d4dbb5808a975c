package runner

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/app"
	"highwater/harness/internal/observer"
	"highwater/harness/internal/relay"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

func (r *Runner) signalApp(ctx context.Context, c call, p *program, action scenario.SignalApp) (trace.Reply, error) {
	ok := trace.Reply{Result: scenario.ResultOK}
	switch {
	case action.Signal == scenario.Start:
		return r.restartApp(ctx, p, action)
	case action.Signal == scenario.Evict:
		return ok, r.evict(ctx, p)
	case action.At != "" || action.After != "":
		r.doom(p, action, p.Kill)
		return r.awaitDoom(ctx, p)
	case !p.Running():
	case action.Signal == scenario.Pause:
		p.Signal(syscall.SIGSTOP)
		return ok, nil
	case action.Signal == scenario.Resume:
		p.Signal(syscall.SIGCONT)
		return ok, nil
	case action.Signal == scenario.Kill:
		if hold := action.Holding.In(c.view.Timers()); hold > 0 {
			trap := &relay.Trap{Key: kmsg.Produce, Client: &p.spec.Name, Count: math.MaxInt, Swallow: true}
			r.Cluster.Relay.Arm(trap)
			defer r.Cluster.Relay.Disarm(trap)
			awaitEnd(ctx, p, hold)
		}
		p.Kill()
	default:
		grace := defaultGrace
		if !c.step.Grace.IsZero() {
			grace = c.step.Grace.In(c.view.Timers())
		}
		if p.signal = scenario.Stop; p.Stop(ctx, grace) {
			r.endOf(ctx, p)
			return trace.Reply{Result: scenario.ResultKilled, Message: fmt.Sprintf("it was still running %s after SIGTERM", grace)}, context.Cause(ctx)
		}
	}
	r.reprieve(p)
	return r.endOf(ctx, p), nil
}

// doom has an app killed at its next request of one kind, or at the answer to that.
func (r *Runner) doom(p *program, action scenario.SignalApp, kill func()) {
	r.reprieve(p)
	p.doom = r.arm(relay.Trap{Key: keyOf(cmp.Or(action.At, action.After)), Response: action.After != "", Client: &p.spec.Name, Count: 1, Then: kill})
}

// awaitDoom gives that a while, and leaves the trap armed for the steps to come.
func (r *Runner) awaitDoom(ctx context.Context, p *program) (trace.Reply, error) {
	if !awaitEnd(ctx, p, patience) {
		return trace.Reply{Result: scenario.ResultOK}, context.Cause(ctx)
	}
	return r.endOf(ctx, p), nil
}

// reprieve takes away the trap that was to kill an app's latest run.
func (r *Runner) reprieve(p *program) {
	r.Cluster.Relay.Disarm(p.doom)
	p.doom = nil
}

func awaitEnd(ctx context.Context, p *program, limit time.Duration) bool {
	select {
	case <-p.Ended():
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return !p.Running()
}

func (r *Runner) restartApp(ctx context.Context, p *program, action scenario.SignalApp) (trace.Reply, error) {
	if !awaitEnd(ctx, p, connectLimit) {
		return trace.Reply{}, ImpossibleError{fmt.Errorf(
			"cannot start app %s, which is running: it has not sent the request at which it is to be killed", p.spec.Name)}
	}
	r.reprieve(p)
	r.endOf(ctx, p)
	if r.appEnds = r.takeAppEnds(); action.At == "" && action.After == "" {
		return r.startApp(ctx, p, nil)
	}
	// Its first request may come before its start has returned.
	started := make(chan *app.Process, 1)
	r.doom(p, action, func() {
		if process := <-started; process != nil {
			process.Kill()
		}
	})
	if reply, err := r.startApp(ctx, p, started); err != nil || reply.Result != scenario.ResultOK {
		return reply, err
	}
	return r.awaitDoom(ctx, p)
}

// evict asks for every member that an app has been. A coordinator refuses those that have gone already.
func (r *Runner) evict(ctx context.Context, p *program) error {
	if !p.Running() {
		r.endOf(ctx, p)
	}
	for member, beats := range r.Cluster.Tap.Activity(p.caller()).Members {
		if err := r.removeMember(ctx, member, beats); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) removeMember(ctx context.Context, member history.Member, beats bool) error {
	return r.until(ctx, patience, "group "+member.Group+" had no coordinator to remove a member", func() (bool, error) {
		address := r.coordinatorAt(r.view(), r.coordinatorOf(scenario.OffsetsTopic, member.Group))
		if address == "" {
			return false, nil
		}
		result, err := observer.RemoveMember(ctx, address, member, beats)
		return err == nil && !observer.Loading(result), nil
	})
}
