package script

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const unknownMember scenario.Result = "UNKNOWN_MEMBER_ID"

// outdated reports whether a result tells a member to join again.
func outdated(result scenario.Result) bool {
	return result == unknownMember || result == "REBALANCE_IN_PROGRESS" || result == "ILLEGAL_GENERATION" || result == "FENCED_MEMBER_EPOCH"
}

// join sends heartbeats until the member has all that it is to own.
func (m *Member) join(ctx context.Context) trace.Reply {
	for deadline := time.Now().Add(m.Timeout); ; {
		settled := !m.Spec.ConsumerProtocol || m.Spec.Member != "" && m.id != "" && m.stable(ctx)
		reply := m.beat(ctx)
		if reply.Result != scenario.ResultOK || settled || m.Spec.Member == "" && len(m.owned) == len(m.Partitions) {
			return reply
		}
		if time.Now().After(deadline) || !wire.Sleep(ctx, heartbeatPause) {
			reply.Result, reply.Message = scenario.ResultNoReply, "the coordinator has not finished assigning partitions: the group may have other members"
			return reply
		}
	}
}

// beat sends one heartbeat, and joins for as long as the coordinator says that it must.
func (m *Member) beat(ctx context.Context) (reply trace.Reply) {
	for deadline := time.Now().Add(m.Timeout); ; {
		switch {
		case m.Spec.ConsumerProtocol:
			reply = m.beatConsumer(ctx)
		case m.assigned && m.dealt == len(m.Partitions):
			request := &kmsg.HeartbeatRequest{Version: 3, Group: m.Spec.Group, Generation: m.generation, MemberID: m.id}
			_, reply = askGroup(ctx, m, request, func(r *kmsg.HeartbeatResponse) int16 { return r.ErrorCode })
		default:
			reply = m.joinClassic(ctx)
		}
		if !outdated(reply.Result) || time.Now().After(deadline) {
			return reply
		}
		if m.assigned = false; reply.Result == unknownMember || m.Spec.ConsumerProtocol {
			m.id, m.generation, m.owned = "", 0, nil
		}
	}
}

func (m *Member) joinClassic(ctx context.Context) trace.Reply {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{m.Spec.Topic}}
	// Version 3 is the last that gives a member its id without making it ask twice (KIP-394).
	joined, reply := askGroup(ctx, m, &kmsg.JoinGroupRequest{
		Version: 3, Group: m.Spec.Group, MemberID: m.id, ProtocolType: "consumer",
		SessionTimeoutMillis: int32(cmp.Or(m.Session, memberSession).Milliseconds()), RebalanceTimeoutMillis: int32(memberRebalance.Milliseconds()),
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: m.signed(subscription)}},
	}, func(r *kmsg.JoinGroupResponse) int16 { return r.ErrorCode })
	if reply.Result != scenario.ResultOK {
		return reply
	}
	m.id, m.generation, m.dealt = joined.MemberID, joined.Generation, len(m.Partitions)
	synced, reply := askGroup(ctx, m, &kmsg.SyncGroupRequest{
		Version: 3, Group: m.Spec.Group, Generation: m.generation, MemberID: m.id, GroupAssignment: m.share(joined.Members),
	}, func(r *kmsg.SyncGroupResponse) int16 { return r.ErrorCode })
	var given kmsg.ConsumerMemberAssignment
	if m.owned, m.assigned = nil, reply.Result == scenario.ResultOK; given.ReadFrom(synced.MemberAssignment) == nil && len(given.Topics) > 0 {
		m.owned = given.Topics[0].Partitions
	}
	return reply
}

// signed puts the member's name into its subscription, so that the same member gets the same partitions in every run.
func (m *Member) signed(subscription kmsg.ConsumerMemberMetadata) []byte {
	subscription.UserData = []byte(m.Spec.Member)
	return subscription.AppendTo(nil)
}

// share deals the partitions to the scripted members in turn, in the order of their names. Only a group's leader is told its members.
func (m *Member) share(members []kmsg.JoinGroupResponseMember) (shares []kmsg.SyncGroupRequestGroupAssignment) {
	members = slices.DeleteFunc(members, func(other kmsg.JoinGroupResponseMember) bool {
		return !strings.HasPrefix(other.MemberID, wire.StepClient)
	})
	name := func(member kmsg.JoinGroupResponseMember) string {
		var subscription kmsg.ConsumerMemberMetadata
		_ = subscription.ReadFrom(member.ProtocolMetadata) // It is one that signed has written.
		return string(subscription.UserData)
	}
	slices.SortFunc(members, func(a, b kmsg.JoinGroupResponseMember) int { return cmp.Compare(name(a), name(b)) })
	for turn, member := range members {
		indexes := slices.DeleteFunc(m.indexes(), func(index int32) bool { return int(index)%len(members) != turn })
		assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: m.Spec.Topic, Partitions: indexes}}}
		shares = append(shares, kmsg.SyncGroupRequestGroupAssignment{MemberID: member.MemberID, MemberAssignment: assignment.AppendTo(nil)})
	}
	return shares
}

func (m *Member) beatConsumer(ctx context.Context) trace.Reply {
	response, reply := m.heartbeat(ctx, m.generation)
	if reply.Result != scenario.ResultOK {
		return reply
	}
	if m.id, m.generation = memberName+m.Spec.Member, response.MemberEpoch; response.Assignment != nil {
		m.owned = nil
		for _, topic := range response.Assignment.Topics {
			m.topicID, m.owned = topic.TopicID, topic.Partitions
		}
	}
	return reply
}

func (m *Member) heartbeat(ctx context.Context, epoch int32) (*kmsg.ConsumerGroupHeartbeatResponse, trace.Reply) {
	owned := []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	if len(m.owned) > 0 {
		owned = append(owned, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: m.topicID, Partitions: m.owned})
	}
	return askGroup(ctx, m, &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: m.Spec.Group, MemberID: memberName + m.Spec.Member, MemberEpoch: epoch,
		RebalanceTimeoutMillis: int32(memberRebalance.Milliseconds()), SubscribedTopicNames: []string{m.Spec.Topic}, Topics: owned,
	}, func(r *kmsg.ConsumerGroupHeartbeatResponse) int16 { return r.ErrorCode })
}

// stable reports whether every member of a group under the consumer protocol has what it is to own, and together they have every partition.
func (m *Member) stable(ctx context.Context) bool {
	request := &kmsg.ConsumerGroupDescribeRequest{Groups: []string{m.Spec.Group}}
	said, _ := askGroup(ctx, m, request, func(*kmsg.ConsumerGroupDescribeResponse) int16 { return 0 })
	if len(said.Groups) != 1 || said.Groups[0].State != "Stable" {
		return false
	}
	owned := 0
	for _, member := range said.Groups[0].Members {
		for _, topic := range member.Assignment.TopicPartitions {
			owned += len(topic.Partitions)
		}
	}
	return owned >= len(m.Partitions)
}
