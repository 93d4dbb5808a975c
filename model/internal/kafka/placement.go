package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// CreateResult returns the outcome of creating a topic, with the refusals in the order of
// ReplicationControlManager.createTopics. The values of its settings are taken to be valid.
func (s *State) CreateResult(topic scenario.Topic) scenario.Result {
	s.checkAdmin()
	if t := s.Topic(topic.Name); t != nil && t.FirstReplicas > 0 {
		return "TOPIC_ALREADY_EXISTS"
	}
	if t := s.collidingTopic(topic.Name); t != nil && t.FirstReplicas > 0 {
		return "INVALID_TOPIC_EXCEPTION"
	}
	if s.refusesTopicSetting(topic.Config) {
		return "INVALID_CONFIG"
	}
	return s.placementResult(topic.Assignment, topic.ReplicationFactor)
}

// placementResult returns the outcome of giving new partitions these replicas, or with none of having Kafka place them.
func (s *State) placementResult(assignment [][]NodeID, factor int) scenario.Result {
	if assignment == nil && factor > len(s.placeable()) {
		return "INVALID_REPLICATION_FACTOR"
	}
	for _, replicas := range assignment {
		if len(replicas) != factor || slices.ContainsFunc(replicas, s.unregistered) || !slices.ContainsFunc(replicas, s.active) {
			return "INVALID_REPLICA_ASSIGNMENT"
		}
	}
	return scenario.ResultOK
}

// placeable returns the brokers that Kafka places replicas on, fenced ones included.
func (s *State) placeable() []NodeID {
	var ids []NodeID
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Status != "" && n.Status != trace.ShuttingDown {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// MayPlace reports whether Kafka's own placement may choose these replicas. It visits the racks in turn,
// so no rack gets a further replica while another, which has brokers left, has fewer.
func (s *State) MayPlace(p scenario.Partition, replicas []NodeID, factor int) bool {
	brokers := s.placeable()
	if len(replicas) != factor || len(without(replicas, brokers...)) > 0 || len(sorted(slices.Clone(replicas))) != factor || !s.active(replicas[0]) {
		return false
	}
	used, free := map[string]int{}, map[string]bool{}
	most := 0
	for _, id := range brokers {
		rack := s.Node(id).Rack
		if slices.Contains(replicas, id) {
			used[rack]++
			most = max(most, used[rack])
		} else {
			free[rack] = true
		}
	}
	even := true
	for rack := range free {
		even = even && used[rack] >= most-1
	}
	if len(used) > 1 {
		s.note(RackPlacement, &Partition{ID: p}, "Kafka places its %d replicas on %d racks.", factor, len(used))
	}
	return even == s.Controller().Rules.Has(RackPlacement)
}

// Placements returns every list of replicas that Kafka's own placement may choose, or false if there are more than limit.
func (s *State) Placements(factor, limit int) ([][]NodeID, bool) {
	quiet := *s
	quiet.Explain = false
	var found [][]NodeID
	tried := 0
	var extend func(prefix []NodeID) bool
	extend = func(prefix []NodeID) bool {
		if len(prefix) == factor {
			if quiet.MayPlace(scenario.Partition{}, prefix, factor) {
				found = append(found, slices.Clone(prefix))
			}
			tried++
			return len(found) <= limit && tried <= 50*limit
		}
		for _, id := range without(s.placeable(), prefix...) {
			if !extend(append(prefix, id)) {
				return false
			}
		}
		return true
	}
	complete := extend(nil)
	return found, complete
}
