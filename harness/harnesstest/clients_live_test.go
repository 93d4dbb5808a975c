//go:build live

package harnesstest_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"highwater/harness"
	"highwater/harness/harnesstest"
	. "highwater/harness/harnesstest/matchers"
	"highwater/model/scenario"
)

func start(t *testing.T, options ...harness.ClusterOption) *harnesstest.Cluster {
	return harnesstest.Start(t, append(options, harness.Using(harness.Options{Runtime: os.Getenv("HIGHWATER_RUNTIME"), Progress: func(string) {}}))...)
}

func connect(t *testing.T, cluster *harnesstest.Cluster, id string, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(cluster.Bootstrap()...), kgo.ClientID(id), kgo.MetadataMinAge(50*time.Millisecond))...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(client.Close)
	return client
}

func upTo(key kmsg.Key, version int16) kgo.Opt {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(key.Int16(), version)
	return kgo.MaxVersions(versions)
}

func poll(t *testing.T, client *kgo.Client, count int) (records []*kgo.Record) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for len(records) < count {
		fetches := client.PollFetches(ctx)
		NewWithT(t).Expect(fetches.Err()).To(Succeed())
		records = append(records, fetches.Records()...)
	}
	return records
}

// Kafka 3.9 has the oldest versions, with the two older formats of records, and 4.4 those that name a topic by its id.
func TestLiveEveryVersionOfProduceAndFetchIsAudited(t *testing.T) {
	codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
	for kafka, spoken := range map[string]struct{ produce, fetch [2]int16 }{"3.9": {[2]int16{0, 11}, [2]int16{0, 17}}, "4.4": {[2]int16{11, 13}, [2]int16{17, 18}}} {
		t.Run(kafka, func(t *testing.T) {
			g, cluster := NewWithT(t), start(t, harness.Brokers(1), harness.Kafka(kafka))
			cluster.Topic("old")
			cluster.Topic("new")
			written := map[string]int{}
			for version := spoken.produce[0]; version <= spoken.produce[1]; version++ {
				for i, codec := range codecs {
					// zstd came with Produce 7, and only Fetch 10 and later can read it.
					// For Fetch 0 and 1, a broker gives lz4 a wrong checksum, which franz-go refuses.
					topic := "old"
					if i == 4 && version < 7 {
						continue
					} else if i >= 3 {
						topic = "new"
					}
					id := fmt.Sprintf("produce-%d-codec-%d", version, i)
					client := connect(t, cluster, id, upTo(kmsg.Produce, version), kgo.DisableIdempotentWrite(), kgo.ProducerBatchCompression(codec),
						kgo.ManualFlushing(), kgo.DefaultProduceTopic(topic), kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }))
					// Once the client knows the partition, the next three records go in one batch.
					client.Produce(t.Context(), kgo.KeyStringRecord(id, "first"), nil)
					g.Expect(client.Flush(t.Context())).To(Succeed())
					cluster.Do("drop: {response: Produce, client: " + id + "}")
					for _, value := range []string{"equal", "equal", "other"} {
						client.Produce(t.Context(), kgo.KeyStringRecord(id, strings.Repeat(value, 50)), nil)
					}
					g.Expect(client.Flush(t.Context())).To(Succeed())
					figures, err := cluster.Client(id).Figures()
					g.Expect(figures, err).To(And(HaveField("Acknowledged", int64(4)), HaveField("Lost", int64(0)), HaveField("Duplicated", int64(3)), HaveField("Unjudged", BeEmpty())), id)
					written[topic] += 7
					client.Close()
				}
			}
			for version := spoken.fetch[0]; version <= spoken.fetch[1]; version++ {
				id, topics, count := fmt.Sprint("fetch-", version), []string{"old"}, written["old"]
				if version >= 10 {
					topics, count = append(topics, "new"), count+written["new"]
				}
				client := connect(t, cluster, id, upTo(kmsg.Fetch, version), kgo.ConsumeTopics(topics...), kgo.FetchMaxWait(20*time.Millisecond))
				poll(t, client, count)
				client.Close()
				figures, err := cluster.Client(id).Figures()
				g.Expect(figures, err).To(And(HaveField("Consumed", int64(count)), HaveField("Redelivered", int64(0)), HaveField("Vanished", int64(0)), HaveField("Unjudged", BeEmpty())), id)
			}
		})
	}
}

