//go:build live

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/verdict"
)

// service is a program under suites/clients that has one bug, or none, and a mended copy.
type service struct {
	name, library string
	// kind and cause are those of a finding that the wrong one must get. With no kind, it must stall, and with no cause either it is never wrong.
	kind  verdict.AnomalyKind
	cause string
	// seen is what the mended one shows at worst, and flags are its drill's.
	seen  verdict.Delivery
	flags []string
	// outputs is how many an input gives, unless it is cancelled.
	outputs int
}

// The drill runs these as it drains. They keep what an outside reader finds, and print no id but those of a database.
const (
	kcatAll   = `kcat -b "$BOOTSTRAP" -C -e -q -X isolation.level=read_committed -X fetch.wait.max.ms=10 -t `
	readTopic = kcatAll + `out >outputs && ` + kcatAll + `in >inputs`
	readStore = kcatAll + `in >inputs && ` +
		`python3 -c 'import sqlite3; print(*sqlite3.connect("store.db").execute("select * from orders"), sep="\n")' >outputs && cat outputs`
)

var (
	toTopic = []string{"--feed", "in", "--topic", "out", "--results", readTopic}
	toStore = []string{"--feed", "in", "--results", readStore}
	driven  = []string{"--drive", `curl -fsS --unix-socket gateway "http://localhost/$ID" && echo "$ID" >>inputs`,
		"--topic", "out", "--results", kcatAll + "out >outputs"}
)

var services = []service{
	{"auto_commit", "librdkafka", verdict.Missing, "committed before the work was done, and lost in the crash", verdict.AtLeastOnce, toTopic, 1},
	{"starts_at_end", "librdkafka", verdict.Missing, "went on from a later offset", verdict.AtLeastOnce, toTopic, 1},
	{"commit_before_store", "librdkafka", verdict.Missing, "committed before the work was done, and lost in the crash", verdict.ExactlyOnce, toStore, 1},
	{"insert_twice", "librdkafka", verdict.Repeated, "before the crash, and again after it", verdict.ExactlyOnce, toStore, 1},
	{"confirms_early", "librdkafka", verdict.Missing, "accepted while only in memory", verdict.ExactlyOnce, driven, 1},
	{"thread_dies", "librdkafka", "", "stalled", verdict.AtLeastOnce, toTopic, 1},
	{"leader_ack", "franz-go", verdict.Missing, "written with acks=1", verdict.AtLeastOnce, toTopic, 1},
	{"ignores_errors", "franz-go", verdict.Missing, "given up on", verdict.AtLeastOnce, toTopic, 1},
	{"drops_when_full", "franz-go", verdict.Missing, "dropped inside the app", verdict.AtLeastOnce, toTopic, 1},
	{"no_flush", "franz-go", verdict.Missing, "lost in the stop", verdict.AtLeastOnce, toTopic, 1},
	{"resends", "franz-go", verdict.Repeated, "after a write that had been stored seemed to fail", verdict.ExactlyOnce, driven, 1},
	{"offsets_outside", "java", verdict.Repeated, "before the crash, and again after it", verdict.ExactlyOnce, toTopic, 1},
	{"no_rewind", "java", verdict.Missing, "a transaction that was aborted", verdict.ExactlyOnce, toTopic, 1},
	{"zombie", "java", verdict.Repeated, "by two instances", verdict.ExactlyOnce, append([]string{"--instances", "2"}, toTopic...), 1},
	{"filter", "franz-go", "", "", verdict.ExactlyOnce, append([]string{"--feed", "in=orders.jsonl"}, toTopic[2:]...), 1},
	{"fan_out", "franz-go", "", "", verdict.ExactlyOnce, toTopic, 3},
	{"batches", "franz-go", "", "", verdict.ExactlyOnce, toTopic, 1},
}

func TestLiveEachWrongServiceFailsForItsOwnReasonAndItsMendedCopyPasses(t *testing.T) {
	if testing.Short() {
		t.Skip("not in the short sample, where the manual's example is the wrong service")
	}
	_, err := exec.LookPath("kcat")
	needs(t, "kcat", err)
	for round := range *twinRounds {
		for _, s := range services {
			if s.cause != "" {
				t.Run(fmt.Sprintf("%s/wrong/%d", s.name, round+1), s.fails)
			}
			t.Run(fmt.Sprintf("%s/mended/%d", s.name, round+1), s.passes)
		}
	}
}

func (s service) fails(t *testing.T) {
	g := NewWithT(t)
	run, printed := s.drill(t, "wrong", verdict.ExitFailed)
	if s.kind == "" {
		g.Expect(run.Drill).To(ContainElement(HaveField("Stalled", true)), printed)
	} else {
		g.Expect(run.Inputs.Findings).To(ContainElement(And(HaveField("Kind", s.kind), HaveField("Cause", ContainSubstring(s.cause)))), printed)
	}
}

func (s service) passes(t *testing.T) {
	run, printed := s.drill(t, "mended", verdict.ExitOK)
	NewWithT(t).Expect(run.Inputs.Seen).To(BeElementOf(s.seen, verdict.ExactlyOnce), printed)
}

