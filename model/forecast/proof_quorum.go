package forecast

import (
	"iter"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
)

// proofWithoutQuorum kills the copy's one controller together with the brokers that fail. It expects that no ISR changes,
// and what that does to a write. It starts no move, since nothing would answer.
func (s *query) proofWithoutQuorum(sketch *Sketch, name, title string) (*Sketch, error) {
	m := shrink(&s.Cluster, s.frozenPartitions)
	if len(m.samples) == 0 {
		return nil, errEmpty
	}
	proof := m.scenario(name, title)
	proof.Cluster.Kafka, proof.Steps = s.version, m.faultSteps()
	dying := []NodeID{scenario.FirstControllerID}
	for _, b := range m.brokers {
		if m.roles[b.ID] == fails {
			dying = append(dying, b.ID)
		}
	}
	if len(dying) > 1 {
		proof.Steps = proof.Steps[:len(proof.Steps)-1]
	}
	fault := scenario.SignalNodes{Signal: scenario.Kill, Nodes: scenario.Nodes(dying...)}
	proof.Steps = append(proof.Steps, scenario.Step{Note: "The fault, which takes the quorum.", Action: fault})
	for _, sample := range m.samples {
		f, action := m.frozenStateOf(sample, s.version), write(sample.name.Topic, []int32{sample.name.Index})
		action.Timeout = scenario.Duration{Sessions: 1.5}
		expected := scenario.Expectation{Selection: sample.selection(), Claim: claimID, ISR: scenario.Nodes(f.ISR...), Result: []scenario.Result{scenario.ResultOK}}
		switch {
		case f.Leader == scenario.NoLeader:
			expected.Result = []scenario.Result{scenario.ResultNoLeader, scenario.ResultNoReply}
		case len(f.ISR) < f.minISR:
			expected.Result = []scenario.Result{"NOT_ENOUGH_REPLICAS"}
		case f.waitsInVain:
			expected.Result = []scenario.Result{"REQUEST_TIMED_OUT"}
		}
		proof.Steps = append(proof.Steps, scenario.Step{Note: "Stands for " + sample.source.String() + ".", Action: action, Expect: []scenario.Expectation{expected}})
	}
	return m.prove(sketch, proof, s.Assumptions), nil
}

func (s *query) frozenPartitions(m *smallCluster) iter.Seq[realPartition] {
	return func(yield func(realPartition) bool) {
		for _, t := range s.Topics {
			rules := s.rulesOf(t)
			for _, p := range t.Partitions {
				want := rules.frozenStateOf(p, s.isDown, nil).condition() & (offline | unwritable)
				if !yield(realPartition{
					name: scenario.Partition{Topic: t.Name, Index: p.Index}, settings: rules.settings, replicas: leaderFirst(p),
					roleOf: func(id NodeID) role {
						if s.Broker(id).Down || !slices.Contains(p.ISR, id) {
							return absent
						} else if s.isDown(id) {
							return fails
						}
						return runs
					},
					accepts: func(sample *sample, _ func(NodeID) NodeID) bool {
						return m.frozenStateOf(sample, s.version).condition()&(offline|unwritable) == want
					},
				}) {
					return
				}
			}
		}
	}
}

// leaderFirst orders the replicas so that a new partition gets the same leader.
func leaderFirst(p Partition) []NodeID {
	if p.Leader == scenario.NoLeader {
		return p.Replicas
	}
	return append([]NodeID{p.Leader}, without(p.Replicas, []NodeID{p.Leader})...)
}

// frozenStateOf stops a sample's absent brokers while there is a quorum, and then loses the others with it.
func (m *smallCluster) frozenStateOf(s *sample, version scenario.Version) endState {
	rules := topicRules{settings: s.settings, kafka: kafka.RulesFor(version), elr: version.ELRByDefault(), firstFactor: len(s.replicas)}
	before := rules.endStateOf(Healthy(0, s.replicas), func(id NodeID) bool { return m.roles[id] == absent }, nil)
	return rules.frozenStateOf(Partition{PartitionState: before.PartitionState, LastLeader: before.LastKnown}, func(id NodeID) bool { return m.roles[id] == fails }, nil)
}
