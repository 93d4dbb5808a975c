//go:build live

package main

import (
	"cmp"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/verdict"
)

const (
	plainTopics = `
  drill: {partitions: 3, replication_factor: 2}
  copies: {replication_factor: 2}`
	// The sarama copier has one producer for all that it reads, so it can read one partition only.
	onePartition = `
  drill: {replication_factor: 2}
  copies: {replication_factor: 2}`
	compactedTopics = `
  drill:
    partitions: 3
    replication_factor: 2
    config: {cleanup.policy: compact, segment.ms: 500, min.cleanable.dirty.ratio: 0.01, delete.retention.ms: 3000}`
	feed = `
  - load: {name: feed, topic: drill, rate: 200, transactional: true}`
)

// TestHealthyWorkloadsHaveNoFinding is the mended twin of every drill that fails: real libraries, used well, with no fault.
// It is no TestLive, since it takes a minute for each. `make healthy` runs it.
func TestHealthyWorkloadsHaveNoFinding(t *testing.T) {
	for _, w := range []struct{ library, tool, program, argument, topics, feed string }{
		{"librdkafka", "python3", "healthy", "busy-commits", plainTopics, ""},
		{"librdkafka", "python3", "healthy", "mixed-group", plainTopics, ""},
		{"librdkafka", "python3", "healthy", "compacted-transactions", compactedTopics, ""},
		{"librdkafka", "python3", "healthy", "compacted-updates", compactedTopics, ""},
		{"java", "mvn", "copier", "", plainTopics, feed},
		{"streams", "mvn", "copier", "", plainTopics, feed},
		{"franz-go", "go", "copier", "", plainTopics, feed},
		{"sarama", "go", "copier", "", onePartition, feed},
		{"kafkajs", "npm", "copier", "", plainTopics, feed},
		{"kafka-python", "python3", "copier", "", plainTopics, feed},
	} {
		t.Run(cmp.Or(w.argument, w.library), func(t *testing.T) {
			g, out := NewWithT(t), t.TempDir()
			command := install(t, w.library, w.tool, w.program) + " " + w.argument
			// The topics of the Streams application have three replicas.
			brokers := cmp.Or(map[string]int{"streams": 3}[w.library], 2)
			path := fileWith(t, t.TempDir(), "healthy.yaml", fmt.Sprintf(`
cluster: {brokers: %d, timers: default, config: {log.cleaner.backoff.ms: 500, group.initial.rebalance.delay.ms: 0, offsets.topic.num.partitions: 2}}
topics: %s
steps: %s
  - app: {name: healthy, run: %q}
  - wait: 60s
  - app: {stop: healthy}
    expect: {client: healthy, acknowledged: {min: 100}, lost: 0, duplicated: 0, reordered: 0}
`, brokers, w.topics, w.feed, command))
			got := highwater(t, "run", "--yes", "--strict", "--runtime", testRuntime, "--out", out, path)
			g.Expect(got.code).To(Equal(verdict.ExitOK), got.stdout+got.stderr)
			run := readReport(t, out).Runs[0]
			client := run.Clients[0]
			t.Logf("%s: acknowledged %d, removed %d, fetched %d, transactions %+v", client.Library, client.Acknowledged, client.Removed, client.Consumed, client.Transactions)
			g.Expect(run.Violations).To(BeEmpty(), got.stdout)
			g.Expect(client.Findings).To(BeEmpty(), got.stdout)
			g.Expect(client.Consumed).To(BeNumerically(">", 100))
			if w.topics == compactedTopics {
				g.Expect(client.Removed).To(BeNumerically(">", 0), "the cleaner has done its work")
			}
		})
	}
}
