package schedule

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

const (
	uncleanSetting = "unclean.leader.election.enable"
	mostBrokers    = 4
)

// proposal draws an action that may suit the present position, or nil. The model has the last word on it.
type proposal struct {
	weight int
	draw   func(*draft) scenario.Action
}

var proposals = []proposal{
	{70, (*draft).produce},
	{20, (*draft).alter},
	{14, (*draft).elect},
	{18, (*draft).reassign},
	{18, (*draft).cut},
	{3, (*draft).slow},
	{3, func(d *draft) scenario.Action { return onNodes(d.victims(), isolate) }},
	{1, func(d *draft) scenario.Action { return onNodes(d.victims(), dropAcks) }},
	{20, (*draft).heal},
	{10, (*draft).kill},
	{4, func(d *draft) scenario.Action { return signal(scenario.Stop, d.victims()) }},
	{4, func(d *draft) scenario.Action { return signal(scenario.Pause, d.victims()) }},
	{20, (*draft).start},
	{12, func(d *draft) scenario.Action { return signal(scenario.Resume, d.someThatAre(verdict.Paused)) }},
	{4, func(d *draft) scenario.Action { return signal(scenario.Wipe, d.someThatAre(verdict.Down)) }},
	{2, (*draft).roll},
	{3, (*draft).dropBetweenNodes},
	{2, (*draft).quota},
	{1, (*draft).addBroker},
	{4, (*draft).createTopic},
	{2, (*draft).load},
	{20, (*draft).stopLoad},
	{10, (*draft).wait},
	{4, (*draft).external},
}

func (d *draft) propose() scenario.Step {
	choices := slices.Concat(proposals, storageProposals, memberProposals)
	if d.at.tied {
		choices = append(choices, scriptProposals...)
	}
	action := choices[weighted(d.random, choices, func(p proposal) int { return p.weight })].draw(d)
	step := scenario.Step{Action: action, Expect: anyAnswer(action)}
	if fail, ok := action.(scenario.FailDisk); ok && d.scenario.Cluster.Disks == 0 {
		step.Expect = []scenario.Expectation{{Exited: append(scenario.Nodes(d.at.cluster().Exited()...), fail.Broker...)}}
	}
	return step
}

// anyAnswer lets an admin request be refused. Which answer is right is left to the judge,
// so a schedule holds nothing of a prediction, and stays valid when the model changes.
func anyAnswer(action scenario.Action) []scenario.Expectation {
	t := traitsOf(action)
	if t.refusals == nil {
		return nil
	}
	return []scenario.Expectation{{Selection: t.within, Result: append([]scenario.Result{scenario.ResultOK}, t.refusals...)}}
}

// partition draws a partition, in one of its allowed states.
func (d *draft) partition() (*kafka.Partition, scenario.Selection) {
	t := pick(d, d.at.tracks[1:]...)
	return pick(d, t.worlds...).Partition(t.id), scenario.Selection{Topic: t.id.Topic, Partitions: []int32{t.id.Index}}
}

// dataPartition draws one that clients may write to and read.
func (d *draft) dataPartition() (*kafka.Partition, scenario.Selection) {
	for {
		if p, selection := d.partition(); !scenario.Internal(selection.Topic) {
			return p, selection
		}
	}
}

func (d *draft) broker() nodeID { return pick(d, brokers(d.at.cluster(), anyNode)...) }

// within reports whether at most so many steps are left. Steps that make offsets or placements uncertain come late.
func (d *draft) within(steps int) bool { return d.length-len(d.scenario.Steps) <= steps }

func (d *draft) produce() scenario.Action {
	p, selection := d.dataPartition()
	write := scenario.Produce{Selection: selection, Acks: pick(d, scenario.AcksAll, scenario.AcksAll, scenario.AcksOne, scenario.AcksOne, scenario.AcksNone)}
	for i := range pick(d, 1, 1, 2, 3) {
		write.Values = append(write.Values, fmt.Sprintf("v%d%c", len(d.scenario.Steps)+1, 'a'+i))
	}
	d.addKey(&write)
	for i := range p.Replicas {
		if r := &p.Replicas[i]; r.Leads() && r.Node != p.Placement.Leader && d.oneIn(2) {
			write.Via = scenario.Nodes(r.Node)
			return write
		}
	}
	switch d.random.IntN(8) {
	case 0:
		write.Via = scenario.Nodes(d.broker())
	case 1, 2:
		write.Partitions = nil
	}
	return write
}

