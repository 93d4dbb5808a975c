package simulate

import (
	"math"
	"slices"

	"highwater/model/internal/expect"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Facts returns what the expectations of the step with this number are checked against.
// It leaves Violated unknown, since that also depends on partitions that the world does not follow.
func (w World) Facts(s *scenario.Scenario, number int) expect.Facts {
	facts := expect.Facts{
		Scene: w.scene(w.Controller().ID), Timers: w.Timers(), Profile: w.Profile(), Fenced: w.Fenced(), Exited: w.exited, Replies: w.Replies,
	}
	if _, reads := s.Steps[number-1].Action.(scenario.Consume); reads && len(w.Replies) == 1 {
		facts.Replies = []trace.Reply{{Result: w.Replies[0].Result, Call: &trace.Call{Values: new(expect.Excerpts(s, w.consumed))}}}
	}
	if facts.Voters = w.Voters(); s.Steps[number-1].TriesHealth(facts.Profile) {
		facts.Health = w.Health()
	}
	if active, known := w.Active(); known {
		facts.Active = &active
	}
	// What grows with the run is gathered only for a step that asks for it.
	var reads, committed, latest, lost, seen bool
	for i, e := range s.Steps[number-1].Expect {
		reads, lost, seen = reads || e.Readable != nil, lost || e.Lost != nil, seen || e.Seen != nil
		if committed, latest = committed || e.Committed != nil, latest || e.Latest != nil; e.Group != nil {
			facts.Groups = append(facts.Groups, w.groupFacts(e.Group.Name)...)
		}
		if e.Config != nil {
			facts.Configs = append(facts.Configs, w.configs(i, e, facts.Scene)...)
		}
	}
	if seen {
		facts.History = slices.Collect(w.history.newestFirst())
		slices.Reverse(facts.History)
	}
	for i := range w.Partitions {
		p := &w.Partitions[i]
		partition, leader := w.partitionFacts(p), w.Leader(p)
		if !w.Audited(p.ID) {
			facts.Unaudited = p.ID.String() + " has no leader that answers"
		}
		// What retention and compaction have taken by now is Kafka's choice.
		whole := leader != nil && !w.Open && leader.Start.Min == leader.Start.Max
		if reads && whole && !p.Thinned() {
			for _, end := range [...]int64{leader.HW.Min, leader.HW.Max} {
				got, _ := w.Read(leader, leader.Start.Min, end, math.MaxInt64, false)
				partition.Reads = append(partition.Reads, expect.Excerpts(s, got))
			}
		}
		if latest && whole && !p.MayDisagree && leader.HW.Min == leader.HW.Max && (!p.Compacted || leader.HW.Min == leader.LEO()) {
			got, _ := w.Read(leader, leader.Start.Min, leader.HW.Min, math.MaxInt64, false)
			partition.Latest = expect.Latest(s, got)
		}
		if committed && whole && !p.Thinned() && partition.LSO != nil {
			for _, end := range [...]int64{partition.LSO.Min, partition.LSO.Max} {
				got, _ := w.Read(leader, leader.Start.Min, end, math.MaxInt64, true)
				partition.Committed = append(partition.Committed, expect.Excerpts(s, got))
			}
		}
		if lost && leader != nil && !w.Open {
			partition.Lost = new(expect.Values(s, w.ledgers[i].missing()))
		}
		facts.Partitions = append(facts.Partitions, partition)
	}
	slices.SortFunc(facts.Partitions, func(a, b expect.Partition) int { return trace.ComparePartitions(a.ID, b.ID) })
	return facts
}

// groupFacts returns nothing for a group that the model does not know.
func (w World) groupFacts(name string) []expect.Group {
	probe, known := w.Group(name)
	if !known {
		return nil
	}
	return []expect.Group{{GroupProbe: probe, Scripted: w.Book.Figures[name]}}
}

// configs reads an expectation's settings. Of "every topic" it reads those that the world follows, or else any one.
func (w World) configs(index int, e scenario.Expectation, scene trace.Scene) []trace.ConfigProbe {
	var probes []trace.ConfigProbe
	read := func(topic *kafka.Topic) {
		if topic != nil {
			probes = append(probes, trace.ConfigProbe{Expectation: index, Topic: topic.Name, Values: w.settings(e.Config, topic, w.Controller())})
		}
	}
	switch {
	case e.Node != nil:
		nodes, _ := scene.Resolve(e.Node)
		for _, id := range nodes {
			probes = append(probes, trace.ConfigProbe{Expectation: index, Node: id, Values: w.settings(e.Config, nil, w.Node(id))})
		}
	case e.Topic != "":
		read(w.Topic(e.Topic))
	case len(w.Partitions) > 0:
		for i := range w.Partitions {
			read(w.Topic(w.Partitions[i].ID.Topic))
		}
	default:
		for topic := range w.Topics() {
			read(topic)
			break
		}
	}
	return probes
}

// settings returns the effective values of the wanted settings, or nil if the model does not know one of them.
func (w World) settings(wanted scenario.Config, topic *kafka.Topic, n *kafka.Node) scenario.Config {
	values := scenario.Config{}
	for name := range wanted {
		value, known := w.Setting(name, topic, n)
		if !known {
			return nil
		}
		values[name] = value
	}
	return values
}

func (w World) partitionFacts(p *kafka.Partition) expect.Partition {
	leader := w.Leader(p)
	facts := expect.Partition{ID: p.ID, PartitionState: p.Placement.PartitionState, Silent: leader == nil}
	if p.Inexact {
		return facts
	}
	facts.LEO = map[NodeID]int64{}
	for _, id := range p.Placement.Replicas {
		facts.LEO[id] = p.Replica(id).LEO()
	}
	if leader != nil {
		facts.HW, facts.LSO, facts.Start = new(leader.HW), new(w.LSO(p, leader, leader.HW)), new(leader.Start)
	}
	return facts
}

// missing returns the steps whose writes the leader lacks now.
func (l *ledger) missing() []int {
	var steps []int
	for _, loss := range l.losses {
		if !loss.back {
			steps = append(steps, loss.Step)
		}
	}
	slices.Sort(steps)
	return steps
}

// Whole reports whether each partition that the world follows has a leader and a full ISR.
func (w World) Whole() bool {
	return !slices.ContainsFunc(w.Partitions, func(p kafka.Partition) bool { return !p.Placement.Whole() })
}
