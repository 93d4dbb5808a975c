package reports_test

import (
	"fmt"
	"testing"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/reports"
)

// grown is a run of many writes to the first of many topics. Its logs do not grow, since a trace merges their older spans.
func grown(writes, topics int) *verdict.Run {
	run := sampleOf("4.4", true, topics)
	write := run.Steps[2]
	run.Source, run.Trace, run.Steps = &scenario.Scenario{}, &trace.Trace{Steps: []trace.Step{{}}}, run.Steps[:1]
	for i := range write.Observed.Partitions {
		id := scenario.Partition{Topic: fmt.Sprint("topic", i)}
		write.Observed.Partitions[i].Partition, write.Predicted.Partitions[i].Partition = id, id
		write.Checks[0].Subject = id.String()
		run.Coverage[0].Gaps = append(run.Coverage[0].Gaps, verdict.Gap{Step: 1, Partition: id, Reason: "compaction"})
	}
	for write.Number = 1; write.Number <= writes; write.Number++ {
		first := write.Observed.Partitions[0]
		run.Steps = append(run.Steps, write)
		run.Source.Steps = append(run.Source.Steps, scenario.Step{Action: scenario.Produce{Values: []string{fmt.Sprint(write.Number)}}})
		run.Trace.Steps = append(run.Trace.Steps, trace.Step{Events: []trace.Event{
			{Partition: &trace.PartitionChange{Partition: first.Partition, PartitionState: first.PartitionState}},
			{Reply: &trace.Reply{Partition: first.Partition, Result: scenario.ResultOK}},
		}, Probe: &trace.Probe{Partitions: []trace.PartitionProbe{{Partition: first.Partition}}}})
	}
	return run
}

// BenchmarkGrowth is read as ratios: ten times the writes or the topics may cost twelve times the time, memory and bytes.
func BenchmarkGrowth(b *testing.B) {
	for _, size := range []struct{ writes, topics int }{{200, 10}, {2000, 10}, {200, 100}} {
		report := of(grown(size.writes, size.topics))
		b.Run(fmt.Sprintf("%d writes, %d topics", size.writes, size.topics), func(b *testing.B) {
			b.ReportAllocs()
			dir := b.TempDir()
			for b.Loop() {
				printed(func(term *reports.Terminal) { term.Run(report.Runs[0]) })
				if err := report.WriteDir(dir); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(read(b, dir, "report.json"))), "json-bytes")
			b.ReportMetric(float64(len(read(b, dir, "report.html"))), "html-bytes")
		})
	}
}
