// Package cluster joins launched nodes and a relay into a Kafka cluster, and administers it.
// It does what it is told and waits for nothing but that.
package cluster

import (
	"context"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/relay"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// NodeID is a broker's or a controller's node.id.
type NodeID = scenario.NodeID

// Spec describes a cluster.
type Spec struct {
	Nodes []trace.Node
	// Settings are every node's static configuration.
	Settings scenario.Config
	// ELR is nil for the version's default.
	ELR *bool
	// Replicas is how many a broker is expected to hold.
	Replicas int
	// Stock runs the JVMs as Kafka's own scripts do, and Direct leaves the relay out. Both are for benchmarks.
	Stock, Direct bool
}

// Cluster is safe for concurrent use.
type Cluster struct {
	Relay *relay.Relay
	// Source says where Kafka came from.
	Source string

	spec      Spec
	launcher  *launch.Launcher
	workspace *launch.Workspace
	voters    string

	mu    sync.Mutex
	nodes map[NodeID]*Node
}

// Node is one node.
type Node struct {
	*launch.Node
	// ports are the relay's, by listener.
	ports map[launch.Listener]int
}

var trafficOf = map[launch.Listener]scenario.Traffic{
	launch.Client: scenario.ClientTraffic, launch.Replication: scenario.ReplicationTraffic, launch.Controller: scenario.ControllerTraffic,
}

// New gives every node its storage and addresses, and starts none.
func New(ctx context.Context, launcher *launch.Launcher, spec Spec) (_ *Cluster, err error) {
	kafka, err := launcher.Prepare(ctx, spec.Nodes[0].Kafka.String())
	if err != nil {
		return nil, err
	}
	workspace, err := launcher.NewWorkspace(ctx, launch.WorkspaceSpec{Kafka: kafka, ELR: spec.ELR, Stock: spec.Stock, Partitions: spec.Replicas})
	if err != nil {
		return nil, err
	}
	c := &Cluster{Relay: relay.New(workspace.RelayBind()), Source: kafka.Source, spec: spec, launcher: launcher, workspace: workspace, nodes: map[NodeID]*Node{}}
	var group errgroup.Group
	for _, node := range spec.Nodes {
		group.Go(func() error { return c.Add(ctx, node) })
	}
	if err := group.Wait(); err != nil {
		c.Close()
		return nil, err
	}
	var voters []string
	for _, node := range spec.Nodes {
		if node.Controller {
			voters = append(voters, fmt.Sprintf("%d@%s", node.ID, c.advertised(node.ID, launch.Controller)))
		}
	}
	c.voters = strings.Join(voters, ",")
	return c, nil
}

// Add gives one more node its storage and addresses.
func (c *Cluster) Add(ctx context.Context, spec trace.Node) error {
	launched, err := c.workspace.NewNode(ctx, launch.NodeSpec{ID: spec.ID, Broker: spec.Broker, Controller: spec.Controller})
	if err != nil {
		return err
	}
	node := &Node{Node: launched, ports: map[launch.Listener]int{}}
	for listener, traffic := range trafficOf {
		if address := launched.Address(listener); address != "" {
			if node.ports[listener], err = c.Relay.Listen(spec.ID, traffic, address); err != nil {
				return err
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes[spec.ID] = node
	return nil
}

// Node returns a node that has been added.
func (c *Cluster) Node(id NodeID) *Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[id]
}

// ClientAddress returns where clients reach a broker. It stays the same across restarts.
func (c *Cluster) ClientAddress(id NodeID) string { return c.advertised(id, launch.Client) }

func (c *Cluster) advertised(id NodeID, listener launch.Listener) string {
	host := c.workspace.RelayHost()
	if c.spec.Direct {
		return c.Node(id).Address(listener)
	} else if listener == launch.Client {
		host = c.workspace.RelayBind()
	}
	return net.JoinHostPort(host, strconv.Itoa(c.Node(id).ports[listener]))
}

// Start launches a node with these static settings. It does not wait until the node is ready.
func (c *Cluster) Start(ctx context.Context, node trace.Node, settings scenario.Config) error {
	kafka, err := c.launcher.Prepare(ctx, node.Kafka.String())
	if err != nil {
		return err
	}
	var listeners []launch.Listener
	if node.Broker {
		listeners = append(listeners, launch.Client, launch.Replication)
	}
	// From 3.9 a controller tells brokers its own address, by which a cut broker would find its way round the relay.
	if node.Controller && node.Kafka.AtLeast(3, 9) {
		listeners = append(listeners, launch.Controller)
	}
	var advertised []string
	for _, listener := range listeners {
		advertised = append(advertised, fmt.Sprintf("%s://%s", listener, c.advertised(node.ID, listener)))
	}
	properties := map[string]string{"controller.quorum.voters": c.voters}
	maps.Copy(properties, settings)
	if advertised != nil {
		properties["advertised.listeners"] = strings.Join(advertised, ",")
	}
	if node.Rack != "" {
		properties["broker.rack"] = node.Rack
	}
	return c.Node(node.ID).Start(ctx, launch.Boot{Kafka: kafka, Properties: properties})
}

// Close kills every node and removes its data.
func (c *Cluster) Close() error {
	defer c.Relay.Close()
	return c.workspace.Close()
}
