// Package expect checks a scenario's expectations against facts, whether a
// run observed them or the model predicts them.
package expect

import (
	"math"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// NodeID is a broker's or a controller's node.id.
type NodeID = scenario.NodeID

// Facts is the cluster at one moment.
type Facts struct {
	Scene   trace.Scene
	Timers  scenario.Timers
	Profile scenario.Profile
	Fenced  []NodeID
	// Exited are the nodes that are down because they ended by themselves, and Crashes those ends within this step.
	Exited  []NodeID
	Crashes []trace.Crash
	// Violated are the guarantees broken so far without permission; nil if that is not known.
	// Unaudited says why some records cannot be looked for just now, so that more may be broken.
	Violated  *[]scenario.Guarantee
	Unaudited string
	// Active are the controllers that act as the leader, or nil if that is not known. Voters is nil if none has named them.
	Active *[]NodeID
	Voters []NodeID
	// Health is nil if it is not known whether the cluster does a client's work.
	Health *trace.Health
	// Partitions are sorted.
	Partitions []Partition
	// Replies are the outcomes of the step's requests. An empty result is not known.
	Replies []trace.Reply
	// Configs, Logs, Loads and Groups hold what is known of the things that the step expects.
	Configs []trace.ConfigProbe
	Logs    []trace.LogProbe
	Loads   []trace.Load
	Groups  []Group
	// Clients is nil unless a run has audited them. AppEnds are the ends of apps within this step.
	Clients *[]trace.Client
	AppEnds []trace.AppEnd
	// Inputs is nil unless a run has followed them.
	Inputs *verdict.Inputs
	// BetweenProbes is set if only the metadata is known, so that the keys which need a probe are left as they are.
	BetweenProbes bool
	// History is every change so far, in order.
	History []Change
}

// Partition is one partition at one moment. What is nil or missing is not known.
type Partition struct {
	ID scenario.Partition
	trace.PartitionState
	// Silent is set if no leader answers.
	Silent         bool
	HW, LSO, Start *scenario.Range
	LEO            map[NodeID]int64
	// Reads lists what a consumer may read: one thing in a run, and one for each possible high watermark in a prediction.
	Reads []trace.Read
	// Committed is the same for a read_committed consumer.
	Committed []trace.Read
	// Latest is a consumer's last value for each key.
	Latest map[string]string
	Lost   *trace.Read
	// Untracked says why records may be lost that Lost cannot list.
	Untracked string
}

// Change is a new state of a partition, or with a zero Partition a new set of fenced brokers.
type Change struct {
	Step      int
	Partition scenario.Partition
	State     trace.PartitionState
	Fenced    []NodeID
}

// listedValues is how many values are kept beyond what any expectation lists.
const listedValues = 1000

// Values returns the values that some produce steps wrote, in order. It lists as many as the longest expectation needs.
func Values(s *scenario.Scenario, steps []int) trace.Read {
	excerpts := make([]kafka.Excerpt, len(steps))
	for i, step := range steps {
		excerpts[i] = kafka.Excerpt{Step: step, To: math.MaxInt32}
	}
	return Excerpts(s, excerpts)
}

// Excerpts is Values for parts of writes.
func Excerpts(s *scenario.Scenario, excerpts []kafka.Excerpt) trace.Read {
	limit, raised := listedValues, false
	read := trace.Read{Values: []string{}}
	for _, excerpt := range excerpts {
		write := s.Write(excerpt.Step)
		first, count := int(excerpt.From), min(write.Records(), int(excerpt.To))-int(excerpt.From)
		if !raised && len(read.Values)+count > limit {
			limit, raised = max(limit, longestList(s)), true
		}
		listed := min(count, limit-len(read.Values))
		for i := range listed {
			read.Values = append(read.Values, write.Value(first+i))
		}
		read.More += int64(count - listed)
	}
	return read
}

// Latest returns the last value of each key among some parts of writes.
func Latest(s *scenario.Scenario, excerpts []kafka.Excerpt) map[string]string {
	latest := map[string]string{}
	for _, excerpt := range excerpts {
		if write := s.Write(excerpt.Step); write.Tombstone {
			delete(latest, write.Key)
		} else if write.Key != "" {
			latest[write.Key] = write.Value(min(write.Records(), int(excerpt.To)) - 1)
		}
	}
	return latest
}

func longestList(s *scenario.Scenario) (longest int) {
	for _, step := range s.Steps {
		for _, e := range step.Expect {
			longest = max(longest, len(e.Readable), len(e.Lost), len(e.Committed), len(e.Consumed))
		}
	}
	return longest
}
