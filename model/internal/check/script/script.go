// Package script turns the steps of scripted producers and consumers into a history, so that the checkers of transactions
// and groups judge them as they do any client. It has no rule of its own, and serves a run and a prediction alike.
package script

import (
	"fmt"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Book is the history of the scripted steps, and what has been found in it. It is never changed in place, so a copy costs nothing.
type Book struct {
	Findings
	latest    *page
	producers []producer
	// readings are those that no log has been seen for since.
	readings []reading
	// called is set once a producer has written or a consumer has read.
	called bool
	// fetched stands for the records that the readings have got.
	fetched string
}

// page is one entry. Books share their older pages.
type page struct {
	entry  history.Entry
	number int32
	older  *page
}

// producer is the latest one with its name that was given an id.
type producer struct {
	name, id string
	step     int
}

// reading is what a consume step has read. Which records those were shows in the next log that is seen.
type reading struct {
	trace.Reading
	history.Stamp
	// epoch is the leader's at the time.
	epoch         int32
	committedOnly bool
}

// Call is a step's request with its reply.
type Call struct {
	Step   int
	Action scenario.Action
	Reply  trace.Reply
	trace.Interval
	// Epoch gives the present leader epoch of a partition.
	Epoch func(scenario.Partition) int32
}

// Called reports whether there is anything to judge.
func (b Book) Called() bool { return b.called }

// AppendKey appends bytes that tell apart books which have had the same replies.
func (b Book) AppendKey(key []byte) []byte { return append(key, b.fetched...) }

// Entries returns the history, in order.
func (b Book) Entries() []history.Entry {
	if b.latest == nil {
		return nil
	}
	entries := make([]history.Entry, b.latest.number)
	for p := b.latest; p != nil; p = p.older {
		entries[p.number-1] = p.entry
	}
	return entries
}

func (b *Book) add(entry history.Entry) { b.latest = &page{entry, b.count() + 1, b.latest} }

func (b *Book) count() int32 {
	if b.latest == nil {
		return 0
	}
	return b.latest.number
}

// ask adds a request that begins at a stamp, and its answer.
func (b *Book) ask(c Call, link int32, result scenario.Result, request func(history.Stamp) history.Entry) {
	// The numbers of a recorded history's requests are positive.
	stamp := history.Stamp{At: c.From, Link: link, Request: -b.count() - 1}
	b.add(request(stamp))
	stamp.At = c.To
	b.add(&history.Answered{Stamp: stamp, Result: result, Offset: history.NoOffset})
}

func (b *Book) open(c Call, name string) history.Stamp {
	stamp := history.Stamp{At: c.From, Link: ledger.LinkOf(c.Step)}
	b.add(&history.Opened{Stamp: stamp, Caller: history.Caller{Role: history.Script, Name: name}})
	return stamp
}

// After returns the book with one more reply of a step.
func (b Book) After(c Call) Book {
	switch a := c.Action.(type) {
	case scenario.Producer:
		if c.Reply.Result == scenario.ResultOK {
			b.open(c, a.Name)
			b.producers = append(slices.Clip(b.producers), producer{a.Name, a.TransactionalID, c.Step})
		}
	case scenario.Produce:
		if by, started := b.producer(a.Producer); started {
			b.called = true
			b.ask(c, ledger.LinkOf(by.step), c.Reply.Result, func(stamp history.Stamp) history.Entry {
				return &history.Sent{
					Stamp: stamp, Place: history.PlaceOf(c.Reply.Partition), Content: history.Content{Count: int32(a.Records()), Step: c.Step},
					Acks: scenario.AcksAll, Sequence: &history.Sequence{Session: by.session()}, Transactional: by.id,
				}
			})
		}
	case scenario.EndTransaction:
		if by, started := b.producer(a.Producer); started {
			b.ask(c, ledger.LinkOf(by.step), c.Reply.Result, func(stamp history.Stamp) history.Entry {
				return &history.Ending{Stamp: stamp, Session: by.session(), Commit: a.Commit}
			})
		}
	case scenario.Consume:
		b.consume(c, a)
	}
	return b
}

func (b *Book) producer(name string) (producer, bool) {
	for _, p := range slices.Backward(b.producers) {
		if p.name == name {
			return p, true
		}
	}
	return producer{}, false
}

// session lasts as long as the producer, whatever epochs it is given.
func (p producer) session() history.Session { return history.Session{Producer: int64(p.step)} }

func (b *Book) consume(c Call, consume scenario.Consume) {
	if len(c.Reply.Call.Readings) == 0 {
		return
	}
	b.called = true
	stamp := b.open(c, "group "+consume.Group)
	b.add(&history.LookedUp{Stamp: stamp, Group: consume.Group})
	for _, read := range c.Reply.Call.Readings {
		resetLatest := read.From != read.Found && consume.Reset == scenario.ResetLatest
		b.add(&history.Positioned{Stamp: stamp, Place: history.PlaceOf(read.Partition), Offset: read.From, ResetLatest: resetLatest})
		b.readings = append(slices.Clip(b.readings), reading{read, stamp, c.Epoch(read.Partition), consume.ReadCommitted})
	}
	if consume.NoCommit {
		return
	}
	// A commit of several partitions may fail for one alone, so no error proves anything of the others.
	result := c.Reply.Result
	if result != scenario.ResultOK {
		result = scenario.ResultNoReply
	}
	by, _ := b.producer(consume.Producer)
	for _, read := range c.Reply.Call.Readings {
		b.ask(c, stamp.Link, result, func(stamp history.Stamp) history.Entry {
			return &history.Committing{
				Stamp: stamp, Member: history.Member{Group: consume.Group}, Place: history.PlaceOf(read.Partition), Offset: read.To,
				Transactional: by.id, Session: by.session(),
			}
		})
	}
}

// Grown returns the book once a topic has got more partitions, from first on.
func (b Book) Grown(at trace.Time, first scenario.Partition) Book {
	b.add(&ledger.Grown{Stamp: history.Stamp{At: at}, First: first})
	return b
}

// Deleted returns the book once a topic has been deleted, and with it the offsets of its groups.
func (b Book) Deleted(at trace.Time, topic string) Book {
	b.add(&ledger.Deleted{Stamp: history.Stamp{At: at}, Topic: topic})
	return b
}

// Placed returns the book with the records that the latest readings got, as far as their logs can be seen.
func (b Book) Placed(logOf func(scenario.Partition) *ledger.Log) Book {
	readings := b.readings
	b.readings = nil
	for _, read := range readings {
		log := logOf(read.Partition)
		if log == nil {
			b.readings = append(b.readings, read)
			continue
		}
		fetched := &history.Fetched{Stamp: read.Stamp, Place: history.PlaceOf(read.Partition)}
		for _, batch := range log.Batches {
			offsets := history.Range{From: batch.Offset, To: batch.End}.Within(history.Range{From: read.From, To: read.To})
			if offsets.Len() > 0 && batch.HasRecords() && batch.Epoch <= read.epoch && (!read.committedOnly || batch.State != ledger.Aborted) {
				fetched.Pieces = append(fetched.Pieces, history.Piece{Range: offsets, Epoch: batch.Epoch})
			}
		}
		b.add(fetched)
		b.fetched += fmt.Sprint(fetched.Pieces)
	}
	return b
}
