package observer

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// brokerPatience is how long a broker that no fault touches may take to answer.
const brokerPatience = 10 * time.Second

// Answer is a broker's own word on one of its replicas.
type Answer struct {
	trace.ReplicaAnswer
	// Epoch is the leader epoch in its view.
	Epoch int32
}

// Answers holds, for each partition, the answer of each serving broker that has a replica of it.
type Answers map[scenario.Partition]map[NodeID]Answer

// Brokers asks brokers about their replicas. It is for one goroutine.
type Brokers struct {
	address func(NodeID) string
	conns   map[NodeID]*wire.Conn
}

// NewBrokers returns a Brokers that finds a broker's own client listener through address.
func NewBrokers(address func(NodeID) string) *Brokers {
	return &Brokers{address: address, conns: map[NodeID]*wire.Conn{}}
}

// Close ends its connections.
func (b *Brokers) Close() {
	for _, conn := range b.conns {
		if conn.Open() {
			conn.Close()
		}
	}
}

// Ask asks every serving broker. All high watermarks are read before any log end,
// so that under load no log in the ISR seems to end below the leader's high watermark.
func (b *Brokers) Ask(ctx context.Context, view View) (Answers, error) {
	var questions []*question
	for _, node := range view.SortedNodes() {
		if !node.Serving() {
			continue
		}
		if !b.conns[node.ID].Open() {
			conn, err := wire.Dial(context.WithoutCancel(ctx), b.address(node.ID), clientID, brokerPatience)
			if err != nil {
				return nil, fmt.Errorf("broker %d: %w", node.ID, err)
			}
			b.conns[node.ID] = conn
		}
		questions = append(questions, &question{node: node.ID, conn: b.conns[node.ID], answers: map[scenario.Partition]*Answer{}})
	}
	defer context.AfterFunc(ctx, sync.OnceFunc(func() {
		for _, q := range questions {
			q.conn.Close()
		}
	}))()
	for _, phase := range []func(*question) error{(*question).highWatermarks, (*question).logEnds} {
		var group errgroup.Group
		for _, q := range questions {
			group.Go(func() error {
				if err := phase(q); err != nil {
					return fmt.Errorf("broker %d: %w", q.node, err)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	answers := Answers{}
	for _, q := range questions {
		for id, answer := range q.answers {
			if answers[id] == nil {
				answers[id] = map[NodeID]Answer{}
			}
			answers[id][q.node] = *answer
		}
	}
	return answers, nil
}

// question is one round of requests to one broker. A replica that the broker has not set up yet drops out of it.
type question struct {
	node    NodeID
	conn    *wire.Conn
	answers map[scenario.Partition]*Answer
}

func (q *question) byTopic() map[string][]int32 {
	topics := map[string][]int32{}
	for id := range q.answers {
		topics[id.Topic] = append(topics[id.Topic], id.Index)
	}
	return topics
}

func (q *question) view() error {
	var response kmsg.MetadataResponse
	if err := q.conn.Call(&kmsg.MetadataRequest{Version: wire.MetadataVersion}, &response, brokerPatience); err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if topic.Topic != nil && !unrecorded(*topic.Topic) && slices.Contains(p.Replicas, q.node) {
				q.answers[scenario.Partition{Topic: *topic.Topic, Index: p.Partition}] = &Answer{trace.ReplicaAnswer{Leader: p.Leader}, p.LeaderEpoch}
			}
		}
	}
	return nil
}

// highWatermarks uses Fetch, which followers answer too, and which ListOffsets' guard after an election does not stop.
// It fetches at the log end, where there is nothing to send.
func (q *question) highWatermarks() error {
	if err := q.view(); err != nil {
		return err
	}
	if err := q.logEnds(); err != nil {
		return err
	}
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.ReplicaID, request.MaxBytes = wire.FetchVersion, -1, 1
	for name, indexes := range q.byTopic() {
		topic := kmsg.FetchRequestTopic{Topic: name}
		for _, index := range indexes {
			p := kmsg.NewFetchRequestTopicPartition()
			p.Partition, p.FetchOffset, p.PartitionMaxBytes = index, q.answers[scenario.Partition{Topic: name, Index: index}].LEO, 1
			topic.Partitions = append(topic.Partitions, p)
		}
		request.Topics = append(request.Topics, topic)
	}
	var response kmsg.FetchResponse
	if err := q.conn.Call(request, &response, brokerPatience); err != nil {
		return err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if id := (scenario.Partition{Topic: topic.Topic, Index: p.Partition}); p.ErrorCode != 0 {
				delete(q.answers, id)
			} else if q.answers[id] != nil {
				q.answers[id].HW, q.answers[id].LSO, q.answers[id].Start = p.HighWatermark, p.LastStableOffset, p.LogStartOffset
			}
		}
	}
	return nil
}

// logEnds asks as the debugging replica, for which a broker skips the leader check and looks past the high watermark.
func (q *question) logEnds() error {
	const debuggingReplica, latest = -2, -1
	request := &kmsg.ListOffsetsRequest{Version: wire.ListOffsetsVersion, ReplicaID: debuggingReplica}
	for name, indexes := range q.byTopic() {
		topic := kmsg.ListOffsetsRequestTopic{Topic: name}
		for _, index := range indexes {
			topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: index, CurrentLeaderEpoch: -1, Timestamp: latest})
		}
		request.Topics = append(request.Topics, topic)
	}
	var response kmsg.ListOffsetsResponse
	if err := q.conn.Call(request, &response, brokerPatience); err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if id := (scenario.Partition{Topic: topic.Topic, Index: p.Partition}); p.ErrorCode != 0 {
				delete(q.answers, id)
			} else if q.answers[id] != nil {
				q.answers[id].LEO = p.Offset
			}
		}
	}
	return nil
}

// Settings returns the effective values of some settings, of a topic or else of the node at the address itself.
func Settings(ctx context.Context, address, topic string, node NodeID, names []string) (scenario.Config, error) {
	conn, err := wire.Dial(ctx, address, clientID, brokerPatience)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	resource := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: names}
	if topic == "" {
		resource.ResourceType, resource.ResourceName = kmsg.ConfigResourceTypeBroker, fmt.Sprint(node)
	}
	var response kmsg.DescribeConfigsResponse
	request := &kmsg.DescribeConfigsRequest{Version: wire.DescribeConfigsVersion, Resources: []kmsg.DescribeConfigsRequestResource{resource}}
	if err := conn.Call(request, &response, brokerPatience); err != nil {
		return nil, err
	}
	values := scenario.Config{}
	for _, described := range response.Resources {
		if err := kerr.ErrorForCode(described.ErrorCode); err != nil {
			return nil, err
		}
		for _, config := range described.Configs {
			if config.Value != nil {
				values[config.Name] = *config.Value
			}
		}
	}
	return values, nil
}
