package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"highwater/harness/internal/cluster"
	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Start starts the cluster, creates the topics and returns the set-up as step 0.
func (r *Runner) Start(ctx context.Context, launcher *launch.Launcher) (trace.Step, error) {
	setup := &r.trace.Setup
	start, _ := r.scenario.Plan(setup.Kafka, setup.ELRFlag)
	setup.Runtime, setup.Network = string(launcher.Runtime()), string(launcher.Network())
	if err := Prepare(ctx, launcher, r.scenario, *setup); err != nil {
		return trace.Step{}, err
	}
	spec := Spec(r.scenario, start)
	maps.Copy(spec.Settings, setup.Settings)
	r.progress(fmt.Sprintf("starting %d nodes of Kafka %s", len(spec.Nodes), start.Kafka))
	r.trace.Began = time.Now()
	spec.Began, spec.Apps = r.trace.Began, spec.Apps+r.commands.Spare
	r.slots, r.launcher = spec.Apps, launcher
	var err error
	if r.Cluster, err = cluster.New(ctx, launcher, spec); err != nil {
		return trace.Step{}, err
	}
	setup.Nodes, setup.Settings, setup.Source = spec.Nodes, spec.Settings, r.Cluster.Source
	setup.ControllerSettings = r.scenario.Cluster.ControllerConfig
	r.journal = observer.NewJournal(r.trace.Began, *setup)
	r.machine = watchMachine(r.journal, r.Cluster.Relay, r.jvms)
	r.brokers = observer.NewBrokers(func(id NodeID) string { return r.Cluster.Node(id).Address(launch.Client) })
	r.tail = observer.Follow(r.journal, func(id NodeID) string { return r.Cluster.Node(id).Address(launch.Controller) })
	return r.record(ctx, scenario.Step{}, r.boot)
}

// Spec returns the cluster on which a scenario starts.
func Spec(s *scenario.Scenario, start scenario.Profile) cluster.Spec {
	spec := cluster.Spec{
		Nodes: trace.NodesOf(s.Cluster, start.Kafka), Settings: s.StaticConfig(),
		Apps: len(scenario.ActionsOf[scenario.App](s.Steps)), Security: s.Cluster.Security,
		Dynamic: s.Cluster.Dynamic, Standby: s.Cluster.StandbyControllerIDs(),
	}
	if start.ELR != start.Kafka.ELRByDefault() {
		spec.ELR = &start.ELR
	}
	for _, topic := range slices.Concat(s.AllTopics(), s.ImpliedTopics()) {
		spec.Replicas += int(topic.Partitions) * topic.ReplicationFactor / len(s.Cluster.Brokers)
	}
	return spec
}

// Prepare gets every version that a scenario needs, since a download beside a running cluster would starve it.
func Prepare(ctx context.Context, launcher *launch.Launcher, s *scenario.Scenario, setup trace.Setup) error {
	start, _ := s.Plan(setup.Kafka, setup.ELRFlag)
	versions := []scenario.Version{start.Kafka}
	for _, step := range s.Steps {
		if _, err := handlerOf(step.Action); err != nil {
			return err
		}
	}
	for _, roll := range scenario.ActionsOf[scenario.Roll](s.Steps) {
		versions = append(versions, roll.Version(start.Kafka, setup.Kafka))
	}
	for _, version := range slices.Compact(versions) {
		if _, err := launcher.Prepare(ctx, version.String()); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) boot(ctx context.Context) error {
	setup := &r.trace.Setup
	if err := r.launchAll(ctx); err != nil {
		return err
	}
	if err := r.awaitCluster(ctx); err != nil {
		return err
	}
	for _, node := range setup.Nodes {
		if r.Cluster.Node(node.ID).JVM().Warm {
			setup.Warm++
		}
	}
	setup.Startup, setup.Features = r.journal.Now(), r.view().Features
	if err := r.Cluster.AddUsers(ctx, r.scenario.Cluster.BrokerIDs(), patience); err != nil {
		return stuckError{err}
	}
	for _, topic := range r.scenario.Topics {
		r.progress("creating topic " + topic.Name)
		reply, err := r.createTopic(ctx, topic)
		if err != nil {
			return err
		}
		if err := needed("the creation of topic "+topic.Name, reply); err != nil {
			return err
		}
	}
	for _, topic := range r.scenario.ImpliedTopics() {
		if err := r.imply(ctx, topic); err != nil {
			return err
		}
	}
	setup.Memory = r.memory(ctx)
	return nil
}

// launchAll starts the nodes together, except that the brokers of a dynamic quorum wait for its first commit.
// One that fetches from a first leader which then loses its epoch forgets the voters for good (docs/defects.md).
func (r *Runner) launchAll(ctx context.Context) error {
	setup := &r.trace.Setup
	var first, later []trace.Node
	for _, node := range setup.Nodes {
		if r.scenario.Cluster.Dynamic && !node.Controller {
			later = append(later, node)
		} else {
			first = append(first, node)
		}
	}
	start := func(node trace.Node) error { return r.launch(ctx, node) }
	if err := together(first, start); err != nil || len(later) == 0 {
		return err
	}
	committed := func() (bool, error) { return len(r.view().Features) > 0, nil }
	if err := r.until(ctx, time.Duration(len(first)+1)*bootPatience, "the controllers had committed nothing", committed); err != nil {
		return err
	}
	return together(later, start)
}

// awaitCluster waits until every node of the set-up serves, or until the first is known not to.
func (r *Runner) awaitCluster(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range r.trace.Setup.Nodes {
		group.Go(func() error {
			reply, err := r.outcome(ctx, node.ID, len(r.trace.Setup.Nodes))
			switch name := scenario.NodeName(node.ID); reply.Result {
			case scenario.ResultExited:
				return stuck("node %s exited during the set-up: %s", name, reply.Message)
			case scenario.ResultNotJoined:
				return stuck("node %s did not join during the set-up: %s", name, reply.Message)
			default:
				return err
			}
		})
	}
	return group.Wait()
}

// memory returns the nodes' resident size. It is for the report alone, so a runtime that cannot give it stops nothing.
func (r *Runner) memory(ctx context.Context) int64 {
	var total atomic.Int64
	_ = together(r.trace.Setup.Nodes, func(node trace.Node) error {
		bytes, err := r.Cluster.Node(node.ID).Memory(ctx)
		total.Add(bytes)
		return err
	})
	return total.Load()
}
