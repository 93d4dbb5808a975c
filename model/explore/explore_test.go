package explore

import (
	"context"
	"runtime"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

const (
	safe     = "topics: {orders: {replicas: [1, 2, 3], config: {min.insync.replicas: 2}}}"
	minISR1  = "topics: {orders: {replicas: [1, 2, 3], config: {min.insync.replicas: 1}}}"
	unclean  = "topics: {orders: {replicas: [1, 2, 3], config: {min.insync.replicas: 1, unclean.leader.election.enable: true}}}"
	pair     = "cluster: {brokers: 2}\ntopics: {orders: {replicas: [1, 2], config: {min.insync.replicas: 2}}}"
	twoRacks = "cluster: {racks: {a: [1, 2], b: [3, 4]}}\ntopics: {orders: {partitions: 6, replication_factor: 3, config: {min.insync.replicas: 2}}}"
	spread   = "cluster: {racks: {a: [1, 2], b: [3, 4], c: [5, 6]}}\ntopics: {orders: {partitions: 6, replication_factor: 3, config: {min.insync.replicas: 2}}}"
)

var (
	newest = scenario.Profile{Kafka: scenario.Version{Major: 4, Minor: 4}, ELR: true}
	noELR  = scenario.Profile{Kafka: newest.Kafka}
	v39    = scenario.Profile{Kafka: scenario.Version{Major: 3, Minor: 9}}
	v36    = scenario.Profile{Kafka: scenario.Version{Major: 3, Minor: 6}}
)

func parse(t testing.TB, text string) *scenario.Scenario {
	s, err := scenario.Parse("given.yaml", []byte(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s
}

func within(depth int, faults ...Fault) Options {
	options := DefaultOptions()
	if options.Depth = depth; faults != nil {
		options.Faults = faults
	}
	return options
}

func (o Options) writing(acks ...scenario.Acks) Options {
	o.Acks = acks
	return o
}

func (o Options) down(brokers int) Options {
	o.MaxDown = brokers
	return o
}

func find(t *testing.T, text string, profile scenario.Profile, goal Goal, options Options) *Result {
	result, err := Search(t.Context(), parse(t, text), profile, goal, options)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return result
}

// predict plays a finding as it would be read from its file.
func predict(t *testing.T, f Finding, profile scenario.Profile) *verdict.Run {
	setup := trace.Setup{Kafka: profile.Kafka, ELRFlag: [...]string{"off", "on"}[bit(profile.ELR)]}
	run, err := judge.Predict(parse(t, string(scenario.Marshal(f.Scenario))), setup)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return run
}

func verbs(f Finding) (list []string) {
	for _, step := range f.Scenario.Steps {
		list = append(list, step.Action.Verb())
	}
	return list
}

func TestFindingsAreShortCertainAndPassPredict(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		profile scenario.Profile
		goal    Goal
		options Options
		steps   int
		uses    string
	}{
		"acks=1":              {safe, newest, LostAck, within(8).writing(scenario.AcksOne), 2, "isolate"},
		"acks=0":              {safe, newest, LostAck, within(8).writing(scenario.AcksNone), 2, "produce"},
		"min ISR 1, wiped":    {minISR1, newest, LostAck, within(8, Kill, Cut, Wipe), 6, "wipe"},
		"unclean setting":     {unclean, newest, LostAck, within(8), 4, "produce"},
		"unclean on request":  {minISR1, v39, LostAck, within(8, Kill, Unclean).down(3), 6, "elect"},
		"last replica":        {pair, noELR, LostAck, within(8, Kill, Cut, Wipe), 5, "wipe"},
		"one of two racks":    {twoRacks, newest, Unavailable, within(8, Rack), 2, "kill"},
		"two brokers paused":  {safe, newest, Unavailable, within(8, Pause).down(2), 3, "pause"},
		"below min ISR":       {pair, newest, HiddenAck, within(8).writing(scenario.AcksOne), 2, "produce"},
		"shrink with one out": {safe, newest, StuckReassignment, within(8), 2, "reassign"},
	} {
		t.Run(name, func(t *testing.T) {
			g, result := NewWithT(t), find(t, c.text, c.profile, c.goal, c.options)
			g.Expect(result.Findings).To(HaveExactElements(HaveField("Certain", true)))
			f := result.Findings[0]
			g.Expect(verbs(f)).To(And(HaveLen(c.steps), ContainElement(c.uses)))
			run := predict(t, f, c.profile)
			g.Expect(run.Outcome).To(Equal(verdict.Passed), run.Summary)
			if c.goal == LostAck {
				g.Expect(f.Scenario.Steps[c.steps-1].Expect[0].Lost).NotTo(BeEmpty())
			}
		})
	}
}

func TestWhatIsSafeHasNoFinding(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		profile scenario.Profile
		goal    Goal
		options Options
		ending  Ending
	}{
		"no cuts":                 {safe, newest, LostAck, within(30, Kill, Stop), Exhausted},
		"ELR saves the last":      {pair, newest, LostAck, within(5, Kill, Cut, Wipe), DepthLimit},
		"one broker out":          {safe, newest, Unavailable, within(30), Exhausted},
		"one of three racks":      {spread, newest, Unavailable, within(30, Rack), Exhausted},
		"unclean ignored in 3.6":  {unclean, v36, LostAck, within(8, Kill).down(3), DepthLimit},
		"nothing hidden till 3.7": {pair, v36, HiddenAck, within(3, Stop).writing(scenario.AcksOne), DepthLimit},
	} {
		t.Run(name, func(t *testing.T) {
			g, result := NewWithT(t), find(t, c.text, c.profile, c.goal, c.options)
			g.Expect(result.Findings).To(BeEmpty())
			g.Expect(result.Ending).To(Equal(c.ending))
		})
	}
}

func TestOneBrokerDownAndOneCutLoseNothingAtAnyDepth(t *testing.T) {
	g, options := NewWithT(t), within(maxDepth)
	options.MaxCut = 1
	result := find(t, safe, newest, LostAck, options)
	g.Expect(result.Findings).To(BeEmpty())
	g.Expect(result.Ending).To(Equal(Exhausted))
	g.Expect(result.Depth).To(BeNumerically(">=", 10))
	for _, gap := range result.Gaps {
		g.Expect(gap.Steps).To(BeNumerically("<", result.Steps/1000), gap.Reason)
	}
}

func TestAFlippedRuleMakesTheSafeConfigurationLose(t *testing.T) {
	options := within(4)
	options.Flip = "acks-all-waits"
	NewWithT(t).Expect(find(t, safe, newest, LostAck, options).Findings).To(HaveLen(1))
}

func TestWhatDependsOnKafkasChoiceIsOnlyPossible(t *testing.T) {
	g := NewWithT(t)
	// Whether the committed write is hidden depends on the checkpoint that the killed leader comes back with.
	result := find(t, pair, v39, HiddenAck, within(4, Kill).down(2))
	g.Expect(result.Findings).To(HaveExactElements(HaveField("Certain", false)))
	g.Expect(result.Findings[0].Scenario.Description).To(ContainSubstring("only possible"))
	g.Expect(predict(t, result.Findings[0], v39).Outcome).To(Equal(verdict.NotModelled))
}

func TestDifferencesHoldOnEachVersionAndNotOnTheOther(t *testing.T) {
	g := NewWithT(t)
	result, err := Differ(t.Context(), parse(t, pair), v39, newest, within(5, Kill, Cut, Wipe))
	g.Expect(err).NotTo(HaveOccurred())
	var names []string
	for _, f := range result.Findings {
		names = append(names, f.Scenario.Name)
		g.Expect(f.Certain).To(BeTrue(), f.Summary)
		g.Expect(predict(t, f, v39).Outcome).To(Equal(verdict.Passed), f.Summary)
		g.Expect(predict(t, f, newest).Outcome).To(Equal(verdict.Passed), f.Summary)
		g.Expect(predict(t, f, noELR).Outcome).To(Equal(verdict.Failed), f.Summary)
	}
	g.Expect(names).To(ContainElements("found-isr", "found-leader", "found-loss"))

	result, err = Differ(t.Context(), parse(t, pair), v39, noELR, within(4))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(result.Findings).To(BeEmpty())
}

func TestTheNumberOfCoresChangesNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var results []*Result
	for _, cores := range []int{1, 2, 7} {
		runtime.GOMAXPROCS(cores)
		results = append(results, find(t, unclean, newest, LostAck, within(6, Kill, Cut)))
	}
	NewWithT(t).Expect(results).To(HaveEach(Equal(results[0])))
	NewWithT(t).Expect(results[0].States).To(BeNumerically(">", 20*runSize), "there must be work to share")
}

