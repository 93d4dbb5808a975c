package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"highwater/harness/internal/cluster"
	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// resignTime is how long after it has lost its majority a leader may step down: one and a half fetch timeouts, and a look at the clock.
const resignTime = 4 * time.Second

// change makes one admin request that concerns no single partition.
func (r *Runner) change(ctx context.Context, request trace.Request, ask func(context.Context, *cluster.Admin) trace.Reply) error {
	r.journal.Record(trace.Event{Request: &request})
	reply, err := r.administerOne(ctx, ask)
	return r.answer(err, reply)
}

func (r *Runner) unregister(ctx context.Context, c call, unregister scenario.Unregister) error {
	if len(c.nodes) != 1 || !c.view.Nodes[c.nodes[0]].Broker {
		return ImpossibleError{fmt.Errorf("%s is not one broker", unregister.Broker)}
	}
	return r.change(ctx, trace.Request{Verb: unregister.Verb(), Node: &c.nodes[0]}, func(ctx context.Context, admin *cluster.Admin) trace.Reply {
		return admin.Unregister(ctx, c.nodes[0])
	})
}

func finalizeFeasible(c call, finalize scenario.Finalize) error {
	if run := c.runner.trace.Setup.Kafka; finalize.Levels(run, nil) == nil {
		return fmt.Errorf("the feature levels of Kafka %s are not known: give them to alter by number", run)
	}
	return administrable(c)
}

func (r *Runner) finalize(ctx context.Context, c call, finalize scenario.Finalize) error {
	if err := finalizeFeasible(c, finalize); err != nil {
		return ImpossibleError{err}
	}
	return r.change(ctx, trace.Request{Verb: finalize.Verb()}, func(ctx context.Context, admin *cluster.Admin) trace.Reply {
		return admin.SetFeatures(ctx, finalize.Levels(r.trace.Setup.Kafka, c.view.Features), c.view.Features)
	})
}

func voteFeasible(c call) error {
	switch node := c.view.Nodes[c.nodes[0]]; {
	case len(c.nodes) > 1 || node != nil && !node.Controller:
		return errors.New("a vote is given to, or taken from, one controller: name one such as c3")
	case c.view.Quorum() == nil:
		return errors.New("no controller is active to take the request: start one or heal their links first")
	}
	return nil
}

// askActive makes one request of the active controller.
func (r *Runner) askActive(ctx context.Context, c call, ask func(active NodeID) trace.Reply) error {
	if err := r.until(ctx, 2*patience, "no controller was active", func() (bool, error) { return r.tail.Sync(), r.tail.Err() }); err != nil {
		return err
	}
	r.journal.Record(trace.Event{Request: &trace.Request{Verb: c.step.Action.Verb(), Node: &c.nodes[0]}})
	began := r.journal.Now()
	reply := ask(r.view().Controller)
	if reply.Latency = r.journal.Now() - began; unanswered(reply) {
		r.machine.suspect(began, "an admin request went unanswered")
	}
	if reply.Result == scenario.ResultOK {
		// A leader that has removed itself steps down, and only the next one can show the record.

		err := r.until(ctx, 2*patience, "the voters had not changed", func() (bool, error) {
			view := r.view()
			return r.tail.Sync() && view.VotersChanged > began || view.Quorum() == nil, r.tail.Err()
		})
		if err != nil {
			return err
		}
	}
	return r.answer(ctx.Err(), reply)
}

// raftBackoff is the longest that a leader waits to connect again to a controller that was down, with its jitter. It refuses
// to add that controller meanwhile, and nothing shows when the wait is over (KafkaRaftManager.buildNetworkClient, AddVoterHandler).
const raftBackoff = 600 * time.Millisecond

func (r *Runner) addController(ctx context.Context, c call, _ scenario.AddController) error {
	if err := voteFeasible(c); err != nil {
		return ImpossibleError{err}
	}
	id := c.nodes[0]
	if err := r.bringUp(ctx, c, id); err != nil {
		return err
	}
	// Kafka refuses a controller that has not caught up, and its own manual says to wait for that.
	directory, reachable := r.Cluster.Node(id).VoterDirectory(), r.journal.Now()+raftBackoff
	err := r.until(ctx, 2*patience, "controller "+scenario.NodeName(id)+" had not caught up", func() (bool, error) {
		view := r.view()
		if slices.Contains(view.Voters, id) || !view.Nodes[id].Awake() || view.Faults.Reach(id, view.Quorum()) != trace.Reached {
			return true, nil
		}
		said, _ := r.leadership(ctx, view, view.Controller)
		return slices.Contains(said.CaughtUp, directory) && r.journal.Now() > reachable, nil
	})
	if err != nil {
		return err
	}
	return r.askActive(ctx, c, func(active NodeID) trace.Reply { return r.Cluster.AddVoter(ctx, active, id, patience) })
}

