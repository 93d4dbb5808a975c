package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"highwater/harness/internal/launch/engine"
	"highwater/harness/internal/launch/power"
)

// WorkspaceSpec describes the storage and JVMs of one cluster.
type WorkspaceSpec struct {
	// Kafka formats the storage, which fixes the cluster's first feature levels.
	Kafka *Kafka
	// ELR switches eligible leader replicas on or off. Nil is that version's default.
	ELR *bool
	// Stock uses the JVM flags of Kafka's own scripts and no class archives, and has StorageTool format each
	// node. It is the baseline of the benchmarks.
	Stock bool
	// Partitions is how many replicas a broker is expected to hold. It raises the limit of the heap.
	Partitions int
	// Dynamic formats controllers for a quorum whose voters may change. FormatVoters must then name the first.
	Dynamic bool
}

// Workspace is the folder and the nodes of one cluster. It is safe for concurrent use.
type Workspace struct {
	launcher  *Launcher
	spec      WorkspaceSpec
	dir       string
	clusterID string
	features  []string
	template  string
	// training has each node list the classes that it loads, instead of using an archive.
	training bool

	mu    sync.Mutex
	nodes []*Node
	// closed is set by the first Close, whose result later ones repeat.
	closed   bool
	closeErr error
}

// NewWorkspace makes an empty workspace with a new cluster id.
func (l *Launcher) NewWorkspace(ctx context.Context, spec WorkspaceSpec) (_ *Workspace, err error) {
	if spec.Kafka == nil {
		return nil, errors.New("a workspace needs a prepared Kafka")
	}
	w := &Workspace{launcher: l, spec: spec, clusterID: newUUID().String()}
	if w.features, err = featureArguments(spec.Kafka.version, spec.ELR); err != nil {
		return nil, err
	}
	if !spec.Stock {
		arguments := w.features
		if spec.Dynamic {
			arguments = append(slices.Clip(arguments), "--no-initial-controllers")
		}
		if w.template, err = l.formatted(ctx, spec.Kafka, arguments); err != nil {
			return nil, err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.workspaces == nil {
		return nil, errClosed
	}
	if w.dir, err = l.run.newDir("cluster"); err != nil {
		return nil, err
	}
	l.workspaces[w] = true
	return w, nil
}

// Dir is a private folder that goes with the workspace.
func (w *Workspace) Dir() string { return w.dir }

// ClusterID is the id that every node's storage has.
func (w *Workspace) ClusterID() string { return w.clusterID }

// RelayBind is the IP address on which the relay must listen for nodes to reach it. The harness reaches it there too.
func (w *Workspace) RelayBind() string {
	if gateway := w.launcher.gateway; gateway != nil {
		return gateway.Bind
	}
	return loopback
}

// RelayHost is the host by which nodes reach RelayBind. On the Bridge network only they can resolve it.
func (w *Workspace) RelayHost() string {
	if w.launcher.gateway != nil {
		return engine.HostName
	}
	return loopback
}

// NewNode reserves a node's ports and storage, and starts nothing.
func (w *Workspace) NewNode(ctx context.Context, spec NodeSpec) (*Node, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !spec.Broker && !spec.Controller {
		return nil, fmt.Errorf("node %d is neither a broker nor a controller", spec.ID)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, errClosed
	}
	if slices.ContainsFunc(w.nodes, func(n *Node) bool { return n.spec.ID == spec.ID }) {
		return nil, fmt.Errorf("the cluster already has a node %d", spec.ID)
	}
	n := &Node{workspace: w, spec: spec, ports: map[Listener]port{}, relayPorts: map[Listener]port{}, directories: map[string]uuid{}, syncs: power.Syncs{}}
	if err := n.findFolder(); err != nil {
		return nil, err
	}
	if err := n.reserve(); err != nil {
		return nil, errors.Join(err, n.close())
	}
	w.nodes = append(w.nodes, n)
	return n, nil
}

// Close kills every node and removes its container, data and log.
func (w *Workspace) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.closed = true
		w.closeErr = errors.Join(inParallel(w.nodes, (*Node).close), os.RemoveAll(w.dir))
		w.launcher.mu.Lock()
		defer w.launcher.mu.Unlock()
		delete(w.launcher.workspaces, w)
	}
	return w.closeErr
}
