package verdict

import (
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Agreement is how a step compares with the model.
type Agreement string

// How a step compares with the model.
const (
	Agrees     Agreement = "agrees"
	Diverges   Agreement = "diverges"
	Predicted  Agreement = "predicted"    // in a simulation, where there is nothing to compare
	Unmodelled Agreement = "not_modelled" // Step.Reason says why
	NotJudged  Agreement = "not_judged"   // after a divergence or a stall, or cut short
	NotRun     Agreement = "not_run"
)

// Step is one step, judged.
type Step struct {
	// Number counts from 1; the set-up is 0.
	Number int    `json:"number"`
	ID     string `json:"id,omitempty"`
	Line   int    `json:"line,omitempty"`
	// Text says what the step does, such as "kill 3".
	Text string `json:"text"`
	Note string `json:"note,omitempty"`
	trace.Interval
	Agreement Agreement `json:"agreement"`
	Reason    string    `json:"reason,omitempty"`
	// Transitions are the model's rules as they applied, in order.
	Transitions []Transition `json:"transitions,omitempty"`
	// Predicted is nil where the model has no word. Where Kafka was free, it shows the choice that
	// Kafka made, or in a simulation one of the choices.
	Predicted *Picture `json:"predicted,omitempty"`
	// Observed is nil in a simulation, and for a step that did not run.
	Observed *Picture `json:"observed,omitempty"`
	Checks   []Check  `json:"checks,omitempty"`
	// Harm is what a step of `highwater do` has brought to light. A finished Run has it in its Violations and Clients instead.
	Harm
}

// Transition is one rule of the model, applied.
type Transition struct {
	Rule string `json:"rule"`
	// Partition is zero for a rule about a node or the cluster.
	Partition scenario.Partition `json:"partition,omitzero"`
	Sentence  string             `json:"sentence"`
}

// CheckStatus is how one expected key came out.
type CheckStatus string

// How a check comes out.
const (
	Held      CheckStatus = "held"
	Missed    CheckStatus = "missed"
	Unchecked CheckStatus = "unchecked" // a simulation cannot tell, or the run could not read it
	// Unmeasured is an expectation with nothing to measure, such as `p99` of no records. It fails the run,
	// and neither confirms nor refutes its claim.
	Unmeasured CheckStatus = "unmeasured"
	// Undecided is an expectation of a prediction that may or may not hold. Observed lists what the model allows.
	Undecided CheckStatus = "may_or_may_not"
)

// Check is one key of one expectation, over all the partitions that it covers.
type Check struct {
	Key  string `json:"key"`
	Line int    `json:"line,omitempty"`
	// Subject is the partition, node or load that Observed is about: the first that missed, or the only one.
	Subject  string `json:"subject,omitempty"`
	Expected string `json:"expected"`
	// Observed is what Kafka showed, or in a simulation what the model gives.
	Observed string      `json:"observed"`
	Status   CheckStatus `json:"status"`
	Claim    string      `json:"claim,omitempty"`
	// Fails is set if the check fails the run. A miss that refutes a claim recorded as refuted does not.
	Fails bool `json:"fails,omitempty"`
	// Of is the expectation as it is written, or nil for one that every step implies. It is not stored.
	Of *scenario.Expectation `json:"-"`
	// Result is set if Observed is this result followed by Kafka's own words. It is not stored.
	Result scenario.Result `json:"-"`
}

// Process is the state of a node's process.
type Process string

// The states of a process.
const (
	Up       Process = "up"
	Starting Process = "starting"
	Stopping Process = "stopping"
	Paused   Process = "paused"
	Down     Process = "down"
)

// Picture is the cluster at the end of a step.
type Picture struct {
	Nodes      []NodePicture      `json:"nodes"`
	Faults     trace.LinkFaults   `json:"faults,omitempty"`
	Partitions []PartitionPicture `json:"partitions,omitempty"`
	// Transactions and Groups are what the coordinators hold, as far as they were asked or are predicted.
	Transactions []trace.TransactionProbe `json:"transactions,omitempty"`
	Groups       []trace.GroupProbe       `json:"groups,omitempty"`
	// Results are the distinct outcomes of the step's requests.
	Results []scenario.Result `json:"results,omitempty"`
}

// NodePicture is one node.
type NodePicture struct {
	trace.Node
	Process Process `json:"process"`
	Fenced  bool    `json:"fenced,omitempty"`
	// FailedDisks lists the disks that have failed and not been replaced, by number. A prediction has none.
	FailedDisks []int `json:"failed_disks,omitempty"`
	// Active marks the controller that was last seen to lead the quorum, while it runs. A prediction has none.
	Active bool `json:"active,omitempty"`
	// Observer marks a controller that is no voter, and Stale one that still answers as the quorum's leader although another is active.
	Observer bool `json:"observer,omitempty"`
	Stale    bool `json:"stale,omitempty"`
}

// PartitionPicture is one partition.
type PartitionPicture struct {
	scenario.Partition
	trace.PartitionState
	// MinISR is the topic's effective min.insync.replicas, before any cap.
	MinISR int `json:"min_isr"`
	// HW is the leader's. It is nil with no leader that answers, where it was not probed,
	// and in a prediction where the model does not know it exactly.
	HW *int64 `json:"hw,omitempty"`
	// LSO is the leader's last stable offset. It is nil where HW is, and in traces from before it was recorded.
	LSO *int64 `json:"lso,omitempty"`
	// Logs is nil where the replicas were not probed, and in a prediction under load.
	Logs []ReplicaPicture `json:"logs,omitempty"`
	// Result is the outcome of the step's request for this partition.
	Result scenario.Result `json:"result,omitempty"`
	// Choices counts the states that a simulation allows, where there are several.
	Choices int `json:"choices,omitempty"`
	// Alternatives are the states besides the one shown, or the first few of them.
	Alternatives []Alternative `json:"alternatives,omitempty"`
}

// Alternative is another state that a simulation allows a partition.
type Alternative struct {
	trace.PartitionState
	Result scenario.Result `json:"result,omitempty"`
}

// ReplicaPicture is one replica's log. Scenario.Steps gives the values of a scripted span.
type ReplicaPicture struct {
	Node scenario.NodeID `json:"node"`
	LEO  int64           `json:"leo"`
	Log  []trace.Span    `json:"log,omitempty"`
	// Start is the offset below which its broker says that records are deleted.
	Start int64 `json:"start,omitempty"`
	// StaleLeader marks a broker that still acts as the leader although the controller has chosen another, or none.
	StaleLeader bool `json:"stale_leader,omitempty"`
}
