//go:build live

package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/harness"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// BenchmarkHistory has one broker take 1 and 10 million records, from a load and from an outside client.
// It then saves each history, reads it back and judges it, and compares the time, the memory allocated and the files.
func BenchmarkHistory(b *testing.B) {
	const small, large, rounds = 1_000_000, 10_000_000, 5
	engine, err := harness.Open(b.Context(), harness.Options{})
	must(b, err)
	b.Cleanup(func() { must(b, engine.Close()) })
	for _, writer := range []string{"load", "client"} {
		b.Run(writer, func(b *testing.B) {
			few, many := recordWrites(b, engine, writer, small), recordWrites(b, engine, writer, large)
			var base, grown historyCost
			for range rounds {
				base.add(b, few, small)
				grown.add(b, many, large)
			}
			b.ReportMetric(grown.seconds/base.seconds, "time-ratio")
			b.ReportMetric(grown.allocated/base.allocated, "memory-ratio")
			b.ReportMetric(grown.disk/base.disk, "disk-ratio")
			b.ReportMetric(grown.seconds/rounds, "s/10M")
			b.ReportMetric(grown.allocated/rounds/large, "allocated-B/record")
			b.ReportMetric(grown.disk/rounds/large, "disk-B/record")
		})
	}
}

func recordWrites(b *testing.B, engine *harness.Engine, writer string, records int) *trace.Trace {
	source := "cluster: {brokers: 1, timers: default}\ntopics: {orders: {replicas: [1]}}\nsteps: [{wait: 1ms}"
	if writer == "load" {
		source += fmt.Sprintf(", {load: {name: l, count: %d, rate: max, size: 10, batch_size: 16384}}", records)
	}
	s, err := scenario.Parse("history.yaml", []byte(source+"]"))
	must(b, err)
	run, err := engine.Play(b.Context(), s, harness.RunOptions{AfterStep: func(ctx context.Context, c *harness.Cluster, step verdict.Step) error {
		if writer != "client" || step.Number != 1 {
			return nil
		}
		_, err := c.Outside(ctx, "a client writes", func(ctx context.Context) error { return writeNumbers(ctx, c.Bootstrap(), records) })
		return err
	}})
	must(b, err)
	return run.Trace
}

func writeNumbers(ctx context.Context, seeds []string, records int) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(seeds...), kgo.DefaultProduceTopic("orders"), kgo.ProducerBatchMaxBytes(16384))
	if err != nil {
		return err
	}
	defer client.Close()
	for number := range records {
		client.Produce(ctx, kgo.KeyStringRecord(strconv.Itoa(number), "v"), nil)
	}
	return client.Flush(ctx)
}

type historyCost struct{ seconds, allocated, disk float64 }

func (c *historyCost) add(b *testing.B, recorded *trace.Trace, records int64) {
	var before, after goruntime.MemStats
	goruntime.GC()
	goruntime.ReadMemStats(&before)
	began, path := time.Now(), filepath.Join(b.TempDir(), trace.FileName)
	must(b, recorded.WriteFile(path))
	saved, err := trace.ReadFile(path)
	must(b, err)
	run, err := judge.Judge(saved)
	must(b, err)
	c.seconds += time.Since(began).Seconds()
	goruntime.ReadMemStats(&after)
	c.allocated += float64(after.TotalAlloc - before.TotalAlloc)
	for _, file := range []string{path, trace.HistoryPath(path)} {
		info, err := os.Stat(file)
		must(b, err)
		c.disk += float64(info.Size())
	}
	judged := func(c verdict.Coverage) bool { return c.Checker == verdict.RecordsChecker && c.Judged == records }
	if run.Outcome != verdict.Passed || !slices.ContainsFunc(run.Coverage, judged) {
		b.Fatalf("%s %+v", run.Summary, run.Coverage)
	}
}
