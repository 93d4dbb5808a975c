package relay

import (
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

// Heartbeat is a broker's latest heartbeat that the controller accepted.
type Heartbeat struct {
	Sent time.Time
	// MetadataOffset is the last record of the metadata log that the broker has fully applied.
	MetadataOffset int64
	// To is the controller that accepted it.
	To NodeID
}

// Fetch is a follower's latest fetch that its leader accepted, and so what the leader knows of its log.
type Fetch struct {
	Epoch  int32
	Offset int64
	// Truncated is set if the leader's last word on the partition was to truncate. The follower ignored the high
	// watermark in that answer, and the fetch session does not repeat one that has not changed.
	Truncated bool
}

type partitionID struct {
	topic [16]byte
	index int32
}

type fetchKey struct {
	follower, leader NodeID
	partitionID
}

// asked is a request that awaits its response.
type asked struct {
	key       kmsg.Key
	version   int16
	heartbeat Heartbeat
	// answer gets the response to a request that was held; nil for any other.
	answer chan<- []byte
}

// Heartbeat returns a broker's latest accepted heartbeat; the zero value if there was none.
func (r *Relay) Heartbeat(broker NodeID) Heartbeat {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heartbeats[broker]
}

// Fetches is the latest accepted fetch of every follower, at one moment.
type Fetches map[fetchKey]Fetch

// Fetches returns a copy of what the relay has seen so far.
func (r *Relay) Fetches() Fetches {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.fetches)
}

// Of returns one follower's latest accepted fetch of a partition from a leader.
func (f Fetches) Of(follower, leader NodeID, topic [16]byte, index int32) (Fetch, bool) {
	fetch, ok := f[fetchKey{follower, leader, partitionID{topic, index}}]
	return fetch, ok
}

// asking notes a request that is about to be passed on.
func (c *connection) asking(frame []byte, answer chan<- []byte) {
	h, ok := wire.ReadHeader(frame)
	if !ok {
		return
	}
	request := asked{key: h.Key, version: h.Version, answer: answer}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch traffic := c.link.Traffic; {
	case h.Key == kmsg.Produce && traffic == scenario.ClientTraffic:
		// Only the start matters, and decoding the records would cost throughput.
		if !expectsAck(h) {
			c.unanswered = true
			return
		}
	case c.guest != nil, c.script != "":
	case h.Key == kmsg.Fetch && traffic == scenario.ControllerTraffic:
	case h.Key == kmsg.Fetch && traffic == scenario.ReplicationTraffic:
		var fetch kmsg.FetchRequest
		if !wire.Decode(&fetch, h.Version, h.Rest) {
			return
		}
		c.updateSession(&fetch)
	case h.Key == kmsg.BrokerHeartbeat && traffic == scenario.ControllerTraffic:
		var heartbeat kmsg.BrokerHeartbeatRequest
		if !wire.Decode(&heartbeat, h.Version, h.Rest) {
			return
		}
		request.heartbeat = Heartbeat{time.Now(), heartbeat.CurrentMetadataOffset, c.port.Node}
	case !c.betweenNodes():
		return
	}
	c.asked[h.Correlation] = request
}

// expectsAck reports whether a produce request has acks other than 0.
func expectsAck(h wire.Header) bool {
	const firstFlexible, firstTransactional = 9, 3
	in := kbin.Reader{Src: h.Rest}
	if h.Version >= firstFlexible {
		if in.Uvarint() != 0 {
			return true
		}
		in.UnsafeCompactNullableString()
	} else if h.Version >= firstTransactional {
		in.UnsafeNullableString()
	}
	return in.Int16() != 0
}

func (c *connection) updateSession(fetch *kmsg.FetchRequest) {
	if fetch.SessionEpoch <= 0 || c.session == nil {
		c.session = map[partitionID]Fetch{}
	}
	for _, topic := range fetch.ForgottenTopics {
		for _, index := range topic.Partitions {
			delete(c.session, partitionID{topic.TopicID, index})
		}
	}
	for _, topic := range fetch.Topics {
		for _, p := range topic.Partitions {
			id := partitionID{topic.TopicID, p.Partition}
			c.session[id] = Fetch{p.CurrentLeaderEpoch, p.FetchOffset, c.session[id].Truncated}
		}
	}
}

// answered notes a response. It reports false for one that is to be lost, and the connection
// goes with it: a later response could not be delivered in its place.
func (c *connection) answered(frame []byte) bool {
	in := kbin.Reader{Src: frame}
	correlation := in.Int32()
	c.mu.Lock()
	request, known := c.asked[correlation]
	delete(c.asked, correlation)
	var accepted map[partitionID]Fetch
	if known && request.key == kmsg.Fetch && c.link.Traffic == scenario.ReplicationTraffic {
		accepted = c.acceptedFetches(request.version, in.Src)
	}
	c.mu.Unlock()
	if known && (!c.passes(request.key, true) || request.answer == nil && c.catchAnswer(request.key)) {
		return false
	}

	r := c.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, at := range accepted {
		r.fetches[fetchKey{c.link.From, c.link.To, id}] = at
	}
	switch {
	case !known:
	case request.answer != nil:
		request.answer <- frame
		return false
	case request.key == kmsg.Produce:
		return !r.faults.On(c.link.From, c.link.To, c.link.Traffic).DropAcks
	case request.key == kmsg.BrokerHeartbeat:
		var response kmsg.BrokerHeartbeatResponse
		if wire.Decode(&response, request.version, in.Src) && response.ErrorCode == 0 {
			r.heartbeats[c.link.From] = request.heartbeat
		}
	}
	return true
}

// acceptedFetches returns the session's partitions for which the leader found no fault with the fetch offset.
// A fetcher has one request in flight, so the session is still as that request left it.
func (c *connection) acceptedFetches(version int16, body []byte) map[partitionID]Fetch {
	var response kmsg.FetchResponse
	if !wire.Decode(&response, version, body) || response.ErrorCode != 0 {
		return nil
	}
	accepted := maps.Clone(c.session)
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			id := partitionID{topic.TopicID, p.Partition}
			fetch, known := c.session[id]
			if !known {
				continue
			}
			fetch.Truncated = p.DivergingEpoch.EndOffset >= 0
			if c.session[id], accepted[id] = fetch, fetch; p.ErrorCode != 0 || fetch.Truncated {
				delete(accepted, id)
			}
		}
	}
	return accepted
}
