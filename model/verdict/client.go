package verdict

import (
	"time"

	"highwater/model/trace"
)

// Client is an app or an outside client: its figures, and what they mean. The audit has its runs and its series.
type Client struct {
	trace.Client
	Findings []Finding `json:"findings,omitempty"`
	// Notes say what the wire cannot tell about this client. They do not make a run incomplete.
	Notes []string `json:"notes,omitempty"`
}

// Finding is records of a client that met one fate for one reason.
type Finding struct {
	Kind    AnomalyKind `json:"kind"`
	Records int64       `json:"records"`
	// Topic is where they were written or read. It is empty for the results of a command.
	Topic string `json:"topic,omitempty"`
	// Step is that of the fault behind it.
	Step int `json:"step"`
	// Cause says in a sentence what happened in the cluster.
	Cause string `json:"cause"`
	// Cure names the setting that prevents it. It is empty if Kafka broke a promise.
	Cure string `json:"cure,omitempty"`
	// Allowed is set if a drill does not fail for it.
	Allowed bool `json:"allowed,omitempty"`
	// Input is the id of the first input that a finding is about, and Way what happened to it.
	Input int64      `json:"input,omitempty"`
	Way   []Waypoint `json:"way,omitempty"`
}

// DrillRow is what became of an app's records during one fault of a drill.
type DrillRow struct {
	trace.DrillFault
	Acknowledged int64 `json:"acknowledged"`
	Lost         int64 `json:"lost"`
	Duplicated   int64 `json:"duplicated"`
	Skipped      int64 `json:"skipped"`
	// Torn counts the records of transactions that were committed unasked, torn or left hanging.
	Torn      int64         `json:"torn,omitempty"`
	Outage    time.Duration `json:"outage"`
	Missing   int64         `json:"missing,omitempty"`
	Repeated  int64         `json:"repeated,omitempty"`
	Abandoned int64         `json:"abandoned,omitempty"`
	// Exited is set if the app ended with an error, and Stalled if its work did not flow again in time.
	Exited  bool `json:"exited,omitempty"`
	Stalled bool `json:"stalled,omitempty"`
	// Allowed is set if the app came to harm, and the drill allows all of it.
	Allowed bool `json:"allowed,omitempty"`
}

// Harmed reports whether the app came to any harm.
func (r DrillRow) Harmed() bool {
	return r.Lost+r.Duplicated+r.Skipped+r.Torn+r.Missing+r.Repeated+r.Abandoned > 0 || r.Exited || r.Stalled
}
