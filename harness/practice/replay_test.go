package practice

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

type ids = []scenario.NodeID

func changed(topic string, index int32, leader scenario.NodeID, replicas, removing ids) trace.Event {
	return trace.Event{Partition: &trace.PartitionChange{
		Partition:      scenario.Partition{Topic: topic, Index: index},
		PartitionState: trace.PartitionState{Leader: leader, Replicas: replicas, Removing: removing},
	}}
}

func configured(topic, name string, value *string) trace.Event {
	return trace.Event{Config: &trace.ConfigChange{Topic: topic, Name: name, Value: value}}
}

func TestReplayTurnsOutsidersIntoVerbsAndPinsKafkasChoices(t *testing.T) {
	g := NewWithT(t)
	s, err := scenario.Parse("practice.yaml", []byte(`
cluster: {controllers: 3}
topics: {orders: {replication_factor: 2}}
steps:
  - external: others
  - {kill: controller, settle: false}
  - external: others
  - alter: {config: {min.insync.replicas: many}}
  - alter: {config: {min.insync.replicas: 2}}
  - external: others`))
	g.Expect(err).NotTo(HaveOccurred())
	recorded := &trace.Trace{Setup: trace.Setup{Nodes: trace.NodesOf(s.Cluster, scenario.NewestVersion())}}
	for _, events := range [][]trace.Event{
		{{Controller: new(scenario.FirstControllerID + 1)}, changed("orders", 0, 3, ids{3, 1}, nil)},
		nil,
		nil,
		{
			configured("audit", "retention.ms", new("-1")), changed("audit", 0, 1, ids{1}, nil), changed("audit", 1, 2, ids{2}, nil),
			changed("orders", 0, 3, ids{2, 1, 3}, ids{3}), changed("orders", 0, 1, ids{2, 1}, nil), changed("orders", 0, 2, ids{2, 1}, nil),
		},
		{{Reply: &trace.Reply{Result: "INVALID_CONFIG"}}},
		{configured("orders", "min.insync.replicas", new("2")), {Reply: &trace.Reply{Result: scenario.ResultOK}}},
		{configured("orders", "min.insync.replicas", nil), {Deleted: "audit"}},
	} {
		recorded.Steps = append(recorded.Steps, trace.Step{Done: true, Events: events})
	}
	g.Expect(string(Replay(&verdict.Run{Source: s, Trace: recorded}))).To(MatchYAML(`
name: practice
cluster: {brokers: 3, controllers: 3}
topics: {orders: {replicas: [3, 1]}}
steps:
  - {kill: c2, settle: false}
  - wait: settled
  - create_topic: {name: audit, assignment: [[1], [2]], config: {retention.ms: "-1"}}
  - reassign: {replicas: [2, 1], topic: orders}
  - elect: {type: preferred, topic: orders, partition: 0}
  - alter: {topic: orders, config: {min.insync.replicas: many}}
    expect: {result: INVALID_CONFIG, topic: '*'}
  - alter: {topic: orders, config: {min.insync.replicas: 2}}
  - alter: {topic: orders, unset: [min.insync.replicas]}
  - external: topic audit was deleted`))
}

func TestAReplayExpectsNothingOfOutsideClients(t *testing.T) {
	s, err := scenario.Parse("practice.yaml", []byte("steps: [{external: others}, {app: {name: pay, run: x}, expect: [{client: pay, lost: 0}, {client: kcat, lost: 0}]}]"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(withoutOutsiders(s.Steps[1], scenario.ActionsOf[scenario.App](s.Steps)).Expect).To(ConsistOf(HaveField("Client.Name", "pay")))
}
