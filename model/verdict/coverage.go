package verdict

import (
	"cmp"

	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// Checker names a part of the judge.
type Checker string

// The checkers.
const (
	ReplicationChecker  Checker = "replication"  // holds each step against the model, and counts steps
	RecordsChecker      Checker = "records"      // holds what was written against the guarantees, and counts records
	TransactionsChecker Checker = "transactions" // holds transactions against their guarantees, and counts them
	GroupsChecker       Checker = "groups"       // holds commits and assignments against their guarantees, and counts a group's partitions
	ReplicasChecker     Checker = "replicas"     // holds in-sync replicas against each other, and counts partitions
	DrillChecker        Checker = "drill"        // holds a drill to its faults having met traffic, and counts faults
	InputsChecker       Checker = "inputs"       // holds the outputs of each input against the calm start, and counts inputs
	PageChecker         Checker = "page"         // holds a rehearsal to having run all of its page, and counts commands
)

// Unit is what the checker's coverage counts.
func (c Checker) Unit() string {
	units := map[Checker]string{
		ReplicationChecker: "step", RecordsChecker: "record", TransactionsChecker: "transaction", GroupsChecker: "partition",
		ReplicasChecker: "partition", DrillChecker: "fault", InputsChecker: "input", PageChecker: "command",
	}
	return cmp.Or(units[c], "item")
}

// Coverage says how much of what it applies to a checker has judged.
type Coverage struct {
	Checker Checker `json:"checker"`
	Judged  int64   `json:"judged"`
	Of      int64   `json:"of"`
	Gaps    []Gap   `json:"gaps"`
}

// Gap is something that a checker did not judge.
type Gap struct {
	// Step is the first step of the gap, and Through the last.
	Step    int `json:"step"`
	Through int `json:"through"`
	// Partition is zero for a gap that concerns the whole cluster.
	Partition scenario.Partition `json:"partition,omitzero"`
	Reason    string             `json:"reason"`
}

// Violation is records for which a guarantee was broken. One that is neither permitted nor expected fails the run.
type Violation struct {
	Guarantee scenario.Guarantee `json:"guarantee"`
	// Permitted is set if the configuration and the faults allow it.
	Permitted bool `json:"permitted"`
	// Why says what permits it, or what was promised.
	Why string `json:"why"`
	// Expected is set if a `violates` expectation that held covers it.
	Expected bool `json:"expected,omitempty"`

	// Step is where it first showed, and Writer the load, the client or the step that wrote the records.
	Step      int                `json:"step"`
	Partition scenario.Partition `json:"partition,omitzero"`
	Writer    string             `json:"writer"`
	Records   int64              `json:"records"`
	// Offsets holds all of the records, and may hold others between them. It is zero where they are not known, as with acks=0.
	// For a commit, it begins at the committed offset.
	Offsets history.Range `json:"offsets,omitzero"`
	// Written is the scripted step that wrote the first of them, and Caused the earlier step that the violation goes back to:
	// that of an election, or else the one in which the first write of them ended. Either may be 0.
	Written int `json:"written,omitempty"`
	Caused  int `json:"caused,omitempty"`
	// InAudit is set for a scripted write's that only the closing audit has shown, so that no `violates` can have seen it.
	InAudit bool `json:"in_audit,omitempty"`
	// OfClient is set if Writer is an app or an outside client.
	OfClient bool `json:"of_client,omitempty"`
}

// Incomplete reports whether a run passed although something in it was not judged.
func (r *Run) Incomplete() bool { return r.Outcome == Passed && !r.Complete }

// Unit is what Records counts.
func (v Violation) Unit() string {
	return cmp.Or(map[scenario.Guarantee]string{scenario.CommitStays: "commit", scenario.OneOwner: "partition"}[v.Guarantee], "record")
}

// Cover widens Offsets to hold some records, unless their offset is history.NoOffset.
func (v *Violation) Cover(offset, records int64) {
	switch {
	case offset == history.NoOffset:
	case v.Offsets.Len() == 0:
		v.Offsets = history.Range{From: offset, To: offset + records}
	default:
		v.Offsets = history.Range{From: min(v.Offsets.From, offset), To: max(v.Offsets.To, offset+records)}
	}
}

// Blame notes a step as the cause, if it is the earliest so far.
func (v *Violation) Blame(step int) {
	if step > 0 && step < cmp.Or(v.Caused, v.Step) {
		v.Caused = step
	}
}
