package status

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/practice"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func TestStatusShowsWhatIsWrong(t *testing.T) {
	status := practice.Status{Name: "x", State: practice.Up, Picture: verdict.Picture{
		Nodes: []verdict.NodePicture{{
			Node: trace.Node{ID: 3, Broker: true, Kafka: scenario.Version{Major: 4}}, Process: verdict.Down, Fenced: true, FailedDisks: []int{2},
		}},
		Partitions: []verdict.PartitionPicture{{
			Partition: scenario.Partition{Topic: "orders"}, MinISR: 2, HW: new(int64(7)),
			PartitionState: trace.PartitionState{Leader: 1, Replicas: []scenario.NodeID{1, 3}, ISR: []scenario.NodeID{1}},
		}},
		Faults: trace.LinkFaults{{Link: trace.Link{From: trace.Clients, To: 1, Traffic: scenario.ClientTraffic}, DropAcks: true}},
	}}
	status.Lost = map[string]int64{"client pay": 4}
	NewWithT(t).Expect(strings.Join(strings.Fields(Text(status)), " ")).To(And(
		ContainSubstring("3 broker 4.0.0 - down, fenced, disk 2 failed"), ContainSubstring("client pay: 4 acknowledged records lost"),
		ContainSubstring("orders-0 1 [1, 3] [1] 2 7 under min ISR"), ContainSubstring("clients 1 client ok acks dropped")))
}
