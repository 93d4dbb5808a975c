package harness

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func TestMissingNamesEachShardAndRunThatIsNotThere(t *testing.T) {
	g, root := NewWithT(t), t.TempDir()
	jobs := Matrix([]*scenario.Scenario{{Name: "a"}, {Name: "b"}}, []scenario.Version{scenario.NewestVersion()}, []string{""}, 1, RunOptions{})
	var runs []*verdict.Run
	for _, job := range jobs {
		runs = append(runs, &verdict.Run{ID: job.ID()})
	}
	// The third shard has no run to play.
	for i, name := range []string{"one", "two", "three"} {
		results, err := OpenResults(filepath.Join(root, name))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(results.Begin(newPlan(jobs, i+1, 3))).To(Succeed())
		results.Close()
	}
	plans, err := FindPlans(root)
	g.Expect(plans, err).To(HaveLen(3))
	one, three, two := plans[0], plans[1], plans[2]

	g.Expect(Missing(plans, runs)).To(BeEmpty())
	g.Expect(Missing([]string{one, three}, runs[:1])).To(ConsistOf(HavePrefix("Shard 2/3 is missing")))
	g.Expect(Missing([]string{one, two}, runs)).To(ConsistOf(HavePrefix("Shard 3/3 is missing")))
	g.Expect(Missing(plans, runs[:1])).To(ConsistOf(HaveSuffix("two (shard 2/3) lacks 1 of its 1 run: " + runs[1].ID + ".")))

	other, err := OpenResults(filepath.Dir(two))
	g.Expect(err).NotTo(HaveOccurred())
	defer other.Close()
	g.Expect(other.Begin(newPlan(jobs[:1], 2, 3))).To(Succeed())
	g.Expect(Missing(plans, runs)).To(ContainElement(HavePrefix("Shard 2/3 is missing")), "a shard of another batch does not stand in")
	g.Expect(os.WriteFile(two, []byte("{"), 0o644)).To(Succeed())
	g.Expect(Missing(plans, runs)).To(ContainElement(ContainSubstring("is corrupt")))
}

func TestResumeKeepsOnlyWhatTheSameBuildPlayedOnTheSameKafka(t *testing.T) {
	g := NewWithT(t)
	const path = "../model/judge/testdata/traces/live-min-isr-4.4.0.trace.json.gz"
	saved, err := JudgeSaved(path)
	g.Expect(err).NotTo(HaveOccurred())
	own := version
	t.Cleanup(func() { version = own })
	version = saved.Setup.Highwater

	job := Job{saved.Source, RunOptions{Kafka: saved.Kafka}}
	planWith := func(build, runtime, kafka string) *Plan {
		plan := newPlan([]Job{job}, 1, 1)
		plan.saved.Build, plan.saved.Runtime, plan.saved.Kafka[job.ID()] = build, runtime, kafka
		return plan
	}
	results, err := OpenResults(t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	defer results.Close()
	same := planWith("a", "docker", "Maven")
	g.Expect(results.Begin(same)).To(Succeed())
	g.Expect(os.MkdirAll(results.Dir(job.ID()), 0o755)).To(Succeed())
	g.Expect(saved.Trace.WriteFile(filepath.Join(results.Dir(job.ID()), trace.FileName))).To(Succeed())

	kept, stale := results.Resume(same)
	g.Expect(kept).To(HaveKey(job.ID()))
	g.Expect(stale).To(BeEmpty())
	replays := func(plan *Plan, why string) {
		kept, stale := results.Resume(plan)
		g.Expect(kept).To(BeEmpty(), why)
		g.Expect(stale).To(HaveKeyWithValue(job.ID(), ContainSubstring(why)))
	}
	replays(planWith("b", "docker", "Maven"), "another build")
	replays(planWith("a", "process", "Maven"), "on the docker runtime")
	replays(planWith("a", "docker", "image mirror/kafka"), "from Maven, not from image mirror/kafka")
	g.Expect(results.Clear(job.ID())).To(Succeed())
	replays(same, "another build")
	version = "v99"
	replays(same, "not by v99")
}
