package replication

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestEveryVerbHasAHandlerOrAnExplicitNone(t *testing.T) {
	NewWithT(t).Expect(slices.Collect(maps.Keys(verbs))).To(ConsistOf(scenario.Verbs()))
}
