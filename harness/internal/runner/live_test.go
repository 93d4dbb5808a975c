//go:build live

package runner_test

import (
	"context"
	"encoding/json"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

const (
	oneCopy   = "topics: {jobs: {replicas: [1]}}\n"
	twoCopies = "topics: {jobs: {replicas: [1, 2]}}\n"
)

// liveCase is a scenario and the verdict that it must get.
type liveCase struct {
	name, text string
	// kafka is the newest if empty. Short cases also run with -short.
	kafka string
	short bool

	outcome  verdict.Outcome
	complete bool
	// says is a pattern that the run's report must match.
	says string
}

var liveCases = []liveCase{
	{name: "an exit that nobody expects fails with Kafka's error", outcome: verdict.Failed, complete: true, says: "ERROR .*UnsupportedVersionException",
		text: "cluster: {brokers: 2}\n" + twoCopies + `steps: [{roll: {nodes: 1, to: "3.9"}}]`},
	{name: "an exit can be expected", outcome: verdict.Passed, complete: true,
		text: "cluster: {brokers: 2}\n" + twoCopies + `steps: [{roll: {nodes: 1, to: "3.9"}, expect: {result: exited, exited: [1], leader: 2}}]`},
	{name: "a broker with no controller is killed after its grace, and does not join", short: true, outcome: verdict.Passed, complete: true,
		text: "cluster: {brokers: 2}\n" + twoCopies + `steps:
  - {isolate: 2, settle: false}
  - {stop: 2, grace: 1s, expect: {result: killed, exited: []}}
  - {start: 2, expect: {result: not_joined, fenced: [2]}}
  - {heal: all, expect: {isr: [1, 2]}}`},
	{name: "a clean stop is never taken for a crash", kafka: "4.0.0", outcome: verdict.Passed, complete: true,
		text: "cluster: {brokers: 1, controllers: combined}\n" + oneCopy + "steps: [{roll: {nodes: 1}}, {roll: {nodes: 1}}, {roll: {nodes: 1}, expect: {exited: []}}]"},
	{name: "a refused upgrade names the broker in its way", outcome: verdict.Passed, says: "Broker 2 only supports",
		text: "cluster: {brokers: 2, kafka: \"3.9\"}\n" + oneCopy + `steps:
  - kill: 2
  - roll: {nodes: [c1, 1], to: current}
  - {alter: {features: {metadata.version: 22}}, expect: {result: INVALID_UPDATE_VERSION}}`},
	{name: "a step waits until a follower that is too slow is out, and violates audits the load", outcome: verdict.Passed, complete: true,
		text: "cluster: {brokers: 2}\n" + twoCopies + `steps:
  - load: {name: feed, rate: 20, acks: 1}
  - {slow: {from: 2, traffic: replication, latency: 6s}, expect: {isr: [1], violates: []}}`},
	{name: "no leader leaves nothing to measure", outcome: verdict.Failed, says: "nothing to measure",
		text: "cluster: {brokers: 1}\n" + oneCopy + "steps: [{load: {name: feed, count: 20}}, {stop: 1}, {wipe: 1, expect: {load: feed, lost: 0}}]"},
	{name: "an expired record is not lost", outcome: verdict.Passed, says: `"fate":"removed"`, text: `
cluster: {brokers: 1, config: {log.initial.task.delay.ms: 0, log.retention.check.interval.ms: 200}}
topics: {jobs: {replicas: [1], config: {retention.ms: 200}}}
steps: [{produce: {value: old}}, {wait: 2s}, {expect: {readable: [], violates: []}}]`},
	{name: "a group that cannot join gets Kafka's reason", kafka: "3.6", outcome: verdict.Failed, says: "COORDINATOR_NOT_AVAILABLE",
		text: "cluster: {brokers: 2, config: {offsets.topic.replication.factor: 1, min.insync.replicas: 2}}\n" + twoCopies +
			"steps: [{load: {name: feed, count: 5, group: readers}, expect: {load: feed, lost: 0}}]"},
}

func play(t *testing.T, text string, options harness.RunOptions) *verdict.Run {
	g := NewWithT(t)
	s, err := scenario.Parse("case.yaml", []byte(text))
	g.Expect(err).NotTo(HaveOccurred())
	engine, err := harness.Open(t.Context(), harness.Options{Runtime: os.Getenv("HIGHWATER_RUNTIME")})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(engine.Close()).To(Succeed()) })
	run, err := engine.Play(t.Context(), s, options)
	g.Expect(err).NotTo(HaveOccurred())
	return run
}

func TestLiveVerdicts(t *testing.T) {
	for _, c := range liveCases {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && !c.short {
				t.Skip("not in the short sample")
			}
			g, options := NewWithT(t), harness.RunOptions{}
			if c.kafka != "" {
				var err error
				options.Kafka, err = scenario.ParseVersion(c.kafka)
				g.Expect(err).NotTo(HaveOccurred())
			}
			run := play(t, c.text, options)
			g.Expect(run.Outcome).To(Equal(c.outcome), run.Summary)
			g.Expect(run.Complete).To(Equal(c.complete), run.Summary)
			g.Expect(json.Marshal(run)).To(MatchRegexp(c.says), run.Summary)
		})
	}
}

func TestLiveAnOutsideClientsLossIsNotDenied(t *testing.T) {
	if testing.Short() {
		t.Skip("not in the short sample")
	}
	write := func(ctx context.Context, c *harness.Cluster, _ verdict.Step) error {
		if c.Played() != 2 {
			return nil
		}
		client, err := kgo.NewClient(kgo.SeedBrokers(c.Bootstrap()...), kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
		if err != nil {
			return err
		}
		defer client.Close()
		return client.ProduceSync(ctx, &kgo.Record{Topic: "jobs", Value: []byte("theirs")}).FirstErr()
	}
	run := play(t, "cluster: {brokers: 2}\n"+twoCopies+`steps:
  - produce: {value: ours}
  - {cut: {from: 2, to: 1, traffic: replication}, settle: false}
  - {external: another client writes, settle: false}
  - {stop: 1, expect: {leader: 2, readable: [ours], lost: []}}`, harness.RunOptions{AfterStep: write})
	g := NewWithT(t)
	g.Expect(run.Outcome).To(Equal(verdict.Failed), run.Summary)
	g.Expect(run.Summary).To(ContainSubstring(`client "kgo" has lost acknowledged records`))
	g.Expect(run.Clients).To(ConsistOf(And(HaveField("Acknowledged", int64(1)), HaveField("Lost", int64(1)), HaveField("Acks", "1"))))
}
