package wiretap

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/harness/internal/workload"
	"highwater/model/scenario"
	"highwater/model/trace"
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
	protocol := 1
	if h.Version >= secondProtocol {
		protocol = 2
	}
	conclude, retract := c.link.End(workload.Session{Producer: request.ProducerID, Epoch: request.ProducerEpoch}, request.Commit, protocol, at)
	c.retract = retract
	expect(c, h, r, func(response *kmsg.EndTxnResponse, at trace.Time) {
		conclude(workload.ResultOf(response.ErrorCode), at)
	})
}

// commits holds what takes the result of each partition in a request.
type commits map[workload.Place]func(scenario.Result, trace.Time)

func (all commits) conclude(place workload.Place, code int16, at trace.Time) {
	if conclude := all[place]; conclude != nil {
		conclude(workload.ResultOf(code), at)
	}
}

func (c *Conversation) commit(h wire.Header, r *request, at trace.Time) {
	var request kmsg.OffsetCommitRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	open, by := commits{}, workload.Committer{Group: request.Group, Generation: request.Generation}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			place := workload.Place{Topic: topic.Topic, TopicID: topic.TopicID, Index: p.Partition}
			open[place] = c.link.Commit(by, place, p.Offset, at)
		}
	}
	expect(c, h, r, func(response *kmsg.OffsetCommitResponse, at trace.Time) {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				open.conclude(workload.Place{Topic: topic.Topic, TopicID: topic.TopicID, Index: p.Partition}, p.ErrorCode, at)
			}
		}
	})
}

func (c *Conversation) commitInTransaction(h wire.Header, r *request, at trace.Time) {
	var request kmsg.TxnOffsetCommitRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	open, by := commits{}, workload.Committer{
		Group: request.Group, Generation: request.Generation, Transactional: request.TransactionalID,
		Session: workload.Session{Producer: request.ProducerID, Epoch: request.ProducerEpoch},
	}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			place := workload.Place{Topic: topic.Topic, TopicID: topic.TopicID, Index: p.Partition}
			open[place] = c.link.Commit(by, place, p.Offset, at)
		}
	}
	expect(c, h, r, func(response *kmsg.TxnOffsetCommitResponse, at trace.Time) {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				open.conclude(workload.Place{Topic: topic.Topic, TopicID: topic.TopicID, Index: p.Partition}, p.ErrorCode, at)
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
		c.link.Join(request.Group, at)
	}
	for _, group := range request.Groups {
		c.link.Join(group.Group, at)
	}
}

func (c *Conversation) forget(h wire.Header, at trace.Time) {
	var groups kmsg.DeleteGroupsRequest
	var offsets kmsg.OffsetDeleteRequest
	if h.Key == kmsg.OffsetDelete && c.read(&offsets, h, h.Rest) {
		c.link.Forget(offsets.Group, at)
	} else if h.Key == kmsg.DeleteGroups && c.read(&groups, h, h.Rest) {
		for _, group := range groups.Groups {
			c.link.Forget(group, at)
		}
	}
}

func (c *Conversation) join(h wire.Header, r *request, at trace.Time) {
	var request kmsg.JoinGroupRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	// Other kinds of group, such as those of Connect, hand out something else than partitions.
	if c.link.Join(request.Group, at); request.ProtocolType != "consumer" {
		return
	}
	group := request.Group
	expect(c, h, r, func(response *kmsg.JoinGroupResponse, _ trace.Time) {
		if response.ErrorCode == 0 {
			c.link.Joined(group, response.MemberID, workload.Generation{Number: response.Generation, Leader: response.LeaderID})
		}
	})
}

func (c *Conversation) sync(h wire.Header, r *request) {
	var request kmsg.SyncGroupRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	group, member, instance, generation := request.Group, request.MemberID, *cmp.Or(request.InstanceID, new("")), request.Generation
	expect(c, h, r, func(response *kmsg.SyncGroupResponse, at trace.Time) {
		var assignment kmsg.ConsumerMemberAssignment
		if response.ErrorCode != 0 || !c.link.Assigning(group, member) {
			return
		}
		if len(response.MemberAssignment) > 0 && assignment.ReadFrom(response.MemberAssignment) != nil {
			c.link.Undecoded("was given an assignment that cannot be decoded", false)
			return
		}
		var places []workload.Place
		for _, topic := range assignment.Topics {
			for _, index := range topic.Partitions {
				places = append(places, workload.Place{Topic: topic.Topic, Index: index})
			}
		}
		c.link.Synced(group, member, instance, generation, places, at)
	})
}

func (c *Conversation) beat(h wire.Header, r *request) {
	var request kmsg.ConsumerGroupHeartbeatRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	beat := workload.Heartbeat{Group: request.Group, Member: request.MemberID, Epoch: request.MemberEpoch}
	if request.Topics != nil {
		beat.Holds = []workload.Place{}
	}
	for _, topic := range request.Topics {
		beat.Holds = appendPlaces(beat.Holds, topic.TopicID, topic.Partitions)
	}
	conclude := c.link.Beat(beat)
	expect(c, h, r, func(response *kmsg.ConsumerGroupHeartbeatResponse, at trace.Time) {
		if response.ErrorCode != 0 {
			return
		}
		var told []workload.Place
		if response.Assignment != nil {
			told = []workload.Place{}
			for _, topic := range response.Assignment.Topics {
				told = appendPlaces(told, topic.TopicID, topic.Partitions)
			}
		}
		conclude(*cmp.Or(response.MemberID, new("")), response.MemberEpoch, told, at)
	})
}

func appendPlaces(places []workload.Place, topic [16]byte, indexes []int32) []workload.Place {
	for _, index := range indexes {
		places = append(places, workload.Place{TopicID: topic, Index: index})
	}
	return places
}
