package scenario

import (
	"math"
	"slices"
)

// The defaults of produce and load.
const (
	defaultSize      = 100
	defaultLoadName  = "load"
	defaultRate      = 200
	defaultBatchSize = 16384
	unlimitedRetries = math.MaxInt32
)

func (n *node) acks() Acks {
	if n.keyword() == "-1" {
		return AcksAll
	}
	return map[string]Acks{"0": AcksNone, "1": AcksOne, "all": AcksAll}[choice(n, "0", "1", "all")]
}

func (n *node) recordSize() int { return int(n.bytes(1, maxProduceBytes)) }

func (n *node) values() []string { return each(n.oneOrMore(), (*node).scalar) }

func (s stepReader) produce(f fields) Produce {
	p := Produce{
		Selection: s.selection(f, []int32{0}),
		Acks:      optional(f.get("acks"), (*node).acks, AcksAll),
		Timeout:   optional(f.get("timeout"), (*node).timeout, Duration{}),
	}
	records := f.exactlyOne("value", "values", "count")
	switch n := f.get(records); records {
	case "value":
		p.Values = []string{n.scalar()}
	case "values":
		if len(n.atLeastOne()) > maxRecords {
			n.fail("a produce holds at most %d records: use several steps, or a load", maxRecords)
		}
		p.Values = n.values()
	default:
		p.Count, p.Size = int(n.number(1, maxRecords)), optional(f.get("size"), (*node).recordSize, defaultSize)
		if int64(p.Count)*int64(p.Size) > maxProduceBytes {
			n.fail("a produce holds at most %d MiB: use several steps, or a load", maxProduceBytes>>20)
		}
	}
	if size := f.first("size"); size != nil && records != "count" {
		size.fail("size goes with count, not with %s: remove one", records)
	}
	if via := f.get("via"); via != nil {
		if p.Via = s.brokerTargets(via, p.Selection); len(p.Via) > 1 || len(s.certainNodes(p.Via[0])) > 1 {
			via.fail("via is the one broker that gets the request: name one")
		}
	}
	return p
}

func (s stepReader) link(f fields) Link {
	link := Link{Traffic: AllTraffic, Direction: BothDirections}
	link.From = distinct(f.get("from").atLeastOne(), func(n *node) Target {
		if n.keyword() == "clients" {
			return Target{Position: n.Position, Kind: TargetClients}
		}
		return s.target(n, s.beside)
	})
	if to := f.get("to"); to != nil {
		link.To = s.targets(to, s.beside)
	}
	if direction := f.get("direction"); direction != nil {
		link.Direction = choice(direction, BothDirections, Requests, Responses)
	}
	if traffic := f.get("traffic"); traffic != nil {
		link.Traffic = choice(traffic, AllTraffic, ReplicationTraffic, ControllerTraffic, ClientTraffic)
		clients := slices.ContainsFunc(link.From, func(t Target) bool { return t.Kind == TargetClients })
		if link.Traffic == ClientTraffic && !clients {
			traffic.fail("only clients open client connections: write {from: clients, to: BROKER}")
		}
		if clients && len(link.From) == 1 && link.Traffic != ClientTraffic && link.Traffic != AllTraffic {
			traffic.fail("clients open no %s connections: remove traffic, or name a node in from", link.Traffic)
		}
	}
	return link
}

func readDelay(f fields) Slow {
	return Slow{
		Latency:   optional(f.get("latency"), (*node).duration, Duration{}),
		Jitter:    optional(f.get("jitter"), (*node).duration, Duration{}),
		Bandwidth: optional(f.get("bandwidth"), (*node).bandwidth, 0),
	}
}

func (s stepReader) slow(f fields) Slow {
	slow := readDelay(f)
	slow.Link = s.link(f)
	if slow.Latency.IsZero() && slow.Jitter.IsZero() && slow.Bandwidth == 0 {
		f.fail("slow needs a latency, a jitter or a bandwidth, as in %s", slowForm.example)
	}
	return slow
}

// mustBeTrue checks a key that selects something by being present.
func (n *node) mustBeTrue() bool {
	if !n.flag() {
		n.fail("%s can only be true: remove it", n.label)
	}
	return true
}

func (s stepReader) alter(f fields) Alter {
	var a Alter
	settings := f.orEmpty("config")
	switch f.atMostOne("topic", "broker", "cluster", "features") {
	case "features":
		if key := f.first("config", "unset"); key != nil {
			key.fail("alter changes either features or settings: use two steps")
		}
		return Alter{Features: f.get("features").features()}
	case "broker":
		a.Brokers, a.Config = s.brokerTargets(f.get("broker"), s.beside), settings.nodeConfig()
	case "cluster":
		a.Cluster, a.Config = f.get("cluster").mustBeTrue(), settings.nodeConfig()
	default:
		a.Topic, a.Config = s.topicOr(s.own(f, "topic"), f.Position), settings.config()
	}
	if unset := f.get("unset"); unset != nil {
		for _, item := range unset.oneOrMore() {
			if _, set := a.Config[item.settingName()]; set {
				item.fail("%s is both set and unset: remove one", item.keyword())
			}
			a.Unset = append(a.Unset, item.keyword())
		}
	}
	if a.Config == nil && a.Unset == nil {
		f.fail("alter changes nothing: give it config, unset or features, as in %s", alterForm.example)
	}
	return a
}

func (n *node) features() map[string]int16 {
	const example = "{eligible.leader.replicas.version: 1}"
	levels := map[string]int16{}
	for _, e := range n.pairs(example, (*node).settingName) {
		levels[e.key.keyword()] = int16(e.value.number(0, math.MaxInt16))
	}
	if len(levels) == 0 {
		n.fail("features is empty: name one, as in %s", example)
	}
	return levels
}

