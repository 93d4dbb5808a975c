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
		answer, ok := at.answers[p][leader]
		if !ok || answer.Leader != leader {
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
		return &workload.LeaderLog{Segments: segments, Start: start, HW: answer.HW, Compacted: at.view.Compacted[p.Topic]}, nil
	}
}

// audit ends the loads and finds the fate of every record. It does not wait for timers: the last step has said whether to.
func (r *Runner) audit(ctx context.Context) (*trace.Audit, error) {
	audit := &trace.Audit{}
	for _, l := range r.loads {
		r.stopLoad(ctx, l.spec.Name)
	}
	if !r.writes.Empty() || len(r.loads) > 0 {
		at, err := r.settle(ctx, false)
		if err != nil {
			return nil, err
		}
		logs := r.leaderLogs(ctx, at)
		if audit.Writes, err = r.writes.Audit(logs); err != nil {
			return nil, fmt.Errorf("the audit cannot read a log: %w", err)
		}
		for _, l := range r.loads {
			report, err := l.Audit(logs, true)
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
