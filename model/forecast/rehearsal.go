package forecast

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
)

// Settings are those of the user's that a rehearsal can carry: none is a secret, or needs a file, a plug-in or another machine.
type Settings struct {
	Brokers scenario.Config
	// Topics has each topic's own, by its name.
	Topics map[string]scenario.Config
}

// An upgrade's rehearsal writes to at most maxLoads topics throughout, and adds at most maxConfigured for their settings.
const (
	maxLoads      = 4
	maxConfigured = 20
)

// The topics that a rehearsal adds. Each broker leads one partition of the first.
const (
	workTopic    = "highwater-work"
	movedTopic   = "highwater-moved"
	deletedTopic = "highwater-deleted"
)

// A rehearsal is written as a user would write it, and then read.
type rehearsal struct {
	*scenario.Scenario
	script  strings.Builder
	brokers []NodeID
	// own are the user's topics, and turn counts the rounds of work.
	own  []scenario.Topic
	turn int
}

// UpgradeRehearsal returns the cluster's Shape with the user's settings. Its steps give it a past, and then upgrade it under load,
// roll back, upgrade again and finalize, with work between one node and the next.
func UpgradeRehearsal(c *Cluster, carried Settings, to scenario.Version, name string) (*Sketch, error) {
	plain := *c
	plain.Topics = slices.DeleteFunc(slices.Clone(c.Topics), func(t Topic) bool { return t.Implied })
	for i, t := range plain.Topics {
		plain.Topics[i].Config = maps.Clone(t.Config)
		maps.DeleteFunc(plain.Topics[i].Config, func(name, _ string) bool {
			return carried.Topics[t.Name][name] != "" && name != MinISRSetting && name != UncleanSetting
		})
	}
	sketch, err := Shape(&plain, name)
	if err != nil {
		return nil, err
	}
	r := &rehearsal{Scenario: sketch.Scenario, brokers: sketch.Scenario.Cluster.BrokerIDs()}
	r.Title = fmt.Sprintf("An upgrade from Kafka %s to %s, with a rollback", c.Kafka, to)
	r.Claims = []scenario.Claim{
		{ID: "nothing-lost", Text: "The upgrade, its rollback and finalizing cost an idempotent acks=all producer no record."},
		{ID: "recovers", Text: "After each roll, every replica is back in sync."},
		{ID: "keeps-working", Text: "Between one node and the next, transactions end, groups commit and topics can be altered."},
	}
	if left := r.carry(&plain, carried); left != nil {
		sketch.Dropped = append(sketch.Dropped, fmt.Sprintf("The settings of %s, since only %d topics are added for theirs.", text.List(left, 3), maxConfigured))
	}
	r.addTopics()
	r.past()
	loads := r.startLoads()
	r.upgrade("The upgrade.", to, true)
	r.upgrade("The rollback.", c.Kafka, false)
	r.upgrade("The upgrade, again.", to, true)
	r.finalize(c, to)
	for _, load := range loads {
		r.step("load: {stop: %s}, expect: {load: %[1]s, acknowledged: {min: 1}, lost: 0, duplicated: 0, reordered: 0, claim: nothing-lost}", load)
	}
	steps, err := r.ParseSteps(name, 1, []byte(r.script.String()))
	if err != nil {
		return nil, fmt.Errorf("no scenario can be made of this cluster: %w", err)
	}
	r.Steps = append(r.Steps, steps...)
	sketch.Assumptions = append(sketch.Assumptions, fmt.Sprintf("The features start as those that Kafka %s gives a new cluster.", c.Kafka))
	r.Description = describe(sketch.Assumptions, sketch.Dropped)
	return sketch, nil
}

func (r *rehearsal) step(format string, args ...any) {
	fmt.Fprintf(&r.script, "- {"+format+"}\n", args...)
}

// carry gives the copy the user's settings. It has one topic for each distinct set of them, and returns those for which there was no room.
func (r *rehearsal) carry(c *Cluster, carried Settings) (left []string) {
	config := scenario.Config{}
	maps.Copy(config, carried.Brokers)
	maps.Copy(config, r.Cluster.Config)
	r.Cluster.Config = config
	present := map[string]bool{}
	for i, topic := range r.Topics {
		own := carried.Topics[topic.Name]
		maps.Copy(r.Topics[i].Config, own)
		present[fmt.Sprint(own)] = true
	}
	shaped := len(r.Topics)
	for _, t := range c.Topics {
		switch own := carried.Topics[t.Name]; {
		case len(own) == 0 || present[fmt.Sprint(own)] || scenario.Internal(t.Name) || len(t.Partitions) == 0:
		case len(r.Topics) == shaped+maxConfigured:
			left = append(left, t.Name)
		default:
			present[fmt.Sprint(own)] = true
			r.add(t.Name, 1, t.Partitions[0].ReplicationFactor(), maps.Clone(own))
		}
	}
	r.own = slices.Clone(r.Topics)
	return left
}

