package runner

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/relay"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// armed is a trap, and the step that set it.
type armed struct {
	*relay.Trap
	step int
}

// keyOf returns the key of a request, or -1, which no frame has.
func keyOf(api scenario.API) kmsg.Key {
	if api == "AlterPartitionReassignments" {
		return kmsg.AlterPartitionAssignments
	}
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		if strings.EqualFold(key.Name(), string(api)) {
			return key
		}
	}
	return -1
}

func (r *Runner) arm(trap relay.Trap) *relay.Trap {
	r.traps = append(r.traps, armed{&trap, len(r.trace.Steps)})
	r.Cluster.Relay.Arm(&trap)
	return &trap
}

func trapFor(c call, frames scenario.Frames) relay.Trap {
	trap := relay.Trap{Key: keyOf(frames.API), Client: frames.Client, Count: frames.Count}
	if frames.To != nil {
		trap.Brokers = append([]NodeID{}, c.nodes...)
	}
	return trap
}

func (r *Runner) drop(_ context.Context, c call, drop scenario.Drop) error {
	trap := trapFor(c, drop.Frames)
	trap.Response = drop.Response
	r.arm(trap)
	return nil
}

func (r *Runner) hold(_ context.Context, c call, hold scenario.Hold) error {
	trap := trapFor(c, hold.Frames)
	trap.Hold = true
	r.arm(trap)
	return nil
}

// release delivers one request after another. What each sets off has happened before the next, so that their order decides the outcome.
func (r *Runner) release(ctx context.Context, c call, release scenario.Release) error {
	for _, held := range r.Cluster.Relay.TakeHeld() {
		var call *trace.Call
		if held.Scripted {
			if _, err := r.settle(ctx, false); err != nil {
				return err
			}
			sent := r.scripts.held[0]
			r.scripts.held, call = r.scripts.held[1:], &trace.Call{API: sent.reply.Call.API, Released: sent.step}
			r.journal.Record(trace.Event{Request: &trace.Request{Verb: release.Verb(), Partition: sent.reply.Partition, Released: sent.step}})
		}
		reply := held.Release(ctx, c.view.Timers().ProduceTimeout()+patience)
		reply.Call = call
		if err := r.answer(context.Cause(ctx), reply); err != nil {
			return err
		}
	}
	return nil
}

// Traps returns what each step that armed the relay has caught so far.
func (r *Runner) Traps() (traps []trace.Trap) {
	for _, t := range r.traps {
		traps = append(traps, trace.Trap{Step: t.step, Wanted: t.Count, Caught: r.Cluster.Relay.Caught(t.Trap)})
	}
	return traps
}
