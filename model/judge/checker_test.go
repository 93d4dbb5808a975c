package judge_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// copyOf returns a copy of a real trace with no evidence against the machine, so that no planted fault is put down to it.
func copyOf(t *testing.T, original *trace.Trace) *trace.Trace {
	g := NewWithT(t)
	encoded, err := json.Marshal(original)
	g.Expect(err).NotTo(HaveOccurred())
	var copied trace.Trace
	g.Expect(json.Unmarshal(encoded, &copied)).To(Succeed())
	copied.Stalls, copied.History = nil, original.History
	for i := range copied.Steps {
		copied.Steps[i].Troubles = nil
	}
	return &copied
}

// planted judges a copy of a real trace into which a fault has been put, to show that the judge notices it.
func planted(t *testing.T, id string, plant func(*trace.Trace)) *verdict.Run {
	copied := copyOf(t, realRun(t, id).Trace)
	plant(copied)
	run, err := judge.Judge(copied)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return run
}

func insert(step *trace.Step, events ...trace.Event) {
	for i := range events {
		events[i].At = step.From
	}
	step.Events = append(events, step.Events...)
	step.Probe.After += len(events)
}

func orders(leader trace.NodeID, epoch int32, isr ...trace.NodeID) trace.Event {
	state := trace.PartitionState{Leader: leader, Epoch: epoch, Replicas: []trace.NodeID{1, 2, 3}, ISR: isr}
	return trace.Event{Partition: &trace.PartitionChange{Partition: scenario.Partition{Topic: "orders"}, PartitionState: state}}
}

func evict(t *trace.Trace) { insert(&t.Steps[2], orders(1, 0, 1, 3)) }

func delay(step *trace.Step, by time.Duration) {
	for i := range step.Events {
		if step.Events[i].Signal == nil {
			step.Events[i].At += by
		}
	}
	step.Probe.At += by
}

