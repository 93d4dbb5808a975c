package ledger

import (
	"cmp"
	"maps"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Sight is the ledger at one moment, beside what the brokers then held.
type Sight struct {
	*Ledger
	// The coordinators were asked from Asked on, and the ledger ends at At. Final is set at the end of a run.
	Asked, At trace.Time
	Final     bool
	// Logs lacks a partition with no leader that answers. Coordinated and Offsets lack what has no answer to rely on.
	Logs        map[scenario.Partition]*Log
	Coordinated map[string]history.Transaction
	Offsets     map[string]map[scenario.Partition]int64
	// Unrecorded is set if clients that the ledger lacks may have acted.
	Unrecorded bool
	// Static is the cluster's static settings.
	Static scenario.Config
}

// Match joins each log with the sends to it.
func (s *Sight) Match() {
	for p, sends := range s.SendsByPartition() {
		if log := s.Logs[p]; log != nil {
			log.Match(sends)
		}
	}
}

// SendsByPartition returns the sends to each partition, in order.
func (l *Ledger) SendsByPartition() map[scenario.Partition][]*Send {
	all := map[scenario.Partition][]*Send{}
	for _, send := range l.Sends {
		all[send.Partition] = append(all[send.Partition], send)
	}
	return all
}

// GroupLog returns the log of a group's coordinator, as what something rests on from one time to another.
func (s *Sight) GroupLog(group string, from, to trace.Time) trace.Basis {
	log := scenario.CoordinatorOf(scenario.InternalTopic(scenario.OffsetsTopic, s.Static), group)
	return trace.Basis{Partition: log, Interval: trace.Interval{From: from, To: to}}
}

// TransactionLog returns the log of a transactional id's coordinator, as what something has rested on since some time.
func (s *Sight) TransactionLog(id string, from trace.Time) trace.Basis {
	return s.Since(scenario.CoordinatorOf(scenario.InternalTopic(scenario.TransactionsTopic, s.Static), id), from)
}

// Since returns a partition's log, as what something has rested on since some time.
func (s *Sight) Since(p scenario.Partition, from trace.Time) trace.Basis {
	return trace.Basis{Partition: p, Interval: trace.Interval{From: from, To: s.At}}
}

// Partitions returns the keys of a map, in order.
func Partitions[T any](byPartition map[scenario.Partition]T) []scenario.Partition {
	return slices.SortedFunc(maps.Keys(byPartition), trace.ComparePartitions)
}

// Flaw is something of one client's that breaks a guarantee of transactions or groups.
type Flaw struct {
	trace.Run
	Client *Client
	// Step is the scripted step that made the write or the commit, and Group the group concerned. Each may be zero.
	Step  int
	Group string
	// Detail says what is particular to it, or is empty.
	Detail string
	// ResetLatest is as in history.Positioned.
	ResetLatest bool
}

// Count adds one thing to a tally, which may be nil. Why says why it was not judged, if it was not.
func Count(tally *trace.Checked, why string) *trace.Checked {
	tally = cmp.Or(tally, &trace.Checked{})
	tally.Of++
	if why != "" {
		tally.Unjudged, tally.Why = tally.Unjudged+1, Note(tally.Why, why)
	}
	return tally
}
