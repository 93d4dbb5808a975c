// Package workload writes records to Kafka, one scripted request at a time or as a background
// load, and audits what became of them and of the records of other clients.
//
// Produce requests are made here, on plain connections, and not by a client library: a library
// retries some errors silently and replaces others with its own, and the audit needs the broker's
// answer to every attempt.
package workload

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/model/scenario"
)

// notLeader is error 6, for which kerr keeps a name that Kafka has dropped.
const notLeader scenario.Result = "NOT_LEADER_OR_FOLLOWER"

// ResultOf returns ok for error code 0, and otherwise the name that Kafka gives the error.
func ResultOf(code int16) scenario.Result {
	known := kerr.TypedErrorForCode(code)
	switch {
	case known == nil:
		return scenario.ResultOK
	case known == kerr.NotLeaderForPartition:
		return notLeader
	case known.Code != code:
		return scenario.Result(fmt.Sprintf("ERROR_%d", code))
	}
	return scenario.Result(known.Message)
}

// outcome is what a producer knows about a record after its last attempt.
type outcome uint8

const (
	refused      outcome = iota // every attempt proved that it was not appended
	unknown                     // some attempt may have been appended
	acknowledged                // or sent, with acks=0
	aborted                     // written in a transaction that the producer never asked to commit
)

// after returns what is known once one more attempt has ended. Before the first, it is refused.
func (o outcome) after(result scenario.Result) outcome {
	switch {
	case result.Acknowledged():
		return acknowledged
	case result.Refused():
		return o
	}
	return unknown
}

func (o outcome) mayBeRead() bool { return o == unknown || o == acknowledged }