// add lays out a topic so that the first broker leads its first partition, and the others in turn.
func (r *rehearsal) add(name string, partitions, factor int, config scenario.Config) {
	topic := scenario.Topic{Name: name, Partitions: int32(partitions), ReplicationFactor: min(factor, len(r.brokers)), Config: config}
	for i := range partitions {
		topic.Assignment = append(topic.Assignment, slices.Concat(r.brokers[i:], r.brokers[:i])[:topic.ReplicationFactor])
	}
	r.Topics = append(r.Topics, topic)
}

// addTopics makes the first broker coordinate. Every roll begins with it, so it then differs in its version from the other leaders.
func (r *rehearsal) addTopics() {
	writable := scenario.Config{MinISRSetting: "1"}
	r.add(workTopic, len(r.brokers), 3, writable)
	r.add(movedTopic, 1, 1, writable)
	r.add(deletedTopic, 1, 3, writable)
	for _, internal := range []string{scenario.OffsetsTopic, scenario.TransactionsTopic} {
		r.add(internal, 1, 3, writable)
	}
}

// past leaves what an old cluster has: a replica that has moved, a topic that is gone, commits and a finished transaction.
func (r *rehearsal) past() {
	r.step(`note: The cluster gets a past., produce: {topic: %s, value: before}`, movedTopic)
	if len(r.brokers) > 1 {
		r.step("reassign: {topic: %s, replicas: [%d]}", movedTopic, r.brokers[1])
	}
	r.step("produce: {topic: %s, value: before}", deletedTopic)
	r.step("delete_topic: %s", deletedTopic)
	r.work()
}

func (r *rehearsal) startLoads() (names []string) {
	for _, topic := range r.own {
		if settingsOf(topic.Config, r.Cluster.Config).minISR <= topic.ReplicationFactor && len(names) < maxLoads {
			names = append(names, fmt.Sprint("writes-", len(names)+1))
			r.step("load: {name: %s, topic: %q, rate: 20, idempotent: true}", names[len(names)-1], topic.Name)
		}
	}
	return names
}

// upgrade restarts each node on a version. Controllers go first, and come back last.
func (r *rehearsal) upgrade(note string, version scenario.Version, forward bool) {
	controllers := without(r.Cluster.ControllerIDs(), r.brokers)
	nodes := slices.Concat(r.brokers, controllers)
	if forward {
		nodes = slices.Concat(controllers, r.brokers)
	}
	for _, id := range nodes {
		r.step("note: %q, roll: {nodes: %s, to: %q}", note, r.nodeName(id), version)
		r.step("elect: preferred")
		for _, internal := range []string{scenario.OffsetsTopic, scenario.TransactionsTopic} {
			r.step("elect: {type: preferred, topic: %s}", internal)
		}
		r.work()
	}
	for _, topic := range r.own {
		r.alter(topic.Name)
		r.step("expect: {topic: %q, isr_size: %d, claim: recovers}", topic.Name, topic.ReplicationFactor)
	}
}

func (r *rehearsal) nodeName(id NodeID) string {
	if slices.Contains(r.brokers, id) {
		return fmt.Sprint(id)
	}
	return fmt.Sprint("c", id-scenario.FirstControllerID+1)
}

// work is a transaction that has a record at every broker, a group that reads and commits those, and a change of a topic.
func (r *rehearsal) work() {
	r.turn++
	name := fmt.Sprint("work-", r.turn)
	r.step("producer: {name: %s, transactional_id: work}", name)
	r.step("produce: {producer: %s, topic: %s, partition: all, value: %[1]s}, expect: {result: ok, claim: keeps-working}", name, workTopic)
	r.step("commit: %s, expect: {result: ok, claim: keeps-working}", name)
	values := strings.Join(slices.Repeat([]string{name}, len(r.brokers)), ", ")
	r.step("consume: {group: work, topic: %s, isolation: committed}, expect: {consumed: [%s], claim: keeps-working}", workTopic, values)
	r.alter(r.own[r.turn%len(r.own)].Name)
}

func (r *rehearsal) alter(topic string) {
	r.step("alter: {topic: %q, config: {file.delete.delay.ms: %d}}, expect: {result: ok, claim: keeps-working}", topic, 60_000+r.turn)
}

func (r *rehearsal) finalize(c *Cluster, to scenario.Version) {
	finalize := scenario.Finalize{Release: to.Line()}
	if c.Management == Strimzi {
		finalize = scenario.Finalize{Level: to.Features()[scenario.MetadataFeature]}
	}
	r.step("note: Finalizing., finalize: %q", finalize)
	r.work()
	r.step("expect: {topic: %s, readable: [before], claim: nothing-lost}", movedTopic)
}
