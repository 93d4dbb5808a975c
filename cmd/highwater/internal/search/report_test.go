package search

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/explore"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

func TestASearchReplacesEarlierFindingsButNeverItsOwnInput(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	found, stale := filepath.Join(dir, "found.yaml"), filepath.Join(dir, "found-2.yaml")
	g.Expect(os.WriteFile(stale, nil, 0o644)).To(Succeed())
	s, err := scenario.Parse("one.yaml", []byte("topics: {orders: {replicas: [1]}}"))
	g.Expect(err).NotTo(HaveOccurred())
	question := Question{Scenario: s, Goal: explore.Unavailable, Profiles: []scenario.Profile{{Kafka: scenario.NewestVersion()}}, Dir: dir}
	question.Bounds = explore.DefaultOptions()
	report, err := question.Answer(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.Save()).To(Succeed())
	g.Expect(scenario.ReadFile(found)).To(HaveField("Name", "found-unavailable"))
	g.Expect(stale).NotTo(BeAnExistingFile())
	g.Expect(CheckNotAFinding(found, dir)).To(MatchError(ContainSubstring("which it reads")))
	g.Expect(report.ExitCode(nil)).To(Equal(verdict.ExitFailed))
	g.Expect(report.ExitCode([]*verdict.Run{{Outcome: verdict.Diverged}})).To(Equal(verdict.ExitDiverged))
}
