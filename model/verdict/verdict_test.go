package verdict_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func TestTheGravestOutcomeDecidesTheExitCode(t *testing.T) {
	g := NewWithT(t)
	g.Expect(verdict.ExitCode(nil)).To(Equal(verdict.ExitOK))
	var runs []*verdict.Run
	for _, c := range []struct {
		outcome verdict.Outcome
		code    int
	}{
		{verdict.Skipped, verdict.ExitNothingShown},
		{verdict.Passed, verdict.ExitOK},
		{verdict.NotModelled, verdict.ExitNothingShown},
		{verdict.Inconclusive, verdict.ExitInconclusive},
		{verdict.Failed, verdict.ExitFailed},
		{verdict.Diverged, verdict.ExitDiverged},
		{verdict.Interrupted, verdict.ExitInterrupted},
	} {
		runs = append(runs, &verdict.Run{Outcome: c.outcome})
		g.Expect(verdict.ExitCode(runs)).To(Equal(c.code), string(c.outcome))
	}
}

func TestOnlyAPassCanBeIncomplete(t *testing.T) {
	g := NewWithT(t)
	g.Expect((&verdict.Run{Outcome: verdict.Passed}).Incomplete()).To(BeTrue())
	g.Expect((&verdict.Run{Outcome: verdict.Passed, Complete: true}).Incomplete()).To(BeFalse())
	g.Expect((&verdict.Run{Outcome: verdict.Failed}).Incomplete()).To(BeFalse())
}

func TestAPictureTakesTheHighWatermarkFromTheElectedLeaderOnly(t *testing.T) {
	orders := scenario.Partition{Topic: "orders"}
	facts := trace.NewCluster(trace.Setup{Nodes: []trace.Node{{ID: 1, Broker: true}, {ID: 2, Broker: true}}})
	facts.Apply(trace.Event{Partition: &trace.PartitionChange{Partition: orders, PartitionState: trace.PartitionState{Leader: 2, Replicas: []trace.NodeID{1, 2}}}})
	probe := &trace.Probe{Partitions: []trace.PartitionProbe{{Partition: orders, Replicas: []trace.ReplicaProbe{
		{Node: 1, Answer: &trace.ReplicaAnswer{Leader: 1, HW: 7, LEO: 9}}, {Node: 2},
	}}}}
	NewWithT(t).Expect(verdict.PictureOf(facts, probe, nil).Partitions).To(ConsistOf(And(
		HaveField("HW", BeNil()), HaveField("Logs", HaveExactElements(HaveField("StaleLeader", true), HaveField("StaleLeader", false))))))
}
