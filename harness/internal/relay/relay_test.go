package relay

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/harness/internal/wiretap"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// silence is how long a test watches for something that must not arrive.
const silence = 80 * time.Millisecond

// peer is one end of a connection through the relay.
type peer struct {
	net.Conn
	frames chan []byte
}

func newPeer(t *testing.T, conn net.Conn) *peer {
	p := &peer{conn, make(chan []byte, 16)}
	t.Cleanup(func() { conn.Close() })
	go func() {
		defer close(p.frames)
		for {
			bytes, err := wire.ReadFrame(conn)
			if err != nil {
				return
			}
			p.frames <- bytes
		}
	}()
	return p
}

func (p *peer) request(clientID string, correlation int32, request kmsg.Request) {
	_, _ = p.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, request, correlation))
}

func (p *peer) respond(correlation int32, response kmsg.Response) {
	bytes := binary.BigEndian.AppendUint32(nil, uint32(correlation))
	if response.IsFlexible() {
		bytes = append(bytes, 0)
	}
	_ = write(p, frame{bytes: response.AppendTo(bytes)})
}

func correlation(id int32) OmegaMatcher {
	return WithTransform(func(bytes []byte) int32 { h, _ := wire.ReadHeader(bytes); return h.Correlation }, Equal(id))
}

// bench is a relay in front of a listener that stands for node 1.
type bench struct {
	*WithT
	*Relay
	t        *testing.T
	address  string
	traffic  scenario.Traffic
	accepted chan *peer
}

func newBench(t *testing.T, traffic scenario.Traffic) *bench {
	tap := wiretap.New(time.Now())
	t.Cleanup(tap.Close)
	b := &bench{WithT: NewWithT(t), Relay: New("127.0.0.1", tap), t: t, traffic: traffic, accepted: make(chan *peer, 4)}
	b.SetDefaultEventuallyTimeout(10 * time.Second)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { listener.Close(); b.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			b.accepted <- newPeer(t, conn)
		}
	}()
	port, err := b.Listen(Port{Node: 1, Traffic: traffic, Upstream: listener.Addr().String()})
	b.Expect(err).NotTo(HaveOccurred())
	b.address = fmt.Sprintf("127.0.0.1:%d", port)
	return b
}

func (b *bench) dial() *peer {
	conn, err := net.Dial("tcp", b.address)
	b.Expect(err).NotTo(HaveOccurred())
	return newPeer(b.t, conn)
}

func (b *bench) server() (p *peer) {
	b.Eventually(b.accepted).Should(Receive(&p))
	return p
}

func (b *bench) fault(from NodeID, fault trace.LinkFault) {
	fault.Link = trace.Link{From: from, To: 1, Traffic: b.traffic}
	b.SetFaults(trace.LinkFaults{fault})
}

var cut = trace.Impairment{Cut: true}

func TestACutHoldsOneSourceAndHealDeliversInOrder(t *testing.T) {
	b := newBench(t, scenario.ControllerTraffic)
	b.fault(2, trace.LinkFault{Requests: cut})
	held, free := b.dial(), b.dial()
	held.request("raft-client-2", 1, kmsg.NewPtrApiVersionsRequest())
	held.request("raft-client-2", 2, kmsg.NewPtrApiVersionsRequest())
	free.request("3", 7, kmsg.NewPtrApiVersionsRequest())
	b.Eventually(b.server().frames).Should(Receive(correlation(7)))
	b.Consistently(b.accepted, silence).ShouldNot(Receive())
	b.Expect(held.frames).NotTo(BeClosed(), "a cut is silence, not a reset")

	b.SetFaults(nil)
	server := b.server()
	b.Eventually(server.frames).Should(Receive(correlation(1)))
	b.Eventually(server.frames).Should(Receive(correlation(2)))
}

func TestEveryClientOfANodeIsKnownByItsNode(t *testing.T) {
	for id, want := range map[string]NodeID{
		"12": 12, "raft-client-12": 12, "broker-12-fetcher-3": 12, "broker-12-txn-marker-sender": 12,
		"AddPartitionsManager-client-12": 12, "Persister-client-12": 12,
		"ShareGroupDLQManager-client-12": 12, "NetworkPartitionMetadataClient-client-12": 12,
		"": stranger, "adminclient-12": stranger, "Future-client-12": stranger, "99999999999": stranger,
	} {
		request := kmsg.NewRequestFormatter(kmsg.FormatterClientID(id)).AppendRequest(nil, kmsg.NewPtrApiVersionsRequest(), 1)[4:]
		if got := sourceOf(request, scenario.ReplicationTraffic); got != want {
			t.Errorf("%q is taken for node %d, want %d", id, got, want)
		}
	}
}

