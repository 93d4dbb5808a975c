package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const adminClient = "highwater-admin"

// Admin makes admin requests, each once. Its replies have no latency yet.
type Admin struct {
	raw     *kgo.Client
	client  *kadm.Client
	timeout time.Duration
}

// Admin returns a client that talks only to the given brokers, and to them directly. KRaft's metadata names
// a random broker as the controller, so a request meant for any other goes to the first of them.
// It speaks what controllers of the given versions understand.
func (c *Cluster) Admin(healthy []NodeID, timeout time.Duration, controllers ...scenario.Version) (*Admin, error) {
	direct := map[string]string{}
	for _, id := range healthy {
		direct[c.ClientAddress(id)] = c.Node(id).Address(launch.Client)
	}
	first := c.ClientAddress(healthy[0])
	raw, err := kgo.NewClient(
		kgo.SeedBrokers(first), kgo.MaxVersions(requestVersions(controllers)), kgo.ClientID(adminClient), kgo.RequestRetries(0), kgo.DisableClientMetrics(),
		// This is all the time that a request gets which has no timeout of its own, such as a change of settings.
		kgo.RequestTimeoutOverhead(max(timeout, time.Second)),
		kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			if direct[address] == "" {
				address = first
			}
			return (&net.Dialer{Timeout: timeout}).DialContext(ctx, network, direct[address])
		}),
	)
	if err != nil {
		return nil, err
	}
	client := kadm.NewClient(raw)
	client.SetTimeoutMillis(int32(timeout.Milliseconds()))
	return &Admin{raw, client, timeout}, nil
}

// requestVersions returns the newest version of each request that may be sent. A broker that has forwarded nothing yet offers
// its own, and hangs up if an older controller then refuses one (KafkaApis.handleInvalidVersionsDuringForwarding).
func requestVersions(controllers []scenario.Version) *kversion.Versions {
	versions := kversion.Stable()
	// From version 5, ApiVersions names the broker that was meant, and any other hangs up (KIP-1242).
	versions.SetMaxKeyVersion(kmsg.ApiVersions.Int16(), 4)
	for _, controller := range controllers {
		if known := kversion.FromString(controller.Line().String()); known != nil {
			known.EachMaxKeyVersion(func(key, newest int16) {
				if ours, ok := versions.LookupMaxKeyVersion(key); ok {
					versions.SetMaxKeyVersion(key, min(ours, newest))
				}
			})
		}
	}
	return versions
}

// Close ends its connections.
func (a *Admin) Close() { a.raw.Close() }

func replyTo(p scenario.Partition, err error, message string) trace.Reply {
	var refusal *kerr.Error
	var explained *kadm.ErrAndMessage
	if errors.As(err, &explained) {
		err, message = explained.Err, explained.ErrMessage
	}
	switch {
	case err == nil:
		return trace.Reply{Partition: p, Result: scenario.ResultOK}
	case errors.As(err, &refusal):
		return trace.Reply{Partition: p, Result: wire.ResultOf(refusal.Code), Message: message}
	}
	return trace.Reply{Partition: p, Result: scenario.ResultNoReply, Message: err.Error()}
}

// replyOf is the reply that an error code and its message stand for, also for a code that the client does not know.
func replyOf(p scenario.Partition, code int16, message *string) trace.Reply {
	reply := trace.Reply{Partition: p, Result: scenario.ResultOK}
	if code != 0 {
		reply.Result, reply.Message = wire.ResultOf(code), *cmp.Or(message, new(""))
	}
	return reply
}

var errNoResult = errors.New("the answer had no result for it")

// CreateTopic uses a raw request, since kadm cannot give an assignment. It goes straight to a broker, which forwards it:
// one that has just started may not yet name a controller in its metadata.
func (a *Admin) CreateTopic(ctx context.Context, topic scenario.Topic) trace.Reply {
	wanted := kmsg.CreateTopicsRequestTopic{Topic: topic.Name, NumPartitions: topic.Partitions, ReplicationFactor: int16(topic.ReplicationFactor)}
	for index, replicas := range topic.Assignment {
		wanted.NumPartitions, wanted.ReplicationFactor = -1, -1
		wanted.ReplicaAssignment = append(wanted.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(index), Replicas: replicas})
	}
	for _, name := range slices.Sorted(maps.Keys(topic.Config)) {
		wanted.Configs = append(wanted.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: new(topic.Config[name])})
	}
	request := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{wanted}, TimeoutMillis: int32(a.timeout.Milliseconds())}
	response, err := request.RequestWith(ctx, a.raw.SeedBrokers()[0])
	if err == nil && len(response.Topics) != 1 {
		err = errNoResult
	}
	if err != nil {
		return replyTo(scenario.Partition{}, err, "")
	}
	return replyOf(scenario.Partition{}, response.Topics[0].ErrorCode, response.Topics[0].ErrorMessage)
}

