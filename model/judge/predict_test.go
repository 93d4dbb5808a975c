package judge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func predict(tb testing.TB, text string) *verdict.Run {
	tb.Helper()
	s, err := scenario.Parse("mine.yaml", []byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	run, err := judge.Predict(s, trace.Setup{Kafka: scenario.NewestVersion()})
	if err != nil {
		tb.Fatal(err)
	}
	return run
}

func numbered(count int, format string) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, format, i)
	}
	return lines.String()
}

const (
	threeReplicas = "topics: {orders: {replicas: [1, 2, 3]}}\nsteps:\n"
	// Whichever broker is fenced last may lead again. After these steps the leader is 1, or there is none.
	fencingRace = "cluster: {brokers: 2}\ntopics: {orders: {replicas: [1, 2]}}\nsteps:\n- produce: {value: a}\n- kill: [1, 2]\n- start: 1\n"
	// After these steps, a start of broker 3 makes it the leader with an empty log.
	droppedReplica = `cluster: {brokers: 4}
topics: {orders: {replicas: [1, 2, 3], config: {min.insync.replicas: 3}}}
steps:
- produce: {value: a}
- reassign: {replicas: [1, 2]}
- stop: 3
- stop: 1
- stop: 2
- reassign: {replicas: [3, 1, 2]}
`
)

func TestPredictHasThreeAnswers(t *testing.T) {
	const holds, fails, open = verdict.ExitOK, verdict.ExitFailed, verdict.ExitNothingShown
	for name, c := range map[string]struct {
		text    string
		code    int
		summary string
	}{
		"true in every state":    {fencingRace + "  expect: {leader: [1, none]}\n- start: 2", holds, "in every state that the model allows"},
		"true in none":           {fencingRace + "  expect: {leader: 2}", fails, "the model allows none; 1"},
		"true in one":            {fencingRace + "  expect: {leader: 1}", open, "may or may not be 1: the model allows none or 1"},
		"true in the other":      {fencingRace + "  expect: {leader: none}", open, "may or may not be none"},
		"a miss beats a doubt":   {fencingRace + "  expect: {leader: 1}\n- expect: {fenced: []}", fails, "fenced"},
		"a step that may not be": {fencingRace + "- kill: leader", open, "(kill leader), step may or may not be possible"},
		"seen on some ways":      {threeReplicas + "- kill: [1, 2]\n  expect: {leader: 2, seen: true}", open, "may or may not"},
		"true for a time":        {threeReplicas + "- expect: {leader: 1, for: 2 session}", holds, "held"},
		"true for too short":     {threeReplicas + "- {kill: 1, settle: false, expect: {leader: 1, for: 2 session}}", fails, "leader"},
		"beyond the model":       {threeReplicas + "- load: {name: app, count: 10}\n  expect: {load: app, lost: 0}", open, "Only a real run"},

		"a loss that nothing permits": {droppedReplica + "- start: 3", fails, "breaks no-loss"},
		"that loss, expected":         {droppedReplica + "- {start: 3, expect: {violates: [no-loss]}}", holds, "held"},
		"that loss, denied":           {droppedReplica + "- {start: 3, expect: {violates: []}}", fails, "the model allows [no-loss]"},
		"that loss, expected early":   {droppedReplica + "  expect: {violates: [no-loss]}\n- start: 3", fails, "nothing to measure"},
		"that loss, in some states":   {droppedReplica + "- start: [1, 3]", open, "may or may not be lost"},
		"expected in some states":     {droppedReplica + "- {start: [1, 3], expect: {violates: [no-loss]}}", open, "violates may or may not"},
		"a loss that never comes":     {threeReplicas + "- {produce: {value: a}, expect: {violates: [no-loss]}}", fails, "the model allows []"},
		"violates under a load":       {threeReplicas + "- load: {count: 10}\n- expect: {violates: []}", open, "Only a real run"},

		"a stop in good time":     {threeReplicas + "- {stop: 1, grace: 30s, expect: {result: ok}}", holds, "held"},
		"a stop that is cut off":  {threeReplicas + "- isolate: 1\n- {stop: 1, grace: 1s, expect: {result: killed}}", holds, "held"},
		"a kill nobody expected":  {threeReplicas + "- isolate: 1\n- {stop: 1, grace: 1s}", fails, "killed"},
		"a start":                 {threeReplicas + "- kill: 1\n- {start: 1, expect: {result: ok, exited: []}}", holds, "held"},
		"a start said to fail":    {threeReplicas + "- kill: 1\n- {start: 1, expect: {result: exited}}", open, "not modelled"},
		"a start that is cut off": {threeReplicas + "- kill: 1\n- isolate: 1\n- {start: 1, expect: {result: not_joined}}", holds, "held"},
		"that start, unexpected":  {threeReplicas + "- kill: 1\n- isolate: 1\n- start: 1", fails, "not_joined"},
		"that start, not awaited": {threeReplicas + "- kill: 1\n- isolate: 1\n- {start: 1, settle: false}", holds, "expected nothing"},
		"a start that is awaited": {threeReplicas + "- kill: 1\n- {start: 1, settle: false, expect: {result: ok, fenced: []}}", holds, "held"},
		"a start with no quorum":  {threeReplicas + "- kill: c1\n- {add_broker: {id: 4}, expect: {result: not_joined}}", holds, "held"},
		"an old controller":       {threeReplicas + "- roll: {nodes: c1, to: '3.9'}", fails, "exited"},
		"its exit, expected":      {threeReplicas + "- {roll: {nodes: c1, to: '3.9'}, expect: {result: exited, exited: [c1]}}", holds, "held"},
	} {
		t.Run(name, func(t *testing.T) {
			g, run := NewWithT(t), predict(t, c.text)
			g.Expect(verdict.ExitCode([]*verdict.Run{run})).To(Equal(c.code), run.Summary)
			g.Expect(run.Summary).To(ContainSubstring(c.summary))
		})
	}
}

