//go:build live

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/internal/text"
	"highwater/model/trace"
	"highwater/model/verdict"
)

var updateLibraries = flag.Bool("update-libraries", false, "rewrite the drilled libraries' part of docs/libraries.md")

var keepDrills = flag.Bool("keep-drills", false, "save each library's drills, and one pair of services', for the tests of the judge and the reports")

// keep saves a drill with what its program has counted for itself.
func keep(t *testing.T, name, folder string, own map[string]int64) {
	if !*keepDrills {
		return
	}
	g, stem := NewWithT(t), filepath.Join(checkout, "model/judge/testdata/libraries", name)
	keepTrace(t, folder, stem)
	counts, err := json.Marshal(own)
	g.Expect(errors.Join(err, os.WriteFile(stem+".counts.json", append(counts, '\n'), 0o644))).To(Succeed())
}

func keepTrace(t *testing.T, folder, stem string) {
	recorded, err := trace.ReadFile(filepath.Join(folder, trace.FileName))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(recorded.WriteFile(stem + ".trace.json.gz")).To(Succeed())
}

// library is a program under suites/clients.
type library struct {
	name, tool string
	// known is how Highwater names it, and cure a setting that the drill must name. That is empty if the defaults are safe.
	known, cure string
}

var libraries = []library{
	{"java", "mvn", "apache-kafka-java", ""},
	{"librdkafka", "python3", "rdkafka", "enable.idempotence=true"},
	{"franz-go", "go", "kgo", ""},
	{"sarama", "go", "sarama", "Producer.RequiredAcks = WaitForAll"},
	{"kafka-go", "go", "kafka-go", "kafka.RequireAll"},
	{"kafkajs", "npm", "kafkajs", "idempotent: true"},
	{"kafka-python", "python3", "kafka-python", ""},
}

func TestLiveEachLibrarysOwnCountsAreHighwaters(t *testing.T) {
	for _, l := range libraries {
		t.Run(l.name, func(t *testing.T) {
			if testing.Short() && l.name != "sarama" {
				t.Skip("not in the short sample")
			}
			g := NewWithT(t)
			command := install(t, l.name, l.tool, "producer")

			got, runs := l.drill(t, command, l.cure != "")
			g.Expect(strings.Join(strings.Fields(got.stdout), " ")).To(ContainSubstring(l.cure))
			if l.cure != "" && !testing.Short() && (*updateLibraries || !*keepDrills) {
				_, cured := l.drill(t, command+" cured", false)
				runs = append(runs, cured...)
			}
			if *updateLibraries {
				l.describe(t, runs)
			}
		})
	}
}

var (
	checkout, _   = filepath.Abs("../..")
	librariesPage = filepath.Join(checkout, "docs/libraries.md")
)

// install returns the command that runs one of a library's programs.
func install(t *testing.T, library, tool, program string) string {
	_, err := exec.LookPath(tool)
	needs(t, tool, err)
	into := filepath.Join(checkout, "out/clients", library)
	if *keepDrills {
		// A drill records its command and its folder, and one that is kept must not name anybody's checkout.
		into = filepath.Join("/tmp/highwater-clients", library)
		defer t.Chdir(into)
	}
	cmd := exec.Command(filepath.Join(checkout, "suites/clients/install"), library, into, program)
	cmd.Stderr = os.Stderr
	printed, err := cmd.Output()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return strings.TrimSpace(string(printed))
}

