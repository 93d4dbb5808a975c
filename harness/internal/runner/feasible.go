package runner

import (
	"errors"
	"fmt"
	"slices"

	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Possible says why a step cannot be done just now, or returns nil. It finds beforehand what would end the run halfway through.
func (r *Runner) Possible(step scenario.Step) error {
	h, err := handlerOf(step.Action)
	if err != nil {
		return err
	}
	c, err := r.resolve(step)
	if err != nil {
		return err
	}
	return h.feasible(c)
}

func signalFeasible(c call, signal scenario.SignalNodes) error {
	for _, id := range c.nodes {
		if err := possible(signal.Signal, c.view.Nodes[id]); err != nil {
			return err
		}
		if signal.Signal == scenario.Stop && c.step.Grace.IsZero() && cutOff(c.view, id) {
			return fmt.Errorf("cannot stop %d, which would wait five minutes for a controller that it cannot reach: kill it, or give the step a `grace`", id)
		}
	}
	return nil
}

func rollFeasible(c call, roll scenario.Roll) error {
	for _, id := range rolled(c, roll) {
		if err := possible(roll.How, c.view.Nodes[id]); err != nil {
			return err
		}
		if cutOff(c.view, id) {
			return fmt.Errorf("cannot roll %d, which could not come back without a controller: start one or heal its links first", id)
		}
	}
	return nil
}

func produceFeasible(c call, write scenario.Produce) error {
	if write.Producer != "" {
		return errors.Join(present(c.view, write.Selection), c.runner.started(write.Producer))
	}
	return present(c.view, write.Selection)
}

func loadFeasible(c call) error {
	if load, starts := c.step.Action.(scenario.Load); starts {
		return present(c.view, load.Selection)
	}
	return nil
}

func reassignFeasible(c call, move scenario.Reassign) error {
	return errors.Join(present(c.view, move.Selection), administrable(c))
}

func electFeasible(c call, elect scenario.Elect) error {
	return errors.Join(present(c.view, elect.Selection), administrable(c))
}

// possible says why a signal cannot be sent to a node, or returns nil.
func possible(signal scenario.Signal, node *trace.NodeFacts) error {
	state, allowed := "up", []scenario.Signal{scenario.Kill, scenario.Stop, scenario.Pause}
	if !node.Running {
		state, allowed = "down", []scenario.Signal{scenario.Start, scenario.Wipe}
	} else if !node.Awake() {
		state, allowed = "paused", []scenario.Signal{scenario.Kill, scenario.Resume}
	}
	if slices.Contains(allowed, signal) {
		return nil
	}
	return ImpossibleError{fmt.Errorf("cannot %s %s, which is %s at that point", signal, scenario.NodeName(node.ID), state)}
}

func cutOff(view observer.View, id NodeID) bool {
	quorum := view.Quorum()
	return view.Nodes[id].Broker && (quorum == nil || view.Faults.Reach(id, quorum) == trace.Unreached)
}

func present(view observer.View, selection scenario.Selection) error {
	switch found := len(view.Select(selection)); {
	case found == 0 && selection.Topic == "":
		return errors.New("there is no topic at that point: create one first")
	case found == 0 || found < len(selection.Partitions):
		return fmt.Errorf("there is no %s at that point: create the topic first", selection)
	}
	return nil
}

func administrable(c call) error {
	if brokers, _ := healthy(c.view); brokers == nil {
		return errors.New("no broker is up to take the request: start one first")
	}
	return nil
}
