package trace

import (
	"time"

	"highwater/model/scenario"
)

// Audit is the fate of every record written, at the end of the run. From revision 4 a trace has only its time, its look
// and its traps, and the judge works the rest out from the history.
type Audit struct {
	At Time `json:"at"`
	// Look counts the history's looks from 1. It is 0 if nothing was written.
	Look int `json:"look,omitempty"`
	// Writes has one entry for each scripted request.
	Writes []Write `json:"writes,omitempty"`
	Loads  []Load  `json:"loads,omitempty"`
	// Clients has every app, and each outside client that wrote, read or could not be understood.
	Clients []Client `json:"clients,omitempty"`
	Traps   []Trap   `json:"traps,omitempty"`
	// Replicas is nil before revision 3, and if nothing was written.
	Replicas *Comparison `json:"replicas,omitempty"`
}

// Fate is where a record ended up.
type Fate string

// The fates of a record.
const (
	Readable    Fate = "readable"    // in the leader's log, below the high watermark
	Hidden      Fate = "hidden"      // in the leader's log, at or above the high watermark
	Unavailable Fate = "unavailable" // the partition has no leader that answers
	Lost        Fate = "lost"        // acknowledged or sent, and not in the leader's log
	Removed     Fate = "removed"     // acknowledged, and since taken by retention, compaction or a deletion
	Absent      Fate = "absent"      // never acknowledged, and not in the leader's log
)

// Write is the fate of the batch that one produce step sent to one partition.
type Write struct {
	Step int `json:"step"`
	scenario.Partition
	Result  scenario.Result `json:"result"`
	Records int64           `json:"records"`
	Fate    Fate            `json:"fate"`
	// Copies is how many times the leader's log holds the batch.
	Copies int `json:"copies"`
	// Reordered is set if a batch that was sent later comes before it.
	Reordered bool `json:"reordered,omitempty"`
	// RefusedButPresent is set if the broker's error proves that it was not appended, yet it is there.
	RefusedButPresent bool `json:"refused_but_present,omitempty"`
}

// Tally counts the records of a load by outcome and by fate.
type Tally struct {
	// Every record that has an outcome is one of these four. Acknowledged includes `sent`, and in a transaction means committed.
	Acknowledged int64 `json:"acknowledged"`
	Refused      int64 `json:"refused"`
	Unknown      int64 `json:"unknown"`
	// Aborted counts the records of transactions that their producer never asked to commit.
	Aborted int64 `json:"aborted,omitempty"`

	Readable    int64 `json:"readable"`
	Hidden      int64 `json:"hidden"`
	Unavailable int64 `json:"unavailable"`
	Lost        int64 `json:"lost"`
	// Removed counts acknowledged records that retention, compaction or a deletion has taken. They are not lost.
	Removed int64 `json:"removed,omitempty"`

	// Duplicated counts the copies beyond the first.
	Duplicated        int64 `json:"duplicated"`
	Reordered         int64 `json:"reordered"`
	RefusedButPresent int64 `json:"refused_but_present"`
}

// Load is what a load did, from its start until its end or the moment of asking.
type Load struct {
	Name string `json:"name"`
	Interval
	// Results counts records by their last attempt's outcome.
	Results map[scenario.Result]int64 `json:"results"`
	Tally
	// Retries counts the requests that were sent again.
	Retries int64 `json:"retries,omitempty"`
	// Losses says, for each partition that lost records, when the first and the last were acknowledged.
	Losses []Loss `json:"losses,omitempty"`
	// Runs are the records that are lost, duplicated, reordered, vanished or unread. Those of a kind add up to its count.
	Runs []Run `json:"runs,omitempty"`
	// Outages are the longest stretches, up to 100, in which a partition was written to and acknowledged nothing.
	Outages []Outage `json:"outages,omitempty"`
	// Outage is the longest of them.
	Outage time.Duration `json:"outage"`
	// P50, P99 and Max are the latencies of acknowledged records.
	P50 time.Duration `json:"p50"`
	P99 time.Duration `json:"p99"`
	Max time.Duration `json:"max"`
	// Throughput is in acknowledged records a second.
	Throughput float64 `json:"throughput"`
	// Series has at most 600 equal slices of the load's time. Only the closing audit fills it.
	Series []Slice `json:"series,omitempty"`
	// Transactions and Groups are nil unless the relay has seen it use any. Flaws are the runs that break their guarantees.
	Transactions *TransactionTally `json:"transactions,omitempty"`
	Groups       *Checked          `json:"groups,omitempty"`
	Flaws        []Run             `json:"flaws,omitempty"`
	// Unjudged lists what else it did that the audit cannot vouch for.
	Unjudged []string `json:"unjudged,omitempty"`
	// Untapped is set, before revision 4, if it ran transactions too fast for their requests to be recorded.
	Untapped bool `json:"untapped,omitempty"`
	// Group is nil for a load without a consumer group.
	Group *Group `json:"group,omitempty"`
}

// Loss is the acknowledged records of a load that one partition no longer has.
type Loss struct {
	scenario.Partition
	Records int64 `json:"records"`
	Interval
}

// RunKind is what is wrong with a Run.
type RunKind string

