package replication

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func (m *checker) Event(events []trace.Event) {
	e := events[0]
	m.events = events

	if e.Partition == nil {
		m.upcoming = nil
	}
	switch {
	case m.stopped != "":
	case e.Signal != nil:
		needed := e.Signal.Signal == scenario.Start && e.Signal.Node.Controller && m.cluster().Quorum() == nil
		m.electing = m.electing || needed
		m.do(m.all(), e.At, func(c candidate) { c.Signal(*e.Signal) })
	case e.Exited != nil:
		m.exited(e.At, *e.Exited)
	case e.Crashed != nil:
		m.do(m.all(), e.At, func(c candidate) { c.Crash(e.Crashed.Node) })
	case e.Faults != nil:
		m.do(m.all(), e.At, func(c candidate) { c.SetFaults(*e.Faults) })
	case e.Hold != nil:
		m.do(m.all(), e.At, func(c candidate) { c.SetHold(*e.Hold) })
	case e.Controller != nil:
		m.do(m.all(), e.At, func(c candidate) {
			c.Lead(*e.Controller)
			c.Failover()
		})
		m.electing = false
	case e.Voters != nil:
		m.setVoters(e.At, *e.Voters)
	case e.PowerCut != nil:
		m.powerCut(e.At, *e.PowerCut)
	case e.DiskFailed != nil:
		m.do(m.all(), e.At, func(c candidate) { c.FailDisk(e.DiskFailed.Node, e.DiskFailed.Disk, e.DiskFailed.Holds) })
	case e.Replaced != nil:
		m.do(m.all(), e.At, func(c candidate) { c.Replace(e.Replaced.Node, e.Replaced.Disk, e.Replaced.Holds) })
	case e.Damaged != nil:
		m.damage(*e.Damaged)
	case e.Caught != nil, e.Delivered != nil:
		m.frame(*cmp.Or(e.Caught, e.Delivered))
	case e.TriesHealth:
		m.do(m.all(), e.At, func(c candidate) { c.TryHealth() })
	case e.Quota != nil:
		m.quota(e.At, *e.Quota)
	case e.Feature != nil:
		m.do(m.all(), e.At, func(c candidate) { c.SetFeature(*e.Feature) })
	case e.Config != nil:
		m.config(e.At, *e.Config)
	case e.Load != nil:
		m.load(e.At, *e.Load)
	case e.Request != nil && requests[e.Request.Verb] != nil:
		requests[e.Request.Verb](m, e.At, e.Request)
	case e.Reply != nil:
		m.reply(e.At, *e.Reply)
	case e.Broker != nil:
		m.noteOwnShutdown(e.Broker, events)
		m.broker(e.At, e.Broker)
	case e.Partition != nil:
		if m.upcoming == nil {
			m.upcoming = new(upcomingFence(events))
			m.noteOwnShutdown(*m.upcoming, events)
		}
		m.partition(e.At, e.Partition.Partition, e.Partition.PartitionState, *m.upcoming)
	case e.Deleted != "":
		m.deleteTopic(e.At, e.Deleted)
	default:
		m.stop("the trace has an event that the model has no handler for")
	}
}

// upcomingFence returns the fence or registration that directly follows a run of partition changes.
func upcomingFence(events []trace.Event) *trace.BrokerChange {
	for _, e := range events {
		if e.Broker != nil && e.Broker.Status != trace.Unfenced && e.Broker.Status != trace.ShuttingDown {
			return e.Broker
		}
		if e.Partition == nil {
			break
		}
	}
	return nil
}

func (m *checker) load(at trace.Time, change trace.LoadSwitch) {
	if load, starts := m.step.Action.(scenario.Load); starts && change.Running {
		m.do(m.all(), at, func(c candidate) { c.StartLoad(load) })
	} else {
		m.do(m.all(), at, func(c candidate) { c.StopLoad(change.Name) })
	}
}

// config applies a committed setting. One that decides replication must be what the step asked for.
func (m *checker) config(at trace.Time, change trace.ConfigChange) {
	if alter, ok := m.step.Action.(scenario.Alter); ok && alter.Features == nil && change.Name == trace.MinISRSetting && m.alone(at) {
		asked, sets := alter.Config[change.Name]
		if change.Topic != alter.Topic || sets != (change.Value != nil) || sets && asked != *change.Value {
			m.diverge(at, scenario.Partition{}, &mismatch{predicted: "min ISR changes as the step asks", observed: "another change of min ISR"})
		}
	}
	if change.Topic != "" {
		m.do(m.ofTopic(change.Topic), at, func(c candidate) { c.Configure(change) })
	} else {
		m.do(m.all(), at, func(c candidate) { c.Configure(change) })
	}
}

// alone reports whether the step's own request is the only one that the controller may be handling.
func (m *checker) alone(at trace.Time) bool {
	return !m.cluster().Open && m.nodes.suspended == "" && at >= m.nodes.pendingUntil
}

