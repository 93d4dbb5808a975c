// Package history is what each client of a run sent, was told and fetched, with digests of the brokers' logs.
// It holds hashes and ranges, never payloads, and no conclusion: the judge works everything out from it.
package history

import (
	"time"

	"highwater/model/scenario"
)

// Time is the time since the run began.
type Time = time.Duration

// A history stops growing at either of these limits.
const (
	// MaxEntries counts its entries, and the batches of its digests.
	MaxEntries = 5_000_000
	// MaxHashes counts the records that have a hash of their own: those of apps, of outside clients and of compacted logs.
	MaxHashes = 50_000_000
)

// History is only ever appended to, so a copy of it is a snapshot.
type History struct {
	// Entries are in the order in which they were recorded. A request is recorded before a broker can have it.
	Entries []Entry
	Looks   []Look
}

// Entry is one thing that a client did or was told.
type Entry interface{ When() Stamp }

// Stamp says when and where an entry happened.
type Stamp struct {
	At Time `json:"at"`
	// Link is the connection. An Opened entry comes first on each.
	Link int32 `json:"link"`
	// Request is the same in a request and in its answer, and different from that of any other request.
	Request int32 `json:"request,omitempty"`
}

// When implements Entry.
func (s Stamp) When() Stamp { return s }

// Role is a kind of client.
type Role string

// The roles.
const (
	Outside Role = "outside" // all the outside clients that have one client id
	App     Role = "app"
	Load    Role = "load"   // the producers of a load
	Group   Role = "group"  // the members of a load's group
	Feed    Role = "feed"   // all the feeds
	Script  Role = "script" // a scripted producer or consumer, whose requests and replies are in the trace itself
)

// Caller is a client. Its name is the app's, the load's, or the client id.
type Caller struct {
	Role Role   `json:"role"`
	Name string `json:"name"`
}

// Own reports whether the caller is part of Highwater.
func (c Caller) Own() bool { return c.Role != App && c.Role != Outside }

// Place is a partition as a request names it: by its topic's name, or by its id.
type Place struct {
	Topic   string  `json:"topic,omitempty"`
	TopicID TopicID `json:"topic_id,omitempty"`
	Index   int32   `json:"partition"`
}

// TopicID is a topic's id, in base64 as Kafka's tools print it.
type TopicID string

// PlaceOf names a partition by its topic's name.
func PlaceOf(p scenario.Partition) Place { return Place{Topic: p.Topic, Index: p.Index} }

// Session is a producer id in one epoch.
type Session struct {
	Producer int64 `json:"producer"`
	Epoch    int16 `json:"epoch"`
}

// Sequence is an idempotent producer's place in a partition.
type Sequence struct {
	Session
	Number int32 `json:"number"`
}

// NoOffset stands for the offset of a record that no broker has told.
const NoOffset = -1

// AnyEpoch is the leader epoch of a message in one of Kafka's two older formats.
const AnyEpoch = -1

// Range is the numbers from one up to, and not including, another.
type Range struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Len returns how many numbers that is.
func (r Range) Len() int64 { return max(r.To-r.From, 0) }

// Within returns the part of r that is also in other.
func (r Range) Within(other Range) Range { return Range{max(r.From, other.From), min(r.To, other.To)} }
