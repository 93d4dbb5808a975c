package runbook

import (
	"context"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/harness/runbook/internal/shell"
	"highwater/harness/runbook/internal/wiki"
	"highwater/model/scenario"
)

func readWith(t *testing.T, setup Setup, yaml, page string) (*Runbook, error) {
	var err error
	setup.Scenario, err = scenario.Parse("setup.yaml", []byte(yaml))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return setup.Read("page.md", strings.NewReader(page))
}

const orders = "topics: {orders: {replicas: [1, 2, 3]}}\n"

// noCluster is the stage for a page that only handles files.
type noCluster struct{ wiki.Stage }

func (noCluster) Cluster() shell.Cluster                             { return shell.Cluster{} }
func (noCluster) Apply(context.Context, wiki.Act, wiki.Change) error { return nil }

func printed(t *testing.T, setup Setup, page string) (output string) {
	g := NewWithT(t)
	book, err := readWith(t, setup, orders, page)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(book.Missing).To(BeEmpty(), page)
	session, err := book.page.Open(noCluster{})
	g.Expect(err).NotTo(HaveOccurred())
	defer session.Close()
	for _, block := range book.Blocks[1:] {
		result, err := session.Run(t.Context(), block.listed, time.Minute)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(result.Failure).To(BeNil(), page)
		g.Expect(result.LeftOut).To(BeEmpty(), page)
		output += result.Output
	}
	return strings.Join(strings.Fields(output), "")
}

func TestAFileThatThePageShowsExists(t *testing.T) {
	const use = "~~~sh\njq .a /opt/kafka/plan.json\n~~~\n"
	for page, want := range map[string]string{
		"~~~console\n$ cat plan.json\n{\"a\":\n 1}\n~~~\n" + use:                                                              `{"a":1}1`,
		"~~~\n> cat plan.json\n{\"a\": 1}\n> echo x\nx\n~~~\n" + use:                                                          `{"a":1}x1`,
		"~~~sh\ncat plan.json\n{\"a\": 1}\necho x\n~~~\n" + use:                                                               `{"a":1}x1`,
		"~~~json title=\"plan.json\"\n{\"a\": 1}\n~~~\n" + use:                                                                "1",
		"Save this as `plan.json`.\n\nIt has one key.\n\n~~~json\n{\"a\": 1}\n~~~\n" + use:                                    "1",
		"### plan.json\n~~~sh\n{\"a\": 1}\n~~~\n" + use:                                                                       "1",
		"plan.json:\n~~~\n{\"a\": 1}\n~~~\n~~~sh\necho \"$(jq '.a += 2' plan.json)\" >plan.json; jq .a plan.json\n~~~\n":      "3",
		use + "Here is plan.json:\n\n    {\"a\": 1}\n":                                                                        "1",
		"plan.json:\n~~~\n{\"a\": 1}\n~~~\n" + use + "Now edit plan.json:\n~~~\n{\"a\": 2}\n~~~\n" + use:                      "12",
		"plan.json:\n~~~\n{\"a\": 1}\n~~~\n~~~sh\nvi plan.json\nkubectl cp plan.json tools:/tmp\njq .a /tmp/plan.json\n~~~\n": "1",

		"~~~sh\necho '{\"a\":3}' >plan.json\n~~~\n~~~console\n$ cat plan.json\n{\"a\": 1}\n~~~\n": `{"a":3}`,
	} {
		NewWithT(t).Expect(printed(t, Setup{}, page)).To(Equal(want), page)
	}
	supplied := Setup{Files: map[string][]byte{"plan.json": []byte(`{"a": 7}`)}}
	NewWithT(t).Expect(printed(t, supplied, "Write plan.json:\n~~~json\n{\"a\": 1}\n~~~\n"+use)).To(Equal("7"))
}

func TestTheListingNamesEveryMissingFile(t *testing.T) {
	book, err := readWith(t, Setup{}, orders, "~~~sh\ncat a.json >b.json\nkafka-reassign-partitions --reassignment-json-file /tmp/c.json --verify\nwc <d\ncat b.json a.json\n~~~\n")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(book.Missing).To(Equal([]string{"a.json", "/tmp/c.json", "d"}))
	NewWithT(t).Expect(book.Listing()).To(ContainSubstring("Line 3 reads /tmp/c.json, which the page neither shows nor writes: add --file c.json=PATH."))
}

const sectioned = "# Page\n## 1. Stop it\n~~~sh\necho 1\n~~~\n### Check\n~~~sh\necho 2\n~~~\n## 2. Start `it`\nRun `systemctl start kafka`.\n~~~sh\necho 3\n~~~\n## Notes\n"

