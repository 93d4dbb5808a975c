package replication

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestEveryVerbThatAsksHasAHandler(t *testing.T) {
	asking := slices.DeleteFunc(scenario.Verbs(), func(verb string) bool { return scenario.TraitsOf(verb)&scenario.Asks == 0 })
	// A release asks only if something is held.
	NewWithT(t).Expect(slices.Collect(maps.Keys(requests))).To(ConsistOf(append(asking, "release")))
}
