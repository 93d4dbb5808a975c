package schedule

import (
	"maps"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

var storageProposals = []proposal{
	{9, (*draft).powerOff},
	{4, (*draft).failDisk},
	{8, (*draft).replace},
	{8, (*draft).deleteRecords},
	{2, (*draft).addPartitions},
	{1, (*draft).deleteTopic},
	{8, (*draft).damage},
	{8, (*draft).moveDisk},
}

// Kafka cleans a log with these settings within a schedule's time. Tombstones stay, since their expiry is a known defect.
var (
	quickCleaning = scenario.Config{"log.cleaner.backoff.ms": "200", "log.retention.check.interval.ms": "500"}
	compacted     = scenario.Config{"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.001"}
	expiring      = scenario.Config{"retention.ms": "2000", "segment.ms": "500"}
	flushed       = scenario.Config{"flush.messages": "1"}
)

// addStorage draws the disks, and how the topics are synced and cleaned.
func (d *draft) addStorage(s *scenario.Scenario, start scenario.Version) {
	if start.AtLeast(3, 7) && d.oneIn(3) {
		s.Cluster.Disks = 2
	}
	for i := range s.Topics {
		extra := pick(d, nil, nil, nil, flushed, compacted, expiring)
		if extra == nil {
			continue
		}
		config := maps.Clone(extra)
		maps.Copy(config, s.Topics[i].Config)
		if s.Topics[i].Config = config; extra["segment.ms"] == "" {
			continue
		}
		if s.Cluster.Config = maps.Clone(quickCleaning); start.AtLeast(3, 8) {
			s.Cluster.Config["log.initial.task.delay.ms"] = "500"
		}
	}
}

// addKey gives some writes a key, and most of those to a compacted topic.
func (d *draft) addKey(write *scenario.Produce) {
	if d.at.cluster().Topic(write.Topic).Settings.Raw["cleanup.policy"] != "compact" && !d.oneIn(8) || d.oneIn(5) {
		return
	}
	if write.Key = pick(d, "a", "a", "b"); d.oneIn(4) {
		write.Tombstone, write.Values = true, []string{scenario.TombstoneValue}
	}
}

func (d *draft) powerOff() scenario.Action {
	ids := d.victims()
	if d.oneIn(2) {
		ids = d.someThatAre(verdict.Down)
	}
	keep := pick(d, scenario.KeepNone, scenario.KeepNone, scenario.KeepNone, scenario.KeepTorn, scenario.KeepAll)
	return onNodes(ids, func(nodes scenario.Targets) scenario.Action { return scenario.PowerOff{Nodes: nodes, Keep: keep} })
}

func (d *draft) failDisk() scenario.Action {
	p, _ := d.partition()
	id := pick(d, p.Placement.Replicas...)
	// A second failure would need to know which disk was the first.
	if n := d.at.cluster().Node(id); !n.Healthy() || len(n.Failed) > 0 || len(brokers(d.at.cluster(), (*kafka.Node).Healthy)) < 2 {
		return nil
	}
	return scenario.FailDisk{Broker: scenario.Nodes(id), Partition: p.ID}
}

func (d *draft) replace() scenario.Action {
	ids := brokers(d.at.cluster(), func(n *kafka.Node) bool { return n.Process == verdict.Down && len(n.Failed) > 0 })
	if ids == nil && d.oneIn(3) {
		ids = d.someNodes(func(n *kafka.Node) bool { return n.Process == verdict.Down })
	}
	return onNodes(ids, func(nodes scenario.Targets) scenario.Action { return scenario.Replace{Nodes: nodes} })
}

// damage draws an index of a replica that is sure to have one: its broker has had records of it, and has not lost its files since.
func (d *draft) damage() scenario.Action {
	p, _ := d.dataPartition()
	down := d.someThatAre(verdict.Down)
	if down == nil {
		return nil
	}
	id := down[0]
	lacks := func(w simulate.World) bool {
		here := w.Partition(p.ID)
		return here != nil && (here.Replica(id) == nil || len(here.Replica(id).Log) == 0 || here.Inexact || here.Cleaned() || len(w.Node(id).Failed) > 0)
	}
	if d.at.some(lacks) || len(scenario.ActionsOf[scenario.Damage](d.scenario.Steps)) > 0 {
		return nil
	}
	return scenario.Damage{Broker: scenario.Nodes(id), Partition: p.ID, File: pick(d, scenario.OffsetIndexFile, scenario.TimeIndexFile), How: scenario.DeleteFile}
}

func (d *draft) moveDisk() scenario.Action {
	p, _ := d.dataPartition()
	if d.scenario.Cluster.Disks == 0 {
		return nil
	}
	return scenario.MoveDisk{Broker: scenario.Nodes(pick(d, p.Placement.Replicas...)), Partition: p.ID}
}

func (d *draft) deleteRecords() scenario.Action {
	p, selection := d.dataPartition()
	leader := p.Replica(p.Placement.Leader)
	if leader == nil || d.scripted && !d.within(30) {
		return nil
	}
	return scenario.DeleteRecords{Selection: selection, Before: 1 + d.random.Int64N(leader.LEO()+1), Timeout: scenario.Duration{Sessions: 1}}
}

func (d *draft) addPartitions() scenario.Action {
	_, selection := d.dataPartition()
	topic, all := d.at.cluster().Topic(selection.Topic), d.shuffled(brokers(d.at.cluster(), anyNode))
	if topic.Partitions > 2 {
		return nil
	}
	add := scenario.AddPartitions{Topic: topic.Name, Count: topic.Partitions + 1}
	if !d.within(10) {
		add.Assignment = [][]nodeID{all[:min(topic.FirstReplicas, len(all))]}
	}
	return add
}

// deletedTopic is the one that a schedule may delete, and make again.
const deletedTopic = "audit"

func (d *draft) deleteTopic() scenario.Action {
	if d.at.tied || len(d.at.loads) > 0 {
		return nil
	}
	return scenario.DeleteTopic{Topic: deletedTopic}
}

func failDiskTraits(a scenario.FailDisk) traits {
	return traits{cost: takes(cheap), topic: a.Partition.Topic}
}

func deleteRecordsTraits(a scenario.DeleteRecords) traits {
	refusals := []scenario.Result{"OFFSET_OUT_OF_RANGE", "POLICY_VIOLATION", "REQUEST_TIMED_OUT", scenario.ResultNoLeader, scenario.ResultNoReply}
	return traits{cost: twoFetches, topic: a.Topic, within: a.Selection, refusals: refusals}
}

func addPartitionsTraits(a scenario.AddPartitions) traits {
	return traits{
		cost: oneHeartbeat, topic: a.Topic, nodes: slices.Concat(a.Assignment...),
		fits: func(p position, w simulate.World) bool {
			// The new partition's track knows of no move, so none may have changed how many replicas it gets.
			resized := slices.ContainsFunc(w.Partitions, func(old kafka.Partition) bool {
				return old.ID.Topic == a.Topic && len(old.Placement.Replicas) != w.Topic(a.Topic).FirstReplicas
			})
			return len(p.loads) == 0 && w.Topic(a.Topic).Partitions == a.Count-1 && !resized
		},
		advance: func(next *position) {
			next.tracks = append(next.tracks, next.tracks[0].following(scenario.Partition{Topic: a.Topic, Index: a.Count - 1}))
		},
	}
}

func deleteTopicTraits(a scenario.DeleteTopic) traits {
	// A broker that is in a cleared ELR of a deleted topic can never register again (docs/defects.md).
	safe := func(_ position, w simulate.World) bool {
		return !slices.ContainsFunc(w.Partitions, func(p kafka.Partition) bool { return p.ID.Topic == a.Topic && p.Placement.StaleELR() })
	}
	return traits{cost: oneHeartbeat, topic: a.Topic, fits: safe, advance: func(next *position) {
		next.tracks = slices.DeleteFunc(next.tracks, func(t track) bool { return t.id.Topic == a.Topic })
	}}
}
