package verdict

import (
	"fmt"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
)

// State says in a few sentences what is amiss in the cluster, or that nothing is. The picture may be nil.
func (p *Picture) State() string {
	if p == nil {
		return ""
	}
	groups := map[string][]string{}
	for _, node := range p.Nodes {
		if node.Process != Up {
			groups[string(node.Process)] = append(groups[string(node.Process)], "node "+node.Name())
		}
	}
	for _, partition := range p.Partitions {
		state := "under-replicated"
		switch {
		case partition.Leader == scenario.NoLeader:
			state = "offline"
		case len(partition.ISR) < min(partition.MinISR, len(partition.Replicas)):
			state = "below min ISR"
		case len(partition.Adding)+len(partition.Removing) > 0:
			state = "moving"
		case len(partition.ISR) == len(partition.Replicas):
			continue
		}
		groups[state] = append(groups[state], partition.Partition.String())
	}
	var sentences []string
	for _, state := range []string{string(Down), string(Paused), string(Starting), string(Stopping), "offline", "below min ISR", "moving", "under-replicated"} {
		if names := groups[state]; names != nil {
			sentences = append(sentences, fmt.Sprintf("%s%s: %s.", strings.ToUpper(state[:1]), state[1:], text.List(names, 4)))
		}
	}
	if sentences == nil {
		return "All nodes are up, and all replicas in sync."
	}
	return strings.Join(sentences, " ")
}
