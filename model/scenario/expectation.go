package scenario

import "regexp"

// Result is the outcome of a request: one of the constants, or a Kafka error's name.
type Result string

// The outcomes that are not Kafka errors.
const (
	ResultOK       Result = "ok"
	ResultSent     Result = "sent"      // acks=0
	ResultNoReply  Result = "no_reply"  // the connection failed, or nothing came back
	ResultNoLeader Result = "no_leader" // there was no leader to send to
	ResultNoOffset Result = "no_offset" // a consumer with `reset: none` found no committed offset
)

// The outcomes of starting or stopping a node, besides ResultOK.
const (
	ResultExited    Result = "exited"     // the process ended by itself
	ResultNotJoined Result = "not_joined" // the process runs, but did not join the cluster
	ResultUnsafe    Result = "unsafe"     // a careful roll did not stop it
	ResultKilled    Result = "killed"     // it had not stopped when the step's grace was over
)

// ResultStalled is the outcome of a wait for work that the apps never did.
const ResultStalled Result = "stalled"

// Expectation is one map under `expect`. A nil field is not expected; an empty,
// non-nil slice expects the empty set.
type Expectation struct {
	Position
	// Selection is already inherited from the step.
	Selection
	When  Condition
	Claim string

	Result []Result // any of them
	// Leader is any of these nodes; NoLeader stands for `none`.
	// Here and in the sets below, a target is a node, a rack or an alias.
	Leader                     Targets
	ISR, ELR, Adding, Removing Targets
	Replicas                   Targets // in order
	ISRSize, Racks, HW         *Range
	LEO                        map[NodeID]Range
	Readable, Lost             []string
	Fenced                     Targets
	// Committed is Readable for a read_committed consumer, and Consumed what the step itself has read.
	Committed, Consumed []string
	LSO                 *Range
	Group               *GroupExpectation
	// LogStart is the leader's. Latest is a consumer's last value for each key, where a deleted key is absent.
	LogStart *Range
	Latest   map[string]string
	// Drained are brokers that hold no replica.
	Drained Targets
	// Active are the controllers that act as the quorum's leader. It may also hold TargetActiveController.
	Active, Voters Targets
	// Healthy is whether all partitions and the quorum are whole, and the cluster does a client's work.
	Healthy *bool
	// Exited are the nodes that are down because they ended by themselves.
	Exited Targets
	// Violates are the guarantees that have been broken so far without permission.
	Violates []Guarantee

	// Config is read from Node if that is set, and otherwise from the selected topics.
	Config Config
	Node   Targets

	Log *LogExpectation
	// Load names a load, and Client an app or an outside client. At most one is set.
	Load, Client *LoadExpectation
	// Fed counts the inputs up to the latest drain. Missing are those of them that gave too few outputs, and Repeated too many.
	Fed, Missing, Repeated *Range

	// For is how long the other keys must stay true; zero for not at all.
	For Duration
	// Seen is how many times the other keys became true; `true` is at least once.
	Seen *Range
	// Since is the id of the step from whose start Seen and Log count; empty for this step.
	Since string
}

// Range is the numbers from Min to Max, both included. An open end is math.MinInt64 or math.MaxInt64.
type Range struct{ Min, Max int64 }

// Exactly returns the range that holds only n.
func Exactly(n int64) *Range { return &Range{n, n} }

// Contains reports whether n is in the range.
func (r Range) Contains(n int64) bool { return r.Min <= n && n <= r.Max }

// LogExpectation counts lines in the logs of nodes.
type LogExpectation struct {
	// Nodes may be any target, resolved as the step starts.
	Nodes   Targets
	Matches *regexp.Regexp
	Count   Range
}

// LoadExpectation tests the figures of a load or a client so far.
type LoadExpectation struct {
	Name string
	// Results counts outcomes; any other outcome must not have occurred.
	Results map[Result]Range
	// Figures are in the file's order.
	Figures []FigureBounds
}

// GroupExpectation tests the figures of a consumer group so far. A nil figure is not expected.
type GroupExpectation struct {
	Name string
	// Offset holds in each selected partition, and Lag for all of them together. The others are the whole group's.
	Offset, Lag, Redelivered, Skipped, Rebalances *Range
}

// NoOffset stands for the offset of a group that has committed none.
const NoOffset = -1

// Figure is one measure of a load or a client.
type Figure string

// The figures of a load. Outage, P50 and P99 are durations; Throughput is in records a second.
const (
	FigureLost       Figure = "lost"
	FigureDuplicated Figure = "duplicated"
	FigureReordered  Figure = "reordered"
	FigureOutage     Figure = "outage"
	FigureP50        Figure = "p50"
	FigureP99        Figure = "p99"
	FigureThroughput Figure = "throughput"

	FigureAcknowledged Figure = "acknowledged"
)

// The figures that only a client has.
const (
	FigureSkipped     Figure = "skipped"
	FigureRedelivered Figure = "redelivered"
	FigureAbandoned   Figure = "abandoned"
)

// The figures of the inputs.
const (
	FigureMissing  Figure = "missing"
	FigureRepeated Figure = "repeated"
)

// IsDuration reports whether the figure is a time.
func (f Figure) IsDuration() bool { return f == FigureOutage || f == FigureP50 || f == FigureP99 }

// FigureBounds holds a figure between two bounds, both included. A nil bound is open.
type FigureBounds struct {
	Figure   Figure
	Min, Max *Bound
}

// Bound is the same figure of another load if Load is set, and otherwise
// Duration or Number, whichever suits the figure.
type Bound struct {
	Load     string
	Duration Duration
	Number   int64
}

// Audits reports whether the expectation needs the figures of loads and clients. What those have lost bears on `lost` and `violates` too.
func (e Expectation) Audits() bool {
	return e.Load != nil || e.Client != nil || e.Group != nil || e.Lost != nil || e.Violates != nil || e.CountsInputs()
}

// CountsInputs reports whether the expectation is about the inputs of feeds.
func (e Expectation) CountsInputs() bool {
	return e.Fed != nil || e.Missing != nil || e.Repeated != nil
}
