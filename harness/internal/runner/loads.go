package runner

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"highwater/harness/internal/observer"
	"highwater/harness/internal/workload"
	"highwater/model/scenario"
	"highwater/model/trace"
)

type load struct {
	*workload.Load
	spec    scenario.Load
	running bool
}

func (r *Runner) startLoad(ctx context.Context, view observer.View, spec scenario.Load) error {
	env := workload.Env{Now: r.journal.Now, Timers: view.Timers(), Number: len(r.loads) + 1, Seeds: r.Bootstrap()}
	for _, p := range view.Select(spec.Selection) {
		env.Partitions = append(env.Partitions, p.Index)
	}
	if env.Partitions == nil {
		return ImpossibleError{fmt.Errorf("there is no topic %s at that point", spec.Topic)}
	}
	r.journal.Record(trace.Event{Load: &trace.LoadSwitch{Name: spec.Name, Running: true}})
	started, err := workload.StartLoad(ctx, spec, env)
	if err != nil {
		return err
	}
	l := &load{started, spec, true}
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
		if !slices.ContainsFunc(env.Partitions, func(p int32) bool { return l.Attempted(p) > before }) || spec.Retries > 0 && !r.accepts(l) {
			return ImpossibleError{fmt.Errorf("load %s cannot finish, since Kafka takes none of its records; give it no count, and stop it in a later step", spec.Name)}
		}
	}
}

// accepts reports whether every partition of a load has a leader that should take its records.
func (r *Runner) accepts(l *load) bool {
	view := r.view()
	return !slices.ContainsFunc(view.Select(l.spec.Selection), func(p scenario.Partition) bool { return !l.reaches(view, p) })
}

// reaches reports whether the load is adding records to a partition, as far as the metadata and the faults tell.
func (l *load) reaches(view observer.View, p scenario.Partition) bool {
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

// Bootstrap returns the address of every broker, as clients reach it.
func (r *Runner) Bootstrap() []string {
	var addresses []string
	for _, node := range r.view().SortedNodes() {
		if node.Broker {
			addresses = append(addresses, r.Cluster.ClientAddress(node.ID))
		}
	}
	return addresses
}

// leaderLogs gives an audit each partition's log as its leader has it.
func (r *Runner) leaderLogs(ctx context.Context, at rest) workload.Leader {
	return func(p scenario.Partition) (io.ReadCloser, int64, bool, error) {
		leader := at.view.Partitions[p].Leader
		answer, ok := at.answers[p][leader]
		if !ok || answer.Leader != leader {
			return nil, 0, false, nil
		}
		log, err := r.Cluster.Node(leader).Segments(ctx, p.Topic, p.Index)
		return log, answer.HW, err == nil, err
	}
}

// audit ends the loads and finds the fate of every record. It does not wait for timers: the last step has said whether to.
func (r *Runner) audit(ctx context.Context) (*trace.Audit, error) {
	audit := &trace.Audit{Writes: slices.Clone(r.writes)}
	for _, l := range r.loads {
		r.stopLoad(ctx, l.spec.Name)
	}
	if len(r.writes)+len(r.loads) > 0 {
		at, err := r.settle(ctx, false)
		if err != nil {
			return nil, err
		}
		leader := r.leaderLogs(ctx, at)
		if err := workload.AuditWrites(audit.Writes, leader); err != nil {
			return nil, fmt.Errorf("the audit cannot read a log: %w", err)
		}
		for _, l := range r.loads {
			report, err := l.Report(leader, true)
			if err != nil {
				return nil, fmt.Errorf("the audit cannot read a log: %w", err)
			}
			audit.Loads = append(audit.Loads, report)
		}
	}
	// What happened since the last step belongs to it: an election may explain what the audit found.
	last := &r.trace.Steps[len(r.trace.Steps)-1]
	last.Events = append(slices.Clip(last.Events), r.journal.Take()...)
	audit.At = r.journal.Now()
	return audit, nil
}
