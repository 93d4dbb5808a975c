package drill

import (
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
)

func TestArgumentsStayAsTheyAreButForHighwatersVariables(t *testing.T) {
	g := NewWithT(t)
	sh := exec.Command("/bin/sh", "-c",
		shellCommand([]string{"printf", "<%s>", "", "a b'; $(exit) $HOME", "--brokers=$BOOTSTRAP", "${BOOTSTRAP}x", "$BOOTSTRAPS"}, false))
	sh.Env = []string{"BOOTSTRAP=a:1 b:2"}
	g.Expect(sh.Output()).To(BeEquivalentTo("<><a b'; $(exit) $HOME><--brokers=a:1 b:2><a:1 b:2x><$BOOTSTRAPS>"))
	g.Expect(shellCommand([]string{"seq 3 | cat"}, false)).To(Equal("seq 3 | cat"))
}

func TestASetUpKeepsItsStepsAndFoldersAndGainsTheTopics(t *testing.T) {
	g := NewWithT(t)
	setup, err := scenario.Parse("/usr/setup.yaml", []byte("cluster: {brokers: 2}\ntopics: {in: {replicas: [1]}}\nsteps: [{app: {run: seed, dir: bin}}]"))
	g.Expect(err).NotTo(HaveOccurred())
	d, err := New(Spec{
		Command: []string{"./pay"}, Dir: "/", File: "out/drill.yaml", Topics: []string{"in", "out"}, Setup: setup, Allow: []string{"Duplicates"},
		Outage: DefaultOutage, Recover: scenario.DefaultRecovery,
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(d.Scenario.Topics).To(HaveExactElements(HaveField("ReplicationFactor", 1), HaveField("ReplicationFactor", 2)))
	g.Expect(d.Scenario.Steps).To(HaveExactElements(
		HaveField("Action", scenario.App{Name: "app", Run: "seed", Dir: "/usr/bin"}), HaveField("Action", scenario.App{Name: "app_", Run: "./pay", Dir: "/"})))
	g.Expect(d.allowed).To(Equal(map[scenario.Figure]bool{scenario.FigureDuplicated: true, scenario.FigureRepeated: true}))
}
