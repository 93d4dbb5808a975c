package digest

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestNoRuleOfADifferenceIsLostAmongOthers(t *testing.T) {
	elr, strict := Rule{Name: "elr-membership"}, Rule{Name: "strict-high-watermark"}
	causes := ByCause([]Difference{
		{Scenario: "a", Rules: []Rule{elr}},
		{Scenario: "b", Rules: []Rule{strict, elr}},
		{Scenario: "c", Rules: []Rule{elr, strict}},
	})
	NewWithT(t).Expect(causes).To(HaveExactElements(
		And(HaveField("Heading", "2 differences in 2 scenarios"), HaveField("Rules", ConsistOf(elr, strict))),
		And(HaveField("Heading", "1 difference in 1 scenario"), HaveField("Rules", ConsistOf(elr))),
	))
}
