package forecast

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	"highwater/internal/text"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
)

const claimID = "forecast"

// Proof returns a small scenario that does what the question asks, and expects the forecast of every
// distinct pattern: its ISR or its lack of a leader, how far its move gets, and the answer to an acks=all
// write. With Question.Lose it takes the worst case.
func Proof(c *Cluster, q Question, name string) (*Sketch, error) {
	s, err := newQuery(c, q)
	if err != nil {
		return nil, err
	}
	sketch, title := &Sketch{}, "The forecast holds on real brokers"
	if cases := s.predict().Cases; len(cases) > 0 {
		s.down, title = slices.Concat(s.down, cases[0].Lost), "The forecast for the loss of "+cases[0].Name
		if len(cases) > 1 {
			sketch.Dropped = []string{fmt.Sprintf("The cases that are no worse than the loss of %s: %d.", cases[0].Name, len(cases)-1)}
		}
	}
	if s.losesQuorum(nil) {
		return s.proofWithoutQuorum(sketch, name, title)
	}
	m := shrink(&s.Cluster, s.realPartitions)
	if len(m.samples) == 0 {
		return nil, errEmpty
	}
	proof := m.scenario(name, title)
	proof.Steps = slices.Concat(m.faultSteps(), m.moveSteps(), m.checkSteps(s.version))
	if proof.Cluster.Kafka = c.Kafka; c.Kafka.IsZero() {
		proof.Requires = m.holdsFrom(s.version)
	}
	return m.prove(sketch, proof, s.Assumptions), nil
}

func (m *smallCluster) prove(sketch *Sketch, proof *scenario.Scenario, assumptions []string) *Sketch {
	proof.Claims = []scenario.Claim{{ID: claimID, Text: "Each partition ends as whatif forecasts."}}
	if len(m.missed) > 0 {
		sketch.Dropped = append(sketch.Dropped, fmt.Sprintf("Partitions whose state a scenario cannot set up, and which are not proved: %s.", text.List(m.missed, 5)))
	}
	sketch.Scenario, sketch.Assumptions, sketch.Dropped = proof, assumptions, append(sketch.Dropped, m.dropped()...)
	proof.Description = describe(sketch.Assumptions, sketch.Dropped)
	return sketch
}

// realPartitions yields each partition with the roles that bring its end state about. A sample starts healthy,
// so a replica that ends outside the ISR although its broker runs is played by a broker that is stopped.
func (s *query) realPartitions(m *smallCluster) iter.Seq[realPartition] {
	return func(yield func(realPartition) bool) {
		for _, t := range s.Topics {
			rules := s.rulesOf(t)
			for _, p := range t.Partitions {
				if !yield(s.realPartition(m, scenario.Partition{Topic: t.Name, Index: p.Index}, rules, p)) {
					return
				}
			}
		}
	}
}

func (s *query) realPartition(m *smallCluster, name scenario.Partition, rules topicRules, p Partition) realPartition {
	target := s.targets[name]
	want := rules.endStateOf(p, s.isDown, target).eventual
	if target == nil && len(p.Adding)+len(p.Removing) > 0 {
		target = without(p.Replicas, p.Removing)
	}
	led := want.Leader != scenario.NoLeader
	replicas, moving := without(p.Replicas, p.Adding), want.Reassigning()
	if !led && len(without(target, replicas)) == 0 {
		// Whether an offline partition can drop a replica depends on which broker is fenced last, which a scenario cannot choose.
		target, moving = nil, false
	}
	return realPartition{
		name: name, settings: rules.settings, replicas: replicas, target: target,
		roleOf: func(id NodeID) role {
			switch {
			case s.Broker(id).Down:
				return absent
			case s.isDown(id):
				return fails
			case led && slices.Contains(want.ISR, id), !slices.Contains(want.Replicas, id), !slices.Contains(p.Replicas, id):
				return runs
			}
			return absent
		},
		accepts: func(sample *sample, standIn func(NodeID) NodeID) bool {
			got := m.endStateOf(sample, s.version)
			if got.Reassigning() != moving || (got.Leader != scenario.NoLeader) != led {
				return false
			}
			return !led || len(got.ISR) == len(want.ISR) &&
				got.minISR == rules.kafka.MinISR(rules.minISR, len(want.Replicas)) &&
				!slices.ContainsFunc(want.ISR, func(id NodeID) bool { return !slices.Contains(got.ISR, standIn(id)) })
		},
	}
}

