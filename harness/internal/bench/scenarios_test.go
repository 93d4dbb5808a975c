//go:build live

package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/suites"
)

// BenchmarkSteps plays the five scenarios of `make run`, and compares their steps' time with Kafka's own.
func BenchmarkSteps(b *testing.B) {
	prepared(b)
	catalogue, err := suites.Catalogue()
	must(b, err)
	var steps, kafkas time.Duration
	for _, s := range catalogue {
		if slices.Contains(s.Tags, "source") {
			taken, own := stepTimes(play(b, s, ""))
			steps, kafkas = steps+taken, kafkas+own
			b.Logf("%s: %.2f against %.2f s, ratio %.2f", s.Name, taken.Seconds(), own.Seconds(), taken.Seconds()/own.Seconds())
		}
	}
	b.ReportMetric(steps.Seconds()/kafkas.Seconds(), "steps-ratio")
}

// BenchmarkReuseBound says, from the catalogue's saved traces, what sharing clusters between scenarios could gain.
func BenchmarkReuseBound(b *testing.B) {
	paths, err := filepath.Glob("../../../model/judge/testdata/traces/*-" + kafka.String() + ".trace.json.gz")
	must(b, err)
	var whole, starting, avoidable time.Duration
	// spare holds the shapes of cluster that some run has left with every node up.
	spare := map[string]bool{}
	for _, path := range paths {
		run, err := harness.JudgeSaved(path)
		must(b, err)
		setup, shape := run.Trace.Setup, fmt.Sprint(run.Trace.Setup.Nodes, run.Trace.Setup.Settings)
		if whole, starting = whole+run.Duration, starting+setup.Startup; spare[shape] {
			avoidable += setup.Startup
		}
		last := run.Steps[len(run.Steps)-1].Observed.Nodes
		spare[shape] = len(last) == len(setup.Nodes) && !slices.ContainsFunc(last, func(n verdict.NodePicture) bool { return n.Process == verdict.Down })
	}
	b.Logf("%d runs took %.0f s, of which %.0f s were start-up", len(paths), whole.Seconds(), starting.Seconds())
	b.ReportMetric(1-avoidable.Seconds()/whole.Seconds(), "ratio-if-whole-clusters-were-shared")
	b.ReportMetric(1-starting.Seconds()/whole.Seconds(), "ratio-if-start-up-were-free")
}

// stepTimes returns how long a run's steps took, and how much of that was Kafka's own or asked for by the scenario:
// each step from its action to the last reply or change in the metadata log, and its waits.
func stepTimes(run *verdict.Run) (taken, own time.Duration) {
	timers, profile := scenario.TimersOf(run.Trace.Setup.Settings), trace.NewCluster(run.Trace.Setup).Profile()
	for i, recorded := range run.Trace.Steps[1:] {
		step, span := run.Source.Steps[i], time.Duration(0)
		if events := recorded.Events; len(events) > 0 {
			span = events[len(events)-1].At - events[0].At
		}
		if wait, ok := step.Action.(scenario.Wait); ok {
			span = max(span, wait.For.In(timers))
		}
		taken, own = taken+recorded.To-recorded.From, own+min(span+step.Hold(timers, profile), recorded.To-recorded.From)
	}
	return taken, own
}

// BenchmarkLargeCluster loses a rack of a cluster with 12 brokers and 1,000 partitions, and has every step judged.
func BenchmarkLargeCluster(b *testing.B) {
	prepared(b)
	run := play(b, find(b, "testdata/large-cluster.yaml"), "")
	for _, step := range run.Steps {
		if step.Agreement != verdict.Agrees {
			b.Fatalf("step %d was not judged: %s", step.Number, step.Reason)
		}
	}
	b.ReportMetric(run.Trace.Setup.Startup.Seconds(), "s-startup")
	b.ReportMetric(run.Duration.Seconds(), "s-whole")
	b.ReportMetric(float64(run.Trace.Setup.Memory)/(1<<20), "MiB")
}
