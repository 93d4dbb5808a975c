package ledger

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Transaction is what a client sent between two of its attempts to end one. What is still open after an attempt with
// no clear answer shares the fate of the next.
type Transaction struct {
	Client *Client
	ID     string
	// Interval runs from its first request to its last, or to the answer that finished it.
	trace.Interval
	Sends []*Send
	Requests
	// Finished is set once an end has had a clear answer, and Committed if that was the success of a commit. Result is the latest answer.
	Finished, Committed bool
	Result              scenario.Result
	// Next is the following transaction of its id, or nil.
	Next *Transaction
}

// Requests is what has been asked for a transaction.
type Requests struct {
	// Closed is set once an end has been asked for. CommitAsked is when a commit first was, or 0.
	Closed, AbortAsked bool
	CommitAsked        trace.Time
}

type session struct {
	client *Client
	history.Session
}

// enlist returns a session's open transaction, and begins one if there is none.
func (r *reader) enlist(client *Client, id string, by history.Session, at trace.Time) *Transaction {
	key := sessionOf(client, by)
	open := r.unfinished[key]
	if len(open) == 0 || open[len(open)-1].Closed {
		t := &Transaction{Client: client, ID: id, Interval: trace.Interval{From: at}}
		if before := r.latest[id]; before != nil {
			before.Next = t
		}
		open, r.latest[id], r.Transactions, client.Active = append(open, t), t, append(r.Transactions, t), true
		r.unfinished[key] = open
	}
	open[len(open)-1].To = at
	return open[len(open)-1]
}

// ending is an EndTxn request, with the transactions that it is for and what had been asked for each before.
type ending struct {
	session      session
	transactions []*Transaction
	before       []Requests
}

func (r *reader) end(client *Client, e *history.Ending) *ending {
	client.Protocol = oldest(client.Protocol, e.Protocol)
	end := &ending{session: sessionOf(client, e.Session)}
	for _, t := range r.unfinished[end.session] {
		end.transactions, end.before = append(end.transactions, t), append(end.before, t.Requests)
		t.Closed, t.AbortAsked, t.To = true, t.AbortAsked || !e.Commit, e.At
		if e.Commit && t.CommitAsked == 0 {
			t.CommitAsked = e.At
		}
	}
	return end
}

func (e *ending) withdraw() {
	for i, t := range e.transactions {
		t.Requests = e.before[i]
	}
}

func (e *ending) answer(r *reader, a *history.Answered) {
	for _, t := range e.transactions {
		if t.Finished {
			continue
		}
		t.Result, t.To, t.Finished = a.Result, a.At, !a.Result.Doubtful()
		t.Committed = a.Result == scenario.ResultOK && !t.AbortAsked
	}
	r.unfinished[e.session] = slices.DeleteFunc(r.unfinished[e.session], func(t *Transaction) bool { return t.Finished })
	if len(r.unfinished[e.session]) == 0 {
		delete(r.unfinished, e.session)
	}
}

// sessionOf leaves the client out for scripted steps, since a scripted consumer commits in a producer's transaction.
func sessionOf(client *Client, by history.Session) session {
	if client.Role == history.Script {
		client = nil
	}
	return session{client, by}
}
