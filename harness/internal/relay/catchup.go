package relay

import (
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

// Holder says whether a replica may not fetch just now.
type Holder func(replica NodeID, topic [16]byte, index int32) bool

// HoldReplicas has the relay ask about each partition that a follower's fetch lists from now on.
func (r *Relay) HoldReplicas(holds Holder) { r.holder.Store(&holds) }

// withoutHeld returns a request in which no held replica can fetch.
//
// One fetch carries all that a follower copies from a leader, so delaying it would also stall its replicas that are in sync,
// and a follower rejects an answer that lacks a partition (FetchSessionHandler.verifyFullFetchResponsePartitions). So a held
// partition is asked for in an epoch that is yet to come. Its leader then neither sends records nor notes the offset
// (Partition.fetchRecords), and the follower lists it again after its back-off (AbstractFetcherThread).
func (c *connection) withoutHeld(f frame) frame {
	holds := c.relay.holder.Load()
	if holds == nil || c.link.Traffic != scenario.ReplicationTraffic {
		return f
	}
	var fetch kmsg.FetchRequest
	h, ok := wire.ReadHeader(f.bytes)
	if !ok || h.Key != kmsg.Fetch || !wire.Decode(&fetch, h.Version, h.Rest) {
		return f
	}
	held := false
	for _, topic := range fetch.Topics {
		for i, p := range topic.Partitions {
			if (*holds)(c.link.From, topic.TopicID, p.Partition) {
				topic.Partitions[i].CurrentLeaderEpoch, held = math.MaxInt32, true
			}
		}
	}
	if !held {
		return f
	}
	body := kbin.Reader{Src: h.Rest}
	if fetch.IsFlexible() {
		kmsg.SkipTags(&body)
	}
	header := slices.Clone(f.bytes[:len(f.bytes)-len(body.Src)])
	return frame{fetch.AppendTo(header), f.arrived}
}
