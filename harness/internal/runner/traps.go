package runner

import (
	"context"
	"strings"
	"time"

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

// ByName returns the counts of those requests that a step can name.
func ByName(counts map[kmsg.Key]int64) map[scenario.API]int64 {
	named := map[scenario.API]int64{}
	for _, api := range scenario.APIs() {
		if count := counts[keyOf(api)]; count > 0 {
			named[api] = count
		}
	}
	return named
}

func (r *Runner) arm(trap relay.Trap) *relay.Trap {
	r.traps = append(r.traps, armed{&trap, len(r.trace.Steps)})
	r.Cluster.Relay.Arm(&trap)
	return &trap
}

func (r *Runner) drop(ctx context.Context, c call, drop scenario.Drop) error {
	return r.catch(ctx, c, drop.Frames, relay.Trap{Response: drop.Response}, 0)
}

func (r *Runner) hold(ctx context.Context, c call, hold scenario.Hold) error {
	return r.catch(ctx, c, hold.Frames, relay.Trap{Response: hold.Response, Hold: true}, hold.For.In(c.view.Timers()))
}

// catch arms the relay. It gives a frame that nodes send all the time its chance to come, so that the next step finds it caught.
func (r *Runner) catch(ctx context.Context, c call, frames scenario.Frames, trap relay.Trap, keep time.Duration) error {
	// The step's targets have been resolved together, so neither can fail.
	scene, step, timers := c.view.Scene(r.aliases), len(r.trace.Steps), c.view.Timers()
	from, _ := scene.Resolve(frames.From)
	to, _ := scene.Resolve(frames.To)
	if trap.Key, trap.Client, trap.Count = keyOf(frames.API), frames.Client, frames.Count; frames.To != nil {
		trap.Brokers = append([]NodeID{}, to...)
	}
	if frames.From != nil {
		frame := func(link trace.Link) *trace.Frame {
			return &trace.Frame{Link: link, Step: step, API: frames.API, Held: trap.Hold}
		}
		trap.Between = &relay.Between{
			From: from, Traffic: frames.Traffic, For: keep,
			Caught:    func(link trace.Link) { r.journal.Record(trace.Event{Caught: frame(link)}) },
			Delivered: func(link trace.Link) { r.journal.Record(trace.Event{Delivered: frame(link)}) },
		}
	}
	set := r.arm(trap)
	for end := r.journal.Now() + timers.Session/2; frames.Periodic() && r.Cluster.Relay.Caught(set) == 0 && r.journal.Now() < end; {
		if err := sleep(ctx, quickPoll); err != nil {
			return err
		}
	}
	return nil
}

// release delivers one request after another. What each sets off has happened before the next, so that their order decides the outcome.
func (r *Runner) release(ctx context.Context, c call, release scenario.Release) error {
	r.Cluster.Relay.LetGo()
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

// Armed reports whether the latest trap still waits for a frame.
func (r *Runner) Armed() bool {
	n := len(r.traps)
	return n > 0 && r.Cluster.Relay.Caught(r.traps[n-1].Trap) < r.traps[n-1].Count
}

// Traps returns what each step that armed the relay has caught so far.
func (r *Runner) Traps() (traps []trace.Trap) {
	for _, t := range r.traps {
		traps = append(traps, trace.Trap{Step: t.step, Wanted: t.Count, Caught: r.Cluster.Relay.Caught(t.Trap)})
	}
	return traps
}
