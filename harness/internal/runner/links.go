package runner

import (
	"context"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// changeLinks applies the faults that a step leaves in force.
func (r *Runner) changeLinks(ctx context.Context, c call) error {
	r.journal.Record(trace.Event{Faults: &c.faults})
	r.Cluster.Relay.SetFaults(c.faults)
	return r.drain(ctx)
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
			return stuck("a fetch was still unanswered long after its link had been cut")
		}
		if err := sleep(ctx, 2*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// Hold says which replicas may not catch up from now on. The next step has the event.
func (r *Runner) Hold(hold trace.Hold) {
	r.journal.Record(trace.Event{Hold: &hold})
	r.Cluster.Relay.HoldReplicas(r.journal.Holds)
}
