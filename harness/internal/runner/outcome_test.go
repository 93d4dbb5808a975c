package runner

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestANodeThatCrashesHasExitedWithItsLastError(t *testing.T) {
	r := idleRunner(trace.Event{Crashed: &trace.Crash{Node: 2}})
	r.processes[2] = &process{lastError: "FATAL bad metadata"}
	NewWithT(t).Expect(r.outcome(t.Context(), 2, 1)).To(And(
		HaveField("Node", HaveValue(BeEquivalentTo(2))), HaveField("Result", scenario.ResultExited), HaveField("Message", "FATAL bad metadata")))
}

func TestOnlyATakenPortIsHeldAgainstTheMachine(t *testing.T) {
	g, r := NewWithT(t), idleRunner()
	r.machine, r.processes[2] = &machine{journal: r.journal}, &process{began: r.journal.Now()}
	g.Expect(r.explain(2, logOf(stamp+"ERROR bad metadata"), "refused")).To(HaveSuffix("bad metadata"))
	g.Expect(r.explain(2, logOf(stamp+"INFO waiting"), "refused")).To(Equal("refused"))
	g.Expect(r.machine.evidence.troubles).To(BeEmpty())
	r.explain(2, logOf(stamp+"ERROR Exiting", "java.net.BindException: Address already in use"), "")
	g.Expect(r.machine.evidence.troubles).To(ConsistOf(And(HaveField("Kind", trace.PortTaken), HaveField("From", r.processes[2].began))))
}

func TestTheEndingSaysWhoseFaultItWas(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	finish := func(ctx context.Context, lost, cause error) trace.EndKind {
		r := New(&scenario.Scenario{}, trace.Setup{}, Commands{}, func(string) {})
		if lost != nil {
			r.end(lost)
		}
		return r.Finish(ctx, trace.Broken, cause).Ending.Kind
	}
	g, waited := NewWithT(t), stuck("no answer")
	g.Expect(finish(t.Context(), nil, waited)).To(Equal(trace.Stuck))
	g.Expect(finish(t.Context(), errors.New("the engine has gone"), waited)).To(Equal(trace.Broken))
	g.Expect(finish(t.Context(), nil, errors.New("the disk is full"))).To(Equal(trace.Broken))
	g.Expect(finish(t.Context(), nil, ImpossibleError{errors.New("no leader")})).To(Equal(trace.Impossible))
	g.Expect(finish(interrupted, nil, waited)).To(Equal(trace.Interrupted))
}
