package timeline

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func signal(at time.Duration, s scenario.Signal, id trace.NodeID) trace.Event {
	return trace.Event{At: at, Signal: &trace.Signal{Signal: s, Node: trace.Node{ID: id, Broker: true}}}
}

func broker(at time.Duration, id trace.NodeID, status trace.BrokerStatus) trace.Event {
	return trace.Event{At: at, Broker: &trace.BrokerChange{Node: id, Status: status}}
}

func state(at time.Duration, leader trace.NodeID, isr ...trace.NodeID) trace.Event {
	return trace.Event{At: at, Partition: &trace.PartitionChange{
		Partition:      scenario.Partition{Topic: "orders"},
		PartitionState: trace.PartitionState{Leader: leader, Replicas: []trace.NodeID{1, 2, 3}, ISR: isr},
	}}
}

func cut(at time.Duration, from ...trace.NodeID) trace.Event {
	faults := trace.LinkFaults{}
	for _, id := range from {
		faults = append(faults, trace.LinkFault{Link: trace.Link{From: id, To: 1, Traffic: scenario.ReplicationTraffic}, Requests: trace.Impairment{Cut: true}})
	}
	return trace.Event{At: at, Faults: &faults}
}

func TestIncidents(t *testing.T) {
	after := func(d time.Duration) *time.Duration { return &d }
	for name, c := range map[string]struct {
		events []trace.Event
		want   []Incident
	}{
		"a leader dies and returns": {
			[]trace.Event{
				signal(100, scenario.Kill, 1), broker(120, 1, trace.Fenced), state(121, 2, 2, 3),
				signal(200, scenario.Start, 1), broker(220, 1, trace.Registered), broker(230, 1, trace.Unfenced), state(235, 2, 1, 2, 3),
			},
			[]Incident{{Fault: "kill 1", Detect: after(20), Led: 1, Elect: after(21), Dropped: 1, Repaired: true, Recover: after(35)}},
		},
		"a broker is fenced only after its restart": {
			[]trace.Event{signal(100, scenario.Kill, 3), signal(101, scenario.Start, 3), state(120, 1, 1, 2), broker(130, 3, trace.Unfenced), state(131, 1, 1, 2, 3)},
			[]Incident{{Fault: "kill 3", Detect: after(20), Dropped: 1, Repaired: true, Recover: after(30)}},
		},
		"a short pause is not blamed for a later fault": {
			[]trace.Event{signal(100, scenario.Pause, 1), signal(101, scenario.Resume, 1), signal(200, scenario.Kill, 1), state(220, 2, 2, 3)},
			[]Incident{{Fault: "pause 1", Repaired: true}, {Fault: "kill 1", Detect: after(20), Led: 1, Elect: after(20), Dropped: 1}},
		},
		"nobody can be elected": {
			[]trace.Event{state(50, 1, 1), signal(100, scenario.Kill, 1), broker(120, 1, trace.Fenced), state(120, scenario.NoLeader, 1)},
			[]Incident{{Fault: "kill 1", Detect: after(20), Led: 1}},
		},
		"the last replica returns": {
			[]trace.Event{state(50, 1, 1), signal(100, scenario.Kill, 1), state(120, scenario.NoLeader), signal(200, scenario.Start, 1), broker(230, 1, trace.Unfenced), state(230, 1, 1)},
			[]Incident{{Fault: "kill 1", Detect: after(20), Led: 1, Elect: after(130), Dropped: 1, Repaired: true, Recover: after(30)}},
		},
		"a follower's fetches are cut": {
			[]trace.Event{cut(100, 3), state(150, 1, 1, 2), cut(200), state(202, 1, 1, 2, 3)},
			[]Incident{{Detect: after(50), Dropped: 1, Repaired: true, Recover: after(2)}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			recorded := &trace.Trace{
				Setup: trace.Setup{Nodes: []trace.Node{{ID: 1, Broker: true}, {ID: 2, Broker: true}, {ID: 3, Broker: true}}},
				Steps: []trace.Step{{Events: append([]trace.Event{state(0, 1, 1, 2, 3)}, c.events...)}},
			}
			if diff := cmp.Diff(c.want, incidents(recorded)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
