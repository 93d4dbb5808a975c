//go:build live

package bench

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"highwater/harness"
	"highwater/harness/campaign"
	"highwater/model/scenario"
	"highwater/model/schedule"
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

// BenchmarkCatalogue plays the catalogue as one command does, and with an engine for each scenario. The two take turns, half at a time.
// HIGHWATER_OUT keeps the traces of the first.
func BenchmarkCatalogue(b *testing.B) {
	catalogue, err := suites.Catalogue()
	must(b, err)
	b.ReportMetric(togetherAndApart(b, catalogue, 2), "catalogue-ratio")
}

// BenchmarkShortScenarios does the same for six that take a few seconds each.
func BenchmarkShortScenarios(b *testing.B) {
	var short []*scenario.Scenario
	for _, name := range []string{
		"live-min-isr", "hidden-below-min-isr", "raise-replication-factor", "isolated-leader", "late-abort-loses-write", "added-partition-skipped",
	} {
		short = append(short, find(b, name))
	}
	b.ReportMetric(togetherAndApart(b, short, 1), "short-ratio")
}

func togetherAndApart(b *testing.B, scenarios []*scenario.Scenario, turns int) float64 {
	engine, out := open(b), cmp.Or(os.Getenv("HIGHWATER_OUT"), b.TempDir())
	jobs := slices.DeleteFunc(harness.Matrix(scenarios, []scenario.Version{kafka}, []string{""}, 1, harness.RunOptions{}), harness.Job.Skipped)
	_, err := engine.Plan(b.Context(), jobs, 1, 1)
	must(b, errors.Join(err, engine.Close()))
	for i, job := range jobs {
		jobs[i].Dir = filepath.Join(out, "runs", job.ID())
	}
	var together, apart time.Duration
	for part := range slices.Chunk(jobs, (len(jobs)+turns-1)/turns) {
		began, engine := time.Now(), openWarm(b, true)
		_, err := engine.PlayAll(b.Context(), part, engine.NewRoom(0), func(harness.Job) {}, func(run *verdict.Run) { passed(b, run) })
		must(b, errors.Join(err, engine.Close()))
		together, began = together+time.Since(began), time.Now()
		for _, job := range part {
			play(b, job.Scenario, b.TempDir())
		}
		apart += time.Since(began)
		b.Logf("so far %.0f against %.0f s", together.Seconds(), apart.Seconds())
	}
	return together.Seconds() / apart.Seconds()
}

// BenchmarkCampaign plays the same 1,000 random steps as `explore --real` does by default, and with --cold.
func BenchmarkCampaign(b *testing.B) {
	prepared(b)
	took := map[bool]time.Duration{}
	for _, warm := range []bool{true, false} {
		engine := openWarm(b, warm)
		dir := filepath.Join(cmp.Or(os.Getenv("HIGHWATER_OUT"), b.TempDir()), fmt.Sprint("campaign-warm-", warm))
		results, err := harness.OpenResults(dir)
		must(b, err)
		options := campaign.Options{Seed: 7, Models: []schedule.Model{{Kafka: kafka}}, Steps: 1000, Dir: dir, Say: b.Logf}
		summary, err := campaign.Run(b.Context(), engine, results, options)
		must(b, errors.Join(err, engine.Close()))
		results.Close()
		took[warm] = summary.Duration
		played := summary.Profiles[0]
		b.Logf("%.0f s: %d runs, %d inconclusive, %d findings", summary.Duration.Seconds(), played.Runs, played.Inconclusive, len(summary.Findings))
	}
	b.ReportMetric(took[true].Seconds()/took[false].Seconds(), "campaign-ratio")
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
