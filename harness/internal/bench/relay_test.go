//go:build live

package bench

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/harness/internal/cluster"
	"highwater/harness/internal/launch"
	"highwater/harness/internal/runner"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// BenchmarkRelay compares acks=all throughput on two clusters that differ only in the relay.
// They take short turns, and each is frozen during the other's.
func BenchmarkRelay(b *testing.B) {
	const warmUps, rounds = 5, 40
	launcher := prepared(b)
	relayed, direct := newLane(b, launcher, false), newLane(b, launcher, true)
	var throughput pair
	for round := range warmUps + rounds {
		if ours, baseline := relayed.round(b), direct.round(b); round >= warmUps {
			throughput.ours.add(ours)
			throughput.baseline.add(baseline)
		}
	}
	throughput.report(b, "throughput", "MiB/s")
}

// lane is a frozen cluster with a topic and a producer.
type lane struct {
	cluster *cluster.Cluster
	nodes   []trace.Node
	client  *kgo.Client
}

func newLane(b *testing.B, launcher *launch.Launcher, direct bool) *lane {
	spec := runner.Spec(find(b, "live-min-isr"), scenario.Profile{Kafka: kafka, ELR: kafka.ELRByDefault()})
	// No timer may notice the frozen spells.
	spec.Settings["broker.session.timeout.ms"], spec.Settings["replica.lag.time.max.ms"] = "60000", "120000"
	spec.Settings["controller.quorum.fetch.timeout.ms"], spec.Settings["controller.quorum.request.timeout.ms"] = "60000", "60000"
	spec.Direct = direct
	l := &lane{cluster: boot(b, launcher, spec), nodes: spec.Nodes}
	var err error
	l.client, err = kgo.NewClient(kgo.SeedBrokers(l.cluster.ClientAddress(1)), kgo.DefaultProduceTopic("orders"), kgo.DisableIdempotentWrite(),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(1000), kgo.MetadataMinAge(50*time.Millisecond))
	must(b, err)
	b.Cleanup(func() {
		l.client.Close()
		must(b, l.cluster.Close())
	})
	_, err = kadm.NewClient(l.client).CreateTopic(b.Context(), 1, 3, map[string]*string{"min.insync.replicas": new("3")}, "orders")
	must(b, err)
	must(b, l.client.ProduceSync(b.Context(), kgo.StringRecord("first")).FirstErr())
	l.signal(b, (*launch.Node).Pause)
	return l
}

func (l *lane) signal(b *testing.B, send func(*launch.Node, context.Context) error) {
	for _, node := range l.nodes {
		must(b, send(l.cluster.Node(node.ID).Node, b.Context()))
	}
}

// round writes records of 1 KiB, and returns MiB a second.
func (l *lane) round(b *testing.B) float64 {
	const mebibytes = 8
	l.signal(b, (*launch.Node).Resume)
	defer l.signal(b, (*launch.Node).Pause)
	var failed atomic.Bool
	value, began := make([]byte, 1<<10), time.Now()
	for range mebibytes << 10 {
		l.client.Produce(b.Context(), kgo.SliceRecord(value), func(_ *kgo.Record, err error) { failed.CompareAndSwap(false, err != nil) })
	}
	must(b, l.client.Flush(b.Context()))
	if failed.Load() {
		must(b, errors.New("a write failed"))
	}
	return mebibytes / time.Since(began).Seconds()
}
