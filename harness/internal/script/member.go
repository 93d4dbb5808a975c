package script

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	// A member that could not leave holds the next one up for its rebalance timeout, or under the consumer protocol not at all.
	memberRebalance = 3 * time.Second
	memberSession   = 30 * time.Second
	heartbeatPause  = 25 * time.Millisecond
	// memberName is the id that a member chooses under the consumer protocol, so that it takes the place of such a one.
	memberName = "highwater"
)

// Member is the scripted consumer of one step.
type Member struct {
	Script
	Spec        scenario.Consume
	Coordinator scenario.Partition
	// Partitions are all that its topic has, in order.
	Partitions []scenario.Partition
	// Listed is how many of the values that it reads are kept. With 0 it keeps none.
	Listed int

	id         string
	generation int32
}

func askGroup[R kmsg.Response](ctx context.Context, m *Member, request kmsg.Request, code func(R) int16) (R, trace.Reply) {
	return errand[R]{wire.StepClient, m.Coordinator, request, code}.run(ctx, m.Script)
}

// Run joins, reads, commits and leaves. The reply is that of the first request that failed, or else of the last before it left.
func (m *Member) Run(ctx context.Context) trace.Reply {
	began, join := time.Now(), m.joinClassic
	if m.Spec.ConsumerProtocol {
		join = m.joinConsumer
	}
	reply := join(ctx)
	if reply.Result == scenario.ResultOK {
		reply = m.read(ctx)
	}
	if reply.Result == scenario.ResultOK && !m.Spec.NoCommit {
		reply = m.commit(ctx, reply.Call)
	}
	m.leave(ctx)
	reply.Latency = time.Since(began)
	return reply
}

func (m *Member) joinClassic(ctx context.Context) trace.Reply {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{m.Spec.Topic}}
	// Version 3 is the last that gives a member its id without making it ask twice (KIP-394).
	joined, reply := askGroup(ctx, m, &kmsg.JoinGroupRequest{
		Version: 3, Group: m.Spec.Group, ProtocolType: "consumer",
		SessionTimeoutMillis: int32(memberSession.Milliseconds()), RebalanceTimeoutMillis: int32(memberRebalance.Milliseconds()),
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}},
	}, func(r *kmsg.JoinGroupResponse) int16 { return r.ErrorCode })
	if reply.Result != scenario.ResultOK {
		return reply
	}
	m.id, m.generation = joined.MemberID, joined.Generation
	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: m.Spec.Topic, Partitions: m.indexes()}}}
	_, reply = askGroup(ctx, m, &kmsg.SyncGroupRequest{
		Version: 3, Group: m.Spec.Group, Generation: m.generation, MemberID: m.id,
		GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: m.id, MemberAssignment: assignment.AppendTo(nil)}},
	}, func(r *kmsg.SyncGroupResponse) int16 { return r.ErrorCode })
	return reply
}

func (m *Member) indexes() (indexes []int32) {
	for _, p := range m.Partitions {
		indexes = append(indexes, p.Index)
	}
	return indexes
}

// joinConsumer sends heartbeats until the coordinator has assigned it every partition.
func (m *Member) joinConsumer(ctx context.Context) trace.Reply {
	for deadline := time.Now().Add(m.Timeout); ; {
		response, reply := m.heartbeat(ctx, m.generation)
		if reply.Result != scenario.ResultOK {
			return reply
		}
		m.id, m.generation = memberName, response.MemberEpoch
		if given := response.Assignment; given != nil && len(given.Topics) == 1 && len(given.Topics[0].Partitions) == len(m.Partitions) {
			return reply
		}
		if time.Now().After(deadline) || !wire.Sleep(ctx, heartbeatPause) {
			reply.Result, reply.Message = scenario.ResultNoReply, "the coordinator has not assigned it every partition: the group may have other members"
			return reply
		}
	}
}

func (m *Member) heartbeat(ctx context.Context, epoch int32) (*kmsg.ConsumerGroupHeartbeatResponse, trace.Reply) {
	return askGroup(ctx, m, &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: m.Spec.Group, MemberID: memberName, MemberEpoch: epoch, RebalanceTimeoutMillis: int32(memberRebalance.Milliseconds()),
		SubscribedTopicNames: []string{m.Spec.Topic}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}, func(r *kmsg.ConsumerGroupHeartbeatResponse) int16 { return r.ErrorCode })
}

// commit names no leader epoch, as a tool's commit or an application's own does not.
func (m *Member) commit(ctx context.Context, read *trace.Call) trace.Reply {
	topic := kmsg.OffsetCommitRequestTopic{Topic: m.Spec.Topic}
	for _, reading := range read.Readings {
		topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: reading.Index, Offset: reading.To, LeaderEpoch: -1})
	}
	request := &kmsg.OffsetCommitRequest{Version: 8, Group: m.Spec.Group, Generation: m.generation, MemberID: m.id, Topics: []kmsg.OffsetCommitRequestTopic{topic}}
	if m.Spec.ConsumerProtocol {
		request.Version = 9
	}
	_, reply := askGroup(ctx, m, request, func(r *kmsg.OffsetCommitResponse) (code int16) {
		for _, topic := range r.Topics {
			for _, p := range topic.Partitions {
				code = cmp.Or(code, p.ErrorCode)
			}
		}
		return code
	})
	reply.Call.Readings, reply.Call.Values = read.Readings, read.Values
	return reply
}

func (m *Member) leave(ctx context.Context) {
	switch {
	case m.id == "":
	case m.Spec.ConsumerProtocol:
		m.heartbeat(ctx, -1)
	default:
		askGroup(ctx, m, &kmsg.LeaveGroupRequest{Version: 2, Group: m.Spec.Group, MemberID: m.id}, func(r *kmsg.LeaveGroupResponse) int16 { return r.ErrorCode })
	}
}