func (m *smallCluster) endStateOf(s *sample, version scenario.Version) endState {
	rules := topicRules{settings: s.settings, kafka: kafka.RulesFor(version), elr: version.ELRByDefault(), firstFactor: len(s.replicas)}
	return rules.endStateOf(Healthy(0, s.replicas), func(id NodeID) bool { return m.roles[id] != runs }, s.target)
}

func (m *smallCluster) faultSteps() []scenario.Step {
	var steps []scenario.Step
	for _, fault := range []struct {
		role   role
		signal scenario.Signal
		note   string
	}{
		{absent, scenario.Stop, "These are down already, or stand for replicas that lag."},
		{fails, scenario.Kill, "The fault."},
	} {
		var ids []NodeID
		for _, b := range m.brokers {
			if m.roles[b.ID] == fault.role {
				ids = append(ids, b.ID)
			}
		}
		if len(ids) > 0 {
			steps = append(steps, scenario.Step{Note: fault.note, Action: scenario.SignalNodes{Signal: fault.signal, Nodes: scenario.Nodes(ids...)}})
		}
	}
	return steps
}

func (m *smallCluster) moveSteps() []scenario.Step {
	var steps []scenario.Step
	for _, s := range m.samples {
		if s.target != nil && !slices.Equal(s.target, s.replicas) {
			steps = append(steps, scenario.Step{Action: scenario.Reassign{Selection: s.selection(), Replicas: s.target}})
		}
	}
	return steps
}

func (s *sample) selection() scenario.Selection {
	return scenario.Selection{Topic: s.name.Topic, Partitions: []int32{s.name.Index}}
}

// expectation returns the state in which a sample ends, and the answer to a write.
func (m *smallCluster) expectation(s *sample, version scenario.Version) (scenario.Expectation, scenario.Result) {
	f := m.endStateOf(s, version)
	e := scenario.Expectation{Selection: s.selection(), Claim: claimID}
	if s.target != nil {
		e.Replicas, e.Adding, e.Removing = scenario.Nodes(f.Replicas...), scenario.Nodes(f.Adding...), scenario.Nodes(f.Removing...)
	}
	if f.Leader == scenario.NoLeader {
		e.Leader = scenario.Nodes(scenario.NoLeader)
		return e, scenario.ResultNoLeader
	}
	e.ISR = scenario.Nodes(f.ISR...)
	if len(f.ISR) < f.minISR {
		return e, "NOT_ENOUGH_REPLICAS"
	}
	return e, scenario.ResultOK
}

func (m *smallCluster) checkSteps(version scenario.Version) []scenario.Step {
	type batch struct {
		topic  string
		result scenario.Result
	}
	state := scenario.Step{Note: "The forecast."}
	var batches []batch
	members := map[batch][]*sample{}
	for _, s := range m.samples {
		expectation, result := m.expectation(s, version)
		state.Expect = append(state.Expect, expectation)
		b := batch{s.name.Topic, result}
		if members[b] == nil {
			batches = append(batches, b)
		}
		members[b] = append(members[b], s)
	}
	steps := []scenario.Step{state}
	for _, b := range batches {
		var indexes []int32
		count := 0
		for _, s := range members[b] {
			indexes, count = append(indexes, s.name.Index), count+s.count
		}
		action, note := write(b.topic, indexes), fmt.Sprint("Stands for ", members[b][0].source)
		if count > 1 {
			note += fmt.Sprintf(" and %d more", count-1)
		}
		steps = append(steps, scenario.Step{Note: note + ".", Action: action, Expect: []scenario.Expectation{
			{Selection: action.Selection, Result: []scenario.Result{b.result}, Claim: claimID},
		}})
	}
	return steps
}

// holdsFrom returns the versions up to the newest on which the same is expected, so that the proof is skipped on the rest.
func (m *smallCluster) holdsFrom(newest scenario.Version) scenario.Condition {
	oldest, steps := newest, m.checkSteps(newest)
	for _, version := range slices.Backward(scenario.KnownVersions()) {
		if !reflect.DeepEqual(m.checkSteps(version), steps) {
			return scenario.Condition{Kafka: []scenario.Constraint{{Operator: ">=", Version: oldest.Line(), WholeLine: true}}}
		}
		oldest = version
	}
	return scenario.Condition{}
}
