package judge_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/judge"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// plantedKind is a kind of fault that can be put into a copy of a real trace.
type plantedKind struct {
	name string
	// places offers each place in a trace at which the fault can be planted.
	places func(*trace.Trace, offer)
}

// offer takes the change that plants one fault at a step. Lawful is empty, or says why Kafka could really have done that there.
type offer func(step int, lawful string, plant func())

// TestPlantedFaultsAreCaughtInEveryTraceOfTheNewestKafka plants each kind of fault, one at a time, wherever it fits.
// A fault may go unnoticed only where Kafka could really have done it. Run it with -v for the figures.
func TestPlantedFaultsAreCaughtInEveryTraceOfTheNewestKafka(t *testing.T) {
	g := NewWithT(t)
	runs := slices.DeleteFunc(slices.Clone(allRuns(t)), func(run *verdict.Run) bool { return run.Kafka.Line() != scenario.NewestVersion().Line() })
	planted, caught := make([]int, len(plantedKinds)), make([]int, len(plantedKinds))
	t.Run("kinds", func(t *testing.T) {
		for k, kind := range plantedKinds {
			t.Run(kind.name, func(t *testing.T) {
				t.Parallel()
				reasons := map[string]int{}
				for _, run := range runs {
					kind.plantEach(t, run, func(step int, lawful string, noticed bool) {
						switch planted[k]++; {
						case noticed:
							caught[k]++
						case lawful == "":
							t.Errorf("not caught at step %d of %s", step, run.ID)
						default:
							reasons[lawful]++
						}
					})
				}
				NewWithT(t).Expect(caught[k]).To(BeNumerically(">", 0))
				t.Logf("caught %d of %d", caught[k], planted[k])
				for reason, n := range reasons {
					t.Logf("%d missed, because %s", n, reason)
				}
			})
		}
	})
	var all, found int
	for k := range plantedKinds {
		all, found = all+planted[k], found+caught[k]
	}
	t.Logf("caught %d of %d in %d traces", found, all, len(runs))
	g.Expect(float64(found)/float64(all)).To(BeNumerically(">=", 0.97), fmt.Sprintf("caught %d of %d", found, all))
}

func (kind plantedKind) plantEach(t *testing.T, original *verdict.Run, report func(step int, lawful string, noticed bool)) {
	places := 0
	kind.places(original.Trace, func(int, string, func()) { places++ })
	for place := range places {
		copied := copyOf(t, original.Trace)
		var chosen func()
		next := 0
		kind.places(copied, func(step int, lawful string, plant func()) {
			if next++; next-1 == place {
				chosen = func() { plant(); report(step, lawful, noticed(original, copied)) }
			}
		})
		chosen()
	}
}

// noticed reports whether a trace is called corrupt, fails, diverges, or has a gap that the original lacks.
func noticed(original *verdict.Run, planted *trace.Trace) bool {
	run, err := judge.Judge(planted)
	return err != nil || run.Outcome == verdict.Failed || run.Outcome == verdict.Diverged || run.Incomplete() && original.Complete
}
