// Package ledger reads a history: it joins each request to its answer, and finds the attempt that each batch of a log came from.
// It judges nothing. The checkers of records, transactions and groups all start from it.
package ledger

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Ledger is what the clients have done up to some moment.
type Ledger struct {
	// Clients are in the order of their first connections, and the other lists in that of their first requests.
	Clients      []*Client
	Sends        []*Send
	Transactions []*Transaction
	Commits      []*Commit
	Deletions    []*Deletion
	// Events are the entries about reading, about a group's members and about feeds.
	Events []Event
	// Grown lists the times that a topic got more partitions.
	Grown []Grown

	topics  map[history.TopicID]string
	deleted map[string]trace.Time
}

// Client is a caller.
type Client struct {
	history.Caller
	// Interval runs from its first connection to the last that was heard of it. Exited is when it last ended, or 0.
	trace.Interval
	Exited  trace.Time
	Library string
	// Exits has each end of its process.
	Exits []*history.Exited
	// Unread says what the history lacks of it, and Opaque counts the writes among that. Failures are connections that reached no broker.
	Unread, Failures []string
	Opaque           int64
	// Protocol is the oldest of its EndTxn requests, or 0.
	Protocol int
	// Waiting has the partitions for which a load has had a batch ready since some time, and made no attempt yet.
	Waiting map[scenario.Partition]trace.Time
	// Active is set once it has written or read, or has had trouble. An outside client that only administers the cluster never is.
	Active bool
}

// ExitAfter returns the first end of the client's process from some time on, or nil.
func (c *Client) ExitAfter(at trace.Time) *history.Exited {
	if i := slices.IndexFunc(c.Exits, func(e *history.Exited) bool { return e.At >= at }); i >= 0 {
		return c.Exits[i]
	}
	return nil
}

// Link is one connection.
type Link struct {
	Client    *Client
	Broker    scenario.NodeID
	Library   string
	Framework history.Framework
	// handled is the last request that the broker is known to have read, and told are the writes that were answered last.
	handled int32
	told    []*Send
}

// Outcome is how a request ended. Result is empty until it has.
type Outcome struct {
	Ended  trace.Time
	Result scenario.Result
}

// Send is one attempt to write one batch.
type Send struct {
	*history.Sent
	Outcome
	// Number is its place among the sends.
	Number    int
	Via       *Link
	Partition scenario.Partition
	// Offset is the one that the client was told, or history.NoOffset.
	Offset int64
	// Transaction is nil for a send that is in none.
	Transaction *Transaction
	// Gone is set if its topic has been deleted since, or just before.
	Gone bool
	// Again is as in history.Answered.
	Again bool
	// Key stands for each record of a scripted write that gave them a key.
	Key *history.Record
	// Stored is where the leader's log has it, and Copies are the further places. Match sets both.
	Stored *Batch
	Copies []*Batch
}

// Client returns its sender.
func (s *Send) Client() *Client { return s.Via.Client }

// Read reports whether the broker is known to have read the request, or never to do so.
func (s *Send) Read() bool { return s.Request <= s.Via.handled }

// Unsent reports whether the attempt found no broker to send to.
func (s *Send) Unsent() bool { return s.Via.Broker == scenario.NoLeader }

// Failed reports whether the attempt has ended without success.
func (s *Send) Failed() bool { return s.Result != "" && !s.Result.Acknowledged() }

// Commit is a request to commit one offset.
type Commit struct {
	*history.Committing
	Outcome
	Client      *Client
	Partition   scenario.Partition
	Transaction *Transaction
}

// Acknowledged returns when the client learned that the commit was made, and whether it did.
func (c *Commit) Acknowledged() (trace.Time, bool) {
	if c.Transaction != nil {
		return c.Transaction.To, c.Result == scenario.ResultOK && c.Transaction.Committed
	}
	return c.Ended, c.Result == scenario.ResultOK
}

// Deletion is a request to delete a group's offset in a partition, or with none all of its offsets.
type Deletion struct {
	*history.Deleting
	Outcome
	Partition scenario.Partition
}

// Event is an entry with its connection. Commit and Deletion are set for those requests.
type Event struct {
	Entry    history.Entry
	Link     *Link
	Commit   *Commit
	Deletion *Deletion
}

// Deleted is an entry for the deletion of a topic. Like Grown, it comes from the trace, and has no connection.
type Deleted struct {
	history.Stamp
	Topic string
}

// Grown is an entry for partitions that were added to a topic, from First on.
type Grown struct {
	history.Stamp
	First scenario.Partition
}

// Partition returns the partition that a request means. Its topic has no name if the id is not known.
func (l *Ledger) Partition(p history.Place) scenario.Partition {
	if p.Topic == "" {
		p.Topic = l.topics[p.TopicID]
	}
	return scenario.Partition{Topic: p.Topic, Index: p.Index}
}

// Gone reports whether what was done to a partition at some time has gone with its topic.
func (l *Ledger) Gone(p scenario.Partition, at trace.Time) bool { return at < l.deleted[p.Topic] }

// Find returns a client, or nil.
func (l *Ledger) Find(caller history.Caller) *Client {
	if i := slices.IndexFunc(l.Clients, func(c *Client) bool { return c.Caller == caller }); i >= 0 {
		return l.Clients[i]
	}
	return nil
}

// maxNotes is how many different things are kept in each list about a client.
const maxNotes = 10

// Note adds a sentence to such a list, unless it is there.
func Note(notes []string, note string) []string {
	if len(notes) >= maxNotes || slices.Contains(notes, note) {
		return notes
	}
	return append(slices.Clip(notes), note)
}

// LinkOf returns the connection of a scripted step. Those of a history count from 1.
func LinkOf(step int) int32 { return int32(-step) }

// StepOf returns the scripted step that has a connection.
func StepOf(link int32) int { return int(-link) }
