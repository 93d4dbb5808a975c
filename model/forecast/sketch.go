package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"highwater/internal/text"
	"highwater/model/scenario"
)

// Sketch is a small scenario made of a cluster.
type Sketch struct {
	Scenario *scenario.Scenario
	// Assumptions and Dropped are sentences. They are in the scenario's description too.
	Assumptions, Dropped []string
}

// maxDisks is the most that a scenario may give a broker.
const maxDisks = 8

var errEmpty = errors.New("the cluster has no partitions to make a scenario of")

// Shape returns a healthy cluster with one partition for each distinct placement and pair of settings,
// and steps that write to each. Brokers keep their ids where that is small enough to run; otherwise
// a few stand for each rack.
func Shape(c *Cluster, name string) (*Sketch, error) {
	if c.Size() == 0 {
		return nil, errEmpty
	}
	m := shrink(c, func(*smallCluster) iter.Seq[realPartition] { return c.beforeMoves })
	// An empty broker is where a reassignment goes.
	if m.fidelity == sameBrokers && len(c.Brokers) <= maxBrokers {
		for _, b := range c.Brokers {
			m.slot(slot{broker: b.ID, rack: b.Rack})
		}
	}
	s := m.scenario(name, "The placement of an imported cluster")
	s.Cluster.Config, s.Cluster.Kafka = maps.Clone(c.Config), c.Kafka
	s.Cluster.Controllers = cmp.Or(c.Controllers, scenario.OneController)
	if c.Disks > 1 && (c.Kafka.IsZero() || c.Kafka.AtLeast(3, 7)) {
		s.Cluster.Disks = min(c.Disks, maxDisks)
	}
	// The fast timers keep a ratio to each other, which one real timer among them would break.
	s.Cluster.DefaultTimers = scenario.TimersOf(c.Config) != scenario.TimersOf(nil)
	for _, topic := range s.Topics {
		step := scenario.Step{Action: write(topic.Name, nil)}
		if settingsOf(topic.Config).minISR <= topic.ReplicationFactor {
			step.Expect = []scenario.Expectation{{Selection: scenario.Selection{Topic: topic.Name}, Result: []scenario.Result{scenario.ResultOK}}}
		}
		s.Steps = append(s.Steps, step)
	}
	sketch := &Sketch{
		Scenario:    s,
		Assumptions: slices.Concat(c.Assumptions, c.assumedMinISR(nil)),
		Dropped:     slices.Concat(m.dropped(), c.droppedState(), c.Dropped),
	}
	if c.Controllers == "" {
		sketch.Assumptions = append(sketch.Assumptions, "The controller is one node of its own.")
	}
	if c.Controllers != scenario.Combined && len(c.dedicatedVoters()) < len(c.Voters) {
		sketch.Assumptions = append(sketch.Assumptions, "The controllers are nodes of their own, since a scenario can combine the roles only of its first three brokers.")
	}
	s.Description = describe(sketch.Assumptions, sketch.Dropped)
	return sketch, nil
}

// beforeMoves yields each partition as it was before any running move.
func (c *Cluster) beforeMoves(yield func(realPartition) bool) {
	for _, t := range c.Topics {
		settings := settingsOf(t.Config, c.Config)
		for _, p := range t.Partitions {
			if !yield(realPartition{
				name: scenario.Partition{Topic: t.Name, Index: p.Index}, settings: settings,
				replicas: without(p.Replicas, p.Adding), roleOf: func(NodeID) role { return runs },
			}) {
				return
			}
		}
	}
}

func (c *Cluster) droppedState() []string {
	var dropped []string
	var degraded, moving int
	others := map[string]bool{}
	for _, t := range c.Topics {
		for name := range t.Config {
			if name != MinISRSetting && name != UncleanSetting {
				others[name] = true
			}
		}
		for _, p := range t.Partitions {
			if p.Leader == scenario.NoLeader || len(p.ISR) < p.ReplicationFactor() {
				degraded++
			}
			if len(p.Adding)+len(p.Removing) > 0 {
				moving++
			}
		}
	}
	if degraded > 0 {
		dropped = append(dropped, fmt.Sprintf("The present faults, as the scenario starts healthy (under-replicated partitions: %d).", degraded))
	}
	if moving > 0 {
		dropped = append(dropped, fmt.Sprintf("Running reassignments, whose partitions have their old replicas: %d.", moving))
	}
	if len(others) > 0 {
		dropped = append(dropped, fmt.Sprintf("Topic settings: %s.", text.List(slices.Sorted(maps.Keys(others)), 20)))
	}
	return dropped
}

func write(topic string, partitions []int32) scenario.Produce {
	return scenario.Produce{Selection: scenario.Selection{Topic: topic, Partitions: partitions}, Values: []string{"probe"}, Acks: scenario.AcksAll}
}
