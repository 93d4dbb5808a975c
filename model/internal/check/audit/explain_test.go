package audit_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

const appThenTwoSteps = "- app: {name: pay, run: x}\n- wait: 1s\n- expect: {lost: []}\n"

func pay(library string, runs ...trace.Run) trace.Client {
	return trace.Client{App: true, Library: library, Load: trace.Load{Name: "pay", Tally: trace.Tally{Acknowledged: 1000}, Runs: runs}}
}

// isolated has broker 1 cut off at step 2, with 100 records replicated.
func isolated(t *testing.T) *story {
	cut := trace.LinkFaults{{Link: trace.Link{From: 2, To: 1, Traffic: scenario.ReplicationTraffic}, Requests: trace.Impairment{Cut: true}}}
	return tell(t, appThenTwoSteps).step().probe(trace.Span{Count: 100}).step().event(trace.Event{Faults: &cut}).elect(2, 2, 3).probe(trace.Span{Count: 100})
}

func (s *story) auditedClient(client trace.Client) check.Report {
	return s.Finish(&trace.Audit{Clients: []trace.Client{client}})
}

func lostRun(sent trace.Sending) trace.Run {
	sent.Via, sent.Ended = 1, 22*time.Second
	return trace.Run{Kind: trace.LostRun, Partition: orders, Records: 919, Offset: 100, Interval: seconds(20, 22), Sent: &sent}
}

func TestALossIsExplainedByItsCauseAndCuredInTheLibrarysOwnWords(t *testing.T) {
	g := NewWithT(t)
	for library, cure := range map[string]string{
		"sarama v1.62.0": "Set `Producer.RequiredAcks = WaitForAll`.", "confluent-kafka-python 2.16.2": "Set `acks=all`.", "kafka-python 3": "Set `acks=\"all\"`.", "": "Set `acks=all`.",
	} {
		report := isolated(t).auditedClient(pay(library, lostRun(trace.Sending{Acks: scenario.AcksOne})))
		g.Expect(report.Violations).To(ConsistOf(And(breaks(scenario.NoLoss, true, "acks=1"), HaveField("Writer", "app pay"))))
		g.Expect(report.Clients[0].Findings).To(ConsistOf(verdict.Finding{
			Kind: verdict.Lost, Records: 919, Topic: "orders", Step: 2, Cure: cure,
			Cause: "919 records that broker 1 acknowledged with acks=1 while it was cut off were lost, since another took over without them at step 2.",
		}))
	}
}

func TestWritesWithAcksZeroToAFormerLeaderAreTracedToItsElection(t *testing.T) {
	stale := trace.Run{Kind: trace.LostRun, Partition: orders, Records: 1, Offset: -1, Interval: seconds(31, 32), Sent: &trace.Sending{Via: 1, Ended: 31 * time.Second}}
	NewWithT(t).Expect(isolated(t).step().auditedClient(pay("", stale)).Clients[0].Findings).To(ConsistOf(And(HaveField("Step", 2),
		HaveField("Cause", "1 record that it sent to broker 1 with acks=0 was turned away, since that broker had not led since step 2."))))
}

func TestWhatAClientsRecordsMayNotSuffer(t *testing.T) {
	again := func(kind trace.RunKind, sent trace.Sending) trace.Run {
		return trace.Run{Kind: kind, Partition: orders, Records: 1, Offset: 5, Interval: seconds(11, 12), Sent: &sent}
	}
	for name, c := range map[string]struct {
		run       trace.Run
		guarantee scenario.Guarantee
		permitted bool
	}{
		"lost with acks=all":            {lostRun(trace.Sending{Acks: scenario.AcksAll}), scenario.NoLoss, false},
		"lost to a reused sequence":     {lostRun(trace.Sending{Acks: scenario.AcksAll, ReusedSequence: true}), scenario.NoLoss, true},
		"lost with no election":         {again(trace.LostRun, trace.Sending{Acks: scenario.AcksOne}), scenario.NoLoss, false},
		"resent without idempotence":    {again(trace.DuplicatedRun, trace.Sending{Resent: true}), scenario.NoDuplicate, true},
		"resent in a new epoch":         {again(trace.DuplicatedRun, trace.Sending{Resent: true, Idempotent: true}), scenario.NoDuplicate, true},
		"resent with the same sequence": {again(trace.DuplicatedRun, trace.Sending{Resent: true, Idempotent: true, SameSequence: true}), scenario.NoDuplicate, false},
		"reordered with no resend":      {again(trace.ReorderedRun, trace.Sending{Acks: scenario.AcksAll}), scenario.InOrder, false},
		"fetched and gone":              {trace.Run{Kind: trace.VanishedRun, Partition: orders, Records: 1, Offset: 100, Interval: seconds(20, 21)}, scenario.ReadStays, false},
		"skipped":                       {trace.Run{Kind: trace.SkippedRun, Partition: orders, Records: 1, Interval: seconds(20, 21)}, scenario.NoSkip, false},
	} {
		report := isolated(t).auditedClient(pay("", c.run))
		NewWithT(t).Expect(report.Violations).To(ConsistOf(breaks(c.guarantee, c.permitted, "")), name)
		NewWithT(t).Expect(report.Clients[0].Findings).To(ConsistOf(HaveField("Cause", Not(ContainSubstring("%")))), name)
	}
}

func TestNoSettingOfALibraryCuresWhatTheNextProcessWritesAgain(t *testing.T) {
	sent := trace.Sending{Resent: true, Idempotent: true, Restarted: true}
	again := trace.Run{Kind: trace.DuplicatedRun, Partition: orders, Records: 1, Offset: 5, Interval: seconds(11, 12), Sent: &sent}
	NewWithT(t).Expect(isolated(t).auditedClient(pay("rdkafka", again)).Clients[0].Findings).To(ConsistOf(
		And(HaveField("Cause", ContainSubstring("next process")), HaveField("Cure", HavePrefix("That is usual for at least once")))))
}

func TestACountWithoutARunIsStillAViolation(t *testing.T) {
	client := pay("")
	client.Lost, client.Skipped = 3, 4
	report := tell(t, appThenTwoSteps).step().probe().auditedClient(client)
	NewWithT(t).Expect(report.Violations).To(ConsistOf(breaks(scenario.NoLoss, false, ""), breaks(scenario.NoSkip, false, "")))
}

func TestLostValuesAreNotVouchedForBesideAClientsLoss(t *testing.T) {
	s := isolated(t).step()
	s.Rest(s.interval().To, &trace.Probe{Clients: []trace.Client{pay("", lostRun(trace.Sending{Acks: scenario.AcksOne}))}}, true)
	NewWithT(t).Expect(s.facts().Partitions[0].Untracked).To(ContainSubstring("app pay has lost acknowledged records"))
}

func TestWhatWasNotDecodedOrNeverCaughtIsAGap(t *testing.T) {
	g, garbled := NewWithT(t), pay("")
	garbled.Unjudged = []string{"sent a frame that is not Kafka's"}
	g.Expect(isolated(t).auditedClient(garbled).Coverage).To(gap("app pay sent a frame"))
	g.Expect(isolated(t).auditedClient(pay("")).Coverage[0].Gaps).To(BeEmpty())
	g.Expect(isolated(t).Finish(&trace.Audit{Traps: []trace.Trap{{Step: 2, Wanted: 2, Caught: 1}}}).Coverage).To(gap("was to catch 2 frames"))
	g.Expect(tell(t, "- hold: {request: Produce}\n- release: all\n").step().step().Finish(&trace.Audit{}).Coverage).To(gap("nothing was released"))
}
