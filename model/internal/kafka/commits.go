package kafka

import (
	"strconv"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
)

const metadataLimitSetting = "offset.metadata.max.bytes"

// commitOffsets commits what a consumer has just read. A partition with too much metadata is refused, and the others are not.
func (s *State) commitOffsets(log *Partition, leader *Replica, c Visit) {
	if c.Producer != "" {
		if s.Answer.Result = s.enlistGroup(log, leader, c.Transaction); s.Answer.Result != scenario.ResultOK {
			return
		}
	}
	limit, err := strconv.ParseInt(strings.TrimSpace(s.Node(leader.Node).Static.Raw[metadataLimitSetting]), 10, 64)
	if err != nil {
		limit = 4096
	}
	var offsets []trace.GroupOffset
	for _, reading := range s.Answer.Call.Readings {
		if c.MetadataOf(reading.Index) > limit {
			s.Answer.Result = "OFFSET_METADATA_TOO_LARGE"
		} else {
			offsets = append(offsets, trace.GroupOffset{Partition: reading.Partition, Offset: reading.To})
		}
	}
	if c.Producer == "" {
		s.record(log, leader, entriesOf(leader).withOffsets(c.Group, offsets))
	} else if offsets != nil {
		s.record(log, leader, entriesOf(leader).withPending(pendingOffsets{c.Transaction.Producer, c.Group, offsets}))
	}
}

// enlistGroup adds a group's log to a producer's transaction, and returns the outcome.
func (s *State) enlistGroup(groups *Partition, groupCoordinator *Replica, c Call) scenario.Result {
	log := s.Partition(s.CoordinatorOf(scenario.TransactionsTopic, c.ID))
	leader := s.Leader(log)
	if leader == nil || s.underMinISR(leader) || !s.talks(groupCoordinator.Node, leader.Node) || len(s.appends) > 0 {
		s.giveUp("offsets in a transaction are not modelled while its coordinator is away, cut off or cannot write")
		return ""
	}
	s.checkReach(leader.Node)
	s.checkCoordinator(leader)
	c.Partition = groups.ID
	t := entriesOf(leader).transaction(c.ID)
	r := t.add(c, s.Node(leader.Node).Rules)
	speaks := func(id NodeID) bool { return s.Protocol == 2 && RulesFor(s.Node(id).Kafka).Has(EpochPerTransaction) }
	if t.State.Prepared() || c.Protocol == 2 && (r.result != scenario.ResultOK || !speaks(leader.Node) || !speaks(groupCoordinator.Node)) {
		s.giveUp("offsets in a transaction are not modelled while the last one is being ended, nor is their refusal under protocol 2")
		return ""
	}
	result := s.carryOut(log, leader, r)
	if s.completeAppends(); s.appending(c.ID, log.ID) {
		s.giveUp("offsets in a transaction that wait for a follower of the coordinator's log are not modelled")
	}
	return result
}