func (d *draft) alter() scenario.Action {
	var alter scenario.Alter
	name, value := trace.MinISRSetting, pick(d, "1", "2", "2", "3", "3", "4")
	if d.oneIn(4) {
		name, value = uncleanSetting, pick(d, "true", "false")
	}
	switch n := d.random.IntN(24); {
	case n == 0 && d.within(12):
		level := int16(1)
		if d.at.cluster().ELR {
			level = 0
		}
		return scenario.Alter{Features: map[string]int16{trace.ELRFeature: level}}
	case n == 1:
		return scenario.Alter{Brokers: scenario.Nodes(d.broker()), Config: scenario.Config{"replica.lag.time.max.ms": "60000"}}
	case n < 4 && name == trace.MinISRSetting:
		alter.Brokers = scenario.Nodes(d.broker())
	case n < 8:
		alter.Cluster = true
	default:
		_, selection := d.dataPartition()
		alter.Topic = selection.Topic
	}
	if d.oneIn(6) {
		alter.Unset = []string{name}
	} else {
		alter.Config = scenario.Config{name: value}
	}
	return alter
}

func (d *draft) elect() scenario.Action {
	p, selection := d.partition()
	if d.oneIn(3) {
		selection = scenario.Selection{}
	}
	return scenario.Elect{Selection: selection, Unclean: (p.Placement.Leader == scenario.NoLeader) != d.oneIn(6)}
}

func (d *draft) reassign() scenario.Action {
	p, selection := d.partition()
	move, all := scenario.Reassign{Selection: selection}, brokers(d.at.cluster(), anyNode)
	factor := min(pick(d, 1, 2, 2, 2, 3, 3, 3, 3, 4), len(all))
	switch n := d.random.IntN(12); {
	case n == 0, n < 5 && p.Placement.Reassigning():
		move.Cancel = true
		return move
	case n < 3:
		move.ReplicationFactor = factor
	default:
		move.Replicas = d.shuffled(all)[:factor]
	}
	if d.within(12) && d.oneIn(6) {
		move.Throttle = 1_000_000
	}
	return move
}

// fetch draws the link over which some follower fetches.
func (d *draft) fetch() (scenario.Link, bool) {
	p, _ := d.partition()
	leader, follower := p.Placement.Leader, pick(d, p.Placement.Replicas...)
	link := scenario.Link{From: scenario.Nodes(follower), To: scenario.Nodes(leader), Traffic: scenario.ReplicationTraffic, Direction: scenario.BothDirections}
	return link, leader != scenario.NoLeader && leader != follower && d.at.cluster().Node(follower).Serving()
}

func (d *draft) cut() scenario.Action {
	link, ok := d.fetch()
	switch n := d.random.IntN(12); {
	case n < 4:
		victims := d.victims()
		link.From, link.To, link.Traffic, ok = scenario.Nodes(victims...), nil, scenario.ControllerTraffic, victims != nil
	case n == 4:
		link.From, link.Traffic = scenario.Targets{{Kind: scenario.TargetClients}}, scenario.ClientTraffic
	case n == 5:
		link.To = nil
	}
	// A broker whose heartbeats arrive unanswered is fenced at a time that depends on its retries.
	if link.Traffic != scenario.ControllerTraffic && d.oneIn(4) {
		link.Direction = pick(d, scenario.Requests, scenario.Responses)
	}
	if !ok {
		return nil
	}
	return scenario.Cut{Link: link}
}

func (d *draft) slow() scenario.Action {
	link, ok := d.fetch()
	if !ok {
		return nil
	}
	return scenario.Slow{Link: link, Latency: scenario.Duration{Fixed: pick[time.Duration](d, 20, 130, 130) * time.Millisecond}}
}

func (d *draft) heal() scenario.Action {
	faults := d.at.cluster().Faults
	if len(faults) == 0 {
		return nil
	}
	if d.oneIn(3) {
		return scenario.Heal{All: true}
	}
	fault := pick(d, faults...)
	link := scenario.Link{From: scenario.Nodes(fault.From), To: scenario.Nodes(fault.To), Traffic: fault.Traffic, Direction: scenario.BothDirections}
	if fault.From == trace.Clients {
		link.From = scenario.Targets{{Kind: scenario.TargetClients}}
	}
	return scenario.Heal{Link: link}
}

// dropBetweenNodes draws a request that is sure to come, since a trap that catches nothing leaves the run incomplete.
func (d *draft) dropBetweenNodes() scenario.Action {
	link, fetches := d.fetch()
	frames := scenario.Frames{API: "BrokerHeartbeat", From: link.From, Traffic: scenario.ControllerTraffic, Count: 1}
	if fetches && d.oneIn(2) {
		frames.API, frames.To, frames.Traffic = "Fetch", link.To, scenario.ReplicationTraffic
	}
	return scenario.Drop{Frames: frames}
}

func (d *draft) quota() scenario.Action {
	if !d.within(20) {
		return nil
	}
	return scenario.Quota{Client: scenario.LoadClient, Produce: pick[int64](d, 0, 30_000, 100_000)}
}

// victims draws healthy brokers on which some partition depends. It leaves one to take admin requests.
func (d *draft) victims() []nodeID {
	p, _ := d.partition()
	healthy := brokers(d.at.cluster(), (*kafka.Node).Healthy)
	ids := d.shuffled(p.Placement.ISR)
	if d.oneIn(2) {
		ids = []nodeID{p.Placement.Leader}
	}
	ids = slices.DeleteFunc(ids, func(id nodeID) bool { return !slices.Contains(healthy, id) })
	count := min(pick(d, 1, 1, 2), len(ids), len(healthy)-1)
	if count < 1 {
		return nil
	}
	return slices.Sorted(slices.Values(ids[:count]))
}