func (s stepReader) createTopic(f fields) CreateTopic {
	name := f.get("name").newTopicName()
	if s.hasTopic(name) && s.step.get("expect") == nil {
		f.get("name").fail("topic %s exists already: choose another name, or expect TOPIC_ALREADY_EXISTS", name)
	}
	return CreateTopic{s.topic(name, f)}
}

func (s stepReader) reassign(f fields) Reassign {
	move := Reassign{Selection: s.selection(f, []int32{0}), Throttle: optional(f.get("throttle"), (*node).bandwidth, 0)}
	goal := f.exactlyOne("replicas", "replication_factor", "cancel")
	switch n := f.get(goal); goal {
	case "replicas":
		move.Replicas = s.replicas(n)
	case "replication_factor":
		if move.ReplicationFactor = int(n.number(1, math.MaxInt16)); move.ReplicationFactor > len(s.brokers) {
			s.failFactor(n)
		}
	default:
		f.atMostOne("cancel", "throttle")
		move.Cancel = n.mustBeTrue()
	}
	return move
}

func (s stepReader) elect(n *node) Elect {
	f, kind := fields{Position: n.Position, form: electForm}, n
	if n.kind == mapNode {
		f = n.fields(electForm)
		kind = f.get("type")
	}
	elect := Elect{Unclean: choice(kind, "preferred", "unclean") == "unclean"}
	topic, partition := s.own(f, "topic"), s.own(f, "partition")
	_, only := s.firstTopic()
	if topic != nil || partition != nil && (only || partition.keyword() != "all") {
		elect.Selection = s.selection(f, []int32{0})
	}
	return elect
}

func (s stepReader) addBroker(n *node) AddBroker {
	var broker Broker
	id := n
	if n.kind != scalarNode {
		f := n.fields(addBrokerForm)
		id, broker.Rack = f.get("id"), optional(f.get("rack"), (*node).rackName, "")
	}
	broker.ID = id.newBrokerID()
	if _, taken := s.nodes[broker.ID]; taken {
		id.fail("broker %d is already in this cluster: choose another id, or use start", broker.ID)
	}
	checkBrokerCount(id, len(s.brokers)+1)
	return AddBroker{broker}
}

func (s stepReader) roll(n *node) Roll {
	roll := Roll{How: Stop, WaitForISR: true}
	if n.keyword() == "all" {
		return roll
	}
	f := n.fields(rollForm)
	roll.Config = f.orEmpty("config").nodeConfig()
	roll.WaitForISR = optional(f.get("wait_for_isr"), (*node).flag, true)
	if nodes := f.get("nodes"); nodes != nil && nodes.keyword() != "all" {
		roll.Nodes = s.targets(nodes, s.beside)
	}
	if how := f.get("how"); how != nil {
		roll.How = choice(how, Stop, Kill)
	}
	if to := f.get("to"); to != nil {
		if roll.ToCurrent = to.keyword() == "current"; !roll.ToCurrent {
			roll.To = to.version()
		}
	}
	return roll
}

// countOrMax reads a count, for which `max` stands for unlimited.
func (n *node) countOrMax(unlimited int) int {
	if word := n.keyword(); word == "max" || word == "unlimited" {
		return unlimited
	}
	if !n.isNumber() {
		n.mustBe("a whole number or max")
	}
	return int(n.number(0, math.MaxInt32))
}

func (s stepReader) load(f fields) Action {
	if f.get("stop") != nil {
		return s.stopLoad(f)
	}
	load := Load{
		Name:       optional(f.get("name"), (*node).name, defaultLoadName),
		Selection:  s.selection(f, nil),
		Group:      optional(f.get("group"), (*node).line, ""),
		Rate:       optional(f.get("rate"), func(n *node) int { return n.perSecond().countOrMax(0) }, defaultRate),
		Count:      optional(f.get("count"), func(n *node) int64 { return n.number(1, math.MaxInt64) }, 0),
		Size:       optional(f.get("size"), (*node).recordSize, defaultSize),
		Acks:       optional(f.get("acks"), (*node).acks, AcksAll),
		Idempotent: optional(f.get("idempotent"), (*node).flag, false),
		BatchSize:  optional(f.get("batch_size"), func(n *node) int { return int(n.bytes(0, maxProduceBytes)) }, defaultBatchSize),
		Timeout:    optional(f.get("timeout"), (*node).timeout, Duration{}),
	}
	if _, taken := s.loads[load.Name]; taken {
		f.orEmpty("name").fail("there is already a load %q: give each its own name", load.Name)
	}
	if load.Idempotent && load.Acks != AcksAll {
		f.get("acks").fail("an idempotent producer needs acks all: change acks, or remove idempotent")
	}
	load.Retries = optional(f.get("retries"), func(n *node) int { return n.countOrMax(unlimitedRetries) }, defaultRetries(load))
	if n := f.get("linger"); n != nil {
		linger := n.duration()
		if load.Linger = linger.Fixed; linger != (Duration{Fixed: linger.Fixed}) {
			n.mustBe("a fixed time, such as 5ms")
		}
	}
	return load
}

func defaultRetries(load Load) int {
	if load.Idempotent {
		return unlimitedRetries
	}
	return 0
}

func (s stepReader) stopLoad(f fields) StopLoad {
	for _, name := range f.names {
		if name != "stop" {
			f.atMostOne("stop", name)
		}
	}
	if key := s.step.first("topic", "partition"); key != nil {
		key.fail("stopping a load takes no %s: move it into expect", key.keyword())
	}
	name := known(f.get("stop"), "load", s.loads)
	if !s.loads[name] {
		f.get("stop").fail("load %s is stopped already: remove this step", name)
	}
	return StopLoad{name}
}