// The kinds of run.
const (
	LostRun       RunKind = "lost"
	DuplicatedRun RunKind = "duplicated"
	ReorderedRun  RunKind = "reordered"
	VanishedRun   RunKind = "vanished"
	UnreadRun     RunKind = "unread"
	SkippedRun    RunKind = "skipped"
	AbandonedRun  RunKind = "abandoned"
)

// The kinds of flaw, besides SkippedRun.
const (
	UnaskedRun    RunKind = "unasked"     // committed, although the producer never asked for that
	RolledBackRun RunKind = "rolled_back" // aborted, although the producer was told of a commit
	TornRun       RunKind = "torn"        // aborted, while other records of the transaction are committed
	HangingRun    RunKind = "hanging"     // in an open transaction that the coordinator does not know
	DirtyRun      RunKind = "dirty"       // given to a read_committed consumer as committed, although they were not
	GoneCommitRun RunKind = "gone_commit" // an acknowledged commit, of Offset, that the group no longer has
	SharedRun     RunKind = "shared"      // a partition that two members of a group were told to own at once
	StaleRun      RunKind = "stale"       // a commit that was taken from a generation which had ended
	UnfilteredRun RunKind = "unfiltered"  // aborted, and fetched as committed by a library that does not drop such records
	UncopiedRun   RunKind = "uncopied"    // taken by a committed transaction of a load's copy, and not in its output
	RecopiedRun   RunKind = "recopied"    // in that output more than once
	UnrefusedRun  RunKind = "unrefused"   // refused, and stored all the same
)

// Checked counts what the audit of the wire has held against some guarantees.
type Checked struct {
	Of int64 `json:"of"`
	// Unjudged counts those that it could not, and Why lists the reasons. Each goes on from the client's name.
	Unjudged int64    `json:"unjudged,omitempty"`
	Why      []string `json:"why,omitempty"`
}

// TransactionTally counts the transactions of a load or a client.
type TransactionTally struct {
	Checked
	// Committed are those that it was told had committed, and Aborted those that it never asked to. The rest are in doubt.
	Committed int64 `json:"committed"`
	Aborted   int64 `json:"aborted"`
	// Protocol is the oldest that it has ended one with; 0 if it has ended none.
	Protocol int `json:"protocol,omitempty"`
}

// Run is consecutive records of a load or a client, in one partition, that share a fault.
type Run struct {
	Kind RunKind `json:"kind"`
	scenario.Partition
	Records int64 `json:"records"`
	// Offset is the first record's: as acknowledged if it is lost, as read if it has vanished, and otherwise as stored.
	// It is -1 where it is not known, as with acks=0.
	Offset int64 `json:"offset"`
	// Interval holds every attempt to send them, from the first one's start to the last one's outcome.
	// For records that a client fetched or skipped, it holds the fetches or the commit.
	Interval
	// Sent says how they were written. It is nil for records that were read, and before revision 4 for a load's.
	Sent *Sending `json:"sent,omitempty"`
	// RestsOn are the logs whose loss of committed records can cause a flaw, from revision 4.
	RestsOn []Basis `json:"rests_on,omitempty"`
}

// Basis is a log that a guarantee rests on, and for which time.
type Basis struct {
	scenario.Partition
	Interval
}

// Outage is a stretch in which a partition acknowledged none of a load's writes.
type Outage struct {
	scenario.Partition
	Interval
	// Failed is set if a write failed in it, and not if there was only silence.
	Failed bool `json:"failed,omitempty"`
}

// Slice is the records of a load whose outcome came in one stretch of time.
type Slice struct {
	At           Time          `json:"at"`
	Acknowledged int64         `json:"acknowledged,omitempty"`
	Refused      int64         `json:"refused,omitempty"`
	Unknown      int64         `json:"unknown,omitempty"`
	MaxLatency   time.Duration `json:"max_latency,omitempty"`
}

// Group is what a load's consumer group read.
type Group struct {
	Name string `json:"name"`
	// Consumed counts distinct records, and Redelivered the deliveries beyond the first.
	Consumed    int64 `json:"consumed"`
	Redelivered int64 `json:"redelivered"`
	// Vanished counts records that the group read and the leader's log no longer has.
	Vanished int64 `json:"vanished"`
	// Unread counts readable records that the group had not got when it stopped.
	Unread int64 `json:"unread"`
	// Error is Kafka's reason why the group could not join. It is empty if it has.
	Error string `json:"error,omitempty"`
	// Copy is nil unless the group copies what it reads. It has then consumed only what it copied in a committed transaction.
	Copy *Copy `json:"copy,omitempty"`
}

// Copy is the committed output of a load's group, held against its input.
type Copy struct {
	Topic string `json:"topic"`
	// Copied counts the inputs that are in the output, and Duplicated their further copies.
	Copied     int64 `json:"copied"`
	Duplicated int64 `json:"duplicated"`
	// Lost counts the inputs that are not, although a committed transaction took them or a later one.
	Lost int64 `json:"lost"`
	// Unavailable counts those that cannot be judged, because a log has no leader or has lost its start.
	Unavailable int64 `json:"unavailable,omitempty"`
}
