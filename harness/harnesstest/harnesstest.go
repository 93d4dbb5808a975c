// Package harnesstest gives a Go test a real Kafka cluster to break, from package testing or from Ginkgo:
//
//	cluster := harnesstest.Start(GinkgoTB(), harness.Brokers(3))
//	orders := cluster.Topic("orders", harness.Replicas(1, 2, 3), harness.MinISR(2))
//	cluster.Kill(3)
//	Eventually(orders).Should(HaveISR(1, 2))
//
// Every verb returns once the cluster has settled, and fails the test if it cannot be done, so call verbs from the
// test's own goroutine. Bootstrap, State and a Topic's State may be called from any. Package matchers has the Gomega matchers.
package harnesstest

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"highwater/harness"
	"highwater/internal/text"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Cluster is a running Kafka cluster, which is removed when its test ends.
type Cluster struct {
	t       testing.TB
	cluster *harness.Cluster
	// steps lets one verb be played at a time.
	steps sync.Mutex
}

// Start starts a cluster and waits until every broker serves. The first use of a version downloads it.
func Start(t testing.TB, options ...harness.ClusterOption) *Cluster {
	t.Helper()
	var spec harness.ClusterSpec
	for _, option := range options {
		option(&spec)
	}
	s, run, err := plan(spec)
	if err != nil {
		t.Fatalf("harnesstest: %s", withoutPosition(err))
	}
	if spec.Progress == nil {
		spec.Progress = func(line string) { t.Log("harnesstest:", line) }
	}
	// The test's own context ends before its clean-up, which still needs the cluster.
	ctx := context.Background()
	engine, err := harness.Open(ctx, spec.Options)
	if err != nil {
		t.Fatalf("harnesstest: %v", err)
	}
	t.Cleanup(func() {
		if err := engine.Close(); err != nil {
			t.Errorf("harnesstest: %v", err)
		}
	})
	c := &Cluster{t: t}
	if spec.Kafka == "" && spec.NamesVersion() {
		run.Kafka, err = engine.Prepare(ctx, scenario.Version{})
	}
	if err == nil {
		c.cluster, err = engine.Start(ctx, s, run)
	}
	if err == nil {
		t.Cleanup(c.close)
		_, err = c.cluster.CatchUp(ctx)
	}
	if err != nil {
		t.Fatalf("harnesstest: %s", withoutPosition(err))
	}
	return c
}

// plan checks a spec as a scenario file would be.
func plan(spec harness.ClusterSpec) (s *scenario.Scenario, run harness.RunOptions, err error) {
	run.RunCommands, run.Judge = spec.RunCommands, []judge.Option{judge.ExcuseClients()}
	if run.Dir = spec.Dir; spec.Kafka != "" {
		if run.Kafka, err = scenario.ParseVersion(spec.Kafka); err != nil {
			return nil, run, err
		}
	}
	cluster := clusterKeys{Brokers: spec.Brokers, Racks: spec.Racks, Controllers: spec.Controllers, Config: spec.Config, Security: securityKeys(spec.Security)}
	if spec.DefaultTimers {
		cluster.Timers = "default"
	}
	s, err = scenario.Parse("test", []byte(entry("cluster", cluster)))
	return s, run, err
}

func withoutPosition(err error) string {
	if positioned, ok := errors.AsType[*scenario.Error](err); ok {
		return positioned.Message
	}
	return err.Error()
}

// close audits what Produce wrote. Where Kafka and the model disagree, the test is not at fault, so that is only logged.
func (c *Cluster) close() {
	c.steps.Lock()
	defer c.steps.Unlock()
	ctx := context.Background()
	// If this fails, the run's summary says why.
	_, _ = c.cluster.CatchUp(ctx)
	run, err := c.cluster.Close(ctx)
	switch {
	case err != nil:
		c.t.Errorf("harnesstest: %v", err)
	case run.Outcome == verdict.Failed && !c.t.Failed():
		c.t.Errorf("harnesstest: %s", run.Summary)
	default:
		logVerdict(c.t, run)
	}
}

// logVerdict says what was not judged, and what was found about the test's own clients, so that a pass promises no more than it should.
func logVerdict(t testing.TB, run *verdict.Run) {
	if run.Incomplete() {
		t.Log("harnesstest: incomplete:", run.Summary)
	} else {
		t.Log("harnesstest:", run.Summary)
	}
	for _, notice := range run.Notices {
		t.Log("harnesstest:", notice)
	}
	for _, coverage := range run.Coverage {
		said := map[string]bool{}
		for _, gap := range coverage.Gaps {
			if !said[gap.Reason] {
				t.Logf("harnesstest: the %s checker has a gap from step %d: %s", coverage.Checker, gap.Step, gap.Reason)
			}
			said[gap.Reason] = true
		}
	}
	for _, v := range run.Violations {
		t.Logf("harnesstest: %s was broken for %s of %s: %s", v.Guarantee, text.Count(v.Records, "record"), v.Writer, v.Why)
	}
	for _, finding := range cmp.Or(run.Inputs, &verdict.Inputs{}).Findings {
		t.Logf("harnesstest: %s: %s %s", finding.Kind, finding.Cause, finding.Cure)
	}
	for _, client := range run.Clients {
		for _, finding := range client.Findings {
			t.Logf("harnesstest: %s: %s %s", client.Title(), finding.Cause, finding.Cure)
		}
	}
}

// Bootstrap returns each broker's address. Any Kafka client can use them; faults apply to them, and they outlast restarts.
func (c *Cluster) Bootstrap() []string { return c.cluster.Bootstrap() }

// Credentials returns the files that a client needs on a cluster that is Secured.
func (c *Cluster) Credentials() harness.Credentials { return c.cluster.Credentials() }

// State returns the nodes, link faults and partitions as they are now.
func (c *Cluster) State() *verdict.Picture { return c.cluster.Glance(context.Background()) }

// Do plays one step, written as in a scenario file, such as "slow: {from: 3, to: 1, latency: 200ms}".
// The test fails if an expectation of the step does, or if Kafka refuses an admin verb.
func (c *Cluster) Do(step string) verdict.Step {
	c.t.Helper()
	c.steps.Lock()
	defer c.steps.Unlock()
	judged, err := c.cluster.Improvise(context.Background(), step)
	if err != nil {
		c.t.Fatalf("harnesstest: %s: %v", step, err)
	}
	for _, check := range judged.Checks {
		if check.Fails || check.Status == verdict.Unchecked || check.Status == verdict.Unmeasured {
			c.t.Fatalf("harnesstest: %s: expected %s to be %s, but observed %s",
				judged.Text, strings.TrimSpace(check.Subject+" "+check.Key), check.Expected, cmp.Or(check.Observed, "nothing"))
		}
	}
	return judged
}
