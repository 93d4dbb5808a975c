//go:build live

package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/trace"
	"highwater/model/verdict"
)

const loadsOfEveryKind = `
cluster: {brokers: 3, config: {log.cleaner.backoff.ms: 200}}
topics:
  batches: {replicas: [1], config: {compression.type: snappy, message.timestamp.type: LogAppendTime}}
  deleted: {replicas: [1]}
  changelog: {replicas: [1], config: {cleanup.policy: compact, segment.ms: 200, min.cleanable.dirty.ratio: 0.001}}
  failover: {replicas: [3, 1, 2]}
steps:
  - load: {name: blind, topic: batches, count: 50000, rate: max, batch_size: 16384, acks: 0}
  - load: {name: fast, topic: batches, count: 50000, batch_size: 16384, rate: max, group: keeping-up}
  - load: {name: early, topic: deleted, count: 10, acks: 0}
  - load: {name: late, topic: deleted, count: 10}
  - delete_records: {topic: deleted, before: 14}
  - producer: app
  - produce: {producer: app, topic: changelog, key: ada, value: aborted}
  - abort: app
  - wait: 400ms
  - produce: {producer: app, topic: changelog, key: bob, value: kept}
  - commit: app
  - load: {name: safe, topic: failover, rate: 100, retries: 100, idempotent: true, group: readers}
  - load: {name: careless, topic: failover, rate: 100, acks: 0}
  - pause: 3
  - wait: 1s
    expect: {topic: changelog, readable: [kept]}
`

func TestLiveTheFiguresOfLoadsComeFromTheSavedHistory(t *testing.T) {
	g, out, again := NewWithT(t), t.TempDir(), t.TempDir()
	got := highwater(t, "run", "--runtime", testRuntime, "--out", out, fileWith(t, t.TempDir(), "loads.yaml", loadsOfEveryKind))
	g.Expect(got.code).To(Equal(verdict.ExitOK), got.stdout+got.stderr)
	g.Expect(highwater(t, "report", out, "--out", again).code).To(Equal(verdict.ExitOK))
	run := readReport(t, again).Runs[0]
	g.Expect(run.Audit).To(Equal(readReport(t, out).Runs[0].Audit))
	loads := map[string]trace.Load{}
	for _, load := range run.Audit.Loads {
		loads[load.Name] = load
	}
	safe := loads["safe"].Acknowledged
	for name, want := range map[string]trace.Tally{
		"blind": {Acknowledged: 50_000, Readable: 50_000}, "fast": {Acknowledged: 50_000, Readable: 50_000},
		"early": {Acknowledged: 10, Removed: 10}, "late": {Acknowledged: 10, Removed: 4, Readable: 6}, "safe": {Acknowledged: safe, Readable: safe},
	} {
		g.Expect(loads[name].Tally).To(Equal(want), name)
	}
	g.Expect(loads["fast"]).To(And(HaveField("Group.Consumed", int64(50_000)), HaveField("Untapped", false)))
	g.Expect(loads["safe"]).To(And(HaveField("Group.Consumed", safe), HaveField("Retries", BeNumerically(">", 0)), HaveField("Outages", Not(BeEmpty()))))
	g.Expect(run.Violations).To(ConsistOf(And(HaveField("Writer", "load careless"), HaveField("Permitted", true))))
}
