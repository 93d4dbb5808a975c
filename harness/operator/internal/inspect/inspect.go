// Package inspect reads the shape of a cluster that Highwater did not start, and can change nothing in it.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"highwater/internal/text"
	"highwater/model/forecast"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// readRequests are all that the client knows how to send.
var readRequests = []kmsg.Key{
	kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.SASLAuthenticate,
	kmsg.Metadata, kmsg.DescribeCluster, kmsg.DescribeConfigs, kmsg.DescribeTopicPartitions, kmsg.ListPartitionReassignments,
}

func newClient(seeds []string, security Security) (*kgo.Client, error) {
	stable, allowed := kversion.Stable(), &kversion.Versions{}
	for _, key := range readRequests {
		version, _ := stable.LookupMaxKeyVersion(key.Int16())
		allowed.SetMaxKeyVersion(key.Int16(), version)
	}
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(seeds...), kgo.ClientID("highwater-import"), kgo.MaxVersions(allowed), kgo.DisableClientMetrics(),
		kgo.DialTimeout(5 * time.Second), kgo.RequestRetries(len(seeds) + 1), kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
	}, security.options...)...)
}

// Read returns the cluster behind the seed addresses.
func Read(ctx context.Context, seeds []string, security Security) (*forecast.Cluster, error) {
	client, err := newClient(seeds, security)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	r := &reader{client: client, cluster: &forecast.Cluster{}, topics: map[string]*forecast.Topic{}}
	for _, read := range []func(context.Context) error{r.version, r.metadata, r.fencedBrokers, r.moves, r.eligibleLeaders, r.topicSettings, r.brokerSettings} {
		if err := read(ctx); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return nil, explain(err, seeds, security)
		}
	}
	return r.cluster, nil
}

// explain does not wrap the error, so that the only text left of it is the one without the password.
func explain(err error, seeds []string, security Security) error {
	reason, remedy := err.Error(), "check the address, and that security.protocol in --command-config is the listener's"
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, kerr.UnsupportedSaslMechanism):
		remedy = "check sasl.mechanism, and the user and password in sasl.jaas.config"
	case strings.Contains(reason, "x509:"):
		remedy = "check the trust store, and that the broker's certificate names this host"
	case strings.Contains(reason, "remote error: tls:"):
		remedy = "check that the key store has a certificate which the broker trusts"
	}
	if security.secret != "" {
		reason = strings.ReplaceAll(reason, security.secret, "[hidden]")
	}
	return fmt.Errorf("cannot read the cluster at %s (%s): %s", strings.Join(seeds, ","), reason, remedy)
}

type reader struct {
	client  *kgo.Client
	cluster *forecast.Cluster
	topics  map[string]*forecast.Topic
	// speaks has the newest version of each request that the first broker takes.
	speaks *kversion.Versions
}

func (r *reader) assumef(format string, args ...any) {
	r.cluster.Assumptions = append(r.cluster.Assumptions, fmt.Sprintf(format, args...))
}

// firstLevels are the metadata.version levels with which each line begins (MetadataVersion.java).
var firstLevels = []struct {
	level int16
	line  string
}{{31, "4.4"}, {30, "4.3"}, {28, "4.2"}, {26, "4.1"}, {22, "4.0"}, {21, "3.9"}, {20, "3.8"}, {15, "3.7"}, {0, "3.6"}}

const firstLevelOfOldestLine = 12

// version tells the software by the highest level that it supports, since the rules follow the code that runs.
func (r *reader) version(ctx context.Context) error {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "highwater", "1"
	answer, err := request.RequestWith(ctx, r.client)
	if err != nil {
		return err
	}
	r.speaks, r.cluster.ELR = kversion.FromApiVersionsResponse(answer), new(false)
	for _, feature := range answer.FinalizedFeatures {
		if feature.Name == trace.ELRFeature {
			r.cluster.ELR = new(feature.MaxVersionLevel > 0)
		}
	}
	i := slices.IndexFunc(answer.SupportedFeatures, func(f kmsg.ApiVersionsResponseSupportedFeature) bool { return f.Name == "metadata.version" })
	if i < 0 {
		r.assumef("The cluster seems to use ZooKeeper. The rules here are those of KRaft.")
		return kerr.ErrorForCode(answer.ErrorCode)
	}
	level := answer.SupportedFeatures[i].MaxVersion
	if level < firstLevelOfOldestLine {
		r.assumef("The brokers are older than any version that is modelled, so the oldest stands in.")
	}
	for _, first := range firstLevels {
		if level >= first.level {
			r.cluster.Kafka, err = scenario.ParseVersion(first.line)
			break
		}
	}
	return err
}

