package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// pool is nil for a node whose JVMs are its own. Logins are among the things that a JVM keeps for all of its nodes.
func (n *Node) pool() *pool {
	if w := n.workspace; w.spec.Stock || w.training || n.spec.SASL {
		return nil
	}
	return n.workspace.launcher.pool
}

func (n *Node) kind(kafka *Kafka) hostKind {
	return hostKind{filepath.Join(kafka.archives, archiveName(n.spec)), heapLimit(n.workspace.spec.Partitions)}
}

// findFolder takes over that of a warm JVM, or makes one. One that may be handed on must outlast the workspace.
func (n *Node) findFolder() (err error) {
	if n.pool() == nil {
		n.dir = filepath.Join(n.workspace.dir, fmt.Sprint("node-", n.spec.ID))
		return os.Mkdir(n.dir, 0o755)
	}
	n.waiting, err = n.pool().take(n.kind(n.workspace.spec.Kafka))
	if err != nil {
		return err
	}
	if n.waiting != nil {
		n.dir = n.waiting.dir
		return nil
	}
	n.dir, err = n.workspace.launcher.run.newDir("node")
	return err
}

// launch runs a node's command. Only its first start can be warm.
func (n *Node) launch(ctx context.Context, c command, kind hostKind) (_ instance, warm bool, err error) {
	on, h := n.workspace.launcher.backend, n.waiting
	n.waiting = nil
	if n.pool() == nil {
		started, err := on.start(ctx, c)
		return started, false, err
	}
	warm = h != nil && h.kind == kind && running(h)
	if warm {
		err = on.share(n.dir)
	} else {
		if h != nil {
			if err := h.Remove(); err != nil {
				return nil, false, err
			}
		}
		if h, err = n.pool().start(ctx, on, c, kind); err != nil {
			return nil, false, err
		}
	}
	if err == nil {
		err = h.order("start")
	}
	if err != nil {
		return nil, false, errors.Join(err, h.Remove())
	}
	return h, warm, nil
}

// vacate hands the node's JVM on if that is sound, and otherwise ends it. Nothing of the node is left either way.
func (n *Node) vacate() error {
	var last instance
	switch {
	case n.waiting != nil && n.waiting.empty():
		n.pool().put(n.waiting)
		return nil
	case n.waiting != nil:
		last = n.waiting
	case n.current == nil:
		return os.RemoveAll(n.dir)
	default:
		last = n.current.instance
		h, hosted := last.(*host)
		undisturbed := running(last) && !n.paused && n.current.signal.Load() == 0
		if hosted && undisturbed && h.retire() {
			n.pool().put(h)
			return nil
		}
	}
	return errors.Join(last.Remove(), os.RemoveAll(n.dir))
}