func TestLiveATestsOwnClientsAreAudited(t *testing.T) {
	g, ctx, cluster := NewWithT(t), t.Context(), start(t, harness.Brokers(2), harness.NodeConfig("offsets.topic.replication.factor", "1"))
	orders := cluster.Topic("orders", harness.Replicas(1, 2))

	// Equal values that were each sent once are no duplicates, with an empty client id and acks=0 too.
	careless := connect(t, cluster, "", kgo.DefaultProduceTopic("orders"), kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck()), kgo.ProducerLinger(0))
	for range 50 {
		g.Expect(careless.ProduceSync(ctx, kgo.StringRecord("same")).FirstErr()).To(Succeed())
	}
	careless.Close()
	g.Eventually(orders).Should(HaveHighWatermark(50))
	g.Expect(cluster.Client("")).To(And(HaveAcknowledged(50), HaveLost(0), HaveDuplicated(0), HaveReordered(0)))

	// A commit beyond what was fetched is a skip. It does not fail the test, since no matcher forbids it.
	reader := connect(t, cluster, "reader", kgo.ConsumerGroup("readers"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit())
	last := poll(t, reader, 50)[49]
	g.Expect(reader.CommitRecords(ctx, last)).To(Succeed())
	g.Expect(cluster.Client("reader")).To(And(HaveSkipped(0), HaveRedelivered(0)))
	reader.Close()
	orders.Produce("a", "b", "c")
	var beyond kadm.Offsets
	beyond.AddOffset("orders", 0, 53, -1)
	g.Expect(kadm.NewClient(connect(t, cluster, "reader")).CommitAllOffsets(ctx, "readers", beyond)).To(Succeed())
	g.Expect(cluster.Client("reader")).To(HaveSkipped(3))

	// Records that a leader took alone go with it.
	hasty := connect(t, cluster, "hasty", kgo.DefaultProduceTopic("orders"), kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck()))
	g.Expect(hasty.ProduceSync(ctx, kgo.StringRecord("kept")).FirstErr()).To(Succeed())
	g.Eventually(orders).Should(HaveHighWatermark(54))
	cluster.Isolate(1)
	g.Expect(hasty.ProduceSync(ctx, kgo.StringRecord("lost"), kgo.StringRecord("lost too")).FirstErr()).To(Succeed())
	cluster.Kill(1)
	g.Expect(cluster.Client("hasty")).To(And(HaveAcknowledged(3), HaveLost(BeNumerically("==", 2))))
	g.Expect(net.Dial("tcp", cluster.Bootstrap()[0])).Error().To(MatchError(syscall.ECONNREFUSED))
	g.Expect(HaveLost(0).Match(cluster.Client("nobody"))).Error().To(MatchError(ContainSubstring("has not written or read")))
}

func TestLiveASecuredClusterTakesEachMechanismAndNoWrongPassword(t *testing.T) {
	g, cluster := NewWithT(t), start(t, harness.Brokers(1), harness.Secured(scenario.SASLSSL, map[string]string{"app": "secret", "other.2": `a "b" \c`}))
	cluster.Topic("orders")
	ca, err := os.ReadFile(cluster.Credentials().CAFile)
	roots := x509.NewCertPool()
	g.Expect(roots.AppendCertsFromPEM(ca), err).To(BeTrue())
	write := func(id string, login sasl.Mechanism, options ...kgo.Opt) error {
		client := connect(t, cluster, id, append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}), kgo.SASL(login))...)
		if err := client.Ping(t.Context()); err != nil {
			return err
		}
		return client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr()
	}
	other := scram.Auth{User: "other.2", Pass: `a "b" \c`}
	for _, login := range []sasl.Mechanism{plain.Auth{User: other.User, Pass: other.Pass}.AsMechanism(), other.AsSha256Mechanism(), other.AsSha512Mechanism()} {
		g.Expect(write(login.Name(), login)).To(Succeed())
		// After version 0 of the handshake, the tokens have no header.
		g.Expect(write(login.Name(), login, upTo(kmsg.SASLHandshake, 0))).To(Succeed())
		g.Expect(cluster.Client(login.Name()).Figures()).To(And(HaveField("Acknowledged", int64(2)), HaveField("Unjudged", BeEmpty())))
	}
	g.Expect(write("wrong", scram.Auth{User: "app", Pass: "guess"}.AsSha256Mechanism())).To(MatchError(ContainSubstring("SASL_AUTHENTICATION_FAILED")))
}

func TestLiveTransactionsAndGroups(t *testing.T) {
	g, ctx, cluster := NewWithT(t), t.Context(), start(t, harness.Brokers(1))
	orders, pay := cluster.Topic("orders"), cluster.Producer("pay", 1)
	g.Expect(pay.Produce(orders, "a")).To(Equal("ok"))
	g.Expect(orders).To(And(HaveHighWatermark(1), HaveLastStableOffset(0)))
	g.Expect(cluster.State().Transactions).To(ConsistOf(HaveField("State", BeEquivalentTo("Ongoing"))))
	g.Expect(orders.Consume("billing")).To(Equal("ok"))
	g.Expect(orders.Lag("billing")).To(BeEquivalentTo(1))
	g.Expect([]string{pay.Commit(), pay.Abort()}).To(Equal([]string{"ok", "INVALID_TXN_STATE"}))
	g.Expect(orders).To(HaveLastStableOffset(2))

	own := connect(t, cluster, "own", kgo.DefaultProduceTopic("orders"), kgo.TransactionalID("own"))
	for _, commit := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		g.Expect(own.BeginTransaction()).To(Succeed())
		g.Expect(own.ProduceSync(ctx, kgo.StringRecord("b")).FirstErr()).To(Succeed())
		g.Expect(own.EndTransaction(ctx, commit)).To(Succeed())
	}
	g.Expect(cluster.Client("own")).To(And(HaveAcknowledged(1), HaveLost(0), HaveDuplicated(0), HaveTorn(0)))
}

func TestLiveATestsOwnServiceIsHeldAgainstItsCalmStart(t *testing.T) {
	g, cluster := NewWithT(t), start(t, harness.Brokers(1))
	cluster.Topic("in")
	cluster.Topic("out")
	service := connect(t, cluster, "billing", kgo.ConsumeTopics("in"), kgo.DefaultProduceTopic("out"))
	// It drops its next record for each count that is added here.
	var drops atomic.Int64
	go func() {
		for t.Context().Err() == nil {
			service.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) {
				if drops.Load() > 0 {
					drops.Add(-1)
				} else {
					service.Produce(t.Context(), kgo.SliceRecord(r.Value), nil)
				}
			})
		}
	}()
	inputs := cluster.Feed("in", "order {{id}}")
	g.Expect(inputs).To(And(HaveMissing(0), HaveRepeated(0)))
	drops.Add(3)
	cluster.Do("await_work: 10s")
	g.Eventually(drops.Load).Should(BeZero())
	cluster.Do("drain: {within: 2s}")
	g.Expect(inputs).To(And(HaveMissing(3), HaveRepeated(0)))
}
