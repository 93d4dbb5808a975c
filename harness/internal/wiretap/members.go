package wiretap

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

func (c *Conversation) join(h wire.Header, r *request, at trace.Time) {
	var request kmsg.JoinGroupRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	member := history.Member{Group: request.Group, ID: request.MemberID}
	c.tap.Add(&history.Joining{Stamp: c.stamp(at, 0), Member: member})
	// Other kinds of group, such as those of Connect, hand out something else than partitions.
	consumes := request.ProtocolType == "consumer"
	expect(c, h, r, func(response *kmsg.JoinGroupResponse, at trace.Time) {
		if member.ID = response.MemberID; member.ID != "" {
			c.caller.Members[member] = false
		}
		if consumes && response.ErrorCode == 0 {
			c.tap.consumers[member] = true
			c.tap.Add(&history.Joined{Stamp: c.stamp(at, 0), Member: member, Generation: response.Generation, Leader: response.LeaderID})
		}
	})
}

func (c *Conversation) sync(h wire.Header, r *request) {
	var request kmsg.SyncGroupRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	member := history.Member{Group: request.Group, ID: request.MemberID}
	synced := &history.Synced{Member: member, Instance: *cmp.Or(request.InstanceID, new("")), Generation: request.Generation}
	expect(c, h, r, func(response *kmsg.SyncGroupResponse, at trace.Time) {
		var assignment kmsg.ConsumerMemberAssignment
		if response.ErrorCode != 0 || !c.tap.consumers[member] {
			return
		}
		if len(response.MemberAssignment) > 0 && assignment.ReadFrom(response.MemberAssignment) != nil {
			c.undecoded("was given an assignment that cannot be decoded", false)
			return
		}
		for _, topic := range assignment.Topics {
			synced.Places = c.appendPlaces(synced.Places, topic.Topic, [16]byte{}, topic.Partitions)
		}
		synced.Stamp, c.caller.Group = c.stamp(at, 0), member.Group
		c.tap.Add(synced)
	})
}

func (c *Conversation) beat(h wire.Header, r *request, at trace.Time) {
	var request kmsg.ConsumerGroupHeartbeatRequest
	if !c.read(&request, h, h.Rest) {
		return
	}
	beat := &history.Beat{Stamp: c.stamp(at, c.tap.NewRequest()), Member: history.Member{Group: request.Group, ID: request.MemberID}, Epoch: request.MemberEpoch}
	if request.Topics != nil {
		beat.Holds = []history.Place{}
	}
	for _, topic := range request.Topics {
		beat.Holds = c.appendPlaces(beat.Holds, "", topic.TopicID, topic.Partitions)
	}
	c.tap.Add(beat)
	expect(c, h, r, func(response *kmsg.ConsumerGroupHeartbeatResponse, at trace.Time) {
		if response.ErrorCode != 0 {
			return
		}
		assigned := &history.Assigned{Stamp: c.stamp(at, beat.Request), Member: beat.Member, Epoch: response.MemberEpoch}
		assigned.ID = cmp.Or(*cmp.Or(response.MemberID, new("")), beat.ID)
		if response.Assignment != nil {
			assigned.Places = []history.Place{}
			for _, topic := range response.Assignment.Topics {
				assigned.Places = c.appendPlaces(assigned.Places, "", topic.TopicID, topic.Partitions)
			}
		}
		c.caller.Group, c.caller.Members[assigned.Member] = beat.Group, true
		c.tap.Add(assigned)
	})
}

func (c *Conversation) appendPlaces(places []history.Place, topic string, id [16]byte, indexes []int32) []history.Place {
	for _, index := range indexes {
		places = append(places, c.tap.place(topic, id, index))
	}
	return places
}
