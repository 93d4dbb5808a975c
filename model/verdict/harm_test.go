package verdict

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestHarmIsToldOnceAndFailsOnlyWithoutExcuse(t *testing.T) {
	g := NewWithT(t)
	old, fresh := Violation{Guarantee: scenario.NoLoss, Step: 2, Records: 1}, Violation{Guarantee: scenario.CommitStays, Step: 4, Permitted: true}
	earlier := Harm{Violations: []Violation{old}, Lost: map[string]int64{"pay": 2, "ship": 1}}
	old.Expected = true
	now := Harm{Violations: []Violation{old, fresh}, Lost: map[string]int64{"pay": 5, "ship": 1}}
	g.Expect(now.Since(earlier)).To(Equal(Harm{Violations: []Violation{fresh}, Lost: map[string]int64{"pay": 3}}))
	g.Expect(earlier.Fails()).To(BeTrue())
	g.Expect(now.Fails()).To(BeFalse())
}
