package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

func TestWhichIncompleteRunsExitFive(t *testing.T) {
	shipped, err := findOne("live-min-isr")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	mine, checked := &scenario.Scenario{File: "mine.yaml"}, []verdict.Step{{}, {Checks: []verdict.Check{{Status: verdict.Held}}}}
	lenient, strict := &strictFlag{}, &strictFlag{true}
	for name, c := range map[string]struct {
		run verdict.Run
		// want has the codes of run and report, and then of rehearse and down, each without and with the flag.
		want []int
	}{
		"complete":       {verdict.Run{Source: shipped, Title: shipped.Title, Complete: true}, []int{0, 0, 0, 0}},
		"an expectation": {verdict.Run{Source: mine, Steps: checked}, []int{0, 5, 0, 5}},
		"no expectation": {verdict.Run{Source: mine, Steps: checked[:1]}, []int{5, 5, 0, 5}},
		"the catalogue":  {verdict.Run{Source: shipped, Title: shipped.Title, Steps: checked}, []int{5, 5, 0, 5}},
	} {
		var got []int
		c.run.Outcome = verdict.Passed
		for _, rule := range []func(*verdict.Run) bool{lenient.byDefault, strict.byDefault, lenient.onRequest, strict.onRequest} {
			got = append(got, reports.Report{Runs: []*verdict.Run{&c.run}, Strict: rule}.ExitCode())
		}
		NewWithT(t).Expect(got).To(Equal(c.want), name)
	}
	for _, command := range []string{"run", "report", "rehearse", "down"} {
		NewWithT(t).Expect(highwater(t, command, "--help").stdout).To(ContainSubstring("--strict"))
	}
}

func TestAMergeThatLacksAShardOrARunExitsFive(t *testing.T) {
	g := NewWithT(t)
	planned := func(dir string, shard int, id string) string {
		fileWith(t, dir, "highwater-plan.json", fmt.Sprintf(`{"batch":"b","shard":%d,"shards":2,"runs":[%q]}`, shard, id))
		return dir
	}
	first, second := planned(shardOf(t, "live-min-isr-4.4.0"), 1, "live-min-isr-4.4.0"), planned(shardOf(t, "isr-churn-4.4.0"), 2, "isr-churn-4.4.0")
	g.Expect(highwater(t, "report", first, second).code).To(BeZero())
	for want, args := range map[string][]string{
		"Shard 2/2 is missing": {"report", first},
		"isr-churn-4.4.0":      {"report", first, planned(t.TempDir(), 2, "isr-churn-4.4.0")},
		"Shard 1/2 is missing": {"report", second, "--baseline", second},
	} {
		got := highwater(t, args...)
		g.Expect(got.stdout).To(ContainSubstring(want))
		g.Expect(got.code).To(Equal(verdict.ExitNothingShown), want)
	}
}

func TestATraceWithNegativePartitionsIsCorrupt(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	recorded, err := trace.ReadFile(filepath.Join(realTraces, "live-min-isr-4.4.0.trace.json.gz"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(recorded.WriteFile(filepath.Join(dir, trace.FileName))).To(Succeed())
	data, err := json.Marshal(recorded)
	g.Expect(err).NotTo(HaveOccurred())
	data = regexp.MustCompile(`"partition":0`).ReplaceAll(data, []byte(`"partition":-1`))
	g.Expect(os.WriteFile(filepath.Join(dir, trace.FileName), data, 0o644)).To(Succeed())
	got := highwater(t, "report", dir)
	g.Expect(got.stdout).To(ContainSubstring("corrupt"))
	g.Expect(got.code).To(Equal(verdict.ExitBadInput))
}
