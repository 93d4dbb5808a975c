package junit

import (
	"testing"

	. "github.com/onsi/gomega"

	"time"

	"highwater/model/verdict"
)

func TestSuitesAndTheWholeCountTheirCases(t *testing.T) {
	g := NewWithT(t)
	var doc document
	doc.add("a", testCase{Time: seconds(time.Second), Failure: &problem{}})
	doc.add("b", testCase{Error: &problem{}})
	doc.add("a", testCase{Time: seconds(time.Second), Skipped: &problem{}})
	g.Expect(doc.counts).To(Equal(counts{Tests: 3, Failures: 1, Errors: 1, Time: seconds(2 * time.Second)}))
	g.Expect(doc.Suites[0].counts).To(Equal(counts{Tests: 2, Failures: 1, Time: seconds(2 * time.Second)}))
	g.Expect(doc.Suites[0].Skipped).To(Equal(1))
	g.Expect(seconds(time.Microsecond).MarshalText()).To(BeEquivalentTo("0.000"))
}

func TestAnOutcomeThatIsNotKnownIsAnError(t *testing.T) {
	NewWithT(t).Expect(runCase(&verdict.Run{Outcome: "new"}, false).Error).To(HaveField("Type", "new"))
}
