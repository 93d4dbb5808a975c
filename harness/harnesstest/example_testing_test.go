//go:build live

package harnesstest_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/harness"
	"highwater/harness/harnesstest"
	. "highwater/harness/harnesstest/matchers"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func TestLiveWithAClientOfYourOwn(t *testing.T) {
	g, ctx, saved := NewWithT(t), t.Context(), t.TempDir()
	// Clean-ups run last first, so this one sees the saved run: nothing that the client did counts against Kafka.
	t.Cleanup(func() {
		run, err := harness.JudgeSaved(filepath.Join(saved, trace.FileName))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(run.Outcome).To(Equal(verdict.Passed), run.Summary)
		g.Expect(run.Steps).To(HaveEach(HaveField("Agreement", verdict.Agrees)))
	})
	cluster := harnesstest.Start(t, harness.Brokers(2), harness.SaveIn(saved), harness.Using(harness.Options{Runtime: os.Getenv("HIGHWATER_RUNTIME")}))
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Bootstrap()...))
	g.Expect(err).NotTo(HaveOccurred())
	defer client.Close()
	admin := kadm.NewClient(client)

	orders := cluster.Topic("orders", harness.Replicas(1, 2))
	g.Expect(orders.Produce("O1")).To(Equal("ok"))
	cluster.Stop(1)
	g.Expect(client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte("O2")}).FirstErr()).To(Succeed())
	g.Expect(orders).To(And(HaveLeader(2), HaveReplicas(1, 2), HaveISR(2), HaveHighWatermark(2), Not(BeOffline())))

	// The client may administer the cluster too.
	g.Expect(admin.CreateTopic(ctx, 2, 1, nil, "audit")).Error().NotTo(HaveOccurred())
	audit := cluster.Topic("audit")
	g.Expect(audit.Partition(1).Produce("A1")).To(Equal("ok"))
	g.Expect(audit).NotTo(HaveHighWatermark(1), "partition 0 is empty")
	g.Expect(admin.DeleteRecords(ctx, kadm.OffsetsList{{Topic: "orders", At: 2, LeaderEpoch: -1}}.Offsets())).Error().NotTo(HaveOccurred())
	g.Expect(admin.DeleteTopic(ctx, "audit")).Error().NotTo(HaveOccurred())
	g.Eventually(func() error { _, err := audit.State(); return err }).Should(HaveOccurred())
	cluster.Topic("audit", harness.Replicas(2), harness.Replicas(2))
}
