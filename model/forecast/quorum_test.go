package forecast

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func combined(voters ...NodeID) *Cluster {
	c := &Cluster{Brokers: []Broker{{ID: 1, Rack: "a"}, {ID: 2, Rack: "a"}, {ID: 3, Rack: "b"}}, Config: scenario.Config{MinISRSetting: "1"}, Topics: []Topic{
		{Name: "t", Partitions: []Partition{Healthy(0, []NodeID{1, 3}), Healthy(1, []NodeID{3, 1}), Healthy(2, []NodeID{3})}},
	}}
	for _, id := range voters {
		c.Voters = append(c.Voters, Broker{ID: id})
	}
	return c
}

func TestWithoutAQuorumNothingIsElectedAndNoISRShrinks(t *testing.T) {
	g, move := NewWithT(t), Move{Partition: scenario.Partition{Topic: "t", Index: 2}, Replicas: []NodeID{3, 1}}
	g.Expect(Predict(combined(1, 2, 3), Question{Down: []NodeID{1, 2}, Moves: []Move{move}})).To(And(
		HaveField("QuorumLost", true), HaveField("Offline", ConsistOf("t-0")), HaveField("Unwritable", ConsistOf("t-1")), HaveField("Stuck", ConsistOf("t-2"))))
	g.Expect(Predict(combined(1, 2, 3), Question{Down: []NodeID{1}})).To(And(HaveField("QuorumLost", false), HaveField("Offline", BeEmpty())))
	g.Expect(Predict(combined(), Question{Down: []NodeID{1, 2}})).To(HaveField("Assumptions", ContainElement(ContainSubstring("keep their majority"))))
}

func TestEachCaseGivesWhatItsFaultGivesAlone(t *testing.T) {
	for _, voters := range [][]NodeID{{1}, {2}, {1, 2, 3}, {2, 8, 9}} {
		for _, q := range []Question{{Lose: EachBroker}, {Lose: AnyTwo}, {Lose: EachRack}, {Lose: EachBroker, Down: []NodeID{2}}} {
			g := NewWithT(t)
			all, err := Predict(combined(voters...), q)
			g.Expect(err).NotTo(HaveOccurred())
			for _, c := range all.Cases {
				g.Expect(Predict(combined(voters...), Question{Down: append(c.Lost, q.Down...)})).To(And(
					HaveField("QuorumLost", c.QuorumLost), HaveField("Offline", HaveLen(c.Offline)), HaveField("Unwritable", HaveLen(c.Unwritable))), c.Name)
			}
		}
	}
}

func TestADedicatedControllerIsLostWithItsRack(t *testing.T) {
	c := combined()
	c.Voters = []Broker{{ID: 7, Rack: "a"}, {ID: 8, Rack: "a"}, {ID: 9, Rack: "b"}}
	NewWithT(t).Expect(Predict(c, Question{Lose: EachRack})).To(HaveField("Cases", HaveExactElements(
		And(HaveField("Name", "rack a"), HaveField("QuorumLost", true)), HaveField("QuorumLost", false))))
	NewWithT(t).Expect(Predict(c, Question{Down: []NodeID{8, 9}})).To(And(HaveField("QuorumLost", true), HaveField("Offline", BeEmpty())))
}
