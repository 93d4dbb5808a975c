//go:build live

package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/cmd/highwater/internal/bisect"
	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/suites"
)

var writeKnownBugs = flag.Bool("known-bugs", false, "write the row of each regression that holds into docs/regressions.md")

// edge returns the last release with a bug, and the next one. For a bug that is not fixed, it returns the first with it, and the one before.
func edge(bug *scenario.Bug) (bad, good scenario.Version) {
	releases := scenario.Releases()
	for i, release := range slices.Backward(releases) {
		if bug.In(release) && i+1 < len(releases) && !bug.In(releases[i+1]) {
			return release, releases[i+1]
		}
	}
	first := slices.IndexFunc(releases, bug.In)
	return releases[first], releases[first-1]
}

func TestLiveEachKnownBugFailsOnItsReleaseAndPassesOnTheNeighbour(t *testing.T) {
	if testing.Short() {
		t.Skip("`make regressions` plays these, on releases that nothing else needs")
	}
	regressions, err := suites.Regressions()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, s := range regressions {
		t.Run(s.Name, func(t *testing.T) {
			g := NewWithT(t)
			bad, good := edge(s.Bug)
			play := func(release scenario.Version) *verdict.Run {
				out := t.TempDir()
				got := highwater(t, "run", s.Name, "--kafka", release.String(), "--runtime", testRuntime, "--out", out)
				g.Expect(got.code).NotTo(Equal(verdict.ExitBadInput), got.stderr)
				return readReport(t, out).Runs[0]
			}
			for range 3 {
				failing := play(bad)
				g.Expect(failing.Outcome).To(BeElementOf(verdict.Failed, verdict.Diverged), failing.Summary)
				t.Log(failing.Summary)
				passing := play(good)
				g.Expect(passing.Outcome).To(Equal(verdict.Passed), passing.Summary)
			}
			if *writeKnownBugs {
				putKnownBug(g, fmt.Sprintf("| [%s](../suites/regressions/%[1]s.yaml) | %s | %s | %s |\n", s.Name, s.Title, bad, good))
			}
		})
	}
}

// putKnownBug adds a row to the table that ends the manual's page, in place of the one for the same scenario.
func putKnownBug(g *WithT, row string) {
	const path, rule = "../../docs/regressions.md", "| Passes on |\n|---|---|---|---|\n"
	page, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	preface, table, _ := strings.Cut(string(page), rule)
	name, _, _ := strings.Cut(row, "]")
	rows := append(slices.DeleteFunc(slices.Collect(strings.Lines(table)), func(old string) bool { return strings.HasPrefix(old, name) }), row)
	slices.Sort(rows)
	g.Expect(os.WriteFile(path, []byte(preface+rule+strings.Join(rows, "")), 0o644)).To(Succeed())
}

func TestLiveBisectFindsTheReleaseThatFixedABugAndTheOneThatBroughtAnother(t *testing.T) {
	if testing.Short() {
		t.Skip("`make regressions` plays these, on releases that nothing else needs")
	}
	for _, c := range []struct{ name, good, bad, lastGood, firstBad string }{
		{"kafka-19851", "4.4", "4.0", "4.2.1", "4.2.0"}, {"kafka-20734", "4.1", "4.4", "4.2.2", "4.3.0"},
	} {
		result := askJSON[bisect.Result](t, "bisect", "", c.name, "--good", c.good, "--bad", c.bad, "--runtime", testRuntime, "--out", t.TempDir())
		NewWithT(t).Expect(result).To(And(HaveField("Outcome", bisect.Found), HaveField("LastGood.String()", c.lastGood), HaveField("FirstBad.String()", c.firstBad)))
	}
}
