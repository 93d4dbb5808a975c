package wiretap

import (
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/harness/internal/workload"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// produce reports whether the request gets an answer.
func (c *Conversation) produce(h wire.Header, r *request, at trace.Time) bool {
	var request kmsg.ProduceRequest
	if c.guess(h); !c.read(&request, h, h.Rest) {
		return true
	}
	acks, sent := scenario.Acks(request.Acks), map[workload.Place]workload.Attempt{}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			place := workload.Place{Topic: topic.Topic, TopicID: topic.TopicID, Index: p.Partition}
			attempt, err := c.link.Send(place, acks, p.Records, at)
			if err != nil {
				c.link.Undecoded("sent a batch that cannot be read, as "+err.Error(), true)
				continue
			}
			if id := request.TransactionID; id != nil && *id != "" {
				c.link.Enlist(attempt, *id, at)
			}
			if acks != scenario.AcksNone {
				sent[place], r.attempts = attempt, append(r.attempts, attempt)
			}
		}
	}
	// The request's bytes are used again, so nothing that awaits the answer may point into them.
	attempts, asked := r.attempts, wire.Header{Key: h.Key, Version: h.Version}
	r.answered = func(body []byte, at trace.Time) {
		var response kmsg.ProduceResponse
		c.read(&response, asked, body)
		// A partition that the answer leaves out has had no reply.
		c.abandon(attempts, at)
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if attempt, known := sent[workload.Place{Topic: topic.Topic, TopicID: topic.TopicID, Index: p.Partition}]; known {
					c.link.Conclude(attempt, workload.ResultOf(p.ErrorCode), p.BaseOffset, at)
				}
			}
		}
	}
	return acks != scenario.AcksNone
}

func (c *Conversation) fetch(h wire.Header, r *request, at trace.Time) {
	var request kmsg.FetchRequest
	if c.guess(h); !c.read(&request, h, h.Rest) {
		return
	}
	c.link.Fetch()
	// A client may have several fetches open, so each keeps the offsets that it lists itself.
	listed := map[workload.Place]int64{}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			place := workload.Place{Topic: topic.Topic, TopicID: topic.TopicID, Index: p.Partition}
			if before, known := c.fetching[place]; !known || before != p.FetchOffset {
				c.link.Ask(place, p.FetchOffset, at)
			}
			listed[place], c.fetching[place] = p.FetchOffset, p.FetchOffset
		}
	}
	asked, committedOnly := wire.Header{Key: h.Key, Version: h.Version}, request.IsolationLevel == 1
	r.answered = func(body []byte, at trace.Time) {
		var response kmsg.FetchResponse
		if !c.read(&response, asked, body) {
			return
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				place := workload.Place{Topic: topic.Topic, TopicID: topic.TopicID, Index: p.Partition}
				from, ok := listed[place]
				if !ok {
					from = c.fetching[place]
				}
				if p.ErrorCode == kerr.OffsetOutOfRange.Code {
					c.link.OutOfRange(place, at)
				} else if err := c.link.Got(place, from, p.RecordBatches, at); err != nil {
					c.link.Undecoded("got a batch that cannot be read, as "+err.Error(), false)
				} else if committedOnly {
					told := workload.Isolation{LSO: p.LastStableOffset}
					for _, t := range p.AbortedTransactions {
						told.Aborted = append(told.Aborted, workload.Aborted{Producer: t.ProducerID, First: t.FirstOffset})
					}
					c.link.Trust(place, p.RecordBatches, told, at)
				}
			}
		}
	}
}

// Result returns ok, or the first error in the response to a request. The frame starts at its correlation id.
func Result(key kmsg.Key, version int16, frame []byte) scenario.Result {
	const correlationSize = 4
	response := key.Response()
	if response == nil || len(frame) < correlationSize || !wire.Decode(response, version, frame[correlationSize:]) {
		return scenario.ResultNoReply
	}
	codes := errorCodes(reflect.ValueOf(response).Elem(), nil)
	if i := slices.IndexFunc(codes, func(code int16) bool { return code != 0 }); i >= 0 {
		return workload.ResultOf(codes[i])
	}
	return scenario.ResultOK
}

// errorCodes gathers them at any depth, since each of Kafka's responses has them in places of its own.
func errorCodes(v reflect.Value, codes []int16) []int16 {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name == "ErrorCode" {
				codes = append(codes, int16(value.Int()))
			} else if value.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct {
				codes = errorCodes(value, codes)
			}
		}
	default:
		for _, item := range v.Seq2() {
			codes = errorCodes(item, codes)
		}
	}
	return codes
}
