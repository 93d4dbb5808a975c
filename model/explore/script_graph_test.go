package explore

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func TestScriptedGoalsAreFoundWhereTheConfigurationAllowsThem(t *testing.T) {
	for _, c := range []struct {
		goal             Goal
		minISR, protocol int
		depth, steps     int
		faults           []Fault
	}{
		{TornTransaction, 2, 1, 10, 9, []Fault{Kill}},
		{TornTransaction, 2, 2, 10, 0, []Fault{Kill}},
		{SkippedRecord, 1, 0, 7, 7, []Fault{Kill, Cut, Unclean}},
		{SkippedRecord, 1, 0, 7, 0, []Fault{Kill, Cut}},
	} {
		g, options := NewWithT(t), DefaultOptions()
		s, err := scenario.Parse("given.yaml", fmt.Appendf(nil, "topics: {orders: {replicas: [1, 2, 3], config: {min.insync.replicas: %d}}}", c.minISR))
		g.Expect(err).NotTo(HaveOccurred())
		options.Depth, options.Protocol, options.Faults = c.depth, c.protocol, c.faults
		profile, _ := s.Plan(scenario.NewestVersion(), "")
		result, err := Search(t.Context(), s, profile, c.goal, options)
		g.Expect(err).NotTo(HaveOccurred())
		if c.steps == 0 {
			g.Expect(result).To(And(HaveField("Findings", BeEmpty()), HaveField("Ending", DepthLimit)), "%+v", c)
			continue
		}
		g.Expect(result.Findings).To(ConsistOf(And(HaveField("Certain", true), HaveField("Scenario.Steps", HaveLen(c.steps)))), "%+v", c)
		saved, err := scenario.Parse("found.yaml", scenario.Marshal(result.Findings[0].Scenario))
		g.Expect(err).NotTo(HaveOccurred())
		run, err := judge.Predict(saved, trace.Setup{Kafka: profile.Kafka})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(run.Outcome).To(Equal(verdict.Passed), run.Summary)
	}
}
