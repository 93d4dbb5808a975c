package harness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness"
	"highwater/model/scenario"
)

func TestShardsAreEvenWholeAndIndependentOfOrder(t *testing.T) {
	g := NewWithT(t)
	var scenarios []*scenario.Scenario
	for i := range 7 {
		scenarios = append(scenarios, &scenario.Scenario{Name: fmt.Sprint("s", i)})
	}
	// With ELR on, the four 3.x versions are skipped.
	jobs := harness.Matrix(scenarios, scenario.KnownVersions(), []string{"off", "on"}, 1, harness.RunOptions{})
	reversed := slices.Clone(jobs)
	slices.Reverse(reversed)
	ids := func(jobs []harness.Job) (ids []string) {
		for _, job := range jobs {
			ids = append(ids, job.ID())
		}
		return ids
	}
	var all []string
	for index := 1; index <= 4; index++ {
		shard := harness.Shard(jobs, index, 4)
		g.Expect(ids(harness.Shard(reversed, index, 4))).To(ConsistOf(ids(shard)))
		all = append(all, ids(shard)...)
		g.Expect(len(slices.DeleteFunc(shard, harness.Job.Skipped))).To(BeElementOf(24, 25))
	}
	g.Expect(all).To(ConsistOf(ids(jobs)))
}

func TestResultsReplaceOnlyWhatHighwaterWrote(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	ours := []string{"runs/a/trace.json", "runs/a/node-1.log", "runs/a/attempt-1/first-trace.json", "runs/b/trace.json"}
	theirs := []string{"notes.txt", "runs/b/notes.txt", "runs/kept/trace.json", "runs/mine.txt"}
	for _, name := range slices.Concat(ours, theirs) {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), nil, 0o644)).To(Succeed())
	}
	results, err := harness.OpenResults(dir)
	g.Expect(err).NotTo(HaveOccurred())
	defer results.Close()
	_, err = harness.OpenResults(dir)
	g.Expect(err).To(MatchError(ContainSubstring("another Highwater")))

	g.Expect(results.Clear("kept")).To(Succeed())
	for _, name := range theirs {
		g.Expect(filepath.Join(dir, name)).To(BeARegularFile())
	}
	g.Expect(filepath.Join(dir, "runs/a")).NotTo(BeAnExistingFile())
	g.Expect(filepath.Join(dir, "runs/b/trace.json")).NotTo(BeAnExistingFile())
}
