package runner

import (
	"context"
	"fmt"
	"slices"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/workload"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// leaderLogs gives an audit each partition's log as its leader has it.
func (r *Runner) leaderLogs(ctx context.Context, at rest) workload.LeaderLogs {
	return func(p scenario.Partition) (*workload.LeaderLog, error) {
		leader := at.view.Partitions[p].Leader
		answer := at.answers[p][leader]
		if !at.leads(p) {
			return nil, nil
		}
		node := r.Cluster.Node(leader)
		segments, err := node.Segments(ctx, p.Topic, p.Index)
		if err != nil {
			return nil, err
		}
		start, err := workload.LogStart(ctx, node.Address(launch.Client), p)
		if err != nil {
			segments.Close()
			return nil, stuck("broker %d did not say where %s starts: %w", leader, p, err)
		}
		return &workload.LeaderLog{Segments: segments, Start: start, HW: answer.HW, Compacted: at.view.Compacted[p.Topic], Reelected: at.view.Tenure[p] > 0}, nil
	}
}

// audit ends the loads and the apps, hangs up on outside clients, and finds the fate of every record. It does not wait for timers: the last step has said whether to.
func (r *Runner) audit(ctx context.Context) (audit *trace.Audit, err error) {
	// What happened since the last step belongs to it: an election may explain what the audit found, and a crash why it failed.
	defer func() {
		last := &r.trace.Steps[len(r.trace.Steps)-1]
		last.Events = append(slices.Clip(last.Events), r.journal.Take()...)
	}()
	for _, l := range r.loads {
		r.stopLoad(ctx, l.spec.Name)
	}
	r.stopApps(ctx)
	r.Cluster.Relay.Dismiss()
	r.awaitSilence(ctx, func(workload.Caller) bool { return true })
	audit = &trace.Audit{At: r.journal.Now()}
	if !r.writes.Empty() || len(r.loads) > 0 || !r.Cluster.Tap.Snapshot().Empty() {
		err = r.atRest(ctx, func(at rest) (err error) {
			if audit, err = r.auditLogs(r.leaderLogs(ctx, at)); err != nil {
				return err
			}
			seen, err := r.auditWire(ctx, at, true)
			for i := range audit.Loads {
				seen.AddTo(&audit.Loads[i])
			}
			if audit.Clients = seen.Clients; err == nil {
				audit.Replicas, err = r.compareReplicas(ctx, at)
			}
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	audit.Traps = r.Traps()
	return audit, nil
}

// atRest reads the leaders' logs once brokers have done what they do at once. It tries again if a log has gone meanwhile.
func (r *Runner) atRest(ctx context.Context, read func(rest) error) error {
	for began := r.journal.Now(); ; {
		at, err := r.settle(ctx, false)
		if err != nil {
			return err
		}
		if err = read(at); err == nil {
			return nil
		}
		// A reassignment that ends meanwhile takes the old leader's log away.
		if r.tail.Sync(); r.view().Latest == at.view.Latest || r.journal.Now() > began+2*patience {
			return fmt.Errorf("the audit cannot read a log: %w", err)
		}
	}
}

// forgetDeleted settles the fate of the scripted writes to topics that have been deleted.
func (r *Runner) forgetDeleted() {
	for topic, at := range r.view().Deleted {
		r.writes.Forget(topic, at)
	}
}

func (r *Runner) auditLogs(logs workload.LeaderLogs) (*trace.Audit, error) {
	r.forgetDeleted()
	writes, err := r.writes.Audit(logs)
	if err != nil {
		return nil, err
	}
	audit := &trace.Audit{Writes: writes}
	for _, l := range r.loads {
		report, err := l.Audit(logs, true)
		if err != nil {
			return nil, err
		}
		audit.Loads = append(audit.Loads, report)
	}
	audit.At = r.journal.Now()
	return audit, nil
}
