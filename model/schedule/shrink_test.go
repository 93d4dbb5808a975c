package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

// These tests are of the search alone. In place of a judged run they give it a test on the schedule.
type player func(*scenario.Scenario) *verdict.Run

func divergedAt(s *scenario.Scenario, number int, observed string) *verdict.Run {
	return &verdict.Run{Source: s, Outcome: verdict.Diverged, Divergence: &verdict.Divergence{Step: number, Observed: observed, Partition: scenario.Partition{Topic: "t"}}}
}

func passed(s *scenario.Scenario) *verdict.Run {
	return &verdict.Run{Source: s, Outcome: verdict.Passed}
}

func shrunk(ctx context.Context, g Gomega, s *scenario.Scenario, model Model, play player) (steps []string, runs int) {
	best := play(s)
	g.Expect(best.Outcome).NotTo(Equal(verdict.Passed))
	g.Expect(Shrink(ctx, best, model, func(candidate *scenario.Scenario) (*verdict.Run, error) {
		runs++
		g.Expect(predict(g, candidate, model).Outcome).To(Equal(verdict.Passed), candidate.Source)
		return play(candidate), nil
	}, func(run *verdict.Run) error {
		g.Expect(len(Failing(run).Steps)).To(BeNumerically("<", len(Failing(best).Steps)))
		best = run
		return nil
	})).To(Succeed())
	for _, step := range Failing(best).Steps {
		steps = append(steps, step.Action.Verb())
	}
	return steps, runs
}

func longSchedule(g Gomega) *scenario.Scenario {
	s, err := scenario.Parse("long.yaml", []byte(`
topics: {t: {replicas: [1, 2, 3], config: {min.insync.replicas: 2}}}
steps:
  - produce: {value: a}
  - add_broker: 4
  - kill: 4
  - wipe: 4
  - start: 4
  - load: {name: l}
  - load: {stop: l}
  - kill: 2
  - start: 2
  - cut: {from: 2, traffic: replication}
  - cut: {from: 3, traffic: replication}
  - {produce: {value: b, acks: 1}, settle: false}
  - kill: 1
  - heal: all
  - produce: {value: c}
`))
	g.Expect(err).NotTo(HaveOccurred())
	return s
}

func indexOf(s *scenario.Scenario, verb string) int {
	return slices.IndexFunc(s.Steps, func(step scenario.Step) bool { return step.Action.Verb() == verb })
}

// afterAWipe fails on a cause that the model's prediction does not show.
func afterAWipe(s *scenario.Scenario) *verdict.Run {
	if indexOf(s, "wipe") >= 0 && indexOf(s, "heal") >= 0 {
		return divergedAt(s, indexOf(s, "heal")+1, "ISR [1, 2]")
	}
	return passed(s)
}

func TestAWrongRuleIsShrunkInFewRuns(t *testing.T) {
	for _, rule := range []string{"strict-high-watermark", "refuse-below-min-isr", "preferred-election", "elr-membership"} {
		t.Run(rule, func(t *testing.T) {
			g, wrong := NewWithT(t), withELR
			wrong.Flipped = rule
			differ := func(s *scenario.Scenario) *verdict.Run {
				right := predict(g, s, withELR)
				for i, step := range predict(g, s, wrong).Steps {
					for j, p := range step.Predicted.Partitions {
						q := right.Steps[i].Predicted.Partitions[j]
						if !p.Equal(q.PartitionState) || p.Result != q.Result || p.HW != nil && q.HW != nil && *p.HW != *q.HW {
							run := divergedAt(s, i, "")
							run.Divergence.Partition = p.Partition
							return run
						}
					}
				}
				return passed(s)
			}
			generator := NewGenerator(1, wrong)
			for range 8 {
				s, err := generator.Next()
				if g.Expect(err).NotTo(HaveOccurred()); differ(s).Divergence != nil {
					steps, runs := shrunk(t.Context(), g, s, wrong, differ)
					t.Log(differ(s).Divergence.Step, "steps to", steps, "in", runs, "runs")
					g.Expect(len(steps)).To(BeNumerically("<=", 6))
					g.Expect(runs).To(BeNumerically("<=", 12))
					return
				}
			}
			t.Fatal("no schedule shows the rule")
		})
	}
}

func TestShrinkingKeepsWhatTheModelThinksIdle(t *testing.T) {
	g := NewWithT(t)
	steps, _ := shrunk(t.Context(), g, longSchedule(g), withELR, afterAWipe)
	g.Expect(steps).To(Equal([]string{"add_broker", "kill", "wipe", "heal"}))
}

func TestShrinkingDoesNotSlideToAnotherFailure(t *testing.T) {
	g := NewWithT(t)
	steps, _ := shrunk(t.Context(), g, longSchedule(g), withELR, func(s *scenario.Scenario) *verdict.Run {
		if run := afterAWipe(s); run.Divergence != nil {
			return run
		}
		return divergedAt(s, len(s.Steps), "high watermark 7")
	})
	g.Expect(steps).To(ContainElement("wipe"))
}

func TestALossIsShrunkToItsCause(t *testing.T) {
	g := NewWithT(t)
	steps, _ := shrunk(t.Context(), g, longSchedule(g), withELR, func(s *scenario.Scenario) *verdict.Run {
		run := passed(s)
		at, _ := withELR.begin(s)
		for _, step := range s.Steps {
			at, _ = at.after(step)
		}
		for number := 1; number <= len(s.Steps); number++ {
			if loses(at.tracks[1].worlds[0], number) {
				run.Outcome, run.Anomalies = verdict.Failed, []verdict.Anomaly{{Kind: verdict.Lost, Writer: fmt.Sprintf("step %d", number)}}
			}
		}
		return run
	})
	g.Expect(steps).To(Equal([]string{"cut", "produce", "kill"}))
}

func TestShrinkingEndsWithItsContextOrAnError(t *testing.T) {
	g := NewWithT(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	long := longSchedule(g)
	_, runs := shrunk(ctx, g, long, withELR, func(s *scenario.Scenario) *verdict.Run {
		if s != long {
			cancel()
		}
		return afterAWipe(s)
	})
	g.Expect(runs).To(Equal(1))

	broken := errors.New("no cluster")
	g.Expect(Shrink(t.Context(), afterAWipe(long), withELR, func(*scenario.Scenario) (*verdict.Run, error) { return nil, broken }, nil)).To(MatchError(broken))
}
