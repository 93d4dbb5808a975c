package suites_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/reports"
	"highwater/suites"
)

var update = flag.Bool("update", false, "rewrite the verdicts in docs/claims.md")

func TestManualGivesTheVerdictsOfRealRuns(t *testing.T) {
	const path, marker = "../docs/claims.md", "<!-- The rest of this page is written by `make traces`. -->\n\n"
	g := NewWithT(t)
	paths, err := harness.FindTraces("../model/judge/testdata/traces")
	g.Expect(err).NotTo(HaveOccurred())
	var report reports.Report
	played := map[string]bool{}
	for _, path := range paths {
		run, err := harness.JudgeSaved(path)
		g.Expect(err).NotTo(HaveOccurred())
		report.Runs, played[run.Scenario] = append(report.Runs, run), true
	}
	catalogue, err := suites.Catalogue()
	g.Expect(err).NotTo(HaveOccurred())
	for _, s := range catalogue {
		if !played[s.Name] {
			t.Errorf("%s has no real trace: run `make matrix traces`", s.Name)
		}
	}

	page, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	var want strings.Builder
	preface, _, _ := strings.Cut(string(page), marker)
	want.WriteString(preface + marker)
	g.Expect(report.WriteClaims(&want)).To(Succeed())
	if *update {
		g.Expect(os.WriteFile(path, []byte(want.String()), 0o644)).To(Succeed())
	} else {
		g.Expect(string(page)).To(Equal(want.String()), "run this test with -update")
	}
}
