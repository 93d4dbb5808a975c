package wire

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// ReplyGrace is how long after a request's own timeout the broker's answer may still come.
const ReplyGrace = time.Second

// TransactionVersions are the versions of Produce, TxnOffsetCommit and EndTxn that choose each protocol (KIP-890).
var TransactionVersions = map[int]struct{ Produce, Offsets, End int16 }{1: {ProduceVersion, 3, 3}, 2: {12, 5, 5}}

// AddPartitionsVersion is the last that a client may send. Later ones are for brokers.
const AddPartitionsVersion = 3

var errNoPartition = errors.New("the broker's answer is not about the one partition asked for")

// Answer is how one attempt to write ended.
type Answer struct {
	Result    scenario.Result
	Message   string
	Offset    int64
	Retriable bool
}

// NoReply is the end of an attempt whose connection failed.
func NoReply(err error) Answer {
	return Answer{Result: scenario.ResultNoReply, Message: err.Error(), Retriable: true}
}

// Reply returns the answer as a trace has it.
func (a Answer) Reply(p scenario.Partition, latency time.Duration) trace.Reply {
	return trace.Reply{Partition: p, Result: a.Result, Message: a.Message, Offset: a.Offset, Latency: latency}
}

// ProduceRequest returns a request to write one batch.
func ProduceRequest(p scenario.Partition, acks scenario.Acks, timeout time.Duration, batch []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{
		Version:       ProduceVersion,
		Acks:          int16(acks),
		TimeoutMillis: int32(timeout.Milliseconds()),
		Topics: []kmsg.ProduceRequestTopic{{
			Topic:      p.Topic,
			Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: p.Index, Records: batch}},
		}},
	}
}

// Produce sends such a request, once.
func (c *Conn) Produce(request *kmsg.ProduceRequest) Answer {
	wait := time.Duration(request.TimeoutMillis)*time.Millisecond + ReplyGrace
	if scenario.Acks(request.Acks) == scenario.AcksNone {
		if err := c.Call(request, nil, wait); err != nil {
			return NoReply(err)
		}
		return Answer{Result: scenario.ResultSent}
	}
	var response kmsg.ProduceResponse
	if err := c.Call(request, &response, wait); err != nil {
		return NoReply(err)
	}
	a, _ := AnswerIn(&response)
	return a
}

// AnswerIn reads the response to a request for one partition, and returns its error code too.
func AnswerIn(response *kmsg.ProduceResponse) (Answer, int16) {
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return NoReply(errNoPartition), kerr.UnknownServerError.Code
	}
	partition := response.Topics[0].Partitions[0]
	a := Answer{Result: ResultOf(partition.ErrorCode), Retriable: kerr.IsRetriable(kerr.ErrorForCode(partition.ErrorCode))}
	if partition.ErrorCode == 0 {
		a.Offset = partition.BaseOffset
	} else if partition.ErrorMessage != nil {
		a.Message = *partition.ErrorMessage
	}
	return a, partition.ErrorCode
}

// FirstAddError returns the error that kept partitions out of a transaction. The others then say only that they were not tried.
func FirstAddError(r *kmsg.AddPartitionsToTxnResponse) (code int16) {
	for _, topic := range r.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode != 0 && (code == 0 || code == kerr.OperationNotAttempted.Code) {
				code = p.ErrorCode
			}
		}
	}
	return code
}
