package kafka

import (
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/verdict"
)

// stray is the files of a deleted topic on a broker that has not heard of the deletion.
type stray struct {
	node      NodeID
	partition scenario.Partition
}

// SetPartitions records that a topic has at least so many partitions.
func (s *State) SetPartitions(topic string, count int32) {
	if t := s.Topic(topic); t == nil || t.Partitions < count {
		s.editTopic(topic, func(t *Topic) { t.Partitions = count })
	}
}

// AddPartitionsResult returns the outcome of adding partitions with so many replicas each, with the refusals
// in the order of ReplicationControlManager.createPartitions.
func (s *State) AddPartitionsResult(add scenario.AddPartitions, factor int) scenario.Result {
	s.checkAdmin()
	topic := s.Topic(add.Topic)
	switch {
	case topic == nil || topic.Partitions == 0:
		return "UNKNOWN_TOPIC_OR_PARTITION"
	case add.Count <= topic.Partitions:
		return "INVALID_PARTITIONS"
	case add.Assignment != nil && len(add.Assignment) != int(add.Count-topic.Partitions):
		return "INVALID_REPLICA_ASSIGNMENT"
	}
	return s.placementResult(add.Assignment, factor)
}

// DeleteResult returns the outcome of deleting a topic.
func (s *State) DeleteResult(name string) scenario.Result {
	s.checkAdmin()
	if value, _ := s.Setting("delete.topic.enable", nil, s.Controller()); strings.EqualFold(strings.TrimSpace(value), "false") {
		return "TOPIC_DELETION_DISABLED"
	} else if t := s.Topic(name); t == nil || t.Partitions == 0 {
		return "UNKNOWN_TOPIC_OR_PARTITION"
	}
	return scenario.ResultOK
}

// Holders returns the brokers that have a folder for the partition, also where they have not heard that it was taken from them.
func (p *Partition) Holders() (ids []NodeID) {
	for i := range p.Replicas {
		if !p.Replicas[i].fileless {
			ids = append(ids, p.Replicas[i].Node)
		}
	}
	return ids
}

// DeleteTopic forgets a topic and its partitions. Replicas says where those were that the state does not follow.
func (s *State) DeleteTopic(name string, replicas map[scenario.Partition][]NodeID) {
	leave := func(id scenario.Partition, nodes []NodeID) {
		for _, node := range nodes {
			if !s.informed(node) {
				s.strays = append(slices.Clip(s.strays), stray{node, id})
			}
		}
	}
	for id, nodes := range replicas {
		leave(id, nodes)
	}
	s.Partitions = slices.DeleteFunc(s.Partitions, func(p Partition) bool {
		if p.ID.Topic != name {
			return false
		}
		if leave(p.ID, p.Holders()); p.transacted {
			s.giveUp("the deletion of a topic that scripted producers have written to is not modelled")
		}
		return true
	})
	s.putTopic(name, nil)
}

// meetStrays is a starting broker's first look at the metadata.
func (s *State) meetStrays(n *Node) {
	for _, old := range s.strays {
		if p := s.Partition(old.partition); old.node == n.ID && p != nil && p.Replica(n.ID) != nil && n.Rules.Has(StrayBlocks) {
			s.note(StrayBlocks, p, "Broker %d finds the files of the topic that was deleted, and fails to take up the new one.", n.ID)
			p.Replica(n.ID).refused = p.Placement
		}
	}
	s.forgetStrays(n.ID)
}

func (s *State) forgetStrays(id NodeID) {
	s.strays = slices.DeleteFunc(slices.Clone(s.strays), func(old stray) bool { return old.node == id })
}

// checkNewPartition gives up on one that a running load is taken to write to, or whose former self a broker still serves.
func (s *State) checkNewPartition(p *Partition, replicas []NodeID) {
	if slices.ContainsFunc(s.loads, func(load scenario.Load) bool { return load.Covers(p.ID) }) {
		s.giveUp("a partition that is made again while a load on it runs is not modelled")
	}
	for _, old := range s.strays {
		if old.partition == p.ID && slices.Contains(replicas, old.node) && s.Node(old.node).Process != verdict.Down && !s.informed(old.node) {
			s.giveUp("a topic that is made again while a broker that is paused or cut off still has the old one is not modelled")
		}
	}
}
