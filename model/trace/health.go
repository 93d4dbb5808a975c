package trace

import "highwater/model/scenario"

// Health is what came of the requests that a step makes to see whether the cluster does a client's work.
// They end at the first that fails.
type Health struct {
	Trials []Trial `json:"trials"`
}

// Trial is one of them.
type Trial struct {
	// What is a phrase such as "a write to broker 2".
	What    string          `json:"what"`
	Result  scenario.Result `json:"result"`
	Message string          `json:"message,omitempty"`
}

// Whole reports whether a partition has a leader, and all its replicas in the ISR.
func (p PartitionState) Whole() bool {
	return p.Leader != scenario.NoLeader && len(p.ISR) == len(p.Replicas)
}
