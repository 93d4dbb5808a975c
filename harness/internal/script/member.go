package script

import (
	"cmp"
	"context"
	"strings"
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
	// memberName is the id that a member chooses under the consumer protocol, so that it takes the place of such a one. A named one adds its name.
	memberName = "highwater"
)

// Member is a scripted consumer. One with a name stays in its group after its step, and sends heartbeats until it stalls or leaves.
type Member struct {
	Visit

	id         string
	generation int32
	// owned are the partitions that it has been given. Assigned is set while that holds for its generation.
	owned    []int32
	assigned bool
	// dealt is how many partitions the topic had when it last joined under the classic protocol.
	dealt int
	// topicID is known from an assignment under the consumer protocol.
	topicID [16]byte
	stalled bool
	// rest ends the heartbeats between steps, and waits for them. It is nil while there are none.
	rest func()
}

// Visit is one consume step.
type Visit struct {
	Script
	Spec        scenario.Consume
	Session     time.Duration
	Coordinator scenario.Partition
	// Partitions are all that its topic has, in order.
	Partitions []scenario.Partition
	// Listed is how many of the values that it reads are kept. With 0 it keeps none.
	Listed int
	// Producer is nil unless the offsets go into its transaction.
	Producer *Producer
}

func askGroup[R kmsg.Response](ctx context.Context, m *Member, request kmsg.Request, code func(R) int16) (R, trace.Reply) {
	return errand[R]{wire.StepClient, m.Coordinator, request, code}.run(ctx, m.Script)
}

// Run joins if need be, reads and commits. The reply is that of the first request that failed, or else of the last of those.
// A member without a name then leaves. Any other sends heartbeats for as long as life lasts.
func (m *Member) Run(ctx, life context.Context, visit Visit) trace.Reply {
	m.Rest()
	m.Visit = visit
	began, reply := time.Now(), trace.Reply{Result: scenario.ResultOK}
	if !m.stalled {
		reply = m.join(ctx)
	}
	if reply.Result == scenario.ResultOK {
		reply = m.read(ctx)
	}
	if reply.Result == scenario.ResultOK && !m.Spec.NoCommit && len(reply.Call.Readings) > 0 {
		reply = m.commit(ctx, reply.Call)
	}
	if m.Spec.Member == "" {
		m.leave(ctx)
	} else if !m.stalled {
		m.keepUp(life)
	}
	reply.Latency = time.Since(began)
	return reply
}

func (m *Member) keepUp(life context.Context) {
	ctx, cancel := context.WithCancel(life)
	done := make(chan struct{})
	m.rest = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		for wire.Sleep(ctx, 4*heartbeatPause) {
			m.beat(ctx)
		}
	}()
}

// Rest ends its heartbeats until its next step.
func (m *Member) Rest() {
	if m.rest != nil {
		m.rest()
		m.rest = nil
	}
}

// Stall ends them for good.
func (m *Member) Stall() {
	m.Rest()
	m.stalled = true
}

// Leave takes a named member out of its group. Unless it has stalled, it first makes sure that it is in.
func (m *Member) Leave(ctx context.Context) trace.Reply {
	m.Rest()
	began, reply := time.Now(), trace.Reply{Result: scenario.ResultOK}
	if !m.stalled {
		reply = m.beat(ctx)
	}
	if reply.Result == scenario.ResultOK {
		reply = m.leave(ctx)
	}
	reply.Call, reply.Latency = nil, time.Since(began)
	return reply
}

func (m *Member) leave(ctx context.Context) (reply trace.Reply) {
	switch {
	case m.id == "":
		reply.Result = unknownMember
	case m.Spec.ConsumerProtocol:
		_, reply = m.heartbeat(ctx, -1)
	default:
		request := &kmsg.LeaveGroupRequest{Version: 2, Group: m.Spec.Group, MemberID: m.id}
		_, reply = askGroup(ctx, m, request, func(r *kmsg.LeaveGroupResponse) int16 { return r.ErrorCode })
	}
	return reply
}

func (m *Member) indexes() (indexes []int32) {
	for _, p := range m.Partitions {
		indexes = append(indexes, p.Index)
	}
	return indexes
}

// commit names no leader epoch, as a tool's commit or an application's own does not.
func (m *Member) commit(ctx context.Context, read *trace.Call) (reply trace.Reply) {
	topic := kmsg.OffsetCommitRequestTopic{Topic: m.Spec.Topic}
	for _, reading := range read.Readings {
		offset := kmsg.OffsetCommitRequestTopicPartition{Partition: reading.Index, Offset: reading.To, LeaderEpoch: -1}
		if size := m.Spec.MetadataOf(reading.Index); size > 0 {
			offset.Metadata = new(strings.Repeat("m", int(size)))
		}
		topic.Partitions = append(topic.Partitions, offset)
	}
	request := &kmsg.OffsetCommitRequest{Version: 8, Group: m.Spec.Group, Generation: m.generation, MemberID: m.id, Topics: []kmsg.OffsetCommitRequestTopic{topic}}
	if m.Spec.ConsumerProtocol {
		request.Version = 9
	}
	if m.Producer == nil {
		_, reply = askGroup(ctx, m, request, firstCommitError)
	} else {
		reply = m.Producer.commitOffsets(ctx, m, request)
	}
	reply.Call.Readings, reply.Call.Values = read.Readings, read.Values
	return reply
}

func firstCommitError(r *kmsg.OffsetCommitResponse) (code int16) {
	for _, topic := range r.Topics {
		for _, p := range topic.Partitions {
			code = cmp.Or(code, p.ErrorCode)
		}
	}
	return code
}
