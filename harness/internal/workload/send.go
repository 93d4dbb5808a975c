package workload

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// replyGrace is how long after a request's own timeout the broker's answer may still come.
const replyGrace = time.Second

// Write is the request that one produce step sends to one partition.
type Write struct {
	Step      int
	Partition scenario.Partition
	Produce   scenario.Produce
	Timeout   time.Duration
}

// Send makes exactly one attempt, on a connection of its own that is closed on return.
// With acks=0 it returns once the broker has handled the request, or has had a second to do so.
func Send(ctx context.Context, address string, w Write) trace.Reply {
	var builder batchBuilder
	for i := range w.Produce.Records() {
		builder.add(scriptedRecord(w.Step, i, w.Produce))
	}
	request := produceRequest(w.Partition, w.Produce.Acks, w.Timeout, builder.seal(noSequence))

	wait := w.Timeout + replyGrace
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("no answer within %v", wait))
	defer cancel()

	began := time.Now()
	c, err := dial(ctx, address, wire.StepClient, wait)
	if err != nil {
		return noReply(err).reply(w.Partition, time.Since(began))
	}
	defer c.Close()

	began = time.Now()
	answer := c.produce(request)
	reply := answer.reply(w.Partition, time.Since(began))
	if reply.Result == scenario.ResultSent {
		// An answer, a close and silence all leave the result at sent.
		_ = c.Ping(min(w.Timeout, time.Second))
	}
	return reply
}

// answer is how one attempt ended.
type answer struct {
	result    scenario.Result
	message   string
	offset    int64
	retriable bool
}

func noReply(err error) answer {
	return answer{result: scenario.ResultNoReply, message: err.Error(), retriable: true}
}

func (a answer) reply(p scenario.Partition, latency time.Duration) trace.Reply {
	return trace.Reply{Partition: p, Result: a.result, Message: a.message, Offset: a.offset, Latency: latency}
}

func produceRequest(p scenario.Partition, acks scenario.Acks, timeout time.Duration, batch []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{
		Version:       wire.ProduceVersion,
		Acks:          int16(acks),
		TimeoutMillis: int32(timeout.Milliseconds()),
		Topics: []kmsg.ProduceRequestTopic{{
			Topic:      p.Topic,
			Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: p.Index, Records: batch}},
		}},
	}
}

// produce sends a request for one partition, once.
func (c *conn) produce(request *kmsg.ProduceRequest) answer {
	wait := time.Duration(request.TimeoutMillis)*time.Millisecond + replyGrace
	if scenario.Acks(request.Acks) == scenario.AcksNone {
		if err := c.Call(request, nil, wait); err != nil {
			return noReply(err)
		}
		return answer{result: scenario.ResultSent}
	}

	var response kmsg.ProduceResponse
	if err := c.Call(request, &response, wait); err != nil {
		return noReply(err)
	}
	a, _ := answerIn(&response)
	return a
}

// answerIn reads the response to a request for one partition, and returns its error code too.
func answerIn(response *kmsg.ProduceResponse) (answer, int16) {
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return noReply(errNoPartition), kerr.UnknownServerError.Code
	}
	partition := response.Topics[0].Partitions[0]
	a := answer{result: ResultOf(partition.ErrorCode), retriable: kerr.IsRetriable(kerr.ErrorForCode(partition.ErrorCode))}
	if partition.ErrorCode == 0 {
		a.offset = partition.BaseOffset
	} else if partition.ErrorMessage != nil {
		a.message = *partition.ErrorMessage
	}
	return a, partition.ErrorCode
}
