package relay

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
)

// readOnly are the requests that change nothing in a cluster. Metadata is one of them unless it may create a topic.
var readOnly = []kmsg.Key{
	kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.SASLAuthenticate, kmsg.GetTelemetrySubscriptions, kmsg.PushTelemetry,
	kmsg.Fetch, kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch, kmsg.OffsetFetch,
	kmsg.DescribeCluster, kmsg.DescribeConfigs, kmsg.DescribeTopicPartitions, kmsg.DescribeLogDirs, kmsg.DescribeQuorum, kmsg.DescribeACLs,
	kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe, kmsg.DescribeProducers, kmsg.DescribeTransactions,
	kmsg.ListGroups, kmsg.ListTransactions, kmsg.ListPartitionReassignments,
}

// Disturbed reports whether an app, an outside client or a tool has sent a request that may change something.
// That is set before the request is passed on, so it comes before any effect that can be seen.
func (r *Relay) Disturbed() bool { return r.disturbed.Load() }

// noteOutsider takes a request of such a caller.
func (r *Relay) noteOutsider(frame []byte) {
	if !r.Disturbed() && mayChange(frame) {
		r.disturbed.Store(true)
	}
}

func mayChange(frame []byte) bool {
	h, ok := wire.ReadHeader(frame)
	if !ok || h.Key != kmsg.Metadata {
		return !ok || !slices.Contains(readOnly, h.Key)
	}
	var request kmsg.MetadataRequest
	if !wire.Decode(&request, h.Version, h.Rest) {
		return true
	}
	// Before version 4 a client cannot ask for a topic without offering to create it.
	return len(request.Topics) > 0 && (request.AllowAutoTopicCreation || h.Version < 4)
}
