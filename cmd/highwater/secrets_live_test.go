//go:build live

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/trace"
	"highwater/model/verdict"
)

var runFiles = slices.Concat(reportFiles, []string{trace.FileName, "node-1.log"})

// playWithSecrets plays a command into a new folder, which must have a run's files and some more, and no secret.
func playWithSecrets(t *testing.T, code int, files []string, command string, args ...string) (out string) {
	t.Helper()
	_, err := exec.LookPath("kcat")
	needs(t, "kcat", err)
	t.Setenv("MY_SECRET", canary+"-inherited")
	out = t.TempDir()
	got := highwater(t, slices.Concat([]string{command, "--yes", "--runtime", testRuntime, "--out", out}, args)...)
	expectNoSecret(t, got, code, out, slices.Concat(runFiles, files)...)
	return out
}

func savedFile(g *WithT, out, name string) string {
	paths, _ := filepath.Glob(filepath.Join(out, "runs", "*", name))
	g.Expect(paths).To(HaveLen(1))
	data, err := os.ReadFile(paths[0])
	g.Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func TestLiveARunKeepsNoSecretAndLittleOfAFlood(t *testing.T) {
	g, given := NewWithT(t), fileWith(t, t.TempDir(), "apps.yaml", appsWithSecrets)
	out := playWithSecrets(t, verdict.ExitFailed, nil, "run", given)
	g.Expect(savedFile(g, out, "app-writer.log")).To(HavePrefix("(secret:ANY) orders 1\n"))
	kept := savedFile(g, out, "app-flood.log")
	g.Expect(len(kept)).To(BeNumerically("<", 3<<20))
	g.Expect(kept).To(And(HavePrefix("first\n"), ContainSubstring(" bytes left out]\n"), HaveSuffix("\nlast\n")))

	run, again := readReport(t, out).Runs[0], t.TempDir()
	g.Expect(run.Steps[1].Checks).To(HaveEach(HaveField("Status", verdict.Held)))
	g.Expect(run.Steps[3].Checks).To(ConsistOf(And(HaveField("Status", verdict.Missed), HaveField("Line", 20))))
	expectNoSecret(t, highwater(t, "report", out, "--out", again), verdict.ExitFailed, again, reportFiles...)
	g.Expect(readReport(t, again).Runs[0].Summary).To(Equal(run.Summary))
}

func TestLiveADrillKeepsNoSecretAndItsReplayTakesThemFromTheEnvironment(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	program := fileWith(t, dir, "program", `echo "$1" | tee `+filepath.Join(dir, "given")+"; exit 1")
	out := playWithSecrets(t, verdict.ExitNothingShown, []string{"drill.yaml", "app-app.log"},
		"drill", "--setup", fileWith(t, dir, "setup.yaml", securedCluster), "--", "sh", program, "--token=zq7x-it's one")
	replay := filepath.Join(out, "drill.yaml")
	got := highwater(t, "run", replay, "--yes", "--runtime", testRuntime, "--out", t.TempDir())
	g.Expect(got.code).To(Equal(verdict.ExitBadInput))
	g.Expect(got.stderr).To(ContainSubstring("set APP_PASSWORD, SSL_KEY_PASSWORD, TOKEN\n"))
	if testing.Short() {
		return
	}
	for _, name := range []string{"APP_PASSWORD", "SSL_KEY_PASSWORD", "TOKEN"} {
		t.Setenv(name, "zq7x-'other' $one")
	}
	playWithSecrets(t, verdict.ExitFailed, []string{"app-app.log"}, "run", replay)
	g.Expect(os.ReadFile(filepath.Join(dir, "given"))).To(BeEquivalentTo("--token=zq7x-'other' $one\n"))
}

func TestLiveARehearsalKeepsNoSecret(t *testing.T) {
	for name, args := range map[string][]string{
		"runbook": {fileWith(t, t.TempDir(), "book.md", runbookWithSecrets)},
		"page":    append(pageFlags(t), fileWith(t, t.TempDir(), "page.md", pageWithSecrets)),
	} {
		t.Run(name, func(t *testing.T) {
			out := playWithSecrets(t, verdict.ExitFailed, []string{"rehearsal.txt"}, "rehearse", args...)
			NewWithT(t).Expect(os.ReadFile(filepath.Join(out, "rehearsal.json"))).To(ContainSubstring(`"output": "(secret:PW)SCRAM`))
		})
	}
}

func TestLiveAPracticeClusterKeepsNoSecret(t *testing.T) {
	t.Setenv("MY_SECRET", canary+"-inherited")
	out := t.TempDir()
	p := bringUp(t, fileWith(t, t.TempDir(), "cluster.yaml", securedCluster), "--runtime", testRuntime, "--out", out)
	printed := p.command(0, "do", "app", "pay", "--wait", "--env", "ANY=zq7x-variable", "--run", "echo $ANY $MY_SECRET --token=zq7x-flag") +
		p.command(0, "do", "alter", "--cluster", "vendor.secret=zq7x-altered") +
		p.command(0, "status") + p.command(0, "status", "--json") + p.command(0, "down")
	expectNoSecret(t, outcome{stdout: printed}, 0, out, slices.Concat(runFiles, []string{"practice.yaml", recordedName, "app-pay.log"})...)
}

func TestLiveACampaignKeepsNoSecret(t *testing.T) {
	if testing.Short() {
		t.Skip("a campaign reads no file, so only the environment has a secret")
	}
	t.Setenv("MY_SECRET", canary+"-inherited")
	out := t.TempDir()
	got := highwater(t, "explore", "--real", "--seed", "1", "--steps", "2", "--runtime", testRuntime, "--out", out)
	expectNoSecret(t, got, verdict.ExitOK, out, "campaign.json", trace.FileName)
}
