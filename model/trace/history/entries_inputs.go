package history

import "highwater/model/scenario"

// PerFeed bounds a feed's inputs. An input's number is its feed's times this, plus its place in that feed.
const PerFeed = 100_000_000

// Feeding is the start of a feed. Feeds count from 0 in the order of these entries.
type Feeding struct {
	Stamp
	// Topic is empty for a feed that runs a command. Lines counts those that it writes in turn.
	Topic string `json:"topic,omitempty"`
	Lines int    `json:"lines"`
	// Base and an input's number add up to its id.
	Base int64 `json:"base"`
}

// Driven is an input that a feed's command has handed over with success.
type Driven struct {
	Stamp
	Input int64 `json:"input"`
}

// Drained is the end of a drain.
type Drained struct {
	Stamp
	// Results is set if a command has printed what the apps had stored, and Stored then has each id in that as often as it came.
	Results bool    `json:"results,omitempty"`
	Stored  []Range `json:"stored,omitempty"`
}

// Carried is consecutive records of a batch, from the one with the index Record on, that have the ids of consecutive inputs.
// A record with several ids is in several.
type Carried struct {
	Range
	Record int32 `json:"record,omitempty"`
}

// Exited is the end of an app's process, or of a load's writing. Signal is what ended an app that did not end by itself.
type Exited struct {
	Stamp
	Signal scenario.Signal `json:"signal,omitempty"`
}
