// Package checktest writes small histories by hand, for the tests of the checkers.
package checktest

import (
	"hash/maphash"
	"strings"
	"time"

	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/permit"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// The one partition of an Exchange, the transactional id and the group of its client, and that client.
var (
	Orders  = scenario.Partition{Topic: "orders"}
	Place   = history.PlaceOf(Orders)
	ID      = "pay"
	Group   = "g"
	Caller  = history.Caller{Role: history.App, Name: "pay"}
	Session = history.Session{Producer: 7}
)

// Exchange is what a client did with one partition, and that partition's log. Each thing happens a millisecond after the last.
type Exchange struct {
	Entries []history.Entry
	// Log has all its batches below the high watermark but the last Hidden. Epoch is the one in which it is appended to.
	Log    history.Log
	Hidden int
	Epoch  int32
	// Elected are the partition's changes of leader.
	Elected []permit.Election
	// Apart makes its topic a framework's own.
	Apart bool

	now           trace.Time
	link, request int32
	seed          maphash.Seed
}

// New returns an exchange whose client has connected to broker 1.
func New() *Exchange {
	x := &Exchange{Log: history.Log{Partition: Orders}, seed: maphash.MakeSeed()}
	x.Connect(Caller)
	return x
}

// Stamp returns the stamp of the next thing on the latest connection. Its request is new.
func (x *Exchange) Stamp() history.Stamp {
	x.now, x.request = x.now+time.Millisecond, x.request+1
	return history.Stamp{At: x.now, Link: x.link, Request: x.request}
}

// Wait lets some time pass.
func (x *Exchange) Wait(d time.Duration) { x.now += d }

// Add appends entries.
func (x *Exchange) Add(entries ...history.Entry) { x.Entries = append(x.Entries, entries...) }

// Connect opens the connection on which all that follows happens.
func (x *Exchange) Connect(caller history.Caller) {
	x.link++
	x.Add(&history.Opened{Stamp: x.Stamp(), Caller: caller, Broker: 1})
}

// Ask adds a request, and its answer unless the result is empty.
func (x *Exchange) Ask(request history.Entry, result scenario.Result, offset int64) {
	if x.Add(request); result != "" {
		stamp := x.Stamp()
		stamp.Request = request.When().Request
		x.Add(&history.Answered{Stamp: stamp, Result: result, Offset: offset})
	}
}

// Batch returns an attempt with acks=1 that has a time of its own. A record is "value", "key=value", or "key=" for a tombstone.
func (x *Exchange) Batch(records ...string) *history.Sent {
	sent := &history.Sent{Stamp: x.Stamp(), Place: Place, Acks: scenario.AcksOne}
	for _, text := range records {
		record := history.Record{Hash: maphash.String(x.seed, text)}
		if key, value, keyed := strings.Cut(text, "="); keyed {
			record.Key, record.Tombstone = maphash.String(x.seed, key)|1, value == ""
		}
		sent.Records = sent.Records.Append(record)
	}
	sent.Content = history.Content{Count: int32(len(records)), Hash: maphash.Bytes(x.seed, sent.Records), Timestamp: int64(sent.At)}
	return sent
}

// Store appends a batch to the log.
func (x *Exchange) Store(sent *history.Sent) {
	b := history.Batch{Offset: x.Log.End, End: x.Log.End + int64(sent.Count), Epoch: x.Epoch, Content: sent.Content, Records: sent.Records}
	if sent.Transactional != "" {
		b.Kind, b.Producer = history.Transactional, sent.Sequence.Producer
	}
	x.Log.Batches, x.Log.End = append(x.Log.Batches, b), b.End
}

// Write makes one attempt. Stored says whether the broker appends it, and result what the client is told. After no reply it connects again.
func (x *Exchange) Write(sent *history.Sent, stored bool, result scenario.Result) {
	if x.Ask(sent, result, x.Log.End); stored {
		x.Store(sent)
	}
	if result == scenario.ResultNoReply {
		x.Connect(Caller)
	}
}

// Put is Write for a record of the open transaction, which is stored.
func (x *Exchange) Put(record string, result scenario.Result) {
	sent := x.Batch(record)
	sent.Acks, sent.Transactional, sent.Sequence = scenario.AcksAll, ID, &history.Sequence{Session: Session, Number: x.request}
	x.Write(sent, true, result)
}

// AskToEnd is the client's side of a transaction's end.
func (x *Exchange) AskToEnd(commit bool, result scenario.Result) {
	x.Ask(&history.Ending{Stamp: x.Stamp(), Session: Session, Commit: commit, Protocol: 1}, result, 0)
}

// Mark is the broker's side.
func (x *Exchange) Mark(commit bool) {
	kind := map[bool]history.Kind{true: history.CommitMarker, false: history.AbortMarker}[commit]
	x.Log.Batches = append(x.Log.Batches, history.Batch{Offset: x.Log.End, End: x.Log.End + 1, Epoch: x.Epoch, Kind: kind, Producer: Session.Producer})
	x.Log.End++
}

// End is both sides.
func (x *Exchange) End(commit bool) {
	x.AskToEnd(commit, scenario.ResultOK)
	x.Mark(commit)
}

// Truncate leaves the log its first batches.
func (x *Exchange) Truncate(batches int) {
	if batches < len(x.Log.Batches) {
		x.Log.End, x.Log.Batches = x.Log.Batches[batches].Offset, x.Log.Batches[:batches]
	}
}

// Sight returns what the closing look shows. No coordinator answers in it.
func (x *Exchange) Sight() *ledger.Sight {
	log := x.Log
	if log.HW = log.End; x.Hidden > 0 {
		log.HW = log.Batches[len(log.Batches)-x.Hidden].Offset
	}
	sight := &ledger.Sight{
		Ledger: ledger.Read(x.Entries, nil, nil), Asked: x.Stamp().At, At: x.Stamp().At, Final: true,
		Logs: map[scenario.Partition]*ledger.Log{Orders: ledger.NewLog(log)},
	}
	sight.Match()
	return sight
}

// Elections is records.Run's.
func (x *Exchange) Elections(scenario.Partition) []permit.Election { return x.Elected }

// StepAt is records.Run's.
func (x *Exchange) StepAt(trace.Time) int { return 1 }

// OfFramework is records.Run's.
func (x *Exchange) OfFramework(string) bool { return x.Apart }

// TombstoneLife is records.Run's.
func (x *Exchange) TombstoneLife(string) time.Duration { return time.Hour }

// Kinds returns those of some flaws.
func Kinds(flaws []ledger.Flaw) (kinds []trace.RunKind) {
	for _, flaw := range flaws {
		kinds = append(kinds, flaw.Kind)
	}
	return kinds
}
