package harnesstest

import (
	"fmt"
	"slices"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// Topic stands for a topic of a cluster, or for one of its partitions. It holds no state, so matchers see each change.
type Topic struct {
	cluster   *Cluster
	selection scenario.Selection
}

// Topic creates a topic. Without Replicas or Partitions, it has one partition on up to three brokers.
// With no options at all, a topic that exists already is returned as it is, whoever created it.
func (c *Cluster) Topic(name string, options ...harness.TopicOption) *Topic {
	c.t.Helper()
	topic := &Topic{cluster: c, selection: scenario.Selection{Topic: name}}
	if len(options) == 0 {
		// This takes in a topic that a client has only just created.
		c.Do("wait: settled")
		if _, err := topic.State(); err == nil && name != "" {
			return topic
		}
	}
	var spec scenario.Topic
	for _, option := range options {
		option(&spec)
	}
	if spec.Assignment == nil && spec.Partitions == 0 && spec.ReplicationFactor == 0 {
		spec.ReplicationFactor = min(3, len(c.Bootstrap()))
	}
	c.Do(entry("create_topic", topicKeys{name, spec.Assignment, spec.Partitions, spec.ReplicationFactor, spec.Config}))
	return topic
}

// Name returns the topic's name.
func (t *Topic) Name() string { return t.selection.Topic }

func (t *Topic) String() string { return t.selection.String() }

// GomegaString keeps Gomega from printing the whole cluster.
func (t *Topic) GomegaString() string { return t.String() }

// Partition narrows the topic to one partition.
func (t *Topic) Partition(index int32) *Topic {
	return &Topic{t.cluster, scenario.Selection{Topic: t.Name(), Partitions: []int32{index}}}
}

// State returns the partitions as they are now, in order. It fails if there are none.
func (t *Topic) State() ([]verdict.PartitionPicture, error) {
	partitions := slices.DeleteFunc(t.cluster.State().Partitions, func(p verdict.PartitionPicture) bool { return !t.selection.Covers(p.Partition) })
	if len(partitions) == 0 {
		return nil, fmt.Errorf("the cluster has no %s", t)
	}
	return partitions, nil
}

// Produce sends values in one batch with acks=all, once, to partition 0 or to the one that Partition chose.
// It returns "ok", "no_leader", "no_reply" or the name of Kafka's error. None of them fails the test.
func (t *Topic) Produce(values ...string) string {
	t.cluster.t.Helper()
	return t.produce("", values)
}

func (t *Topic) produce(producer string, values []string) string {
	t.cluster.t.Helper()
	write := produceKeys{Producer: producer, Topic: t.Name(), Values: append([]string{}, values...)}
	if t.selection.Partitions != nil {
		write.Partition = t.selection.Partitions[0]
	}
	return string(t.cluster.Do(entry("produce", write)).Observed.Results[0])
}