// drill requires Highwater's figures to be those that the program has kept for itself and read back.
func (l library) drill(t *testing.T, command string, fails bool) (outcome, []*verdict.Run) {
	g, out := NewWithT(t), t.TempDir()
	got := highwater(t, "drill", "--wire-only", "--allow", "abandoned", "--strict", "--runtime", testRuntime, "--out", out, "--topic", "drill", "--", command)
	g.Expect(got.code).To(Equal(map[bool]int{true: verdict.ExitFailed}[fails]), got.stderr+got.stdout)
	run := readReport(t, out).Runs[0]
	g.Expect(run.Complete).To(BeTrue(), got.stdout)
	g.Expect(run.Violations).NotTo(ContainElement(HaveField("Permitted", false)), got.stdout)

	log, err := os.ReadFile(filepath.Join(out, "runs", run.ID, "app-app.log"))
	g.Expect(err).NotTo(HaveOccurred())
	var acknowledged, lost, read int64
	copies := map[string]int{}
	for _, line := range regexp.MustCompile(`(?m)^read (\d+)$`).FindAllStringSubmatch(string(log), -1) {
		read, copies[line[1]] = read+1, copies[line[1]]+1
	}
	for _, line := range regexp.MustCompile(`(?m)^acknowledged (\d+)$`).FindAllStringSubmatch(string(log), -1) {
		if acknowledged++; copies[line[1]] == 0 {
			lost++
		}
	}
	client := run.Clients[0]
	t.Logf("%s in %.0f s: acknowledged %d (its own count %d), lost %d (%d), duplicated %d (%d)", client.Library, run.Duration.Seconds(),
		client.Acknowledged, acknowledged, client.Lost, lost, client.Duplicated, read-int64(len(copies)))
	// With acks=0, what a client writes to a connection that is closing never reaches the wire. All of that is lost.
	unseen := int64(0)
	if client.Acks == "0" {
		unseen = max(acknowledged-client.Acknowledged, 0)
		g.Expect(client.Notes).To(ContainElement(ContainSubstring("is not seen")))
	}
	g.Expect([]int64{client.Acknowledged + unseen, client.Lost + unseen, client.Duplicated, client.Consumed}).
		To(Equal([]int64{acknowledged, lost, read - int64(len(copies)), read}), "acknowledged, lost, duplicated, fetched\n%s", got.stdout)
	g.Expect(client.Library).To(ContainSubstring(l.known))
	if !strings.HasSuffix(command, " cured") {
		own := map[string]int64{"acknowledged": acknowledged, "lost": lost, "duplicated": read - int64(len(copies)), "consumed": read}
		keep(t, l.name+"-producer", filepath.Join(out, "runs", run.ID), own)
	}
	return got, []*verdict.Run{run}
}

// describe rewrites the library's section of the manual from its run with the defaults, and from that with the cure.
func (l library) describe(t *testing.T, runs []*verdict.Run) {
	path := librariesPage
	var section text.Page
	first := runs[0].Clients[0]
	section.Linef("\nSeen as `%s`, on Kafka %s.\n", first.Library, runs[0].Kafka)
	section.Linef("| Settings | acks | Idempotent | Acknowledged | Lost | Duplicated | Longest outage | Drill |\n|---|---|---|---|---|---|---|---|")
	for i, run := range runs {
		c := run.Clients[0]
		section.Linef("| %s | %s | %s | %s | %s | %s | %.1f s | %s |", []string{"default", "cured"}[i], c.Acks, cmp.Or(map[bool]string{true: "yes"}[c.Idempotent], "no"),
			text.Number(c.Acknowledged), text.Number(c.Lost), text.Number(c.Duplicated), c.Outage.Seconds(), run.Outcome)
	}
	var harms, cures []string
	for _, row := range runs[0].Drill {
		if row.Harmed() {
			harms = append(harms, fmt.Sprintf("- Under %s: %s lost, %s duplicated.", row.Name, text.Number(row.Lost), text.Number(row.Duplicated)))
		}
	}
	for _, finding := range first.Findings {
		if !slices.Contains(cures, finding.Cure) {
			cures = append(cures, finding.Cure)
		}
	}
	if harms != nil {
		section.Linef("\nWith the defaults:\n\n%s\n\n%s", strings.Join(harms, "\n"), strings.Join(cures, "\n\n"))
	}
	page, err := os.ReadFile(path)
	before, rest, found := strings.Cut(string(page), "### "+l.name+"\n")
	NewWithT(t).Expect(found, err).To(BeTrue(), "%s has no heading for %s", path, l.name)
	_, after, _ := strings.Cut(rest, "\n#")
	NewWithT(t).Expect(os.WriteFile(path, []byte(before+"### "+l.name+"\n"+section.String()+"\n#"+after), 0o644)).To(Succeed())
}
