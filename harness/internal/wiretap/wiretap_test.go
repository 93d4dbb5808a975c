package wiretap

import (
	"encoding/binary"
	"io"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace/history"
)

func requestFrame(correlation int32, request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("pay")).AppendRequest(nil, request, correlation)[4:]
}

func responseFrame(correlation int32, response kmsg.Response) []byte {
	frame := binary.BigEndian.AppendUint32(nil, uint32(correlation))
	if response.IsFlexible() {
		frame = append(frame, 0)
	}
	return response.AppendTo(frame)
}

func oneRecord() []byte {
	record := kmsg.Record{Length: 7, Value: []byte("v")}
	records := record.AppendTo(nil)
	batch := kmsg.RecordBatch{Length: int32(49 + len(records)), Magic: 2, ProducerID: -1, NumRecords: 1, Records: records}
	return batch.AppendTo(nil)
}

func oneMessage() []byte {
	message := kmsg.MessageV1{MessageSize: 23, Magic: 1, Value: []byte("v")}
	return message.AppendTo(nil)
}

func produce(version int16, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: version, Acks: 1, Topics: []kmsg.ProduceRequestTopic{{
		Topic: "orders", TopicID: [16]byte{1}, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}},
	}}}
}

func produced(version, code int16) *kmsg.ProduceResponse {
	return &kmsg.ProduceResponse{Version: version, Topics: []kmsg.ProduceResponseTopic{{
		Topic: "orders", TopicID: [16]byte{1}, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: code}},
	}}}
}

// converse returns what one connection adds to the history.
func converse(t *testing.T, talk func(*Conversation)) []history.Entry {
	tap := New(time.Now())
	defer tap.Close()
	talk(tap.Converse(history.Caller{Role: history.Outside, Name: "pay"}, 1))
	recorded := tap.History()
	NewWithT(t).Expect(recorded.Validate()).To(Succeed())
	return recorded.Entries
}

func only[E history.Entry](entries []history.Entry) (some []E) {
	for _, entry := range entries {
		if e, is := entry.(E); is {
			some = append(some, e)
		}
	}
	return some
}

func TestAnAnswerShowsThatEarlierWritesWithAcksZeroWereRead(t *testing.T) {
	blind := produce(9, oneRecord())
	blind.Acks = 0
	entries := converse(t, func(c *Conversation) {
		c.Request(requestFrame(1, blind))
		c.Request(requestFrame(2, kmsg.NewPtrMetadataRequest()))
		c.Request(requestFrame(3, blind))
		c.Response(responseFrame(2, kmsg.NewPtrMetadataResponse()))
	})
	NewWithT(t).Expect(only[*history.Handled](entries)).To(ConsistOf(HaveField("Request", only[*history.Sent](entries)[0].Request)))
}

func TestADeletionHasItsAnswer(t *testing.T) {
	entries := converse(t, func(c *Conversation) {
		c.Request(requestFrame(1, &kmsg.DeleteGroupsRequest{Groups: []string{"g"}}))
		c.Response(responseFrame(1, &kmsg.DeleteGroupsResponse{Groups: []kmsg.DeleteGroupsResponseGroup{{Group: "g", ErrorCode: 68}}}))
	})
	NewWithT(t).Expect(only[*history.Answered](entries)).To(ConsistOf(HaveField("Result", BeEquivalentTo("NON_EMPTY_GROUP"))))
}

func TestPipelinedRequestsGetTheirOwnAnswersAndOnlyThoseThatWereDelivered(t *testing.T) {
	entries := converse(t, func(c *Conversation) {
		c.Request(requestFrame(1, produce(13, oneRecord())))
		c.Request(requestFrame(2, produce(2, oneMessage())))
		c.Request(requestFrame(3, produce(9, oneRecord())))
		c.Request(requestFrame(4, produce(9, oneRecord())))
		c.Response(responseFrame(1, produced(13, 0)))
		c.Response(responseFrame(2, produced(2, 19)))
		c.Response(responseFrame(3, produced(9, 0)))
		c.Undelivered()
		c.HungUp(io.EOF, false)
		c.Response(responseFrame(4, produced(9, 0)))
	})
	var results []scenario.Result
	for _, answer := range only[*history.Answered](entries) {
		results = append(results, answer.Result)
	}
	NewWithT(t).Expect(results).To(Equal([]scenario.Result{"ok", "NOT_ENOUGH_REPLICAS", "ok", "no_reply"}))
	NewWithT(t).Expect(entries[len(entries)-2]).To(BeAssignableToTypeOf(&history.Undelivered{}))
	NewWithT(t).Expect(only[*history.Sent](entries)[0].Place).To(Equal(history.Place{TopicID: "AQAAAAAAAAAAAAAAAAAAAA"}))
}

