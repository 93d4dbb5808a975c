// Package records finds what became of every record that was written: whether it is lost, stored again, or out of order.
// It serves scripted writes, loads and clients alike.
package records

import (
	"strings"
	"time"

	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/permit"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Run is what the checker needs to know of the rest of a run.
type Run interface {
	Elections(scenario.Partition) []permit.Election
	// StepAt returns the step that had begun by a moment.
	StepAt(trace.Time) int
	// TombstoneLife is the least time for which a compacted topic keeps a tombstone.
	TombstoneLife(topic string) time.Duration
	// OfFramework reports whether a topic is a framework's own.
	OfFramework(topic string) bool
}

// Findings is the figures of each load and client.
type Findings struct {
	Figures map[*ledger.Client]*trace.Client
	// Unexplained counts the records of each log that no client is known to have sent.
	Unexplained map[scenario.Partition]int64
}

// Find gives each record of the loads and clients in sight its fate. Records that have no outcome yet are left out.
func Find(sight *ledger.Sight, run Run) Findings {
	f, tallies := newFinder(sight, run), map[*ledger.Client]*tally{}
	for _, client := range sight.Clients {
		if client.Role != history.Script && client.Role != history.Group && client.Role != history.Feed {
			tallies[client] = newTally(f, client)
		}
	}
	for _, s := range sight.Sends {
		if t := tallies[s.Client()]; t != nil {
			t.attempt(s)
			f.eachBundle(s, t.count)
		}
	}
	found := Findings{Figures: map[*ledger.Client]*trace.Client{}, Unexplained: map[scenario.Partition]int64{}}
	for client, t := range tallies {
		found.Figures[client] = t.finish()
	}
	for p, log := range sight.Logs {
		for _, b := range log.Batches {
			// Kafka writes its own topics, and the scripted writes are looked for step by step.
			if b.Send == nil && b.HasRecords() && b.Step == 0 && b.Left == nil && b.End <= log.HW && !strings.HasPrefix(p.Topic, "__") {
				found.Unexplained[p] += int64(b.Count)
			}
		}
	}
	return found
}
