package schedule

import (
	"slices"
	"strings"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// producers are the names of a schedule's scripted producers. The last has the transactional id of the first, so each fences the other.
var producers = []string{"pay", "ship", "pay-again"}

// memberName is the one consumer that stays in its group, which is that of its name.
const memberName = "stock"

var scriptProposals = []proposal{
	{25, (*draft).producer},
	{150, (*draft).transact},
	{130, func(d *draft) scenario.Action {
		return scenario.EndTransaction{Producer: d.producerName(), Commit: !d.oneIn(3)}
	}},
	{60, (*draft).consume},
	{6, func(*draft) scenario.Action { return scenario.Leave{Member: memberName} }},
	{4, func(*draft) scenario.Action { return scenario.Stall{Member: memberName} }},
	{40, (*draft).trap},
	{30, func(*draft) scenario.Action { return scenario.Release{} }},
}

// addCoordinators lays out the two internal topics, so that a schedule knows who coordinates.
func (d *draft) addCoordinators(s *scenario.Scenario) {
	for _, name := range []string{scenario.OffsetsTopic, scenario.TransactionsTopic} {
		topic := scenario.InternalTopic(name, s.StaticConfig())
		topic.ReplicationFactor = pick(d, 2, 3, 3)
		topic.Assignment = [][]nodeID{d.shuffled(s.Cluster.BrokerIDs())[:topic.ReplicationFactor]}
		s.Topics = append(s.Topics, topic)
	}
}

// advances reports whether a step takes a transaction further, or mends the cluster for one. Most rules of transactions take several such steps to reach.
func (d *draft) advances(c candidate) bool {
	_, results := c.next.outcome()
	write, _ := c.step.Action.(scenario.Produce)
	switch verb := c.step.Action.Verb(); {
	case write.Producer != "", verb == "commit", verb == "abort":
		return !c.idle && slices.Contains(results, scenario.ResultOK) || c.next.traps() != d.at.traps()
	default:
		return slices.Contains([]string{"release", "start", "resume", "heal"}, verb)
	}
}

func (p position) traps() [2]int {
	armed, held := p.cluster().Trapping()
	return [2]int{armed, held}
}

// producerName mostly draws one that has a transaction open, if there is one.
func (d *draft) producerName() string {
	for _, name := range producers {
		if t, _ := d.at.cluster().Transaction(name); t.State == trace.Ongoing && d.oneIn(2) {
			return name
		}
	}
	return pick(d, producers[0], producers[0], producers[0], producers[1], producers[2])
}

func (d *draft) producer() scenario.Action {
	name := d.producerName()
	spec := scenario.Producer{Name: name, TransactionalID: strings.TrimSuffix(name, "-again"), Protocol: pick(d, 0, 1)}
	if d.oneIn(4) {
		spec.Timeout = scenario.Duration{Sessions: 0.5}
	}
	return spec
}

func (d *draft) transact() scenario.Action {
	write := d.produce().(scenario.Produce)
	write.Producer, write.Acks, write.Via = d.producerName(), scenario.AcksAll, nil
	return write
}

func (d *draft) consume() scenario.Action {
	_, selection := d.dataPartition()
	consume := scenario.Consume{
		Group: pick(d, "billing", "billing", "mail"), Topic: selection.Topic, Count: pick(d, 0, 0, 1, 2), NoCommit: d.oneIn(6),
		Reset:      pick(d, scenario.ResetEarliest, scenario.ResetEarliest, scenario.ResetLatest, scenario.ResetNone),
		Membership: scenario.Membership{ReadCommitted: !d.oneIn(3), ConsumerProtocol: d.oneIn(3)},
	}
	if d.oneIn(4) {
		consume.Group, consume.Member, consume.Topic = memberName, memberName, d.scenario.Topics[0].Name
		consume.ConsumerProtocol = d.model.Kafka.AtLeast(4, 0) && d.length%2 == 0
	}
	switch n := d.random.IntN(12); {
	case consume.NoCommit:
	case n < 5:
		consume.Producer = d.producerName()
	case n == 5:
		consume.Metadata = []int64{pick[int64](d, 100, 5000), 100}
	}
	return consume
}

func (d *draft) trap() scenario.Action {
	frames := scenario.Frames{API: pick(d, kafka.EndAPI, kafka.EndAPI, kafka.ProduceAPI), Count: 1}
	// A trap that catches nothing leaves the run incomplete.
	if d.within(15) {
		return nil
	} else if d.oneIn(2) {
		return scenario.Hold{Frames: frames}
	}
	return scenario.Drop{Frames: frames, Response: !d.oneIn(3)}
}

var coordinatorRefusals = []scenario.Result{
	scenario.ResultNoReply, scenario.ResultNoLeader, "COORDINATOR_NOT_AVAILABLE", "NOT_COORDINATOR", "CONCURRENT_TRANSACTIONS",
	"PRODUCER_FENCED", "INVALID_PRODUCER_ID_MAPPING", "INVALID_TXN_STATE",
}

func isTied(p position, _ simulate.World) bool { return p.tied }

// hasStarted takes no name for a write without a producer.
func hasStarted(producer string) func(position, simulate.World) bool {
	return func(_ position, w simulate.World) bool { return producer == "" || w.Started(producer) }
}

func endTraits(a scenario.EndTransaction) traits {
	return traits{cost: twoFetches, fits: hasStarted(a.Producer), refusals: coordinatorRefusals}
}

func consumeTraits(a scenario.Consume) traits {
	refusals := []scenario.Result{scenario.ResultNoReply, scenario.ResultNoLeader, scenario.ResultNoOffset, "COORDINATOR_NOT_AVAILABLE", "OFFSET_OUT_OF_RANGE"}
	if a.Producer != "" || a.Metadata != nil {
		refusals = append(refusals, "PRODUCER_FENCED", "INVALID_PRODUCER_ID_MAPPING", "OFFSET_METADATA_TOO_LARGE")
	}
	return traits{cost: twoFetches, topic: a.Topic, refusals: refusals, within: scenario.Selection{Topic: a.Topic}, fits: func(p position, w simulate.World) bool {
		return p.tied && hasStarted(a.Producer)(p, w) && (!a.ConsumerProtocol || w.Profile().Kafka.AtLeast(4, 0))
	}}
}

func memberTraits(name string) traits {
	return traits{cost: twoFetches, neverIdle: true, fits: func(_ position, w simulate.World) bool { return w.Members.GroupOf(name) != "" }}
}

// dropTraits admits a node's request only where nothing keeps it from being sent.
func dropTraits(a scenario.Drop) traits {
	if a.From == nil {
		return trapTraits
	}
	return traits{cost: oneHeartbeat, neverIdle: true, fits: func(p position, w simulate.World) bool {
		from := a.From[0].Node
		follows := func(t track) bool {
			return !slices.ContainsFunc(t.worlds, func(w simulate.World) bool {
				partition := w.Partition(t.id)
				return partition.Placement.Leader != a.To[0].Node || partition.Replica(from) == nil || !w.KeepsUp(partition, partition.Replica(from))
			})
		}
		return w.Node(from).Healthy() && len(w.Faults) == 0 && !p.pending() && (a.To == nil || slices.ContainsFunc(p.tracks[1:], follows))
	}}
}

var trapTraits = traits{cost: takes(0), neverIdle: true, fits: func(_ position, w simulate.World) bool {
	armed, _ := w.Trapping()
	return armed == 0 && w.Started(producers[0])
}}

var releaseTraits = traits{
	cost: twoFetches, neverIdle: true,
	refusals: append([]scenario.Result{"INVALID_PRODUCER_EPOCH", "NOT_LEADER_OR_FOLLOWER", "NOT_ENOUGH_REPLICAS", "OUT_OF_ORDER_SEQUENCE_NUMBER"}, coordinatorRefusals...),
	fits: func(_ position, w simulate.World) bool {
		_, held := w.Trapping()
		return held > 0
	},
}
