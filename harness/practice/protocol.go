// Package practice lets other processes of the same user control a running cluster: a Host owns the cluster,
// and a Client sends it steps over a private unix socket. docs/practice.md describes the commands built on it.
package practice

import (
	"errors"
	"fmt"

	"highwater/harness"
	"highwater/model/verdict"
)

// State is what a host is doing.
type State string

// The states of a host.
const (
	Starting State = "starting"
	Up       State = "up"
	Paused   State = "paused" // in the middle of a scenario
	Broken   State = "broken" // a step could not be finished, and no further one is taken
	Ending   State = "ending"
)

// Status is a cluster at one moment.
type Status struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Reason says why the cluster is Broken.
	Reason string `json:"reason,omitempty"`
	// PID is the process that owns the cluster.
	PID int `json:"pid"`
	// Bootstrap is the brokers' addresses, with commas between them.
	Bootstrap string `json:"bootstrap"`
	harness.Credentials
	// Logs is the file that each node logs to, by the node's name.
	Logs map[string]string `json:"logs,omitempty"`
	// Tools is a folder of Kafka's own commands, if there is one.
	Tools string `json:"tools,omitempty"`
	verdict.Picture
	// Harm is as of the last step.
	verdict.Harm
}

// Saved is what a cluster has left behind. It is empty if the run's own command writes the report.
type Saved struct {
	// Dir holds the reports.
	Dir      string `json:"dir,omitempty"`
	Trace    string `json:"trace,omitempty"`
	Scenario string `json:"scenario,omitempty"`
}

// Farewell is a request to end a cluster.
type Farewell struct {
	// Dir, if it is set, receives the results in place of the folder that the host chose.
	Dir string `json:"dir,omitempty"`
	// Now interrupts a step that is being played.
	Now bool `json:"now,omitempty"`
	// Strict has the reports count an incomplete run as not passed.
	Strict bool `json:"strict,omitempty"`
}

// request asks for the status, unless one of its fields is set. A connection carries one, and its reply.
type request struct {
	Step     *string   `json:"step,omitempty"`
	Continue bool      `json:"continue,omitempty"`
	Down     *Farewell `json:"down,omitempty"`
}

type reply struct {
	Status Status       `json:"status,omitzero"`
	Step   verdict.Step `json:"step,omitzero"`
	Saved  Saved        `json:"saved,omitzero"`

	Error   string `json:"error,omitempty"`
	Refused bool   `json:"refused,omitempty"`
}

func (r reply) with(err error) reply {
	if err != nil {
		r.Error, r.Refused = err.Error(), errors.Is(err, harness.ErrRefused)
	}
	return r
}

func (r reply) err() error {
	switch {
	case r.Refused:
		return refusal(r.Error)
	case r.Error != "":
		return errors.New(r.Error)
	}
	return nil
}

// refusal is an error of the user's making, after which all is as it was.
type refusal string

func (r refusal) Error() string      { return string(r) }
func (refusal) Is(target error) bool { return target == harness.ErrRefused }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }
