package schedule

import (
	"errors"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// mostRepairs ends a repair whose steps do not help, and rewound is how many steps are then taken back.
const mostRepairs, rewound = 16, 3

const repairNote = "repair"

// mend ends the schedule with a repair and a check of health. It takes back the last steps if the model knows no repair after them.
func (d *draft) mend() error {
	for {
		d.disarm()
		if steps, mended := d.at.repair(); mended {
			d.scenario.Steps = append(d.scenario.Steps, steps...)
			return nil
		}
		if len(d.before) == 0 {
			return errors.New("the model does not predict that a new cluster is healthy")
		}
		d.rewind(max(len(d.before)-rewound, 0))
	}
}

func (d *draft) rewind(steps int) {
	d.at, d.before, d.scenario.Steps = d.before[steps], d.before[:steps], d.scenario.Steps[:steps]
}

// disarm puts a wait in the place of a trap that has caught nothing, which would leave the run incomplete.
func (d *draft) disarm() {
	armed := func(p position) bool { return p.traps()[0] > 0 }
	if !armed(d.at) {
		return
	}
	set := len(d.before) - 1
	for armed(d.before[set]) {
		set--
	}
	later := slices.Clone(d.scenario.Steps[set:])
	later[0] = scenario.Step{Action: scenario.Wait{Settled: true}}
	d.rewind(set)
	for _, step := range later {
		next, possible := d.at.after(step)
		if !possible {
			return
		}
		d.at, d.before, d.scenario.Steps = next, append(d.before, d.at), append(d.scenario.Steps, step)
	}
}

func (p position) repair() (steps []scenario.Step, mended bool) {
	check := scenario.Step{Action: scenario.Wait{Settled: true}, Note: repairNote, Expect: []scenario.Expectation{{Healthy: new(true)}}}
	for len(steps) < mostRepairs {
		actions := p.remedies()
		if actions == nil {
			_, mended = p.after(check)
			return append(steps, check), mended
		}
		taken := slices.IndexFunc(actions, func(action scenario.Action) bool {
			next, possible := p.after(repairStep(action))
			if possible {
				p = next
			}
			return possible
		})
		if taken < 0 {
			break
		}
		steps = append(steps, repairStep(actions[taken]))
	}
	return nil, false
}

func repairStep(action scenario.Action) scenario.Step {
	return scenario.Step{Action: action, Note: repairNote, Expect: anyAnswer(action)}
}

// remedies returns an action for each thing that is wrong, in the order in which an operator would try them.
func (p position) remedies() (actions []scenario.Action) {
	w := p.cluster()
	add := func(wanted bool, action scenario.Action) {
		if wanted && action != nil {
			actions = append(actions, action)
		}
	}
	for _, name := range p.loads {
		add(true, scenario.StopLoad{Name: name})
	}
	add(len(w.Faults) > 0, scenario.Heal{All: true})
	add(true, signal(scenario.Resume, nodes(w, in(verdict.Paused))))
	add(nodes(w, in(verdict.Stopping)) != nil, scenario.Wait{Settled: true})
	failed := nodes(w, func(n *kafka.Node) bool { return len(n.Failed) > 0 })
	up := slices.DeleteFunc(slices.Clone(failed), func(id nodeID) bool { return w.Node(id).Process == verdict.Down })
	add(true, signal(scenario.Kill, up))
	add(len(up) == 0, onNodes(failed, func(nodes scenario.Targets) scenario.Action { return scenario.Replace{Nodes: nodes} }))
	// One at a time, since nodes that start together give Kafka many choices. The controllers have the highest ids.
	for _, id := range slices.Backward(nodes(w, in(verdict.Down))) {
		add(failed == nil, signal(scenario.Start, []nodeID{id}))
	}
	add(failed == nil, signal(scenario.Start, nodes(w, in(verdict.Down))))
	if actions != nil {
		return actions
	}
	for _, n := range w.Nodes {
		add(n.Dynamic.Raw[trace.MinISRSetting] != "", scenario.Alter{Brokers: scenario.Nodes(n.ID), Unset: []string{trace.MinISRSetting}})
	}
	floor := w.Defaults.Raw[trace.MinISRSetting]
	add(floor != "" && floor != "1", scenario.Alter{Cluster: true, Config: scenario.Config{trace.MinISRSetting: "1"}})
	for _, t := range p.tracks[1:] {
		some := func(test func(*kafka.Placement) bool) bool {
			return slices.ContainsFunc(t.worlds, func(w simulate.World) bool { return test(w.Partition(t.id).Placement) })
		}
		selection := scenario.Selection{Topic: t.id.Topic, Partitions: []int32{t.id.Index}}
		add(some(func(p *kafka.Placement) bool { return p.Leader == scenario.NoLeader }), scenario.Elect{Selection: selection, Unclean: true})
		alone := some(func(p *kafka.Placement) bool { return len(p.Replicas) == 1 })
		add(alone && scenario.Internal(t.id.Topic), scenario.Reassign{Selection: selection, ReplicationFactor: 2})
	}
	return actions
}
