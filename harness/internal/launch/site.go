package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"highwater/harness/internal/launch/engine"
)

// SiteSpec describes the storage and JVMs of one cluster.
type SiteSpec struct {
	// Kafka formats the storage, which fixes the cluster's first feature levels.
	Kafka *Kafka
	// ELR switches eligible leader replicas on or off. Nil is that version's default.
	ELR *bool
	// Stock uses the JVM flags of Kafka's own scripts and no class archives, and has StorageTool format each
	// node. It is the baseline of the benchmarks.
	Stock bool
	// Partitions is how many replicas a broker is expected to hold. It raises the limit of the heap.
	Partitions int
}

// Site is the home of one cluster. It is safe for concurrent use.
type Site struct {
	launcher  *Launcher
	spec      SiteSpec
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

// NewSite makes an empty site with a new cluster id.
func (l *Launcher) NewSite(ctx context.Context, spec SiteSpec) (_ *Site, err error) {
	if spec.Kafka == nil {
		return nil, errors.New("a site needs a prepared Kafka")
	}
	s := &Site{launcher: l, spec: spec, clusterID: newUUID()}
	if s.features, err = featureArguments(spec.Kafka.version, spec.ELR); err != nil {
		return nil, err
	}
	if !spec.Stock {
		if s.template, err = l.formatted(ctx, spec.Kafka, s.features); err != nil {
			return nil, err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sites == nil {
		return nil, errClosed
	}
	if s.dir, err = l.run.newDir("site"); err != nil {
		return nil, err
	}
	l.sites[s] = true
	return s, nil
}

// RelayBind is the IP address on which the relay must listen for nodes to reach it. The harness reaches it there too.
func (s *Site) RelayBind() string {
	if gateway := s.launcher.gateway; gateway != nil {
		return gateway.Bind
	}
	return loopback
}

// RelayHost is the host by which nodes reach RelayBind. On the Bridge network only they can resolve it.
func (s *Site) RelayHost() string {
	if s.launcher.gateway != nil {
		return engine.HostName
	}
	return loopback
}

// NewNode reserves a node's ports and storage, and starts nothing.
func (s *Site) NewNode(ctx context.Context, spec NodeSpec) (*Node, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !spec.Broker && !spec.Controller {
		return nil, fmt.Errorf("node %d is neither a broker nor a controller", spec.ID)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	n := &Node{site: s, spec: spec, dir: filepath.Join(s.dir, fmt.Sprint("node-", spec.ID)), ports: map[Listener]port{}}
	if err := os.Mkdir(n.dir, 0o755); errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("the cluster already has a node %d", spec.ID)
	} else if err != nil {
		return nil, err
	}
	if err := n.reserve(); err != nil {
		return nil, errors.Join(err, n.close())
	}
	s.nodes = append(s.nodes, n)
	return n, nil
}

// Close kills every node and removes its container, data and log.
func (s *Site) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.closeErr = errors.Join(inParallel(s.nodes, (*Node).close), os.RemoveAll(s.dir))
		s.launcher.mu.Lock()
		defer s.launcher.mu.Unlock()
		delete(s.launcher.sites, s)
	}
	return s.closeErr
}
