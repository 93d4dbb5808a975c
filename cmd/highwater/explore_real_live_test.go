//go:build live

package main

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/campaign"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/schedule"
	"highwater/model/trace"
	"highwater/model/verdict"
)

const flippedRule = "refuse-below-min-isr"

// seedThatMeetsTheRule returns one whose first schedule needs the rule late enough to leave something to shrink,
// and soon enough for a quick test. A fixed seed would go stale whenever the model changes.
func seedThatMeetsTheRule(g Gomega) string {
	model := schedule.Model{Kafka: scenario.NewestVersion(), Flipped: flippedRule}
	for seed := 1; ; seed++ {
		g.Expect(seed).To(BeNumerically("<", 50), "no schedule meets the rule")
		s, err := schedule.NewGenerator(uint64(seed), model).Next()
		g.Expect(err).NotTo(HaveOccurred())
		run, err := judge.Predict(s, trace.Setup{Kafka: model.Kafka})
		g.Expect(err).NotTo(HaveOccurred())
		if first := slices.IndexFunc(run.Steps, func(step verdict.Step) bool {
			return slices.ContainsFunc(step.Transitions, func(t verdict.Transition) bool { return t.Rule == flippedRule })
		}); first >= 12 && first <= 24 {
			return strconv.Itoa(seed)
		}
	}
}

func TestLiveACampaignFindsAFlippedRuleAndShrinksIt(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	got := highwater(t, "explore", "--real", "--seed", seedThatMeetsTheRule(g), "--steps", "40", "--flip-rule", flippedRule,
		"--shrink-for", "10s", "--out", out, "--json", "--runtime", testRuntime)
	g.Expect(got.code).To(Equal(verdict.ExitDiverged), got.stdout+got.stderr)
	var summary campaign.Summary
	g.Expect(json.Unmarshal([]byte(got.stdout), &summary)).To(Succeed())
	g.Expect(summary.Findings).To(HaveLen(1))
	finding := summary.Findings[0]
	g.Expect(finding.Steps).To(BeNumerically(">", 6))
	g.Expect(finding.Shrunk).NotTo(BeNil(), got.stderr)

	text, err := os.ReadFile(finding.Scenario)
	g.Expect(err).NotTo(HaveOccurred())
	t.Logf("from %d steps, in %d runs, to:\n%s", finding.Steps, finding.Tries, text)
	saved, err := scenario.Parse(finding.Scenario, text)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(saved.Steps)).To(And(BeNumerically("<=", 6), Equal(finding.Shrunk.Steps)))

	g.Expect(highwater(t, "report", finding.Shrunk.Trace, "--flip-rule", flippedRule).code).To(Equal(verdict.ExitDiverged))
	again := highwater(t, "report", out)
	// A shrunk schedule may end with no leader, which leaves it incomplete.
	g.Expect(again.code).To(BeElementOf(verdict.ExitOK, verdict.ExitNothingShown), "the same traces pass under the real model\n"+again.stdout)
	expectNothingLeft(t)
}
