package judge_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// heldThrough turns step 3 of a real run, which kills broker 3, into a step that does not settle but holds an expectation.
// The fence then comes between the step's two probes.
func heldThrough(t *testing.T, expectation string, then func(*trace.Trace)) *verdict.Run {
	return planted(t, "live-min-isr-4.4.0", func(t *trace.Trace) {
		before, _, _ := strings.Cut(t.Scenario, "  - kill: 3\n")
		t.Scenario = before + "  - kill: 3\n    settle: false\n    expect: " + expectation + "\n"
		t.Scenario = strings.Replace(t.Scenario, "claims:\n", "claims:\n  - {id: held, text: It stays so.}\n", 1)
		t.Steps = t.Steps[:4]
		step := &t.Steps[3]
		first := *step.Probe
		first.At, first.After = step.Events[0].At, 1
		step.Probe, step.Later = &first, []trace.Probe{*step.Probe}
		then(t)
	})
}

func TestAHoldThatWasCutShortConfirmsNothing(t *testing.T) {
	run := heldThrough(t, "{leader: 1, for: 1m, claim: held}", func(t *trace.Trace) {
		t.Steps[3].Done, t.Audit, t.Ending.Kind = false, nil, trace.Interrupted
	})
	NewWithT(t).Expect(run.Claims).To(ContainElement(And(HaveField("ID", "held"), HaveField("Verdict", scenario.Untested))))
}
