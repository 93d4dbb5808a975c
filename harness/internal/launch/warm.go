package launch

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"highwater/harness/internal/launch/distribution"
)

//go:embed Host.java
var hostSource string

// The names in a node's folder by which Host.java is found, given orders, and heard.
const hostClass, ordersName, retiredName = "Host", "orders", "retired"

// retireLimit is as long as a new JVM would take to start, so a longer wait gains nothing.
const retireLimit = 3 * time.Second

// host is a JVM that can run one node after another. It cannot change its folder, so each node takes that over.
type host struct {
	instance
	dir    string
	kind   hostKind
	orders io.WriteCloser
}

// hostKind is all that a JVM is started with, and that can differ from node to node.
type hostKind struct{ archive, heap string }

// pool keeps the hosts that have no node. It is safe for concurrent use.
type pool struct {
	// classes is the folder of the compiled Host.
	classes string

	mu   sync.Mutex
	idle []*host
}

// newPool returns nil where JVMs cannot be kept. A bridged container has its ports for life, and a pipe does not reach into a virtual machine.
func (l *Launcher) newPool(ctx context.Context) *pool {
	if !l.host.options.Warm || l.network == Bridge {
		return nil
	}
	classes, err := l.host.compile(ctx, Program{Class: hostClass, Source: hostSource})
	if err != nil {
		l.host.store.Progress(fmt.Sprintf("each node gets a new JVM, since %v", err))
		return nil
	}
	return &pool{classes: classes}
}

// KeepsJVMs reports whether a node's JVM goes on to a later cluster.
func (l *Launcher) KeepsJVMs() bool { return l.pool != nil }

// maxUnwanted bounds the memory of hosts that nothing may ask for again, such as those of another version.
const maxUnwanted = 8

// take returns the host of a kind that was used last. If there is none, it makes room for the one that the caller will start, and returns nil.
func (p *pool) take(kind hostKind) (*host, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, h := range slices.Backward(p.idle) {
		if h.kind == kind && running(h) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return h, nil
		}
	}
	if len(p.idle) < maxUnwanted {
		return nil, nil
	}
	oldest := p.idle[0]
	p.idle = p.idle[1:]
	return nil, oldest.discard()
}

func (p *pool) put(h *host) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, h)
}

func (p *pool) close() error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle
	p.idle = nil
	return inParallel(idle, (*host).discard)
}

// start starts a new host in a command's folder.
func (p *pool) start(ctx context.Context, on backend, c command, kind hostKind) (*host, error) {
	pipe := filepath.Join(c.dir, ordersName)
	class, err := os.ReadFile(filepath.Join(p.classes, hostClass+".class"))
	if err != nil {
		return nil, err
	}
	err = errors.Join(os.WriteFile(filepath.Join(c.dir, hostClass+".class"), class, 0o644), os.RemoveAll(pipe), syscall.Mkfifo(pipe, 0o600))
	if err != nil {
		return nil, err
	}
	// Opened for reading too, the pipe takes an order before the JVM is there. The JVM ends when it is closed, so also if Highwater is killed.
	orders, err := os.OpenFile(pipe, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	started, err := on.start(ctx, c)
	if err != nil {
		return nil, errors.Join(err, orders.Close())
	}
	return &host{instance: started, dir: c.dir, kind: kind, orders: orders}, nil
}

func (h *host) order(what string) error {
	_, err := fmt.Fprintln(h.orders, what)
	return err
}

// retire shuts the host's node down and deletes all of its files. It reports whether the host is fit for another.
func (h *host) retire() bool {
	if h.order("retire") != nil {
		return false
	}
	for deadline := time.Now().Add(retireLimit); os.Remove(filepath.Join(h.dir, retiredName)) != nil; time.Sleep(5 * time.Millisecond) {
		if !running(h) || time.Now().After(deadline) {
			return false
		}
	}
	return h.empty()
}

// empty deletes all but the JVM's own files, and reports whether it could.
func (h *host) empty() bool {
	entries, err := os.ReadDir(h.dir)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == logName, name == distribution.SyncsName:
			err = errors.Join(err, os.Truncate(filepath.Join(h.dir, name), 0))
		case !slices.Contains([]string{"tmp", pidName, ordersName, hostClass + ".class"}, name) && !strings.HasPrefix(name, "log4j"):
			err = errors.Join(err, os.RemoveAll(filepath.Join(h.dir, name)))
		}
	}
	return err == nil
}

// Remove ends the JVM.
func (h *host) Remove() error {
	defer h.orders.Close()
	return h.instance.Remove()
}

func (h *host) discard() error { return errors.Join(h.Remove(), os.RemoveAll(h.dir)) }

func running(i instance) bool {
	select {
	case <-i.Exited():
		return false
	default:
		return true
	}
}
