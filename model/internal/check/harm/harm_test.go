package harm_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// judged returns the run of a wrong twin on real Kafka, which `make twins ARGS=-keep-twins` has saved.
func judged(t *testing.T, name string, changes ...func(*trace.Trace)) *verdict.Run {
	recorded, err := trace.ReadFile("testdata/" + name + ".trace.json.gz")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, change := range changes {
		change(recorded)
	}
	run, err := judge.Judge(recorded)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return run
}

func TestEachHarmNamesItsLineWhatHappenedAndAGuard(t *testing.T) {
	for name, want := range map[string][]string{
		"restart-without-waiting":   {"outage 7 stopped writes while a broker was still catching up.*Broker 2 had not caught up since line 7.*--under-replicated-partitions"},
		"restart-two-at-once":       {`outage 6 stopped writes .*orders-0 was below min ISR 2, with the ISR \[1\].*--at-min-isr-partitions`},
		"restart-never-finished":    {"left 6 left a node down.*Broker 3 is down, and is still a replica of orders-0"},
		"move-leaves-its-throttle":  {"left 12 left a throttle.*leader.replication.throttled.rate=10000000.*--delete-config"},
		"move-raises-min-isr-early": {"outage 13 stopped writes while a move was still running.*--verify"},
		"disks-replaced-without-waiting": {
			"outage 8 .*orders-0 had no leader", `lost 8 erased the only full copy.*orders-0 has lost \d+ acknowledged records`,
		},
		"controllers-restarted-without-waiting": {`outage 7 took the quorum.*without \[c2, c3\].*describe --replication`},
		"offsets-reset-to-latest":               {"offsets 6 .*Group billing is moved from offset 6 to 10 in orders-0, past 4 unread records.*--group billing"},
		"records-purged-by-retention":           {"lost 6 deleted acknowledged records.*orders-0 started at offset 0"},
	} {
		g, run := NewWithT(t), judged(t, name)
		g.Expect(run.Outcome).To(Equal(verdict.Failed), name)
		g.Expect(run.Page.Harm).To(HaveLen(len(want)), name)
		for i, h := range run.Page.Harm {
			g.Expect(run.Summary).To(ContainSubstring("(%s)", h.Kind), name)
			g.Expect(fmt.Sprint(h.Kind, " ", h.Line, " ", h.What, " ", h.Evidence, h.Guard)).To(MatchRegexp("^"+want[i]), name)
		}
	}
}

func allow(kinds ...scenario.HarmKind) func(*trace.Trace) {
	return func(t *trace.Trace) { t.Page.Allow = kinds }
}

func TestOnlyItsOwnKindWaivesAHarm(t *testing.T) {
	g := NewWithT(t)
	g.Expect(judged(t, "offsets-reset-to-latest", allow(scenario.HarmLost, scenario.HarmLeft)).Outcome).To(Equal(verdict.Failed))
	waived := judged(t, "offsets-reset-to-latest", allow(scenario.HarmOffsets))
	g.Expect(verdict.ExitCode([]*verdict.Run{waived})).To(Equal(verdict.ExitOK))
	g.Expect(waived.Page.Harm).To(ConsistOf(HaveField("Allowed", true)))
	g.Expect(waived.Page.Changed).To(ConsistOf("Group billing is moved from offset 6 to 10 in orders-0."))
}

func TestWhatTheSetupExpectsIsNotLeftBehind(t *testing.T) {
	run := judged(t, "restart-never-finished", func(t *trace.Trace) { t.Scenario = strings.Replace(t.Scenario, "lost: []", "lost: [], fenced: [3]", 1) })
	NewWithT(t).Expect(run.Outcome).To(Equal(verdict.Passed), run.Summary)
	NewWithT(t).Expect(run.Page.Changed).To(ConsistOf("Node 3 is down, and was up."))
}

func TestWhatTheSetupDidIsNotThePagesDoing(t *testing.T) {
	for _, name := range []string{"restart-two-at-once", "disks-replaced-without-waiting", "move-leaves-its-throttle", "records-purged-by-retention"} {
		run := judged(t, name, func(t *trace.Trace) { t.Page.Acts = []trace.Act{{Step: len(t.Steps) - 1, Line: 1}} })
		NewWithT(t).Expect(run.Page.Harm).To(BeEmpty(), name)
	}
}

func TestAPassDoesNotCoverACommandThatMayHaveChangedTheCluster(t *testing.T) {
	for mayChange, code := range map[bool]int{false: verdict.ExitOK, true: verdict.ExitNothingShown} {
		run := judged(t, "offsets-reset-to-latest", allow(scenario.HarmOffsets), func(t *trace.Trace) {
			t.Page.LeftOut = []trace.Omission{{Step: 1, Reason: "line 3 was not rehearsed", MayChange: mayChange}}
		})
		NewWithT(t).Expect(run.Incomplete()).To(BeTrue())
		NewWithT(t).Expect(verdict.ExitCode([]*verdict.Run{run})).To(Equal(code))
	}
}
