package runner

import (
	"context"
	"time"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
	"highwater/model/trace"
)

// glanceLimit is how long a glance waits for a broker that is being killed or paused just then.
const glanceLimit = 2 * time.Second

// Unrecorded reports whether the metadata has changed since the last step ended.
func (r *Runner) Unrecorded() bool {
	r.tail.Sync()
	return r.view().Events > 0
}

// Glance returns the metadata, and what the brokers say of their replicas if they all answer. It reads no disk.
// Unlike the other methods, it may be called from any goroutine once Start has succeeded.
func (r *Runner) Glance(ctx context.Context) (*trace.Cluster, *trace.Probe) {
	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	brokers := observer.NewBrokers(func(id NodeID) string { return r.Cluster.Node(id).Address(launch.Client) })
	defer brokers.Close()
	view := r.view()
	answers, err := brokers.Ask(ctx, view)
	if err != nil {
		return view.Cluster, nil
	}
	probe := &trace.Probe{}
	for _, p := range view.All() {
		partition := trace.PartitionProbe{Partition: p}
		for _, id := range view.Partitions[p].Replicas {
			if answer, ok := answers[p][id]; ok {
				partition.Replicas = append(partition.Replicas, trace.ReplicaProbe{Node: id, Answer: &answer.ReplicaAnswer})
			}
		}
		probe.Partitions = append(probe.Partitions, partition)
	}
	return view.Cluster, probe
}
