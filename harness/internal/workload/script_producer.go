package workload

import (
	"context"
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// transactionVersions are the versions of Produce and EndTxn that choose each protocol (KIP-890).
var transactionVersions = map[int]struct{ produce, end int16 }{1: {wire.ProduceVersion, 3}, 2: {12, 5}}

// addPartitionsVersion is the last that a client may send. Later ones are for brokers.
const addPartitionsVersion = 3

// Producer is a scripted transactional producer. Unlike a library's, it carries on after any error, so that Kafka gets to answer.
type Producer struct {
	name, transactionalID string
	coordinator           scenario.Partition
	protocol              int
	writes                *Writes
	id                    sequence
	// next has each partition's next sequence number, and added the partitions that it has had added to its transaction.
	next  map[scenario.Partition]int32
	added map[scenario.Partition]bool
}

// StartProducer asks a coordinator for a producer id. The producer is nil unless it got one. The protocol must be 1 or 2.
func StartProducer(ctx context.Context, s Script, spec scenario.Producer, timers scenario.Timers, coordinator scenario.Partition, writes *Writes) (*Producer, trace.Reply) {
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
		name: spec.Name, transactionalID: spec.TransactionalID, coordinator: coordinator, protocol: spec.Protocol, writes: writes,
		added: map[scenario.Partition]bool{},
	}
	p.become(response.ProducerID, response.ProducerEpoch, s.Step, reply.Call)
	return p, reply
}

func (p *Producer) become(id int64, epoch int16, step int, told *trace.Call) {
	p.id, p.next = sequence{producerID: id, epoch: epoch}, map[scenario.Partition]int32{}
	told.Producer, told.Epoch = p.writes.nameProducer(id, step), epoch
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
			Version: addPartitionsVersion, TransactionalID: p.transactionalID, ProducerID: p.id.producerID, ProducerEpoch: p.id.epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: to.Topic, Partitions: []int32{to.Index}}},
		}
		_, reply = errand[*kmsg.AddPartitionsToTxnResponse]{wire.ScriptPrefix + p.name, p.coordinator, request, firstAddError}.run(ctx, s)
		if p.added[to] = reply.Result == scenario.ResultOK; !p.added[to] {
			return reply
		}
	}
	var builder batchBuilder
	for i := range write.Records() {
		builder.add(scriptedRecord(s.Step, i, write))
	}
	request := produceRequest(to, scenario.AcksAll, s.Timeout, builder.seal(sequence{p.id.producerID, p.id.epoch, p.next[to]}))
	request.Version = transactionVersions[p.protocol].produce
	makeTransactional(request, p.transactionalID)
	var last answer
	_, reply = errand[*kmsg.ProduceResponse]{wire.ScriptPrefix + p.name, to, request, func(r *kmsg.ProduceResponse) (code int16) {
		last, code = answerIn(r)
		return code
	}}.run(ctx, s)
	if reply.Call.Sent = true; reply.Result == last.result {
		reply.Message, reply.Offset = last.message, last.offset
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
		Version: transactionVersions[p.protocol].end, TransactionalID: p.transactionalID, ProducerID: p.id.producerID, ProducerEpoch: p.id.epoch, Commit: commit,
	}
	response, reply := errand[*kmsg.EndTxnResponse]{
		wire.ScriptPrefix + p.name, p.coordinator, request, func(r *kmsg.EndTxnResponse) int16 { return r.ErrorCode },
	}.run(ctx, s)
	if reply.Result == scenario.ResultOK && p.protocol == 2 {
		p.become(response.ProducerID, response.ProducerEpoch, s.Step, reply.Call)
	}
	return reply
}

// makeTransactional marks a request for one partition, and its batch, as part of a transaction.
func makeTransactional(request *kmsg.ProduceRequest, transactionalID string) {
	sealed := request.Topics[0].Partitions[0].Records
	request.TransactionID = &transactionalID
	binary.BigEndian.PutUint16(sealed[attributesAt:], transactionalBit)
	binary.BigEndian.PutUint32(sealed[crcAt:], checksum(sealed))
}
