package matchers

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/onsi/gomega/types"

	"highwater/model/trace"
)

func TestAFigureThatWasNotMeasuredIsAnErrorAndNotZero(t *testing.T) {
	for want, m := range map[string]types.GomegaMatcher{
		"no record of its was acknowledged": HaveLost(0), "no commit": HaveSkipped(0), "fetched no record": HaveRedelivered(0), "no transaction": HaveTorn(0),
	} {
		NewWithT(t).Expect(m.(*figureMatcher[trace.Client]).of(trace.Client{})).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestAnISRHasNoOrderButAnAssignmentHas(t *testing.T) {
	g := NewWithT(t)
	var p partition
	p.ISR, p.Replicas = []trace.NodeID{1, 2}, []trace.NodeID{1, 2}
	holds := func(m types.GomegaMatcher) bool { return m.(*matcher).holds(p) }
	g.Expect([]bool{holds(HaveISR(2, 1)), holds(HaveISR(1)), holds(HaveReplicas(2, 1)), holds(HaveHighWatermark(0))}).To(Equal([]bool{true, false, false, false}))
	g.Expect(HaveISR(1).Match("orders")).Error().To(MatchError(ContainSubstring("this is a string")))
}
