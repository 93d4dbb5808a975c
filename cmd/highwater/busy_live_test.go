//go:build live

package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/verdict"
)

var (
	busyDrills = flag.Int("busy-drills", 20, "how many drills to play beside the busy loops")
	busyRuns   = flag.Int("busy-runs", 50, "how many scenarios of the catalogue to play beside them")
)

// occupy keeps four processes spinning until the test ends. Each also ends if the test's process does.
func occupy(t *testing.T) {
	for range 4 {
		loop := exec.CommandContext(t.Context(), "sh", "-c", `while kill -0 $PPID; do :; done`)
		NewWithT(t).Expect(loop.Start()).To(Succeed())
		t.Cleanup(func() { _ = loop.Wait() }) // It has been killed.
	}
}

func TestBusyMachineExcusesNoHarm(t *testing.T) {
	command := install(t, "sarama", "go", "producer")
	occupy(t)
	for number := range *busyDrills {
		t.Run(fmt.Sprint(number+1), func(t *testing.T) {
			g, out := NewWithT(t), t.TempDir()
			got := highwater(t, "drill", "--wire-only", "--runtime", testRuntime, "--out", out, "--topic", "drill", "--", command)
			g.Expect(got.code).To(Equal(verdict.ExitFailed), got.stdout+got.stderr)
			run := readReport(t, out).Runs[0]
			t.Log(run.Summary)
			g.Expect(run.Summary).To(MatchRegexp("lost|duplicated"), "it fails for its own reason")
		})
	}
}

func TestBusyMachineFailsNoSoundScenario(t *testing.T) {
	paths, err := filepath.Glob("../../suites/scenarios/*.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	occupy(t)
	played, inconclusive := 0, 0
	for _, path := range paths {
		if played == *busyRuns {
			break
		}
		out := t.TempDir()
		got := highwater(t, "run", "--yes", "--runtime", testRuntime, "--out", out, path)
		run := readReport(t, out).Runs[0]
		t.Logf("%s: %s at attempt %d. %s", run.ID, run.Outcome, run.Setup.Attempt, run.Earlier)
		switch run.Outcome {
		case verdict.Skipped:
			continue
		case verdict.Inconclusive:
			inconclusive++
		case verdict.Passed:
		default:
			t.Errorf("a false verdict:\n%s", got.stdout)
		}
		played++
	}
	NewWithT(t).Expect(inconclusive).To(BeNumerically("<=", played/25), "inconclusive runs of %d", played)
}
