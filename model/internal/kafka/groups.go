package kafka

import (
	"cmp"
	"math"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func (s *State) loadedGroup(name string) bool {
	return slices.ContainsFunc(s.groupLoads, func(load scenario.Load) bool { return load.Group == name })
}

// Group returns what the coordinator of a group says of it, and whether the model knows that.
func (s *State) Group(name string) (trace.GroupProbe, bool) {
	log := s.Partition(s.CoordinatorOf(scenario.OffsetsTopic, name))
	if log == nil || s.Open || s.loadedGroup(name) {
		return trace.GroupProbe{}, false
	}
	leader := s.Leader(log)
	if leader == nil {
		return trace.GroupProbe{Name: name, Result: scenario.ResultNoLeader}, true
	}
	// From 4.0 a coordinator tells only what is below its high watermark. Before, it tells all that its log has.
	return entriesOf(leader).group(name), s.Node(leader.Node).Healthy() && leader.HW.Min == leader.LEO() && !entriesOf(leader).forgotten
}

// Visit is a consume step, with what it meets.
type Visit struct {
	scenario.Consume
	// Members are those from before the step. Transaction is the producer that it commits through, if it names one.
	Members     Members
	Transaction Call
	// Seen is what a real consumer has read. It shows how far retention had got, which is Kafka's choice.
	Seen []trace.Reading
}

// Consume has a scripted member join, read and commit, which sets Answer. It returns what the member has read.
// The state must follow the group's coordinator, and every partition of the topic.
func (s *State) Consume(c Visit) (got []Excerpt) {
	s.rememberProposals()
	s.Answer = Answer{}
	log := s.Partition(s.CoordinatorOf(scenario.OffsetsTopic, c.Group))
	if log == nil {
		s.giveUp("a consumer before Kafka has created its coordinator's topic is not modelled")
		return nil
	}
	if s.Answer.Result = s.unreachable(log.Placement.Leader); s.Answer.Result != "" {
		return nil
	}
	if s.checkReach(log.Placement.Leader); s.Unmodelled != "" {
		return nil
	}
	// A broker refuses the protocol before its coordinator is asked (KafkaApis.handleConsumerGroupHeartbeat).
	if c.ConsumerProtocol && s.features != nil && s.features["group.version"] == 0 {
		s.giveUp("a consumer whose protocol the cluster has not finalized is not modelled")
		return nil
	}
	leader := s.Leader(log)
	s.checkCoordinator(leader)
	switch {
	case !c.Members.Alone(c.Member, c.Group):
		s.giveUp("which partitions a member owns is not modelled if it has stalled, or its group has other members")
	case c.Members.GroupOf(c.Member) != "" && s.underMinISR(leader):
		s.giveUp("whether a member has to join again is not modelled while its coordinator's log is below min ISR")
	case entriesOf(leader).unstable(c.Group):
		s.giveUp("a consumer that waits for the offsets of an open transaction is not modelled")
	}
	// Joining writes the group's members to the log.
	if c.Members.GroupOf(c.Member) == "" && !s.record(log, leader, entriesOf(leader)) {
		s.Answer.Result = notAvailable
		return nil
	}
	group, known := s.Group(c.Group)
	if !known {
		s.giveUp("a consumer is not modelled if its group may have other members, or its coordinator waits for a follower")
		return nil
	}
	if got = s.readTopic(c, group); s.Answer.Result == scenario.ResultOK && !c.NoCommit {
		s.commitOffsets(log, leader, c)
	}
	return got
}

func (s *State) readTopic(c Visit, group trace.GroupProbe) (got []Excerpt) {
	left := int64(cmp.Or(c.Count, math.MaxInt))
	for id := (scenario.Partition{Topic: c.Topic}); s.Partition(id) != nil && left > 0; id.Index++ {
		p, reading := s.Partition(id), trace.Reading{Partition: id, Found: group.Offset(id)}
		leader, end, failure := s.open(p, c, reading.Found)
		if failure != "" || s.Unmodelled != "" {
			s.Answer.Result = failure
			return got
		}
		if reading.From, failure = s.position(p, leader, c, reading.Found, end); failure != "" {
			s.Answer.Result = failure
			return got
		}
		var read []Excerpt
		read, reading.To = s.Read(leader, reading.From, end, left, c.ReadCommitted)
		if all, _ := s.Read(leader, reading.From, reading.To, math.MaxInt64, false); len(all) > len(read) {
			s.note(AbortedRecordsHidden, p, "The consumer passes over the writes of aborted transactions.")
		}
		for _, excerpt := range read {
			reading.Records += excerpt.To - excerpt.From
		}
		got, left, s.Answer.Call.Readings = append(got, read...), left-reading.Records, append(s.Answer.Call.Readings, reading)
	}
	s.Answer.Result = scenario.ResultOK
	return got
}

// open returns the leader that a consumer reads from, and where it must stop.
func (s *State) open(p *Partition, c Visit, found int64) (leader *Replica, end int64, failure scenario.Result) {
	if found == scenario.NoOffset && c.Reset == scenario.ResetNone {
		s.note(OffsetReset, p, "The group has no commit, and may not choose an offset.")
		return nil, 0, scenario.ResultNoOffset
	}
	if failure = s.unreachable(p.Placement.Leader); failure != "" {
		return nil, 0, failure
	}
	if s.checkReach(p.Placement.Leader); s.Unmodelled != "" {
		return nil, 0, ""
	}
	leader = s.Leader(p)
	limit := leader.HW
	if c.ReadCommitted {
		if limit = s.LSO(p, leader, leader.HW); limit.Max < leader.HW.Min {
			s.note(LastStableOffset, p, "A transaction is open from offset %d, so the consumer stops there.", limit.Max)
		}
	}
	if p.Inexact || limit.Min != limit.Max || s.Timed() || slices.ContainsFunc(p.Placement.ISR, func(id NodeID) bool { return s.Trails(p, p.Replica(id)) }) {
		s.giveUp("what a consumer reads is not modelled while the end of the log is not known exactly")
	}
	if _, known := c.start(p.ID, leader.Start); !known || p.Thinned() {
		s.giveUp("what a group reads is not modelled while retention or compaction may take records at any time")
	}
	return leader, limit.Min, ""
}

// start returns where a log started as the consumer came to it, as far as that made a difference to what it read.
func (c Visit) start(p scenario.Partition, allowed scenario.Range) (offset int64, known bool) {
	i := slices.IndexFunc(c.Seen, func(r trace.Reading) bool { return r.Partition == p })
	if i < 0 {
		return allowed.Min, allowed.Min == allowed.Max
	}
	switch seen := c.Seen[i]; {
	case seen.From == seen.Found:
		return allowed.Min, true
	case c.Reset == scenario.ResetEarliest:
		return min(max(seen.From, allowed.Min), allowed.Max), true
	}
	return allowed.Max, true
}

func (s *State) position(p *Partition, leader *Replica, c Visit, found, end int64) (int64, scenario.Result) {
	rules := s.Node(leader.Node).Rules
	start, _ := c.start(p.ID, leader.Start)
	switch {
	case found >= start && found <= leader.LEO() && rules.Has(CommittedOffset):
		s.note(CommittedOffset, p, "Group %s goes on from its commit at offset %d.", c.Group, found)
		return found, ""
	case c.Reset == scenario.ResetEarliest || !rules.Has(OffsetReset):
		s.note(OffsetReset, p, "Group %s has no commit that the log has, and starts at the earliest offset.", c.Group)
		return start, ""
	case c.Reset == scenario.ResetLatest:
		s.note(OffsetReset, p, "Group %s has no commit that the log has, and starts at the latest offset, %d.", c.Group, end)
		return end, ""
	}
	s.note(OffsetReset, p, "The group's commit at offset %d is outside the log, and it may not choose another.", found)
	return 0, "OFFSET_OUT_OF_RANGE"
}
