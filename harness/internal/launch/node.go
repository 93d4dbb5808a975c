package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"highwater/harness/internal/launch/distribution"
	"highwater/harness/internal/launch/power"
)

// NodeSpec gives a node its id and roles.
type NodeSpec struct {
	ID                 int32
	Broker, Controller bool
	// Guests are a broker's further listeners, for apps and outside clients. SASL is set if they must log in there.
	Guests []Listener
	SASL   bool
	// Disks is how many log directories a broker has; 0 for one.
	Disks int
}

// Boot is what may differ from one start of a node to the next.
type Boot struct {
	Kafka *Kafka
	// Properties are the node's static configuration, apart from the keys that isReserved names.
	Properties map[string]string
}

// Node is one Kafka server, whose data and addresses outlast its JVMs. It is safe for concurrent use.
type Node struct {
	workspace *Workspace
	spec      NodeSpec
	dir       string
	// ports are its own, and relayPorts those that the relay needs to keep for its clients while it is down.
	ports, relayPorts map[Listener]port

	mu sync.Mutex
	// current is the latest start, or nil.
	current *JVM
	// waiting is the warm JVM whose folder it has taken over, until its first start.
	waiting *host
	paused  bool
	closed  bool

	// directories has the id of each directory of its volume, by name.
	directories map[string]uuid
	syncs       power.Syncs
}

func (n *Node) reserve() error {
	for _, listener := range n.spec.Listeners() {
		reserved, err := reservePort()
		if err != nil {
			return err
		}
		if n.ports[listener] = reserved; !listener.ForClients() {
			continue
		}
		if reserved, err = reservePort(); err != nil {
			return err
		}
		n.relayPorts[listener] = reserved
	}
	if err := errors.Join(os.WriteFile(n.LogPath(), nil, 0o644), os.WriteFile(filepath.Join(n.dir, distribution.SyncsName), nil, 0o644)); err != nil || n.workspace.spec.Stock {
		return err
	}
	return n.seedStorage(n.spec.volume())
}

// Start launches the JVM, and does not wait for Kafka to be ready.
func (n *Node) Start(ctx context.Context, boot Boot) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.closed:
		return errClosed
	case ctx.Err() != nil:
		return ctx.Err()
	case boot.Kafka == nil:
		return fmt.Errorf("node %d needs a prepared Kafka", n.spec.ID)
	case n.current.Running():
		return fmt.Errorf("node %d is already running", n.spec.ID)
	}
	if n.current != nil {
		if err := n.current.instance.Remove(); err != nil {
			return err
		}
	}
	c, err := n.configure(ctx, boot)
	if err != nil {
		return err
	}
	logStart := n.logSize()
	started, warm, err := n.launch(ctx, c, n.kind(boot.Kafka))
	if err != nil {
		return err
	}
	n.current, n.paused = &JVM{instance: started, Warm: warm, logPath: n.LogPath(), logStart: logStart}, false
	return nil
}

func (n *Node) configure(ctx context.Context, boot Boot) (command, error) {
	launcher := n.workspace.launcher
	call := invocation{name: fmt.Sprint("node", n.spec.ID), dir: n.dir, main: []string{"kafka.Kafka", propertiesName}}
	bind := loopback
	if launcher.network == Bridge {
		bind = "0.0.0.0" // The container's own interface; the engine publishes it on loopback only.
	}
	var listeners []string
	for _, listener := range n.spec.Listeners() {
		number := n.ports[listener].number
		call.ports = append(call.ports, number)
		listeners = append(listeners, fmt.Sprintf("%s://%s:%d", listener, bind, number))
	}

	for key := range boot.Properties {
		if isReserved(key) {
			return command{}, badInput("Highwater sets %s itself; leave it out of the configuration", key)
		}
	}
	inside, _ := launcher.backend.inside(n.dir, "")
	properties := ownProperties(n.spec, inside, listeners)
	maps.Copy(properties, boot.Properties)
	if err := WriteProperties(filepath.Join(n.dir, propertiesName), properties); err != nil {
		return command{}, err
	}

	switch {
	case n.workspace.spec.Stock:
		if err := n.formatIfNew(ctx); err != nil {
			return command{}, err
		}
		call.stock, call.flags = true, stockFlags
	case n.workspace.training:
		call.flags = append(boot.Kafka.trainingFlags(), heapLimit(0))
	default:
		kind := n.kind(boot.Kafka)
		call.flags, call.archive = []string{kind.heap}, kind.archive
	}
	if n.pool() != nil {
		call.main, call.ownClass = []string{hostClass, propertiesName, ordersName, retiredName}, true
	}
	return launcher.java(boot.Kafka, call)
}

