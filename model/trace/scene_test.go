package trace_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

var (
	orders0 = scenario.Partition{Topic: "orders"}
	orders1 = scenario.Partition{Topic: "orders", Index: 1}
	clicks0 = scenario.Partition{Topic: "clicks"}
)

func TestNodesOfACluster(t *testing.T) {
	g := NewWithT(t)
	v := scenario.Version{Major: 4, Minor: 4}
	g.Expect(trace.NodesOf(scenario.Cluster{Brokers: []scenario.Broker{{ID: 7, Rack: "b"}, {ID: 2, Rack: "a"}}, Controllers: scenario.ThreeControllers}, v)).To(Equal([]trace.Node{
		{ID: 2, Rack: "a", Broker: true, Kafka: v}, {ID: 7, Rack: "b", Broker: true, Kafka: v},
		{ID: c1, Controller: true, Kafka: v}, {ID: c2, Controller: true, Kafka: v}, {ID: c3, Controller: true, Kafka: v},
	}))
	g.Expect(trace.NodesOf(scenario.Cluster{Brokers: []scenario.Broker{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4}}, Controllers: scenario.Combined}, v)).To(Equal([]trace.Node{
		{ID: 1, Broker: true, Controller: true, Kafka: v}, {ID: 2, Broker: true, Controller: true, Kafka: v},
		{ID: 3, Broker: true, Controller: true, Kafka: v}, {ID: 4, Broker: true, Kafka: v},
	}))
}

// racked has orders-0 on brokers 3, 2 and 1, led by 2, and orders-1 on broker 1 alone.
func racked(events ...trace.Event) trace.Scene {
	c := trace.NewCluster(trace.Setup{Nodes: []trace.Node{
		{ID: c1, Controller: true, Rack: "a"}, {ID: 3, Broker: true, Rack: "a"}, {ID: 2, Broker: true, Rack: "b"}, {ID: 1, Broker: true, Rack: "a"},
	}})
	c.Apply(trace.Event{Controller: new(c1)})
	c.Apply(led(orders0, 2, 3, 2, 1))
	c.Apply(led(orders1, 1, 1))
	for _, e := range events {
		c.Apply(e)
	}
	return c.Scene(map[string][]trace.NodeID{"old": {3, 1}})
}

func led(p scenario.Partition, leader trace.NodeID, replicas ...trace.NodeID) trace.Event {
	state := trace.PartitionState{Leader: leader, Replicas: replicas, ISR: ids{leader}}
	return trace.Event{Partition: &trace.PartitionChange{Partition: p, PartitionState: state}}
}

func signal(s scenario.Signal, id trace.NodeID) trace.Event {
	return trace.Event{Signal: &trace.Signal{Signal: s, Node: trace.Node{ID: id, Broker: id < c1, Controller: id >= c1}}}
}

func TestTargets(t *testing.T) {
	type events = []trace.Event
	type list = scenario.Targets
	leader := scenario.Target{Kind: scenario.TargetLeader, Partition: orders0}
	follower := scenario.Target{Kind: scenario.TargetFollower, Partition: orders0}
	controller := scenario.Target{Kind: scenario.TargetActiveController}
	rack := func(name string) scenario.Target { return scenario.Target{Kind: scenario.TargetRack, Name: name} }
	old := scenario.Target{Kind: scenario.TargetAlias, Name: "old"}
	for _, c := range []struct {
		name    string
		events  events
		targets list
		want    ids
		missing string
	}{
		{name: "none"},
		{name: "nodes in the given order", targets: scenario.Nodes(3, c1, 1), want: ids{3, c1, 1}},
		{name: "a node that is down", events: events{signal(scenario.Kill, 3)}, targets: scenario.Nodes(3), want: ids{3}},
		{name: "clients", targets: list{{Kind: scenario.TargetClients}}, want: ids{trace.Clients}},
		{name: "an alias", targets: list{old}, want: ids{3, 1}},
		{name: "a rack's brokers", targets: list{rack("a")}, want: ids{1, 3}},
		{name: "an empty rack", targets: list{rack("z")}, missing: "node in rack:z"},
		{name: "each node once", targets: list{follower, rack("a"), leader, old}, want: ids{3, 1, 2}},
		{name: "one missing among several", targets: list{leader, rack("z")}, missing: "node in rack:z"},

		{name: "the leader, not the first replica", targets: list{leader}, want: ids{2}},
		{name: "another partition's leader", targets: list{{Kind: scenario.TargetLeader, Partition: orders1}}, want: ids{1}},
		{name: "the leader after an election", events: events{led(orders0, 1, 3, 2, 1)}, targets: list{leader}, want: ids{1}},
		{name: "a dead leader that is not fenced yet", events: events{signal(scenario.Kill, 2)}, targets: list{leader}, want: ids{2}},
		{name: "no leader", events: events{led(orders0, scenario.NoLeader, 3, 2, 1)}, targets: list{leader}, missing: "leader of orders-0"},
		{name: "the leader of a deleted topic", events: events{{Deleted: "orders"}}, targets: list{leader}, missing: "leader of orders-0"},

		{name: "the follower in assignment order, in sync or not", targets: list{follower}, want: ids{3}},
		{name: "past a killed follower", events: events{signal(scenario.Kill, 3)}, targets: list{follower}, want: ids{1}},
		{name: "past a paused follower", events: events{signal(scenario.Pause, 3)}, targets: list{follower}, want: ids{1}},
		{name: "past a crashed follower", events: events{{Crashed: &trace.Crash{Node: 3}}}, targets: list{follower}, want: ids{1}},
		{name: "a resumed follower", events: events{signal(scenario.Pause, 3), signal(scenario.Resume, 3)}, targets: list{follower}, want: ids{3}},
		{name: "no live follower", events: events{signal(scenario.Kill, 3), signal(scenario.Pause, 1)}, targets: list{follower}, missing: "live follower of orders-0"},
		{name: "a lone replica's follower", targets: list{{Kind: scenario.TargetFollower, Partition: orders1}}, missing: "live follower of orders-1"},
		{name: "an unknown partition's follower", targets: list{{Kind: scenario.TargetFollower, Partition: clicks0}}, missing: "live follower of clicks-0"},

		{name: "the controller", targets: list{controller}, want: ids{c1}},
		{name: "a killed controller", events: events{signal(scenario.Kill, c1)}, targets: list{controller}, missing: "active controller"},
		{name: "a paused controller", events: events{signal(scenario.Pause, c1)}, targets: list{controller}, missing: "active controller"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			got, err := racked(c.events...).Resolve(c.targets)
			g.Expect(got).To(Equal(c.want))
			if c.missing == "" {
				g.Expect(err).NotTo(HaveOccurred())
			} else {
				g.Expect(err).To(MatchError("there is no " + c.missing + " at that point"))
			}
		})
	}
}

func TestBrokersOfAScene(t *testing.T) {
	NewWithT(t).Expect(racked().Brokers()).To(Equal([]scenario.Broker{{ID: 1, Rack: "a"}, {ID: 2, Rack: "b"}, {ID: 3, Rack: "a"}}))
}
