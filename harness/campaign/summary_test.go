package campaign

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/schedule"
	"highwater/model/verdict"
)

const realTrace = "../../model/judge/testdata/traces/live-min-isr-4.4.0.trace.json.gz"

func summarise(g Gomega, edit func(*verdict.Run), options ...judge.Option) *Summary {
	run, err := harness.JudgeSaved(realTrace, options...)
	g.Expect(err).NotTo(HaveOccurred())
	edit(run)
	summary := newSummary(Options{Models: []schedule.Model{{Kafka: scenario.NewestVersion()}}})
	summary.add(0, run, realTrace)
	return summary
}

func TestStepsAndRulesAreCounted(t *testing.T) {
	g := NewWithT(t)
	summary := summarise(g, func(*verdict.Run) {})
	profile := summary.Profiles[0]
	g.Expect([]int{profile.Runs, profile.Agreed, profile.Diverged, profile.NotJudged}).To(Equal([]int{1, len(summary.Runs[0].Source.Steps), 0, 0}))
	g.Expect(profile.Rules).To(And(HaveLen(len(judge.RuleNames())), HaveKeyWithValue("session-fencing", 1), HaveKeyWithValue("truncation", 0)))
	g.Expect(summary.Unjudged).To(BeEmpty())
}

func TestStepsAfterADivergenceAreNotJudged(t *testing.T) {
	g := NewWithT(t)
	summary := summarise(g, func(*verdict.Run) {}, judge.Flip("leave-isr"))
	profile, run := summary.Profiles[0], summary.Runs[0]
	g.Expect([]int{profile.Agreed, profile.Diverged, profile.NotJudged}).To(Equal([]int{run.Divergence.Step - 1, 1, len(run.Source.Steps) - run.Divergence.Step}))
	g.Expect(profile.Rules["session-fencing"]).To(BeZero())
}

func TestAStepThatWasJudgedInPartCountsAsNotJudged(t *testing.T) {
	g := NewWithT(t)
	summary := summarise(g, func(run *verdict.Run) { run.Complete, run.Steps[2].Agreement = false, verdict.Unmodelled })
	profile := summary.Profiles[0]
	g.Expect([]int{profile.Incomplete, profile.Agreed, profile.NotJudged}).To(Equal([]int{1, len(summary.Runs[0].Source.Steps) - 1, 1}))
	g.Expect(summary.Unjudged).To(HaveLen(1))
	g.Expect(summarise(g, func(run *verdict.Run) { run.Complete = false }).Unjudged).To(HaveLen(1), "a gap in the records alone")
}

func TestAnInconclusiveRunAgreesWithNothing(t *testing.T) {
	g := NewWithT(t)
	summary := summarise(g, func(run *verdict.Run) { run.Outcome = verdict.Inconclusive })
	profile := summary.Profiles[0]
	g.Expect([]int{profile.Inconclusive, profile.Agreed, profile.NotJudged}).To(Equal([]int{1, 0, len(summary.Runs[0].Source.Steps)}))
	g.Expect(profile.Rules).To(HaveEach(0))
	g.Expect(summary.Unjudged).To(HaveLen(1))
}
