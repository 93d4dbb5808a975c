//go:build live

package bench

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness"
	"highwater/harness/internal/cluster"
	"highwater/harness/internal/launch"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/suites"
)

var (
	runtime = cmp.Or(os.Getenv("HIGHWATER_RUNTIME"), "auto")
	kafka   = scenario.NewestVersion()
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// samples are one side's measurements.
type samples []float64

func (s *samples) add(value float64) { *s = append(*s, value) }

func (s *samples) since(start time.Time) { s.add(time.Since(start).Seconds()) }

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// pair is a measure, taken of Highwater and of its baseline.
type pair struct{ ours, baseline samples }

func (p pair) report(b *testing.B, name, unit string) {
	ratio := p.ours.median() / p.baseline.median()
	b.Logf("%s: %.2f against %.2f %s, ratio %.3f (medians of %d)", name, p.ours.median(), p.baseline.median(), unit, ratio, len(p.ours))
	b.ReportMetric(ratio, name+"-ratio")
}

// prepared returns a launcher once downloads and one-time preparation are behind it.
func prepared(b *testing.B) *launch.Launcher {
	start := time.Now()
	launcher, err := launch.Open(b.Context(), launch.Options{Runtime: launch.Runtime(runtime)})
	must(b, err)
	b.Cleanup(func() { must(b, launcher.Close()) })
	_, err = launcher.Prepare(b.Context(), kafka.String())
	must(b, err)
	b.Logf("Kafka %s on the %s runtime; preparing it took %.1f s, which is left out", kafka, launcher.Runtime(), time.Since(start).Seconds())
	return launcher
}

func find(b *testing.B, name string) *scenario.Scenario {
	found, err := suites.Find(name)
	must(b, err)
	return found[0]
}

func open(b *testing.B) *harness.Engine { return openWarm(b, false) }

func openWarm(b *testing.B, warm bool) *harness.Engine {
	engine, err := harness.Open(b.Context(), harness.Options{Runtime: runtime, Warm: warm})
	must(b, err)
	b.Cleanup(func() { must(b, engine.Close()) })
	return engine
}

func passed(b *testing.B, run *verdict.Run) *verdict.Run {
	if run.Outcome != verdict.Passed || run.Earlier != "" {
		b.Errorf("%s: %s %s", run.ID, run.Earlier, run.Summary)
	}
	return run
}

// play opens an engine, as the command does, and requires the run to pass.
func play(b *testing.B, s *scenario.Scenario, dir string) *verdict.Run {
	engine := open(b)
	run, err := engine.Play(b.Context(), s, harness.RunOptions{Dir: dir})
	must(b, errors.Join(err, engine.Close()))
	return passed(b, run)
}

// boot starts a cluster that no runner watches, and returns once its three brokers serve.
func boot(b *testing.B, launcher *launch.Launcher, spec cluster.Spec) *cluster.Cluster {
	c, err := cluster.New(b.Context(), launcher, spec)
	must(b, err)
	started := make(chan error)
	for _, node := range spec.Nodes {
		go func() { started <- c.Start(b.Context(), node, spec.Settings) }()
	}
	for range spec.Nodes {
		must(b, <-started)
	}
	for id := range cluster.NodeID(3) {
		client, err := kgo.NewClient(kgo.SeedBrokers(c.ClientAddress(id + 1)))
		must(b, err)
		for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
			// kadm would answer from its cache.
			metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(b.Context(), client.SeedBrokers()[0])
			if err == nil && len(metadata.Brokers) == 3 {
				break
			}
			if time.Now().After(deadline) {
				b.Fatalf("broker %d did not come up: %v", id+1, err)
			}
		}
		client.Close()
	}
	return c
}
