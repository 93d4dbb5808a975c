// Package timeline lays a trace's facts out on its clock.
package timeline

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Timeline is a run on the real clock. Each change holds until the next of its list.
type Timeline struct {
	trace.Interval
	Nodes []*Node `json:"nodes"`
	// Quorum has each controller's part in it: leader, voter or observer.
	Quorum     []*Node               `json:"quorum,omitempty"`
	Faults     []FaultChange         `json:"faults,omitempty"`
	Partitions map[string]*Partition `json:"partitions"`
	Writes     []Write               `json:"writes,omitempty"`
	Stalls     []trace.Interval      `json:"stalls,omitempty"`
	Incidents  []Incident            `json:"incidents,omitempty"`

	notable func(scenario.Partition) bool
	// hasLSO is set if the trace is of a revision that records the last stable offset.
	hasLSO bool
}

// Node is the states that one node went through.
type Node struct {
	ID      trace.NodeID  `json:"id"`
	Changes []StateChange `json:"changes"`
}

// StateChange is a node entering a state: up, fenced, starting, stopping, paused, down, or down and fenced.
type StateChange struct {
	At    trace.Time `json:"at"`
	State string     `json:"state"`
}

// FaultChange is the link faults in force from a moment on.
type FaultChange struct {
	At     trace.Time       `json:"at"`
	Faults trace.LinkFaults `json:"faults,omitempty"`
}

// Partition is one partition's metadata history, and its leader's offsets wherever they were probed.
type Partition struct {
	Changes []PartitionChange `json:"changes"`
	Offsets []Offsets         `json:"offsets,omitempty"`
}

// PartitionChange is a partition's state from a moment on.
type PartitionChange struct {
	At trace.Time `json:"at"`
	trace.PartitionState
}

// Offsets is a leader's answer to one probe.
type Offsets struct {
	At  trace.Time `json:"at"`
	HW  int64      `json:"hw"`
	LEO int64      `json:"leo"`
	// LSO is the high watermark where it was not recorded.
	LSO int64 `json:"lso"`
}

// Write is one scripted request, from when it was sent until its outcome.
type Write struct {
	trace.Interval
	Step      int             `json:"step"`
	Partition string          `json:"partition"`
	Result    scenario.Result `json:"result"`
}

// Of returns the timeline from the end of the set-up, or nil if no step came after it.
// It has the changes of those partitions that are notable. The audit is the judge's, and may be nil.
func Of(t *trace.Trace, audit *trace.Audit, notable func(scenario.Partition) bool) *Timeline {
	if t == nil || len(t.Steps) < 2 {
		return nil
	}
	line := &Timeline{Partitions: map[string]*Partition{}, Stalls: t.Stalls, Incidents: incidents(t), notable: notable, hasLSO: t.Setup.Revision >= 2}
	line.From = t.Steps[1].From
	cluster := trace.NewCluster(t.Setup)
	line.recordNodes(cluster, 0)
	for number, step := range t.Steps {
		line.To = max(line.To, step.To)
		producing := false
		for _, e := range step.Events {
			cluster.Apply(e)
			line.To = max(line.To, e.At)
			switch {
			case e.Signal != nil, e.Exited != nil, e.Crashed != nil, e.Broker != nil, e.Controller != nil, e.Voters != nil:
				line.recordNodes(cluster, e.At)
			case e.Faults != nil:
				line.Faults = append(line.Faults, FaultChange{e.At, *e.Faults})
			case e.Partition != nil && notable(e.Partition.Partition):
				p := line.partition(e.Partition.Partition)
				p.Changes = append(p.Changes, PartitionChange{e.At, e.Partition.PartitionState})
			case e.Request != nil:
				producing = e.Request.Produce != nil
			case e.Reply != nil && e.Reply.Node == nil && producing:
				line.Writes = append(line.Writes, Write{trace.Interval{From: e.At - e.Reply.Latency, To: e.At}, number, e.Reply.Partition.String(), e.Reply.Result})
			}
		}
		if step.Probe != nil {
			line.recordOffsets(*step.Probe)
		}
		for _, probe := range step.Later {
			line.recordOffsets(probe)
		}
	}
	if audit != nil {
		for _, load := range audit.Loads {
			line.To = max(line.To, load.To)
		}
		for _, client := range audit.Clients {
			line.To = max(line.To, client.To)
		}
	}
	return line
}

func (t *Timeline) partition(p scenario.Partition) *Partition {
	if t.Partitions[p.String()] == nil {
		t.Partitions[p.String()] = &Partition{Changes: []PartitionChange{}}
	}
	return t.Partitions[p.String()]
}

func (t *Timeline) recordNodes(cluster *trace.Cluster, at trace.Time) {
	for _, facts := range cluster.SortedNodes() {
		t.Nodes = enter(t.Nodes, facts.ID, StateChange{at, stateOf(facts)})
		if facts.Controller {
			t.Quorum = enter(t.Quorum, facts.ID, StateChange{at, partOf(facts, cluster)})
		}
	}
}

func enter(nodes []*Node, id trace.NodeID, change StateChange) []*Node {
	i := slices.IndexFunc(nodes, func(n *Node) bool { return n.ID == id })
	if i < 0 {
		return append(nodes, &Node{id, []StateChange{change}})
	}
	if node := nodes[i]; node.Changes[len(node.Changes)-1].State != change.State {
		node.Changes = append(node.Changes, change)
	}
	return nodes
}

// partOf is empty for a controller that neither runs nor votes.
func partOf(n *trace.NodeFacts, cluster *trace.Cluster) string {
	switch {
	case n.Running && cluster.Controller == n.ID:
		return "leader"
	case cluster.Votes(n.ID):
		return "voter"
	case n.Running:
		return "observer"
	}
	return ""
}

func stateOf(n *trace.NodeFacts) string {
	switch {
	case !n.Running && n.Fenced():
		return "down, fenced"
	case !n.Running:
		return "down"
	case n.Signal == scenario.Pause:
		return "paused"
	case n.Signal == scenario.Stop:
		return "stopping"
	case n.Broker && !n.Joined:
		return "starting"
	case n.Fenced():
		return "fenced"
	}
	return "up"
}

// recordOffsets takes the word of the controller's choice at that moment, never of a stale leader.
func (t *Timeline) recordOffsets(probe trace.Probe) {
	for _, probed := range probe.Partitions {
		if !t.notable(probed.Partition) {
			continue
		}
		p, leader := t.partition(probed.Partition), scenario.NoLeader
		for _, change := range slices.Backward(p.Changes) {
			if change.At <= probe.At {
				leader = change.Leader
				break
			}
		}
		for _, replica := range probed.Replicas {
			if replica.Node == leader && replica.Answer != nil && replica.Answer.Leader == leader {
				offsets := Offsets{probe.At, replica.Answer.HW, replica.Answer.LEO, replica.Answer.HW}
				if t.hasLSO {
					offsets.LSO = replica.Answer.LSO
				}
				p.Offsets = append(p.Offsets, offsets)
			}
		}
	}
}
