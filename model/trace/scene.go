package trace

import (
	"fmt"
	"slices"
	"strings"

	"highwater/model/scenario"
)

// NodesOf returns the nodes of a scenario's cluster, by id, on one version.
func NodesOf(cluster scenario.Cluster, kafka scenario.Version) []Node {
	controllers := cluster.ControllerIDs()
	var nodes []Node
	for _, broker := range cluster.Brokers {
		nodes = append(nodes, Node{ID: broker.ID, Rack: broker.Rack, Broker: true, Controller: slices.Contains(controllers, broker.ID), Kafka: kafka, Disks: cluster.Disks})
	}
	if cluster.Controllers != scenario.Combined {
		for _, id := range controllers {
			nodes = append(nodes, Node{ID: id, Rack: cluster.ControllerRacks[id], Controller: true, Kafka: kafka})
		}
	}
	slices.SortFunc(nodes, func(a, b Node) int { return int(a.ID - b.ID) })
	return nodes
}

// Scene is what a target is resolved against.
type Scene struct {
	Nodes      []Node
	Aliases    map[string][]NodeID
	Controller NodeID
	Partition  func(scenario.Partition) (PartitionState, bool)
	// Live reports whether a node runs and is not paused.
	Live func(NodeID) bool
	// Retired are the brokers that have been unregistered.
	Retired []NodeID
}

// Resolve is a Resolver. It lists each node once, in the order of the targets.
func (s Scene) Resolve(targets scenario.Targets) ([]NodeID, error) {
	var all []NodeID
	for _, target := range targets {
		ids := s.resolve(target)
		if ids == nil {
			return nil, fmt.Errorf("there is no %s at that point", describe(target))
		}
		for _, id := range ids {
			if !slices.Contains(all, id) {
				all = append(all, id)
			}
		}
	}
	return all, nil
}

func (s Scene) resolve(target scenario.Target) []NodeID {
	switch target.Kind {
	case scenario.TargetNode:
		return []NodeID{target.Node}
	case scenario.TargetClients:
		return []NodeID{Clients}
	case scenario.TargetAlias:
		return s.Aliases[target.Name]
	case scenario.TargetActiveController:
		if s.Controller != scenario.NoLeader {
			return []NodeID{s.Controller}
		}
		return nil
	case scenario.TargetRack:
		var ids []NodeID
		for _, node := range s.Nodes {
			if (node.Broker || target.Controllers) && node.Rack == target.Name {
				ids = append(ids, node.ID)
			}
		}
		return ids
	case scenario.TargetLeader, scenario.TargetGroupCoordinator, scenario.TargetTransactionCoordinator:
		if state, ok := s.Partition(target.Partition); ok && state.Leader != scenario.NoLeader {
			return []NodeID{state.Leader}
		}
	case scenario.TargetFollower:
		state, _ := s.Partition(target.Partition)
		for _, id := range state.Replicas {
			if id != state.Leader && s.Live(id) {
				return []NodeID{id}
			}
		}
	}
	return nil
}

// Brokers returns the brokers with their racks, but for those that are retired.
func (s Scene) Brokers() []scenario.Broker {
	var brokers []scenario.Broker
	for _, node := range s.Nodes {
		if node.Broker && !slices.Contains(s.Retired, node.ID) {
			brokers = append(brokers, scenario.Broker{ID: node.ID, Rack: node.Rack})
		}
	}
	return brokers
}

func describe(target scenario.Target) string {
	switch target.Kind {
	case scenario.TargetLeader:
		return "leader of " + target.Partition.String()
	case scenario.TargetFollower:
		return "live follower of " + target.Partition.String()
	case scenario.TargetActiveController:
		return "active controller"
	case scenario.TargetGroupCoordinator, scenario.TargetTransactionCoordinator:
		return "coordinator for " + target.Name
	default:
		return "node in " + target.String()
	}
}

// List returns some of the scene's nodes by their names.
func (s Scene) List(ids []NodeID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		node := Node{ID: id}
		if at := slices.IndexFunc(s.Nodes, func(n Node) bool { return n.ID == id }); at >= 0 {
			node = s.Nodes[at]
		}
		names[i] = node.Name()
	}
	return "[" + strings.Join(names, ", ") + "]"
}
