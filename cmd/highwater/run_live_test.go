//go:build live

package main

import (
	"bufio"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"mvdan.cc/sh/v3/shell"

	"highwater/model/verdict"
)

var testRuntime = cmp.Or(os.Getenv("HIGHWATER_RUNTIME"), "auto")

// TestChildProcess is the command itself, for tests that signal it.
func TestChildProcess(t *testing.T) {
	args := os.Getenv("HIGHWATER_TEST_ARGS")
	if args == "" {
		t.Skip("only a live test starts this")
	}
	os.Args = append([]string{"highwater"}, strings.Split(args, "\n")...)
	main()
}

// meddle runs the command as a process of its own, and acts once that has printed some progress.
func meddle(t *testing.T, progress string, act func(*os.Process), args ...string) outcome {
	child := exec.Command(os.Args[0], "-test.run", "^TestChildProcess$")
	child.Env = append(os.Environ(), "HIGHWATER_TEST_ARGS="+strings.Join(append(args, "--runtime", testRuntime), "\n"))
	stderr, err := child.StderrPipe()
	NewWithT(t).Expect(cmp.Or(err, child.Start())).To(Succeed())
	var said strings.Builder
	actOnce := sync.OnceFunc(func() { act(child.Process) })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		if t.Log(lines.Text()); strings.Contains(lines.Text(), progress) {
			actOnce()
		}
	}
	_ = child.Wait()
	return outcome{code: child.ProcessState.ExitCode(), stderr: said.String()}
}

// signalAt sends the command a signal once it has printed some progress, and returns its exit code.
func signalAt(t *testing.T, progress string, signal syscall.Signal, args ...string) int {
	return meddle(t, progress, func(child *os.Process) { _ = child.Signal(signal) }, args...).code
}

func expectNothingLeft(t *testing.T) {
	t.Helper()
	NewWithT(t).Expect(highwater(t, "clean").stdout).To(Equal("Nothing was left behind.\n"))
}

const ownScenario = `
cluster:
  racks: {east: [10], west: [0, 77]}
topics:
  a.b_c: {partitions: 5, replication_factor: 2}
  ledger: {assignment: [[77, 0], [0, 10]], config: {min.insync.replicas: 2}}
steps:
  - produce: {topic: ledger, partition: all, values: [x, "y z"]}
    expect: [{result: ok, hw: 2}, {topic: a.b_c, racks: 2}]
  - {stop: leader, topic: ledger, as: old}
  - produce: {topic: ledger, value: w}
    expect: {result: NOT_ENOUGH_REPLICAS, leader: 0, fenced: [old]}
  - expect: {topic: ledger, partition: 1, isr: [10]}
  - start: old
`

func TestLiveAWrongExpectationExitsOne(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	path := fileWith(t, dir, "my own.yaml", "name: own"+ownScenario)
	got := highwater(t, "run", path, "--out", dir, "--runtime", testRuntime)
	g.Expect(got.code).To(Equal(verdict.ExitFailed), got.stdout+got.stderr)
	run := readReport(t, dir).Runs[0]
	g.Expect(run.Summary).To(Equal("Step 4 (check) expected isr of ledger-1 to be [10], but observed [0, 10]."))
	g.Expect(run.Steps[:5]).To(HaveEach(HaveField("Agreement", verdict.Agrees)))
	g.Expect(run.Steps[5].Agreement).To(Equal(verdict.NotRun), "a broken set-up ends the run")
	g.Expect(got.stdout).To(ContainSubstring("highwater run '" + path + "' --kafka 4.4.0"))
	g.Expect(path).To(BeARegularFile())
	expectNothingLeft(t)
}

