package runner

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/trace"
)

// sampled has ten seconds of samples, with the CPU contended from the fourth second to the sixth.
func sampled() *evidence {
	e := &evidence{}
	for now := time.Duration(0); now <= 10*time.Second; now += machineTick {
		var waited time.Duration
		if now > 4*time.Second && now <= 6*time.Second {
			waited = machineTick
		}
		e.sample(now, waited)
	}
	return e
}

func TestADelayIsATroubleOnlyWhileTheCPUIsContended(t *testing.T) {
	for during, blamed := range map[[2]time.Duration]bool{{0, 4}: false, {6, 9}: false, {0, 10}: false, {4, 6}: true, {3, 8}: true, {5, 5}: false} {
		e := sampled()
		e.delayed(delay{trace.Interval{From: during[0] * time.Second, To: during[1] * time.Second}, "broker 1 was silent"})
		if got := len(e.troubles) > 0; got != blamed {
			t.Errorf("from second %d to %d: got troubles %v", during[0], during[1], e.troubles)
		}
	}
}

func TestATroubleGivesItsMeasurements(t *testing.T) {
	e, during := sampled(), trace.Interval{From: 3 * time.Second, To: 6 * time.Second}
	e.delayed(delay{during, "broker 1 was silent"})
	NewWithT(t).Expect(e.troubles).To(Equal([]trace.Trouble{
		{Kind: trace.Starved, Interval: during, Detail: "broker 1 was silent for 3.0 s, and for 2.0 s of that other programs had the CPU"},
	}))
}

func TestALateSampleIsAStall(t *testing.T) {
	g, e := NewWithT(t), sampled()
	e.sample(10*time.Second+stallGap, 0)
	g.Expect(e.troubles).To(BeEmpty())
	e.sample(13*time.Second, 0)
	g.Expect(e.stalls).To(Equal([]trace.Interval{{From: 10*time.Second + stallGap, To: 13 * time.Second}}))
	g.Expect(e.troubles).To(ConsistOf(HaveField("Kind", trace.Stalled)))
}

func TestATroubleEndsWhenTheMachineRecovers(t *testing.T) {
	e := sampled()
	e.delayed(delay{trace.Interval{From: 4 * time.Second, To: 9 * time.Second}, "the cluster did not settle"})
	NewWithT(t).Expect(e.troubles).To(ConsistOf(HaveField("To", BeNumerically("~", 6*time.Second, recovery))))
}
