package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// checkShape refuses a trace that no run can have written, so that the checkers can rely on what it names,
// and so that nothing passes for having been left out.
func checkShape(t *trace.Trace, s *scenario.Scenario) error {
	if len(t.Steps) > len(s.Steps)+1 {
		return errors.New("it has more steps than its scenario")
	}
	if t.Ending.Kind == trace.Completed && (len(t.Steps) <= len(s.Steps) || t.Audit == nil || slices.ContainsFunc(t.Steps, func(s trace.Step) bool { return !s.Done })) {
		return errors.New("it says that the run was completed, but steps or the audit are missing")
	}
	if len(t.Steps) > 0 && (!slices.ContainsFunc(t.Setup.Nodes, func(n trace.Node) bool { return n.Broker }) ||
		!slices.ContainsFunc(t.Setup.Nodes, func(n trace.Node) bool { return n.Controller })) {
		return errors.New("it lists no broker or no controller")
	}
	if t.Drill != nil && slices.ContainsFunc(t.Drill.Faults, func(f trace.DrillFault) bool { return f.First < 0 || f.First > f.Last || f.Last >= len(t.Steps) }) {
		return errors.New("a fault of its drill names steps that it does not have")
	}
	absent := func(number int) bool { return number < 0 || number >= len(t.Steps) }
	if t.Page != nil && slices.ContainsFunc(t.Page.Acts, func(act trace.Act) bool { return absent(act.Step) }) ||
		slices.ContainsFunc(t.Blocks, func(b trace.Block) bool { return absent(b.First) || absent(b.Last) }) {
		return errors.New("its runbook names steps that it does not have")
	}
	shape := shapeChecker{revision: t.Setup.Revision, cluster: trace.NewCluster(t.Setup), results: map[write]scenario.Result{}, loads: map[string]bool{}, apps: map[string]bool{}, traps: map[int]bool{}, ids: map[string]bool{}, groups: map[string]bool{}}
	for number, recorded := range t.Steps {
		if err := shape.step(number, s.Step(number), recorded); err != nil {
			return fmt.Errorf("in step %d, %w", number, err)
		}
	}
	if t.Setup.Revision < 4 {
		return shape.audit(t.Audit)
	}
	return shape.history(t)
}

type shapeChecker struct {
	revision int
	cluster  *trace.Cluster
	// results has the outcome of each scripted write so far, and loads each load that has started.
	results map[write]scenario.Result
	loads   map[string]bool
	// apps has each app that has started, and traps each step that has armed the relay.
	apps  map[string]bool
	traps map[int]bool
	// ids and groups have those of the scripted producers and consumers so far.
	ids, groups map[string]bool
}

type write struct {
	step      int
	partition scenario.Partition
}

func (c shapeChecker) step(number int, step scenario.Step, recorded trace.Step) error {
	left := record{step: step, nodeOutcomes: c.revision > 0, signals: map[scenario.Signal]int{}}
	// Other clients may create partitions during the step, so only those that were there before it count.
	created := map[scenario.Partition]bool{}
	left.selected = func(selection scenario.Selection) int {
		return len(slices.DeleteFunc(c.cluster.Select(selection), func(p scenario.Partition) bool { return created[p] }))
	}
	if producer, starts := step.Action.(scenario.Producer); starts {
		c.ids[producer.TransactionalID] = true
	} else if consume, reads := step.Action.(scenario.Consume); reads {
		c.groups[consume.Group] = true
	}
	if recorded.Done && slices.ContainsFunc(recorded.Events, func(e trace.Event) bool { return e.TriesHealth }) &&
		(recorded.Probe == nil || recorded.Probe.Health == nil || len(recorded.Probe.Health.Trials) == 0) {
		return errors.New("the outcome of the check of health is missing")
	}
	var probes []trace.Probe
	if recorded.Probe != nil {
		probes = append([]trace.Probe{*recorded.Probe}, recorded.Later...)
	} else if recorded.Done && (step.Settles() || len(step.Expect) > 0) || len(recorded.Later) > 0 {
		return errors.New("the probe is missing")
	}
	for i := 0; i <= len(recorded.Events); i++ {
		for ; len(probes) > 0 && probes[0].After == i; probes = probes[1:] {
			if err := c.probe(probes[0]); err != nil {
				return err
			}
		}
		if i == len(recorded.Events) {
			break
		}
		e := recorded.Events[i]
		if err := c.event(number, step, e); err != nil {
			return err
		}
		if e.Partition != nil && c.cluster.Partitions[e.Partition.Partition].Replicas == nil {
			created[e.Partition.Partition] = true
		}
		left.count(e)
		c.cluster.Apply(e)
	}
	if len(probes) > 0 {
		return errors.New("a probe is out of order")
	}
	if !recorded.Done {
		return nil
	}
	if app, starts := step.Action.(scenario.App); starts {
		c.apps[app.Name] = true
	}
	if step.Is(scenario.Arms) {
		c.traps[number] = true
	}
	return left.check()
}

