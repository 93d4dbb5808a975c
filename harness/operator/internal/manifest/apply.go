package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/input"
	"highwater/internal/text"
	"highwater/model/forecast"
	"highwater/model/scenario"
)

// Finish settles the nodes. It follows the last Add.
func (d *Definition) Finish() error {
	if d.Choice != "" && !d.chosen {
		return input.Errorf("--cluster", 0, "%s has no cluster, service or profile %.60q: name one that it has, or leave the flag out", d.first, d.Choice)
	}

	if d.services != nil && d.Nodes == nil && d.strimzi.kafka.Line == 0 {
		return input.Errorf(d.first, 0, "this is a Compose file, and none of its services is a node of Kafka by its image or its variables: "+
			"give the output of kafka-topics --describe, and the server.properties that the nodes mount")
	}
	if d.strimzi.kafka.Line == 0 && d.strimzi.pools == nil && d.Topics == nil && d.Nodes == nil {
		return input.Errorf(d.first, 0, "this is a Kubernetes manifest with no Kafka, KafkaNodePool or KafkaTopic of Strimzi's, and no other kind is read: "+
			"give the output of kafka-topics --describe, and a node's server.properties")
	}
	if d.Management == forecast.ZooKeeper {
		d.assumef("The cluster uses ZooKeeper. The rules here are those of KRaft.")
	}
	return d.addStrimziNodes()
}

// Describe gives a cluster the definition's version and brokers. One that has partitions keeps its own brokers, and gains those whose ids are known.
func (d *Definition) Describe(c *forecast.Cluster) {
	c.Kafka, c.Assumptions = cmp.Or(d.Kafka, c.Kafka), append(c.Assumptions, d.Assumptions...)
	c.Metadata, c.Management, c.Disks = d.Metadata, d.Management, d.Disks
	described, controllers, combined := len(c.Topics) > 0, 0, 0
	var guessed, empty []scenario.NodeID
	for _, node := range d.Nodes {
		if node.Controller {
			controllers++
		}
		switch {
		case !node.Broker:
			continue
		case node.Guessed && !described:
			guessed = append(guessed, c.AddBroker(node.ID).ID)
		case !node.Guessed && c.Broker(node.ID) == nil:
			empty = append(empty, c.AddBroker(node.ID).ID)
		}
		if node.Controller {
			combined++
		}
	}
	switch {
	case controllers < 5 && combined >= 3, controllers == 1 && combined == 1 && len(c.Brokers) < 3:
		c.Controllers = scenario.Combined
	case controllers >= 5:
		c.Controllers = scenario.FiveControllers
	case controllers >= 3:
		c.Controllers = scenario.ThreeControllers
	case controllers > 0:
		c.Controllers = scenario.OneController
	}
	if c.Voters = d.voters(c); guessed != nil {
		c.Assumptions = append(c.Assumptions, "No file gives their ids, so these are assumed: "+text.Named("broker", guessed)+".")
	}
	if described && empty != nil {
		c.Assumptions = append(c.Assumptions, "Named only in the definition, and so assumed to be running and empty: "+text.Named("broker", empty)+".")
	}
}

// voters returns the nodes that are controllers. It returns nil if an id that was guessed does not fit the cluster's brokers.
func (d *Definition) voters(c *forecast.Cluster) (voters []forecast.Broker) {
	for _, node := range d.Nodes {
		if !node.Controller {
			continue
		}
		if node.Guessed && node.Broker != (c.Broker(node.ID) != nil) {
			return nil
		}
		voters = append(voters, forecast.Broker{ID: node.ID, Rack: node.Rack})
	}
	return voters
}

// AddTopics gives the definition's settings to the topics that a cluster has. To one that has none, it gives the topics themselves.
// It follows whatever puts the brokers in racks.
func (d *Definition) AddTopics(c *forecast.Cluster) error {
	if len(c.Topics) > 0 {
		d.configure(c)
		return nil
	}
	if err := d.provideBrokers(c); err != nil {
		return err
	}
	topics := d.Topics
	if topics == nil {
		replicas := min(d.number("default.replication.factor", 1), len(c.Brokers))
		topics = []Topic{{Name: "example", Partitions: len(c.Brokers), Replicas: replicas, Position: position(d.first, 0)}}
		c.Assumptions = append(c.Assumptions, "No file has a topic, so one named example stands in, with default.replication.factor as far as there are brokers.")
	}
	place, defaultPartitions, defaultReplicas := c.Striper(), d.number("num.partitions", 1), d.number("default.replication.factor", 1)
	for _, t := range topics {
		partitions, replicas := cmp.Or(t.Partitions, defaultPartitions), cmp.Or(t.Replicas, defaultReplicas)
		if replicas > min(len(c.Brokers), forecast.MaxReplicas) {
			return input.Errorf(t.Position.File, t.Position.Line, "topic %s has %d replicas, and the cluster only %s: give the files with all its nodes",
				t.Name, replicas, text.Count(len(c.Brokers), "broker"))
		}
		if d.partitions += partitions; d.partitions > maxPartitions {
			return input.Errorf(t.Position.File, t.Position.Line, "the topics have more than the limit of %d partitions: give some of them", maxPartitions)
		}
		topic := forecast.Topic{Name: t.Name, Config: t.Config, Partitions: make([]forecast.Partition, partitions)}
		for i := range topic.Partitions {
			topic.Partitions[i] = forecast.Healthy(int32(i), place(d.partitions-partitions+i, replicas))
		}
		c.Topics = append(c.Topics, topic)
	}
	c.Assumptions = append(c.Assumptions, "A definition does not say where partitions are, so an even spread with every replica in sync is assumed. "+
		"Add the output of kafka-topics --describe for the real one.")
	d.addInternalTopics(c)
	return nil
}

