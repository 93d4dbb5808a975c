//go:build live

package main

import (
	"encoding/json"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/campaign"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

func TestLiveACampaignFindsAFlippedRuleAndShrinksIt(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	got := highwater(t, "explore", "--real", "--seed", "1", "--steps", "60", "--flip-rule", "strict-high-watermark",
		"--shrink-for", "12s", "--out", out, "--json", "--runtime", testRuntime)
	g.Expect(got.code).To(Equal(verdict.ExitDiverged), got.stdout+got.stderr)
	var summary campaign.Summary
	g.Expect(json.Unmarshal([]byte(got.stdout), &summary)).To(Succeed())
	g.Expect(summary.Findings).To(HaveLen(1))
	finding := summary.Findings[0]
	g.Expect(finding.Steps).To(BeNumerically(">", 6), "choose a seed that leaves something to shrink")
	g.Expect(finding.Shrunk).NotTo(BeNil(), got.stderr)

	text, err := os.ReadFile(finding.Scenario)
	g.Expect(err).NotTo(HaveOccurred())
	t.Logf("from %d steps, in %d runs, to:\n%s", finding.Steps, finding.Tries, text)
	saved, err := scenario.Parse(finding.Scenario, text)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(saved.Steps)).To(And(BeNumerically("<=", 6), Equal(finding.Shrunk.Steps)))

	g.Expect(highwater(t, "report", finding.Shrunk.Trace, "--flip-rule", "strict-high-watermark").code).To(Equal(verdict.ExitDiverged))
	again := highwater(t, "report", out)
	g.Expect(again.code).To(BeZero(), "the same traces pass under the real model\n"+again.stdout)
	expectNothingLeft(t)
}
