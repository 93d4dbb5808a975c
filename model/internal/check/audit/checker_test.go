package audit_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func breaks(guarantee scenario.Guarantee, permitted bool, why string) types.GomegaMatcher {
	return And(HaveField("Guarantee", guarantee), HaveField("Permitted", permitted), HaveField("Why", ContainSubstring(why)))
}

func gap(reason string) types.GomegaMatcher {
	return ConsistOf(HaveField("Gaps", ConsistOf(HaveField("Reason", ContainSubstring(reason)))))
}

var first = trace.Span{Count: 1, Step: 1}

func TestAScriptedWriteMayBeLostOnlyByWhatCouldHaveCutIt(t *testing.T) {
	const all, one = "- produce: {value: a}\n- wait: 1s\n- wait: 1s\n", "- produce: {value: a, acks: 1}\n- wait: 1s\n- wait: 1s\n"
	for name, c := range map[string]struct {
		steps     string
		then      func(*story)
		permitted bool
		why       string
	}{
		"under one leader":       {all, func(s *story) { s.probe(first).step().probe() }, false, "must survive every clean election"},
		"after a clean election": {all, func(s *story) { s.probe(first).step().elect(2, 2, 3).probe() }, false, "must survive every clean election"},
		"after an unclean one":   {all, func(s *story) { s.elect(1, 1).probe(first).step().elect(2, 2).probe() }, true, "broker 2 was elected uncleanly"},
		"before an unclean one":  {all, func(s *story) { s.elect(1, 1).probe(first).step().probe().step().elect(2, 2).probe() }, false, "must survive"},
		"after an unclean one that it survived": {all, func(s *story) {
			s.probe(first).step().elect(1, 1).elect(2, 2).probe(first).step().probe()
		}, false, "must survive"},
		"after an unclean one of a replica that had it": {all, func(s *story) { s.probe(first).step().elect(1, 1).elect(2, 2).probe() }, false, "must survive"},
		"after every disk was wiped": {all, func(s *story) { s.elect(1, 1).probe(first).step().wipe(1, 2, 3).elect(2, 2).probe() },
			true, "the disks of brokers [1, 2, 3] were wiped, and broker 2 was then elected uncleanly"},
		"after a wipe before the fence": {all, func(s *story) {
			s.probe(first).step().wipe(1, 2, 3).elect(1, 1).elect(scenario.NoLeader, 1).elect(1, 1).probe()
		}, true, "were wiped, and broker 1 was then elected"},
		"after a wiped follower caught up": {all, func(s *story) {
			s.elect(1, 1, 3).wipe(2).elect(1, 1, 2, 3).probe(first).step().elect(2, 2, 3).probe()
		}, false, "must survive"},
		"acks=1 and a new leader":           {one, func(s *story) { s.step().elect(2, 2, 3).probe() }, true, "acks=1 is answered before"},
		"acks=1 under one leader":           {one, func(s *story) { s.probe() }, false, "must survive while its leader does"},
		"acks=1 once it has been committed": {one, func(s *story) { s.probe(first).step().elect(2, 2, 3).probe() }, false, "a record that is committed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, c.steps).write()
			c.then(s)
			NewWithT(t).Expect(s.Finish(nil).Violations).To(ConsistOf(breaks(scenario.NoLoss, c.permitted, c.why)))
		})
	}
}

func TestAnExpiredRecordIsNotLost(t *testing.T) {
	g := NewWithT(t)
	s := tell(t, "- produce: {value: a}\n- expect: {lost: [], violates: []}\n").write().probe(first).step().probeFrom(1)
	g.Expect(s.facts().Partitions[0].Lost.Values).To(BeEmpty())
	g.Expect(s.facts().Violated).To(HaveValue(BeEmpty()))
	report := s.Finish(&trace.Audit{Writes: []trace.Write{{Step: 1, Partition: orders, Records: 1, Fate: trace.Removed}}})
	g.Expect(report.Violations).To(BeEmpty())
	g.Expect(report.Coverage).To(ConsistOf(And(HaveField("Judged", int64(1)), HaveField("Gaps", BeEmpty()))))
}

