package trace_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func status(id trace.NodeID, s trace.BrokerStatus) trace.Event {
	return trace.Event{Broker: &trace.BrokerChange{Node: id, Status: s}}
}

func TestWhatEventsSayOfANode(t *testing.T) {
	for history, want := range map[string]string{
		"":                            "running awake",
		"registered":                  "running awake fenced",
		"registered unfenced":         "running awake serving",
		"unfenced fenced":             "running awake serving fenced",
		"unfenced pause":              "running",
		"unfenced pause resume":       "running awake serving",
		"unfenced pause kill":         "",
		"unfenced stop shutting_down": "running awake",
		"unfenced stop pause":         "running",
		"unfenced stop pause resume":  "running awake",
		"unfenced stop fenced exited": "fenced",
		"unfenced kill wipe":          "",
		"unfenced kill start":         "running awake",
		"unfenced crashed":            "crashed",
		"unfenced crashed start registered unfenced":  "running awake serving",
		"stop exited start unfenced pause resume":     "running awake serving",
		"unfenced kill fenced wipe start registered":  "running awake fenced",
		"unfenced stop kill start registered crashed": "fenced crashed",
	} {
		c := trace.NewCluster(trace.Setup{Nodes: dedicated})
		for word := range strings.FieldsSeq(history) {
			switch word {
			case "exited":
				c.Apply(trace.Event{Exited: new(trace.NodeID(1))})
			case "crashed":
				c.Apply(trace.Event{Crashed: &trace.Crash{Node: 1}})
			case "registered", "unfenced", "shutting_down", "fenced":
				c.Apply(status(1, trace.BrokerStatus(word)))
			default:
				c.Apply(signal(scenario.Signal(word), 1))
			}
		}
		n := c.Nodes[1]
		var facts []string
		for i, holds := range []bool{n.Running, n.Awake(), n.Serving(), n.Fenced(), n.Crashed} {
			if holds {
				facts = append(facts, []string{"running", "awake", "serving", "fenced", "crashed"}[i])
			}
		}
		if got := strings.Join(facts, " "); got != want {
			t.Errorf("after %q the node is %q, want %q", history, got, want)
		}
	}
}

func TestEventsOfAnUnknownNodeChangeNothing(t *testing.T) {
	c := trace.NewCluster(trace.Setup{Nodes: dedicated})
	stranger := new(trace.NodeID(9))
	for _, e := range []trace.Event{
		{Exited: stranger}, {Crashed: &trace.Crash{Node: 9}}, status(9, trace.Fenced),
		{Config: &trace.ConfigChange{Broker: stranger, Name: "x", Value: new("1")}},
	} {
		c.Apply(e)
	}
	NewWithT(t).Expect(c).To(Equal(trace.NewCluster(trace.Setup{Nodes: dedicated})))
}

func minISR(scope trace.ConfigChange, value *string) trace.Event {
	scope.Name, scope.Value = trace.MinISRSetting, value
	return trace.Event{Config: &scope}
}

// A topic's value comes first, then the leader's own, the cluster's, the leader's file, and Kafka's default.
func TestMinISRAsTheLeaderResolvesIt(t *testing.T) {
	g := NewWithT(t)
	c := trace.NewCluster(trace.Setup{Nodes: dedicated})
	c.Apply(led(orders0, 1, 1, 2))
	g.Expect(c.MinISR(orders0)).To(Equal(1))

	restart := signal(scenario.Start, 1)
	restart.Signal.Config = scenario.Config{trace.MinISRSetting: "2"}
	topic, leader, cluster := trace.ConfigChange{Topic: "orders"}, trace.ConfigChange{Broker: new(trace.NodeID(1))}, trace.ConfigChange{}
	for i, step := range []struct {
		event trace.Event
		want  int
	}{
		{restart, 2},
		{minISR(cluster, new("3")), 3},
		{minISR(leader, new("4")), 4},
		{minISR(topic, new(" 5 ")), 5},
		{minISR(trace.ConfigChange{Topic: "clicks"}, new("6")), 5},
		{minISR(topic, nil), 4},
		{led(orders0, 2, 1, 2), 3},
		{led(orders0, scenario.NoLeader, 1, 2), 3},
		{minISR(cluster, nil), 1},
		{led(orders0, 1, 1, 2), 4},
		{minISR(leader, nil), 2},
		{signal(scenario.Start, 1), 2},
	} {
		c.Apply(step.event)
		g.Expect(c.MinISR(orders0)).To(Equal(step.want), "event %d", i)
	}
}

