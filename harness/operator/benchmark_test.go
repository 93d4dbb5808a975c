package operator_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"highwater/harness/operator"
	"highwater/model/forecast"
)

// bigCluster is describe output for 60 brokers in three racks, with topics of 100 partitions.
// Every tenth partition has two replicas in one rack.
func bigCluster(b *testing.B, partitions int) operator.Sources {
	var text bytes.Buffer
	for p := range partitions {
		if p%100 == 0 {
			fmt.Fprintf(&text, "Topic: topic-%d\tPartitionCount: 100\tReplicationFactor: 3\tConfigs: min.insync.replicas=2\n", p/100)
		}
		leader, second, third := p%60, (p+1+3*(p/60%19))%60, (p+2+3*(p/7%19))%60
		if p%10 == 0 {
			third = (p + 3) % 60
		}
		fmt.Fprintf(&text, "\tTopic: topic-%d\tPartition: %d\tLeader: %d\tReplicas: %[3]d,%d,%d\tIsr: %[3]d,%d,%d\tElr: \tLastKnownElr: \n", p/100, p%100, leader, second, third)
	}
	var racks strings.Builder
	for id := range 60 {
		fmt.Fprintf(&racks, "rack-%d=%d ", id%3, id)
	}
	file := filepath.Join(b.TempDir(), "describe.txt")
	if err := os.WriteFile(file, text.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	return operator.Sources{File: file, Racks: []string{racks.String()}}
}

// BenchmarkWhatif reads describe output, loses each rack and writes JSON, at two sizes in turn.
func BenchmarkWhatif(b *testing.B) {
	var seconds, allocated [2][]float64
	sources := [2]operator.Sources{bigCluster(b, 20_000), bigCluster(b, 200_000)}
	for b.Loop() {
		for i, from := range sources {
			// Each size starts as a command does: with no pooled buffer, and no memory already mapped.
			runtime.GC()
			debug.FreeOSMemory()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			began := time.Now()
			cluster, _, err := operator.Load(b.Context(), from)
			if err != nil {
				b.Fatal(err)
			}
			f, err := forecast.Predict(cluster, forecast.Question{Lose: forecast.EachRack})
			if err != nil || len(f.Unwritable) != f.Partitions/10 || json.NewEncoder(io.Discard).Encode(f) != nil {
				b.Fatalf("wrong forecast: %v", err)
			}
			seconds[i] = append(seconds[i], time.Since(began).Seconds())
			runtime.ReadMemStats(&after)
			allocated[i] = append(allocated[i], float64(after.TotalAlloc-before.TotalAlloc)/1e6)
		}
	}
	for unit, figures := range map[string][2][]float64{"s": seconds, "MB": allocated} {
		small, large := median(figures[0]), median(figures[1])
		b.ReportMetric(small, unit+"/20k")
		b.ReportMetric(large, unit+"/200k")
		b.ReportMetric(large/small, unit+"-ratio")
	}
}

func median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }

// A madeLog writes a broker's log as it is read. One line in ten is an ISR change, on one of 1,000 partitions.
type madeLog struct {
	left, shrinks int
	pending       bytes.Buffer
	// peak is the most live heap seen, at every 10 MB.
	peak       uint64
	sinceCheck int
}

func (l *madeLog) Read(p []byte) (int, error) {
	for l.pending.Len() < len(p) && l.left > 0 {
		before := l.pending.Len()
		l.writeFlap()
		l.left -= l.pending.Len() - before
	}
	if l.sinceCheck += len(p); l.sinceCheck >= 10e6 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		l.peak, l.sinceCheck = max(l.peak, stats.HeapAlloc), 0
	}
	return l.pending.Read(p)
}

func (l *madeLog) writeFlap() {
	at := time.Unix(1_800_000_000+int64(l.shrinks), 0).UTC().Format("[2006-01-02 15:04:05,000] INFO ")
	leader, epoch := fmt.Sprintf("%s[Partition events-%d broker=1]", at, l.shrinks%1000), l.shrinks/1000*2
	fmt.Fprintf(&l.pending, "%s Shrinking ISR from 1,2 to 1. Leader: (highWatermark: 5, endOffset: 9). (kafka.cluster.Partition)\n", leader)
	fmt.Fprintf(&l.pending, "%s ISR updated to 1 (under-min-isr) and version updated to %d (kafka.cluster.Partition)\n", leader, epoch+1)
	fmt.Fprintf(&l.pending, "%s ISR updated to 1,2  and version updated to %d (kafka.cluster.Partition)\n", leader, epoch+2)
	for range 27 {
		l.pending.WriteString(at)
		l.pending.WriteString("[LocalLog partition=events-7, dir=/var/lib/kafka/data] Rolled new log segment at offset 81234 in 2 ms. (kafka.log.LocalLog)\n")
	}
	l.shrinks++
}

// BenchmarkDiagnose compares the peak live heap for 100 MB and for 1 GB of log.
func BenchmarkDiagnose(b *testing.B) {
	for b.Loop() {
		var peaks []float64
		for _, size := range []int{100e6, 1e9} {
			log, began := &madeLog{left: size}, time.Now()
			report, err := operator.Diagnose(b.Context(), []string{"-"}, log, 0)
			if err != nil || report.Shrinks != log.shrinks || report.Expansions != log.shrinks {
				b.Fatalf("wrong diagnosis: %v", err)
			}
			peaks = append(peaks, float64(log.peak)/1e6)
			b.ReportMetric(float64(size)/1e6/time.Since(began).Seconds(), "MB/s")
		}
		b.ReportMetric(peaks[0], "heap-MB/100MB")
		b.ReportMetric(peaks[1], "heap-MB/1GB")
		b.ReportMetric(peaks[1]/peaks[0], "heap-ratio")
	}
}

// BenchmarkManifest reads Strimzi's resources for 1,000 topics and for 10,000, in turn.
func BenchmarkManifest(b *testing.B) {
	var sources [2]operator.Sources
	for i, topics := range []int{1000, 10_000} {
		var text strings.Builder
		for n := range topics {
			fmt.Fprintf(&text, "---\napiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nmetadata:\n  name: t%d\nspec:\n  partitions: 6\n  replicas: 3\n  config:\n    min.insync.replicas: 2\n", n)
		}
		sources[i].File = filepath.Join(b.TempDir(), "topics.yaml")
		if err := os.WriteFile(sources[i].File, []byte(text.String()), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	var seconds [2][]float64
	for b.Loop() {
		for i, from := range sources {
			runtime.GC()
			began := time.Now()
			if _, _, err := operator.Load(b.Context(), from); err != nil {
				b.Fatal(err)
			}
			seconds[i] = append(seconds[i], time.Since(began).Seconds())
		}
	}
	b.ReportMetric(median(seconds[1]), "s/10k")
	b.ReportMetric(median(seconds[1])/median(seconds[0]), "s-ratio")
}
