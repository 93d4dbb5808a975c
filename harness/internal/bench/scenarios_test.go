//go:build live

package bench

import (
	"slices"
	"testing"
	"time"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/suites"
)

// BenchmarkCatalogue plays the catalogue once, and says where its time goes.
func BenchmarkCatalogue(b *testing.B) {
	prepared(b)
	catalogue, err := suites.Catalogue()
	must(b, err)
	var runs []*verdict.Run
	began := time.Now()
	for _, s := range catalogue {
		if !(harness.Job{Scenario: s}).Skipped() {
			runs = append(runs, play(b, s, ""))
		}
	}
	whole := time.Since(began)
	var steps, kafkas time.Duration
	var ratios samples
	for _, run := range runs {
		taken, own := stepTimes(run)
		steps, kafkas = steps+taken, kafkas+own
		ratios.add(taken.Seconds() / own.Seconds())
	}
	b.Logf("%d runs took %.0f s: %.0f s in steps, of which %.0f s were Kafka's own; a scenario's ratio has median %.2f and maximum %.2f",
		len(runs), whole.Seconds(), steps.Seconds(), kafkas.Seconds(), ratios.median(), slices.Max(ratios))
	b.ReportMetric(steps.Seconds()/kafkas.Seconds(), "steps-ratio")
	// No reuse of clusters could do better than one that makes starting, resetting and removing them free.
	b.ReportMetric(steps.Seconds()/whole.Seconds(), "reuse-bound")
}

// stepTimes returns how long a run's steps took, and how much of that was Kafka's own or asked for by the scenario:
// each step from its deed to the last reply or change in the metadata log, and its waits.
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
