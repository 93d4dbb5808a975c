package relay

import (
	"math"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestOnlyTheHeldReplicasOfAFetchAreKeptFromCopying(t *testing.T) {
	g, relay := NewWithT(t), &Relay{}
	fetch := kmsg.NewPtrFetchRequest()
	fetch.Version, fetch.SessionID, fetch.SessionEpoch = 15, 7, 3
	fetch.Topics = []kmsg.FetchRequestTopic{{TopicID: [16]byte{1}, Partitions: []kmsg.FetchRequestTopicPartition{
		{Partition: 0, CurrentLeaderEpoch: 4, FetchOffset: 10}, {Partition: 1, CurrentLeaderEpoch: 5, FetchOffset: 20},
	}}}
	encoded := func() frame {
		return frame{bytes: kmsg.NewRequestFormatter(kmsg.FormatterClientID("broker-2-fetcher-0")).AppendRequest(nil, fetch, 9)[4:]}
	}
	from := func(node NodeID, traffic scenario.Traffic) *connection {
		return &connection{relay: relay, link: trace.Link{From: node, To: 1, Traffic: traffic}}
	}
	sent := encoded()
	g.Expect(from(2, scenario.ReplicationTraffic).withoutHeld(sent)).To(Equal(sent))

	relay.HoldReplicas(func(replica NodeID, topic [16]byte, index int32) bool {
		return replica == 2 && topic == [16]byte{1} && index == 1
	})
	g.Expect(from(3, scenario.ReplicationTraffic).withoutHeld(sent)).To(Equal(sent))
	g.Expect(from(2, scenario.ControllerTraffic).withoutHeld(sent)).To(Equal(sent))
	passed := from(2, scenario.ReplicationTraffic).withoutHeld(sent)
	header, _ := wire.ReadHeader(passed.bytes)
	g.Expect(header.Correlation).To(BeEquivalentTo(9))
	fetch.Topics[0].Partitions[1].CurrentLeaderEpoch = math.MaxInt32
	g.Expect(passed).To(Equal(encoded()), "nothing else differs")
}
