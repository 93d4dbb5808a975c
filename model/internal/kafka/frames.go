package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// SentAgainAtOnce reports whether a step loses one request between nodes that its sender repeats on a new connection,
// long before any timer fires (AbstractFetcherThread, NodeToControllerRequestThread).
func SentAgainAtOnce(d scenario.Drop) bool {
	fetch := d.API == "Fetch" && d.Traffic == scenario.ReplicationTraffic
	return d.Count == 1 && !d.Response && (fetch || d.API == "BrokerHeartbeat" || d.API == "AlterPartition")
}

// FrameGap says why the model has no word on any other frame between nodes that is caught.
func FrameGap(api scenario.API) string {
	return "what follows when a node's " + string(api) + " is held or lost is not modelled"
}

// FrameBears reports whether such a frame may bear on a partition with these replicas, or with none on the whole cluster.
func FrameBears(f trace.Frame, replicas []NodeID) bool {
	from, to := slices.Contains(replicas, f.From), slices.Contains(replicas, f.To)
	switch {
	case f.API == "AlterPartition", f.API == "AssignReplicasToDirs", f.API == "AllocateProducerIds":
		return from
	case f.Traffic == scenario.ControllerTraffic:
		return true
	case f.API == "Fetch", f.API == "OffsetForLeaderEpoch":
		return from && to
	}
	return from || to
}
