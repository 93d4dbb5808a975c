// Package wiretap decodes the frames of apps, outside clients and loads' groups into entries of the history.
// The relay hands them over and goes on, and the recorder's goroutine decodes them in the order in which they passed.
package wiretap

import (
	"cmp"
	"encoding/base64"
	"slices"
	"time"

	"highwater/harness/internal/recorder"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Tap is safe for concurrent use.
type Tap struct {
	*recorder.Recorder

	// The rest belongs to the recorder's goroutine.
	callers map[history.Caller]*caller
	// consumers are the members of classic groups that hand out partitions, and topics the ids that requests have named.
	consumers map[history.Member]bool
	topics    map[[16]byte]history.TopicID
}

type caller struct {
	Activity
	// first is when it was first known, and heard when it last sent a request.
	first, heard trace.Time
	// undecided counts the offsets that its open transaction carries.
	undecided int64
}

// Activity is a rough count of what a caller has done so far. It needs no log, and is not saved.
type Activity struct {
	// Requests counts all its frames, Writes its batches, and Fetches its Fetch requests.
	Requests, Writes, Fetches int64
	// Acknowledged and Fetched count records, each time that they pass.
	Acknowledged, Fetched int64
	Commits               int64
	// Wrote and Read are the partitions that it last wrote to and asked for.
	Wrote, Read history.Place
	// Group and TransactionalID are the latest that it has used. InTransactions is set if it commits offsets in those.
	Group, TransactionalID string
	InTransactions         bool
	// Ended counts its EndTxn requests that had a clear answer.
	Ended int64
	// Complaint is the latest thing that was wrong with its connections.
	Complaint string
}

// New returns a tap whose clock counts from began. The caller must Close it.
func New(began time.Time) *Tap {
	return &Tap{
		Recorder: recorder.New(began),
		callers:  map[history.Caller]*caller{}, consumers: map[history.Member]bool{}, topics: map[[16]byte]history.TopicID{},
	}
}

func (t *Tap) caller(who history.Caller, at trace.Time) *caller {
	if t.callers[who] == nil {
		t.callers[who] = &caller{first: at}
	}
	return t.callers[who]
}

// Activity returns what a caller has done so far.
func (t *Tap) Activity(who history.Caller) (done Activity) {
	t.Await(func() { done = cmp.Or(t.callers[who], &caller{}).Activity })
	return done
}

// Heard returns when each caller last sent a request.
func (t *Tap) Heard() (all []history.Heard) {
	t.Await(func() {
		for who, c := range t.callers {
			all = append(all, history.Heard{Caller: who, At: c.heard})
		}
	})
	slices.SortFunc(all, func(a, b history.Heard) int { return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name)) })
	return all
}

// Topics returns the name of each topic that a request has named by its id, out of those of all topics.
func (t *Tap) Topics(all map[[16]byte]string) map[history.TopicID]string {
	names := map[history.TopicID]string{}
	t.Await(func() {
		for id, saved := range t.topics {
			names[saved] = all[id]
		}
	})
	return names
}

func (t *Tap) place(topic string, id [16]byte, index int32) history.Place {
	if topic != "" || id == [16]byte{} {
		return history.Place{Topic: topic, Index: index}
	}
	if t.topics[id] == "" {
		t.topics[id] = history.TopicID(base64.RawURLEncoding.EncodeToString(id[:]))
	}
	return history.Place{TopicID: t.topics[id], Index: index}
}
