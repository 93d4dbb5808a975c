package drill

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"highwater/harness"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// leaderFault breaks one broker. Breaks and repair are steps; the first has %s for the partition whose leader it aims at.
type leaderFault struct {
	name, breaks, repair string
	// hold is the least time between the two. A restart needs none, since the broker takes seconds to come back.
	hold time.Duration
}

var leaderFaults = []leaderFault{
	{"a clean restart of the leader", "{stop: leader, %s, as: restarted}", "start: restarted", 0},
	{"a killed leader", "{kill: leader, %s, as: killed}", "start: killed", 0},
	{"a paused leader", "{pause: leader, %s, as: paused}", "resume: paused", time.Second},
	{"an isolated leader", "{isolate: leader, %s}", "heal: all", time.Second},
}

const (
	lostAck      = "a lost acknowledgement"
	wroteNothing = "the command wrote nothing meanwhile"
)

// kafkaFaults returns the faults of brokers and links that fit the app.
func (p *player) kafkaFaults() (faults []fault) {
	p.aimAtBusiest()
	seen := p.activity()
	writes := len(seen.Wrote) > 0 || len(seen.Read) == 0
	if writes {
		faults = append(faults, fault{lostAck, p.loseAck})
	}
	kill := func(name, topic, key string) {
		log := scenario.CoordinatorOf(scenario.InternalTopic(topic, p.Scenario.StaticConfig()), key)
		f := leaderFault{name, "{kill: leader, %s, as: coordinator_down}", "start: coordinator_down", 0}
		faults = append(faults, fault{name, func() string { return p.breakLeader(f, log) }})
	}
	if seen.Group != "" {
		kill("a killed group coordinator", scenario.OffsetsTopic, seen.Group)
	}
	if seen.TransactionalID != "" {
		kill("a killed transaction coordinator", scenario.TransactionsTopic, seen.TransactionalID)
	}
	for _, f := range leaderFaults {
		faults = append(faults, fault{f.name, func() string { return p.breakLeader(f, p.target()) }})
	}
	if p.spec.WireOnly {
		return faults
	}
	if writes {
		faults = append(faults, fault{"an output below min ISR", p.starve})
	}
	return append(faults, fault{"every broker down", p.blackOut})
}

// target returns the partition that the app last wrote to, or else last read.
func (p *player) target() scenario.Partition {
	seen := p.activity()
	return append(slices.Concat(seen.Wrote, seen.Read), scenario.Partition{})[0]
}

func on(partition scenario.Partition) string {
	return fmt.Sprintf("topic: %q, partition: %d", partition.Topic, partition.Index)
}

// unacknowledged reports whether the app writes with acks=0.
func (p *player) unacknowledged() bool {
	return slices.ContainsFunc(p.figures(), func(c trace.Client) bool { return c.Acks == "0" })
}

func (p *player) loseAck() string {
	if p.unacknowledged() {
		// There is no acknowledgement to lose, so the request goes instead.
		p.do("drop: {request: Produce, client: %s}", p.app)
	} else {
		p.do("drop: {response: Produce, client: %s}", p.app)
	}
	if !p.await(sprung) {
		return wroteNothing
	}
	return ""
}

// caught reports whether a fault has met traffic. A consumer's fetch is open all the time, and a writer must be caught in the act.
func (p *player) caught(earlier harness.Activity) func(harness.Activity) bool {
	return func(seen harness.Activity) bool { return seen.Writes > earlier.Writes || seen.Writes == 0 || p.fed }
}

func (p *player) breakLeader(f leaderFault, partition scenario.Partition) string {
	wrote := p.caught(p.activity())
	if p.do(f.breaks, on(partition)); p.over != "" {
		return p.over
	}
	if f.hold > 0 {
		p.do("wait: %s", f.hold)
		p.await(wrote)
	} else {
		// A library may hold its writes back until the broker has returned.
		p.awaitFor(briefly, wrote)
	}
	if p.do("%s", f.repair); !wrote(p.activity()) {
		return wroteNothing
	}
	return ""
}

// starve has Kafka refuse the app's writes while its inputs go on: the output's topic alone needs all replicas, and one cannot follow.
func (p *player) starve() string {
	target, pictures := p.target(), p.cluster.Glance(p.ctx).Partitions
	i := slices.IndexFunc(pictures, func(picture verdict.PartitionPicture) bool { return picture.Partition == target })
	if i < 0 || len(pictures[i].Replicas) < 2 {
		return "the output has no follower to lose"
	}
	require := func(replicas int) {
		p.do("alter: {topic: %q, config: {%s: %d}}", target.Topic, trace.MinISRSetting, replicas)
	}
	wrote := p.caught(p.activity())
	require(len(pictures[i].Replicas))
	p.do("{cut: {from: follower, to: leader, traffic: replication}, %s}", on(target))
	p.do("wait: %s", p.spec.Outage)
	p.do("heal: all")
	if require(pictures[i].MinISR); !wrote(p.activity()) {
		return wroteNothing
	}
	return ""
}

func (p *player) blackOut() string {
	var brokers []string
	for _, node := range p.cluster.Glance(p.ctx).Nodes {
		if node.Broker && node.Process == verdict.Up {
			brokers = append(brokers, scenario.NodeName(node.ID))
		}
	}
	// The time that they take to be fenced is part of the outage.
	all := strings.Join(brokers, ", ")
	killed := p.do("kill: [%s]", all)
	if left := (p.spec.Outage - (killed.To - killed.From)).Round(time.Second); left > 0 {
		p.do("wait: %s", left)
	}
	p.do("start: [%s]", all)
	return ""
}
