package trace

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
)

// PartitionState is a partition as the controller has committed it.
// Replicas is in assignment order; the other lists are sorted.
type PartitionState struct {
	Leader   NodeID   `json:"leader"`
	Epoch    int32    `json:"epoch"`
	Replicas []NodeID `json:"replicas"`
	ISR      []NodeID `json:"isr"`
	ELR      []NodeID `json:"elr,omitempty"`
	Adding   []NodeID `json:"adding,omitempty"`
	Removing []NodeID `json:"removing,omitempty"`
}

// Equal reports whether two states are the same.
func (p PartitionState) Equal(q PartitionState) bool {
	return p.Leader == q.Leader && p.Epoch == q.Epoch && slices.Equal(p.Replicas, q.Replicas) && slices.Equal(p.ISR, q.ISR) &&
		slices.Equal(p.ELR, q.ELR) && slices.Equal(p.Adding, q.Adding) && slices.Equal(p.Removing, q.Removing)
}

func (p PartitionState) String() string {
	text := fmt.Sprintf("leader %s, epoch %d, replicas %s, ISR %s", scenario.NodeName(p.Leader), p.Epoch, List(p.Replicas), List(p.ISR))
	for i, ids := range [][]NodeID{p.ELR, p.Adding, p.Removing} {
		if len(ids) > 0 {
			text += fmt.Sprintf(", %s %s", [...]string{"ELR", "adding", "removing"}[i], List(ids))
		}
	}
	return text
}

// List writes nodes as a scenario does: [1, 2, c1].
func List(ids []NodeID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = scenario.NodeName(id)
	}
	return "[" + strings.Join(names, ", ") + "]"
}
