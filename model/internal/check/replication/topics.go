package replication

import (
	"fmt"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// addPartition starts a track for a new partition. Where Kafka placed the replicas, any allowed placement will do.
func (m *checker) addPartition(at trace.Time, id scenario.Partition, state trace.PartitionState) {
	if id.Index == 0 {
		m.cluster().SetFirstReplicas(id.Topic, len(state.Replicas))
	}
	m.cluster().SetPartitions(id.Topic, id.Index+1)
	c := m.cluster().clone()
	c.Now, c.Notes = kafka.At(at), nil
	miss := &mismatch{observed: state.String()}
	if slices.Contains(m.factors, len(state.Replicas)) {
		// The first new partition shows which number Kafka has taken, and the others have the same.
		m.grown.ReplicationFactor, m.factors, m.asked = len(state.Replicas), nil, nil
	}
	switch topic, asked := m.askedFor(at, id); {
	case c.Open:
	case !asked:
		miss.predicted = "no such partition"
	case topic.Assignment != nil && !slices.Equal(topic.Assignment[id.Index], state.Replicas):
		miss.predicted = "replicas " + trace.List(topic.Assignment[id.Index])
	case topic.Assignment == nil && !c.MayPlace(id, state.Replicas, topic.ReplicationFactor):
		miss.predicted = fmt.Sprintf("%d replicas, spread evenly over the racks", topic.ReplicationFactor)
		miss.rule = kafka.RackPlacement.String()
	}
	m.carriedOut = m.carriedOut || !scenario.Internal(id.Topic)
	c.KeepTopic(id.Topic)
	p := c.AddPartition(id, state.Replicas)
	if p.Changes = nil; miss.predicted == "" && !p.Placement.Equal(state) {
		miss.predicted, miss.rule = p.Placement.String(), kafka.BornWithActiveISR.String()
	}
	t := &track{id: id, pool: poolOf(c)}
	if m.topics[id.Topic] == nil {
		m.topics[id.Topic] = map[int32]*track{}
	}
	m.topics[id.Topic][id.Index], m.sorted = t, nil
	switch {
	case m.nodes.suspended != "":
		m.suspend(t, m.nodes.suspended)
	case miss.predicted != "":
		m.diverge(at, id, miss)
	case c.Unmodelled != "":
		m.suspend(t, c.Unmodelled)
	}
	m.retie(at, id)
}

// askedFor returns the topic that the step or an unanswered request creates, if it has this partition.
func (m *checker) askedFor(at trace.Time, id scenario.Partition) (scenario.Topic, bool) {
	if m.asked == nil {
		m.asked = map[string]scenario.Topic{}
		if create, ok := m.step.Action.(scenario.CreateTopic); ok {
			m.asked[create.Name] = create.Topic
		}
		if m.grown != nil {
			m.asked[m.grown.Name] = *m.grown
		}
		for _, topic := range m.created {
			m.asked[topic.Name] = topic
		}
	}
	topic, ok := m.asked[id.Topic]
	if i := slices.IndexFunc(m.late, func(t scenario.Topic) bool { return t.Name == id.Topic }); i >= 0 && at < m.nodes.pendingUntil {
		topic, ok = m.late[i], true
	}
	// Kafka creates a coordinator's topic when a client first asks for that coordinator.
	if !ok && scenario.Internal(id.Topic) {
		topic, ok = scenario.InternalTopic(id.Topic, m.run.Setup.Settings), true
	}
	return topic, ok && id.Index < topic.Partitions
}

// checkCreated checks that each topic which Kafka has accepted has its partitions and its settings.
func (m *checker) checkCreated(at trace.Time) {
	for _, topic := range m.created {
		for index := range topic.Partitions {
			if id := (scenario.Partition{Topic: topic.Name, Index: index}); m.only(id) == nil && m.alone(at) {
				m.diverge(at, id, &mismatch{"the partition is created", "no such partition", kafka.BornWithActiveISR.String()})
			}
		}
		m.checkCommitted(at, scenario.Alter{Topic: topic.Name, Config: topic.Config})
	}
	m.created = nil
}

// addPartitions allows each number of replicas that an old partition has, since Kafka takes that of any one.
func (m *checker) addPartitions(at trace.Time, _ *trace.Request, add scenario.AddPartitions) {
	m.grown = &scenario.Topic{Name: add.Topic, Partitions: add.Count}
	if add.Assignment != nil {
		m.grown.Assignment = append(make([][]trace.NodeID, max(int(add.Count)-len(add.Assignment), 0)), add.Assignment...)
	}
	for _, id := range m.run.Facts.Select(scenario.Selection{Topic: add.Topic}) {
		m.factors = append(m.factors, len(m.run.Facts.Partitions[id].Replicas))
	}
	if m.factors == nil {
		m.factors = []int{0}
	}
	slices.Sort(m.factors)
	m.factors = slices.Compact(m.factors)
	m.grown.ReplicationFactor = m.factors[0]
	m.forward(at, func(c candidate) {
		for _, factor := range m.factors {
			m.foresee(c.AddPartitionsResult(add, factor))
		}
	})
}

func (m *checker) askToDelete(at trace.Time, _ *trace.Request, d scenario.DeleteTopic) {
	m.forward(at, func(c candidate) { m.foresee(c.DeleteResult(d.Topic)) })
}

// deleteTopic ends a topic's tracks.
func (m *checker) deleteTopic(at trace.Time, name string) {
	if asked, _ := m.step.Action.(scenario.DeleteTopic); asked.Topic != name && m.alone(at) {
		m.diverge(at, scenario.Partition{}, &mismatch{predicted: "topic " + name + " stays", observed: "it is deleted"})
		return
	}
	replicas := map[scenario.Partition][]trace.NodeID{}
	for _, id := range m.run.Facts.Select(scenario.Selection{Topic: name}) {
		replicas[id] = m.run.Facts.Partitions[id].Replicas
	}
	for _, t := range m.topics[name] {
		if t.suspended == "" {
			replicas[t.id] = t.aim()[0].partition().Holders()
		}
	}
	m.carriedOut = true
	m.untie(name)
	delete(m.topics, name)
	m.sorted = nil
	m.cluster().DeleteTopic(name, replicas)
}