func TestTheMemoryLimitStopsAtTheLastWholeDepth(t *testing.T) {
	g, options := NewWithT(t), within(10)
	options.MaxBytes = 1000 * bytesPerState
	result := find(t, safe, newest, LostAck, options)
	g.Expect(result.Ending).To(Equal(MemoryLimit))
	g.Expect(result.Bytes).To(BeNumerically("<=", options.MaxBytes))
	options.Depth = result.Depth
	g.Expect(find(t, safe, newest, LostAck, options).Ending).To(Equal(DepthLimit))
	options.Depth++
	g.Expect(find(t, safe, newest, LostAck, options).Ending).To(Equal(MemoryLimit))
}

func TestAnInterruptedSearchSaysHowDeepItGot(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := within(20)
	options.Progress = func(depth, _ int) {
		if depth == 3 {
			cancel()
		}
	}
	NewWithT(t).Expect(Search(ctx, parse(t, safe), newest, LostAck, options)).To(And(HaveField("Ending", Interrupted), HaveField("Depth", 2)))
}

func TestEachTopicAndPartitionIsSearched(t *testing.T) {
	g := NewWithT(t)
	result := find(t, `
cluster: {racks: {a: [1, 2], b: [3], c: [4]}}
topics:
  fine: {assignment: [[1, 3, 4], [2, 3, 4]], config: {min.insync.replicas: 2}}
  strict: {replicas: [1, 2], config: {message.timestamp.after.max.ms: 1000}}
  lopsided: {assignment: [[1, 3, 4], [4, 2, 1]], config: {min.insync.replicas: 2}}
`, newest, Unavailable, within(4, Rack))
	g.Expect(result.Layouts).To(Equal(2))
	g.Expect(result.Gaps).To(HaveExactElements(HaveField("Reason", ContainSubstring("clocks"))))
	g.Expect(result.Findings[0].Scenario.Description).To(ContainSubstring("lopsided-1"))
	g.Expect(slices.Concat(result.Findings[0].Scenario.Topics[0].Assignment...)).To(Equal([]scenario.NodeID{4, 2, 1}))
}

func TestASettingThatIsAGapForTheWholeClusterIsNoBadInput(t *testing.T) {
	s := parse(t, "cluster: {config: {max.connections: 500}}\ntopics: {orders: {replication_factor: 2}}")
	NewWithT(t).Expect(Search(t.Context(), s, newest, LostAck, within(2))).To(And(
		HaveField("Layouts", 0), HaveField("Gaps", ConsistOf(HaveField("Reason", ContainSubstring("max.connections"))))))
}
