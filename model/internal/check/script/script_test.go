package script_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check/groups"
	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/permit"
	"highwater/model/internal/check/script"
	"highwater/model/internal/check/transactions"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

var orders = scenario.Partition{Topic: "orders"}

func after(b script.Book, step int, action scenario.Action) script.Book {
	at := time.Duration(step) * time.Second
	reply := trace.Reply{Partition: orders, Result: scenario.ResultOK, Call: &trace.Call{}}
	return b.After(script.Call{Step: step, Action: action, Reply: reply, Interval: trace.Interval{From: at, To: at + 1}})
}

// judged holds a book against a log in which the write of step 2 is followed by a marker.
func judged(b script.Book, marker trace.Marker) []verdict.Violation {
	spans := []trace.Span{{Count: 1, Step: 2, Producer: 1}, {Offset: 1, Count: 1, Producer: 1, Marker: marker}}
	b, sight := b.See(script.Probed{
		At:          time.Minute,
		Log:         func(p scenario.Partition) (history.Log, bool) { return ledger.FromProbe(p, spans, 0, 2, false), true },
		Transaction: func(string) (trace.TransactionProbe, bool) { return trace.TransactionProbe{}, false },
	})
	return b.Judged(3, transactions.Find(sight), groups.Find(sight), func(scenario.Partition) []permit.Election { return nil }).Violations
}

func TestTwoBranchesOfABookAreJudgedApart(t *testing.T) {
	g := NewWithT(t)
	open := after(after(script.Book{}, 1, scenario.Producer{Name: "pay", TransactionalID: "pay"}), 2, scenario.Produce{Producer: "pay", Values: []string{"a"}})
	committed, aborted := after(open, 3, scenario.EndTransaction{Producer: "pay", Commit: true}), after(open, 3, scenario.EndTransaction{Producer: "pay"})
	g.Expect(judged(committed, trace.CommitMarker)).To(BeEmpty())
	g.Expect(judged(aborted, trace.AbortMarker)).To(BeEmpty())
	g.Expect(judged(committed, trace.AbortMarker)).To(ConsistOf(And(HaveField("Guarantee", scenario.NoLoss), HaveField("Writer", "step 2"))))
	g.Expect(judged(aborted, trace.CommitMarker)).To(ConsistOf(HaveField("Guarantee", scenario.NoAbortedRead)))
}