func TestLiveAChangedRuleExitsThreeOnProcesses(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	got := highwater(t, "run", "hidden-below-min-isr", "--flip-rule", "strict-high-watermark", "--out", out, "--runtime", "process")
	g.Expect(got.code).To(Equal(verdict.ExitDiverged), got.stdout+got.stderr)
	g.Expect(got.stderr).To(ContainSubstring("Runtime: process."))
	g.Expect(readReport(t, out).Runs[0].Divergence).To(And(HaveField("Step", 3), HaveField("Logs", HaveLen(4)),
		HaveField("Predicted", "broker 1 has high watermark 2"), HaveField("Observed", "broker 1 has high watermark 1")))
	g.Expect(highwater(t, "report", out).code).To(BeZero(), "the same trace passes under the real model")
	expectNothingLeft(t)
}

func TestLiveAnInterruptedBatchKeepsItsResultsAndResumes(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	batch := []string{"run", "min-isr-above-rf", "live-min-isr", "--parallel", "1", "--out", out}
	g.Expect(signalAt(t, "step 3 of 6: kill 3", syscall.SIGINT, batch...)).To(Equal(verdict.ExitInterrupted))
	expectNothingLeft(t)
	runs := readReport(t, out).Runs
	g.Expect(runs).To(HaveExactElements(HaveField("Outcome", verdict.Passed), HaveField("Outcome", verdict.Interrupted)))
	g.Expect(runs[1].Steps[2].Agreement).To(Equal(verdict.Agrees))

	g.Expect(signalAt(t, "starting 4 nodes", syscall.SIGTERM, append(batch, "--resume")...)).To(Equal(verdict.ExitInterrupted))
	expectNothingLeft(t)
	g.Expect(readReport(t, out).Runs[0].Began).To(BeTemporally("==", runs[0].Began))
}

func TestLiveCleanRemovesWhatAKilledRunLeft(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	signalAt(t, "step 3 of 6", syscall.SIGKILL, "run", "live-min-isr", "--repeat", "2", "--out", filepath.Join(out, "killed"))
	g.Expect(highwater(t, "clean").stdout).To(ContainSubstring("removed"))
	expectNothingLeft(t)
}

func TestLiveTheCommandThatAReportOffersRepeatsItsRun(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	t.Chdir(dir)
	fileWith(t, dir, "it's mine.yaml", "cluster: {brokers: 1}\ntopics: {orders: {replicas: [1]}}\nsteps: [{expect: {leader: none}}]\n")
	g.Expect(highwater(t, "run", "it's mine.yaml", "--elr", "off", "--out", "first", "--runtime", testRuntime).code).To(Equal(verdict.ExitFailed))
	first := readReport(t, "first").Runs[0]
	words, err := shell.Fields(first.Command, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(highwater(t, words[1:]...).code).To(Equal(verdict.ExitFailed), first.Command)
	g.Expect(readReport(t, "highwater-out").Runs).To(ConsistOf(And(HaveField("ID", first.ID), HaveField("ELR", false), HaveField("Summary", first.Summary))))
}

func TestLiveABatchOverlapsItsRunsInWarmJVMsThatKeepNothing(t *testing.T) {
	const text = "cluster: {brokers: 1}\ntopics: {orders: {replicas: [1]}}\nsteps: [{produce: {value: A}, expect: {readable: [A], hw: 1}}, {wait: 1s}]\n"
	for flag, want := range map[string]struct {
		overlap bool
		warm    int
	}{"--cold=false": {overlap: true}, "--no-spare": {warm: 2}, "--cold": {}} {
		g, dir := NewWithT(t), t.TempDir()
		got := highwater(t, "run", fileWith(t, dir, "s.yaml", text), "--repeat", "2", flag, "--strict", "--out", dir, "--runtime", testRuntime)
		g.Expect(got.code).To(BeZero(), got.stdout+got.stderr)
		runs := readReport(t, dir).Runs
		slices.SortFunc(runs, func(a, b *verdict.Run) int { return a.Began.Compare(b.Began) })
		g.Expect(runs[1].Began.Before(runs[0].Began.Add(runs[0].Duration))).To(Equal(want.overlap), flag)
		g.Expect(runs[1].Setup.Warm).To(Equal(want.warm), flag)
		expectNothingLeft(t)
	}
}