func TestNoConnectionBetweenNodesEscapesACut(t *testing.T) {
	for _, id := range []string{"AddPartitionsManager-client-2", "Persister-client-2", "Future-client-3", ""} {
		b := newBench(t, scenario.ReplicationTraffic)
		b.fault(2, trace.LinkFault{Requests: cut})
		b.dial().request(id, 1, kmsg.NewPtrApiVersionsRequest())
		b.dial().request("Persister-client-3", 2, kmsg.NewPtrApiVersionsRequest())
		b.Eventually(b.server().frames).Should(Receive(correlation(2)))
		b.Consistently(b.accepted, silence).ShouldNot(Receive(), id)
		b.SetFaults(nil)
		b.Eventually(b.server().frames).Should(Receive(correlation(1)))
	}
}

func TestAStrangerSuffersEveryFaultOfItsListenerAndNoOther(t *testing.T) {
	into := func(from, to NodeID, traffic scenario.Traffic) trace.Link {
		return trace.Link{From: from, To: to, Traffic: traffic}
	}
	r := New("", nil)
	r.SetFaults(trace.LinkFaults{
		{Link: into(2, 1, scenario.ReplicationTraffic), Requests: trace.Impairment{Latency: 5, Bandwidth: 100}, Responses: cut},
		{Link: into(3, 1, scenario.ReplicationTraffic), Requests: trace.Impairment{Latency: 2, Jitter: 7, Bandwidth: 10}},
		{Link: into(4, 1, scenario.ReplicationTraffic), Requests: trace.Impairment{Latency: 1}},
		{Link: into(2, 1, scenario.ControllerTraffic), Requests: cut},
		{Link: into(1, 2, scenario.ReplicationTraffic), Requests: cut},
	})
	link := into(stranger, 1, scenario.ReplicationTraffic)
	got, _ := r.fault(link)
	NewWithT(t).Expect(got).To(Equal(trace.LinkFault{Link: link, Requests: trace.Impairment{Latency: 5, Jitter: 7, Bandwidth: 10}, Responses: cut}))
}

func TestHeldFramesOfASenderThatHasGoneAreDropped(t *testing.T) {
	b := newBench(t, scenario.ControllerTraffic)
	caller := b.dial()
	caller.request("2", 1, kmsg.NewPtrApiVersionsRequest())
	server := b.server()
	b.Eventually(server.frames).Should(Receive())
	b.fault(2, trace.LinkFault{Requests: cut})
	caller.request("2", 2, kmsg.NewPtrApiVersionsRequest())
	caller.Close()
	b.Expect(<-server.frames).To(BeNil())
}

func TestLatencyIsAddedInTheNamedDirection(t *testing.T) {
	b := newBench(t, scenario.ClientTraffic)
	b.fault(trace.Clients, trace.LinkFault{Responses: trace.Impairment{Latency: time.Hour}})
	caller := b.dial()
	caller.request("anyone", 1, kmsg.NewPtrApiVersionsRequest())
	server := b.server()
	b.Eventually(server.frames).Should(Receive())
	server.respond(1, kmsg.NewPtrApiVersionsResponse())
	b.Consistently(caller.frames, silence).ShouldNot(Receive())
	b.fault(trace.Clients, trace.LinkFault{Responses: trace.Impairment{Latency: time.Millisecond}})
	b.Eventually(caller.frames).Should(Receive())
}

func TestFramesOfAnySizePassWholeThroughBuffersThatAreUsedAgain(t *testing.T) {
	b := newBench(t, scenario.ClientTraffic)
	caller := b.dial()
	caller.request("anyone", 1, kmsg.NewPtrApiVersionsRequest())
	server := b.server()
	b.Eventually(server.frames).Should(Receive())
	for i, size := range []int{1 << 20, 40 << 20, 20, 1<<20 - 1, 1 << 14, 1<<14 + 1, 0, 70_000} {
		sent := bytes.Repeat([]byte{byte(i + 100)}, size)
		for from, to := range map[*peer]*peer{caller: server, server: caller} {
			b.Expect(write(from, frame{bytes: sent})).To(Succeed())
			var got []byte
			b.Eventually(to.frames).Should(Receive(&got))
			b.Expect(bytes.Equal(got, sent)).To(BeTrue(), "%d bytes", size)
		}
	}
}