func TestAPredictionShowsBothSidesOfARace(t *testing.T) {
	shown := predict(t, fencingRace).Steps[3].Predicted.Partitions[0]
	g := NewWithT(t)
	g.Expect(shown.Choices).To(Equal(2))
	g.Expect([]scenario.NodeID{shown.Leader, shown.Alternatives[0].Leader}).To(ConsistOf(scenario.NodeID(1), scenario.NoLeader))
}

func TestAClaimThatMayOrMayNotHoldIsUntested(t *testing.T) {
	run := predict(t, "claims: [{id: back, text: The first broker back leads.}]\n"+fencingRace+"  expect: {leader: 1, claim: back}")
	NewWithT(t).Expect(run.Claims).To(ConsistOf(HaveField("Verdict", scenario.Untested)))
}

func TestAThrottleSetForTheClusterDoesNotRefuteASlowMove(t *testing.T) {
	run := predict(t, `topics:
  orders: {replicas: [1], config: {leader.replication.throttled.replicas: "*", follower.replication.throttled.replicas: "*"}}
steps:
`+strings.Repeat("- produce: {count: 800, size: 1KiB}\n", 4)+`
- alter: {cluster: true, config: {leader.replication.throttled.rate: 2000, follower.replication.throttled.rate: 2000}}
- {reassign: {replicas: [1, 3]}, settle: false}
- {wait: 2s, expect: {adding: [3]}}`)
	NewWithT(t).Expect(run.Steps[7].Checks).To(ConsistOf(HaveField("Status", BeElementOf(verdict.Held, verdict.Undecided))))
}

func TestAPredictionSaysWhatPermitsALoss(t *testing.T) {
	const two = "topics: {orders: {replicas: [1, 2]}}\nsteps:\n"
	for steps, why := range map[string]string{
		"- kill: 2\n- produce: {value: a}\n- kill: 1\n- start: 2\n- elect: unclean":                                           "elected uncleanly",
		"- kill: 2\n- produce: {value: a}\n- kill: 1\n- wipe: 1\n- start: 1":                                                  "wiped",
		"- {cut: {from: 2, traffic: replication}, settle: false}\n- {produce: {value: a, acks: 1}, settle: false}\n- kill: 1": "acks=1",
	} {
		g, run := NewWithT(t), predict(t, two+steps)
		g.Expect(run.Outcome).To(Equal(verdict.Passed), run.Summary)
		g.Expect(run.Violations).To(ConsistOf(And(HaveField("Permitted", true), HaveField("Why", ContainSubstring(why)), HaveField("Writer", "step 2"))), steps)
	}
}

func TestAPartitionThatLeavesTheModelSilencesOnlyItself(t *testing.T) {
	const text = `topics:
  orders: {replicas: [1, 2, 3]}
  prices: {replicas: [1, 2, 3], config: {message.timestamp.after.max.ms: 1000}}
steps:
- produce: {topic: prices, value: a}
- {kill: 1, expect: {topic: orders, leader: %d}}`
	g, run := NewWithT(t), predict(t, fmt.Sprintf(text, 2))
	g.Expect(run).To(And(HaveField("Outcome", verdict.NotModelled), HaveField("Complete", false)))
	g.Expect(run.Steps[2].Checks).To(ConsistOf(HaveField("Status", verdict.Held)))
	g.Expect(run.Coverage[0].Gaps).To(ConsistOf(HaveField("Partition.Topic", "prices")))
	g.Expect(predict(t, fmt.Sprintf(text, 3)).Outcome).To(Equal(verdict.Failed))
}

