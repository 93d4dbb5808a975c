package launch

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const trainingTopic = "training"

// train has a small cluster do what scenarios do, and returns a controller and a broker that are down and have
// listed the classes they loaded. A class that it misses is read from its jar when needed, which only costs time.
func train(ctx context.Context, workspace *Workspace) ([]*Node, error) {
	ctx, cancel := context.WithTimeout(ctx, trainingTimeout)
	defer cancel()
	cluster, err := newTrial(ctx, workspace, 2)
	if err != nil {
		return nil, err
	}
	defer cluster.close()
	if err := cluster.start(ctx); err != nil {
		return nil, err
	}
	if err := cluster.awaitBrokers(ctx); err != nil {
		return nil, err
	}
	client, err := cluster.client()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if err := writeAndRead(ctx, client); err != nil {
		return nil, err
	}
	administer(ctx, client)
	// Broker 1 has led one partition and followed the other; now it hands over and shuts down.
	if err := cluster.brokers[0].Stop(ctx); err != nil {
		return nil, err
	}
	// Only a JVM that ends in good order leaves all of its notes.
	err = errors.Join(cluster.brokers[1].Kill(ctx), cluster.controller.Stop(ctx))
	return []*Node{cluster.controller, cluster.brokers[0]}, err
}

func writeAndRead(ctx context.Context, client *kgo.Client) error {
	_, err := kadm.NewClient(client).CreateTopic(ctx, 2, 2, map[string]*string{"min.insync.replicas": new("2")}, trainingTopic)
	if err != nil {
		return fmt.Errorf("creating a topic: %w", err)
	}
	records := []*kgo.Record{
		{Topic: trainingTopic, Partition: 0, Value: []byte("first")},
		{Topic: trainingTopic, Partition: 1, Value: []byte("second")},
	}
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("writing: %w", err)
	}
	client.AddConsumeTopics(trainingTopic)
	defer client.PurgeTopicsFromConsuming(trainingTopic)
	for read := 0; read < len(records); {
		fetches := client.PollFetches(ctx)
		if err := errors.Join(ctx.Err(), fetches.Err()); err != nil {
			return fmt.Errorf("reading: %w", err)
		}
		read += fetches.NumRecords()
	}
	return nil
}

// administer ignores the answers: a refusal loads the same classes, and older versions lack some requests.
func administer(ctx context.Context, client *kgo.Client) {
	admin := kadm.NewClient(client)
	partitions := kadm.TopicsSet{trainingTopic: {0: {}, 1: {}}}
	_, _ = admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "min.insync.replicas", Value: new("1")}}, trainingTopic)
	_, _ = admin.DescribeTopicConfigs(ctx, trainingTopic)
	_, _ = admin.DescribeBrokerConfigs(ctx, 1)
	_, _ = admin.ListEndOffsets(ctx, trainingTopic)
	_, _ = admin.AlterPartitionAssignments(ctx, kadm.AlterPartitionAssignmentsReq{trainingTopic: {0: {1, 2}, 1: {2, 1}}})
	_, _ = admin.ListPartitionReassignments(ctx, partitions)
	_, _ = admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, partitions)
	_, _ = kmsg.NewPtrDescribeTopicPartitionsRequest().RequestWith(ctx, client.SeedBrokers()[0])
}
