package specs

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/model/judge"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// failures judges a real run whose scenario has been changed, and returns what its specs fail with.
func failures(t *testing.T, edit func(*trace.Trace), options ...judge.Option) (all []string) {
	recorded, err := trace.ReadFile("../../model/judge/testdata/traces/broker-decommissioned-4.4.0.trace.json.gz")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	edit(recorded)
	run, err := judge.Judge(recorded, options...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, found := range []finding{judgeClaim(run, "unregister-drains"), judgeModel(run), judgeOutcome(run, false)} {
		if found.failure != "" {
			all = append(all, found.failure)
		}
	}
	NewWithT(t).Expect(all == nil).To(Equal(run.Outcome == verdict.Passed && run.Complete))
	return all
}

func replacing(old, text string) func(*trace.Trace) {
	return func(t *trace.Trace) { t.Scenario = strings.Replace(t.Scenario, old, text, 1) }
}

func TestWhatIsWrongWithARunFailsOneSpec(t *testing.T) {
	g := NewWithT(t)
	g.Expect(failures(t, func(*trace.Trace) {})).To(BeEmpty())
	g.Expect(failures(t, replacing("verdict: refuted", "verdict: confirmed"))).To(ConsistOf(HavePrefix("the claim unregister-drains is refuted")))
	g.Expect(failures(t, replacing("isr: [1, 2, 4]", "isr: [1, 2]"))).To(ConsistOf(ContainSubstring("isr")))
	g.Expect(failures(t, func(*trace.Trace) {}, judge.Flip("leave-isr"))).To(ConsistOf(HavePrefix("Kafka and the model disagree")))
	g.Expect(failures(t, func(t *trace.Trace) { t.Page = &trace.Page{Unchecked: true} })).To(ConsistOf(HavePrefix("the run is incomplete")))
}

func TestNothingToPlayIsAnError(t *testing.T) {
	for _, option := range []Option{Kafka("4.x"), ELR("both"), Only(func(harness.Job) bool { return false })} {
		var c config
		option(&c)
		NewWithT(t).Expect(c.jobs(Catalogue)).Error().To(HaveOccurred())
	}
}
