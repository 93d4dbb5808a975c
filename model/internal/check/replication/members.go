package replication

import (
	"fmt"
	"maps"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func (m *checker) unregister(at trace.Time, request *trace.Request) {
	m.do(m.all(), at, func(c candidate) { m.foresee(c.Unregister(*request.Node)) })
}

func (m *checker) finalize(at trace.Time, _ *trace.Request, finalize scenario.Finalize) {
	m.levels = finalize.Levels(m.run.Setup.Kafka, m.run.Facts.Features)
	m.forward(at, func(c candidate) { m.foresee(c.FeatureResult(m.levels)) })
}

func (m *checker) vote(at trace.Time, request *trace.Request) {
	_, adds := m.step.Action.(scenario.AddController)
	m.do([]*track{&m.nodes}, at, func(c candidate) {
		result, voters := c.VoteResult(*request.Node, adds)
		m.foresee(result)
		m.voters = voters
	})
}

// setVoters applies a committed set of voters, which must be the first, the one that the step asked for, or one that a controller has joined by itself.
func (m *checker) setVoters(at trace.Time, voters []trace.NodeID) {
	predicted := m.voters
	if predicted == nil {
		predicted = m.cluster().Voters()
	}
	if !slices.Equal(predicted, voters) && !m.cluster().Joins(voters) && m.alone(at) {
		m.diverge(at, scenario.Partition{}, &mismatch{predicted: "voters " + trace.List(predicted), observed: "voters " + trace.List(voters)})
	}
	m.carriedOut = m.carriedOut || !slices.Equal(m.cluster().Voters(), voters)
	if slices.Equal(m.voters, voters) {
		m.voters = nil
	}
	m.do(m.all(), at, func(c candidate) { c.SetVoters(voters) })
}

// checkAccepted checks that the metadata log has what Kafka has accepted of a step that concerns the whole cluster.
func (m *checker) checkAccepted(at trace.Time) {
	missing := func(what string) {
		if m.alone(at) {
			m.diverge(at, scenario.Partition{}, &mismatch{predicted: what, observed: "no such change"})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.levels)) {
		// The quorum keeps its own version outside the metadata's records.
		if m.run.Facts.Features[name] != m.levels[name] && name != "kraft.version" {
			missing(fmt.Sprintf("%s becomes %d", name, m.levels[name]))
		}
	}
	if m.voters != nil && !slices.Equal(m.voters, m.run.Facts.Voters) {
		missing("voters " + trace.List(m.voters))
	}
	if d, deletes := m.step.Action.(scenario.DeleteTopic); deletes && m.topics[d.Topic] != nil {
		missing("topic " + d.Topic + " is deleted")
	}
}