// The load runs from second 10. Broker 2 is elected uncleanly at second 30 with 50 records, and all know it by second 39.
func TestAnUncleanElectionExcusesNoMoreThanItCanHaveCaused(t *testing.T) {
	run := func(kind trace.RunKind, offset int64, from, to int) trace.Load {
		return trace.Load{Retries: 1, Runs: []trace.Run{{Kind: kind, Partition: orders, Records: 5, Offset: offset, Interval: seconds(from, to)}}}
	}
	for name, c := range map[string]struct {
		figures trace.Load
		want    types.GomegaMatcher
	}{
		"a loss above the cut":        {run(trace.LostRun, 50, 25, 26), breaks(scenario.NoLoss, true, "broker 2 was elected uncleanly")},
		"a loss below the cut":        {run(trace.LostRun, 40, 15, 16), breaks(scenario.NoLoss, false, "must survive")},
		"a loss long afterwards":      {run(trace.LostRun, 70, 45, 46), breaks(scenario.NoLoss, false, "must survive")},
		"read and gone above the cut": {run(trace.VanishedRun, 50, 25, 26), breaks(scenario.ReadStays, true, "uncleanly")},
		"read and gone below the cut": {run(trace.VanishedRun, 40, 15, 16), breaks(scenario.ReadStays, false, "that a consumer has read")},
		"a duplicate across it":       {run(trace.DuplicatedRun, 50, 29, 31), breaks(scenario.NoDuplicate, true, "sequence numbers")},
		"a duplicate before it":       {run(trace.DuplicatedRun, 10, 11, 12), breaks(scenario.NoDuplicate, false, "an idempotent producer")},
		"a reordering after it":       {run(trace.ReorderedRun, 70, 45, 46), breaks(scenario.InOrder, false, "an idempotent producer")},
	} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, "- load: {name: l, idempotent: true}\n- wait: 1s\n- wait: 1s\n").load().probe().step().elect(1, 1).probe(trace.Span{Count: 60})
			s.step().elect(2, 2).probe(trace.Span{Count: 50}, trace.Span{Offset: 50, Count: 30, Epoch: 1})
			NewWithT(t).Expect(s.audited(c.figures).Violations).To(ConsistOf(And(c.want, HaveField("Records", int64(5)))))
		})
	}
}

func TestTheElectionOfADeadBrokerDoesNotHideTheCauseOfALoss(t *testing.T) {
	s := tell(t, "- load: {name: l}\n- wait: 1s\n- wait: 1s\n- wait: 1s\n").load().probe(trace.Span{Count: 100}).step().probe(trace.Span{Count: 100})
	s.step().elect(2, 2).elect(scenario.NoLeader, 2).probe().step().wipe(3).elect(3, 3).probe()
	lost := trace.Load{Runs: []trace.Run{{Kind: trace.LostRun, Partition: orders, Records: 100, Interval: seconds(10, 11)}}}
	NewWithT(t).Expect(s.audited(lost).Violations).To(ConsistOf(breaks(scenario.NoLoss, true, "after its disk was wiped")))
}

func TestLaterFiguresAddToALoadsViolationsAndNeverEraseThem(t *testing.T) {
	duplicated := func(n int64) trace.Load { return trace.Load{Name: "l", Tally: trace.Tally{Duplicated: n}} }
	at := func(step int, records int64) types.GomegaMatcher {
		return And(HaveField("Step", step), HaveField("Records", records))
	}
	for later, want := range map[int64][]types.GomegaMatcher{0: {at(1, 3)}, 3: {at(1, 3)}, 40: {at(1, 3), at(2, 37)}} {
		s := tell(t, "- load: {name: l}\n- wait: 1s\n").load()
		s.Rest(s.interval().To, &trace.Probe{Loads: []trace.Load{duplicated(3)}}, true)
		NewWithT(t).Expect(s.step().audited(duplicated(later)).Violations).To(ConsistOf(want))
	}
}

func TestARemovalThatNoProbeBearsOutIsAGap(t *testing.T) {
	s := tell(t, "- produce: {value: a}\n").write().probe(first)
	report := s.Finish(&trace.Audit{Writes: []trace.Write{{Step: 1, Partition: orders, Records: 1, Fate: trace.Removed}}})
	NewWithT(t).Expect(report.Coverage).To(gap("as if by retention"))
}

func TestWhatWasNotLookedForIsAGap(t *testing.T) {
	for reason, figures := range map[string]trace.Load{
		"30 records of load l could not be looked for": {Tally: trace.Tally{Unavailable: 30}},
		"group g never read 30 readable records":       {Group: &trace.Group{Name: "g", Unread: 30}},
		"group g could not join: no offsets topic":     {Group: &trace.Group{Name: "g", Unread: 30, Error: "no offsets topic"}},
	} {
		NewWithT(t).Expect(tell(t, "- load: {name: l}\n").load().audited(figures).Coverage).To(And(gap(reason), ConsistOf(And(HaveField("Judged", int64(70)), HaveField("Of", int64(100))))))
	}
	NewWithT(t).Expect(tell(t, "- produce: {value: a}\n").write().Finish(nil).Coverage).To(gap("before its records were audited"))
}

func TestATraceWithNoAuditOfClientsDoesNotVouchForTheirRecords(t *testing.T) {
	g := NewWithT(t)
	s := tell(t, "- external: a console producer\n  expect: {lost: []}\n- expect: {lost: []}\n")
	s.run.Setup.Revision = 0
	g.Expect(s.step().probe(trace.Span{Count: 3}).facts().Partitions[0].Untracked).To(BeEmpty())
	s.step().elect(2, 2, 3).probe()
	g.Expect(s.facts().Partitions[0].Untracked).To(ContainSubstring("other clients have written"))
	g.Expect(s.Finish(&trace.Audit{}).Coverage).To(gap("other clients wrote records"))
}

func TestARunThatWritesNothingHasNothingToCover(t *testing.T) {
	NewWithT(t).Expect(tell(t, "- wait: 1s\n").step().probe().Finish(&trace.Audit{}).Coverage).To(BeNil())
}