// JVM returns the latest start, or nil before the first.
func (n *Node) JVM() *JVM {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.current
}

func (n *Node) errDown() error { return fmt.Errorf("node %d is not running", n.spec.ID) }

// Stop sends SIGTERM, which starts a controlled shutdown, and waits for the JVM to end. If ctx ends first,
// the node is left shutting down.
func (n *Node) Stop(ctx context.Context) error {
	n.mu.Lock()
	jvm, paused := n.current, n.paused
	n.mu.Unlock()
	switch {
	case !jvm.Running():
		return n.errDown()
	case paused:
		return fmt.Errorf("node %d is paused and cannot shut down; resume it first", n.spec.ID)
	}
	// The first process of a container drops a signal that it does not yet handle. A JVM that logs does.
	for n.logSize() == jvm.logStart {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-jvm.Exited():
			return nil
		case <-time.After(5 * time.Millisecond):
		}
	}
	return jvm.end(ctx, syscall.SIGTERM)
}

// Kill sends SIGKILL, also to a paused or stopping node, and waits for the JVM to end.
func (n *Node) Kill(ctx context.Context) error {
	jvm := n.JVM()
	if !jvm.Running() {
		return n.errDown()
	}
	return jvm.end(ctx, syscall.SIGKILL)
}

// Pause freezes the JVM with its connections open, and returns once it is seen frozen.
func (n *Node) Pause(ctx context.Context) error { return n.freeze(ctx, true) }

// Resume undoes Pause, and returns once the JVM is seen to run.
func (n *Node) Resume(ctx context.Context) error { return n.freeze(ctx, false) }

func (n *Node) freeze(ctx context.Context, frozen bool) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case !n.current.Running():
		return n.errDown()
	case n.paused && frozen:
		return fmt.Errorf("node %d is already paused", n.spec.ID)
	case !n.paused && !frozen:
		return fmt.Errorf("node %d is not paused", n.spec.ID)
	}
	if err := n.current.instance.Freeze(ctx, frozen); err != nil {
		return fmt.Errorf("node %d: %w", n.spec.ID, err)
	}
	n.paused = frozen
	return nil
}

// Exited is closed when the JVM of the latest start has ended, for any reason. Before the first start it is
// closed already.
func (n *Node) Exited() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.current == nil {
		never := make(chan struct{})
		close(never)
		return never
	}
	return n.current.Exited()
}

// Address is where the harness reaches a listener directly, or "" if the node's roles give it none.
// It is known before the first start and never changes.
func (n *Node) Address(listener Listener) string {
	if reserved, ok := n.ports[listener]; ok {
		return reserved.address()
	}
	return ""
}

// RelayPort is a port that is kept free for the relay in front of a listener for clients. It is 0 for any other listener.
func (n *Node) RelayPort(listener Listener) int { return n.relayPorts[listener].number }

// LogPath is the host file to which every start appends its output. Workspace.Close removes it.
func (n *Node) LogPath() string { return filepath.Join(n.dir, logName) }

func (n *Node) logSize() int64 {
	info, err := os.Stat(n.LogPath())
	if err != nil {
		return 0
	}
	return info.Size()
}

// Memory is the JVM's resident size in bytes.
func (n *Node) Memory(ctx context.Context) (int64, error) {
	jvm := n.JVM()
	if !jvm.Running() {
		return 0, n.errDown()
	}
	return jvm.instance.Memory(ctx)
}

func (n *Node) close() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	errs := []error{n.vacate()}
	for _, reserved := range slices.AppendSeq(slices.Collect(maps.Values(n.ports)), maps.Values(n.relayPorts)) {
		errs = append(errs, reserved.reservation.Close())
	}
	return errors.Join(errs...)
}
