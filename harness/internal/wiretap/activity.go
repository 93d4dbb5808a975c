package wiretap

import (
	"cmp"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/segment"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

type caller struct {
	Activity
	// first is when it was first known, and heard when it last sent a request.
	first, heard trace.Time
	// undecided counts the offsets that its open transaction carries, and unsure has that transaction's outputs.
	undecided int64
	unsure    []Output
	commits   cadence
}

// Activity is a rough count of what a caller has done so far. It needs no log, and is not saved.
type Activity struct {
	// Requests counts all its frames, Writes its batches, and Fetches its Fetch requests.
	Requests, Writes, Fetches int64
	// Kinds counts its requests by their key.
	Kinds map[kmsg.Key]int64
	// Acknowledged and Fetched count records, each time that they pass.
	Acknowledged, Fetched int64
	Places                map[history.Place]Traffic
	// Commits counts its offsets that were committed, and CommitGap is how long it may well go without one.
	Commits   int64
	CommitGap time.Duration
	// Group and TransactionalID are the latest that it has used. InTransactions is set if it commits offsets in those.
	Group, TransactionalID string
	InTransactions         bool
	// Members are those that it has been in any group, with true for the protocol of KIP-848.
	Members map[history.Member]bool
	// Ended counts its EndTxn requests that had a clear answer.
	Ended int64
	// Complaint is the latest thing that was wrong with its connections.
	Complaint string
}

// Traffic is what a caller has done in one partition.
type Traffic struct {
	// Wrote and Asked are when it last wrote there, and last fetched from a new offset. Each is 0 if it never has.
	Wrote, Asked          trace.Time
	Acknowledged, Fetched int64
	// Tried counts its writes that had ids, and Reached is the offset after the last record that it has fetched.
	Tried, Reached int64
}

// Output is inputs whose ids Kafka has acknowledged in a partition. In a transaction, that is by the commit.
type Output struct {
	Role history.Role
	history.Place
	history.Range
}

func (t *Tap) caller(who history.Caller, at trace.Time) *caller {
	if t.callers[who] == nil {
		empty := Activity{Kinds: map[kmsg.Key]int64{}, Places: map[history.Place]Traffic{}, Members: map[history.Member]bool{}}
		t.callers[who] = &caller{Activity: empty, first: at, commits: cadence{since: at}}
	}
	return t.callers[who]
}

func (c *caller) note(place history.Place, change func(*Traffic)) {
	traffic := c.Places[place]
	change(&traffic)
	c.Places[place] = traffic
}

func (c *caller) committed(offsets int64, at trace.Time) {
	if offsets > 0 {
		c.Commits += offsets
		c.commits.note(at)
	}
}

func (c *caller) activity() Activity {
	done := c.Activity
	done.Kinds, done.Places, done.Members = maps.Clone(c.Kinds), maps.Clone(c.Places), maps.Clone(c.Members)
	done.CommitGap = c.commits.gap()
	return done
}

// Activity returns what a caller has done so far.
func (t *Tap) Activity(who history.Caller) (done Activity) {
	t.Await(func() { done = cmp.Or(t.callers[who], &caller{}).activity() })
	return done
}

// Starting says that an app starts, and with it the timer of its commits.
func (t *Tap) Starting(who history.Caller) {
	at := t.Now()
	t.Await(func() { cmp.Or(t.callers[who], &caller{}).commits.since = at })
}

// Activities returns that of each caller with a role.
func (t *Tap) Activities(role history.Role) (all []Activity) {
	t.Await(func() {
		for who, c := range t.callers {
			if who.Role == role {
				all = append(all, c.activity())
			}
		}
	})
	return all
}

// Follow has ids looked for in all that is written from now on, and returns them.
func (t *Tap) Follow() (ids *segment.IDs) {
	t.Await(func() {
		t.ids = cmp.Or(t.ids, segment.NewIDs())
		ids = t.ids
	})
	return ids
}

// TakeOutputs returns those of apps and outside clients since the last call.
func (t *Tap) TakeOutputs() (outputs []Output) {
	t.Await(func() { outputs, t.outputs = t.outputs, nil })
	return outputs
}

// acknowledged notes a write's success.
func (c *Conversation) acknowledged(sent *history.Sent) {
	c.caller.Acknowledged += int64(sent.Count)
	c.caller.note(sent.Place, func(traffic *Traffic) { traffic.Acknowledged += int64(sent.Count) })
	if c.who.Own() {
		return
	}
	outputs := &c.tap.outputs
	if sent.Transactional != "" {
		outputs = &c.caller.unsure
	}
	for _, carried := range sent.Inputs {
		*outputs = append(*outputs, Output{c.who.Role, sent.Place, carried.Range})
	}
}
