package script

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Work is what any client needs of a cluster, done on a new topic. The topic's name is also that of the group and the transactional id.
type Work struct {
	Script
	Topic scenario.Topic
	// Group and Transaction are the partitions whose leaders coordinate those.
	Group, Transaction scenario.Partition
}

// Do gives each outcome to passes, and reports whether that has accepted them all. No trap catches its requests.
func (w Work) Do(ctx context.Context, passes func(what string, reply trace.Reply) bool) bool {
	var partitions []scenario.Partition
	for index, replicas := range w.Topic.Assignment {
		p := scenario.Partition{Topic: w.Topic.Name, Index: int32(index)}
		if partitions = append(partitions, p); !passes(fmt.Sprintf("a write to broker %d", replicas[0]), w.write(ctx, p, segment.NoSequence, nil)) {
			return false
		}
	}
	return passes("a commit", w.commit(ctx)) && passes("a transaction", w.transact(ctx, partitions))
}

// insist is errand.run, but also repeats a request for as long as a client would, while brokers take the topic up.
func insist[R kmsg.Response](ctx context.Context, s Script, to scenario.Partition, request kmsg.Request, code func(R) int16) (R, trace.Reply) {
	for deadline := time.Now().Add(s.Timeout); ; {
		var last int16
		response, reply := errand[R]{wire.StepClient, to, request, func(r R) int16 {
			last = code(r)
			return last
		}}.run(ctx, s)
		if !kerr.IsRetriable(kerr.ErrorForCode(last)) || time.Now().After(deadline) || !wire.Sleep(ctx, heartbeatPause) {
			return response, reply
		}
	}
}

func (w Work) write(ctx context.Context, to scenario.Partition, sequence history.Sequence, transactionalID *string) trace.Reply {
	var builder segment.Builder
	builder.Add(segment.Scripted(w.Step, 0, scenario.Produce{Values: []string{"health"}}))
	request := wire.ProduceRequest(to, scenario.AcksAll, w.Timeout, builder.Seal(sequence, transactionalID != nil))
	request.TransactionID = transactionalID
	_, reply := insist(ctx, w.Script, to, request, func(r *kmsg.ProduceResponse) int16 {
		_, code := wire.AnswerIn(r)
		return code
	})
	return reply
}

func (w Work) commit(ctx context.Context) trace.Reply {
	request := &kmsg.OffsetCommitRequest{Version: 8, Group: w.Topic.Name, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: w.Topic.Name, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1, LeaderEpoch: -1}},
	}}}
	_, reply := insist(ctx, w.Script, w.Group, request, firstCommitError)
	return reply
}

// transact speaks protocol 1, which every cluster offers. It has succeeded once the coordinator has written all the markers.
func (w Work) transact(ctx context.Context, partitions []scenario.Partition) trace.Reply {
	id := w.Topic.Name
	start := kmsg.NewPtrInitProducerIDRequest()
	start.Version, start.TransactionalID, start.TransactionTimeoutMillis = wire.InitProducerIDVersion, &id, int32(time.Minute.Milliseconds())
	given, reply := insist(ctx, w.Script, w.Transaction, start, func(r *kmsg.InitProducerIDResponse) int16 { return r.ErrorCode })
	for _, p := range partitions {
		if reply.Result == scenario.ResultOK {
			_, reply = insist(ctx, w.Script, w.Transaction, &kmsg.AddPartitionsToTxnRequest{
				Version: wire.AddPartitionsVersion, TransactionalID: id, ProducerID: given.ProducerID, ProducerEpoch: given.ProducerEpoch,
				Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: p.Topic, Partitions: []int32{p.Index}}},
			}, wire.FirstAddError)
		}
		if reply.Result == scenario.ResultOK {
			reply = w.write(ctx, p, history.Sequence{Session: history.Session{Producer: given.ProducerID, Epoch: given.ProducerEpoch}}, &id)
		}
	}
	if reply.Result != scenario.ResultOK {
		return reply
	}
	// The second request is told to wait until the first is complete (TransactionCoordinator.endTransactionWithTV1).
	end := &kmsg.EndTxnRequest{Version: wire.TransactionVersions[1].End, TransactionalID: id, ProducerID: given.ProducerID, ProducerEpoch: given.ProducerEpoch, Commit: true}
	code := func(r *kmsg.EndTxnResponse) int16 { return r.ErrorCode }
	if _, reply = insist(ctx, w.Script, w.Transaction, end, code); reply.Result != scenario.ResultOK {
		return reply
	}
	if _, reply = insist(ctx, w.Script, w.Transaction, end, code); reply.Result != scenario.ResultOK {
		reply.Message = "it was committed, but its markers were not all written"
	}
	return reply
}
