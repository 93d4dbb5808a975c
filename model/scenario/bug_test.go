package scenario

import (
	"testing"

	. "github.com/onsi/gomega"
)

const everyKeyOfBugs = `
bug: {ticket: KAFKA-1, releases: [3.9.0, ">=4.0, <4.2.1", ">=4.4"]}
cluster: {brokers: 1}
`

func TestABugKnowsItsReleases(t *testing.T) {
	g, s := NewWithT(t), mustParse(t, everyKeyOfBugs)
	checkRoundTrip(t, s)
	for release, free := range map[Version]Version{{3, 9, 0}: {3, 9, 1}, {4, 0, 2}: {4, 2, 1}, {4, 4, 0}: {}} {
		g.Expect(s.Bug.In(release)).To(BeTrue())
		g.Expect(s.Bug.FreeAfter(release)).To(Equal(free))
	}
	g.Expect(s.Bug.In(Version{3, 9, 2})).To(BeFalse())
}