func TestSectionsChooseTheBlocksAndPlaceTheChecks(t *testing.T) {
	g := NewWithT(t)
	order := func(sections []string, after string) (blocks []string) {
		book, err := readWith(t, Setup{Sections: sections}, orders+"after: "+after, sectioned)
		if err != nil {
			return []string{err.Error()}
		}
		for _, block := range book.Blocks[1:] {
			blocks = append(blocks, block.summary())
		}
		return blocks
	}
	const after = "[{wait: 3s}, {wait: 1s, at: stop it}, {wait: 2s, at: 2. START IT}]"
	g.Expect(order(nil, after)).To(Equal([]string{"echo 1", "echo 2", "wait 1s", "echo 3", "wait 2s", "wait 3s"}))
	g.Expect(order([]string{"Start"}, after)).To(Equal([]string{"echo 3", "wait 2s", "wait 3s"}))
	g.Expect(order([]string{"## Check", "start it"}, "[]")).To(Equal([]string{"echo 2", "echo 3"}))
	g.Expect(order([]string{"it"}, "[]")).To(ConsistOf(MatchRegexp(`fits the headings "1. Stop it", "2. Start .it.": write more`)))
	g.Expect(order([]string{"Notes"}, "[]")).To(ConsistOf(ContainSubstring("has no block of commands")))
	g.Expect(order(nil, "[{wait: 1s, at: Undo}]")).To(ConsistOf(MatchRegexp(`^setup.yaml:2:\d+: the page has no heading "Undo": write one of "Page", `)))
	g.Expect(order(nil, "[{wait: 1s, at: Notes}]")).To(ConsistOf(ContainSubstring("has no block after which")))
}

func TestWhatIsInASentenceOrOutputIsToldFromWhatMayChangeTheCluster(t *testing.T) {
	book, err := readWith(t, Setup{}, orders, "Run `sudo systemctl restart kafka`.\nThen `kafka-topics.sh --delete --topic a`.\nOr `kafka-topics.sh --list`.\n"+
		"As with `kafka-configs.sh --alter ...`, see `kubectl get pods`.\n~~~sh\nStatus of partition reassignment:\n~~~\n~~~sh\necho\n~~~\n")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	changes := func(line int, may bool) OmegaMatcher {
		return And(HaveField("Line", line), HaveField("MayChange", may))
	}
	NewWithT(t).Expect(book.Commands).To(HaveExactElements(changes(1, true), changes(2, true), changes(3, false), changes(4, false), changes(9, false)))
}

func TestTheBackgroundKeepsOutOfThePagesWay(t *testing.T) {
	g := NewWithT(t)
	book, err := readWith(t, Setup{}, "cluster: {brokers: 4}\n"+orders+"after: [{expect: {drained: 1}}]", "~~~sh\ndocker stop kafka-3\n~~~\n")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(book.scenario.Topics[1]).To(And(HaveField("Name", scenario.OffsetsTopic), HaveField("Assignment", Equal([][]scenario.NodeID{{2, 4}}))))
	g.Expect(scenario.ActionsOf[scenario.Load](book.scenario.Steps)).To(ConsistOf(HaveField("Group", scenario.BackgroundGroup)))

	book, err = readWith(t, Setup{}, orders+"steps: [{consume: {group: billing}}]", "~~~sh\nkafka-consumer-groups --describe --group billing\n~~~\n")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(scenario.ActionsOf[scenario.Load](book.scenario.Steps)).To(BeEmpty(), "its records would change the lag")
}

func TestAnUnmarkedBlockRunsWhereverItsCommandStands(t *testing.T) {
	for _, line := range []string{
		"for b in 1 2; do ssh kafka-$b systemctl stop kafka; done", "cd /opt && docker stop kafka-1", "n=$(kafka-topics.sh --list)", "watch -n 5 kafka-topics --list",
	} {
		book, err := readWith(t, Setup{}, orders, "Do this:\n\n    "+line+"\n")
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), line)
		NewWithT(t).Expect(book.Commands).To(ContainElement(HaveField("Action", Not(Equal(NotRehearsed)))), line)
	}
}

func TestAnUnmarkedBlockMayWriteAFileThatALaterOneReads(t *testing.T) {
	page := "```\necho '{\"version\":1}' > plans/topics.json\n```\n\n```\nkafka-reassign-partitions --topics-to-move-json-file plans/topics.json --generate\n```\n"
	book, err := readWith(t, Setup{}, orders, page)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(book.Missing).To(BeEmpty())
}
