package replicas

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestEachPairOfReplicasIsReportedOnceWhicheverLeads(t *testing.T) {
	g, c := NewWithT(t), New()
	differ := func(leader, follower trace.NodeID) trace.Disagreement {
		return trace.Disagreement{Partition: scenario.Partition{Topic: "users"}, Leader: leader, Follower: follower, Records: 1, Offset: 4, ByKey: true}
	}
	c.Begin(2, scenario.Step{}, trace.Step{})
	c.Rest(0, &trace.Probe{Replicas: &trace.Comparison{Partitions: 1, Disagreements: []trace.Disagreement{differ(1, 3)}}}, true)
	c.Begin(3, scenario.Step{}, trace.Step{})
	report := c.Finish(&trace.Audit{Replicas: &trace.Comparison{Partitions: 1, Disagreements: []trace.Disagreement{differ(3, 1), differ(3, 2)}}})
	g.Expect(report.Violations).To(HaveExactElements(
		And(HaveField("Step", 2), HaveField("InAudit", false), HaveField("Why", "brokers 1 and 3 are both in sync, and differ in the last value of 1 key, first at offset 4")),
		And(HaveField("Step", 3), HaveField("InAudit", true), HaveField("Writer", "broker 2"), HaveField("Permitted", false)),
	))
}

func TestNothingCountsAsComparedWithoutAnAudit(t *testing.T) {
	g := NewWithT(t)
	g.Expect(New().Finish(nil).Coverage).To(BeNil())
	g.Expect(New().Finish(&trace.Audit{}).Coverage).To(BeNil())
}
