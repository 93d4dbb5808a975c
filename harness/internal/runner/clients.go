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

// auditClients holds the history of apps and outside clients against the logs of a cluster at rest.
func (r *Runner) auditClients(ctx context.Context, at rest, final bool) ([]trace.Client, error) {
	history := r.Cluster.Tap.Snapshot()
	clients, err := history.Audit(workload.ClientAudit{Logs: r.leaderLogs(ctx, at), Topics: topicsOf(at.view), Now: r.journal.Now(), Final: final})
	if err != nil {
		return nil, fmt.Errorf("auditing the clients: %w", err)
	}
	return clients, nil
}

// needsClients reports whether an expectation needs the clients audited. What they have lost bears on `lost` and `violates` too.
func needsClients(e scenario.Expectation) bool {
	return e.Client != nil || e.Lost != nil || e.Violates != nil
}

// Clients returns the figures of apps and outside clients as they are now. They are not recorded.
func (r *Runner) Clients(ctx context.Context) (clients []trace.Client, err error) {
	err = r.atRest(ctx, func(at rest) (err error) {
		clients, err = r.auditClients(ctx, at, false)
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
