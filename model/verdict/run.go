// Package verdict holds a judged run: what the scenario claimed, what the model
// allowed and what Kafka did. It is the shape of report.json.
package verdict

import (
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Outcome is the one word that sums a run up.
type Outcome string

// The outcomes of a run.
const (
	Passed       Outcome = "passed"
	Failed       Outcome = "failed"   // an expectation or a recorded verdict did not hold, or records were lost without permission
	Diverged     Outcome = "diverged" // Kafka did something that the model does not allow
	Inconclusive Outcome = "inconclusive"
	Skipped      Outcome = "skipped"
	NotModelled  Outcome = "not_modelled" // a prediction met something outside the model
	Interrupted  Outcome = "interrupted"
)

// Run is one scenario on one version of Kafka, or on the model alone.
type Run struct {
	// ID is unique in a report and safe as a folder name: the scenario, version, ELR flag and repeat.
	ID       string `json:"id"`
	Scenario string `json:"scenario"`
	Title    string `json:"title,omitempty"`
	// Kafka is the run's version, and ELR whether eligible leader replicas were on at the start.
	Kafka scenario.Version `json:"kafka"`
	ELR   bool             `json:"elr"`
	// Simulated marks a prediction. Nothing in it was observed.
	Simulated bool    `json:"simulated"`
	Outcome   Outcome `json:"outcome"`
	// Complete is set if every checker judged all that it applies to. A run that passed without it is no plain pass.
	Complete bool `json:"complete"`
	// Coverage has an entry for each checker that applies.
	Coverage []Coverage `json:"coverage"`
	// Violations are the guarantees that were broken, with or without permission.
	Violations []Violation `json:"violations"`
	// Clients has each app, and each outside client that wrote or read records.
	Clients []Client `json:"clients"`
	// Drill has a row for each fault, if the run was a drill.
	Drill []DrillRow `json:"drill,omitempty"`
	// Inputs is nil unless the run has drained a feed.
	Inputs *Inputs `json:"inputs,omitempty"`
	// Unchecked says why a drill has not checked the work of its app.
	Unchecked string `json:"unchecked,omitempty"`
	// Page is nil unless the run rehearsed one with a setup.
	Page *Page `json:"page,omitempty"`
	// Summary is the verdict in one sentence.
	Summary string `json:"summary"`
	// Notices are things that a reader should know, such as a version newer than the model.
	Notices []string `json:"notices,omitempty"`
	// Earlier is the summary of an inconclusive attempt that this one followed.
	Earlier  string        `json:"earlier_attempt,omitempty"`
	Began    time.Time     `json:"began,omitzero"`
	Duration time.Duration `json:"duration"`
	// Command repeats the run from a shell.
	Command string      `json:"command"`
	Setup   trace.Setup `json:"setup"`

	Claims []Claim `json:"claims"`
	// Steps has the set-up as step 0, and then every step of the scenario.
	Steps []Step `json:"steps"`
	// Divergence is the first one; the model follows the run no further.
	Divergence *Divergence  `json:"divergence,omitempty"`
	Audit      *trace.Audit `json:"audit,omitempty"`
	// Anomalies are the violations again, summed up over partitions.
	Anomalies []Anomaly `json:"anomalies,omitempty"`

	// Source is the scenario, and Trace the record that was judged; a prediction has no trace.
	Source *scenario.Scenario `json:"-"`
	Trace  *trace.Trace       `json:"-"`
}

// Claim is the verdict on one claim.
type Claim struct {
	ID      string           `json:"id"`
	Text    string           `json:"text"`
	Source  string           `json:"source,omitempty"`
	Verdict scenario.Verdict `json:"verdict"`
	// Recorded is the verdict that the scenario expects on this version.
	Recorded scenario.Verdict `json:"recorded"`
	// Steps are the numbers of the steps whose checks are the evidence.
	Steps []int `json:"steps,omitempty"`
}

// Divergence is a point at which Kafka did something that the model does not allow.
type Divergence struct {
	Step      int                `json:"step"`
	At        trace.Time         `json:"at"`
	Partition scenario.Partition `json:"partition,omitzero"`
	Predicted string             `json:"predicted"`
	Observed  string             `json:"observed"`
	// Rule is the rule behind the prediction, if one applied.
	Rule string `json:"rule,omitempty"`
	// Logs is what the nodes logged around that moment. Whoever has the logs fills it in.
	Logs []LogExcerpt `json:"logs,omitempty"`
}

// LogExcerpt is consecutive lines of one node's log.
type LogExcerpt struct {
	Node  scenario.NodeID `json:"node"`
	Lines []string        `json:"lines"`
}

// AnomalyKind is a guarantee that records can miss.
type AnomalyKind string

// The kinds of anomaly.
const (
	Lost              AnomalyKind = "lost"
	Duplicated        AnomalyKind = "duplicated"
	Reordered         AnomalyKind = "reordered"
	RefusedButPresent AnomalyKind = "refused_but_present"
	Vanished          AnomalyKind = "vanished"     // read by a consumer, and gone since
	SkippedRecords    AnomalyKind = "skipped"      // passed by a commit, and never fetched
	AbortedRead       AnomalyKind = "aborted_read" // readable as committed, although that was never asked for
	Torn              AnomalyKind = "torn"         // aborted, in a transaction of which a part is committed
	Hanging           AnomalyKind = "hanging"      // in an open transaction that no coordinator knows
	CommitLost        AnomalyKind = "commit_lost"  // counts commits of offsets, not records
	TwoOwners         AnomalyKind = "two_owners"   // counts partitions, not records
	ReplicasDisagree  AnomalyKind = "replicas_disagree"
)

// The kinds of finding that break no guarantee of Kafka's.
const (
	Abandoned AnomalyKind = "abandoned" // sent without success, and given up on
	Missing   AnomalyKind = "missing"   // counts inputs that gave too few outputs
	Repeated  AnomalyKind = "repeated"  // counts inputs that gave too many
)

var anomalyKinds = map[scenario.Guarantee]AnomalyKind{
	scenario.NoLoss: Lost, scenario.NoDuplicate: Duplicated, scenario.InOrder: Reordered,
	scenario.RefusalIsFinal: RefusedButPresent, scenario.ReadStays: Vanished, scenario.NoSkip: SkippedRecords,
	scenario.NoAbortedRead: AbortedRead, scenario.AtomicTransaction: Torn, scenario.NoHangingTransaction: Hanging,
	scenario.CommitStays: CommitLost, scenario.OneOwner: TwoOwners, scenario.ReplicasAgree: ReplicasDisagree,
}

// KindOf returns what it is called to miss a guarantee.
func KindOf(guarantee scenario.Guarantee) AnomalyKind { return anomalyKinds[guarantee] }

// Anomaly is records that missed a guarantee. One that the configuration does not permit fails the run.
type Anomaly struct {
	Kind AnomalyKind `json:"kind"`
	// Writer is the load or the step that wrote them.
	Writer    string `json:"writer"`
	Records   int64  `json:"records"`
	Permitted bool   `json:"permitted"`
	// Why says what permits it, or which guarantee it breaks.
	Why string `json:"why"`
}
