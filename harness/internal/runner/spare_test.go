package runner

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/trace"
)

func TestASetUpIsCalmOnlyIfNothingWasHeldUp(t *testing.T) {
	g := NewWithT(t)
	after := func(statuses ...trace.BrokerStatus) (step trace.Step) {
		for _, status := range statuses {
			step.Events = append(step.Events, trace.Event{}, trace.Event{Broker: &trace.BrokerChange{Node: 1, Status: status}})
		}
		return step
	}
	g.Expect(calm(after(trace.Registered, trace.Unfenced))).To(BeTrue())
	g.Expect(calm(after(trace.Registered, trace.Unfenced, trace.Fenced, trace.Unfenced))).To(BeFalse())
	g.Expect(calm(trace.Step{Troubles: []trace.Trouble{{Kind: trace.Starved}}})).To(BeFalse())
	g.Expect(calm(trace.Step{Unsettled: []string{"waiting"}})).To(BeFalse())
}
