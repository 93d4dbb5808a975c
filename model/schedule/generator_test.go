package schedule

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/internal/kafka"
	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

var (
	withELR = Model{Kafka: scenario.Version{Major: 4, Minor: 4}, ELR: "on"}
	older   = Model{Kafka: scenario.Version{Major: 3, Minor: 9, Patch: 2}}
)

func generate(seed uint64, model Model, count int) []*scenario.Scenario {
	var schedules []*scenario.Scenario
	for generator := NewGenerator(seed, model); len(schedules) < count; {
		s, err := generator.Next()
		if err != nil {
			panic(err)
		}
		schedules = append(schedules, s)
	}
	return schedules
}

var samples = sync.OnceValue(func() map[Model][]*scenario.Scenario {
	// Few schedules have a dynamic quorum. The first of this seed removes a voter, and adds it again.
	const changesVoters = 67
	return map[Model][]*scenario.Scenario{withELR: append(generate(1, withELR, 18), generate(changesVoters, withELR, 1)...), older: generate(1, older, 8)}
})

func predict(g Gomega, s *scenario.Scenario, model Model) *verdict.Run {
	var options []judge.Option
	if model.Flipped != "" {
		options = append(options, judge.Flip(model.Flipped))
	}
	run, err := judge.Predict(s, trace.Setup{Kafka: model.Kafka, ELRFlag: model.ELR}, options...)
	g.Expect(err).NotTo(HaveOccurred(), s.Source)
	return run
}

func TestTheSameSeedGivesTheSameSchedules(t *testing.T) {
	g, first := NewWithT(t), samples()[withELR]
	for i, again := range generate(1, withELR, 2) {
		g.Expect(again.Source).To(Equal(first[i].Source))
	}
	g.Expect(generate(2, withELR, 1)[0].Steps).NotTo(Equal(first[0].Steps))
}

func TestEveryScheduleParsesAndIsPredicted(t *testing.T) {
	g, steps, count := NewWithT(t), 0, 0
	for model, schedules := range samples() {
		for _, s := range schedules {
			read, err := scenario.Parse(s.File, []byte(s.Source))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(len(read.Steps)).To(BeNumerically("<=", mostSteps+mostRepairs+1), s.Source)
			steps, count = steps+len(read.Steps), count+1
			g.Expect(read.Steps[len(read.Steps)-1].Expect).To(ConsistOf(HaveField("Healthy", HaveValue(BeTrue()))))
			run := predict(g, read, model)
			if strings.Contains(run.Summary, "too many choices") {
				// A prediction follows the partitions of all failed disks together, so a repair may be beyond its limits.
				read.Steps = slices.DeleteFunc(read.Steps, func(step scenario.Step) bool { return step.Note == repairNote })
				run = predict(g, read, model)
			}
			g.Expect(run.Outcome).To(Equal(verdict.Passed), "%s\n%s", run.Summary, s.Source)
			g.Expect(run.Steps).To(HaveEach(HaveField("Agreement", verdict.Predicted)))
		}
	}
	g.Expect(steps/count).To(BeNumerically(">=", (fewestSteps+mostSteps)/2), "few schedules are cut short for want of a repair")
}

// leftOut is the verbs that no schedule uses. Give the reason beside each.
var leftOut = []string{
	"app", "feed", "drain", "await_work", // a random schedule runs nobody's commands
}

// outOfReach is the rules that the samples cannot show.
var outOfReach = []kafka.Rule{
	kafka.StaleProducerEpoch,    // needs verification turned off
	kafka.FencingNeedsHeartbeat, // needs a failover while every broker is down
	kafka.TombstoneExpiry,       // needs a short delete.retention.ms
	kafka.CoordinatorReloads,    // needs a version before 3.8
	kafka.StrayBlocks,           // needs a version before 3.7
	kafka.MarkerSkipped,         // is a defect, of which schedules stay clear
	kafka.RemovedStaysEligible,  // likewise
}

func TestEveryVerbAndNearlyEveryRuleAppears(t *testing.T) {
	g, used, rules := NewWithT(t), tally{}, tally{}
	for model, schedules := range samples() {
		for _, s := range schedules {
			for i, step := range predict(g, s, model).Steps[1:] {
				used[s.Steps[i].Action.Verb()]++
				for _, transition := range step.Transitions {
					rules[transition.Rule]++
				}
			}
		}
	}
	missing := slices.DeleteFunc(kafka.AllRules(), func(r kafka.Rule) bool { return rules[r.String()] > 0 })
	t.Log(used, "\nnot exercised:", missing)
	g.Expect(slices.Concat(slices.Collect(maps.Keys(used)), leftOut)).To(ConsistOf(scenario.Verbs()), "propose each verb, or add it to leftOut")
	missing = slices.DeleteFunc(missing, func(r kafka.Rule) bool { return slices.Contains(outOfReach, r) })
	g.Expect(len(missing)).To(BeNumerically("<=", len(kafka.AllRules())/10))
}

func TestEveryVerbHasTraits(t *testing.T) {
	NewWithT(t).Expect(slices.Collect(maps.Keys(verbs))).To(ConsistOf(scenario.Verbs()))
}

func TestSchedulesKeepToTheirAllowance(t *testing.T) {
	g, steps := NewWithT(t), 0
	var total time.Duration
	for _, s := range samples()[withELR] {
		at, err := withELR.begin(s)
		g.Expect(err).NotTo(HaveOccurred())
		for _, step := range s.Steps {
			at, _ = at.after(step)
			rules, results := at.outcome()
			total, steps = total+at.cost(step, rules, results), steps+1
		}
	}
	t.Log(total / time.Duration(steps))
	g.Expect(total / time.Duration(steps)).To(BeNumerically("~", allowance, allowance/4))
}

func TestStepsThatCannotBePlayedAreRefused(t *testing.T) {
	for name, steps := range map[string]string{
		"not modelled":            "[{isolate: 1}, {stop: 1}]",
		"a broker that is down":   "[{kill: 1}, {roll: {nodes: 2}}, {alter: {broker: 1, config: {min.insync.replicas: 2}}}]",
		"a start that never ends": "[{kill: 1}, {cut: {from: 1, traffic: controller}}, {start: 1}]",
		"an unexpected refusal":   "[{elect: preferred}]",
		"an unknown setting":      "[{alter: {config: {segment.ms: 5}}}]",
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			s, err := scenario.Parse("s.yaml", []byte("topics: {t: {replicas: [1, 2, 3]}}\nsteps: "+steps))
			g.Expect(err).NotTo(HaveOccurred())
			at, err := withELR.begin(s)
			g.Expect(err).NotTo(HaveOccurred())
			for i, step := range s.Steps {
				var ok bool
				at, ok = at.after(step)
				g.Expect(ok).To(Equal(i < len(s.Steps)-1), step.String())
			}
		})
	}
}

func BenchmarkNext(b *testing.B) {
	for generator := NewGenerator(1, withELR); b.Loop(); {
		if _, err := generator.Next(); err != nil {
			b.Fatal(err)
		}
	}
}
