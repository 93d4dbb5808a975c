package judge

import (
	"errors"
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// checkShape refuses a trace that no run can have written, so that the judge can rely on what it names.
func checkShape(t *trace.Trace, s *scenario.Scenario) error {
	if len(t.Steps) > len(s.Steps)+1 {
		return errors.New("it has more steps than its scenario")
	}
	if t.Ending.Kind == trace.Completed && (len(t.Steps) <= len(s.Steps) || t.Audit == nil) {
		return errors.New("it says that the run was completed, but steps or the audit are missing")
	}
	if len(t.Steps) > 0 && (!slices.ContainsFunc(t.Setup.Nodes, func(n trace.Node) bool { return n.Broker }) ||
		!slices.ContainsFunc(t.Setup.Nodes, func(n trace.Node) bool { return n.Controller })) {
		return errors.New("it lists no broker or no controller")
	}
	shape := shapeChecker{scenario: s, cluster: trace.NewCluster(t.Setup)}
	for number, step := range t.Steps {
		if err := shape.step(number, step); err != nil {
			return fmt.Errorf("in step %d, %w", number, err)
		}
	}
	if t.Audit != nil {
		for _, write := range t.Audit.Writes {
			if !shape.isProduce(write.Step) {
				return fmt.Errorf("its audit names step %d, which writes nothing", write.Step)
			}
		}
	}
	return nil
}

type shapeChecker struct {
	scenario *scenario.Scenario
	cluster  *trace.Cluster
}

func (c shapeChecker) isProduce(number int) bool {
	if number < 1 || number > len(c.scenario.Steps) {
		return false
	}
	_, ok := c.scenario.Steps[number-1].Action.(scenario.Produce)
	return ok
}

func (c shapeChecker) concernsPartitions(number int) bool {
	if number < 1 {
		return false
	}
	switch c.scenario.Steps[number-1].Action.(type) {
	case scenario.Produce, scenario.Reassign, scenario.Elect:
		return true
	}
	return false
}

func (c shapeChecker) step(number int, step trace.Step) error {
	for _, e := range step.Events {
		var named []trace.NodeID
		switch {
		case e.Signal != nil && e.Signal.Signal != scenario.Start:
			named = append(named, e.Signal.Node.ID)
		case e.Exited != nil:
			named = append(named, *e.Exited)
		case e.Broker != nil:
			named = append(named, e.Broker.Node)
		case e.Partition != nil && (e.Partition.Topic == "" || len(e.Partition.Replicas) == 0):
			return errors.New("a partition has no topic or no replicas")
		case e.Partition != nil:
			named = slices.Concat(e.Partition.Replicas, e.Partition.ISR)
		case e.Request != nil && e.Request.Partition.Topic == "" && c.concernsPartitions(number):
			return errors.New("a request names no topic")
		case e.Request != nil && (e.Request.Produce != nil) != c.isProduce(number):
			return errors.New("a request does not match the scenario")
		case e.Request != nil && e.Request.Produce != nil && e.Request.Produce.Via != scenario.NoLeader:
			named = append(named, e.Request.Produce.Via)
		case e.Request != nil:
			named = slices.Concat(e.Request.Brokers, e.Request.Replicas)
		case e.Faults != nil && slices.ContainsFunc(*e.Faults, func(f trace.LinkFault) bool { return len(f.Traffic) < 2 }):
			return errors.New("a link fault names no traffic")
		}
		for _, id := range named {
			if c.cluster.Nodes[id] == nil {
				return fmt.Errorf("node %d is not in the cluster", id)
			}
		}
		c.cluster.Apply(e)
	}
	after := 0
	for _, probe := range probesOf(step) {
		if probe.After < after || probe.After > len(step.Events) {
			return errors.New("a probe is out of order")
		}
		after = probe.After
		for _, p := range probe.Partitions {
			if p.Topic == "" || slices.ContainsFunc(p.Replicas, func(r trace.ReplicaProbe) bool { return c.cluster.Nodes[r.Node] == nil }) {
				return errors.New("a probe names no topic, or a node that is not in the cluster")
			}
		}
	}
	return nil
}

func probesOf(step trace.Step) []trace.Probe {
	if step.Probe == nil {
		return nil
	}
	return append([]trace.Probe{*step.Probe}, step.Later...)
}
