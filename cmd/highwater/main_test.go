package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

const realTraces = "../../model/judge/testdata/traces"

// outcome is what one command line did.
type outcome struct {
	code           int
	stdout, stderr string
}

func highwater(t *testing.T, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	code := execute(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

func fileWith(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	NewWithT(t).Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	return path
}

func readReport(t *testing.T, dir string) reports.Report {
	file, err := os.Open(filepath.Join(dir, "report.json"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	report, err := reports.ReadJSON(file)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return report
}

const oneTopic = "topics:\n  orders: {replicas: [1, 2, 3]}\nsteps:\n"

func TestBadInputExitsTwoBeforeAnythingStarts(t *testing.T) {
	for name, c := range map[string]struct {
		text, want string
		flags      []string
	}{
		"unknown key":       {text: oneTopic + "  - kill: 1\n    expekt: {}\n", want: "bad.yaml:5:5: "},
		"unknown broker":    {text: oneTopic + "  - kill: 4\n", want: "bad.yaml:4:11: broker 4 is not in this cluster"},
		"running broker":    {text: oneTopic + "  - start: 2\n", want: "bad.yaml:4:"},
		"fraction":          {text: "cluster:\n  brokers: 2.7\n", want: "bad.yaml:2:12: "},
		"empty file":        {want: "bad.yaml:1:1: "},
		"malformed version": {text: "cluster:\n  kafka: four\n", want: "bad.yaml:2:10: "},
		"always impossible": {text: oneTopic + "  - kill: leader\n  - kill: 1\n", want: "bad.yaml:5:5: cannot kill 1, which is down"},
		"version flag":      {text: oneTopic + "  - kill: 1\n", flags: []string{"--kafka", "4.x"}, want: `"4.x" is not a Kafka version`},
		"shard":             {text: oneTopic + "  - kill: 1\n", flags: []string{"--shard", "3/2"}, want: "--shard 3/2"},
		"runtime":           {text: oneTopic + "  - kill: 1\n", flags: []string{"--runtime", "podman"}, want: "one of auto, docker, process"},
		"pause":             {text: oneTopic + "  - kill: 1\n", flags: []string{"--pause-at", "2"}, want: "no such step"},
		"unknown flag":      {text: oneTopic + "  - kill: 1\n", flags: []string{"--fast"}, want: "highwater run --help"},
	} {
		t.Run(name, func(t *testing.T) {
			g, dir := NewWithT(t), t.TempDir()
			out := filepath.Join(dir, "out")
			got := highwater(t, append([]string{"run", fileWith(t, dir, "bad.yaml", c.text), "--out", out}, c.flags...)...)
			g.Expect(got.stderr).To(ContainSubstring(c.want))
			g.Expect(got.code).To(Equal(verdict.ExitBadInput))
			g.Expect(out).NotTo(BeADirectory())
		})
	}
}

func TestAMistypedCommandLineSaysTheWayOut(t *testing.T) {
	for line, want := range map[string]string{
		"report":                               "needs a folder that `run --out` wrote",
		"report x --claims --out y":            "[claims out]",
		"rehearse":                             "needs a Markdown file, or one of decommission-a-broker, hanging-transaction",
		"list elr":                             `"elr" is an argument too many`,
		"status mine":                          "choose a cluster with --on",
		"schema trace":                         "write scenario or report",
		"predict live-min-isr --kafka 3.9 4.4": "--kafka 3.9,4.4",
		"whatif - --down 1 2":                  "--down 3,4",
	} {
		got := highwater(t, strings.Fields(line)...)
		NewWithT(t).Expect(got.stderr).To(ContainSubstring(want), line)
		NewWithT(t).Expect(got.code).To(Equal(verdict.ExitBadInput), line)
	}
}

func TestAMissingEngineExitsFourAndKeepsEarlierResults(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	earlier := fileWith(t, out, "runs/earlier/trace.json", "{}")
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none.sock"))
	got := highwater(t, "run", "live-min-isr", "--runtime", "docker", "--out", out)
	g.Expect(got.code).To(Equal(verdict.ExitInconclusive), got.stderr)
	g.Expect(got.stderr).To(ContainSubstring("--runtime process"))
	g.Expect(earlier).To(BeARegularFile())
}

func TestPredictExitCodes(t *testing.T) {
	for name, c := range map[string]struct {
		text, want string
		code       int
	}{
		"holds":           {oneTopic + "  - kill: 1\n    expect: {leader: 2}\n", "simulated", verdict.ExitOK},
		"misses":          {oneTopic + "  - kill: 1\n    expect: {leader: 3}\n", "the model allows 2", verdict.ExitFailed},
		"only some order": {oneTopic + "  - kill: [1, 2]\n    expect: {leader: 2, seen: true}\n", "may or may not", verdict.ExitNothingShown},
		"not modelled":    {"topics:\n  orders: {replicas: [1], config: {message.timestamp.after.max.ms: 1000}}\nsteps:\n  - produce: {value: a}\n", "not modelled", verdict.ExitNothingShown},
		"skipped":         {"requires: {kafka: '<4.0'}\n" + oneTopic + "  - kill: 1\n", "requires", verdict.ExitNothingShown},
	} {
		t.Run(name, func(t *testing.T) {
			got := highwater(t, "predict", fileWith(t, t.TempDir(), "mine.yaml", c.text))
			NewWithT(t).Expect(strings.Join(strings.Fields(got.stdout), " ")).To(ContainSubstring(c.want))
			NewWithT(t).Expect(got.code).To(Equal(c.code))
		})
	}
}

func TestInitWritesAScenarioThatPassesAndReplacesNothing(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "mine.yaml")
	g.Expect(highwater(t, "init", path).code).To(BeZero())
	g.Expect(highwater(t, "predict", path, "--kafka", "all", "--elr", "both").code).To(BeZero())
	g.Expect(highwater(t, "init", path, "--from", "isr-churn").code).To(Equal(verdict.ExitBadInput))
	g.Expect(os.ReadFile(path)).NotTo(ContainSubstring("isr-churn"))
}

func TestListingsAreJSON(t *testing.T) {
	for _, args := range [][]string{{"list", "--json"}, {"schema"}, {"schema", "report"}, {"predict", "live-min-isr", "--json"}} {
		got := highwater(t, args...)
		NewWithT(t).Expect(got.code == 0 && json.Valid([]byte(got.stdout))).To(BeTrue(), "%v: %s", args, got.stderr)
	}
}

// shardOf copies real traces into a folder, as a shard of a run leaves them.
func shardOf(t *testing.T, ids ...string) string {
	dir := t.TempDir()
	for _, id := range ids {
		recorded, err := trace.ReadFile(filepath.Join(realTraces, id+".trace.json.gz"))
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(recorded.WriteFile(fileWith(t, dir, filepath.Join("runs", id, trace.FileName), ""))).To(Succeed())
	}
	return dir
}

func TestReportMergesShardsAndRendersAroundACorruptTrace(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	first, second := shardOf(t, "live-min-isr-4.4.0"), shardOf(t, "isr-churn-4.4.0", "live-min-isr-4.4.0")
	g.Expect(highwater(t, "report", first, second, "--out", out).code).To(BeZero())
	g.Expect(readReport(t, out).Runs).To(HaveLen(2))

	cut := fileWith(t, second, "runs/cut/trace.json", `{"format":1,"file":"x","scen`)
	got := highwater(t, "report", first, second, "--out", out)
	g.Expect(got.code).To(Equal(verdict.ExitBadInput))
	g.Expect(readReport(t, out)).To(And(HaveField("Runs", HaveLen(2)),
		HaveField("Unreadable", ConsistOf(And(HaveField("Path", cut), HaveField("Reason", ContainSubstring("cut short")))))))
	g.Expect(highwater(t, "report", first, "--flip-rule", "leave-isr").code).To(Equal(verdict.ExitDiverged))
}

func TestAMergeNeverLeavesOutARunWhoseTraceIsMissing(t *testing.T) {
	g, merged, empty := NewWithT(t), t.TempDir(), t.TempDir()
	first, second := shardOf(t, "live-min-isr-4.4.0"), shardOf(t, "isr-churn-4.4.0")
	g.Expect(reports.Report{}.WriteDir(empty)).To(Succeed())
	g.Expect(highwater(t, "report", first, empty, "--out", merged).code).To(BeZero())
	g.Expect(highwater(t, "report", merged, first).code).To(BeZero())
	g.Expect(highwater(t, "report", first, "--baseline", filepath.Join(merged, "report.json")).code).To(BeZero())

	got := highwater(t, "report", merged, second)
	g.Expect(got.code).To(Equal(verdict.ExitBadInput))
	g.Expect(got.stderr).To(ContainSubstring(merged + " holds no trace"))
}

func TestABaselineListsOnlyChanges(t *testing.T) {
	g := NewWithT(t)
	before := shardOf(t, "hidden-below-min-isr-3.6.2", "live-min-isr-3.6.2")
	g.Expect(highwater(t, "report", before, "--baseline", before).code).To(BeZero())
	got := highwater(t, "report", shardOf(t, "hidden-below-min-isr-3.7.2", "live-min-isr-3.7.2"), "--baseline", before)
	g.Expect(got.code).To(Equal(verdict.ExitFailed))
	g.Expect(got.stdout).To(And(ContainSubstring("hidden-below-min-isr"), Not(ContainSubstring("live-min-isr"))))
}
