package wiretap

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// expect has a request's answer decoded for take. The request's bytes are used again, so take must not point into them.
func expect[R any, P interface {
	*R
	wire.Message
}](c *Conversation, h wire.Header, r *request, take func(P, trace.Time)) {
	asked := wire.Header{Key: h.Key, Version: h.Version}
	r.answered = func(body []byte, at trace.Time) {
		if response := P(new(R)); c.read(response, asked, body) {
			take(response, at)
		}
	}
}

// secondProtocol is the first version of EndTxn that raises the epoch.
const secondProtocol = 5

func (c *Conversation) end(h wire.Header, r *request, at trace.Time) {
	var request kmsg.EndTxnRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	c.ending = c.tap.NewRequest()
	session := history.Session{Producer: request.ProducerID, Epoch: request.ProducerEpoch}
	ending := &history.Ending{Stamp: c.stamp(at, c.ending), Session: session, Commit: request.Commit, Protocol: 1}
	if h.Version >= secondProtocol {
		ending.Protocol = 2
	}
	c.tap.Add(ending)
	expect(c, h, r, func(response *kmsg.EndTxnResponse, at trace.Time) {
		result := wire.ResultOf(response.ErrorCode)
		if c.answer(ending.Request, result, at); result.Doubtful() {
			return
		}
		if result == scenario.ResultOK && ending.Commit {
			c.caller.committed(c.caller.undecided, at)
			c.tap.outputs = append(c.tap.outputs, c.caller.unsure...)
		}
		c.caller.Ended, c.caller.undecided, c.caller.unsure = c.caller.Ended+1, 0, nil
	})
}

// awaited has the number of each part of a request to a coordinator, by what that part is about.
type awaited[K comparable] map[K]int32

// conclude reports whether a part has succeeded.
func (open awaited[K]) conclude(c *Conversation, about K, code int16, at trace.Time) bool {
	request, asked := open[about]
	if asked {
		delete(open, about)
		c.answer(request, wire.ResultOf(code), at)
	}
	return asked && code == 0
}

func (c *Conversation) committing(open awaited[history.Place], commit history.Committing, place history.Place, offset int64) {
	commit.Request, commit.Place, commit.Offset = c.tap.NewRequest(), place, offset
	c.tap.Add(&commit)
	open[place], c.caller.Group, c.caller.InTransactions = commit.Request, commit.Group, commit.Transactional != ""
	c.caller.TransactionalID = cmp.Or(commit.Transactional, c.caller.TransactionalID)
}

func (c *Conversation) commit(h wire.Header, r *request, at trace.Time) {
	var request kmsg.OffsetCommitRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	open := awaited[history.Place]{}
	by := history.Committing{Stamp: c.stamp(at, 0), Member: history.Member{Group: request.Group, ID: request.MemberID}, Generation: request.Generation}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			c.committing(open, by, c.tap.place(topic.Topic, topic.TopicID, p.Partition), p.Offset)
		}
	}
	expect(c, h, r, func(response *kmsg.OffsetCommitResponse, at trace.Time) {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if open.conclude(c, c.tap.place(topic.Topic, topic.TopicID, p.Partition), p.ErrorCode, at) {
					c.caller.committed(1, at)
				}
			}
		}
	})
}

func (c *Conversation) commitInTransaction(h wire.Header, r *request, at trace.Time) {
	var request kmsg.TxnOffsetCommitRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	open, by := awaited[history.Place]{}, history.Committing{
		Stamp: c.stamp(at, 0), Member: history.Member{Group: request.Group, ID: request.MemberID}, Generation: request.Generation,
		Transactional: request.TransactionalID, Session: history.Session{Producer: request.ProducerID, Epoch: request.ProducerEpoch},
	}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			c.committing(open, by, c.tap.place(topic.Topic, topic.TopicID, p.Partition), p.Offset)
		}
	}
	expect(c, h, r, func(response *kmsg.TxnOffsetCommitResponse, at trace.Time) {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if open.conclude(c, c.tap.place(topic.Topic, topic.TopicID, p.Partition), p.ErrorCode, at) {
					c.caller.undecided++
				}
			}
		}
	})
}

func (c *Conversation) lookUp(h wire.Header, at trace.Time) {
	var request kmsg.OffsetFetchRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	if request.Groups == nil {
		c.tap.Add(&history.LookedUp{Stamp: c.stamp(at, 0), Group: request.Group})
	}
	for _, group := range request.Groups {
		c.tap.Add(&history.LookedUp{Stamp: c.stamp(at, 0), Group: group.Group})
	}
}

func (c *Conversation) deleting(group string, place history.Place, at trace.Time) (request int32) {
	request = c.tap.NewRequest()
	c.tap.Add(&history.Deleting{Stamp: c.stamp(at, request), Group: group, Place: place})
	return request
}

func (c *Conversation) deleteGroups(h wire.Header, r *request, at trace.Time) {
	var request kmsg.DeleteGroupsRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	open := awaited[string]{}
	for _, group := range request.Groups {
		open[group] = c.deleting(group, history.Place{}, at)
	}
	expect(c, h, r, func(response *kmsg.DeleteGroupsResponse, at trace.Time) {
		for _, group := range response.Groups {
			open.conclude(c, group.Group, group.ErrorCode, at)
		}
	})
}

func (c *Conversation) deleteOffsets(h wire.Header, r *request, at trace.Time) {
	var request kmsg.OffsetDeleteRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	open, places := awaited[history.Place]{}, []history.Place(nil)
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			place := history.Place{Topic: topic.Topic, Index: p.Partition}
			open[place], places = c.deleting(request.Group, place, at), append(places, place)
		}
	}
	expect(c, h, r, func(response *kmsg.OffsetDeleteResponse, at trace.Time) {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				open.conclude(c, history.Place{Topic: topic.Topic, Index: p.Partition}, cmp.Or(response.ErrorCode, p.ErrorCode), at)
			}
		}
		for _, place := range places {
			open.conclude(c, place, response.ErrorCode, at)
		}
	})
}
