// Package groups holds what consumers fetched, committed and were assigned against the logs and the coordinators.
// It serves scripted consumers, loads and clients, in a run and in a prediction alike.
package groups

import (
	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Findings is what the consumers break, and their figures.
type Findings struct {
	Flaws   []ledger.Flaw
	Readers map[*ledger.Client]*Reading
	// Tallies counts each group's partitions, under the client that last committed there.
	Tallies map[*ledger.Client]*trace.Checked
	// Groups has each one that was seen to read or to rebalance. Recorded are those with a member that is not scripted.
	Groups   map[string]*trace.GroupFigures
	Recorded map[string]bool

	sight      *ledger.Sight
	partitions map[scenario.Partition]*consumption
}

// Reading is the figures of one client's fetches, as in trace.Client.
type Reading struct {
	Consumed, Redelivered, Sought, Commits int64
	Unjudged, Remarks                      []string
}

// Find judges every consumer in sight.
func Find(sight *ledger.Sight) *Findings {
	f := &Findings{
		Readers: map[*ledger.Client]*Reading{}, Tallies: map[*ledger.Client]*trace.Checked{}, Groups: map[string]*trace.GroupFigures{}, Recorded: map[string]bool{},
		sight: sight,
	}
	if len(sight.Events) == 0 {
		return f
	}
	f.partitions = replayReads(sight)
	f.judgeCommits()
	for _, p := range ledger.Partitions(f.partitions) {
		f.judgeReads(f.partitions[p], sight.Logs[p])
	}
	f.judgeMembers()
	return f
}

func (f *Findings) reading(client *ledger.Client) *Reading {
	if f.Readers[client] == nil {
		f.Readers[client] = &Reading{}
	}
	return f.Readers[client]
}

func (f *Findings) group(name string) *trace.GroupFigures {
	if f.Groups[name] == nil {
		f.Groups[name] = &trace.GroupFigures{}
	}
	return f.Groups[name]
}

// Fetched counts the records at some offsets that a client has fetched. With history.AnyEpoch, they may be of any leader epoch.
func (f *Findings) Fetched(client *ledger.Client, p scenario.Partition, offsets history.Range, epoch int32) int64 {
	if f.partitions[p] == nil || f.partitions[p].readers[client] == nil {
		return 0
	}
	missing := []history.Range{offsets}
	for of, got := range f.partitions[p].readers[client].got {
		if of == epoch || of == history.AnyEpoch || epoch == history.AnyEpoch {
			missing = got.takeFrom(missing)
		}
	}
	return offsets.Len() - size(missing)
}
