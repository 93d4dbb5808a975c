//go:build live

package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/verdict"
	"highwater/suites"
)

var (
	twinRounds = flag.Int("twin-rounds", 1, "how many times to play each twin")
	keepTwins  = flag.Bool("keep-twins", false, "save again the traces that the judge's tests have")
)

const pageTwins = "../../suites/runbooks/twins"

// failsHere marks the line at which a wrong page fails, with the kinds of harm that it does, or else words of its block's failure.
var failsHere = regexp.MustCompile(`# fails: (.*)`)

func TestLiveEachWrongPageFailsForItsOwnReasonAndItsMendedCopyPasses(t *testing.T) {
	entries, err := os.ReadDir(pageTwins)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for round := range *twinRounds {
		for _, entry := range entries {
			if testing.Short() && !slices.Contains([]string{"disks-replaced-without-waiting", "offsets-reset-to-latest"}, entry.Name()) {
				continue
			}
			dir := filepath.Join(pageTwins, entry.Name())
			t.Run(fmt.Sprintf("%s/wrong/%d", entry.Name(), round+1), func(t *testing.T) {
				folder, stem := failsAsMarked(t, dir), "../../model/internal/check/harm/testdata/"+entry.Name()
				if _, err := os.Stat(stem + ".trace.json.gz"); err == nil && *keepTwins && round == 0 {
					keepTrace(t, folder, stem)
				}
			})
			t.Run(fmt.Sprintf("%s/mended/%d", entry.Name(), round+1), func(t *testing.T) {
				rehearsed(t, filepath.Join(dir, "mended.md"), verdict.ExitOK, "--setup", filepath.Join(dir, "setup.yaml"))
			})
		}
	}
}

func failsAsMarked(t *testing.T, dir string) (saved string) {
	g, path := NewWithT(t), filepath.Join(dir, "wrong.md")
	page, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	out := t.TempDir()
	report, run := rehearsedIn(t, out, path, verdict.ExitFailed, "--setup", filepath.Join(dir, "setup.yaml"))
	var marked, found []string
	for i, line := range strings.Split(string(page), "\n") {
		mark := failsHere.FindStringSubmatch(line)
		if mark == nil {
			continue
		}
		for reason := range strings.SplitSeq(mark[1], ", ") {
			if slices.Contains(scenario.HarmKinds(), scenario.HarmKind(reason)) {
				marked = append(marked, fmt.Sprintf("%s at line %d", reason, i+1))
			} else {
				g.Expect(report.Summary).To(And(ContainSubstring("wrong.md:%d: ", i+1), ContainSubstring(reason)))
			}
		}
	}
	g.Expect(failsHere.Match(page)).To(BeTrue(), "the page says where it fails")
	for _, harm := range report.Harm {
		if each := fmt.Sprintf("%s at line %d", harm.Kind, harm.Line); !harm.Allowed && !slices.Contains(found, each) {
			found = append(found, each)
		}
	}
	g.Expect(found).To(ConsistOf(marked))
	return filepath.Join(out, "runs", run.ID)
}

var waits = regexp.MustCompile(`(?m)^ *(watch|while|until|kubectl wait) .*\n`)

func TestLiveEachShippedPageFailsWithoutItsWaits(t *testing.T) {
	for _, name := range suites.RunbookNames() {
		setup, isPage := suites.RunbookSetup(name)
		if !isPage || testing.Short() {
			continue
		}
		t.Run(name, func(t *testing.T) {
			page, _ := suites.Runbook(name)
			dir := t.TempDir()
			hasty := fileWith(t, dir, name+".md", string(waits.ReplaceAll(page, nil)))
			rehearsed(t, hasty, verdict.ExitFailed, "--setup", fileWith(t, dir, "setup.yaml", string(setup)))
		})
	}
}
