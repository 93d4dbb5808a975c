package main

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/cmd/highwater/internal/search"
	"highwater/model/verdict"
)

func topicWith(config string) string {
	return "topics: {orders: {replicas: [1, 2, 3], config: {" + config + "}}}"
}

var safeTopic = topicWith("min.insync.replicas: 2")

func exploreText(t *testing.T, text, out, flags string) outcome {
	return highwater(t, append([]string{"explore", fileWith(t, t.TempDir(), "given.yaml", text), "--out", out}, strings.Fields(flags)...)...)
}

func readSearch(t *testing.T, got outcome) (report search.Report) {
	NewWithT(t).Expect(json.Unmarshal([]byte(got.stdout), &report)).To(Succeed(), got.stdout+got.stderr)
	return report
}

func TestAFindingIsAScenarioAndTheNextSearchReplacesIt(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	found, own := filepath.Join(out, "found.yaml"), fileWith(t, out, "notes.yaml", "mine")
	got := exploreText(t, safeTopic, out, "--goal Lost-Ack --acks 1")
	g.Expect(got.code).To(Equal(verdict.ExitFailed), got.stderr)
	g.Expect(got.stdout).To(And(ContainSubstring("1. isolate 1"), ContainSubstring("Saved as "+found), Not(ContainSubstring("onfirmed"))))
	g.Expect(highwater(t, "predict", found).code).To(BeZero())

	got = highwater(t, "explore", found, "--goal", "lost-ack", "--out", out)
	g.Expect(got.code).To(Equal(verdict.ExitBadInput), "a search does not replace its own input")
	g.Expect(found).To(BeARegularFile())

	got = exploreText(t, safeTopic, out, "--goal lost-ack --depth 3")
	g.Expect(got.code).To(BeZero(), got.stderr)
	g.Expect(got.stdout).To(And(ContainSubstring("No schedule of length 3 or less"), ContainSubstring("--faults kill,stop,cut --max-down 1")))
	g.Expect(found).NotTo(BeAnExistingFile())
	g.Expect(own).To(BeARegularFile())
}

func TestEachDifferenceIsSavedAndHoldsOnBothVersions(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	got := exploreText(t, safeTopic, out, "--differ 4.4,3.9 --faults stop --max-down 3 --depth 5 --json")
	g.Expect(got.code).To(Equal(verdict.ExitFailed), got.stderr)
	report := readSearch(t, got)
	g.Expect(report.Findings).To(ContainElement(HaveField("Summary", "On 3.9 the leader is none; on 4.4 the leader is 2.")))
	for _, finding := range report.Findings {
		g.Expect(highwater(t, "predict", finding.File, "--kafka", "3.9,4.4").code).To(BeZero())
	}
}

func TestASearchThatCannotFinishDoesNotExitZero(t *testing.T) {
	g := NewWithT(t)
	got := exploreText(t, safeTopic, t.TempDir(), "--goal lost-ack --max-memory 100KiB")
	g.Expect(got.code).To(Equal(verdict.ExitInconclusive))
	g.Expect(got.stdout).To(And(ContainSubstring("memory limit of 100KiB"), ContainSubstring("No schedule of length 2 or less")))

	got = exploreText(t, topicWith("message.timestamp.after.max.ms: 1000"), t.TempDir(), "--goal lost-ack")
	g.Expect(got.code).To(Equal(verdict.ExitNothingShown))
	g.Expect(got.stdout).To(ContainSubstring("clocks"))
}

func TestBadSearchesExitTwoAndKeepTheEarlierFinding(t *testing.T) {
	for flags, c := range map[string]struct{ text, want string }{
		"":                                     {want: "either --goal"},
		"--goal lost-ack --differ 3.9,4.4":     {want: "either --goal"},
		"--goal loss":                          {want: "one of lost-ack"},
		"--goal lost-ack --depth 0":            {want: "from 1 to 60"},
		"--goal lost-ack --faults flood":       {want: `no fault "flood"`},
		"--goal lost-ack --faults wipe":        {want: "kill or stop too"},
		"--goal lost-ack --faults rack":        {want: "given.yaml: the fault rack needs racks"},
		"--goal lost-ack --acks 2":             {want: "0, 1 or all"},
		"--goal lost-ack --max-down -1":        {want: "negative"},
		"--goal lost-ack --max-memory lots":    {want: "such as 512MiB"},
		"--goal lost-ack --kafka all":          {want: "one version"},
		"--goal lost-ack --kafka 3.9 --elr on": {want: "came with 4.0"},
		"--goal lost-ack --real":               {want: "real"},
		"--differ 4.4":                         {want: "two different release lines"},
		"--goal unavailable":                   {"cluster: {brokers: 3}", "given.yaml: there is no topic"},
		"--goal hidden-ack":                    {"cluster: {brokers: 9}\ntopics: {t: {partitions: 1, replication_factor: 9}}", "at most 7"},
	} {
		t.Run(flags, func(t *testing.T) {
			g, out := NewWithT(t), t.TempDir()
			earlier := fileWith(t, out, "found.yaml", safeTopic)
			got := exploreText(t, cmp.Or(c.text, safeTopic), out, flags)
			g.Expect(got.stderr).To(ContainSubstring(c.want))
			g.Expect(got.code).To(Equal(verdict.ExitBadInput))
			g.Expect(earlier).To(BeARegularFile())
		})
	}
}
