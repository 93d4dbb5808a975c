package history

import (
	"time"

	"highwater/model/scenario"
)

// Opened is a new connection. One to scenario.NoLeader only makes its caller known, or carries attempts that found no broker.
type Opened struct {
	Stamp
	Caller
	Broker scenario.NodeID `json:"broker"`
}

// Named is the library that a connection says it has, or the guess at it.
type Named struct {
	Stamp
	Library string `json:"library"`
	Guessed bool   `json:"guessed,omitempty"`
	// Framework is set in place of those, where the connection's client id shows one.
	Framework Framework `json:"framework,omitempty"`
}

// Framework is a program that makes clients, and passes settings on to them.
type Framework string

// The frameworks.
const (
	Connect Framework = "Kafka Connect"
	Streams Framework = "Kafka Streams"
)

// Unread is traffic that the history lacks. What goes on from the client's name. Writes is set if it may have stored records.
type Unread struct {
	Stamp
	What   string `json:"what"`
	Writes bool   `json:"writes,omitempty"`
}

// Failed says why a connection never reached a broker.
type Failed struct {
	Stamp
	Why string `json:"why"`
}

// Waiting is a batch of a load's that has been ready since Ready, and cannot be sent at once.
type Waiting struct {
	Stamp
	Place
	Ready Time `json:"ready"`
}

// Sent is one attempt to write one batch. With acks=0, an app's has its answer at once.
type Sent struct {
	Stamp
	Place
	Content
	Acks scenario.Acks `json:"acks"`
	// Sequence is nil unless the producer is idempotent, and Transactional is its transactional id.
	Sequence      *Sequence `json:"sequence,omitempty"`
	Transactional string    `json:"transactional,omitempty"`
	// Due is when its first record was made, and Pace the time from each to the next. Ready is when the batch could have been sent.
	Due   Time          `json:"due"`
	Pace  time.Duration `json:"pace,omitempty"`
	Ready Time          `json:"ready"`
	// Records has those of an app or an outside client, and Numbers the numbers of a load's records or of their copies.
	Records Records `json:"records,omitempty"`
	Numbers []Range `json:"numbers,omitempty"`
	// Inputs are the ids that its records have.
	Inputs []Carried `json:"inputs,omitempty"`
}

// Answered is the outcome that a client had for a request. Offset goes with a write's ok.
type Answered struct {
	Stamp
	Result scenario.Result `json:"result"`
	Offset int64           `json:"offset,omitempty"`
	// Again is set if a load is going to make another attempt.
	Again bool `json:"again,omitempty"`
}

// Undelivered says that the connection's latest answers to writes could not be written to the client.
type Undelivered struct{ Stamp }

// Handled says that the broker has read the connection's writes up to the one with this Request, or never will.
type Handled struct{ Stamp }

// Ending is an EndTxn request of a protocol.
type Ending struct {
	Stamp
	Session
	Commit   bool `json:"commit"`
	Protocol int  `json:"protocol"`
}

// Withdrawn says that the client was killed in place of sending a request to end its transaction, so it has asked for nothing.
type Withdrawn struct{ Stamp }

// Positioned is the offset from which a client now fetches a partition.
type Positioned struct {
	Stamp
	Place
	Offset int64 `json:"offset"`
	// ResetLatest is set for a scripted consumer that found no commit to go on from, and had been told to take the latest offset then.
	ResetLatest bool `json:"reset_latest,omitempty"`
}

// OutOfRange says that the client was told to find another offset.
type OutOfRange struct {
	Stamp
	Place
}

// Fetched is one partition's part in the answer to a Fetch request.
type Fetched struct {
	Stamp
	Place
	// Pieces leave out what lies before the offset that was asked for.
	Pieces []Piece `json:"pieces"`
	// Isolation is nil unless the client asked for committed records only.
	Isolation *Isolation `json:"isolation,omitempty"`
}

// Piece is records at consecutive offsets, of one leader epoch and one kind, or the marker at one offset.
type Piece struct {
	Range
	Epoch int32 `json:"epoch"`
	Kind  Kind  `json:"kind,omitempty"`
	// Producer is set in a transaction.
	Producer int64 `json:"producer,omitempty"`
}

// Isolation is what an answer tells a read_committed consumer besides the records.
type Isolation struct {
	LSO     int64     `json:"lso"`
	Aborted []Aborted `json:"aborted,omitempty"`
}

// Aborted is a transaction that is aborted, from its first offset in the partition up to its producer's next marker.
type Aborted struct {
	Producer int64 `json:"producer"`
	First    int64 `json:"first"`
}