// metadata asks for all topics. Naming one could create it, where brokers create topics on demand.
func (r *reader) metadata(ctx context.Context) error {
	answer, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, r.client)
	if err != nil {
		return err
	}
	c := r.cluster
	for _, b := range answer.Brokers {
		if broker := c.AddBroker(b.NodeID); b.Rack != nil {
			broker.Rack = *b.Rack
		}
	}
	var unread []string
	for _, t := range answer.Topics {
		if t.Topic == nil {
			continue
		}
		topic := forecast.Topic{Name: *t.Topic, Config: scenario.Config{}}
		for _, p := range t.Partitions {
			if len(p.Replicas) == 0 || len(p.Replicas) > forecast.MaxReplicas {
				unread = append(unread, scenario.Partition{Topic: topic.Name, Index: p.Partition}.String())
				continue
			}
			topic.Partitions = append(topic.Partitions, r.partition(p))
		}
		if len(t.Partitions) == 0 {
			unread = append(unread, topic.Name)
		}
		if len(topic.Partitions) > 0 {
			slices.SortFunc(topic.Partitions, func(a, b forecast.Partition) int { return cmp.Compare(a.Index, b.Index) })
			c.Topics = append(c.Topics, topic)
		}
	}
	if len(unread) > 0 {
		r.assumef("The answer leaves out %s, whose replicas could not be read.", text.List(unread, 3))
	}
	r.assumef("The cluster has no topics but those that this login may describe.")
	slices.SortFunc(c.Topics, func(a, b forecast.Topic) int { return cmp.Compare(a.Name, b.Name) })
	for i := range c.Topics {
		r.topics[c.Topics[i].Name] = &c.Topics[i]
	}
	return nil
}

func (r *reader) partition(p kmsg.MetadataResponseTopicPartition) forecast.Partition {
	for _, id := range p.Replicas {
		if r.cluster.Broker(id) == nil {
			r.cluster.AddBroker(id).Down = true
		}
	}
	slices.Sort(p.ISR)
	return forecast.Partition{
		Index: p.Partition, LastLeader: scenario.NoLeader,
		PartitionState: trace.PartitionState{Leader: p.Leader, Replicas: p.Replicas, ISR: p.ISR},
	}
}

func (r *reader) find(topic string, index int32) *forecast.Partition {
	t := r.topics[topic]
	if t == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(t.Partitions, index, func(p forecast.Partition, i int32) int { return cmp.Compare(p.Index, i) })
	if !found {
		return nil
	}
	return &t.Partitions[i]
}

// fencedBrokers finds the racks of brokers that are down, which Kafka tells from 4.0.
func (r *reader) fencedBrokers(ctx context.Context) error {
	if version, _ := r.speaks.LookupMaxKeyVersion(kmsg.DescribeCluster.Int16()); version < 2 {
		return nil
	}
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeFencedBrokers = true
	answer, err := request.RequestWith(ctx, r.client)
	if err != nil {
		return err
	}
	for _, b := range answer.Brokers {
		if !b.IsFenced {
			continue
		}
		broker := r.cluster.AddBroker(b.NodeID)
		if broker.Down = true; b.Rack != nil {
			broker.Rack = *b.Rack
		}
	}
	return nil
}

func (r *reader) moves(ctx context.Context) error {
	answer, err := kmsg.NewPtrListPartitionReassignmentsRequest().RequestWith(ctx, r.client)
	if err == nil {
		err = kerr.ErrorForCode(answer.ErrorCode)
	}
	if err != nil {
		r.assumef("Reassignments could not be listed (%s), so none is assumed to be running.", errorName(err))
		return nil
	}
	for _, t := range answer.Topics {
		for _, move := range t.Partitions {
			// A move that began since the metadata was read is left out.
			if p := r.find(t.Topic, move.Partition); p != nil && slices.Equal(p.Replicas, move.Replicas) {
				p.Adding, p.Removing = slices.Sorted(slices.Values(move.AddingReplicas)), slices.Sorted(slices.Values(move.RemovingReplicas))
			}
		}
	}
	return nil
}

func errorName(err error) string {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal.Message
	}
	return "no answer"
}

// eligibleLeaders asks about every topic, since a replica that a move has dropped can be eligible beside a full ISR.
func (r *reader) eligibleLeaders(ctx context.Context) error {
	request := kmsg.NewPtrDescribeTopicPartitionsRequest()
	for _, t := range r.cluster.Topics {
		request.Topics = append(request.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: t.Name})
	}
	for more := *r.cluster.ELR && len(request.Topics) > 0; more; {
		answer, err := request.RequestWith(ctx, r.client)
		if err != nil {
			return err
		}
		for _, t := range answer.Topics {
			for _, described := range t.Partitions {
				if t.Topic != nil {
					setELR(r.find(*t.Topic, described.Partition), described)
				}
			}
		}
		if more = answer.NextCursor != nil; more {
			request.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: answer.NextCursor.Topic, Partition: answer.NextCursor.Partition}
		}
	}
	return nil
}

func setELR(p *forecast.Partition, described kmsg.DescribeTopicPartitionsResponseTopicPartition) {
	if p == nil {
		return
	}
	p.ELR = slices.Sorted(slices.Values(described.EligibleLeaderReplicas))
	if len(described.LastKnownELR) == 1 {
		p.LastLeader = described.LastKnownELR[0]
	}
}
