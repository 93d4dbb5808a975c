package judge

import (
	"fmt"
	"maps"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// comparison holds the model against the events of a run, one by one, until they part.
type comparison struct {
	scenario *scenario.Scenario
	// nodes follows no partition. It has one candidate, and every new track starts as a copy of it.
	nodes      track
	partitions map[scenario.Partition]*track
	sorted     []*track

	number int
	action scenario.Action
	// hasty is set during a step that must end before any timer fires.
	hasty bool
	// result is what the model says of the step's cluster-wide request; empty if it cannot say.
	result scenario.Result
}

// parting is why the model follows a run no further. Exactly one of its last three fields is set.
type parting struct {
	at        trace.Time
	partition scenario.Partition
	diverged  *mismatch
	stalled   string
	unknown   string
}

func newComparison(s *scenario.Scenario, setup trace.Setup, flipped kafka.Rules) *comparison {
	start, _ := s.Plan(setup.Kafka, setup.ELRFlag)
	state := kafka.New(setup.Nodes, setup.Settings, start.ELR, flipped)
	state.Explain = true
	return &comparison{scenario: s, nodes: track{candidates: []candidate{{State: state}}}, partitions: map[scenario.Partition]*track{}}
}

func (m *comparison) cluster() candidate { return m.nodes.candidates[0] }

func (m *comparison) tracks() []*track {
	if m.sorted == nil {
		m.sorted = []*track{&m.nodes}
		for _, id := range slices.SortedFunc(maps.Keys(m.partitions), trace.ComparePartitions) {
			m.sorted = append(m.sorted, m.partitions[id])
		}
	}
	return m.sorted
}

func (m *comparison) begin(number int, step scenario.Step) {
	m.number, m.action, m.result = number, step.Action, ""
	switch step.Action.(type) {
	case scenario.Produce, scenario.Roll, scenario.Load, scenario.StopLoad, scenario.Wait, scenario.External:
		m.hasty = false
	default:
		m.hasty = step.NoSettle
	}
	_, external := step.Action.(scenario.External)
	for _, t := range m.tracks() {
		for _, c := range t.candidates {
			if c.Notes = nil; c.partition() != nil {
				c.partition().Result = ""
			}
			if external {
				c.LetOutsidersIn()
			}
		}
	}
}

// each advances some tracks to a moment and lets check judge each.
func (m *comparison) each(tracks []*track, at trace.Time, check func(*track) *mismatch) *parting {
	for _, t := range tracks {
		miss := t.advance(at)
		if miss == nil {
			miss = check(t)
		}
		for _, c := range t.candidates {
			if c.Unmodelled != "" {
				return &parting{at: at, partition: t.id, unknown: c.Unmodelled}
			}
		}
		if miss != nil {
			return &parting{at: at, partition: t.id, diverged: miss}
		}
	}
	return nil
}

// do applies a deed or a fact, which cannot diverge, to some tracks.
func (m *comparison) do(tracks []*track, at trace.Time, deed func(candidate)) *parting {
	return m.each(tracks, at, func(t *track) *mismatch {
		for _, c := range t.candidates {
			deed(c)
		}
		return nil
	})
}

func (m *comparison) only(id scenario.Partition) []*track {
	if t := m.partitions[id]; t != nil {
		return []*track{t}
	}
	return nil
}

// event judges the first of the step's remaining events.
func (m *comparison) event(events []trace.Event) *parting {
	e, all := events[0], m.tracks
	switch {
	case e.Signal != nil:
		return m.do(all(), e.At, func(c candidate) { c.Signal(*e.Signal) })
	case e.Exited != nil:
		return m.do(all(), e.At, func(c candidate) { c.Exit(*e.Exited) })
	case e.Faults != nil:
		return m.do(all(), e.At, func(c candidate) { c.SetFaults(*e.Faults) })
	case e.Controller != nil:
		return m.do(all(), e.At, func(c candidate) { c.Failover() })
	case e.Feature != nil:
		return m.do(all(), e.At, func(c candidate) { c.SetFeature(*e.Feature) })
	case e.Config != nil:
		return m.config(e)
	case e.Load != nil:
		return m.load(e)
	case e.Request != nil:
		return m.request(e)
	case e.Reply != nil:
		return m.reply(e)
	case e.Broker != nil:
		return m.broker(e)
	case e.Partition != nil:
		return m.partition(e, upcomingFence(events))
	case e.Deleted != "":
		maps.DeleteFunc(m.partitions, func(id scenario.Partition, _ *track) bool { return id.Topic == e.Deleted })
		m.sorted = nil
		return m.do(all(), e.At, func(c candidate) { c.DeleteTopic(e.Deleted) })
	}
	return nil
}

// upcomingFence returns the fence or registration that directly follows a run of partition changes.
func upcomingFence(events []trace.Event) *trace.BrokerChange {
	for _, e := range events {
		if e.Broker != nil && (e.Broker.Status == trace.Fenced || e.Broker.Status == trace.Registered) {
			return e.Broker
		}
		if e.Partition == nil {
			break
		}
	}
	return nil
}

func (m *comparison) load(e trace.Event) *parting {
	load, starts := m.action.(scenario.Load)
	if e.Load.Running && starts {
		partitions := simulate.PartitionCount(load, m.scenario.AllTopics())
		return m.do(m.tracks(), e.At, func(c candidate) { c.StartLoad(load, partitions) })
	}
	return m.do(m.tracks(), e.At, func(c candidate) { c.StopLoad(e.Load.Name) })
}

// config applies a committed setting. One that decides replication must be what the step asked for.
func (m *comparison) config(e trace.Event) *parting {
	change := *e.Config
	if alter, ok := m.action.(scenario.Alter); ok && alter.Features == nil && change.Name == trace.MinISRSetting && !m.cluster().Open {
		asked, sets := alter.Config[change.Name]
		if change.Topic != alter.Topic || sets != (change.Value != nil) || sets && asked != *change.Value {
			return &parting{at: e.At, diverged: &mismatch{predicted: "min ISR changes as the step asks", observed: "another change of min ISR"}}
		}
	}
	return m.do(m.tracks(), e.At, func(c candidate) { c.Configure(change) })
}

func (m *comparison) request(e trace.Event) *parting {
	request, nodes := e.Request, m.tracks()[:1]
	switch action := m.action.(type) {
	case scenario.Produce:
		return m.do(m.only(request.Partition), e.At, func(c candidate) {
			c.Produce(c.partition(), m.number, action, request.Produce.Via, request.Produce.Timeout)
		})
	case scenario.Reassign, scenario.Elect:
		return m.do(m.only(request.Partition), e.At, func(c candidate) { c.Ask(c.partition(), kafka.RequestFor(action, request.Replicas)) })
	case scenario.Alter:
		return m.do(nodes, e.At, func(c candidate) { m.result = c.AlterResult(action, request.Brokers) })
	case scenario.CreateTopic:
		return m.do(nodes, e.At, func(c candidate) { m.result = c.CreateResult(action.Topic) })
	}
	return nil
}

func (m *comparison) reply(e trace.Event) *parting {
	result := e.Reply.Result
	if e.Reply.Partition.Topic != "" {
		return m.each(m.only(e.Reply.Partition), e.At, func(t *track) *mismatch { return t.reply(result) })
	}
	create, creates := m.action.(scenario.CreateTopic)
	switch {
	case m.result == result, m.result == "" && result == scenario.ResultOK:
		return nil
	case m.result == "", creates && len(create.Config) > 0 && result == "INVALID_CONFIG":
		return &parting{at: e.At, unknown: "the model does not know which values of this setting Kafka takes"}
	}
	return &parting{at: e.At, diverged: &mismatch{"result " + string(m.result), "result " + string(result), m.cluster().lastRule()}}
}

// untouchedFence reports a fence that no fault explains.
func (m *comparison) untouchedFence(at trace.Time, change *trace.BrokerChange) *parting {
	if change == nil || change.Status != trace.Fenced || !m.cluster().Node(change.Node).Healthy() {
		return nil
	}
	if _, allowed := m.cluster().brokerMove(*change); allowed {
		return nil
	}
	return &parting{at: at, stalled: fmt.Sprintf("broker %d was fenced at %s although no step had touched it", change.Node, clock(at))}
}

func (m *comparison) broker(e trace.Event) *parting {
	if stall := m.untouchedFence(e.At, e.Broker); stall != nil {
		return stall
	}
	m.cluster().Now = kafka.At(e.At)
	if move, ok := m.cluster().brokerMove(*e.Broker); ok && m.hasty && move.Pace == kafka.Timed {
		return m.overtaken(e.At, fmt.Sprintf("the fencing of broker %d", e.Broker.Node))
	}
	return m.each(m.tracks(), e.At, func(t *track) *mismatch {
		miss := t.broker(e.Broker)
		for i := range t.candidates {
			t.candidates[i].ahead = nil
		}
		return miss
	})
}

func (m *comparison) overtaken(at trace.Time, by string) *parting {
	return &parting{at: at, stalled: fmt.Sprintf("the step has `settle: false`, but %s overtook it at %s", by, clock(at))}
}

func (m *comparison) partition(e trace.Event, upcoming *trace.BrokerChange) *parting {
	if stall := m.untouchedFence(e.At, upcoming); stall != nil {
		return stall
	}
	id, state := e.Partition.Partition, e.Partition.PartitionState
	t := m.partitions[id]
	if t == nil {
		return m.create(e.At, id, state)
	}
	before := t.candidates[0].partition().Placement
	timed := false
	end := m.each([]*track{t}, e.At, func(t *track) (miss *mismatch) {
		timed, miss = t.change(state, upcoming)
		return miss
	})
	switch {
	case end != nil && end.diverged != nil:
		if evicted := t.candidates[0].untouchedEviction(state); evicted != nil {
			end.diverged = nil
			end.stalled = fmt.Sprintf("%s left the ISR of %s at %s although no step had touched them", trace.List(evicted), id, clock(e.At))
		}
	case end == nil && timed && m.hasty:
		return m.overtaken(e.At, "an eviction from "+id.String())
	case end == nil && id.Index == 0 && len(before.Replicas) != len(state.Replicas):
		for _, other := range m.tracks() {
			for _, c := range other.candidates {
				c.SetFirstReplicas(id.Topic, len(state.Replicas))
			}
		}
	}
	return end
}

// untouchedEviction returns the followers that a leader evicted, if nothing kept any of them from fetching.
func (c candidate) untouchedEviction(state trace.PartitionState) []trace.NodeID {
	p := c.partition()
	if len(p.Changes) > 0 || state.Leader != p.Placement.Leader || !slices.Equal(state.Replicas, p.Placement.Replicas) {
		return nil
	}
	var evicted []trace.NodeID
	for _, id := range p.Placement.ISR {
		if slices.Contains(state.ISR, id) {
			continue
		}
		if !c.Node(id).Healthy() || !c.KeepsUp(p, p.Replica(id)) {
			return nil
		}
		evicted = append(evicted, id)
	}
	return evicted
}

// create starts a track for a new partition. Where Kafka placed the replicas, any allowed placement will do.
func (m *comparison) create(at trace.Time, id scenario.Partition, state trace.PartitionState) *parting {
	if id.Index == 0 {
		m.cluster().SetFirstReplicas(id.Topic, len(state.Replicas))
	}
	c := m.cluster().clone()
	c.Now, c.Notes = kafka.At(at), nil
	topics := m.scenario.AllTopics()
	i := slices.IndexFunc(topics, func(t scenario.Topic) bool { return t.Name == id.Topic && id.Index < t.Partitions })
	miss := &mismatch{observed: state.String()}
	switch {
	case c.Open:
	case i < 0:
		miss.predicted = "no such partition"
	case topics[i].Assignment != nil && !slices.Equal(topics[i].Assignment[id.Index], state.Replicas):
		miss.predicted = "replicas " + trace.List(topics[i].Assignment[id.Index])
	case topics[i].Assignment == nil && !c.MayPlace(id, state.Replicas, topics[i].ReplicationFactor):
		miss.predicted = fmt.Sprintf("%d replicas, spread evenly over the racks", topics[i].ReplicationFactor)
		miss.rule = kafka.RackPlacement.String()
	}
	p := c.AddPartition(id, state.Replicas)
	if p.Changes = nil; miss.predicted == "" && !p.Placement.Equal(state) {
		miss.predicted, miss.rule = p.Placement.String(), kafka.BornWithActiveISR.String()
	}
	m.partitions[id], m.sorted = &track{id: id, candidates: []candidate{c}}, nil
	if miss.predicted != "" {
		return &parting{at: at, partition: id, diverged: miss}
	}
	return nil
}

// rest judges the end of a step: that nothing is missing, and then the probe, if one was taken.
func (m *comparison) rest(at trace.Time, probe *trace.Probe, settled bool) *parting {
	probes := probe.ByPartition()
	return m.each(m.tracks(), at, func(t *track) *mismatch {
		if settled || probe != nil {
			pace := kafka.Prompt
			if settled {
				pace = kafka.Timed
			}
			if miss := t.rest(pace); miss != nil {
				return miss
			}
		}
		for _, c := range t.candidates {
			if settled {
				c.Settle()
			}
		}
		if p, probed := probes[t.id]; probed {
			return t.probe(m.scenario, p, settled)
		}
		return nil
	})
}