// In live-min-isr, step 2 writes, step 3 kills broker 3, and step 6 is refused.
func TestTheJudgeNoticesPlantedFaults(t *testing.T) {
	concluded := realRun(t, "live-min-isr-4.4.0").Audit.Writes
	for name, c := range map[string]struct {
		plant   func(*trace.Trace)
		outcome verdict.Outcome
		summary string
	}{
		"a detour that ends in the predicted state": {func(t *trace.Trace) { insert(&t.Steps[2], orders(2, 1, 1, 2, 3), orders(1, 2, 1, 2, 3)) },
			verdict.Diverged, "step 2"},
		"a change that never comes": {func(t *trace.Trace) {
			step := &t.Steps[3]
			step.Events = slices.DeleteFunc(step.Events, func(e trace.Event) bool { return e.Partition != nil })
			step.Probe.After = len(step.Events)
		}, verdict.Diverged, "observed no such change"},
		"a change that comes late":  {func(t *trace.Trace) { delay(&t.Steps[3], time.Minute) }, verdict.Diverged, "no such change by"},
		"a change that comes early": {func(t *trace.Trace) { delay(&t.Steps[3], -1700*time.Millisecond) }, verdict.Diverged, "step 3"},
		"a late change on a machine that stood still": {func(t *trace.Trace) {
			delay(&t.Steps[3], time.Minute)
			t.Stalls = []trace.Interval{{From: t.Steps[3].From + time.Second, To: t.Steps[3].From + time.Minute}}
		}, verdict.Inconclusive, "the machine stood still"},
		"a fence that no step caused": {func(t *trace.Trace) {
			insert(&t.Steps[2], orders(1, 0, 1, 3), trace.Event{Broker: &trace.BrokerChange{Node: 2, Status: trace.Fenced}})
		}, verdict.Diverged, "broker 2 was fenced"},
		"an eviction that no step caused": {evict, verdict.Diverged, "[2] left the ISR"},
		"an eviction of a broker that was starved": {func(t *trace.Trace) {
			evict(t)
			t.Steps[2].Troubles = []trace.Trouble{{Kind: trace.Starved, Interval: trace.Interval{To: t.Steps[2].From}, Detail: "broker 2 fell silent"}}
		}, verdict.Inconclusive, "broker 2 fell silent, and then Kafka showed this: [2] left the ISR"},
		"an eviction long after a stall": {func(t *trace.Trace) {
			evict(t)
			t.Stalls = []trace.Interval{{From: -time.Hour, To: -time.Minute}}
		}, verdict.Diverged, "[2] left the ISR"},
		"an eviction in a trace that measured no contention": {func(t *trace.Trace) {
			evict(t)
			t.Setup.Revision, t.Audit = 0, &trace.Audit{Writes: concluded}
		}, verdict.Inconclusive, "too old to show whether the machine was busy"},
		"a cluster that never settles": {func(t *trace.Trace) { t.Steps[3].Unsettled = []string{"waiting for broker 2"} },
			verdict.Failed, "did not settle: waiting for broker 2"},
		"a cluster that never settles, on a machine that never recovers": {func(t *trace.Trace) {
			t.Steps[3].Unsettled, t.Stalls = []string{"waiting for broker 2"}, []trace.Interval{t.Steps[3].Interval}
		}, verdict.Inconclusive, "stood still"},
		"a cluster that never settles, long after the machine has recovered": {func(t *trace.Trace) {
			last := &t.Steps[len(t.Steps)-1]
			last.Unsettled, last.To = []string{"waiting for broker 2"}, last.To+time.Minute
			t.Stalls = []trace.Interval{{From: last.From, To: last.From + 2*time.Second}}
		}, verdict.Failed, "did not settle"},
		"an eviction after a stall too short for any timer": {func(t *trace.Trace) {
			evict(t)
			t.Stalls = []trace.Interval{{From: t.Steps[2].From - time.Second, To: t.Steps[2].From - 700*time.Millisecond}}
		}, verdict.Diverged, "[2] left the ISR"},
		"a loss after the machine has failed the run": {func(t *trace.Trace) {
			evict(t)
			atLast("orders", scriptedWrite, loseBatch)(t)
			t.Stalls = []trace.Interval{{To: t.Steps[2].From}}
		}, verdict.Failed, "breaks no-loss"},
		"a broker that shuts itself down": {func(t *trace.Trace) {
			last := &t.Steps[len(t.Steps)-1]
			last.Events = append(last.Events,
				trace.Event{At: last.To, Broker: &trace.BrokerChange{Node: 2, Status: trace.ShuttingDown}},
				trace.Event{At: last.To, Crashed: &trace.Crash{Node: 2, Message: "FATAL disk"}})
		}, verdict.Failed, "exited (FATAL disk)"},
		"a node that ends by itself": {func(t *trace.Trace) {
			last := &t.Steps[len(t.Steps)-1]
			last.Events = append(last.Events, trace.Event{At: last.To, Crashed: &trace.Crash{Node: 2, Message: "FATAL disk"}})
		}, verdict.Failed, "exited (FATAL disk)"},
		"a timer that overtakes a step that does not settle": {func(t *trace.Trace) {
			t.Scenario = strings.Replace(t.Scenario, "- kill: 3\n", "- kill: 3\n    settle: false\n", 1)
		}, verdict.Passed, "Kafka did what the model allows"},
		"a miss after such a timer": {func(t *trace.Trace) {
			t.Scenario = strings.NewReplacer("- kill: 3\n", "- kill: 3\n    settle: false\n", "REPLICAS, hw: 2", "REPLICAS, hw: 3").Replace(t.Scenario)
		}, verdict.Inconclusive, "overtook it"},
		"a loss before a stall": {func(t *trace.Trace) {
			t.Steps[3].Probe.Partitions[0].Replicas[0].Log = nil
			t.Steps[0].Events = append(t.Steps[0].Events, trace.Event{At: t.Steps[0].To, Config: &trace.ConfigChange{Topic: "orders", Name: "message.timestamp.after.max.ms", Value: new("1")}})
			t.Scenario = strings.Replace(t.Scenario, "REPLICAS, hw: 2", "REPLICAS, hw: 3", 1)
			t.Stalls = []trace.Interval{{From: t.Steps[6].From + 1, To: t.Steps[6].To}}
		}, verdict.Failed, "breaks no-loss"},
		"a stuck step of a runbook": {func(t *trace.Trace) {
			t.Objection, t.Ending.Kind = &trace.Objection{Summary: "book.md:7", Undecided: true}, trace.Stuck
		}, verdict.Failed, "book.md:7"},
		"a follower that lacks a committed record": {func(t *trace.Trace) { t.Steps[4].Probe.Partitions[0].Replicas[1].Log = nil },
			verdict.Diverged, "broker 2 has the log []"},
		"a loss that nothing permits": {atLast("orders", scriptedWrite, loseBatch),
			verdict.Failed, "must survive every clean election"},
		"a refused write that is there": {atLast("orders", scriptedWrite, func(log *history.Log, at int) {
			storeAgain(log, at)
			log.Batches[at+1].Step = 6
		}),
			verdict.Failed, "refused but present"},
		"a runbook's block that failed": {func(t *trace.Trace) { t.Objection = &trace.Objection{Summary: "book.md:7"} }, verdict.Failed, "book.md:7"},
		"a runbook's block that could not be checked": {func(t *trace.Trace) { t.Objection = &trace.Objection{Summary: "book.md:7", Undecided: true} },
			verdict.Inconclusive, "book.md:7"},
		"a miss on a machine that stood still": {func(t *trace.Trace) {
			t.Scenario = strings.Replace(t.Scenario, "NOT_ENOUGH_REPLICAS, hw: 2", "NOT_ENOUGH_REPLICAS, hw: 3", 1)
			t.Stalls = []trace.Interval{{From: t.Steps[3].From, To: t.Steps[3].From + time.Second}}
		}, verdict.Inconclusive, "and then an expectation failed"},
		"a batch stored twice": {atLast("orders", scriptedWrite, storeAgain), verdict.Failed, "duplicated"},
	} {
		t.Run(name, func(t *testing.T) {
			run := planted(t, "live-min-isr-4.4.0", c.plant)
			NewWithT(t).Expect(run).To(And(HaveField("Outcome", c.outcome), HaveField("Summary", ContainSubstring(c.summary))), run.Summary)
		})
	}
}

