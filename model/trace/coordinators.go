package trace

import (
	"slices"

	"highwater/model/scenario"
)

// Marker is how a transaction ended in one partition.
type Marker string

// The markers.
const (
	CommitMarker Marker = "commit"
	AbortMarker  Marker = "abort"
)

// Call is the rest of the outcome of a scripted producer's or consumer's requests.
type Call struct {
	// API is the request that gave the result: the step's last, or the one that failed.
	API scenario.API `json:"api"`
	// Sent is unset if there was no broker to send a step's write to.
	Sent bool `json:"sent,omitempty"`
	// Trap is the number of the `drop` or `hold` step that caught that request or its response; 0 if none did.
	Trap int `json:"trap,omitempty"`
	// Released is, in the answer to a released request, the number of the step that sent it.
	Released int `json:"released,omitempty"`
	// Producer, as in Span, and Epoch are what an `ok` gave the producer: that of InitProducerId, or of EndTxn under protocol 2.
	Producer int   `json:"producer,omitempty"`
	Epoch    int16 `json:"epoch,omitempty"`
	// Protocol is the one that a `producer` step has chosen.
	Protocol int `json:"protocol,omitempty"`
	// Readings has each partition that a consume step has read, in order. Values is what it got from all of them, loads aside.
	Readings []Reading `json:"readings,omitempty"`
	Values   *Read     `json:"values,omitempty"`
}

// Reading is what a consume step did in one partition. If the step commits, To is what it asks for.
type Reading struct {
	scenario.Partition
	// Found is the committed offset that it was told, or scenario.NoOffset.
	Found int64 `json:"found"`
	// It read the offsets from From up to To. From differs from Found after a reset.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Records counts what it got there. Markers are no records, nor are aborted ones to a read_committed consumer.
	Records int64 `json:"records"`
}

// TransactionState is a state of a transactional id, by Kafka's own name.
type TransactionState string

// The states.
const (
	Empty          TransactionState = "Empty"
	Ongoing        TransactionState = "Ongoing"
	PrepareCommit  TransactionState = "PrepareCommit"
	PrepareAbort   TransactionState = "PrepareAbort"
	CompleteCommit TransactionState = "CompleteCommit"
	CompleteAbort  TransactionState = "CompleteAbort"
)

// Prepared reports whether the transaction is decided, and the coordinator has yet to finish it.
func (s TransactionState) Prepared() bool { return s == PrepareCommit || s == PrepareAbort }

// TransactionProbe is a coordinator's word on a transactional id.
type TransactionProbe struct {
	ID string `json:"id"`
	// Result is ok, TRANSACTIONAL_ID_NOT_FOUND, or no_leader if no coordinator answers. The rest goes with ok.
	Result scenario.Result  `json:"result"`
	State  TransactionState `json:"state,omitempty"`
	// Producer is as in Span, so it is 0 for a producer id that no step has been told.
	Producer int   `json:"producer,omitempty"`
	Epoch    int16 `json:"epoch,omitempty"`
	// Partitions are sorted. Once the transaction is decided, they are those whose markers are outstanding.
	Partitions []scenario.Partition `json:"partitions,omitempty"`
}

// GroupProbe is a coordinator's word on a group.
type GroupProbe struct {
	Name string `json:"name"`
	// Result is ok, or no_leader if no coordinator answers.
	Result scenario.Result `json:"result"`
	// Offsets are sorted, and leave out the partitions with no commit.
	Offsets []GroupOffset `json:"offsets,omitempty"`
	// Wire is what the relay has shown of its members, scripted ones aside. It is set only where the step expects the group, and it has had any.
	Wire *GroupFigures `json:"wire,omitempty"`
}

// GroupFigures counts what a group's members have done so far.
type GroupFigures struct {
	Redelivered int64 `json:"redelivered"`
	Skipped     int64 `json:"skipped"`
	// Rebalances counts the times that partitions were handed out anew, after the first.
	Rebalances int64 `json:"rebalances"`
	// Unsure says why the first two are not known.
	Unsure string `json:"unsure,omitempty"`
}

// GroupOffset is a group's committed offset in one partition.
type GroupOffset struct {
	scenario.Partition
	Offset int64 `json:"offset"`
}

// Offset returns the committed offset in a partition, or scenario.NoOffset.
func (g GroupProbe) Offset(p scenario.Partition) int64 {
	if i, found := slices.BinarySearchFunc(g.Offsets, p, func(o GroupOffset, p scenario.Partition) int { return ComparePartitions(o.Partition, p) }); found {
		return g.Offsets[i].Offset
	}
	return scenario.NoOffset
}

// Outcomes returns, for each span of a log, the marker that has ended its transaction. It is empty for a
// write whose transaction is still open, and for a span that is no scripted producer's write.
func Outcomes(log []Span) []Marker {
	outcomes, next := make([]Marker, len(log)), map[int]Marker{}
	for i, span := range slices.Backward(log) {
		if span.Marker != "" {
			next[span.Producer] = span.Marker
		} else if span.Producer != 0 {
			outcomes[i] = next[span.Producer]
		}
	}
	return outcomes
}
