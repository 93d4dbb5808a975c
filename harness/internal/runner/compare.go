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

// compareReplicas holds each in-sync follower that is up against its leader, as far as the leader's high watermark.
func (r *Runner) compareReplicas(ctx context.Context, at rest) (*trace.Comparison, error) {
	found := &trace.Comparison{}
	for _, p := range at.view.All() {
		state := at.view.Partitions[p]
		followers := slices.DeleteFunc(slices.Clone(state.ISR), func(id NodeID) bool {
			_, answered := at.answers[p][id]
			return id == state.Leader || !answered
		})
		if !at.leads(p) || len(followers) == 0 || at.answers[p][state.Leader].HW == 0 {
			continue
		}
		found.Partitions++
		led, start, err := r.contents(ctx, at, p, state.Leader)
		if err != nil {
			return nil, err
		}
		for _, id := range followers {
			held, from, err := r.contents(ctx, at, p, id)
			if err != nil {
				return nil, err
			}
			if count, first := led.Differences(held, max(start, from)); count > 0 {
				found.Disagreements = append(found.Disagreements, trace.Disagreement{
					Partition: p, Leader: state.Leader, Follower: id, Records: count, Offset: first, ByKey: at.view.Compacted[p.Topic],
				})
			}
		}
	}
	// A replica that has left the ISR meanwhile may have truncated or deleted its log.
	if r.tail.Sync(); found.Disagreements != nil && r.view().Latest != at.view.Latest {
		return nil, errMoved
	}
	return found, nil
}

// contents reads a replica's files, and returns where its log starts.
func (r *Runner) contents(ctx context.Context, at rest, p scenario.Partition, id NodeID) (contents *workload.Contents, start int64, err error) {
	node := r.Cluster.Node(id)
	segments, err := node.Segments(ctx, p.Topic, p.Index)
	if err != nil {
		return nil, 0, err
	}
	defer segments.Close()
	if contents, err = workload.ReadContents(segments, at.answers[p][at.view.Partitions[p].Leader].HW, at.view.Compacted[p.Topic]); err != nil {
		return nil, 0, fmt.Errorf("reading broker %d's replica of %s: %w", id, p, err)
	}
	// Retention may have taken a segment since the broker answered.
	if start = at.answers[p][id].Start; contents.First > start {
		if start, err = workload.LogStart(ctx, node.Address(launch.Client), p); err != nil {
			return nil, 0, stuck("broker %d did not say where %s starts: %w", id, p, err)
		}
	}
	return contents, start, nil
}
