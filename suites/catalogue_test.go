package suites_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
	"highwater/suites"
)

func TestTheModelAgreesWithTheCatalogueOnEveryVersion(t *testing.T) {
	catalogue, err := suites.Catalogue()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, s := range catalogue {
		t.Run(s.Name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(s.Name).To(Equal(s.File))
			// Only Kafka can count log lines or a load's records, choose the active controller, or say when it cleans a log.
			allowed := []verdict.Outcome{verdict.Passed, verdict.Skipped}
			if strings.Contains(s.Source, "log: {") || strings.Contains(s.Source, "active: ") ||
				slices.ContainsFunc(s.Tags, func(tag string) bool { return tag == "load" || tag == "retention" || tag == "compaction" }) {
				allowed = append(allowed, verdict.NotModelled)
			}
			for _, version := range scenario.KnownVersions() {
				for _, elr := range []string{"off", "on"} {
					run, err := judge.Predict(s, trace.Setup{Kafka: version, ELRFlag: elr})
					g.Expect(err).NotTo(HaveOccurred())
					g.Expect(run.Outcome).To(BeElementOf(allowed), "%s: %s", run.ID, run.Summary)
					g.Expect(run.Steps).NotTo(ContainElement(HaveField("Agreement", verdict.Unmodelled)), run.ID)
				}
			}
		})
	}
}

func TestFindTakesFilesFoldersAndNames(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
		return path
	}
	first := write("mine/first.yaml", "cluster: {brokers: 1}")
	write("mine/deeper/second.YML", "cluster: {brokers: 2}")
	write("mine/.hidden/broken.yaml", "{")
	write("mine/notes.txt", "{")

	found, err := suites.Find(filepath.Join(dir, "mine"), first, "Live-Min-ISR")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(found).To(HaveExactElements(HaveField("Name", "second"), HaveField("Name", "first"), HaveField("Name", "live-min-isr")))

	_, err = suites.Find(first, write("other/first.yaml", "cluster: {brokers: 3}"))
	g.Expect(err).To(MatchError(ContainSubstring("the name first is also that of " + first)))
	_, err = suites.Find(write("a b.yaml", "name: a b\ncluster: {brokers: 1}"), write("a_b.yaml", "cluster: {brokers: 1}"))
	g.Expect(err).To(MatchError(ContainSubstring("its results would replace those of")))
	_, err = suites.Find("live_min_isr.yaml")
	g.Expect(err).To(MatchError(ContainSubstring("did you mean live-min-isr?")))
	_, err = suites.Find("no-such-thing")
	g.Expect(err).To(MatchError(ContainSubstring("`highwater list`")))
	_, err = suites.Find(t.TempDir())
	g.Expect(err).To(MatchError(ContainSubstring("has no .yaml or .yml file")))
}

func TestEachRegressionNamesItsBugAndStaysOutOfTheCatalogue(t *testing.T) {
	g := NewWithT(t)
	regressions, err := suites.Regressions()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(regressions).NotTo(BeEmpty())
	for _, s := range regressions {
		g.Expect(s).To(And(HaveField("Bug.Ticket", strings.ToUpper(s.File)), HaveField("Tags", ContainElement("regressions"))))
		g.Expect(slices.ContainsFunc(scenario.Releases(), s.Bug.In)).To(BeTrue(), s.Name)
		g.Expect(suites.Find(s.Name)).To(HaveLen(1))
		g.Expect(suites.Catalogue()).NotTo(ContainElement(HaveField("Name", s.Name)))
	}
}
