package digest

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

func lines(items []Item) (all []string) {
	for _, item := range items {
		all = append(all, item.Mark+" "+item.String())
	}
	return all
}

func TestGapsThatDifferOnlyInTheirPartitionAreListedOnce(t *testing.T) {
	gap := func(index int32) verdict.Gap {
		return verdict.Gap{Step: 1, Through: 2, Partition: scenario.Partition{Topic: "t", Index: index}, Reason: "compacted"}
	}
	run := &verdict.Run{Coverage: []verdict.Coverage{
		{Checker: verdict.ReplicationChecker, Judged: 1, Of: 3, Gaps: []verdict.Gap{gap(0), gap(1)}},
		{Checker: verdict.RecordsChecker, Judged: 1, Of: 1},
	}}
	NewWithT(t).Expect(lines(Coverage(run))).To(HaveExactElements(
		"◐ replication: judged 1 of 3 steps", MatchRegexp(`^\? not judged in steps 1 to 2, for t-0.*t-1: compacted$`), "✓ records: judged 1 of 1 record"))
}

func TestTheViolationThatFailsARunIsNeverCutFromALongList(t *testing.T) {
	run := &verdict.Run{}
	for step := range 50 {
		run.Violations = append(run.Violations, verdict.Violation{Guarantee: scenario.NoLoss, Permitted: step < 49, Step: step, Records: 1})
	}
	listed := lines(Violations(run))
	g := NewWithT(t)
	g.Expect(listed[0]).To(HavePrefix("✗ no-loss broken at step 49"))
	g.Expect(listed[maxItems:]).To(ConsistOf(ContainSubstring(fmt.Sprint(50-maxItems, " more"))))
}

func TestANodeThatExitsAsItStartsIsQuotedOnceAndBriefly(t *testing.T) {
	message := strings.Repeat("ERROR\x1b[2J\n", 2*maxQuoted)
	run := &verdict.Run{Trace: &trace.Trace{Steps: []trace.Step{{Events: []trace.Event{
		{Crashed: &trace.Crash{Node: 2, Message: message}},
		{Reply: &trace.Reply{Node: new(trace.NodeID(2)), Result: scenario.ResultExited, Message: message}},
	}}}}}
	NewWithT(t).Expect(StepEvidence(run, 0)).To(ConsistOf(And(
		HaveField("Heading", "Node 2 ended by itself"), HaveField("Lines", And(HaveLen(maxQuoted+1), HaveEach(Not(ContainSubstring("\x1b"))))))))
}
