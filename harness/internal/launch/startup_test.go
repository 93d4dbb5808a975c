//go:build live

package launch

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// BenchmarkStartup takes a controller and 3 brokers from nothing to the first acks=all write.
// HIGHWATER_KAFKA chooses the version.
func BenchmarkStartup(b *testing.B) {
	for _, runtime := range []Runtime{Docker, Process} {
		for _, profile := range []string{"lean", "stock"} {
			b.Run(string(runtime)+"/"+profile, func(b *testing.B) {
				launcher, err := Open(b.Context(), Options{Runtime: runtime, Progress: func(message string) { b.Log(b.Elapsed(), message) }})
				must(b, err)
				defer launcher.Close()
				kafka, err := launcher.Prepare(b.Context(), testVersion)
				must(b, err)
				b.Log("prepared in", b.Elapsed())
				var resident int64
				for b.Loop() {
					resident += startOnce(b.Context(), b, launcher, SiteSpec{Kafka: kafka, Stock: profile == "stock"})
				}
				b.ReportMetric(float64(resident)/float64(b.N)/(1<<20), "MiB-resident")
			})
		}
	}
}

func startOnce(ctx context.Context, b *testing.B, launcher *Launcher, spec SiteSpec) (resident int64) {
	site, err := launcher.NewSite(ctx, spec)
	must(b, err)
	cluster, err := newTrial(ctx, site, 3)
	must(b, err)
	must(b, cluster.start(ctx))
	must(b, cluster.awaitBrokers(ctx))
	client, err := cluster.client(kgo.DisableIdempotentWrite())
	must(b, err)
	_, err = kadm.NewClient(client).CreateTopic(ctx, 1, 3, nil, "orders")
	must(b, err)
	must(b, client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte("O1")}).FirstErr())

	b.StopTimer()
	defer b.StartTimer()
	for _, n := range cluster.nodes() {
		size, err := n.Memory(ctx)
		must(b, err)
		resident += size
	}
	client.Close()
	cluster.close()
	must(b, site.Close())
	return resident
}
