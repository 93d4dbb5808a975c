package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"highwater/harness/internal/load"
	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

type startedLoad struct {
	*load.Load
	spec    scenario.Load
	running bool
}

// switchLoad starts a load or stops one: the two share a verb.
func (r *Runner) switchLoad(ctx context.Context, c call) error {
	if stop, ok := c.step.Action.(scenario.StopLoad); ok {
		r.stopLoad(ctx, stop.Name)
		return nil
	}
	return acting((*Runner).startLoad)(r, ctx, c)
}

func (r *Runner) startLoad(ctx context.Context, c call, spec scenario.Load) error {
	view := c.view
	env := load.Env{Recorder: r.Cluster.Tap.Recorder, Timers: view.Timers(), Number: len(r.loads) + 1, Seeds: r.addresses(r.Cluster.ClientAddress)}
	for _, p := range view.Select(spec.Selection) {
		env.Partitions = append(env.Partitions, p.Index)
	}
	if env.Partitions == nil {
		return ImpossibleError{fmt.Errorf("there is no topic %s at that point", spec.Topic)}
	}
	env.Coordinator = r.coordinatorOf(scenario.TransactionsTopic, spec.Name).Index
	if spec.Group != "" {
		log := r.coordinatorOf(scenario.OffsetsTopic, spec.Group)
		state, made := view.Partitions[log]
		r.scripts.groups[spec.Group] = true
		env.GroupBlocked = made && (state.Leader == scenario.NoLeader || len(state.ISR) < min(view.MinISR(log), len(state.Replicas)))
	}
	if spec.CopyTo != "" {
		if env.CopyPartitions = int32(len(view.Select(scenario.Selection{Topic: spec.CopyTo}))); env.CopyPartitions == 0 {
			return ImpossibleError{fmt.Errorf("there is no topic %s at that point", spec.CopyTo)}
		}
	}
	r.journal.Record(trace.Event{Load: &trace.LoadSwitch{Name: spec.Name, Running: true}})
	started, err := load.Start(ctx, spec, env)
	if err != nil {
		return err
	}
	l := &startedLoad{started, spec, true}
	if r.loads = append(r.loads, l); spec.Count == 0 {
		return nil
	}
	// A load of a fixed count may take long, but it must keep getting answers.
	for limit := env.Timers.Timeout(spec.Timeout) + patience; ; {
		before := r.journal.Now()
		select {
		case <-l.Done():
			r.stopLoad(ctx, spec.Name)
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(limit):
		}
		if l.Attempted() <= before || spec.Retries > 0 && !r.accepts(l) {
			r.machine.suspect(before, "load "+spec.Name+" got no answer")
			return stuck("load %s cannot finish, since Kafka takes none of its records; give it no count, and stop it in a later step", spec.Name)
		}
	}
}

// accepts reports whether every partition of a load has a leader that should take its records.
func (r *Runner) accepts(l *startedLoad) bool {
	view := r.view()
	return !slices.ContainsFunc(view.Select(l.spec.Selection), func(p scenario.Partition) bool { return !l.reaches(view, p) })
}

// reaches reports whether the load is adding records to a partition, as far as the metadata and the faults tell.
func (l *startedLoad) reaches(view observer.View, p scenario.Partition) bool {
	state := view.Partitions[p]
	leader := view.Nodes[state.Leader]
	return l.running && l.spec.Covers(p) && leader != nil && leader.Serving() &&
		!view.Faults.On(trace.Clients, state.Leader, scenario.ClientTraffic).Cut() &&
		(l.spec.Acks != scenario.AcksAll || len(state.ISR) >= min(view.MinISR(p), len(state.Replicas)))
}

func (r *Runner) stopLoad(ctx context.Context, name string) {
	for _, l := range r.loads {
		if l.spec.Name == name && l.running {
			l.Stop(ctx)
			l.running = false
			r.journal.Record(trace.Event{Load: &trace.LoadSwitch{Name: name}})
		}
	}
}

// Bootstrap returns the address of every broker, as outside clients reach it.
func (r *Runner) Bootstrap() []string { return r.addresses(r.Cluster.OutsideAddress) }

// Controllers returns where each controller is reached.
func (r *Runner) Controllers() (addresses []string) {
	for _, node := range r.view().SortedNodes() {
		if node.Controller {
			addresses = append(addresses, r.Cluster.ControllerAddress(node.ID))
		}
	}
	return addresses
}

func (r *Runner) addresses(of func(NodeID) string) []string {
	var addresses []string
	for _, node := range r.view().SortedNodes() {
		if node.Broker {
			addresses = append(addresses, of(node.ID))
		}
	}
	return addresses
}

// RestLoads has the loads that are running make no records, until wake is called.
func (r *Runner) RestLoads() (wake func()) {
	loads := slices.Clone(r.loads)
	for _, l := range loads {
		l.Resting.Add(1)
	}
	return func() {
		for _, l := range loads {
			l.Resting.Add(-1)
		}
	}
}