// bringUp starts a controller that is new or down. A new one gets the version of the active one.
func (r *Runner) bringUp(ctx context.Context, c call, id NodeID) error {
	node := trace.Node{ID: id, Controller: true, Kafka: c.view.Nodes[c.view.Controller].Kafka}
	if known := c.view.Nodes[id]; known != nil && known.Running {
		return nil
	} else if known != nil {
		node = known.Node
	}
	r.journal.Record(trace.Event{Signal: &trace.Signal{Signal: scenario.Start, Node: node}})
	if err := r.launch(ctx, node); err != nil {
		return err
	}
	reply, err := r.outcome(ctx, id, 1)
	if err == nil && reply.Result != scenario.ResultOK {
		return stuck("controller %s did not come up: %s", scenario.NodeName(id), reply.Message)
	}
	return err
}

func (r *Runner) removeController(ctx context.Context, c call, _ scenario.RemoveController) error {
	if err := voteFeasible(c); err != nil {
		return ImpossibleError{err}
	}
	id := c.nodes[0]
	directory := cmp.Or(c.view.VoterDirectories[id], r.Cluster.Node(id).VoterDirectory())
	return r.askActive(ctx, c, func(active NodeID) trace.Reply { return r.Cluster.RemoveVoter(ctx, active, id, directory, patience) })
}

func (r *Runner) leadership(ctx context.Context, view observer.View, id NodeID) (observer.Leadership, error) {
	return observer.DescribeQuorum(ctx, r.Cluster.Node(id).Address(launch.Controller), view.Voters != nil)
}

// probeQuorum asks each controller that is awake.
func (r *Runner) probeQuorum(ctx context.Context, view observer.View) (*trace.QuorumProbe, error) {
	probe, epoch := &trace.QuorumProbe{Active: []NodeID{}}, int32(-1)
	for _, node := range view.SortedNodes() {
		if !node.Controller || !node.Awake() {
			continue
		}
		said, err := r.leadership(ctx, view, node.ID)
		if err != nil {
			return nil, stuck("controller %s did not say whether it leads: %w", scenario.NodeName(node.ID), err)
		}
		if said.Leads {
			probe.Active = append(probe.Active, node.ID)
		}
		if said.Leads && said.Epoch > epoch {
			probe.Voters, epoch = said.Voters, said.Epoch
		}
	}
	return probe, nil
}

// checkRivals gives a leader that has no majority its chance to step down. Whether this version does is not assumed.
func (w *wait) checkRivals(ctx context.Context) {
	for _, node := range w.view.SortedNodes() {
		if !node.Controller || !node.Awake() || slices.Contains(w.quorum, node.ID) {
			continue
		}
		if said, _ := w.runner.leadership(ctx, w.view, node.ID); !said.Leads {
			continue
		}
		if w.rivals = append(w.rivals, node.ID); w.timers && time.Since(w.view.Rejoined) < resignTime {
			w.await(false, "controller %s, which has no majority, to step down", scenario.NodeName(node.ID))
		}
	}
}

// connected is View.Connected, but for a broker that goes on following a leader without a majority.
func (w *wait) connected(node *trace.NodeFacts) bool {
	follows := w.runner.Cluster.Relay.Heartbeat(node.ID).To
	return w.view.Connected(node, w.quorum) && (!slices.Contains(w.rivals, follows) || w.view.Faults.Reach(node.ID, []NodeID{follows}) == trace.Unreached)
}

// unheard reports whether no broker has reached the active controller, although a session has passed. Whether
// this version then fences them is not assumed.
func (w *wait) unheard() bool {
	return time.Since(w.view.Activated) > w.view.Timers().Session*9/8+time.Second && !slices.ContainsFunc(w.view.SortedNodes(), func(node *trace.NodeFacts) bool {
		beat := w.runner.Cluster.Relay.Heartbeat(node.ID)
		return w.connected(node) || beat.To == w.view.Controller && beat.Sent.After(w.view.Activated)
	})
}
