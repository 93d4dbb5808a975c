// Package brokerlog turns the logs of Kafka 2.4 to 4.x into the events that concern replication.
package brokerlog

import (
	"time"

	"highwater/model/scenario"
)

// Kind says what a line reports.
type Kind int

// The kinds of event. Those up to Truncation concern a partition.
const (
	// Proposal is a leader's request to drop lagging followers, From one ISR to another. It may never commit.
	Proposal Kind = iota
	// Commit is the controller's consent to a leader's request, whether to shrink or to expand.
	Commit
	// Expansion is a leader's request to add a follower, From one ISR to another, which Kafka logged until 2.8.
	Expansion
	// LeaderState is the ISR as a leader has it from the controller, in state-change.log.
	LeaderState
	// ControllerChange is the controller's own account of a change, with From and ISR if they differ.
	ControllerChange
	// Refusal is an acks=all append that was rejected below min ISR.
	Refusal
	// Truncation is a replica cutting its log below the high watermark.
	Truncation
	// Setting is a topic's min ISR, as a broker creates one of its logs or applies a change.
	Setting
	// Fencing is the end of a broker's session, with the KRaft controller or with ZooKeeper.
	Fencing
	// Shutdown is a controlled shutdown.
	Shutdown
	// Return is a broker being let in again.
	Return
	// FetchError is a follower's failure to reach a leader.
	FetchError
	// DiskFailure is a log directory going offline, and DiskFull a write that found no room. Their lines may name no broker.
	DiskFailure
	DiskFull
	// Stop is a broker's own word that it is shutting down.
	Stop
	// Unsupported is a broker being refused for the versions that it supports.
	Unsupported
)

// Floor is what a line says about min ISR.
type Floor int

// Lines carry "(under-min-isr)" from 3.5. Where it does not apply they have a gap in its place.
const (
	FloorUnsaid Floor = iota
	FloorMet
	FloorMissed
)

// NoEpoch stands for a partition epoch that the line does not give.
const NoEpoch = -1

// Event is one line that matters.
type Event struct {
	Kind Kind
	// At is the broker's wall clock, read as UTC since logs name no zone. It is zero if the log has no times.
	At time.Time
	// Partition is in the form topic-0. A Setting has Topic instead.
	Partition, Topic string
	// Brokers are those that a Fencing, Shutdown, Return or FetchError is about, or the leader that made a Proposal.
	Brokers   []scenario.NodeID
	From, ISR []scenario.NodeID
	// File is the log that the line is in.
	File string
	// HasISR tells an empty ISR from one that is not given.
	HasISR bool
	Epoch  int
	Floor  Floor
	// ISRSize and MinISR are set in a Refusal, and the latter in a Setting.
	ISRSize, MinISR int
	// Unclean is an election that may have lost data. Mislabelled is a change that Kafka
	// calls UNCLEAN although it is none (KAFKA-19212).
	Unclean, Mislabelled bool
	// LastKnownLeader is set if the one that is elected uncleanly led last, which under ELR needs no setting.
	LastKnownLeader bool
}
