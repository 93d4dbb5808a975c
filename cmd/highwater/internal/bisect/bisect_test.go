package bisect

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

var (
	releases       = scenario.Releases()
	oldest, newest = releases[0], releases[len(releases)-1]
)

// badFrom gives the verdicts of a bug that came with a release, but for the exceptions that odd makes.
func badFrom(first scenario.Version, odd func(release scenario.Version, nth int) Verdict) Play {
	return func(release scenario.Version, nth int) (Trial, error) {
		if odd != nil && odd(release, nth) != "" {
			return Trial{Kafka: release, Verdict: odd(release, nth)}, nil
		} else if release.Compare(first) >= 0 {
			return Trial{Kafka: release, Verdict: Bad}, nil
		}
		return Trial{Kafka: release, Verdict: Good}, nil
	}
}

func TestEveryChangeIsFoundFromEitherSideInFewRuns(t *testing.T) {
	g := NewWithT(t)
	for i := 1; i < len(releases); i++ {
		g.Expect(Search(oldest, newest, 3, badFrom(releases[i], nil))).To(And(HaveField("Outcome", Found), HaveField("LastGood", &releases[i-1]),
			HaveField("FirstBad", &releases[i]), HaveField("Summary", HaveSuffix(releases[i].String()+" broke it."))))
		fixed, err := Search(newest, oldest, 3, func(release scenario.Version, _ int) (Trial, error) {
			return Trial{Kafka: release, Verdict: map[bool]Verdict{true: Good, false: Bad}[release.Compare(releases[i]) >= 0]}, nil
		})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(fixed).To(And(HaveField("LastGood", &releases[i]), HaveField("FirstBad", &releases[i-1]), HaveField("Summary", HaveSuffix(" fixed it."))))
		g.Expect(len(fixed.Trials)).To(BeNumerically("<=", 2+5+4))
	}
}

func TestWhatCannotBeToldIsSaid(t *testing.T) {
	g, first := NewWithT(t), releases[7]
	on := func(odd scenario.Version, from int, verdict Verdict) Play {
		return badFrom(first, func(release scenario.Version, nth int) Verdict {
			return map[bool]Verdict{true: verdict}[release == odd && nth >= from]
		})
	}
	g.Expect(Search(oldest, newest, 3, on(first, 1, Untested))).To(And(HaveField("Outcome", Blocked), HaveField("Untested", ConsistOf(first))))
	g.Expect(Search(oldest, newest, 3, on(releases[len(releases)/2], 1, Untested))).To(And(HaveField("Outcome", Found), HaveField("FirstBad", &first)))
	g.Expect(Search(oldest, newest, 3, on(first, 3, Good))).To(And(HaveField("Outcome", Unsteady), HaveField("FirstBad", BeNil())))
	g.Expect(Search(oldest, newest, 3, on(oldest, 1, Bad))).To(And(HaveField("Outcome", WrongEnds), HaveField("Trials", HaveLen(1))))
	g.Expect(Search(oldest, newest, 3, on(newest, 1, Untested))).To(And(HaveField("Outcome", Blocked), HaveField("LastGood", BeNil())))
	_, err := Search(oldest, newest, 3, func(scenario.Version, int) (Trial, error) { return Trial{}, context.Canceled })
	g.Expect(err).To(MatchError(context.Canceled))
}
