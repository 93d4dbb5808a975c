//go:build live

package suites_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
	"highwater/suites"
)

// The environment chooses what is played; docs/testing.md lists the variables.
var (
	runtimeName = os.Getenv("HIGHWATER_RUNTIME")
	outDir      = cmp.Or(os.Getenv("HIGHWATER_OUT"), filepath.Join("..", "out", "suites"))
	// olderKafka is the 3.x on which the scenarios that differ by version are played too.
	olderKafka = scenario.Version{Major: 3, Minor: 9, Patch: 2}
)

var engine *harness.Engine

func TestLiveScenarios(t *testing.T) {
	RegisterFailHandler(Fail)
	config, reporting := GinkgoConfiguration()
	config.FailOnEmpty = true
	RunSpecs(t, "scenarios on real Kafka", config, reporting)
}

// jobs returns what to play, in an order that is the same in every parallel process.
func jobs() ([]harness.Job, error) {
	scenarios, err := suites.Catalogue()
	if names := filepath.SplitList(os.Getenv("HIGHWATER_SCENARIOS")); len(names) > 0 {
		scenarios, err = suites.Find(names...)
	}
	if err != nil {
		return nil, err
	}
	if tags := os.Getenv("HIGHWATER_TAGS"); tags != "" {
		scenarios = slices.DeleteFunc(scenarios, func(s *scenario.Scenario) bool {
			return !slices.ContainsFunc(strings.Split(tags, ","), func(tag string) bool { return slices.Contains(s.Tags, tag) })
		})
	}
	matrix := func(scenarios []*scenario.Scenario, versions ...scenario.Version) []harness.Job {
		return harness.Matrix(scenarios, versions, []string{os.Getenv("HIGHWATER_ELR")}, 1, harness.RunOptions{RunCommands: os.Getenv("HIGHWATER_COMMANDS") == "yes"})
	}
	if os.Getenv("HIGHWATER_KAFKA") == "" {
		differing := slices.DeleteFunc(slices.Clone(scenarios), func(s *scenario.Scenario) bool {
			return !slices.Contains(s.Tags, "versions") || !s.Cluster.Kafka.IsZero()
		})
		return append(matrix(scenarios, scenario.NewestVersion()), matrix(differing, olderKafka)...), nil
	}
	var versions []scenario.Version
	for text := range strings.SplitSeq(os.Getenv("HIGHWATER_KAFKA"), ",") {
		version, err := scenario.ParseVersion(text)
		if err != nil {
			return nil, fmt.Errorf("HIGHWATER_KAFKA: %w", err)
		}
		versions = append(versions, version)
	}
	return matrix(scenarios, versions...), nil
}

var _ = BeforeSuite(func(ctx SpecContext) {
	var err error
	engine, err = harness.Open(ctx, harness.Options{Runtime: runtimeName, Progress: func(text string) { GinkgoWriter.Println(text) }})
	Expect(err).NotTo(HaveOccurred())
	// This also removes the cluster of a spec that timed out or was interrupted.
	DeferCleanup(engine.Close)
	name, reason := engine.Runtime()
	fmt.Printf("Runtime: %s. %s\n", name, reason)
}, NodeTimeout(time.Minute))

var _ = Describe("scenario", func() {
	all, err := jobs()
	if err != nil {
		It("can be read", func() { Expect(err).NotTo(HaveOccurred()) })
	}
	for _, job := range slices.DeleteFunc(all, harness.Job.Skipped) {
		labels := Label(append([]string{job.Scenario.Name, "kafka-" + job.Kafka.String()}, job.Scenario.Tags...)...)
		// The timeout allows for a first download.
		It(fmt.Sprintf("%s on Kafka %s", job.Scenario.Name, job.Kafka), labels, func(ctx SpecContext) {
			job.Dir = filepath.Join(outDir, "runs", job.ID())
			job.AfterStep = func(_ context.Context, cluster *harness.Cluster, _ verdict.Step) error {
				if !cluster.Done() {
					By(cluster.Scenario().Steps[cluster.Played()].String())
				}
				return nil
			}
			By("start the cluster")
			run, err := engine.Play(ctx, job.Scenario, job.RunOptions)
			Expect(err).NotTo(HaveOccurred())
			if run.Earlier != "" {
				AddReportEntry("first attempt", run.Earlier)
			}
			reports.NewTerminal(GinkgoWriter).Run(run)
			Expect(run.Outcome).To(Equal(verdict.Passed), run.Summary)
			if run.Incomplete() {
				Fail("the run is incomplete:\n" + gaps(run))
			}
		}, SpecTimeout(15*time.Minute))
	}
})

// gaps lists what the checkers did not judge.
func gaps(run *verdict.Run) string {
	var lines strings.Builder
	for _, coverage := range run.Coverage {
		for _, gap := range coverage.Gaps {
			where := "the cluster"
			if gap.Partition.Topic != "" {
				where = gap.Partition.String()
			}
			fmt.Fprintf(&lines, "%s, steps %d to %d, %s: %s\n", coverage.Checker, gap.Step, gap.Through, where, gap.Reason)
		}
	}
	return lines.String()
}
