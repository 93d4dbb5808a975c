// Package launch runs the JVMs of a Kafka cluster, as containers or as local processes. It gets Kafka, gives each
// node its ports and storage, signals it, and removes everything afterwards. Joining nodes into a cluster and
// waiting for them is the caller's job. docs/runtimes.md describes what a user sees of it.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/distribution"
	"highwater/harness/internal/launch/engine"
	"highwater/harness/internal/launch/jdk"
)

// Runtime is what nodes run as.
type Runtime string

// The runtimes. The zero value means Auto.
const (
	Auto    Runtime = "auto"
	Docker  Runtime = "docker"
	Process Runtime = "process"
)

// Network is how containers are connected.
type Network string

// The networks. The zero value means NetworkAuto.
const (
	NetworkAuto Network = "auto"
	Host        Network = "host"
	Bridge      Network = "bridge"
)

// Options say where Kafka comes from and how it runs.
type Options struct {
	Runtime Runtime
	Network Network
	// Image is a mirror of apache/kafka. Without a tag, the version is its tag.
	Image string
	// KafkaHome is an unpacked release or a built source tree.
	KafkaHome string
	// CacheDir defaults to highwater in the user's cache folder. The data of live runs is in it too.
	CacheDir string
	// Warm has the JVM of a node go on to a later cluster, where that is possible.
	Warm bool
	// Progress is told of slow one-time work, one call at a time.
	Progress func(string)
}

// ErrBadInput marks an error in what was asked for, as opposed to a lack in the environment.
var ErrBadInput = errors.New("bad input")

type inputError struct{ error }

func (inputError) Is(target error) bool { return target == ErrBadInput }

func badInput(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

var errClosed = errors.New("the cluster has been closed")

// Launcher is one run's hold on the machine. It is safe for concurrent use.
type Launcher struct {
	choice
	host    *machine
	run     *run
	backend backend
	gateway *engine.Gateway // Nil unless the network is Bridge.
	pool    *pool           // Nil unless JVMs are kept.

	preparing sync.Mutex
	prepared  map[string]*Kafka

	mu         sync.Mutex
	workspaces map[*Workspace]bool // Nil once closed.
}

// machine is what this host offers. Of each pair, either the value or the error is set, if it was looked for.
type machine struct {
	options Options
	store   cache.Cache
	home    *distribution.Jars

	engine    *engine.Engine
	engineErr error
	java      jdk.JDK
	javaErr   error
}

func survey(ctx context.Context, options Options, wantEngine bool) (*machine, error) {
	options.Runtime, options.Network = cmp.Or(options.Runtime, Auto), cmp.Or(options.Network, NetworkAuto)
	if err := options.validate(); err != nil {
		return nil, err
	}
	store, err := options.store()
	if err != nil {
		return nil, err
	}
	m := &machine{options: options, store: store}
	if options.KafkaHome != "" {
		home, err := distribution.ReadHome(options.KafkaHome)
		if err != nil {
			return nil, inputError{err}
		}
		m.home = &home
	}
	m.java, m.javaErr = jdk.Find(ctx)
	if wantEngine {
		m.engine, m.engineErr = engine.Connect(ctx)
	}
	if err := ctx.Err(); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *machine) close() {
	if m.engine != nil {
		m.engine.Close()
	}
}

func (o Options) validate() error {
	switch {
	case !slices.Contains([]Runtime{Auto, Docker, Process}, o.Runtime):
		return badInput("%q is not a runtime; use auto, docker or process", o.Runtime)
	case !slices.Contains([]Network{NetworkAuto, Host, Bridge}, o.Network):
		return badInput("%q is not a network; use auto, host or bridge", o.Network)
	case o.Image != "" && o.KafkaHome != "":
		return badInput("--image and --kafka-home both say where Kafka comes from; give one of them")
	case o.Runtime == Process && o.Image != "":
		return badInput("--image needs containers; leave out --runtime process")
	case o.Runtime == Process && o.Network == Bridge:
		return badInput("--network bridge needs containers; leave out --runtime process")
	case o.Image != "":
		_, _, err := imageName(o.Image, "")
		return err
	}
	return nil
}

func (o Options) store() (cache.Cache, error) {
	dir := o.CacheDir
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return cache.Cache{}, fmt.Errorf("there is no cache folder (%w); set HOME", err)
		}
		dir = filepath.Join(base, "highwater")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return cache.Cache{}, err
	}
	if strings.ContainsAny(dir, ",:") {
		return cache.Cache{}, badInput("Kafka cannot use a path with a comma or a colon, such as %s; choose another cache folder", dir)
	}
	var mu sync.Mutex
	return cache.Cache{Dir: dir, Progress: func(message string) {
		mu.Lock()
		defer mu.Unlock()
		if o.Progress != nil {
			o.Progress(message)
		}
	}}, nil
}

// Open chooses the runtime, and removes what dead runs left behind.
func Open(ctx context.Context, options Options) (_ *Launcher, err error) {
	host, err := survey(ctx, options, options.Runtime != Process)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			host.close()
		}
	}()
	l := &Launcher{host: host, prepared: map[string]*Kafka{}, workspaces: map[*Workspace]bool{}}
	if l.choice, err = host.choose(); err != nil {
		return nil, err
	}
	if l.network == Bridge {
		gateway, err := host.engine.Gateway(ctx)
		if err != nil {
			return nil, err
		}
		l.gateway = &gateway
	}
	if l.run, err = beginRun(ctx, host.store); err != nil {
		return nil, err
	}
	l.backend = processes{}
	if l.runtime == Docker {
		l.backend = &containers{engine: host.engine, run: l.run, gateway: l.gateway}
	}
	l.pool = l.newPool(ctx)
	// Leftovers share nothing with this run, so failing to remove them does not stop it.
	removed, sweepErr := host.sweep(ctx)
	if len(removed) > 0 {
		host.store.Progress("removed what an earlier run left behind: " + strings.Join(removed, ", "))
	}
	if sweepErr != nil {
		host.store.Progress(fmt.Sprintf("could not remove what an earlier run left behind: %v", sweepErr))
	}
	return l, nil
}

// Runtime is Docker or Process.
func (l *Launcher) Runtime() Runtime { return l.runtime }

// Network is Host or Bridge. Processes are on the Host network.
func (l *Launcher) Network() Network { return l.network }

// Reason says in one sentence why this runtime was chosen.
func (l *Launcher) Reason() string { return l.reason }

// RunID is the value of the label highwater.run on this run's containers.
func (l *Launcher) RunID() string { return l.run.id }

// Close closes every workspace that is still open, and removes the run's folder.
func (l *Launcher) Close() error {
	l.mu.Lock()
	open := l.workspaces
	l.workspaces = nil
	l.mu.Unlock()
	if open == nil {
		return nil
	}
	defer l.host.close()
	return errors.Join(inParallel(slices.Collect(maps.Keys(open)), (*Workspace).Close), l.pool.close(), l.backend.close(), l.run.end())
}

// inParallel calls do for every item at once, and reports every failure.
func inParallel[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { errs[i] = do(item) })
	}
	group.Wait()
	return errors.Join(errs...)
}
