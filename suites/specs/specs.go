// Package specs turns scenarios into Ginkgo specs, which play them on real Kafka:
//
//	var _ = specs.Describe("testdata/scenarios", specs.Kafka("3.9", "4.4"))
//
// Each scenario and version is an ordered container, which has one cluster. Under `ginkgo -p`, allow two cores for each process.
package specs

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/reports"
	"highwater/suites"
)

// Catalogue stands for the scenarios that come with Highwater, in place of a path.
const Catalogue = ""

// playLimit allows for a first download of Kafka.
const playLimit = 15 * time.Minute

// Describe adds a container for each scenario in a file or a folder, on each version that it applies to.
// It has a spec for each claim, one for the model and one for the run's outcome. Their labels are the
// scenario's name and tags, kafka-VERSION, and claim, model or outcome.
// Bad input, and a choice that leaves nothing to play, is one spec that fails. The result is for `var _ =`.
func Describe(path string, options ...Option) bool {
	var c config
	for _, option := range options {
		option(&c)
	}
	jobs, err := c.jobs(path)
	if err != nil {
		return ginkgo.It(fmt.Sprintf("has scenarios to play in %q", path), ginkgo.Offset(1), func() { ginkgo.Fail(err.Error()) })
	}
	for _, job := range jobs {
		name := fmt.Sprintf("%s on Kafka %s", job.Scenario.Name, job.Kafka)
		if job.ELR != "" {
			name += " with ELR " + job.ELR
		}
		labels := ginkgo.Label(append([]string{job.Scenario.Name, "kafka-" + job.Kafka.String()}, job.Scenario.Tags...)...)
		ginkgo.Describe(name, ginkgo.Offset(1), ginkgo.Ordered, ginkgo.ContinueOnFailure, labels, func() { c.describe(job) })
	}
	return true
}

// jobs returns what to play, in an order that is the same in every parallel process.
func (c config) jobs(path string) ([]harness.Job, error) {
	scenarios, err := suites.Catalogue()
	if path != Catalogue {
		scenarios, err = suites.Find(path)
	}
	if err != nil {
		return nil, err
	}
	versions, err := c.versions()
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"", "on", "off"}, c.run.ELR) {
		return nil, fmt.Errorf("specs.ELR cannot take %q: give on or off", c.run.ELR)
	}
	jobs := slices.DeleteFunc(harness.Matrix(scenarios, versions, []string{c.run.ELR}, 1, c.run), func(job harness.Job) bool {
		return job.Skipped() || c.only != nil && !c.only(job)
	})
	if len(jobs) == 0 {
		return nil, fmt.Errorf("none of the %d scenarios is chosen and applies to Kafka %v: change the options", len(scenarios), versions)
	}
	return jobs, nil
}

func (c config) describe(job harness.Job) {
	var run *verdict.Run
	ginkgo.BeforeAll(func(ctx ginkgo.SpecContext) {
		var err error
		if run, err = c.play(ctx, job); err != nil {
			ginkgo.Fail(err.Error())
		}
		if run.Earlier != "" {
			ginkgo.AddReportEntry("first attempt", run.Earlier)
		}
	}, ginkgo.NodeTimeout(playLimit))

	it := func(text, label string, judge func() finding) {
		ginkgo.It(text, ginkgo.Label(label), func() {
			switch found := judge(); {
			case found.failure != "":
				reports.NewTerminal(ginkgo.GinkgoWriter).Run(run)
				ginkgo.Fail(found.failure)
			case found.unchecked != "":
				ginkgo.Skip(found.unchecked)
			}
		})
	}
	for _, claim := range job.Scenario.Claims {
		it(claimText(claim, job), "claim", func() finding { return judgeClaim(run, claim.ID) })
	}
	it("agrees with the model", "model", func() finding { return judgeModel(run) })
	it("passes", "outcome", func() finding { return judgeOutcome(run, c.allowIncomplete) })
}

// claimText says "refutes" where the scenario records that, so that a green spec never seems to vouch for a false claim.
func claimText(claim scenario.Claim, job harness.Job) string {
	verb := "confirms"
	if claim.Recorded(scenario.Profile{Kafka: job.Kafka, ELR: job.ELR == "on" || job.ELR == "" && job.Kafka.ELRByDefault()}) == scenario.Refuted {
		verb = "refutes"
	}
	return fmt.Sprintf("%s %s: %s", verb, claim.ID, claim.Text)
}

func (c config) play(ctx context.Context, job harness.Job) (*verdict.Run, error) {
	if c.engine.Progress == nil {
		c.engine.Progress = func(text string) { ginkgo.GinkgoWriter.Println(text) }
	}
	engine, err := harness.Open(ctx, c.engine)
	if err != nil {
		return nil, err
	}
	// This also removes the cluster of a spec that timed out or was interrupted.
	ginkgo.DeferCleanup(engine.Close)
	if c.run.Dir != "" {
		job.Dir = filepath.Join(c.run.Dir, "runs", job.ID())
	}
	job.AfterStep = func(_ context.Context, cluster *harness.Cluster, _ verdict.Step) error {
		if !cluster.Done() {
			ginkgo.By(cluster.Scenario().Steps[cluster.Played()].String())
		}
		return nil
	}
	runtime, _ := engine.Runtime()
	ginkgo.By("start the cluster on the " + runtime + " runtime")
	return engine.Play(ctx, job.Scenario, job.RunOptions)
}
