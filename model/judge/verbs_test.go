package judge

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestEveryVerbSaysWhatItLeavesInATrace(t *testing.T) {
	for _, verb := range scenario.Verbs() {
		NewWithT(t).Expect(leavesOf(verb)).NotTo(BeNil(), verb)
	}
}

func TestEveryGuaranteeHasAnAnomalyAndAWording(t *testing.T) {
	g := NewWithT(t)
	g.Expect(slices.Collect(maps.Keys(anomalyKinds))).To(ConsistOf(scenario.Guarantees()))
	g.Expect(slices.Collect(maps.Keys(brokenAs))).To(ConsistOf(scenario.Guarantees()))
}