func (c shapeChecker) event(number int, step scenario.Step, e trace.Event) error {
	writes := step.Is(scenario.Writes)
	var named []trace.NodeID
	switch {
	case e.Reply != nil && e.Reply.Client == nil && e.Reply.Node == nil && (e.Reply.Call != nil) != step.Is(scenario.Scripted):
		return errors.New("a reply does not match the scenario")
	case e.Signal != nil && e.Signal.Signal != scenario.Start:
		named = append(named, e.Signal.Node.ID)
	case e.Exited != nil:
		named = append(named, *e.Exited)
	case e.Crashed != nil:
		named = append(named, e.Crashed.Node)
	case e.PowerCut != nil:
		named = append(named, e.PowerCut.Node)
	case e.DiskFailed != nil, e.Replaced != nil:
		named = append(named, cmp.Or(e.DiskFailed, e.Replaced).Node)
	case e.Damaged != nil:
		if named = append(named, e.Damaged.Node); step.Action == nil || step.Action.Verb() != (scenario.Damage{}).Verb() {
			return errors.New("a damaged file does not match the scenario")
		}
	case e.Caught != nil, e.Delivered != nil:
		frame := cmp.Or(e.Caught, e.Delivered)
		if named = append(named, frame.From, frame.To); !c.traps[frame.Step] && (frame.Step != number || !step.Is(scenario.Arms)) {
			return errors.New("a frame is caught by a step that does not arm the relay")
		}
	case e.Controller != nil:
		named = append(named, *e.Controller)
	case e.Voters != nil:
		named = *e.Voters
	case e.Broker != nil:
		named = append(named, e.Broker.Node)
	case e.Partition != nil && (e.Partition.Topic == "" || e.Partition.Index < 0 || len(e.Partition.Replicas) == 0):
		return errors.New("a partition has no topic, a negative number or no replicas")
	case e.Partition != nil:
		p := e.Partition
		if named = slices.Concat(p.Replicas, p.ISR, p.ELR, p.Adding, p.Removing); p.Leader != scenario.NoLeader {
			named = append(named, p.Leader)
		}
	case e.Request != nil && (step.Action == nil || e.Request.Verb != step.Action.Verb() || (e.Request.Produce != nil) != writes ||
		(e.Request.Node != nil) != step.Is(scenario.AimsAtNode)):
		return errors.New("a request does not match the scenario")
	case e.Request != nil && (e.Request.Partition.Index < 0 || writes && e.Request.Partition.Topic == ""):
		return errors.New("a request names no partition")
	case e.Request != nil && writes && e.Request.Produce.Via != scenario.NoLeader:
		named = append(named, e.Request.Produce.Via)
	case e.Request != nil:
		named = slices.Concat(e.Request.Brokers, e.Request.Replicas)
		if id := e.Request.Node; id != nil && (*id != scenario.NoLeader || e.Request.Partition.Topic == "") {
			named = append(named, *id)
		}
	case e.Reply != nil && e.Reply.Node != nil:
		named = append(named, *e.Reply.Node)
	case e.Reply != nil && e.Reply.Client != nil && e.Reply.Result != "" && e.Reply.Partition.Topic == "" && !writes:
	case e.Reply != nil && (e.Reply.Partition.Index < 0 || e.Reply.Result == "" || e.Reply.Result == scenario.ResultExited):
		return errors.New("a reply has no outcome, or names no partition or node")
	case e.Reply != nil && writes:
		c.results[write{number, e.Reply.Partition}] = e.Reply.Result
	case e.Load != nil && e.Load.Running:
		if load, _ := step.Action.(scenario.Load); load.Name != e.Load.Name {
			return errors.New("a load does not match the scenario")
		}
		c.loads[e.Load.Name] = true
	case e.Faults != nil && slices.ContainsFunc(*e.Faults, func(f trace.LinkFault) bool { return len(f.Traffic) < 2 }):
		return errors.New("a link fault names no traffic")
	}
	for _, id := range named {
		if c.cluster.Nodes[id] == nil {
			return fmt.Errorf("node %d is not in the cluster", id)
		}
	}
	return nil
}

// probe demands each replica of each partition, and no other.
func (c shapeChecker) probe(probe trace.Probe) error {
	if len(probe.ByPartition()) != len(c.cluster.Partitions) {
		return errors.New("a probe does not have the partitions that the metadata has")
	}
	if len(probe.Transactions) != len(c.ids) || len(slices.DeleteFunc(slices.Clone(probe.Groups), func(g trace.GroupProbe) bool { return !c.groups[g.Name] })) != len(c.groups) {
		return errors.New("a probe does not have the transactions and groups that the steps have")
	}
	for _, p := range probe.Partitions {
		replicas := c.cluster.Partitions[p.Partition].Replicas
		if replicas == nil || !slices.EqualFunc(p.Replicas, replicas, func(r trace.ReplicaProbe, id trace.NodeID) bool { return r.Node == id }) {
			return fmt.Errorf("the probe of %s does not have the replicas that the metadata has", p.Partition)
		}
	}
	return nil
}
