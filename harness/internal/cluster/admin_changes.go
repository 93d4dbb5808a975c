package cluster

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// AddPartitions uses a raw request, since kadm cannot give an assignment.
func (a *Admin) AddPartitions(ctx context.Context, add scenario.AddPartitions) trace.Reply {
	topic := kmsg.CreatePartitionsRequestTopic{Topic: add.Topic, Count: add.Count}
	for _, replicas := range add.Assignment {
		topic.Assignment = append(topic.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: replicas})
	}
	request := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{topic}, TimeoutMillis: int32(a.timeout.Milliseconds())}
	response, err := request.RequestWith(ctx, a.raw.SeedBrokers()[0])
	if err == nil && len(response.Topics) != 1 {
		err = errNoResult
	}
	if err != nil {
		return replyTo(scenario.Partition{}, err, "")
	}
	return replyOf(scenario.Partition{}, response.Topics[0].ErrorCode, response.Topics[0].ErrorMessage)
}

// DeleteTopic goes straight to a broker, as CreateTopic does.
func (a *Admin) DeleteTopic(ctx context.Context, name string) trace.Reply {
	request := &kmsg.DeleteTopicsRequest{TopicNames: []string{name}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}, TimeoutMillis: int32(a.timeout.Milliseconds())}
	response, err := request.RequestWith(ctx, a.raw.SeedBrokers()[0])
	if err == nil && len(response.Topics) != 1 {
		err = errNoResult
	}
	if err != nil {
		return replyTo(scenario.Partition{}, err, "")
	}
	return replyOf(scenario.Partition{}, response.Topics[0].ErrorCode, response.Topics[0].ErrorMessage)
}

// Unregister removes a broker's registration.
func (a *Admin) Unregister(ctx context.Context, id NodeID) trace.Reply {
	response, err := (&kmsg.UnregisterBrokerRequest{BrokerID: id}).RequestWith(ctx, a.raw.SeedBrokers()[0])
	if err != nil {
		return replyTo(scenario.Partition{}, err, "")
	}
	return replyOf(scenario.Partition{}, response.ErrorCode, response.ErrorMessage)
}

// DeleteRecords asks a partition's leader, once and at its own address, to move the log's start.
func (c *Cluster) DeleteRecords(ctx context.Context, leader NodeID, p scenario.Partition, before int64, timeout time.Duration) trace.Reply {
	request := &kmsg.DeleteRecordsRequest{Version: wire.DeleteRecordsVersion, TimeoutMillis: int32(timeout.Milliseconds()), Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic: p.Topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: p.Index, Offset: before}},
	}}}
	var response kmsg.DeleteRecordsResponse
	err := c.call(ctx, c.Node(leader).Address(launch.Client), request, &response, timeout)
	if err == nil && (len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1) {
		err = errNoResult
	}
	if err != nil {
		return replyTo(p, err, "")
	}
	return replyOf(p, response.Topics[0].Partitions[0].ErrorCode, nil)
}

// SetQuota goes straight to a broker, as CreateTopic does.
func (a *Admin) SetQuota(ctx context.Context, quota scenario.Quota) trace.Reply {
	entry := kmsg.AlterClientQuotasRequestEntry{Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id", Name: &quota.Client}}}
	for name, rate := range quota.Rates() {
		entry.Ops = append(entry.Ops, kmsg.AlterClientQuotasRequestEntryOp{Key: name, Value: float64(rate), Remove: rate == 0})
	}
	response, err := (&kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{entry}}).RequestWith(ctx, a.raw.SeedBrokers()[0])
	if err == nil && len(response.Entries) != 1 {
		err = errNoResult
	}
	if err != nil {
		return replyTo(scenario.Partition{}, err, "")
	}
	return replyOf(scenario.Partition{}, response.Entries[0].ErrorCode, response.Entries[0].ErrorMessage)
}

// MoveReplica asks a broker, once and at its own address, to move its replica to a disk.
func (c *Cluster) MoveReplica(ctx context.Context, broker NodeID, p scenario.Partition, disk int, timeout time.Duration) trace.Reply {
	node := c.Node(broker)
	request := &kmsg.AlterReplicaLogDirsRequest{Version: 2, Dirs: []kmsg.AlterReplicaLogDirsRequestDir{{
		Dir: node.LogDir(disk), Topics: []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: p.Topic, Partitions: []int32{p.Index}}},
	}}}
	var response kmsg.AlterReplicaLogDirsResponse
	err := c.call(ctx, node.Address(launch.Client), request, &response, timeout)
	if err == nil && (len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1) {
		err = errNoResult
	}
	if err != nil {
		return replyTo(scenario.Partition{}, err, "")
	}
	return replyOf(scenario.Partition{}, response.Topics[0].Partitions[0].ErrorCode, nil)
}
