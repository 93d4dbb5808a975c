package script

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Producer is a scripted transactional producer. Unlike a library's, it carries on after any error, so that Kafka gets to answer.
type Producer struct {
	name, transactionalID string
	coordinator           scenario.Partition
	protocol              int
	spans                 *segment.Spans
	id                    history.Session
	// next has each partition's next sequence number, and added the partitions that it has had added to its transaction.
	next  map[scenario.Partition]int32
	added map[scenario.Partition]bool
}

// StartProducer asks a coordinator for a producer id. The producer is nil unless it got one. The protocol must be 1 or 2.
func StartProducer(ctx context.Context, s Script, spec scenario.Producer, timers scenario.Timers, coordinator scenario.Partition, spans *segment.Spans) (*Producer, trace.Reply) {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.Version, request.TransactionalID = wire.InitProducerIDVersion, &spec.TransactionalID
	request.TransactionTimeoutMillis = int32(spec.TimeoutIn(timers).Milliseconds())
	response, reply := errand[*kmsg.InitProducerIDResponse]{
		wire.ScriptPrefix + spec.Name, coordinator, request, func(r *kmsg.InitProducerIDResponse) int16 { return r.ErrorCode },
	}.run(ctx, s)
	if reply.Call.Protocol = spec.Protocol; reply.Result != scenario.ResultOK {
		return nil, reply
	}
	p := &Producer{
		name: spec.Name, transactionalID: spec.TransactionalID, coordinator: coordinator, protocol: spec.Protocol, spans: spans,
		added: map[scenario.Partition]bool{},
	}
	p.become(response.ProducerID, response.ProducerEpoch, s.Step, reply.Call)
	return p, reply
}

func (p *Producer) become(id int64, epoch int16, step int, told *trace.Call) {
	p.id, p.next = history.Session{Producer: id, Epoch: epoch}, map[scenario.Partition]int32{}
	told.Producer, told.Epoch = p.spans.NameProducer(id, step), epoch
}

// Write sends one batch in the producer's transaction. Under protocol 1 it first has the partition added, unless it has done so.
func (p *Producer) Write(ctx context.Context, s Script, to scenario.Partition, write scenario.Produce) (reply trace.Reply) {
	defer func() { reply.Partition = to }()
	if address, failure := s.Route(to); address == "" {
		failure.Call = &trace.Call{API: apiOf(kmsg.Produce)}
		return failure
	}
	if p.protocol == 1 && !p.added[to] {
		request := &kmsg.AddPartitionsToTxnRequest{
			Version: wire.AddPartitionsVersion, TransactionalID: p.transactionalID, ProducerID: p.id.Producer, ProducerEpoch: p.id.Epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: to.Topic, Partitions: []int32{to.Index}}},
		}
		_, reply = errand[*kmsg.AddPartitionsToTxnResponse]{wire.ScriptPrefix + p.name, p.coordinator, request, wire.FirstAddError}.run(ctx, s)
		if p.added[to] = reply.Result == scenario.ResultOK; !p.added[to] {
			return reply
		}
		if s.Await != nil {
			s.Await(ctx, to)
		}
	}
	var builder segment.Builder
	for i := range write.Records() {
		builder.Add(segment.Scripted(s.Step, i, write))
	}
	request := wire.ProduceRequest(to, scenario.AcksAll, s.Timeout, builder.Seal(history.Sequence{Session: p.id, Number: p.next[to]}, true))
	request.Version = wire.TransactionVersions[p.protocol].Produce
	request.TransactionID = &p.transactionalID
	var last wire.Answer
	_, reply = errand[*kmsg.ProduceResponse]{wire.ScriptPrefix + p.name, to, request, func(r *kmsg.ProduceResponse) (code int16) {
		last, code = wire.AnswerIn(r)
		return code
	}}.run(ctx, s)
	if reply.Call.Sent = true; reply.Result == last.Result {
		reply.Message, reply.Offset = last.Message, last.Offset
	}
	if !reply.Result.Refused() {
		p.next[to] += int32(write.Records())
	}
	return reply
}

// End asks the coordinator to commit or abort.
func (p *Producer) End(ctx context.Context, s Script, commit bool) trace.Reply {
	clear(p.added)
	request := &kmsg.EndTxnRequest{
		Version: wire.TransactionVersions[p.protocol].End, TransactionalID: p.transactionalID, ProducerID: p.id.Producer, ProducerEpoch: p.id.Epoch, Commit: commit,
	}
	response, reply := errand[*kmsg.EndTxnResponse]{
		wire.ScriptPrefix + p.name, p.coordinator, request, func(r *kmsg.EndTxnResponse) int16 { return r.ErrorCode },
	}.run(ctx, s)
	if reply.Result == scenario.ResultOK && p.protocol == 2 {
		p.become(response.ProducerID, response.ProducerEpoch, s.Step, reply.Call)
	}
	return reply
}

// commitOffsets puts a member's commit into the producer's transaction. No trap catches the requests of a consume step.
func (p *Producer) commitOffsets(ctx context.Context, m *Member, commit *kmsg.OffsetCommitRequest) trace.Reply {
	if p.protocol == 1 {
		add := &kmsg.AddOffsetsToTxnRequest{Version: 3, TransactionalID: p.transactionalID, ProducerID: p.id.Producer, ProducerEpoch: p.id.Epoch, Group: commit.Group}
		_, reply := errand[*kmsg.AddOffsetsToTxnResponse]{
			wire.StepClient, p.coordinator, add, func(r *kmsg.AddOffsetsToTxnResponse) int16 { return r.ErrorCode },
		}.run(ctx, m.Script)
		if reply.Result != scenario.ResultOK {
			return reply
		}
	}
	topic := kmsg.TxnOffsetCommitRequestTopic{Topic: m.Spec.Topic}
	for _, o := range commit.Topics[0].Partitions {
		topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{Partition: o.Partition, Offset: o.Offset, LeaderEpoch: -1, Metadata: o.Metadata})
	}
	_, reply := askGroup(ctx, m, &kmsg.TxnOffsetCommitRequest{
		Version: wire.TransactionVersions[p.protocol].Offsets, TransactionalID: p.transactionalID, ProducerID: p.id.Producer, ProducerEpoch: p.id.Epoch,
		Group: commit.Group, Generation: commit.Generation, MemberID: commit.MemberID, Topics: []kmsg.TxnOffsetCommitRequestTopic{topic},
	}, func(r *kmsg.TxnOffsetCommitResponse) (code int16) {
		for _, topic := range r.Topics {
			for _, p := range topic.Partitions {
				code = cmp.Or(code, p.ErrorCode)
			}
		}
		return code
	})
	return reply
}
