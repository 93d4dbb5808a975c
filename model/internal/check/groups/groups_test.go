package groups

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestAGroupThatWasNeverLookedAtIsNotJudged(t *testing.T) {
	g, c := NewWithT(t), New(check.NewRun(&scenario.Scenario{}, trace.Setup{}))
	g.Expect(c.Finish(nil).Coverage).To(BeNil(), "a run with no group claims nothing")

	read := trace.Reading{Partition: scenario.Partition{Topic: "orders"}, To: 1}
	c.Begin(1, scenario.Step{Action: scenario.Consume{Group: "billing"}}, trace.Step{})
	c.Event([]trace.Event{{Reply: &trace.Reply{Result: scenario.ResultOK, Call: &trace.Call{Readings: []trace.Reading{read}}}}})
	c.Rest(0, nil, true)
	coverage := c.Finish(nil).Coverage
	g.Expect([]int64{coverage.Judged, coverage.Of}).To(Equal([]int64{0, 1}))
	g.Expect(coverage.Gaps).To(ConsistOf(HaveField("Reason", ContainSubstring("no look at the logs"))))
}

func TestALoadsGroupCountsAsItsAuditSays(t *testing.T) {
	g, c := NewWithT(t), New(check.NewRun(&scenario.Scenario{}, trace.Setup{}))
	coverage := c.Finish(&trace.Audit{Loads: []trace.Load{{Name: "busy", Groups: &trace.Checked{Of: 3, Unjudged: 1, Why: []string{"had no leader"}}}}}).Coverage
	g.Expect([]int64{coverage.Judged, coverage.Of}).To(Equal([]int64{2, 3}))
	g.Expect(coverage.Gaps).To(ConsistOf(HaveField("Reason", "load busy had no leader")))
}
