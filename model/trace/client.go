package trace

import (
	"slices"
	"strconv"

	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// Client is what an app or an outside client asked and was told at the relay, held against the leaders' logs.
// Its Name is the app's, or the client id.
type Client struct {
	Load
	App bool `json:"app,omitempty"`
	// Library is the name and version that the client gave, a guess that says it is one, or empty.
	Library string `json:"library"`
	// Acks is the weakest that it wrote with: "0", "1" or "all". It is empty if it wrote nothing.
	Acks string `json:"acks"`
	// Idempotent is set if all that it wrote had a producer id.
	Idempotent bool `json:"idempotent"`
	// Ambiguous counts those of the duplicates whose content it also sent as other records, so that they may be new events.
	Ambiguous int64 `json:"ambiguous,omitempty"`

	// Abandoned counts the records that it sent without success and never again, although it went on. No log has them.
	Abandoned int64 `json:"abandoned,omitempty"`
	// Apart lists the topics of a framework's own that it wrote to. What it resent or abandoned there is in no figure.
	Apart []string `json:"apart,omitempty"`

	// Consumed counts the distinct records that it fetched, Redelivered the fetches beyond the first, and Vanished those that are gone since.
	Consumed    int64 `json:"consumed"`
	Redelivered int64 `json:"redelivered"`
	Vanished    int64 `json:"vanished,omitempty"`
	// Commits counts its acknowledged commits that could be held against its fetches and the log.
	Commits int64 `json:"commits,omitempty"`
	// Skipped counts the records that those commits have passed, and that the group never fetched.
	Skipped int64 `json:"skipped"`
	// Sought counts the records that it jumped over by choice. They are not skipped.
	Sought int64 `json:"sought,omitempty"`

	// Remarks say what went wrong before a broker was reached, and what the wire cannot tell of this client.
	Remarks []string `json:"remarks,omitempty"`
}

// Title names the client in a sentence.
func (c Client) Title() string {
	switch {
	case c.App && c.Name == "app":
		return "the app"
	case c.App:
		return "app " + c.Name
	case c.Name == "":
		return "the client without an id"
	}
	return "client " + strconv.Quote(c.Name)
}

// FindClient returns the app with a name, or else the outside client with that id, or nil.
func FindClient(clients []Client, name string) (found *Client) {
	for i := range clients {
		if clients[i].Name == name && (found == nil || clients[i].App) {
			found = &clients[i]
		}
	}
	return found
}

// Sending is how a client sent the records of a Run. Via, Result and Ended are of the attempt that explains the run:
// the acknowledged one if they are lost, and otherwise the first.
type Sending struct {
	Via    NodeID          `json:"via"`
	Acks   scenario.Acks   `json:"acks"`
	Result scenario.Result `json:"result"`
	Ended  Time            `json:"ended"`
	// Library and Framework are those of the connection, as far as they are known.
	Library   string            `json:"library,omitempty"`
	Framework history.Framework `json:"framework,omitempty"`
	// Idempotent is set if they had a producer id, and Resent if they were sent more than once.
	Idempotent bool `json:"idempotent,omitempty"`
	Resent     bool `json:"resent,omitempty"`
	// Restarted is set if the last attempt came from a later process of the client than the first.
	Restarted bool `json:"restarted,omitempty"`
	// SameSequence is set if every attempt had the same producer id, epoch and sequence number.
	SameSequence bool `json:"same_sequence,omitempty"`
	// ReusedSequence is set if other records had been sent with their sequence number before.
	ReusedSequence bool `json:"reused_sequence,omitempty"`
	// Concurrent is set if they were overtaken by records that another connection sent before they had their answer.
	Concurrent bool `json:"concurrent,omitempty"`
}

// AppEnd is the end of an app's command that no step asked for.
type AppEnd struct {
	At     Time   `json:"at"`
	Name   string `json:"name"`
	Status int    `json:"status"`
	// Message words the end for a report.
	Message string `json:"message"`
}

// Trap is a `drop`, a `hold` or a kill that waits for a request, and what became of it.
type Trap struct {
	Step int `json:"step"`
	// Wanted is how many frames it was armed for, and Caught how many came.
	Wanted int `json:"wanted"`
	Caught int `json:"caught"`
}

// Drill says which of a run's steps were the standard faults, played against one app.
type Drill struct {
	App string `json:"app"`
	// Others are the further instances of the app.
	Others []string `json:"others,omitempty"`
	// WireOnly is set if the drill was asked to leave the app's work unchecked. Unchecked says why it could not check that.
	WireOnly  bool         `json:"wire_only,omitempty"`
	Unchecked string       `json:"unchecked,omitempty"`
	Faults    []DrillFault `json:"faults"`
	// Forbidden lists the figures that fail the drill if they are above 0, however it ends.
	Forbidden []scenario.Figure `json:"forbidden,omitempty"`
}

// Covers reports whether a client is an instance of the drill's app.
func (d *Drill) Covers(c Client) bool {
	return c.App && (c.Name == d.App || slices.Contains(d.Others, c.Name))
}

// DrillFault is one fault with its repair, and the wait for the app to recover.
type DrillFault struct {
	Name string `json:"name"`
	// First and Last are its steps. Both are 0 if it was not played.
	First int `json:"first"`
	Last  int `json:"last"`
	// NotShown says why it shows nothing about the app, or too little. It is empty if it was played in full under traffic.
	NotShown string `json:"not_shown,omitempty"`
}
