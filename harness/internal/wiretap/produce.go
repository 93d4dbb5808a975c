package wiretap

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// produce reports whether the request gets an answer.
func (c *Conversation) produce(h wire.Header, r *request, at trace.Time) bool {
	var request kmsg.ProduceRequest
	if c.guess(h, at); !c.read(&request, h, h.Rest) {
		return true
	}
	acks := scenario.Acks(request.Acks)
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			sent, err := segment.Describe(p.Records, c.who.Role == history.Group, c.tap.ids)
			if err != nil {
				c.undecoded("sent a batch that cannot be read, as "+err.Error(), true)
				continue
			}
			sent.Stamp, sent.Place, sent.Acks = c.stamp(at, c.tap.NewRequest()), c.tap.place(topic.Topic, topic.TopicID, p.Partition), acks
			if request.TransactionID != nil && sent.Sequence != nil {
				sent.Transactional = *request.TransactionID
			}
			if c.send(sent); acks != scenario.AcksNone {
				r.writes = append(r.writes, sent)
			}
		}
	}
	// The request's bytes are used again, so nothing that awaits the answer may point into them.
	writes, asked := r.writes, wire.Header{Key: h.Key, Version: h.Version}
	r.answered = func(body []byte, at trace.Time) {
		var response kmsg.ProduceResponse
		c.read(&response, asked, body)
		c.conclude(writes, &response, at)
	}
	return acks != scenario.AcksNone
}

func (c *Conversation) send(sent *history.Sent) {
	// A record may carry any time, such as that of an old event. Only one from the client's own lifetime says how long it has waited.
	sent.Due = sent.At
	if made := time.UnixMilli(sent.Timestamp).Sub(c.tap.Began.Truncate(time.Millisecond)); made >= c.caller.first {
		sent.Due = min(made, sent.At)
	}
	sent.Ready = sent.Due
	c.tap.Add(sent)
	c.caller.Writes++
	c.caller.note(sent.Place, func(traffic *Traffic) {
		traffic.Wrote, traffic.Tried = sent.At, traffic.Tried+int64(min(len(sent.Inputs), 1))
	})
	c.caller.TransactionalID = cmp.Or(sent.Transactional, c.caller.TransactionalID)
	if sent.Acks == scenario.AcksNone {
		c.answer(sent.Request, scenario.ResultSent, sent.At)
		c.unanswered = sent.Request
		c.acknowledged(sent)
	}
}

// conclude gives each write its answer. One that the response leaves out has had no reply.
func (c *Conversation) conclude(writes []*history.Sent, response *kmsg.ProduceResponse, at trace.Time) {
	told := map[history.Place]kmsg.ProduceResponseTopicPartition{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			told[c.tap.place(topic.Topic, topic.TopicID, p.Partition)] = p
		}
	}
	for _, sent := range writes {
		answer := &history.Answered{Stamp: c.stamp(at, sent.Request), Result: scenario.ResultNoReply}
		if p, answered := told[sent.Place]; answered {
			answer.Result, answer.Offset = wire.ResultOf(p.ErrorCode), p.BaseOffset
		}
		if c.tap.Add(answer); answer.Result == scenario.ResultOK {
			c.acknowledged(sent)
		}
	}
}
