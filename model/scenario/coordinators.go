package scenario

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// The topics in which Kafka's coordinators keep their state. A selection covers them only if it names them.
const (
	OffsetsTopic      = "__consumer_offsets"
	TransactionsTopic = "__transaction_state"
)

// Internal reports whether a topic is one of the coordinators'.
func Internal(topic string) bool { return topic == OffsetsTopic || topic == TransactionsTopic }

func refuseInternal(at Position, topic string) {
	if Internal(topic) {
		at.fail("only Kafka's coordinators write and read %s: name another topic", topic)
	}
}

// InternalTopic returns one of the two as Kafka creates it under some static settings.
func InternalTopic(name string, static Config) Topic {
	number := func(setting string, standard int) int {
		n, _ := strconv.Atoi(strings.TrimSpace(static[setting]))
		return cmp.Or(max(n, 0), standard)
	}
	prefix, config := "offsets.topic.", Config{"cleanup.policy": "compact", "compression.type": "producer"}
	if name == TransactionsTopic {
		prefix, config["compression.type"], config["unclean.leader.election.enable"] = "transaction.state.log.", "uncompressed", "false"
		config["min.insync.replicas"] = strconv.Itoa(number(prefix+"min.isr", 2))
	}
	config["segment.bytes"] = strconv.Itoa(number(prefix+"segment.bytes", 100<<20))
	return Topic{Name: name, Partitions: int32(min(number(prefix+"num.partitions", 50), maxPartitions)), ReplicationFactor: number(prefix+"replication.factor", 3), Config: config}
}

// CoordinatorOf returns the partition of an internal topic whose leader coordinates a group or a transactional id.
// It is Kafka's Utils.abs(key.hashCode()) % partitions.
func CoordinatorOf(topic Topic, key string) Partition {
	var hash int32
	for _, unit := range utf16.Encode([]rune(key)) {
		hash = 31*hash + int32(unit)
	}
	if hash == math.MinInt32 {
		hash = 0
	}
	return Partition{topic.Name, max(hash, -hash) % topic.Partitions}
}

// ImpliedTopics returns the internal topics that Kafka is made to create at the end of the set-up, before any fault:
// those that the steps name or need, and that the scenario does not lay out itself. A load's group alone needs none.
func (s *Scenario) ImpliedTopics() []Topic {
	needed := map[string]bool{}
	for _, step := range s.Steps {
		t := traitsOf(step.Action)
		names := append(slices.Clone(t.needs), t.topic)
		if t.covers != nil {
			names = append(names, t.covers.Topic)
		}
		for _, target := range t.targets {
			names = append(names, target.Partition.Topic)
		}
		for _, e := range step.Expect {
			names = append(names, e.Topic)
		}
		for _, name := range names {
			needed[name] = true
		}
	}
	for _, topic := range s.AllTopics() {
		delete(needed, topic.Name)
	}
	var topics []Topic
	for _, name := range []string{OffsetsTopic, TransactionsTopic} {
		if needed[name] {
			topics = append(topics, InternalTopic(name, s.StaticConfig()))
		}
	}
	return topics
}

// coordinatorConfig returns what the coordinators need to work on this cluster, and under fast timers to be quick.
// A setting that the scenario expects is left as Kafka ships it, so that the expectation tests Kafka's value.
func (s *Scenario) coordinatorConfig() Config {
	config, brokers := Config{}, len(s.Cluster.Brokers)
	if 0 < brokers && brokers < 3 {
		config["offsets.topic.replication.factor"] = strconv.Itoa(brokers)
		config["transaction.state.log.replication.factor"] = strconv.Itoa(brokers)
		config["transaction.state.log.min.isr"] = strconv.Itoa(brokers)
	}
	if !s.Cluster.DefaultTimers {
		maps.Copy(config, Config{
			"transaction.state.log.num.partitions":                        "1",
			"transaction.abort.timed.out.transaction.cleanup.interval.ms": "250",
			"group.min.session.timeout.ms":                                "1000",
			"group.consumer.min.heartbeat.interval.ms":                    "250",
			"group.consumer.heartbeat.interval.ms":                        "250",
			"group.consumer.min.session.timeout.ms":                       "6000",
			"group.consumer.session.timeout.ms":                           "6000",
		})
	}
	for name := range s.Cluster.Config {
		// These bound each other, so a scenario that sets one has Kafka's defaults for the rest.
		if strings.HasPrefix(name, "group.consumer.") {
			maps.DeleteFunc(config, func(ours, _ string) bool { return strings.HasPrefix(ours, "group.consumer.") })
		}
	}
	for _, step := range s.Steps {
		for _, e := range step.Expect {
			maps.DeleteFunc(config, func(name, _ string) bool { return e.Config[name] != "" })
		}
	}
	return config
}

// asInternal gives an internal topic that the scenario lays out itself the settings that Kafka would.
func (r *reader) asInternal(topic Topic, at Position) Topic {
	standard := InternalTopic(topic.Name, r.static)
	if topic.Partitions != standard.Partitions {
		at.fail("the brokers take %s to have %d partitions: lay out as many, or change that number in cluster.config", topic.Name, standard.Partitions)
	}
	maps.Copy(standard.Config, topic.Config)
	topic.Config = standard.Config
	return topic
}

// coordinator reads `coordinator:GROUP` or `txn:PRODUCER`. Apps and outside clients may bring any group or transactional id.
func (r *reader) coordinator(n *node, kind string) Target {
	target := Target{Position: n.Position, Kind: TargetGroupCoordinator, Name: n.name()}
	if kind == "coordinator" {
		target.Partition = CoordinatorOf(InternalTopic(OffsetsTopic, r.static), target.Name)
		r.named = append(r.named, func() { r.groupName(n) })
		return target
	}
	target.Kind = TargetTransactionCoordinator
	target.Partition = CoordinatorOf(InternalTopic(TransactionsTopic, r.static), cmp.Or(r.producers[target.Name], target.Name))
	r.named = append(r.named, func() {
		if _, isLoad := r.loads[n.text]; r.producers[n.text] == "" && !isLoad && !r.hasGuests() {
			n.fail("there is no producer %s: %s", n.describe(), wayOut(n.text, "the scenario has", slices.Sorted(maps.Keys(r.producers))))
		}
	})
	return target
}

func (r *reader) groupName(n *node) string {
	if r.hasGuests() {
		return n.name()
	}
	return known(n, "group", r.groups)
}

func (r *reader) hasGuests() bool { return r.outsiders || len(r.apps) > 0 }
