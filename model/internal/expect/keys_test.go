package expect

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestEveryKeyIsCheckedOrOnlyQualifiesOthers(t *testing.T) {
	NewWithT(t).Expect(slices.Collect(maps.Keys(asks))).To(ConsistOf(scenario.ExpectationKeys()))
}
