package transactions

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestATransactionThatWasNeverLookedAtIsNotJudged(t *testing.T) {
	g, c := NewWithT(t), New(check.NewRun(&scenario.Scenario{}, trace.Setup{}))
	g.Expect(c.Finish(nil).Coverage).To(BeNil(), "a run with no transaction claims nothing")

	c.Begin(1, scenario.Step{Action: scenario.Produce{Producer: "pay", Values: []string{"v"}}}, trace.Step{})
	c.Event([]trace.Event{{Reply: &trace.Reply{Partition: scenario.Partition{Topic: "orders"}, Result: scenario.ResultOK, Call: &trace.Call{Sent: true}}}})
	c.Rest(0, nil, true)
	load := trace.Load{Transactions: &trace.TransactionTally{Checked: trace.Checked{Of: 5}}}
	coverage := c.Finish(&trace.Audit{Loads: []trace.Load{load, {}}}).Coverage
	g.Expect([]int64{coverage.Judged, coverage.Of}).To(Equal([]int64{5, 6}), "only the load's were audited")
	g.Expect(coverage.Gaps).To(ConsistOf(HaveField("Reason", ContainSubstring("no look at the logs"))))
}
