package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/operator/internal/brokerconfig"
	"highwater/internal/text"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// Settings are asked for by name, so no secret ever crosses the wire.

const topicsPerRequest = 1000

func (r *reader) topicSettings(ctx context.Context) error {
	var denied []string
	for topics := range slices.Chunk(r.cluster.Topics, topicsPerRequest) {
		request := kmsg.NewPtrDescribeConfigsRequest()
		for _, t := range topics {
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: t.Name,
				ConfigNames: []string{forecast.MinISRSetting, forecast.UncleanSetting},
			})
		}
		answer, err := request.RequestWith(ctx, r.client)
		if err != nil {
			return err
		}
		for _, resource := range answer.Resources {
			topic := r.topics[resource.ResourceName]
			if resource.ErrorCode != 0 || topic == nil {
				denied = append(denied, resource.ResourceName)
				continue
			}
			for _, setting := range resource.Configs {
				if setting.Value != nil {
					topic.Config[setting.Name] = *setting.Value
				}
			}
		}
	}
	if len(denied) > 0 {
		r.assumef("The settings of %s could not be read, which needs the DescribeConfigs permission. The brokers' apply instead.", text.List(denied, 3))
	}
	r.cluster.Dropped = append(r.cluster.Dropped, "Settings that do not decide replication, which were not read.")
	return nil
}

func (r *reader) brokerSettings(ctx context.Context) error {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, b := range r.cluster.Brokers {
		if !b.Down {
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: fmt.Sprint(b.ID), ConfigNames: brokerconfig.Kept,
			})
		}
	}
	var configs []scenario.Config
	var failure error
	for _, shard := range r.client.RequestSharded(ctx, request) {
		if shard.Err != nil {
			failure = shard.Err
			continue
		}
		for _, resource := range shard.Resp.(*kmsg.DescribeConfigsResponse).Resources {
			if err := kerr.ErrorForCode(resource.ErrorCode); err != nil {
				failure = err
			}
			config := scenario.Config{}
			for _, setting := range resource.Configs {
				if setting.Value != nil && setting.Source != kmsg.ConfigSourceDefaultConfig {
					config[setting.Name] = *setting.Value
				}
			}
			configs = append(configs, config)
		}
	}
	if failure != nil {
		r.assumef("Not every broker's settings could be read (%s). Kafka's defaults fill the gaps.", errorName(failure))
	}
	r.assumef("The controllers are assumed to have the brokers' values of %s and broker.session.timeout.ms. Theirs are the ones that count, and cannot be read through a broker.", forecast.UncleanSetting)
	brokerconfig.Merge(r.cluster, configs)
	return nil
}
