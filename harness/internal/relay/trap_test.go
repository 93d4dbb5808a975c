package relay

import (
	"net"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

func TestADropCatchesOnlyTheNextFramesOfItsClient(t *testing.T) {
	for _, response := range []bool{false, true} {
		b := newBench(t, scenario.ClientTraffic)
		trap := &Trap{Key: kmsg.Metadata, Response: response, Client: new("pay"), Count: 1}
		b.Arm(trap)
		for i, id := range []string{"other", "pay", "pay"} {
			caller, caught := b.dial(), i == 1
			caller.request(id, 1, kmsg.NewPtrMetadataRequest())
			server := b.server()
			b.Expect(<-server.frames == nil).To(Equal(caught && !response))
			server.respond(1, kmsg.NewPtrMetadataResponse())
			b.Expect(<-caller.frames == nil).To(Equal(caught))
		}
		b.Expect(b.Caught(trap)).To(Equal(1))
	}
}

func TestHighwatersOwnWritesAreNeitherCaughtNorRecorded(t *testing.T) {
	b := newBench(t, scenario.ClientTraffic)
	b.Arm(&Trap{Key: kmsg.Produce, Count: 1})
	b.dial().request(wire.LoadClient, 1, &kmsg.ProduceRequest{Version: wire.ProduceVersion, Acks: -1})
	b.Eventually(b.server().frames).Should(Receive(correlation(1)))
	b.Expect(b.tap.Activity(history.Caller{Role: history.Outside, Name: wire.LoadClient})).To(BeZero())
}

func TestALoadsGroupIsRecordedButNeitherCaughtNorDismissed(t *testing.T) {
	b := newBench(t, scenario.ClientTraffic)
	b.Arm(&Trap{Key: kmsg.Metadata, Count: 1})
	b.Dismiss()
	b.dial().request(wire.GroupPrefix+"feed", 1, kmsg.NewPtrMetadataRequest())
	b.Eventually(b.server().frames).Should(Receive(correlation(1)))
	b.Expect(b.tap.Activity(history.Caller{Role: history.Group, Name: "feed"})).NotTo(BeZero())
	b.Expect(b.Talking(func(history.Caller) bool { return true })).To(BeFalse())
}

func TestAHeldRequestIsDeliveredOnItsOwnConnectionAfterItsSenderHasGone(t *testing.T) {
	b := newBench(t, scenario.ClientTraffic)
	b.Arm(&Trap{Key: kmsg.EndTxn, Count: 1, Hold: true})
	caller := b.dial()
	caller.request("pay", 1, kmsg.NewPtrApiVersionsRequest())
	caller.request("pay", 2, kmsg.NewPtrEndTxnRequest())
	server := b.server()
	b.Eventually(server.frames).Should(Receive(correlation(1)))
	b.Expect(<-caller.frames).To(BeNil())
	server.respond(1, kmsg.NewPtrApiVersionsResponse())
	b.Consistently(server.frames, silence).ShouldNot(Receive())

	released := make(chan []trace.Reply)
	go func() { released <- []trace.Reply{b.TakeHeld()[0].Release(t.Context(), time.Minute)} }()
	b.Eventually(server.frames).Should(Receive(correlation(2)))
	server.respond(2, &kmsg.EndTxnResponse{ErrorCode: 90})
	b.Expect(<-released).To(ConsistOf(And(HaveField("Result", BeEquivalentTo("PRODUCER_FENCED")), HaveField("Client", HaveValue(Equal("pay"))))))
	b.Expect(b.TakeHeld()).To(BeEmpty())
}

func TestAClientWithAcksZeroTalksUntilItsBrokerHasHungUp(t *testing.T) {
	b := newBench(t, scenario.ClientTraffic)
	talking := func() bool { return b.Talking(func(history.Caller) bool { return true }) }
	caller := b.dial()
	caller.request("pay", 1, &kmsg.ProduceRequest{Version: wire.ProduceVersion})
	caller.Close()
	server := b.server()
	b.Eventually(server.frames).Should(Receive(correlation(1)))
	b.Eventually(server.frames).Should(BeClosed())
	b.Consistently(talking, silence).Should(BeTrue())
	server.Close()
	b.Eventually(talking).Should(BeFalse())
}

func TestOnlyAPortForClientsRefusesWhileItsNodeIsDown(t *testing.T) {
	clients, nodes := newBench(t, scenario.ClientTraffic), newBench(t, scenario.ReplicationTraffic)
	clients.Refuse(1)
	nodes.Refuse(1)
	clients.Expect(net.Dial("tcp", clients.address)).Error().To(MatchError(syscall.ECONNREFUSED))
	clients.Expect(clients.Admit(1)).To(Succeed())
	clients.dial()
	nodes.dial()
}

func TestANodesFrameIsHeldOnItsOpenConnectionUntilItIsLetGo(t *testing.T) {
	for _, response := range []bool{false, true} {
		b, told := newBench(t, scenario.ControllerTraffic), make(chan string, 2)
		b.Arm(&Trap{Key: kmsg.AlterPartition, Response: response, Count: 9, Hold: true, Between: &Between{
			From: []NodeID{2}, Traffic: scenario.ControllerTraffic,
			Caught: func(trace.Link) { told <- "caught" }, Delivered: func(trace.Link) { told <- "delivered" },
		}})
		b.dial().request("3", 1, kmsg.NewPtrAlterPartitionRequest())
		b.Eventually(b.server().frames).Should(Receive(correlation(1)))

		caller := b.dial()
		caller.request("2", 2, kmsg.NewPtrAlterPartitionRequest())
		server := b.server()
		waiting := server.frames
		if response {
			b.Eventually(server.frames).Should(Receive(correlation(2)))
			server.respond(2, kmsg.NewPtrAlterPartitionResponse())
			waiting = caller.frames
		}
		b.Eventually(told).Should(Receive(Equal("caught")))
		b.Consistently(waiting, silence).ShouldNot(Receive())
		b.LetGo()
		b.Expect(told).To(Receive(Equal("delivered")))
		b.Eventually(waiting).Should(Receive(Not(BeNil())))
		b.dial().request("2", 3, kmsg.NewPtrAlterPartitionRequest())
		b.Eventually(b.server().frames).Should(Receive(correlation(3)), "a release ends the hold")
	}
}

func TestANodesFrameThatIsDroppedTakesItsConnectionWithIt(t *testing.T) {
	b := newBench(t, scenario.ControllerTraffic)
	b.Arm(&Trap{Key: kmsg.AlterPartition, Count: 1, Between: &Between{From: []NodeID{2}, Traffic: scenario.ControllerTraffic, Caught: func(trace.Link) {}}})
	caller := b.dial()
	caller.request("2", 1, kmsg.NewPtrAlterPartitionRequest())
	b.Expect(<-b.server().frames).To(BeNil())
	b.Expect(<-caller.frames).To(BeNil())
}
