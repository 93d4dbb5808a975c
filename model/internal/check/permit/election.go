package permit

import (
	"fmt"
	"math"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Never is after the end of any run.
const Never = trace.Time(math.MaxInt64)

// Election is a change of leader, which is the only way in which Kafka may drop a record that it has appended.
type Election struct {
	Step   int
	Leader trace.NodeID
	Former Departure
	// Since is the time of the last look at the partition before it. Until is when every former leader was seen to have
	// stepped down. Till then they may have acknowledged records.
	Since, At, Until trace.Time
	// Unsafe says why the new leader may lack committed records. It is empty for a clean election.
	Unsafe string
	// Intact is the offset below which the new leader is known to have had the former one's log.
	Intact int64
	// Returned is set if the former leader has come back with its whole log.
	Returned bool
	// Cut is the offset from which the log may differ from the former leader's. It is 0 until a probe has shown it.
	// It is exact if that probe showed this leader's log, and not a later one's.
	Cut      int64
	CutExact bool

	epoch int32
}

// Departure is a broker that has lost a partition's leadership, and a clause that says how things stood with it.
type Departure struct {
	Node trace.NodeID
	When string
}

// LeaderAt returns the broker that had last been elected by some time. It is scenario.NoLeader if there has been no election.
func LeaderAt(elections []Election, at trace.Time) trace.NodeID {
	for _, e := range slices.Backward(elections) {
		if e.At <= at {
			return e.Leader
		}
	}
	if len(elections) > 0 {
		return elections[0].Former.Node
	}
	return scenario.NoLeader
}

// Whole is what is kept of a log that has lost nothing.
const Whole = math.MaxInt64

// Candidate is a replica as it is elected.
type Candidate struct {
	Node trace.NodeID
	// Unclean is set if it was in neither the ISR nor the ELR.
	Unclean bool
	// Wiped lists the replicas that have lost their disks and not copied the log since.
	Wiped []trace.NodeID
	// Kept is the offset from which a power cut has taken its log, or Whole.
	Kept int64
}

// Unsafety says why the candidate may lack committed records, or is empty.
func (c Candidate) Unsafety() string {
	how := ""
	if c.Unclean {
		how = " uncleanly"
	}
	wiped := slices.Compact(slices.Sorted(slices.Values(c.Wiped)))
	switch {
	case slices.Contains(wiped, c.Node) && len(wiped) > 1:
		return fmt.Sprintf("the disks of brokers %s were wiped, and broker %d was then elected%s", trace.List(wiped), c.Node, how)
	case slices.Contains(wiped, c.Node):
		return fmt.Sprintf("broker %d was elected%s after its disk was wiped", c.Node, how)
	case c.Kept != Whole:
		return fmt.Sprintf("broker %d was elected%s after a power cut had taken its log from offset %d on", c.Node, how, c.Kept)
	case c.Unclean:
		return fmt.Sprintf("broker %d was elected uncleanly", c.Node)
	}
	return ""
}