func (d *draft) someThatAre(process verdict.Process) []nodeID {
	ids := brokers(d.at.cluster(), in(process))
	if len(ids) > 1 && !d.oneIn(3) {
		return []nodeID{pick(d, ids...)}
	}
	return ids
}

func onNodes(ids []nodeID, action func(scenario.Targets) scenario.Action) scenario.Action {
	if len(ids) == 0 {
		return nil
	}
	return action(scenario.Nodes(ids...))
}

func isolate(nodes scenario.Targets) scenario.Action  { return scenario.Isolate{Nodes: nodes} }
func dropAcks(nodes scenario.Targets) scenario.Action { return scenario.DropAcks{Nodes: nodes} }

func signal(signal scenario.Signal, ids []nodeID) scenario.Action {
	return onNodes(ids, func(nodes scenario.Targets) scenario.Action {
		return scenario.SignalNodes{Signal: signal, Nodes: nodes}
	})
}

func (d *draft) kill() scenario.Action {
	switch n := d.random.IntN(40); {
	case n < 2 && d.credit >= 0:
		return signal(scenario.Kill, d.someNodes(func(n *kafka.Node) bool { return n.Controller }))
	case n < 6:
		// One that is paused or cut off is fenced already, so its death costs no session.
		return signal(scenario.Kill, brokers(d.at.cluster(), func(n *kafka.Node) bool { return n.Fenced() && n.Process != verdict.Down }))
	}
	return signal(scenario.Kill, d.victims())
}

func (d *draft) start() scenario.Action {
	if down := nodes(d.at.cluster(), func(n *kafka.Node) bool { return n.Controller && n.Process == verdict.Down }); d.at.cluster().Quorum() == nil || down != nil && d.oneIn(2) {
		return signal(scenario.Start, down)
	}
	return signal(scenario.Start, d.someThatAre(verdict.Down))
}

func (d *draft) roll() scenario.Action {
	return scenario.Roll{Nodes: scenario.Nodes(d.broker()), How: pick(d, scenario.Stop, scenario.Kill), WaitForISR: true, Careful: d.oneIn(2)}
}

func (d *draft) addBroker() scenario.Action {
	count := len(brokers(d.at.cluster(), anyNode))
	if count >= mostBrokers || d.within(10) {
		return nil
	}
	return scenario.AddBroker{Broker: scenario.Broker{ID: nodeID(count + 1), Rack: pick(d, d.scenario.Cluster.Brokers...).Rack}}
}

func (d *draft) createTopic() scenario.Action {
	topic := scenario.Topic{Name: "late", Partitions: 1, ReplicationFactor: pick(d, 2, 3), Config: scenario.Config{trace.MinISRSetting: "2"}}
	if d.at.cluster().Topic(deletedTopic) == nil {
		// It gets the old one's settings, since a broker that starts later may apply those too (docs/defects.md).
		first := d.scenario.Topics[slices.IndexFunc(d.scenario.Topics, func(t scenario.Topic) bool { return t.Name == deletedTopic })]
		topic.Name = deletedTopic
		maps.Copy(topic.Config, first.Config)
	} else if d.at.cluster().Topic(topic.Name) != nil || !d.within(25) {
		return nil
	}
	if !d.within(10) {
		topic.Assignment = [][]nodeID{d.shuffled(brokers(d.at.cluster(), anyNode))[:topic.ReplicationFactor]}
	}
	return scenario.CreateTopic{Topic: topic}
}

func (d *draft) load() scenario.Action {
	if len(d.at.loads) > 0 || !d.within(15) {
		return nil
	}
	_, selection := d.dataPartition()
	return scenario.Load{
		Name: fmt.Sprintf("load-%d", len(d.scenario.Steps)+1), Selection: selection, Rate: 200, Count: pick[int64](d, 0, 0, 40), Size: 100,
		Acks: pick(d, scenario.AcksAll, scenario.AcksOne), BatchSize: 16384, Timeout: scenario.Duration{Fixed: time.Second},
	}
}

func (d *draft) stopLoad() scenario.Action {
	if len(d.at.loads) == 0 {
		return nil
	}
	return scenario.StopLoad{Name: d.at.loads[0]}
}

// wait is drawn only while a timer runs.
func (d *draft) wait() scenario.Action {
	switch {
	case d.unsettled == 0:
		return nil
	case d.unsettled == 1 && !d.within(1) && d.oneIn(2):
		return scenario.Wait{For: scenario.Duration{Sessions: 0.25}}
	}
	return scenario.Wait{Settled: true}
}

// external has the last few steps judged as they are once another client may have acted.
func (d *draft) external() scenario.Action {
	if !d.within(4) || d.within(1) || d.at.tied {
		return nil
	}
	return scenario.External{Description: "another client may act from here on"}
}
