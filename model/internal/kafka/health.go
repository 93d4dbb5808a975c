package kafka

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// TryHealth is the requests by which a step sees whether the cluster works. Of what the model follows, they write only to
// the coordinators' logs, whose length it does not know. That changes nothing unless a follower cannot fetch it.
func (s *State) TryHealth() {
	for i := range s.Partitions {
		log := &s.Partitions[i]
		lags := func(id NodeID) bool { return id != log.Placement.Leader && !s.KeepsUp(log, log.Replica(id)) }
		if scenario.Internal(log.ID.Topic) && slices.ContainsFunc(log.Placement.ISR, lags) {
			s.giveUp("what a check of health writes to a coordinator's log is not modelled while a follower of that cannot keep up")
		}
	}
}

// Health returns what comes of those requests while every partition is whole, or nil if the model cannot say.
func (s *State) Health() *trace.Health {
	if down := without(s.Voters(), s.quorum...); down != nil {
		return &trace.Health{Trials: []trace.Trial{{What: "the wait for voter " + scenario.NodeName(down[0]), Result: scenario.ResultNoReply}}}
	}
	if len(s.Faults) > 0 || slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Process != verdict.Down && n.Process != verdict.Up }) {
		return nil
	}
	for _, name := range []string{scenario.OffsetsTopic, scenario.TransactionsTopic} {
		if !s.takesRecords(name) {
			return nil
		}
	}
	return &trace.Health{}
}

// takesRecords reports whether an internal topic, once it is whole, is sure to have as many replicas as its min ISR.
func (s *State) takesRecords(name string) bool {
	standard := scenario.InternalTopic(name, s.static.Raw)
	topic, replicas, brokers := s.Topic(name), standard.ReplicationFactor, 0
	for i := range s.Partitions {
		if p := &s.Partitions[i]; p.ID.Topic == name {
			replicas = min(replicas, len(p.Placement.Replicas))
		}
	}
	exists := topic != nil
	if !exists {
		topic = &Topic{Settings: readSettings(standard.Config, true)}
	}
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Broker && n.Healthy() {
			if brokers++; s.MinISR(topic, n) > replicas {
				return false
			}
		}
	}
	return exists || brokers >= replicas
}
