//go:build live

package main

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/harness/runbook"
	"highwater/model/verdict"
	"highwater/suites"
)

// rehearsed rehearses a runbook to an exit code, and returns the report once every saved form has agreed with it.
func rehearsed(t *testing.T, name string, code int, flags ...string) (runbook.Report, *verdict.Run) {
	return rehearsedIn(t, t.TempDir(), name, code, flags...)
}

func rehearsedIn(t *testing.T, out, name string, code int, flags ...string) (report runbook.Report, run *verdict.Run) {
	g := NewWithT(t)
	got := highwater(t, append([]string{"rehearse", name, "--yes", "--strict", "--json", "--out", out, "--runtime", testRuntime}, flags...)...)
	text, err := os.ReadFile(filepath.Join(out, "rehearsal.txt"))
	t.Log(string(text))
	g.Expect(err).NotTo(HaveOccurred(), got.stderr)
	g.Expect(got.code).To(Equal(code), got.stdout)
	g.Expect(json.Unmarshal([]byte(got.stdout), &report)).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(out, "rehearsal.json"))).To(MatchJSON(got.stdout))
	run = readReport(t, out).Runs[0]
	g.Expect(run.Outcome).To(Equal(report.Outcome))
	if report.Failure() == nil {
		g.Expect(run.Steps).To(HaveEach(HaveField("Agreement", verdict.Agrees)), "the model follows what the commands change")
	}
	g.Expect(filepath.Join(out, "runs", run.ID, "trace.json")).To(BeARegularFile())
	return report, run
}

func TestLiveTheShippedRunbooksPass(t *testing.T) {
	names := suites.RunbookNames()
	if testing.Short() {
		names = []string{"offline-partition"}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			report, _ := rehearsed(t, name, verdict.ExitOK)
			if _, isPage := suites.RunbookSetup(name); isPage {
				g.Expect(report.Stages[runbook.Fix]).To(Equal(runbook.Passed))
				g.Expect(report.Writes).To(And(HaveField("Acknowledged", BeNumerically(">", 0)), HaveField("Lost", BeZero())))
				return
			}
			g.Expect(report.Stages).To(And(HaveLen(4), HaveEach(runbook.Passed)))
			if name != "hanging-transaction" { // That incident stops consumers alone.
				g.Expect(report.Writes.DownIn[runbook.Incident]).To(BeNumerically(">", 0))
			}
			g.Expect(report.Writes.Acknowledged).To(BeNumerically(">", 0))
			if name != "offline-partition" {
				g.Expect(report.Writes.Lost).To(BeZero())
			}
		})
	}
}

func TestLiveTheChurnArticlesDiagnosisFailsItsRehearsal(t *testing.T) {
	g := NewWithT(t)
	report, run := rehearsed(t, "../../harness/runbook/testdata/begin-isr.md", verdict.ExitFailed)
	g.Expect(report.Stages).To(Equal(map[runbook.Stage]runbook.Result{
		runbook.Incident: runbook.Passed, runbook.Diagnosis: runbook.Failed, runbook.Fix: runbook.NotReached, runbook.Rollback: runbook.Absent,
	}))
	g.Expect(report.Blocks[1].Result).To(Equal(runbook.Passed))
	g.Expect(report.Blocks[2].Evidence).To(ConsistOf(ContainSubstring("below min ISR"), MatchRegexp(`\$LOG_1 has \d+ lines like .Shrinking ISR`)))
	g.Expect(run.Summary).To(HaveSuffix("begin-isr.md:37: `grep -E \"Begin ISR|End ISR\" \"$LOG_2\"` found no matching line."))
}

func TestLiveAHiddenAddressFailsTheRehearsalAndIsNeverCalled(t *testing.T) {
	other, calls := bystander(t)
	path := fileWith(t, t.TempDir(), "book.md", oneBroker+"~~~sh\nwhere="+other+"\n~~~\n~~~sh fix\nkafka-topics --list --bootstrap-server $where || true\n~~~\n")
	report, _ := rehearsed(t, path, verdict.ExitFailed)
	NewWithT(t).Expect(report.Summary).To(ContainSubstring("book.md:9: a command was refused: kafka-topics is aimed at " + other))
	NewWithT(t).Expect(calls.Load()).To(BeZero())
}