// addInternalTopics adds those whose replication factor the brokers' settings give.
func (d *Definition) addInternalTopics(c *forecast.Cluster) {
	place := c.Striper()
	var unsaid []string
	for _, internal := range [][2]string{{scenario.OffsetsTopic, "offsets.topic."}, {scenario.TransactionsTopic, "transaction.state.log."}} {
		name, prefix := internal[0], internal[1]
		factor := d.number(prefix+"replication.factor", 0)
		switch {
		case d.topics[name]:
		case factor == 0:
			unsaid = append(unsaid, name)
		case factor > min(len(c.Brokers), forecast.MaxReplicas):
			c.Assumptions = append(c.Assumptions, fmt.Sprintf("Kafka cannot create %s, since %sreplication.factor is %d. The answer leaves it out.", name, prefix, factor))
		default:
			topic := forecast.Topic{Name: name, Implied: true}
			if name == scenario.TransactionsTopic {
				topic.Config = scenario.Config{forecast.MinISRSetting: strconv.Itoa(d.number(prefix+"min.isr", 2)), forecast.UncleanSetting: "false"}
			}
			for i := range min(d.number(prefix+"num.partitions", 50), maxNodes) {
				topic.Partitions = append(topic.Partitions, forecast.Healthy(int32(i), place(i, factor)))
			}
			c.Topics = append(c.Topics, topic)
		}
	}
	if unsaid != nil {
		c.Assumptions = append(c.Assumptions, fmt.Sprintf("The answer leaves out %s, for which no file gives a replication factor.", strings.Join(unsaid, " and ")))
	}
}

func (d *Definition) provideBrokers(c *forecast.Cluster) error {
	switch {
	case len(c.Brokers) > 0:
	case d.Topics == nil || d.Nodes != nil:
		return input.Errorf(d.first, d.strimzi.kafka.Line, "no file says how many brokers there are: give the KafkaNodePool resources too, or the output of kafka-topics --describe")
	default:
		most := slices.MaxFunc(d.Topics, func(a, b Topic) int { return a.Replicas - b.Replicas }).Replicas
		for id := range scenario.NodeID(max(most, 1)) {
			c.AddBroker(id)
		}
		c.Assumptions = append(c.Assumptions, fmt.Sprintf("No file has the nodes, so the cluster is assumed to have %s, numbered from 0.", text.Count(len(c.Brokers), "broker")))
	}
	if d.Zoned && !slices.ContainsFunc(c.Brokers, func(b forecast.Broker) bool { return b.Rack != "" }) {
		for i := range c.Brokers {
			c.Brokers[i].Rack = fmt.Sprint("zone-", i%3+1)
		}
		for i := range c.Voters {
			c.Voters[i].Rack = fmt.Sprint("zone-", i%3+1)
		}
		c.Assumptions = append(c.Assumptions, "Kubernetes chooses the brokers' racks, so three zones in turn are assumed, for any dedicated controllers too. Give the real ones with --racks.")
	}
	return nil
}

// configure lets describe output win, since it shows what is in force.
func (d *Definition) configure(c *forecast.Cluster) {
	index := make(map[string]int, len(c.Topics))
	for i, t := range c.Topics {
		index[t.Name] = i
	}
	var absent []string
	for _, t := range d.Topics {
		i, known := index[t.Name]
		if !known {
			absent = append(absent, t.Name)
			continue
		}
		config := maps.Clone(t.Config)
		maps.Copy(config, c.Topics[i].Config)
		c.Topics[i].Config = config
	}
	if absent != nil {
		c.Assumptions = append(c.Assumptions, fmt.Sprintf("The answer leaves out %s, of which there is no row to say where it is.", text.List(absent, 3)))
	}
}

// number returns a broker's setting from the first node that has it.
func (d *Definition) number(name string, standard int) int {
	for _, p := range d.Settings {
		if n, err := strconv.ParseUint(p.Values[name], 10, 31); err == nil && n > 0 {
			return int(n)
		}
	}
	return standard
}
