package forecast

import (
	"slices"

	"highwater/model/scenario"
)

// crowds reports whether a move leaves two replicas in one rack, although the cluster has racks enough to keep them apart.
func (s *query) crowds(target []NodeID, racks int) bool {
	var used []string
	for _, id := range target {
		if rack := s.Broker(id).Rack; rack == "" {
			return false
		} else if !slices.Contains(used, rack) {
			used = append(used, rack)
		}
	}
	return len(used) < min(len(target), racks)
}

// afterPlan returns the query for the faults alone, on the cluster as its moves leave it.
func (s *query) afterPlan() *query {
	alone := *s
	alone.down, alone.cases = nil, nil
	after := *s
	after.Topics, after.targets, after.earlier = slices.Clone(s.Topics), nil, alone.predict().Plan
	for i, t := range s.Topics {
		rules := s.rulesOf(t)
		after.Topics[i].Partitions = slices.Clone(t.Partitions)
		for j, p := range t.Partitions {
			if target := s.targets[scenario.Partition{Topic: t.Name, Index: p.Index}]; target != nil {
				moved := rules.stateOf(p, alone.isDown, target, alone.losesQuorum(nil))
				after.Topics[i].Partitions[j] = Partition{Index: p.Index, PartitionState: moved.PartitionState, LastLeader: moved.LastKnown}
			}
		}
	}
	after.assumef("The plan has run as far as it can before the fault.")
	return &after
}
