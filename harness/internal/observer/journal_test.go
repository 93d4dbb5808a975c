package observer

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func newTestJournal() *Journal {
	return NewJournal(time.Now(), trace.Setup{Nodes: []trace.Node{{ID: 1, Broker: true, Controller: true}}})
}

func viewOf(j *Journal) View {
	view, _ := j.View()
	return view
}

func TestAViewStaysAsItWasAndSaysWhenThereIsMore(t *testing.T) {
	g, j := NewWithT(t), newTestJournal()
	before, changed := j.View()
	j.Record(trace.Event{Broker: &trace.BrokerChange{Node: 1, Status: trace.Unfenced}})
	g.Expect(changed).To(BeClosed())
	g.Expect(before.Nodes[1].Joined).To(BeFalse())
	g.Expect(viewOf(j).Nodes[1].Joined).To(BeTrue())
	g.Expect(j.Take()).To(HaveLen(1))
	g.Expect(j.Take()).To(BeEmpty())
}

func TestATenureBeginsWithTheLeaderAndNotWithEachEpoch(t *testing.T) {
	g, j, orders := NewWithT(t), newTestJournal(), scenario.Partition{Topic: "orders"}
	for epoch, c := range []struct{ leader, tenure int32 }{{1, 0}, {1, 0}, {2, 2}, {2, 2}} {
		j.Record(trace.Event{Partition: &trace.PartitionChange{Partition: orders, PartitionState: trace.PartitionState{Leader: c.leader, Epoch: int32(epoch)}}})
		g.Expect(viewOf(j).Tenure[orders]).To(Equal(c.tenure))
	}
}

func TestATopicThatWasOnceCompactedStaysMarked(t *testing.T) {
	j := newTestJournal()
	j.view.TopicIDs["orders"], j.view.TopicIDs["clicks"] = [16]byte{1}, [16]byte{2}
	j.Record(trace.Event{Config: &trace.ConfigChange{Topic: "orders", Name: "cleanup.policy", Value: new("compact,delete")}})
	j.Record(trace.Event{Config: &trace.ConfigChange{Topic: "orders", Name: "cleanup.policy"}})
	NewWithT(t).Expect(viewOf(j).Compacted).To(Equal(map[string]bool{"orders": true}))
}

func TestARestartedControllerMustBeElectedAgain(t *testing.T) {
	g, j := NewWithT(t), newTestJournal()
	j.Record(trace.Event{Controller: new(NodeID(1))})
	g.Expect(viewOf(j).Elected).To(BeTrue())
	j.Record(trace.Event{Signal: &trace.Signal{Signal: scenario.Start, Node: trace.Node{ID: 1, Controller: true}}})
	g.Expect(viewOf(j).Elected).To(BeFalse())
}

func TestARecordThatIsCutShortIsAnError(t *testing.T) {
	g := NewWithT(t)
	fence := []byte{1, fenceBrokerRecord, 0, 0, 0, 0, 3}
	g.Expect(newImage().apply(fence)).To(ConsistOf(HaveField("Broker", Equal(&trace.BrokerChange{Node: 3, Status: trace.Fenced}))))
	g.Expect(newImage().apply(fence[:5])).Error().To(MatchError(ContainSubstring("a layout that this release does not know")))
}
