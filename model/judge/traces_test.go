package judge_test

import (
	"path/filepath"
	"slices"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// realRuns are the traces of `make matrix`, judged by today's model.
var realRuns = sync.OnceValues(func() (runs []*verdict.Run, err error) {
	paths, err := filepath.Glob("testdata/traces/*.trace.json.gz")
	for _, path := range paths {
		recorded, err := trace.ReadFile(path)
		if err != nil {
			return nil, err
		}
		run, err := judge.Judge(recorded)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, err
})

func allRuns(t *testing.T) []*verdict.Run {
	runs, err := realRuns()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return runs
}

func realRun(t *testing.T, id string) *verdict.Run {
	runs := allRuns(t)
	i := slices.IndexFunc(runs, func(run *verdict.Run) bool { return run.ID == id })
	if i < 0 {
		t.Fatalf("there is no trace of %s", id)
	}
	return runs[i]
}

func TestEveryRealTracePassesAndIsModelledThroughout(t *testing.T) {
	g := NewWithT(t)
	var versions []scenario.Version
	for _, run := range allRuns(t) {
		g.Expect(run.Outcome).To(Equal(verdict.Passed), "%s: %s", run.ID, run.Summary)
		g.Expect(run.Complete).To(BeTrue(), "%s: %s", run.ID, run.Summary)
		g.Expect(run.Steps).To(HaveEach(HaveField("Agreement", verdict.Agrees)), run.ID)
		versions = append(versions, run.Kafka)
	}
	g.Expect(versions).To(ContainElements(scenario.KnownVersions()))
}

func TestEveryRuleIsExposedBySomeRealTrace(t *testing.T) {
	// Most rules show on the newest version, so that is tried first.
	newestFirst := slices.SortedStableFunc(slices.Values(allRuns(t)), func(a, b *verdict.Run) int { return b.Kafka.Compare(a.Kafka) })
	for _, rule := range judge.RuleNames() {
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			if !slices.ContainsFunc(newestFirst, func(run *verdict.Run) bool {
				flipped, err := judge.Judge(run.Trace, judge.Flip(rule))
				return err == nil && flipped.Outcome == verdict.Diverged
			}) {
				t.Error("no trace diverges with this rule turned round, so the rule needs a scenario")
			}
		})
	}
}