func TestDropAcksLosesOnlyProduceResponses(t *testing.T) {
	b := newBench(t, scenario.ClientTraffic)
	b.fault(trace.Clients, trace.LinkFault{DropAcks: true})
	caller := b.dial()
	caller.request("anyone", 1, kmsg.NewPtrApiVersionsRequest())
	caller.request("anyone", 2, &kmsg.ProduceRequest{Version: wire.ProduceVersion, Acks: -1})
	server := b.server()
	b.Eventually(server.frames).Should(Receive(correlation(1)))
	b.Eventually(server.frames).Should(Receive(correlation(2)))
	server.respond(1, kmsg.NewPtrApiVersionsResponse())
	server.respond(2, &kmsg.ProduceResponse{Version: wire.ProduceVersion})
	b.Expect(<-caller.frames).NotTo(BeNil())
	b.Expect(<-caller.frames).To(BeNil())
}

func TestAFetchCountsOnceTheLeaderHasAcceptedIt(t *testing.T) {
	const version, fetcher = 15, "broker-2-fetcher-0"
	topic := [16]byte{1}
	b := newBench(t, scenario.ReplicationTraffic)
	known := func() []Fetch {
		var fetches []Fetch
		for index := range int32(2) {
			if fetch, ok := b.Fetches().Of(2, 1, topic, index); ok {
				fetches = append(fetches, fetch)
			}
		}
		return fetches
	}
	parked := func() bool { return b.Parked(func(trace.Link) bool { return true }) }
	caller := b.dial()
	caller.request(fetcher, 1, &kmsg.FetchRequest{Version: version, Topics: []kmsg.FetchRequestTopic{{TopicID: topic, Partitions: []kmsg.FetchRequestTopicPartition{
		{Partition: 0, CurrentLeaderEpoch: 3, FetchOffset: 10}, {Partition: 1, CurrentLeaderEpoch: 4, FetchOffset: 20},
	}}}})
	server := b.server()
	b.Eventually(server.frames).Should(Receive())
	b.Expect(parked()).To(BeTrue())
	b.Expect(known()).To(BeEmpty())

	diverging := kmsg.NewFetchResponseTopicPartition()
	diverging.Partition, diverging.DivergingEpoch.EndOffset = 1, 15
	server.respond(1, &kmsg.FetchResponse{Version: version, Topics: []kmsg.FetchResponseTopic{{TopicID: topic, Partitions: []kmsg.FetchResponseTopicPartition{diverging}}}})
	b.Eventually(caller.frames).Should(Receive())
	b.Expect(parked()).To(BeFalse())
	b.Expect(known()).To(Equal([]Fetch{{3, 10, false}}))

	// An incremental fetch lists only what changed.
	caller.request(fetcher, 2, &kmsg.FetchRequest{Version: version, SessionEpoch: 1, Topics: []kmsg.FetchRequestTopic{{
		TopicID: topic, Partitions: []kmsg.FetchRequestTopicPartition{{Partition: 1, CurrentLeaderEpoch: 4, FetchOffset: 15}},
	}}})
	b.Eventually(server.frames).Should(Receive())
	server.respond(2, &kmsg.FetchResponse{Version: version})
	b.Eventually(known).Should(Equal([]Fetch{{3, 10, false}, {4, 15, true}}))
}

func FuzzFrames(f *testing.F) {
	format := kmsg.NewRequestFormatter(kmsg.FormatterClientID("broker-2-fetcher-0"))
	for _, request := range []kmsg.Request{&kmsg.FetchRequest{Version: 15}, &kmsg.ProduceRequest{Version: 9, Acks: 1}, kmsg.NewPtrBrokerHeartbeatRequest()} {
		f.Add(format.AppendRequest(nil, request, 1)[4:], request.ResponseKind().AppendTo([]byte{0, 0, 0, 1, 0}))
	}
	f.Fuzz(func(t *testing.T, request, response []byte) {
		for _, traffic := range []scenario.Traffic{scenario.ClientTraffic, scenario.ReplicationTraffic, scenario.ControllerTraffic} {
			c := &connection{relay: New("", nil), link: trace.Link{From: sourceOf(request, traffic), To: 1, Traffic: traffic}, asked: map[int32]asked{}}
			if c.asking(request, nil); !c.answered(response) {
				t.Error("a response was dropped on a sound link")
			}
		}
	})
}
