// Package trace is the record of one run on real Kafka: plain facts on one
// monotonic clock, with the scenario inside. Nothing in it comes from the model.
package trace

import (
	"fmt"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// Format is the version of the trace file that this release writes.
const Format = 1

// Revision is what this release records within its Format. A checker skips what an earlier revision did not measure.
// Revision 1 has the outcomes of nodes, Step.Troubles, ReplicaAnswer.Start, the runs of a load's records, and clients.
// Revision 2 has the internal topics, the last stable offset, transactions and groups.
// Revision 3 has disks, voters and the comparison of replicas.
// Revision 4 has the history, in place of what earlier ones concluded from it.
const Revision = 4

// Time is the time since the run began. Like every duration here, it is stored in nanoseconds.
type Time = time.Duration

// NodeID is a broker's or a controller's node.id.
type NodeID = scenario.NodeID

// Trace is one attempt to play one scenario on one version of Kafka.
type Trace struct {
	Format int `json:"format"`
	// File and Scenario are the scenario's name as the user gave it, and its text.
	File     string    `json:"file"`
	Scenario string    `json:"scenario"`
	Began    time.Time `json:"began"`
	Setup    Setup     `json:"setup"`
	// Steps has the set-up at index 0, and then each step that began, at its number.
	Steps []Step `json:"steps"`
	// Audit is nil if the run did not get that far.
	Audit *Audit `json:"audit,omitempty"`
	// History is saved in a file of its own. Saved is nil if there is no such file.
	History history.History `json:"-"`
	Saved   *SavedHistory   `json:"history,omitempty"`
	// Stalls are the times at which the harness itself was not scheduled.
	Stalls []Interval `json:"stalls,omitempty"`
	Ending Ending     `json:"ending"`
	// Objection is nil unless the caller checked something of its own that did not hold.
	Objection *Objection `json:"objection,omitempty"`
	// Drill is nil unless the run was one.
	Drill *Drill `json:"drill,omitempty"`
	// Page is nil unless the run rehearsed one with a setup.
	Page *Page `json:"page,omitempty"`
	// Blocks are those of a runbook of either kind, in the order in which they were played.
	Blocks []Block `json:"blocks,omitempty"`
}

// SavedHistory ties a trace to the file of its history.
type SavedHistory struct {
	// SHA256 is that file's.
	SHA256 string `json:"sha256"`
}

// Objection is a check outside the scenario that did not hold, such as one of a runbook's shell blocks.
type Objection struct {
	Summary string `json:"summary"`
	// Undecided is set if the check could not be made, as opposed to having failed.
	Undecided bool `json:"undecided,omitempty"`
}

// Setup says what ran.
type Setup struct {
	Highwater string `json:"highwater"`
	// Revision is that of the Highwater which recorded the run.
	Revision int `json:"revision,omitempty"`
	// Kafka is the run's version. Nodes may start on another.
	Kafka scenario.Version `json:"kafka"`
	// ELRFlag is what was asked for: "on", "off", or empty for the version's default.
	ELRFlag string `json:"elr_flag,omitempty"`
	// Repeat and Attempt count from 1. A second attempt follows an inconclusive first.
	Repeat  int `json:"repeat"`
	Attempt int `json:"attempt"`
	// Earlier says why the first attempt was inconclusive.
	Earlier string `json:"earlier,omitempty"`
	Runtime string `json:"runtime,omitempty"`
	Network string `json:"network,omitempty"`
	// Source says where Kafka came from.
	Source string `json:"source,omitempty"`
	// Nodes are the nodes at the start.
	Nodes []Node `json:"nodes,omitempty"`
	// Settings is every static setting that differs from Kafka's default, addresses aside.
	Settings scenario.Config `json:"settings,omitempty"`
	// ControllerSettings are added to those on dedicated controllers.
	ControllerSettings scenario.Config `json:"controller_settings,omitempty"`
	// Warnings are what was noticed about the scenario's settings before the start.
	Warnings []string `json:"warnings,omitempty"`
	// Features are the finalized feature levels at the start.
	Features map[string]int16 `json:"features,omitempty"`
	// Startup is the time from nothing until every broker served.
	Startup time.Duration `json:"startup,omitempty"`
	// Warm counts the nodes that began in a JVM which had run a node of an earlier cluster.
	Warm int `json:"warm,omitempty"`
	// Waited is how long a cluster that was started ahead of time stood idle before the run took it.
	Waited time.Duration `json:"waited,omitempty"`
	// Memory is the resident bytes of all nodes together, once they were up.
	Memory int64 `json:"memory,omitempty"`
}

// ELRFeature is the feature that turns eligible leader replicas on.
const ELRFeature = "eligible.leader.replicas.version"

// TransactionFeature is the feature whose level 2 offers protocol 2 of transactions.
const TransactionFeature = "transaction.version"

// Node is a node as it was started.
type Node struct {
	ID         NodeID           `json:"id"`
	Rack       string           `json:"rack,omitempty"`
	Broker     bool             `json:"broker,omitempty"`
	Controller bool             `json:"controller,omitempty"`
	Kafka      scenario.Version `json:"kafka"`
	// Disks is how many log directories a broker has; 0 for one.
	Disks int `json:"disks,omitempty"`
}

// Name returns the node as scenarios write it. Unlike scenario.NodeName, it can tell c4 and c5 from brokers with their ids.
func (n Node) Name() string {
	if n.Controller && !n.Broker && n.ID >= scenario.FirstControllerID {
		return fmt.Sprint("c", n.ID-scenario.FirstControllerID+1)
	}
	return scenario.NodeName(n.ID)
}

// Interval is a stretch of the run.
type Interval struct {
	From Time `json:"from"`
	To   Time `json:"to"`
}

// EndKind says why a run ended.
type EndKind string

// The ways in which a run ends.
const (
	Completed   EndKind = "completed"
	Skipped     EndKind = "skipped"     // the scenario does not apply to this version
	Stopped     EndKind = "stopped"     // the caller saw enough, such as a broken set-up
	Impossible  EndKind = "impossible"  // a step could not be done in the state that Kafka had chosen
	Stuck       EndKind = "stuck"       // Kafka never did what a step had to wait for
	Broken      EndKind = "environment" // the environment failed
	Interrupted EndKind = "interrupted"
)

// Ending says how and when a run ended.
type Ending struct {
	Kind   EndKind `json:"kind"`
	Reason string  `json:"reason,omitempty"`
	At     Time    `json:"at"`
}

// Step is all that was done and seen during one step.
type Step struct {
	Interval
	// Done is false for a step that was cut short.
	Done bool `json:"done"`
	// Undisturbed is set if the relay was watching for other clients, and none had sent a request by the step's end that may change something.
	Undisturbed bool `json:"undisturbed,omitempty"`
	// Aliases are the nodes kept by `as`, up to and including this step.
	Aliases map[string][]NodeID `json:"aliases,omitempty"`
	// Events are in the order in which they were recorded. An action is recorded before it is
	// done, and a change when the observer has read it, so a cause precedes its effect.
	Events []Event `json:"events,omitempty"`
	// Unsettled lists what the cluster was still waiting for when the step's deadline passed.
	Unsettled []string `json:"unsettled,omitempty"`
	// UnsettledIn lists the partitions that Unsettled concerns. It is empty if that concerns nodes.
	UnsettledIn []scenario.Partition `json:"unsettled_in,omitempty"`
	// AppEnds are the apps that have ended by themselves since the step before.
	AppEnds []AppEnd `json:"app_ends,omitempty"`
	// Troubles are what was measured against the machine during the step.
	Troubles []Trouble `json:"troubles,omitempty"`
	// Probe is nil where the step did not settle and expected nothing that needs one.
	Probe *Probe `json:"probe,omitempty"`
	// Later are the probes taken while an expectation with `for` was held, as far as they differ from the one before.
	Later []Probe `json:"later,omitempty"`
}