func TestAFlippedRuleNamesTheFirstDivergence(t *testing.T) {
	g := NewWithT(t)
	run, err := judge.Judge(realRun(t, "live-min-isr-4.4.0").Trace, judge.Flip("refuse-below-min-isr"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(verdict.ExitCode([]*verdict.Run{run})).To(Equal(verdict.ExitDiverged))
	g.Expect(run.Divergence).To(And(HaveField("Step", 6), HaveField("Observed", "result NOT_ENOUGH_REPLICAS")))
	g.Expect(run.Command).To(HaveSuffix(" --flip-rule refuse-below-min-isr"))
	g.Expect(run.Steps[5].Agreement).To(Equal(verdict.Agrees))
	g.Expect(run.Steps[6].Agreement).To(Equal(verdict.Diverges))
}

// Each of these is observed, and allowed by the model of that version alone.
func TestBehaviourChangesWithTheVersion(t *testing.T) {
	const yes, no = scenario.Confirmed, scenario.Refuted
	for _, c := range []struct {
		run, claim string
		want       scenario.Verdict
	}{
		{"hidden-below-min-isr-3.6.2", "hidden", no},
		{"hidden-below-min-isr-3.7.2", "hidden", yes},
		{"held-up-reassignment-3.7.2", "finishes-when-caught-up", yes},
		{"held-up-reassignment-3.8.1", "finishes-when-caught-up", no},
		{"held-up-reassignment-4.2.2", "finishes-when-caught-up", no},
		{"held-up-reassignment-4.3.2", "finishes-when-caught-up", yes},
		{"last-replica-returns-empty-4.4.0-elr-off", "committed-data-survives", no},
		{"last-replica-returns-empty-4.4.0", "committed-data-survives", yes},
		{"slow-follower-4.4.0", "begin-end-isr", no},
		{"default-timers-4.4.0", "ten-second-lag", no},
		{"min-isr-above-rf-4.4.0", "creation-refused", no},
	} {
		NewWithT(t).Expect(realRun(t, c.run).Claims).To(ContainElement(And(HaveField("ID", c.claim), HaveField("Verdict", c.want))), c.run)
	}
}

func TestLossesAreToldApartByWhatPermitsThem(t *testing.T) {
	for id, why := range map[string]string{
		"acknowledged-data-lost-4.4.0":             "broker 2 was elected uncleanly",
		"last-replica-returns-empty-4.4.0-elr-off": "broker 1 was elected after its disk was wiped",
		"isolated-leader-4.4.0":                    "acks=1 is answered before",
	} {
		NewWithT(t).Expect(realRun(t, id).Anomalies).To(ConsistOf(And(
			HaveField("Kind", verdict.Lost), HaveField("Permitted", true), HaveField("Why", ContainSubstring(why)))), id)
	}
}

// These come from random schedules and from races: corners that are easy to misjudge, and a loss that is Kafka's own defect.
func TestWhatCampaignsFoundIsJudgedRightly(t *testing.T) {
	for name, want := range map[string]string{
		"write-at-a-paused-leader":               "judged 53 of 55 steps in full (audit-0: a write that waited at a paused leader",
		"removed-replica-is-elected":             "A record of step 1 is lost",
		"first-fetch-with-responses-cut":         "judged 60 of 61 steps in full (late-0: whether a leader hears",
		"leader-for-milliseconds":                "Kafka did what the model allows",
		"restart-after-a-cleared-elr":            "Kafka did what the model allows",
		"move-that-replaces-a-move":              "Kafka did what the model allows",
		"dropped-ack-with-responses-cut":         "Kafka did what the model allows",
		"restart-before-dynamic-min-isr":         "the records checker judged 3 of 6",
		"eviction-beside-a-slow-follower":        "Kafka did what the model allows",
		"marker-that-outlives-a-reload":          "Kafka did what the model allows",
		"moved-replica-loses-its-disk":           "judged 3 of 4 steps in full (orders-0: the loss of a disk with a replica that a move",
		"late-write-hides-the-log-start":         "Kafka did what the model allows",
		"blank-volume-has-no-stray":              "judged 31 of 46 steps in full (what a controller has decided",
		"protocol-that-is-not-finalized":         "Step 21 (consume 1 record of orders in group mail, committed only) expected",
		"eviction-waits-at-a-former-controller":  "Kafka did what the model allows",
		"elected-below-min-isr-under-load":       "Kafka did what the model allows",
		"registration-written-twice":             "Kafka did what the model allows",
		"leader-without-a-majority-fences":       "while it led without a majority",
		"healed-leader-without-a-majority":       "while it led without a majority",
		"record-outwaits-its-transaction":        "may wait for as long as its own timeout",
		"assigned-disk-clears-the-elr":           "disagree at step 44 (start 3)",
		"broker-searches-for-the-leader":         "Kafka did what the model allows",
		"registered-before-it-is-fenced":         "disagree at step 28 (start 1, 2, 3)",
		"broker-never-registers":                 "disagree at step 47 (start 3)",
		"former-leader-keeps-a-higher-watermark": "Kafka did what the model allows",
		"deleted-topics-settings-return":         "predicted broker 3 has log start 0; observed broker 3 has log start 2",
		"joins-before-it-registers":              "Kafka did what the model allows",
		"cleared-elr-is-listed-twice":            "Kafka did what the model allows",
		"markers-over-a-slow-link":               "Kafka did what the model allows",
		"fetches-before-it-registers":            "Kafka did what the model allows",
		"controller-boots-slowly":                "Kafka did what the model allows",
		"min-isr-unset-for-one-broker":           "Kafka did what the model allows",
	} {
		g := NewWithT(t)
		recorded, err := trace.ReadFile("testdata/found/" + name + ".trace.json.gz")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(judge.Judge(recorded)).To(HaveField("Summary", ContainSubstring(want)), name)
	}
}
