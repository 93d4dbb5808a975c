package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// glanceLimit is how long a glance waits for a broker that is being killed or paused just then.
const glanceLimit = 2 * time.Second

// Unrecorded reports whether the metadata has changed since the last step ended.
func (r *Runner) Unrecorded() bool {
	r.tail.Sync()
	return r.view().Events > 0
}

// Glance returns the metadata, and what the brokers say of their replicas if they all answer. It reads no disk.
// Unlike the other methods, it may be called from any goroutine once Start has succeeded.
func (r *Runner) Glance(ctx context.Context) (*trace.Cluster, *trace.Probe) {
	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	brokers := observer.NewBrokers(func(id NodeID) string { return r.Cluster.Node(id).Address(launch.Client) })
	defer brokers.Close()
	view := r.view()
	answers, err := brokers.Ask(ctx, view)
	if err != nil {
		return view.Cluster, nil
	}
	probe := &trace.Probe{}
	for _, p := range view.Select(scenario.Selection{}) {
		partition := trace.PartitionProbe{Partition: p}
		for _, id := range view.Partitions[p].Replicas {
			if answer, ok := answers[p][id]; ok {
				partition.Replicas = append(partition.Replicas, trace.ReplicaProbe{Node: id, Answer: &answer.ReplicaAnswer})
			}
		}
		probe.Partitions = append(probe.Partitions, partition)
	}
	return view.Cluster, probe
}

// feasible finds beforehand what would end the run in the middle of an action. Targets are its resolved nodes.
func feasible(view observer.View, action scenario.Action, targets []NodeID) error {
	switch a := action.(type) {
	case scenario.SignalNodes:
		return stoppable(view, a.Signal, targets)
	case scenario.Roll:
		for _, node := range view.SortedNodes() {
			if a.Nodes == nil && node.Broker {
				targets = append(targets, node.ID)
			}
		}
		for _, id := range targets {
			if err := possible(a.How, view.Nodes[id]); err != nil {
				return err
			}
			if cutOff(view, id) {
				return fmt.Errorf("cannot roll %d, which could not come back without a controller: start one or heal its links first", id)
			}
		}
	case scenario.Produce:
		return present(view, a.Selection)
	case scenario.Load:
		return present(view, a.Selection)
	case scenario.Reassign:
		return errors.Join(present(view, a.Selection), administrable(view))
	case scenario.Elect:
		return errors.Join(present(view, a.Selection), administrable(view))
	case scenario.Alter, scenario.CreateTopic:
		return administrable(view)
	}
	return nil
}

func cutOff(view observer.View, id NodeID) bool {
	quorum := view.Quorum()
	return view.Nodes[id].Broker && (quorum == nil || view.Faults.Reach(id, quorum) == trace.Unreached)
}

func stoppable(view observer.View, signal scenario.Signal, ids []NodeID) error {
	for _, id := range ids {
		if signal == scenario.Stop && cutOff(view, id) {
			return fmt.Errorf("cannot stop %d, which would wait five minutes for a controller that it cannot reach: kill it instead", id)
		}
	}
	return nil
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

func administrable(view observer.View) error {
	if brokers, _ := healthy(view); brokers == nil {
		return errors.New("no broker is up to take the request: start one first")
	}
	return nil
}
