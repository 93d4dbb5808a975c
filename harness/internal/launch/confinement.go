package launch

import (
	"context"
	"sync"
)

// Confinement keeps a cluster's nodes from starving another's, until it is lifted. Containers get the least share
// of the CPUs, and processes get half of the CPUs. Neither needs a privilege. It is safe for concurrent use.
type Confinement struct {
	// lifting is held for reading while a node starts, so that none is confined after Lift.
	lifting sync.RWMutex
	lifted  bool

	mu   sync.Mutex
	held []instance
}

// CanConfine reports whether a Confinement has any effect on this runtime and machine.
func (l *Launcher) CanConfine() bool { return l.backend.canConfine() }

// start confines nothing if c is nil.
func (c *Confinement) start(ctx context.Context, on backend, cmd command) (instance, error) {
	if c == nil {
		return on.start(ctx, cmd)
	}
	c.lifting.RLock()
	defer c.lifting.RUnlock()
	cmd.confined = !c.lifted
	started, err := on.start(ctx, cmd)
	if err == nil && cmd.confined {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.held = append(c.held, started)
	}
	return started, err
}

// Lift gives the nodes what they would have had without the confinement.
func (c *Confinement) Lift(ctx context.Context) error {
	c.lifting.Lock()
	defer c.lifting.Unlock()
	held := c.held
	c.lifted, c.held = true, nil
	return inParallel(held, func(node instance) error { return node.Release(ctx) })
}
