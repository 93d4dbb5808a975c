package judge

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

func TestEveryVerbSaysWhatItLeavesInATrace(t *testing.T) {
	for _, verb := range scenario.Verbs() {
		NewWithT(t).Expect(leavesOf(verb)).NotTo(BeNil(), verb)
	}
}

func TestEveryGuaranteeHasAnAnomalyAndAWording(t *testing.T) {
	g := NewWithT(t)
	for _, guarantee := range scenario.Guarantees() {
		g.Expect(verdict.KindOf(guarantee)).NotTo(BeEmpty(), "%s", guarantee)
	}
	g.Expect(slices.Collect(maps.Keys(brokenAs))).To(ConsistOf(scenario.Guarantees()))
}