func (m *checker) reply(at trace.Time, reply trace.Reply) {
	tracks := m.only(reply.Partition)
	if reply.Partition.Topic == "" {
		tracks = []*track{&m.nodes}
	}
	for _, t := range tracks {
		if m.step.Is(scenario.Administers) && (reply.Result == scenario.ResultNoReply || reply.Result == "REQUEST_TIMED_OUT") {
			t.pendingUntil = max(t.pendingUntil, at+forwardingTime)
		}
	}
	switch {
	case reply.Call != nil:
		m.answer(at, reply)
	case reply.Node != nil && reply.Result == scenario.ResultNotJoined:
		m.do(m.all(), at, func(c candidate) { c.NotJoined(*reply.Node) })
	case reply.Node != nil, reply.Client != nil:
	case reply.Partition.Topic != "":
		m.each(tracks, at, func(t *track) *mismatch {
			if m.step.Is(scenario.Writes) && reply.Result == scenario.ResultOK {
				t.acknowledged = append(t.acknowledged, trace.Span{Step: m.number, Offset: reply.Offset})
			}
			return t.reply(reply.Result)
		})
	case m.nodes.suspended == "":
		m.clusterReply(at, reply.Result)
	}
}

// clusterReply checks the outcome of a request that concerns no single partition.
func (m *checker) clusterReply(at trace.Time, result scenario.Result) {
	create, creates := m.step.Action.(scenario.CreateTopic)
	alter, _ := m.step.Action.(scenario.Alter)
	accepted := result == scenario.ResultOK && (m.results == nil || slices.Contains(m.results, result))
	switch {
	case accepted && creates:
		m.created = []scenario.Topic{create.Topic}
	case accepted:
		m.checkCommitted(at, alter)
		if m.checkAccepted(at); m.grown != nil {
			m.created = []scenario.Topic{*m.grown}
		}
	case slices.Contains(m.results, result) && m.carriedOut && m.alone(at):
		m.diverge(at, scenario.Partition{}, &mismatch{predicted: "a refusal changes nothing", observed: "result " + string(result) + " after the change"})
	case slices.Contains(m.results, result) && m.stranded && creates:
		m.late = append(m.late, create.Topic)
	case slices.Contains(m.results, result) && m.stranded && m.grown != nil:
		m.late = append(m.late, *m.grown)
	case slices.Contains(m.results, result):
	case m.results == nil, creates && len(create.Config) > 0 && result == "INVALID_CONFIG":
		// A refusal changes nothing, so the next step is judged again.
		m.nodes.unjudged = "the model does not know which values Kafka takes for this setting or feature"
		if !m.step.Is(scenario.Administers) {
			m.nodes.unjudged = "the model does not know why Kafka has refused this request"
		}
	default:
		allowed := make([]string, len(m.results))
		for i, result := range m.results {
			allowed[i] = string(result)
		}
		m.diverge(at, scenario.Partition{}, &mismatch{"result " + strings.Join(allowed, " or "), "result " + string(result), m.cluster().lastRule()})
	}
}

// checkCommitted checks that the metadata log has the settings which Kafka has accepted for a topic or the cluster.
func (m *checker) checkCommitted(at trace.Time, alter scenario.Alter) {
	committed := m.run.Facts.Defaults
	if alter.Topic != "" {
		committed = m.run.Facts.Topics[alter.Topic]
	} else if !alter.Cluster {
		return
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(alter.Config)), alter.Unset) {
		if committed[name] != alter.Config[name] && m.alone(at) {
			m.diverge(at, scenario.Partition{}, &mismatch{predicted: name + " changes as the step asks", observed: "no such change"})
		}
	}
}

func (m *checker) partition(at trace.Time, id scenario.Partition, state trace.PartitionState, upcoming *trace.BrokerChange) {
	tracks := m.only(id)
	if tracks == nil {
		m.addPartition(at, id, state)
		return
	}
	timed := false
	m.each(tracks, at, func(t *track) (miss *mismatch) {
		timed, miss = t.change(state, upcoming)
		return miss
	})
	if timed && m.beatsTimers {
		m.overtaken(at, "an eviction from "+id.String())
	}
	switch {
	case m.findings.Divergence != nil:
		if evicted := tracks[0].aim()[0].untouchedEviction(state); evicted != nil {
			m.blameSilence(fmt.Sprintf("%s left the ISR although no step had touched them", trace.List(evicted)))
		}
		m.blameSilence(m.untouchedFence(upcoming))
	case id.Index == 0 && len(m.run.Facts.Partitions[id].Replicas) != len(state.Replicas):
		for _, t := range m.ofTopic(id.Topic) {
			for _, c := range t.candidates {
				c.SetFirstReplicas(id.Topic, len(state.Replicas))
			}
		}
	}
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

// quota applies a committed limit, which must be one that the step asked for.
func (m *checker) quota(at trace.Time, change trace.QuotaChange) {
	asked, _ := m.step.Action.(scenario.Quota)
	if (asked.Client != change.Client || asked.Rates()[change.Name] != change.Rate) && m.alone(at) {
		m.diverge(at, scenario.Partition{}, &mismatch{predicted: "quotas change as the step asks", observed: "another change of " + change.Name})
	}
	m.do(m.all(), at, func(c candidate) { c.SetQuota(change) })
}