// Alter changes settings or features. Brokers are the resolved ones of the step. It returns the first refusal, if any.
func (a *Admin) Alter(ctx context.Context, alter scenario.Alter, brokers []NodeID) trace.Reply {
	var changes []kadm.AlterConfig
	for _, name := range slices.Sorted(maps.Keys(alter.Config)) {
		changes = append(changes, kadm.AlterConfig{Op: kadm.SetConfig, Name: name, Value: new(alter.Config[name])})
	}
	for _, name := range alter.Unset {
		changes = append(changes, kadm.AlterConfig{Op: kadm.DeleteConfig, Name: name})
	}
	var responses kadm.AlterConfigsResponses
	var err error
	if alter.Topic != "" {
		responses, err = a.client.AlterTopicConfigs(ctx, changes, alter.Topic)
	} else {
		responses, err = a.client.AlterBrokerConfigs(ctx, changes, brokers...)
	}
	if err == nil && len(responses) == 0 {
		err = errNoResult
	}
	for _, response := range responses {
		if response.Err != nil {
			return replyTo(scenario.Partition{}, response.Err, response.ErrMessage)
		}
	}
	return replyTo(scenario.Partition{}, err, "")
}

// SetFeatures raises or safely lowers finalized feature levels from the present ones.
// It uses a raw request, since kadm drops the message that names the broker which stands in the way.
func (a *Admin) SetFeatures(ctx context.Context, levels, present map[string]int16) trace.Reply {
	const upgrade, safeDowngrade = 1, 2
	request := &kmsg.UpdateFeaturesRequest{TimeoutMillis: int32(a.timeout.Milliseconds())}
	for _, name := range slices.Sorted(maps.Keys(levels)) {
		update := kmsg.UpdateFeaturesRequestFeatureUpdate{Feature: name, MaxVersionLevel: levels[name], UpgradeType: upgrade}
		if levels[name] < present[name] || levels[name] == 0 {
			update.UpgradeType, update.AllowDowngrade = safeDowngrade, true
		}
		request.FeatureUpdates = append(request.FeatureUpdates, update)
	}
	response, err := request.RequestWith(ctx, a.raw.SeedBrokers()[0])
	if err != nil {
		return replyTo(scenario.Partition{}, err, "")
	}
	// Before version 2, a refusal is in the result of its feature.
	for _, result := range response.Results {
		if result.ErrorCode != 0 {
			return replyOf(scenario.Partition{}, result.ErrorCode, result.ErrorMessage)
		}
	}
	return replyOf(scenario.Partition{}, response.ErrorCode, response.ErrorMessage)
}

// Reassign asks for each partition's target, or with a nil one cancels its move.
func (a *Admin) Reassign(ctx context.Context, requests []trace.Request) []trace.Reply {
	var request kadm.AlterPartitionAssignmentsReq
	for _, r := range requests {
		if r.Replicas == nil {
			request.CancelAssign(r.Partition.Topic, r.Partition.Index)
		} else {
			request.Assign(r.Partition.Topic, r.Partition.Index, r.Replicas)
		}
	}
	results, err := a.client.AlterPartitionAssignments(ctx, request)
	return replies(requests, err, func(p scenario.Partition) (trace.Reply, bool) {
		result, ok := results[p.Topic][p.Index]
		return replyTo(p, result.Err, result.ErrMessage), ok
	})
}

// Elect asks for an election in each partition. It uses a raw request, since kadm drops an error of the whole request.
func (a *Admin) Elect(ctx context.Context, requests []trace.Request, unclean bool) []trace.Reply {
	request := kmsg.NewPtrElectLeadersRequest()
	if unclean {
		request.ElectionType = int8(kadm.ElectLiveReplica)
	}
	var set kadm.TopicsSet
	for _, r := range requests {
		set.Add(r.Partition.Topic, r.Partition.Index)
	}
	for _, topic := range set.Sorted() {
		request.Topics = append(request.Topics, kmsg.ElectLeadersRequestTopic{Topic: topic.Topic, Partitions: topic.Partitions})
	}
	results := map[scenario.Partition]trace.Reply{}
	response, err := request.RequestWith(ctx, a.raw)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
		for _, topic := range response.Topics {
			for _, result := range topic.Partitions {
				p := scenario.Partition{Topic: topic.Topic, Index: result.Partition}
				results[p] = replyOf(p, result.ErrorCode, result.ErrorMessage)
			}
		}
	}
	return replies(requests, err, func(p scenario.Partition) (trace.Reply, bool) {
		reply, ok := results[p]
		return reply, ok
	})
}

// replies gives each request its own result. One that has none gets the error of the whole request.
func replies(requests []trace.Request, err error, find func(scenario.Partition) (trace.Reply, bool)) []trace.Reply {
	if err == nil {
		err = errNoResult
	}
	var all []trace.Reply
	for _, r := range requests {
		reply, ok := find(r.Partition)
		if !ok {
			reply = replyTo(r.Partition, err, "")
		}
		all = append(all, reply)
	}
	return all
}
