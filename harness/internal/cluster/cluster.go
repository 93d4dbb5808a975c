// Package cluster joins launched nodes and a relay into a Kafka cluster, and administers it.
// It does what it is told and waits for nothing but that.
package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/relay"
	"highwater/harness/internal/wiretap"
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
	// Dynamic is set for a quorum whose voters may change.
	Dynamic bool
	// Standby are the controllers that may join it later. Every node has their addresses from the start:
	// one that knows only controllers which have left the quorum never finds the next leader.
	Standby []NodeID
	// Replicas is how many a broker is expected to hold.
	Replicas int
	// Apps is how many apps get a listener of their own. Security applies to them and to outside clients.
	Apps     int
	Security scenario.Security
	// Began is when the run's clock started; zero for now.
	Began time.Time
	// Stock runs the JVMs as Kafka's own scripts do, and Direct leaves the relay out. Both are for benchmarks.
	Stock, Direct bool
}

// Cluster is safe for concurrent use.
type Cluster struct {
	Relay       *relay.Relay
	Tap         *wiretap.Tap
	Credentials Credentials
	// Source says where Kafka came from.
	Source string

	spec      Spec
	launcher  *launch.Launcher
	workspace *launch.Workspace

	// tls is nil unless the security has it.
	tls *tls.Config

	mu    sync.Mutex
	nodes map[NodeID]*Node
}

// Node is one node.
type Node struct {
	*launch.Node
	// ports are the relay's, by listener.
	ports map[launch.Listener]int
}

func trafficOf(listener launch.Listener) scenario.Traffic {
	return cmp.Or(map[launch.Listener]scenario.Traffic{
		launch.Replication: scenario.ReplicationTraffic, launch.Controller: scenario.ControllerTraffic,
	}[listener], scenario.ClientTraffic)
}

// guests returns the listeners that brokers have for apps and outside clients. That of the app in slot n is the n-th.
func (s Spec) guests() (listeners []launch.Listener) {
	for slot := range s.Apps {
		listeners = append(listeners, launch.AppListener(slot+1))
	}
	if s.Security.Protocol != "" {
		listeners = append(listeners, launch.Secured)
	}
	return listeners
}

// New gives every node its storage and addresses, and starts none.
func New(ctx context.Context, launcher *launch.Launcher, spec Spec) (_ *Cluster, err error) {
	kafka, err := launcher.Prepare(ctx, spec.Nodes[0].Kafka.String())
	if err != nil {
		return nil, err
	}
	workspace, err := launcher.NewWorkspace(ctx, launch.WorkspaceSpec{
		Kafka: kafka, ELR: spec.ELR, Stock: spec.Stock, Partitions: spec.Replicas, Dynamic: spec.Dynamic,
	})
	if err != nil {
		return nil, err
	}
	tap := wiretap.New(cmp.Or(spec.Began, time.Now()))
	c := &Cluster{Relay: relay.New(workspace.RelayBind(), tap), Tap: tap, Source: kafka.Source, spec: spec, launcher: launcher, workspace: workspace, nodes: map[NodeID]*Node{}}
	if c.Credentials, c.tls, err = issue(spec.Security, workspace.Dir(), workspace.RelayBind()); err != nil {
		c.Close()
		return nil, err
	}
	var group errgroup.Group
	for _, node := range spec.Nodes {
		group.Go(func() error { return c.Add(ctx, node) })
	}
	if err := group.Wait(); err != nil {
		c.Close()
		return nil, err
	}
	if spec.Dynamic {
		if err := workspace.FormatVoters(ctx, c.controllers()); err != nil {
			c.Close()
			return nil, err
		}
	}
	for _, id := range spec.Standby {
		if err := c.Add(ctx, trace.Node{ID: id, Controller: true}); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

// Add gives one more node its storage and addresses.
func (c *Cluster) Add(ctx context.Context, spec trace.Node) error {
	roles := launch.NodeSpec{ID: spec.ID, Broker: spec.Broker, Controller: spec.Controller, Guests: c.spec.guests(), SASL: c.spec.Security.Protocol.SASL(), Disks: spec.Disks}
	launched, err := c.workspace.NewNode(ctx, roles)
	if err != nil {
		return err
	}
	node := &Node{Node: launched, ports: map[launch.Listener]int{}}
	for _, listener := range roles.Listeners() {
		port := relay.Port{Node: spec.ID, Traffic: trafficOf(listener), Upstream: launched.Address(listener), Number: launched.RelayPort(listener)}
		if i := slices.Index(roles.Guests, listener); i >= 0 {
			port.Slot, port.TLS = i+1, c.tls
		}
		if node.ports[listener], err = c.Relay.Listen(port); err != nil {
			return err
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

// ClientAddress returns where Highwater's own clients reach a broker. Like the next two, it stays the same across restarts.
func (c *Cluster) ClientAddress(id NodeID) string { return c.advertised(id, launch.Client) }

// OutsideAddress returns where outside clients reach a broker.
func (c *Cluster) OutsideAddress(id NodeID) string {
	if c.spec.Security.Protocol == "" {
		return c.ClientAddress(id)
	}
	return c.advertised(id, launch.Secured)
}

// AppAddress returns where the app in a slot reaches a broker. Slots count from 1.
func (c *Cluster) AppAddress(id NodeID, slot int) string {
	return c.advertised(id, launch.AppListener(slot))
}

// Dir is a private folder, which Close removes.
func (c *Cluster) Dir() string { return c.workspace.Dir() }

func (c *Cluster) advertised(id NodeID, listener launch.Listener) string {
	host := c.workspace.RelayHost()
	if c.spec.Direct {
		return c.Node(id).Address(listener)
	} else if listener.ForClients() {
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
		listeners = append([]launch.Listener{launch.Client, launch.Replication}, c.spec.guests()...)
	}
	// From 3.9 a controller tells brokers its own address, by which a cut broker would find its way round the relay.
	if node.Controller && node.Kafka.AtLeast(3, 9) {
		listeners = append(listeners, launch.Controller)
	}
	var advertised []string
	for _, listener := range listeners {
		advertised = append(advertised, fmt.Sprintf("%s://%s", listener, c.advertised(node.ID, listener)))
	}
	properties := c.quorumSettings()
	maps.Copy(properties, settings)
	if node.Broker {
		maps.Copy(properties, loginSettings(c.spec.Security, c.spec.guests()))
	}
	if advertised != nil {
		properties["advertised.listeners"] = strings.Join(advertised, ",")
	}
	if node.Broker && node.Rack != "" {
		properties["broker.rack"] = node.Rack
	}
	if err := c.Relay.Admit(node.ID); err != nil {
		return err
	}
	return c.Node(node.ID).Start(ctx, launch.Boot{Kafka: kafka, Properties: properties})
}

// Close kills every node and removes its data.
func (c *Cluster) Close() error {
	defer c.Tap.Close()
	defer c.Relay.Close()
	return c.workspace.Close()
}
