package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// process is one start of a node.
type process struct {
	*launch.JVM
	began trace.Time
	// recorded is closed once the journal has all that it is to hold of the process's end.
	// Before that, lastError is set if it ended by itself.
	recorded  chan struct{}
	lastError string
	// abandoned is set if it did not join although no fault was in its way. Nothing waits for it then.
	abandoned bool
}

func (r *Runner) process(id NodeID) *process {
	r.processMu.Lock()
	defer r.processMu.Unlock()
	return r.processes[id]
}

func (r *Runner) jvms() (all []*launch.JVM) {
	r.processMu.Lock()
	defer r.processMu.Unlock()
	for _, p := range r.processes {
		all = append(all, p.JVM)
	}
	return all
}

// launch starts a node with the settings that the journal has for it, and watches for the end of its process.
func (r *Runner) launch(ctx context.Context, node trace.Node) error {
	p := &process{began: r.journal.Now(), recorded: make(chan struct{})}
	if err := r.Cluster.Start(ctx, node, r.view().Nodes[node.ID].Static); err != nil {
		return err
	}
	p.JVM = r.Cluster.Node(node.ID).JVM()
	r.processMu.Lock()
	defer r.processMu.Unlock()
	r.processes[node.ID] = p
	r.watchers.Go(func() {
		defer close(p.recorded)
		select {
		case <-r.life.Done():
		case <-p.Exited():
			r.Cluster.Relay.Refuse(node.ID)
			if err := r.recordEnd(node.ID, p); err != nil {
				r.end(err)
			}
		}
	})
	return nil
}

// recordEnd records a crash, and what the machine had to do with it.
func (r *Runner) recordEnd(id NodeID, p *process) error {
	ending, err := p.Wait()
	if ending.OutOfMemory {
		r.machine.report(trace.OutOfMemory, r.journal.Now(), "the kernel killed node "+scenario.NodeName(id)+" for want of memory")
	}
	if err != nil {
		return fmt.Errorf("node %s ended: %w", scenario.NodeName(id), err)
	} else if ending.Signalled {
		return nil
	}
	log, err := p.Log()
	if err != nil {
		return err
	}
	p.lastError = r.explain(id, log, "")
	r.journal.Record(trace.Event{Crashed: &trace.Crash{Node: id, Message: p.lastError}})
	return nil
}

// explain returns what a log says of why its node is not up, and reports a port that was taken. That trouble dates from
// the start of the process: a broker joins before it opens its ports, and hands its partitions back before it exits.
func (r *Runner) explain(id NodeID, log []byte, refusal string) string {
	if bytes.Contains(log, []byte("Address already in use")) {
		r.machine.report(trace.PortTaken, r.process(id).began, "node "+scenario.NodeName(id)+" could not open one of its ports (Address already in use)")
	}
	return cmp.Or(lastError(log), refusal, lastLine(log))
}

// outcome waits until one of so many nodes that are starting serves, has ended, or is known not to join.
func (r *Runner) outcome(ctx context.Context, id NodeID, starting int) (trace.Reply, error) {
	p, session := r.process(id), r.view().Timers().Session
	limit := session*9/8 + time.Duration(starting+1)*bootPatience
	reply := func(result scenario.Result, message string) (trace.Reply, error) {
		return trace.Reply{Node: &id, Result: result, Message: message, Latency: r.journal.Now() - p.began}, nil
	}
	var firstRefused trace.Time
	for {
		view, changed := r.journal.View()
		node, poll := view.Nodes[id], slowPoll
		if node.Crashed {
			return reply(scenario.ResultExited, p.lastError)
		}
		if !node.Broker || node.Joined {
			if poll = 4 * quickPoll; r.serves(ctx, view, node) {
				if r.journal.Now()-p.began > limit/3 {
					r.machine.suspect(p.began, "node "+scenario.NodeName(id)+" was starting")
				}
				return reply(scenario.ResultOK, "")
			}
		}
		log, err := p.Log()
		if err = cmp.Or(err, r.tail.Err()); err != nil {
			return trace.Reply{}, err
		}
		now, refusal := r.journal.Now(), lastRefusal(log)
		if refusal == "" || firstRefused == 0 {
			firstRefused = now
		}
		switch {
		case !p.Running():
		case node.Broker && !node.Joined && seeksController(log) && r.keptOut(view, id):
			return reply(scenario.ResultNotJoined, r.explain(id, log, refusal))
		// A broker that is refused often cannot read the metadata either, and exits. It gets a session in which to do so.
		case !node.Joined && now > firstRefused+session:
			p.abandoned = true
			r.machine.suspect(firstRefused, "node "+scenario.NodeName(id)+" was refused and had not exited")
			return reply(scenario.ResultNotJoined, r.explain(id, log, refusal))
		case now > p.began+limit:
			p.abandoned = true
			r.machine.suspect(p.began, "node "+scenario.NodeName(id)+" had not come up")
			return reply(scenario.ResultNotJoined, r.explain(id, log, refusal))
		}
		select {
		case <-changed:
		case <-time.After(poll):
		case <-ctx.Done():
			return trace.Reply{}, context.Cause(ctx)
		}
	}
}

// serves reports whether a controller, or a broker that has been unfenced, answers. A broker opens its listeners only then.
// A controller that is part of a quorum must also have loaded the metadata, which is where one of the wrong version fails.
func (r *Runner) serves(ctx context.Context, view observer.View, node *trace.NodeFacts) bool {
	if node.Broker {
		answers, _ := observer.Greet(ctx, r.Cluster.Node(node.ID).Address(launch.Client))
		return answers
	}
	answers, loaded := observer.Greet(ctx, r.Cluster.Node(node.ID).Address(launch.Controller))
	return answers && (!slices.Contains(view.Quorum(), node.ID) || loaded && r.tail.Sync())
}

// keptOut reports whether the faults in force leave a broker no way to register.
func (r *Runner) keptOut(view observer.View, id NodeID) bool {
	return cutOff(view, id) ||
		view.Faults.Reach(id, []NodeID{view.Controller}) != trace.Reached && r.tail.Sync() && r.view().Controller == view.Controller
}
