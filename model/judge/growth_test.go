package judge_test

import (
	"encoding/json"
	"runtime"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// shape is a scenario that grows in one way.
type shape struct {
	name string
	text func(size int) string
}

// Each topic has settings of its own, since predict follows topics that are alike only once.
const ownTopic = "  t%05[1]d: {replicas: [1, 2, 3], config: {max.message.bytes: 1%06[1]d}}"

var growing = []shape{
	{"writes", func(size int) string {
		return "topics: {orders: {replicas: [1, 2, 3]}}\nsteps:\n" + numbered(size, "  - produce: {value: v%d}\n")
	}},
	{"topics", func(size int) string {
		return "topics:\n" + numbered(size, ownTopic+"\n") + "steps:\n  - kill: 1\n"
	}},
}

// workloads return the work to measure for a scenario's text. Both include reading the scenario.
var workloads = []struct {
	name    string
	prepare func(tb testing.TB, text string) func() *verdict.Run
}{
	{"predict", func(tb testing.TB, text string) func() *verdict.Run {
		return func() *verdict.Run { return predict(tb, text) }
	}},
	{"judge", func(tb testing.TB, text string) func() *verdict.Run {
		simulated := traceOf(predict(tb, text), text)
		return func() *verdict.Run {
			run, err := judge.Judge(simulated)
			NewWithT(tb).Expect(err).NotTo(HaveOccurred())
			return run
		}
	}},
}

// traceOf makes a trace of a prediction of writes and kills. It is a load for the judge, and no evidence about Kafka.
func traceOf(predicted *verdict.Run, text string) *trace.Trace {
	t := &trace.Trace{Format: trace.Format, File: "mine.yaml", Scenario: text, Setup: predicted.Setup, Audit: &trace.Audit{Look: 1}}
	t.Setup.Revision = trace.Revision
	var now trace.Time
	logs := map[scenario.Partition][]history.Batch{}
	states := map[scenario.Partition]trace.PartitionState{}
	for number, step := range predicted.Steps {
		recorded, picture := trace.Step{Interval: trace.Interval{From: now}, Done: true}, step.Predicted
		add := func(e trace.Event) {
			e.At = now
			recorded.Events = append(recorded.Events, e)
		}
		addChanges := func() {
			for _, p := range picture.Partitions {
				if !states[p.Partition].Equal(p.PartitionState) {
					states[p.Partition] = p.PartitionState
					add(trace.Event{Partition: &trace.PartitionChange{Partition: p.Partition, PartitionState: p.PartitionState}})
				}
			}
		}
		if number == 0 {
			add(trace.Event{Feature: &trace.FeatureChange{Name: trace.ELRFeature, Level: 1}})
			for _, node := range t.Setup.Nodes {
				if node.Broker {
					add(trace.Event{Broker: &trace.BrokerChange{Node: node.ID, Status: trace.Registered}})
					add(trace.Event{Broker: &trace.BrokerChange{Node: node.ID, Status: trace.Unfenced}})
				}
			}
			for _, topic := range predicted.Source.Topics {
				for name, value := range topic.Config {
					add(trace.Event{Config: &trace.ConfigChange{Topic: topic.Name, Name: name, Value: &value}})
				}
			}
			addChanges()
		} else if _, writes := predicted.Source.Steps[number-1].Action.(scenario.Produce); writes {
			p := picture.Partitions[0]
			add(trace.Event{Request: &trace.Request{Verb: "produce", Partition: p.Partition, Produce: &trace.ProduceRequest{Via: p.Leader, Timeout: time.Second}}})
			add(trace.Event{Reply: &trace.Reply{Partition: p.Partition, Result: p.Result, Offset: *p.HW - 1}})
			logs[p.Partition] = append(logs[p.Partition], history.Batch{Offset: *p.HW - 1, End: *p.HW, Content: history.Content{Count: 1, Step: number}})
		} else {
			killed := t.Setup.Nodes[0]
			add(trace.Event{Signal: &trace.Signal{Signal: scenario.Kill, Node: killed}})
			now += scenario.TimersOf(t.Setup.Settings).Session
			addChanges()
			add(trace.Event{Broker: &trace.BrokerChange{Node: killed.ID, Status: trace.Fenced}})
		}
		now += 20 * time.Millisecond
		recorded.To, recorded.Probe = now, probeOf(picture, now, len(recorded.Events))
		t.Steps = append(t.Steps, recorded)
	}
	look := history.Look{At: now}
	for p := range states {
		look.Digests = append(look.Digests, history.DigestOf(history.Log{Partition: p, HW: int64(len(logs[p])), Batches: logs[p]}, nil))
	}
	t.History.Looks, t.Ending = []history.Look{look}, trace.Ending{Kind: trace.Completed, At: now}
	return t
}

func probeOf(picture *verdict.Picture, at trace.Time, after int) *trace.Probe {
	probe := &trace.Probe{At: at, After: after}
	for _, p := range picture.Partitions {
		seen := trace.PartitionProbe{Partition: p.Partition}
		for _, r := range p.Logs {
			replica := trace.ReplicaProbe{Node: r.Node, Log: r.Log}
			if picture.Nodes[r.Node-1].Process == verdict.Up {
				replica.Answer = &trace.ReplicaAnswer{Leader: p.Leader, HW: *p.HW, LSO: *p.HW, LEO: r.LEO}
			}
			seen.Replicas = append(seen.Replicas, replica)
		}
		probe.Partitions = append(probe.Partitions, seen)
	}
	return probe
}

// cost is what some work took. Time is the CPU's, which other processes disturb less than the clock's.
type cost struct {
	time            time.Duration
	allocated, kept float64
	run             *verdict.Run
}

// measure does some work several times over, keeps all the results, and returns the mean cost.
func measure(tb testing.TB, times int, work func() *verdict.Run) cost {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		NewWithT(tb).Expect(syscall.Getrusage(syscall.RUSAGE_SELF, &usage)).To(Succeed())
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	began := cpu()
	runs := make([]*verdict.Run, times)
	for i := range runs {
		runs[i] = work()
	}
	took := cpu() - began
	runtime.GC()
	runtime.ReadMemStats(&after)
	run, share := runs[0], 1/float64(times)
	if run.Outcome != verdict.Passed || !run.Complete || run.Steps[len(run.Steps)-1].Predicted == nil {
		tb.Fatalf("the work was cut short, so its cost means nothing: %s", run.Summary)
	}
	return cost{took / time.Duration(times), share * float64(after.TotalAlloc-before.TotalAlloc), share * (float64(after.HeapAlloc) - float64(before.HeapAlloc)), run}
}

// fileSizes returns the bytes of a run in report.json, and of its trace.json.
func fileSizes(tb testing.TB, run *verdict.Run) (report, recorded float64) {
	size := func(text []byte, err error) float64 {
		NewWithT(tb).Expect(err).NotTo(HaveOccurred())
		return float64(len(text))
	}
	return size(json.Marshal(run)), size(json.Marshal(run.Trace))
}

// BenchmarkGrowth reports what 10,000 writes or topics cost, as multiples of what 1,000 cost. Each may be 12 at most.
func BenchmarkGrowth(b *testing.B) {
	for _, workload := range workloads {
		for _, shape := range growing {
			b.Run(workload.name+"/"+shape.name, func(b *testing.B) {
				few, many := workload.prepare(b, shape.text(1000)), workload.prepare(b, shape.text(10_000))
				var small, large cost
				var smallTime, largeTime time.Duration
				for b.Loop() {
					small.run, large.run = nil, nil
					// One small run would end before the first garbage collection, and so seem cheaper than it is.
					small = measure(b, 10, few)
					large = measure(b, 1, many)
					smallTime, largeTime = smallTime+small.time, largeTime+large.time
				}
				smallReport, smallTrace := fileSizes(b, small.run)
				largeReport, largeTrace := fileSizes(b, large.run)
				b.ReportMetric(float64(largeTime)/float64(b.N), "ns/op")
				b.ReportMetric(float64(largeTime)/float64(smallTime), "x-time")
				b.ReportMetric(large.allocated/small.allocated, "x-allocated")
				b.ReportMetric(large.kept/small.kept, "x-kept")
				b.ReportMetric(largeReport/smallReport, "x-report")
				if large.run.Trace != nil {
					b.ReportMetric(largeTrace/smallTrace, "x-trace")
				}
			})
		}
	}
}

func TestMemoryAndFilesGrowInStepWithTheScenario(t *testing.T) {
	for _, workload := range workloads {
		for _, shape := range growing {
			t.Run(workload.name+"/"+shape.name, func(t *testing.T) {
				g := NewWithT(t)
				small, large := measure(t, 1, workload.prepare(t, shape.text(200))), measure(t, 1, workload.prepare(t, shape.text(2000)))
				smallReport, smallTrace := fileSizes(t, small.run)
				largeReport, largeTrace := fileSizes(t, large.run)
				g.Expect(large.allocated/small.allocated).To(BeNumerically("<=", 12), "bytes allocated")
				g.Expect(largeReport/smallReport).To(BeNumerically("<=", 12), "report.json")
				g.Expect(largeTrace/smallTrace).To(BeNumerically("<=", 12), "trace.json")
			})
		}
	}
}
