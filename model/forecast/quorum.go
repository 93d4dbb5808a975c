package forecast

import (
	"slices"

	"highwater/model/scenario"
)

// losesQuorum reports whether half of the voters or more are down, once some further nodes are lost.
func (s *query) losesQuorum(lost []NodeID) bool {
	down := 0
	for _, voter := range s.Voters {
		if s.isDown(voter.ID) || slices.Contains(lost, voter.ID) {
			down++
		}
	}
	return len(s.Voters) > 0 && 2*down >= len(s.Voters)
}

// dedicatedVoters returns those that are no brokers, and run.
func (c *Cluster) dedicatedVoters() []Broker {
	return slices.DeleteFunc(slices.Clone(c.Voters), func(voter Broker) bool { return c.Broker(voter.ID) != nil })
}

// votersIn returns the dedicated controllers of a rack.
func (c *Cluster) votersIn(rack string) (ids []NodeID) {
	for _, voter := range c.dedicatedVoters() {
		if voter.Rack == rack {
			ids = append(ids, voter.ID)
		}
	}
	return ids
}

// assumeQuorum says what the answer takes on trust about the controllers.
func (s *query) assumeQuorum() {
	byRack := len(s.question.DownRacks) > 0 || s.question.Lose == EachRack
	switch {
	case len(s.down)+len(s.cases) == 0 || s.Management == ZooKeeper:
	case s.Voters == nil:
		s.assumef("No file says which nodes are controllers, so they are assumed to keep their majority. Without it, no leader is elected at all.")
	case byRack && s.votersIn("") != nil:
		s.assumef("No rack is known for the dedicated controllers, so they are assumed to outlast the loss of any rack.")
	}
}

// frozenStateOf is endStateOf without a quorum. Nobody is fenced or elected, no ISR shrinks, and no move begins or ends.
// A leader that runs goes on serving, and waits in vain for a member of its ISR that is down.
func (r topicRules) frozenStateOf(p Partition, isDown func(NodeID) bool, target []NodeID) endState {
	f := endState{minISR: r.kafka.MinISR(r.minISR, len(p.Replicas))}
	f.PartitionState, f.LastKnown = p.PartitionState, p.LastLeader
	if isDown(p.Leader) {
		f.Leader = scenario.NoLeader
	}
	f.eventual = f.Placement
	f.waitsInVain, f.neverMoves = slices.ContainsFunc(p.ISR, isDown), target != nil && !slices.Equal(target, p.Replicas)
	return f
}

// stateOf is what becomes of a partition, with a quorum or without.
func (r topicRules) stateOf(p Partition, isDown func(NodeID) bool, target []NodeID, quorumLost bool) endState {
	if quorumLost {
		return r.frozenStateOf(p, isDown, target)
	}
	return r.endStateOf(p, isDown, target)
}
