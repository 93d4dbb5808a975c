package records_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check/checktest"
	"highwater/model/internal/check/records"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

func figuresOf(x *checktest.Exchange) *trace.Client {
	sight := x.Sight()
	return records.Find(sight, x).Figures[sight.Find(checktest.Caller)]
}

func TestARecordIsAbandonedOnlyIfTheSameProcessGoesOnWithoutIt(t *testing.T) {
	goOn := func(x *checktest.Exchange, record string) {
		x.Wait(3 * time.Second)
		x.Write(x.Batch(record), true, scenario.ResultOK)
	}
	for name, c := range map[string]struct {
		then      func(*checktest.Exchange)
		abandoned int
	}{
		"it goes on":         {func(x *checktest.Exchange) { goOn(x, "b") }, 1},
		"it sends it again":  {func(x *checktest.Exchange) { goOn(x, "a"); goOn(x, "b") }, 0},
		"nothing follows":    {func(*checktest.Exchange) {}, 0},
		"it is killed first": {func(x *checktest.Exchange) { x.Add(&history.Exited{Stamp: x.Stamp()}); goOn(x, "b") }, 0},
		"a framework's own":  {func(x *checktest.Exchange) { x.Apart = true; goOn(x, "b") }, 0},
	} {
		x := checktest.New()
		x.Write(x.Batch("a"), false, "NOT_ENOUGH_REPLICAS")
		c.then(x)
		NewWithT(t).Expect(figuresOf(x).Abandoned).To(BeEquivalentTo(c.abandoned), name)
	}
}

func TestAResendToAFrameworksTopicIsListedApart(t *testing.T) {
	for apart, duplicated := range map[bool]int{false: 1, true: 0} {
		x := checktest.New()
		x.Apart = apart
		x.Write(x.Batch("a"), true, scenario.ResultNoReply)
		x.Write(x.Batch("a"), true, scenario.ResultOK)
		NewWithT(t).Expect(figuresOf(x)).To(And(HaveField("Duplicated", BeEquivalentTo(duplicated)), HaveField("Apart", HaveLen(1-duplicated))))
	}
}

func TestWhatTheNextProcessDoesAgainIsNotOutOfOrder(t *testing.T) {
	for restarted, reordered := range map[bool]int{false: 1, true: 0} {
		x := checktest.New()
		x.Write(x.Batch("b"), false, scenario.ResultNoReply)
		if restarted {
			x.Add(&history.Exited{Stamp: x.Stamp()})
		}
		x.Write(x.Batch("a"), true, scenario.ResultOK)
		x.Write(x.Batch("b"), true, scenario.ResultOK)
		NewWithT(t).Expect(figuresOf(x).Reordered).To(BeEquivalentTo(reordered))
	}
}

func TestADuplicateSaysWhetherTheNextProcessWroteIt(t *testing.T) {
	for _, restarted := range []bool{false, true} {
		x := checktest.New()
		x.Write(x.Batch("a"), true, scenario.ResultNoReply)
		if restarted {
			x.Add(&history.Exited{Stamp: x.Stamp()})
		}
		x.Write(x.Batch("a"), true, scenario.ResultOK)
		NewWithT(t).Expect(figuresOf(x).Runs).To(ConsistOf(And(HaveField("Kind", trace.DuplicatedRun), HaveField("Sent.Restarted", restarted))))
	}
}
