package transactions_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check/checktest"
	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/transactions"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

type exchange = checktest.Exchange

const ok = scenario.ResultOK

func TestWhatBreaksATransaction(t *testing.T) {
	type kinds = []trace.RunKind
	for name, c := range map[string]struct {
		play func(*exchange)
		// open is set if the coordinator knows that it is open in the partition.
		open bool
		want kinds
	}{
		"a commit and an abort":                         {play: func(x *exchange) { x.Put("a", ok); x.End(true); x.Put("b", ok); x.End(false) }},
		"a commit with no answer that has taken effect": {play: func(x *exchange) { x.Put("a", ok); x.AskToEnd(true, scenario.ResultNoReply); x.Mark(true) }},
		"a commit with no answer that has timed out":    {play: func(x *exchange) { x.Put("a", ok); x.AskToEnd(true, "NOT_COORDINATOR"); x.Mark(false) }},
		"an open transaction that is known":             {play: func(x *exchange) { x.Put("a", ok) }, open: true},
		"a commit whose marker never came":              {play: func(x *exchange) { x.Put("a", ok); x.AskToEnd(true, ok) }, want: kinds{trace.HangingRun}},
		"a late commit":                                 {play: func(x *exchange) { x.Put("b", ok); x.Mark(true); x.AskToEnd(false, "INVALID_TXN_STATE") }, want: kinds{trace.UnaskedRun}},
		"a late commit in the middle": {
			play: func(x *exchange) { x.Put("b", ok); x.Mark(true); x.Put("c", ok); x.End(false) }, want: kinds{trace.UnaskedRun, trace.TornRun},
		},
		"a late abort in the middle": {
			play: func(x *exchange) { x.Put("b", ok); x.Mark(false); x.Put("c", ok); x.End(true) }, want: kinds{trace.RolledBackRun, trace.TornRun},
		},
		"a commit that the client was killed in place of": {play: func(x *exchange) {
			x.Put("b", ok)
			x.AskToEnd(true, "")
			x.Add(&history.Withdrawn{Stamp: x.Entries[len(x.Entries)-1].When()})
			x.Mark(true)
		}, want: kinds{trace.UnaskedRun}},
	} {
		t.Run(name, func(t *testing.T) {
			g, x := NewWithT(t), checktest.New()
			c.play(x)
			sight, known := x.Sight(), history.Transaction{Known: true, Producer: checktest.Session.Producer}
			if c.open {
				known.Partitions = []scenario.Partition{checktest.Orders}
			}
			sight.Coordinated = map[string]history.Transaction{checktest.ID: known}
			found := transactions.Find(sight)
			g.Expect(checktest.Kinds(found.Flaws)).To(Equal(c.want))
			g.Expect(found.Tallies[sight.Clients[0]].Unjudged).To(BeZero())
		})
	}
}

func TestATransactionIsNotVouchedForWithoutItsCoordinatorOrItsLeader(t *testing.T) {
	g, x := NewWithT(t), checktest.New()
	x.Put("a", ok)
	sight := x.Sight()
	g.Expect(transactions.Find(sight).Tallies[sight.Clients[0]].Why).To(ConsistOf(ContainSubstring("coordinator does not answer")))
	x.End(true)
	sight = &ledger.Sight{Ledger: ledger.Read(x.Entries, nil, nil)}
	g.Expect(transactions.Find(sight).Tallies[sight.Clients[0]].Why).To(ConsistOf(ContainSubstring("no leader")))
}