func TestWhatCannotBeDecodedIsNotVouchedFor(t *testing.T) {
	future := requestFrame(1, produce(13, oneRecord()))
	future[3] = 99
	for want, talk := range map[string]func(*Conversation){
		"version 99 of Produce":  func(c *Conversation) { c.Request(future) },
		"cannot be decoded":      func(c *Conversation) { c.Request(requestFrame(1, produce(9, oneRecord()))[:30]) },
		"records are malformed":  func(c *Conversation) { c.Request(requestFrame(1, produce(9, oneRecord()[:40]))) },
		"not a Kafka request":    func(c *Conversation) { c.Request([]byte("hello")) },
		"spoke TLS":              func(c *Conversation) { c.HungUp(wire.SizeError(0x16030102), true) },
		"streams group protocol": func(c *Conversation) { c.Request(requestFrame(1, kmsg.NewPtrStreamsGroupHeartbeatRequest())) },
		"an assignment that cannot be decoded": func(c *Conversation) {
			c.Request(requestFrame(1, &kmsg.JoinGroupRequest{Group: "g", ProtocolType: "consumer"}))
			c.Response(responseFrame(1, &kmsg.JoinGroupResponse{MemberID: "m", Generation: 1}))
			c.Request(requestFrame(2, &kmsg.SyncGroupRequest{Group: "g", MemberID: "m", Generation: 1}))
			c.Response(responseFrame(2, &kmsg.SyncGroupResponse{MemberAssignment: []byte{1}}))
		},
		"is in a share group":    func(c *Conversation) { c.Request(requestFrame(1, kmsg.NewPtrShareFetchRequest())) },
		"not a whole Kafka requ": func(c *Conversation) { c.HungUp(io.ErrUnexpectedEOF, true) },
	} {
		NewWithT(t).Expect(only[*history.Unread](converse(t, talk))).To(ConsistOf(HaveField("What", ContainSubstring(want))), want)
	}
}

func TestSASLTokensWithoutAHeaderAreNoGarbage(t *testing.T) {
	entries := converse(t, func(c *Conversation) {
		c.Request(requestFrame(1, &kmsg.SASLHandshakeRequest{Mechanism: "SCRAM-SHA-256"}))
		c.Request([]byte("n,,n=app,r=nonce"))
		c.Request([]byte("c=biws,r=nonce,p=proof"))
		c.Request(requestFrame(2, produce(9, oneRecord())))
	})
	NewWithT(t).Expect(only[*history.Unread](entries)).To(BeEmpty())
	NewWithT(t).Expect(only[*history.Sent](entries)).To(HaveLen(1))
}

func TestAResultIsFoundAtAnyDepth(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Result(kmsg.Produce, 9, responseFrame(1, produced(9, 45)))).To(BeEquivalentTo("OUT_OF_ORDER_SEQUENCE_NUMBER"))
	g.Expect(Result(kmsg.EndTxn, 3, responseFrame(1, &kmsg.EndTxnResponse{Version: 3}))).To(Equal(scenario.ResultOK))
}

func FuzzConversation(f *testing.F) {
	for _, version := range []int16{2, 9, 13} {
		f.Add(requestFrame(1, produce(version, oneRecord())), responseFrame(1, produced(version, 0)))
	}
	for _, records := range [][]byte{oneRecord(), oneMessage()} {
		f.Add(requestFrame(1, produce(2, records)), responseFrame(1, produced(2, 0)))
		f.Add(requestFrame(1, &kmsg.FetchRequest{Version: 12, Topics: []kmsg.FetchRequestTopic{{Topic: "orders", Partitions: []kmsg.FetchRequestTopicPartition{{}}}}}),
			responseFrame(1, &kmsg.FetchResponse{Version: 12, Topics: []kmsg.FetchResponseTopic{{Topic: "orders", Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: records}}}}}))
	}
	f.Add(requestFrame(1, &kmsg.OffsetCommitRequest{Version: 8, Group: "g", Topics: []kmsg.OffsetCommitRequestTopic{{Topic: "orders", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 5}}}}}),
		responseFrame(1, &kmsg.OffsetCommitResponse{Version: 8, Topics: []kmsg.OffsetCommitResponseTopic{{Topic: "orders", Partitions: []kmsg.OffsetCommitResponseTopicPartition{{}}}}}))
	f.Add(requestFrame(1, &kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: "kgo"}), []byte{0, 0, 0, 1})
	f.Fuzz(func(t *testing.T, request, response []byte) {
		entries := converse(t, func(c *Conversation) {
			c.Request(request)
			c.Request(request)
			c.Response(response)
			c.Request(request)
			c.HungUp(io.EOF, false)
			c.Closed()
		})
		for _, sent := range only[*history.Sent](entries) {
			if !slices.ContainsFunc(only[*history.Answered](entries), func(a *history.Answered) bool { return a.Request == sent.Request }) {
				t.Errorf("the client has hung up, yet %+v has no outcome", sent)
			}
		}
		if h, ok := wire.ReadHeader(request); ok {
			Result(h.Key, max(h.Version, 0), response)
		}
	})
}