func TestSelectionAndDeletion(t *testing.T) {
	g := NewWithT(t)
	c := trace.NewCluster(trace.Setup{Nodes: dedicated})
	orders10 := scenario.Partition{Topic: "orders", Index: 10}
	for _, p := range []scenario.Partition{orders10, orders1, clicks0, orders0} {
		c.Apply(led(p, 1, 1))
	}
	c.Apply(minISR(trace.ConfigChange{Topic: "orders"}, new("2")))
	g.Expect(c.Select(scenario.Selection{})).To(HaveExactElements(clicks0, orders0, orders1, orders10))
	g.Expect(c.Select(scenario.Selection{Topic: "orders", Partitions: []int32{10, 0, 5}})).To(HaveExactElements(orders0, orders10))

	c.Apply(trace.Event{Deleted: "orders"})
	g.Expect(c.Select(scenario.Selection{})).To(HaveExactElements(clicks0))
	c.Apply(led(orders0, 1, 1))
	g.Expect(c.MinISR(orders0)).To(Equal(1), "a new topic does not inherit the old one's settings")
}

func TestTimersAreTheControllersWithTheLongestLagOfAnyBroker(t *testing.T) {
	const session, lag = "broker.session.timeout.ms", "replica.lag.time.max.ms"
	c := trace.NewCluster(trace.Setup{Nodes: dedicated, Settings: scenario.Config{session: "2000", lag: "3000"}})
	for id, config := range map[trace.NodeID]scenario.Config{1: {session: "8000", lag: "1000"}, 2: {lag: "5000"}, c1: {session: "4000", lag: "9000"}} {
		restart := signal(scenario.Start, id)
		restart.Signal.Config = config
		c.Apply(restart)
	}
	g := NewWithT(t)
	g.Expect(c.Timers()).To(And(HaveField("Session", 2*time.Second), HaveField("Lag", 5*time.Second)))
	c.Apply(trace.Event{Controller: new(c1)})
	g.Expect(c.Timers()).To(And(HaveField("Session", 4*time.Second), HaveField("Lag", 5*time.Second)))
}

func TestTheProfileIsTheOldestRunningBrokers(t *testing.T) {
	g := NewWithT(t)
	version := func(minor int) scenario.Version { return scenario.Version{Major: 3, Minor: minor} }
	c := trace.NewCluster(trace.Setup{Nodes: []trace.Node{
		{ID: 1, Broker: true, Kafka: version(9)}, {ID: 2, Broker: true, Kafka: version(7)}, {ID: c1, Controller: true, Kafka: version(6)},
	}})
	g.Expect(c.Profile()).To(Equal(scenario.Profile{Kafka: version(7)}))
	c.Apply(trace.Event{Exited: new(trace.NodeID(2))})
	g.Expect(c.Profile()).To(Equal(scenario.Profile{Kafka: version(9)}))
	c.Apply(trace.Event{Exited: new(trace.NodeID(1))})
	c.Apply(trace.Event{Feature: &trace.FeatureChange{Name: trace.ELRFeature, Level: 1}})
	g.Expect(c.Profile()).To(Equal(scenario.Profile{Kafka: version(7), ELR: true}))
}

func TestACloneChangesApart(t *testing.T) {
	build := func() *trace.Cluster {
		c := trace.NewCluster(trace.Setup{Nodes: dedicated})
		c.Apply(led(orders0, 1, 1))
		c.Apply(minISR(trace.ConfigChange{Topic: "orders"}, new("2")))
		return c
	}
	original := build()
	clone := original.Clone()
	restart := signal(scenario.Start, 2)
	restart.Signal.Config = scenario.Config{"x": "1"}
	for _, e := range []trace.Event{
		restart, status(3, trace.Registered), status(1, trace.Fenced), led(orders0, 2, 2), {Feature: &trace.FeatureChange{Name: "x", Level: 1}},
		minISR(trace.ConfigChange{Topic: "orders"}, nil), minISR(trace.ConfigChange{}, new("3")),
		minISR(trace.ConfigChange{Broker: new(trace.NodeID(1))}, new("3")), {Faults: new(after(t, dedicated, cut("1 > 2")))},
	} {
		clone.Apply(e)
	}
	g := NewWithT(t)
	g.Expect(original).To(Equal(build()))
	g.Expect(clone.Fenced()).To(Equal(ids{1, 3}))
	g.Expect(written(clone.Faults)).To(Equal("1>2 replication cut/cut"))
}