func TestLiveAFixThatLeavesWritesDownFails(t *testing.T) {
	path := fileWith(t, t.TempDir(), "book.md", oneBroker+"~~~highwater fix\n{stop: 1, expect: {leader: none}}\n~~~\n")
	report, _ := rehearsed(t, path, verdict.ExitFailed)
	NewWithT(t).Expect(report.Blocks[1]).To(And(HaveField("Checks", 1), HaveField("Reason", "the fix ends with acks=all writes still down")))
}

func TestLiveAPageThatForgetsAReplicaFailsItsSetup(t *testing.T) {
	dir := t.TempDir()
	setup := fileWith(t, dir, "setup.yaml", "cluster: {brokers: 2}\ntopics: {orders: {replicas: [1, 2]}}\nafter:\n  - expect: {drained: 2}\n")
	page := fileWith(t, dir, "page.md", "~~~sh\nssh kafka-<id> sudo systemctl stop kafka\nkafka-cluster.sh unregister --bootstrap-server prod:9092 --id <id>\n~~~\n")
	report, run := rehearsed(t, page, verdict.ExitFailed, "--setup", setup, "--var", "id=2")
	NewWithT(t).Expect(run.Command).To(MatchRegexp(`^highwater rehearse .* --setup \S+ --var '?id=2'?$`))
	NewWithT(t).Expect(report.Blocks[2].Reason).To(HavePrefix("expected drained"))
	NewWithT(t).Expect(report.Blocks[1].Warnings).To(ConsistOf("Broker 2 is down, and is still a replica of orders-0."))
}

func TestLiveACommandThatIsLeftOutMakesARehearsalIncomplete(t *testing.T) {
	dir := t.TempDir()
	setup := fileWith(t, dir, "setup.yaml", "cluster: {brokers: 1}\ntopics: {orders: {replicas: [1]}}\nafter: [{expect: {leader: 1}}]\n")
	page := fileWith(t, dir, "page.md", "~~~sh\nkubectl get pods\nkafka-metadata-quorum --bootstrap-controller prod:9093 describe --status\n~~~\n")
	report, run := rehearsed(t, page, verdict.ExitNothingShown, "--setup", setup)
	NewWithT(t).Expect(report.Blocks[1].Output).To(ContainSubstring("LeaderId:"))
	NewWithT(t).Expect(run.Summary).To(ContainSubstring("judged 1 of 2 commands in full (line 2, `kubectl get pods`, was not rehearsed"))
	NewWithT(t).Expect(report.Writes.Down).To(BeZero())
}

func TestLiveAToolsDefaultAddressIsTheRehearsalsCluster(t *testing.T) {
	// While the test holds the port, a failure cannot reach a Kafka of the developer's.
	socket, err := net.Listen("tcp", "127.0.0.1:9092")
	if err != nil {
		t.Skip("the default port is in use:", err)
	}
	calls, dir := countCalls(t, socket), t.TempDir()
	const cluster = "cluster: {brokers: 1}\ntopics: {orders: {replicas: [1]}}\n"
	const block = "~~~sh\nkafka-streams-application-reset.sh --application-id my-app --input-topics orders --dry-run\n~~~\n"
	setup := fileWith(t, dir, "setup.yaml", cluster+"after: [{expect: {leader: 1}}]\n")
	page, _ := rehearsed(t, fileWith(t, dir, "page.md", block), verdict.ExitOK, "--setup", setup)
	book, _ := rehearsed(t, fileWith(t, dir, "book.md", "~~~highwater\n"+cluster+"~~~\n"+block+"~~~output\norders\n~~~\n"), verdict.ExitOK)
	NewWithT(t).Expect([]string{page.Blocks[1].Output, book.Blocks[1].Output}).To(HaveEach(ContainSubstring("Reset-offsets for input topics [orders]")))
	NewWithT(t).Expect(calls.Load()).To(BeZero())
}