// drill requires the figures of the inputs to be those of the outside reader.
func (s service) drill(t *testing.T, variant string, code int) (*verdict.Run, string) {
	g, dir := NewWithT(t), t.TempDir()
	command := install(t, s.library, map[string]string{"librdkafka": "python3", "franz-go": "go", "java": "mvn"}[s.library], "services")
	fileWith(t, dir, "orders.jsonl", `{"id": {{id}}, "state": "paid"}`+"\n"+`{"id": {{id}}, "state": "cancelled"}`)
	t.Chdir(dir)
	args := slices.Concat([]string{"drill", "--runtime", testRuntime, "--out", "out"}, s.flags)
	if s.seen == verdict.AtLeastOnce {
		args = append(args, "--allow", "duplicated")
	}
	got := highwater(t, append(args, "--", command+" "+s.name+" "+variant)...)
	printed := got.stderr + got.stdout
	g.Expect(got.code).To(Equal(code), printed)
	run := readReport(t, "out").Runs[0]
	t.Logf("in %.0f s: %s", run.Duration.Seconds(), run.Summary)
	g.Expect(run.Unchecked).To(BeEmpty(), printed)
	g.Expect([]int64{run.Inputs.Fed, run.Inputs.Missing, run.Inputs.Repeated}).To(Equal(s.readBack(g, dir)), "fed, missing, repeated\n%s", printed)
	if *keepDrills && s.name == "auto_commit" {
		keepTrace(t, filepath.Join("out", "runs", run.ID), filepath.Join(checkout, "model/judge/testdata/drills", s.name+"-"+variant))
	}
	return run, printed
}

func (s service) readBack(g Gomega, dir string) []int64 {
	read := func(name string) [][]string {
		text, err := os.ReadFile(filepath.Join(dir, name))
		g.Expect(err).NotTo(HaveOccurred())
		return regexp.MustCompile(`(\d{15})(, "state": "cancelled")?`).FindAllStringSubmatch(string(text), -1)
	}
	outputs := map[string]int{}
	for _, output := range read("outputs") {
		outputs[output[1]]++
	}
	var fed, missing, repeated int64
	for _, input := range read("inputs") {
		wanted := s.outputs
		if input[2] != "" {
			wanted = 0
		}
		if fed++; outputs[input[1]] < wanted {
			missing++
		} else if outputs[input[1]] > wanted {
			repeated++
		}
	}
	return []int64{fed, missing, repeated}
}

func TestLiveADrillThatChecksNoWorkNeverPasses(t *testing.T) {
	const reader = `kcat -q -b "$BOOTSTRAP" -C -t in -o beginning >/dev/null`
	for want, flags := range map[string][]string{
		"no id came out in the calm start": {"--topic", "in"},
		"which is not fed. Add --feed in":  {"--topic", "in", "--feed", "none"},
		"has never succeeded":              {"--topic", "in", "--drive", "echo refused; exit 7"},
		"results ended with status 3":      {"--feed", "in", "--results", "exit 3"},
		"results had not ended after 2s":   {"--feed", "in", "--results", "sleep 600"},
	} {
		if testing.Short() && want != "no id came out in the calm start" {
			continue
		}
		g, dir := NewWithT(t), t.TempDir()
		setup := fileWith(t, dir, "setup.yaml", "cluster: {brokers: 1}")
		got := highwater(t, slices.Concat([]string{"drill", "--runtime", testRuntime, "--out", dir, "--setup", setup, "--recover", "2s"},
			flags, []string{"--", reader})...)
		g.Expect(got.code).To(Equal(verdict.ExitNothingShown), got.stdout+got.stderr)
		g.Expect(regexp.MustCompile(`\s+`).ReplaceAllString(got.stdout+got.stderr, " ")).To(ContainSubstring(want))
	}
}

func TestLiveAnAppInAContainerIsKilledStartedAndRemoved(t *testing.T) {
	const image = "highwater.invalid/test-service"
	const scenario = `
cluster: {brokers: 1}
topics: {in: {replicas: [1]}, out: {replicas: [1]}}
steps:
  - app: {image: ` + image + `, run: no_flush mended}
  - feed: {topic: in}
  - drain: {}
  - app: {kill: app}
  - app: {evict: app}
  - app: {start: app}
  - await_work: 30s
  - {drain: {}, expect: {fed: {min: 1}, missing: 0}}
`
	needs(t, "a Docker engine", exec.Command("docker", "version").Run())
	g, dir := NewWithT(t), t.TempDir()
	fileWith(t, dir, "Dockerfile", "FROM scratch\nCOPY service /\nENTRYPOINT [\"/service\"]\n")
	build := exec.Command("sh", "-ec", `CGO_ENABLED=0 go -C "$0/suites/clients/go" build -o "$1/service" ./services; docker build -q -t "$2" "$1"`,
		checkout, dir, image)
	printed, err := build.CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", printed)
	defer func() {
		g.Expect(exec.Command("docker", "image", "rm", image).Run()).To(Succeed(), "no container may still use it")
	}()
	got := highwater(t, "run", fileWith(t, dir, "s.yaml", scenario), "--yes", "--runtime", testRuntime, "--out", dir)
	g.Expect(got.code).To(BeZero(), got.stderr+got.stdout)
	expectNothingLeft(t)
}
