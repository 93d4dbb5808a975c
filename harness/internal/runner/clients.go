package runner

import (
	"context"
	"fmt"

	"highwater/harness/internal/observer"
	"highwater/harness/internal/workload"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func topicsOf(view observer.View) workload.Topics {
	return workload.Topics{Names: view.TopicNames, Deleted: view.Deleted}
}

// auditWire holds the history of apps, outside clients and tapped loads against the logs and the coordinators of a cluster at rest.
func (r *Runner) auditWire(ctx context.Context, at rest, final bool) (audit workload.WireAudit, err error) {
	how := workload.ClientAudit{Logs: r.leaderLogs(ctx, at), Topics: topicsOf(at.view), Final: final}
	if how.Coordinated, err = r.askCoordinators(ctx, at); err == nil {
		history := r.Cluster.Tap.Snapshot()
		how.Now = r.journal.Now()
		audit, err = history.Audit(how)
	}
	if err != nil {
		return audit, fmt.Errorf("auditing the clients: %w", err)
	}
	return audit, nil
}

// askCoordinators asks about each transactional id that the relay has seen, and only then about each group.
func (r *Runner) askCoordinators(ctx context.Context, at rest) (workload.Coordinated, error) {
	said := workload.Coordinated{Asked: r.journal.Now(), Transactions: map[string]workload.Known{}, Offsets: map[string]trace.GroupProbe{}}
	ids, groups := r.Cluster.Tap.Names()
	described, err := r.describe(ctx, at.view, ids)
	if err != nil {
		return said, err
	}
	for _, t := range described {
		if !t.Result.Doubtful() {
			said.Transactions[t.ID] = workload.Known{State: t.State, Producer: t.ProducerID, Partitions: t.Partitions}
		}
	}
	for _, name := range groups {
		group, err := r.probeGroup(ctx, at.view, name)
		if err != nil {
			return said, fmt.Errorf("the coordinator of group %s: %w", name, err)
		}
		// A new coordinator whose high watermark is held back tells an older commit, though its log has the newer.
		log := r.coordinatorOf(scenario.OffsetsTopic, name)
		state := at.view.Partitions[log]
		held := len(state.ISR) < at.view.MinISR(log) && at.answers[log][state.Leader].HW < at.answers[log][state.Leader].LEO
		if group.Result == scenario.ResultOK && !held && !r.scripts.consumed[name] {
			said.Offsets[name] = group
		}
	}
	return said, nil
}

// needsClients reports whether an expectation needs the clients audited. What they have lost bears on `lost` and `violates` too.
func needsClients(e scenario.Expectation) bool {
	return e.Client != nil || e.Lost != nil || e.Violates != nil
}

// Clients returns the figures of apps and outside clients as they are now. They are not recorded.
func (r *Runner) Clients(ctx context.Context) (clients []trace.Client, err error) {
	err = r.atRest(ctx, func(at rest) error {
		audit, err := r.auditWire(ctx, at, false)
		clients = audit.Clients
		return err
	})
	return clients, err
}

// Activity returns what a client has done so far, and the partitions that it last wrote to and asked for.
func (r *Runner) Activity(name string) (done workload.Activity, wrote, read scenario.Partition) {
	done, topics := r.Cluster.Tap.Activity(workload.Caller{Name: name, App: r.apps[name] != nil}), topicsOf(r.view())
	return done, topics.Partition(done.Wrote), topics.Partition(done.Read)
}

// Running reports whether there is an app of a name, and it has not ended.
func (r *Runner) Running(name string) bool { return r.apps[name] != nil && r.apps[name].Running() }
