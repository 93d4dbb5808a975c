package expect_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/internal/expect"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// checksOf returns the checks of a step that follows the start of load l.
func checksOf(t *testing.T, step string) *expect.Checks {
	s, err := scenario.Parse("s.yaml", []byte("topics: {orders: {replication_factor: 3, partitions: 2}}\nsteps:\n- load: {name: l}\n- kill: 3\n- "+step))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return expect.NewChecks(s, 3)
}

// healthy has two partitions, which broker 1 leads with high watermarks of 4 and 5, and a load of 10 records.
func healthy(changes ...func(*expect.Facts)) expect.Facts {
	facts := expect.Facts{
		Scene:    trace.NewCluster(trace.Setup{Nodes: []trace.Node{{ID: 1, Broker: true}, {ID: 2, Broker: true}, {ID: 3, Broker: true}}}).Scene(nil),
		Loads:    []trace.Load{{Name: "l", Results: map[scenario.Result]int64{scenario.ResultOK: 10}, Tally: trace.Tally{Acknowledged: 10}, P99: time.Millisecond}},
		Violated: &[]scenario.Guarantee{},
	}
	for index := range int32(2) {
		facts.Partitions = append(facts.Partitions, expect.Partition{
			ID: scenario.Partition{Topic: "orders", Index: index}, PartitionState: trace.PartitionState{Leader: 1, ISR: []trace.NodeID{1, 2}},
			HW: scenario.Exactly(4 + int64(index)), Lost: &trace.Read{},
		})
	}
	for _, change := range changes {
		change(&facts)
	}
	return facts
}

func leaderless(f *expect.Facts) {
	f.Partitions[0].Silent, f.Loads[0].Unavailable, f.Unaudited = true, 10, "orders-0 has no leader"
}

func idle(f *expect.Facts) { f.Loads[0] = trace.Load{Name: "l"} }

func lostOne(f *expect.Facts) {
	f.Loads[0].Lost, f.Violated = 1, &[]scenario.Guarantee{scenario.NoLoss}
}

func answers(result scenario.Result) func(*expect.Facts) {
	return func(f *expect.Facts) {
		f.Replies = []trace.Reply{{Node: new(trace.NodeID(3)), Result: result, Message: "FATAL\n\tat Kafka.main"}}
	}
}

func crashed(f *expect.Facts) {
	f.Exited, f.Crashes = []trace.NodeID{2}, []trace.Crash{{Node: 2, Message: "FATAL"}}
}

func TestACheckSaysWhatWasObservedAndNeverHoldsOnNothing(t *testing.T) {
	for _, c := range []struct {
		step     string
		facts    expect.Facts
		status   verdict.CheckStatus
		observed string
	}{
		{"expect: {topic: orders, hw: {min: 1}}", healthy(), verdict.Held, "4; 5"},
		{"expect: {topic: orders, hw: 4}", healthy(), verdict.Missed, "5"},
		{"expect: {hw: {max: 9}}", healthy(leaderless), verdict.Unmeasured, "no leader"},
		{"expect: {isr: [1, 2]}", healthy(func(f *expect.Facts) { f.Partitions = nil }), verdict.Unmeasured, "no such partition"},
		{"expect: {lost: []}", healthy(), verdict.Held, "[]"},
		{"expect: {lost: []}", healthy(leaderless), verdict.Unmeasured, "no leader"},
		{"expect: {lost: []}", healthy(func(f *expect.Facts) { f.Partitions[0].Untracked = "outsiders" }), verdict.Unmeasured, "outsiders"},
		{"expect: {load: l, lost: 0}", healthy(), verdict.Held, "0"},
		{"expect: {load: l, lost: 0}", healthy(leaderless), verdict.Unmeasured, "no leader"},
		{"expect: {load: l, lost: 0}", healthy(leaderless, lostOne), verdict.Missed, "1"},
		{"expect: {load: l, lost: 0}", healthy(idle), verdict.Unmeasured, "no record"},
		{"expect: {load: l, p99: {max: 1s}}", healthy(), verdict.Held, "1ms"},
		{"expect: {load: l, p99: {max: 1s}}", healthy(idle), verdict.Unmeasured, "no record"},
		{"expect: {load: l, p99: {max: 1s}}", healthy(func(f *expect.Facts) { f.Loads = nil }), verdict.Unchecked, "not known"},
		{"expect: {violates: []}", healthy(), verdict.Held, "[]"},
		{"expect: {violates: []}", healthy(lostOne), verdict.Missed, "[no-loss]"},
		{"expect: {violates: []}", healthy(leaderless), verdict.Unmeasured, "no leader"},
		{"expect: {violates: [no-loss]}", healthy(lostOne), verdict.Held, "[no-loss]"},
		{"expect: {violates: [no-loss, in-order]}", healthy(lostOne), verdict.Missed, "[no-loss]"},
		{"start: 3", healthy(answers(scenario.ResultNotJoined)), verdict.Missed, "not_joined (FATAL)"},
		{"{start: 3, expect: {result: exited}}", healthy(answers(scenario.ResultExited)), verdict.Held, "exited (FATAL)"},
		{"wait: 1s", healthy(crashed), verdict.Missed, "exited (FATAL)"},
		{"expect: {exited: [2]}", healthy(crashed), verdict.Held, "[2]"},
	} {
		checks := checksOf(t, c.step)
		checks.Add(c.facts)
		list, _ := checks.List()
		NewWithT(t).Expect(list).To(ConsistOf(And(HaveField("Status", c.status), HaveField("Observed", ContainSubstring(c.observed)))), c.step)
	}
}

func TestAHoldLeavesOffsetsAloneBetweenProbes(t *testing.T) {
	checks := checksOf(t, "expect: {partition: 0, leader: 1, hw: 4, for: 3s}")
	checks.Add(healthy())
	checks.Hold(healthy(leaderless, func(f *expect.Facts) { f.BetweenProbes, f.Partitions[0].Leader = true, 2 }), func(scenario.Duration) bool { return false })
	list, _ := checks.List()
	NewWithT(t).Expect(list).To(ConsistOf(
		And(HaveField("Key", "leader"), HaveField("Status", verdict.Missed)), And(HaveField("Key", "hw"), HaveField("Status", verdict.Held))))
}

func TestAKeyThatHoldsInSomeWorldsIsUndecided(t *testing.T) {
	other := healthy(func(f *expect.Facts) { f.Partitions[0].Leader = 2 })
	for step, want := range map[string]verdict.CheckStatus{
		"expect: {partition: 0, leader: 1}":      verdict.Undecided,
		"expect: {partition: 0, leader: [1, 2]}": verdict.Held,
		"expect: {partition: 0, leader: 3}":      verdict.Missed,
	} {
		checks := checksOf(t, step)
		checks.AddWorlds([]expect.Facts{healthy(), other})
		list, _ := checks.List()
		NewWithT(t).Expect(list).To(ConsistOf(And(HaveField("Status", want), HaveField("Observed", And(ContainSubstring("1"), ContainSubstring("2"))))), step)
	}
}
