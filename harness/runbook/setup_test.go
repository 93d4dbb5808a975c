package runbook

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/internal/secret"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func readPage(t *testing.T, page string) (*Runbook, error) {
	s, err := scenario.Parse("setup.yaml", []byte("topics: {orders: {replicas: [1, 2, 3]}}\nsteps: [{kill: 3}]\nafter: [{start: 3, expect: {isr_size: 3}}]"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return Setup{Scenario: s}.Read("page.md", strings.NewReader(page))
}

func TestAPageIsPlayedBetweenItsSetupsStepsAndWhatComesAfter(t *testing.T) {
	g := NewWithT(t)
	book, err := readPage(t, "Run `kafka-topics.sh --list`.\n\n~~~\n$ docker stop kafka-1\nkafka-1\n~~~\n\n    kubectl get pods\n\n~~~yaml\na: b\n~~~\n~~~bash {copy}\n~~~\n")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(book.Blocks).To(HaveExactElements(
		And(HaveField("Stage", Incident), HaveField("Steps", HaveExactElements("kill 3", HavePrefix("start load")))),
		And(HaveField("Stage", Fix), HaveField("Commands", "docker stop kafka-1")), HaveField("Commands", "kubectl get pods"),
		And(HaveField("File", "setup.yaml"), HaveField("Line", 3))))
	command := func(line int, action Action) OmegaMatcher {
		return And(HaveField("Line", line), HaveField("Action", action))
	}
	g.Expect(book.Commands).To(HaveExactElements(command(1, NotRehearsed), command(4, Verb), command(8, NotRehearsed)))
	g.Expect(book.Listing()).To(And(ContainSubstring("- stop 1, for docker stop kafka-1"), ContainSubstring("x kubectl get pods")))
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	blocks := "~~~sh\nkubectl get pods\n~~~\n~~~sh\nkafka-topics --bootstrap-server localhost:9092 --group <group>\n~~~\n~~~sh\nkafka-topics --topic <name> --list\n~~~\n"
	_, err := Read("book.md", strings.NewReader(cluster+blocks))
	NewWithT(t).Expect(err).To(MatchError(MatchRegexp(`^book.md:6:.*kubectl.*\nbook.md:9:.*\nbook.md:12:.*<name>`)))
	_, err = readPage(t, blocks)
	NewWithT(t).Expect(err).To(MatchError(MatchRegexp(`^page.md:5:.*--var group=.*\npage.md:8:.*--var name=VALUE$`)))
	_, err = Read("book.md", strings.NewReader(blocks))
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("--setup setup.yaml"), Not(ContainSubstring("\n")))))
}

func TestTheListingWarnsOfWhatDoesNotRunAndOfThisMachinesFiles(t *testing.T) {
	book := read(t, cluster+"1. Run `kafka-topics.sh --describe` on `kafka-1`.\n~~~sh\nrm -rf /srv/kafka\n~~~\n")
	NewWithT(t).Expect(book.Listing()).To(And(ContainSubstring("Line 5 has a command in backticks, which will not run"), ContainSubstring("Line 7 may change /srv/kafka")))
}

func TestAWordMatchesBeforeItsPunctuation(t *testing.T) {
	expected := read(t, cluster+"~~~sh\ntrue\n~~~\n~~~output\nis completed\nIsr: 1\n~~~\n").Blocks[1].output
	_, reason := firstMiss(expected, "orders-0 is completed.\nIsr: 1,2", new(secret.Set))
	NewWithT(t).Expect(reason).To(Equal("no line of the output has `Isr: 1`"))
}

func picture(second verdict.Process, isr ...scenario.NodeID) *verdict.Picture {
	return &verdict.Picture{
		Nodes: []verdict.NodePicture{{Node: trace.Node{ID: 1}, Process: verdict.Up}, {Node: trace.Node{ID: 2}, Process: second}},
		Partitions: []verdict.PartitionPicture{{
			Partition: scenario.Partition{Topic: scenario.OffsetsTopic}, MinISR: 2,
			PartitionState: trace.PartitionState{Leader: 1, Replicas: []scenario.NodeID{1, 2}, ISR: isr},
		}},
	}
}

func TestAFixAnswersForInternalTopicsAndStoppedBrokers(t *testing.T) {
	g := NewWithT(t)
	g.Expect(unwritable(picture(verdict.Down, 1))).To(ConsistOf(HavePrefix("__consumer_offsets-0 is below min ISR 2")))
	g.Expect(stranded(picture(verdict.Down, 1))).To(ConsistOf("Broker 2 is down, and is still a replica of __consumer_offsets-0."))
	g.Expect(stranded(picture(verdict.Up, 1, 2))).To(BeEmpty())
}

func TestASilenceIsDowntimeOnlyBesideAFaultOrAFailedWrite(t *testing.T) {
	second := trace.Interval{From: time.Second, To: 2 * time.Second}
	down := func(end *verdict.Picture, failed bool) time.Duration {
		steps := []verdict.Step{{Observed: picture(verdict.Up, 1, 2)}, {Interval: second, Observed: end}}
		// A write that failed at another time makes no silence count.
		load := trace.Load{Tally: trace.Tally{Refused: 1}, Outages: []trace.Outage{{Interval: second, Failed: failed}}}
		return writesOf(&trace.Audit{Loads: []trace.Load{load}}, steps, nil).Down
	}
	NewWithT(t).Expect([]time.Duration{down(picture(verdict.Up, 1, 2), false), down(picture(verdict.Up, 1, 2), true), down(picture(verdict.Down, 1), false)}).
		To(Equal([]time.Duration{0, time.Second, time.Second}))
}
