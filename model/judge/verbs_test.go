package judge

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestEveryVerbSaysWhatItLeavesInATrace(t *testing.T) {
	NewWithT(t).Expect(slices.Collect(maps.Keys(leaves))).To(ConsistOf(scenario.Verbs()))
}

func TestEveryGuaranteeHasAnAnomalyAndAWording(t *testing.T) {
	g := NewWithT(t)
	g.Expect(slices.Collect(maps.Keys(anomalyKinds))).To(ConsistOf(scenario.Guarantees()))
	g.Expect(slices.Collect(maps.Keys(brokenAs))).To(ConsistOf(scenario.Guarantees()))
}
