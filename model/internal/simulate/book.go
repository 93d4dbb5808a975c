package simulate

import (
	"highwater/model/internal/check/groups"
	checked "highwater/model/internal/check/ledger"
	"highwater/model/internal/check/permit"
	"highwater/model/internal/check/script"
	"highwater/model/internal/check/transactions"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// phase is a part of a step. The model has no clock, so a history's times say only in which order things happened.
type phase int

const (
	asked phase = iota + 1
	replied
	elected
	probed
	phases
)

func momentOf(step int, in phase) trace.Time { return trace.Time(step*int(phases) + int(in)) }

// book adds a world's latest reply to its history.
func (p *Player) book(w *World, action scenario.Action) {
	w.Book = w.Book.After(script.Call{
		Step: p.number, Action: action, Reply: w.Replies[len(w.Replies)-1],
		Interval: trace.Interval{From: momentOf(p.number, asked), To: momentOf(p.number, replied)},
		Epoch:    func(id scenario.Partition) int32 { return w.Partition(id).Placement.Epoch },
	})
}

// judgeScripts has the checkers of transactions and groups judge a world at the end of a step.
func (p *Player) judgeScripts(w *World) {
	if !p.Audit || !w.Book.Called() || w.Unmodelled != "" {
		return
	}
	book, sight := w.Book.See(script.Probed{
		At: momentOf(p.number, probed), Static: p.static,
		Log: func(id scenario.Partition) (history.Log, bool) {
			if w.Partition(id) == nil || w.Leader(w.Partition(id)) == nil {
				return history.Log{}, false
			}
			leader := w.Leader(w.Partition(id))
			return checked.FromProbe(id, leader.Spans(), leader.Start.Max, leader.HW.Min, false), true
		},
		Transaction: func(id string) (trace.TransactionProbe, bool) {
			t, known := w.Transaction(id)
			return t, known && t.Result != scenario.ResultNoLeader
		},
		Group: func(name string) (trace.GroupProbe, bool) {
			g, known := w.Group(name)
			return g, known && g.Result == scenario.ResultOK
		},
	})
	w.Book = book.Judged(p.number, transactions.Find(sight), groups.Find(sight), func(id scenario.Partition) []permit.Election {
		if l := w.ledger(id); l != nil {
			return l.unsafe
		}
		return nil
	})
}
