package harnesstest

import (
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

type (
	producerKeys struct {
		Name     string `json:"name"`
		Protocol int    `json:"protocol,omitempty"`
	}
	consumeKeys struct {
		Group     string `json:"group"`
		Topic     string `json:"topic"`
		Isolation string `json:"isolation"`
	}
)

// Producer is a scripted transactional producer. Each of its methods is one attempt, and returns "ok" or why not.
type Producer struct {
	cluster *Cluster
	name    string
}

// Producer starts one with a transactional id, which fences any earlier one. Protocol is 1, 2, or 0 for the newest on offer.
func (c *Cluster) Producer(id string, protocol int) *Producer {
	c.t.Helper()
	c.Do(entry("producer", producerKeys{id, protocol}))
	return &Producer{c, id}
}

// Produce is Topic.Produce in the producer's transaction. It opens one if none is open.
func (p *Producer) Produce(topic *Topic, values ...string) string {
	p.cluster.t.Helper()
	return topic.produce(p.name, values)
}

// Commit commits the open transaction.
func (p *Producer) Commit() string {
	p.cluster.t.Helper()
	return p.cluster.attempt(entry("commit", p.name))
}

// Abort aborts the open transaction.
func (p *Producer) Abort() string {
	p.cluster.t.Helper()
	return p.cluster.attempt(entry("abort", p.name))
}

// Consume has one member of a group read all that is committed in every partition of the topic, and commit. It returns "ok" or why not.
func (t *Topic) Consume(group string) string {
	t.cluster.t.Helper()
	return t.cluster.attempt(entry("consume", consumeKeys{group, t.Name(), "committed"}))
}

// attempt plays a step whose request may have any answer that a coordinator gives.
func (c *Cluster) attempt(step string) string {
	c.t.Helper()
	results := []scenario.Result{
		scenario.ResultOK, scenario.ResultNoReply, scenario.ResultNoLeader, "COORDINATOR_NOT_AVAILABLE", "NOT_COORDINATOR", "CONCURRENT_TRANSACTIONS",
		"PRODUCER_FENCED", "INVALID_PRODUCER_ID_MAPPING", "INVALID_TXN_STATE",
	}
	return string(c.Do("{" + step + ", expect: {" + entry("result", results) + "}}").Observed.Results[0])
}

// Lag returns how many offsets a group is behind in the topic. It fails unless the group has a commit in each partition, and that a leader.
func (t *Topic) Lag(group string) (total int64, err error) {
	partitions, err := t.State()
	picture := t.cluster.State()
	i := slices.IndexFunc(picture.Groups, func(g trace.GroupProbe) bool { return g.Name == group })
	for _, p := range partitions {
		if i < 0 || picture.Groups[i].Offset(p.Partition) == scenario.NoOffset {
			return 0, fmt.Errorf("group %q has no commit in %s that its coordinator can tell", group, p.Partition)
		}
		lag, known := picture.Lag(trace.GroupOffset{Partition: p.Partition, Offset: picture.Groups[i].Offset(p.Partition)})
		if !known {
			return 0, fmt.Errorf("%s has no leader that answers", p.Partition)
		}
		total += max(lag, 0)
	}
	return total, err
}