func TestAPredictionSaysWhichRecordsItFollowed(t *testing.T) {
	for steps, want := range map[string]struct {
		judged, of int64
		gap        string
	}{
		"- produce: {count: 3}\n- kill: 1":           {3, 3, ""},
		"- produce: {count: 3}\n- kill: [1, 2, 3]":   {0, 3, "no leader"},
		"- produce: {count: 3}\n- load: {name: app}": {3, 3, "load app"},
		"- produce: {count: 3}\n- external: a tool":  {3, 3, "other clients"},
	} {
		g, run := NewWithT(t), predict(t, threeReplicas+steps)
		g.Expect(run.Coverage).To(HaveLen(2), steps)
		records := run.Coverage[1]
		g.Expect([]int64{records.Judged, records.Of}).To(Equal([]int64{want.judged, want.of}), steps)
		g.Expect(run.Complete).To(Equal(want.gap == ""), steps)
		if want.gap != "" {
			g.Expect(records.Gaps).To(ConsistOf(HaveField("Reason", ContainSubstring(want.gap))))
			g.Expect(run.Summary).To(ContainSubstring("incomplete"))
		}
	}
}

func TestTopicsThatAreAlikeAreEachShown(t *testing.T) {
	g, run := NewWithT(t), predict(t, "topics:\n"+numbered(3, "  t%d: {replicas: [1, 2]}\n")+"steps: [kill: 1]")
	g.Expect(run.Steps[1].Predicted.Partitions).To(And(HaveLen(3), HaveEach(HaveField("Leader", scenario.NodeID(2)))))
	g.Expect(run.Steps[1].Transitions).To(ContainElement(HaveField("Partition.Topic", "t2")))
}

// The controller caps every partition's min ISR at the number of replicas that partition 0 has.
func TestAMoveOfPartitionZeroReachesTheOthers(t *testing.T) {
	run := predict(t, `topics: {orders: {assignment: [[1], [2]], config: {min.insync.replicas: 2}}}
steps:
- reassign: {partition: 0, replicas: [1, 2]}
- reassign: {partition: 1, replicas: [2, 3]}
- {kill: 3, expect: {partition: 1, isr: [2], elr: [3]}}`)
	NewWithT(t).Expect(run.Outcome).To(Equal(verdict.Passed), run.Summary)
}

func TestAScenarioTooLargeToPredictSaysSo(t *testing.T) {
	run := predict(t, "topics:\n"+numbered(5000, "  t%d: {replicas: [1]}\n")+"steps:\n"+numbered(5000, "- produce: {topic: t%d, value: a}\n"))
	NewWithT(t).Expect(run).To(And(HaveField("Outcome", verdict.NotModelled), HaveField("Summary", ContainSubstring("too large"))))
}

// The saved traces are those of every catalogue scenario on every version.
func TestNoPredictionContradictsARealRun(t *testing.T) {
	decided := func(c verdict.Check) bool { return c.Status != verdict.Undecided && c.Status != verdict.Unchecked }
	compared, all := 0, 0
	for _, observed := range allRuns(t) {
		predicted, err := judge.Predict(observed.Source, observed.Setup)
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), observed.ID)
		if predicted.Outcome == verdict.Failed && observed.Outcome != verdict.Failed {
			t.Errorf("%s: %s", observed.ID, predicted.Summary)
		}
		for i, claim := range predicted.Claims {
			if seen := observed.Claims[i].Verdict; claim.Verdict != scenario.Untested && claim.Verdict != seen {
				t.Errorf("%s: claim %s is %s by the model, and %s by Kafka", observed.ID, claim.ID, claim.Verdict, seen)
			}
		}
		for number, step := range observed.Steps {
			all += len(step.Checks)
			for _, check := range predicted.Steps[number].Checks {
				if !decided(check) {
					continue
				}
				if compared++; !slices.ContainsFunc(step.Checks, func(c verdict.Check) bool {
					return c.Key == check.Key && c.Line == check.Line && c.Status == check.Status
				}) {
					t.Errorf("%s, step %d: the model has %+v, and Kafka %+v", observed.ID, number, check, step.Checks)
				}
			}
		}
	}
	t.Logf("the model decided %d of %d checks", compared, all)
	NewWithT(t).Expect(compared).To(BeNumerically(">", all*3/4), "a prediction that decides little contradicts little")
}

func TestACoordinatorThatStartsOverAmidItsMarkersIsAGapBefore38(t *testing.T) {
	g := NewWithT(t)
	s, err := scenario.Parse("stuck.yaml", []byte(`
topics:
  __transaction_state: {replicas: [1, 2, 3]}
  orders: {replicas: [1, 2], config: {min.insync.replicas: 2}}
steps:
  - producer: pay
  - produce: {producer: pay, topic: orders, value: a}
  - stop: 2
  - commit: pay
  - start: 2`))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(judge.Predict(s, trace.Setup{Kafka: scenario.Version{Major: 3, Minor: 7}})).To(HaveField("Summary", ContainSubstring("KAFKA-16352")))
	g.Expect(judge.Predict(s, trace.Setup{Kafka: scenario.Version{Major: 3, Minor: 8}})).To(HaveField("Outcome", verdict.Passed))
}