func TestClaimsAreWeighedAgainstWhatIsRecorded(t *testing.T) {
	const claim = "above-the-isr"
	wrong := []string{"NOT_ENOUGH_REPLICAS, hw: 2", "NOT_ENOUGH_REPLICAS, hw: 3"}
	recorded := []string{"id: " + claim + "\n", "id: " + claim + "\n    verdict: refuted\n"}
	broken := []string{"{result: ok, hw: 2, claim: at-the-floor}", "{hw: 7}"}
	for name, c := range map[string]struct {
		edits   []string
		outcome verdict.Outcome
		verdict scenario.Verdict
	}{
		"a miss refutes":                           {wrong, verdict.Failed, scenario.Refuted},
		"a recorded refutation passes":             {slices.Concat(wrong, recorded), verdict.Passed, scenario.Refuted},
		"a recorded refutation must come":          {recorded, verdict.Failed, scenario.Confirmed},
		"a broken set-up refutes nothing":          {slices.Concat(wrong, broken), verdict.Failed, scenario.Untested},
		"a claim with nothing checked is untested": {[]string{"claim: " + claim, "when: {elr: false}, claim: " + claim}, verdict.Passed, scenario.Untested},
	} {
		t.Run(name, func(t *testing.T) {
			run := planted(t, "live-min-isr-4.4.0", func(t *trace.Trace) { t.Scenario = strings.NewReplacer(c.edits...).Replace(t.Scenario) })
			NewWithT(t).Expect(run).To(And(HaveField("Outcome", c.outcome),
				HaveField("Claims", ContainElement(And(HaveField("ID", claim), HaveField("Verdict", c.verdict))))), run.Summary)
		})
	}
}

func TestANewerKafkaIsJudgedByTheNewestRulesAndSaysSo(t *testing.T) {
	g := NewWithT(t)
	run, err := judge.Predict(realRun(t, "held-up-reassignment-4.4.0").Source, trace.Setup{Kafka: scenario.Version{Major: 5}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run).To(And(HaveField("Outcome", verdict.Passed), HaveField("Notices", ConsistOf(ContainSubstring("newer than the model")))))
}

// A damaged trace may get any verdict or an error, but never a panic.
func FuzzJudge(f *testing.F) {
	for _, id := range []string{"live-min-isr-4.4.0", "throttled-move-4.4.0", "combined-quorum-loss-4.4.0"} {
		recorded, err := trace.ReadFile("testdata/traces/" + id + ".trace.json.gz")
		if err != nil {
			f.Fatal(err)
		}
		encoded, _ := json.Marshal(recorded)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var damaged trace.Trace
		if json.Unmarshal(encoded, &damaged) != nil {
			return
		}
		if run, err := judge.Judge(&damaged); err == nil && run.Outcome == "" {
			t.Error("a run has no outcome")
		}
	})
}

func TestACorruptTraceIsNamedAsSuch(t *testing.T) {
	for want, plant := range map[string]func(*trace.Trace){
		"a negative number":               func(t *trace.Trace) { insert(&t.Steps[2], negative()) },
		"the probe is missing":            func(t *trace.Trace) { t.Steps[2].Probe = nil },
		"only the history can give":       func(t *trace.Trace) { t.Audit.Writes = []trace.Write{{}} },
		"looks that its history does not": func(t *trace.Trace) { t.Audit.Look++ },
		"lacks a write":                   func(t *trace.Trace) { t.Audit.Look = 0 },
		"steps or the audit are missing":  func(t *trace.Trace) { t.Audit = nil },
		"node 9 is not in the cluster":    func(t *trace.Trace) { insert(&t.Steps[2], orders(9, 1, 9)) },
	} {
		copied := copyOf(t, realRun(t, "live-min-isr-4.4.0").Trace)
		plant(copied)
		NewWithT(t).Expect(judge.Judge(copied)).Error().To(MatchError(And(ContainSubstring("the trace is corrupt"), ContainSubstring(want))))
	}
}

func negative() trace.Event {
	e := orders(1, 0, 1)
	e.Partition.Index = -1
	return e
}
