package ledger_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check/checktest"
	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace/history"
)

func TestEachStoredBatchFindsTheAttemptThatItCameFrom(t *testing.T) {
	g, x := NewWithT(t), checktest.New()
	x.Write(x.Batch("a"), false, scenario.ResultOK) // truncated, and its offset given out again
	x.Write(x.Batch("a"), true, scenario.ResultNoReply)
	x.Write(x.Batch("a"), true, scenario.ResultOK)
	x.Store(x.Batch("a")) // of a client that the ledger lacks
	sight := x.Sight()
	var from []*ledger.Send
	for _, b := range sight.Logs[checktest.Orders].Batches {
		from = append(from, b.Send)
	}
	g.Expect(from).To(HaveExactElements(BeIdenticalTo(sight.Sends[1]), BeIdenticalTo(sight.Sends[2]), BeNil()))
	g.Expect(sight.Sends[0].Stored).To(BeNil())
}

func TestAnAnswerThatNeverReachedTheClientIsNoReply(t *testing.T) {
	x := checktest.New()
	x.Write(x.Batch("a"), true, scenario.ResultOK)
	x.Write(x.Batch("b"), true, scenario.ResultOK)
	x.Add(&history.Undelivered{Stamp: x.Stamp()})
	NewWithT(t).Expect(x.Sight().Sends).To(HaveExactElements(HaveField("Result", scenario.ResultOK), HaveField("Result", scenario.ResultNoReply)))
}

func TestABatchHasTheStateThatItsMarkerGivesIt(t *testing.T) {
	x := checktest.New()
	for _, commit := range []bool{true, false, true} {
		x.Put("a", scenario.ResultOK)
		x.End(commit)
	}
	x.Put("a", scenario.ResultOK)
	x.Hidden = 2
	var states []ledger.State
	for _, send := range x.Sight().Sends {
		states = append(states, send.Stored.State)
	}
	NewWithT(t).Expect(states).To(Equal([]ledger.State{ledger.Committed, ledger.Aborted, ledger.Marked, ledger.Open}))
}
