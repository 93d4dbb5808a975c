package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// glanceLimit is how long a glance waits for a broker that is being killed or paused just then.
const glanceLimit = 2 * time.Second

// WatchOutsiders says that from now on other clients may come at any time, through the relay. Until one has acted,
// each step is recorded as undisturbed, an `external` one too.
func (r *Runner) WatchOutsiders() { r.watching = true }

// isOpen reports whether something other than the scenario may have changed the cluster, or may do so.
func (r *Runner) isOpen() bool { return r.open || r.watching && r.Cluster.Relay.Disturbed() }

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
	r.glanceAtCoordinators(ctx, view, probe)
	return view.Cluster, probe
}

// glancedAt is the most transactions, and the most groups, that a glance asks about.
const glancedAt = 100

// glanceAtCoordinators adds the transactions that have not ended, and the groups, as far as their coordinators answer.
func (r *Runner) glanceAtCoordinators(ctx context.Context, view observer.View, probe *trace.Probe) {
	ids, _ := r.listTransactions(ctx, view, trace.Ongoing, trace.PrepareCommit, trace.PrepareAbort)
	slices.Sort(ids)
	for _, id := range ids[:min(len(ids), glancedAt)] {
		if t, err := observer.DescribeTransaction(ctx, r.coordinatorAt(view, r.coordinatorOf(scenario.TransactionsTopic, id)), id); err == nil {
			probe.Transactions = append(probe.Transactions, t.TransactionProbe)
		}
	}
	addresses := map[string]bool{}
	for _, p := range view.Select(scenario.Selection{Topic: scenario.OffsetsTopic}) {
		addresses[r.coordinatorAt(view, p)] = true
	}
	delete(addresses, "")
	for address := range addresses {
		names, _ := observer.ListGroups(ctx, address)
		slices.Sort(names)
		for _, name := range names[:min(len(names), glancedAt)] {
			if group, err := observer.FetchOffsets(ctx, address, name); err == nil && group.Result == scenario.ResultOK {
				probe.Groups = append(probe.Groups, group)
			}
		}
	}
	slices.SortFunc(probe.Groups, func(a, b trace.GroupProbe) int { return cmp.Compare(a.Name, b.Name) })
}

// Facts returns what the metadata log and the faults so far add up to.
func (r *Runner) Facts() *trace.Cluster { return r.view().Cluster }
