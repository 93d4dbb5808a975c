//go:build !highwater_nodocker

package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/go-connections/nat"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/kafka"
)

// callTimeout bounds the calls that must outlive their context.
const callTimeout = time.Minute

// The least and the default weight of a container when CPUs are scarce.
const leastShares, defaultShares = 2, 1024

// Container is a started container, or one found by List.
type Container struct {
	Name   string
	Labels map[string]string

	engine *Engine
	pid    int
	exited chan struct{}
	// err and outOfMemory are set before exited is closed.
	err         error
	status      int
	outOfMemory bool
}

// Start runs a container through testcontainers' Kafka module. The module's own start script gives each node
// a cluster of its own and keeps signals from the JVM, so the command, environment and hooks are replaced.
func (e *Engine) Start(ctx context.Context, spec Spec) (*Container, error) {
	// testcontainers would try to pull a missing image.
	id, err := e.ImageID(ctx, spec.Image)
	if err != nil {
		return nil, err
	}
	if id == "" {
		return nil, fmt.Errorf("image %s was removed during the run; run again to make it anew", spec.Image)
	}
	// The engine completes a request that its client has abandoned, which would leave a container unseen.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	c := &Container{Name: spec.Name, Labels: spec.Labels, engine: e, exited: make(chan struct{})}
	if _, err := kafka.Run(ctx, spec.Image, testcontainers.CustomizeRequestOption(spec.customize)); err != nil {
		_ = c.Remove() // If this fails too, the sweep by label gets it.
		return nil, failure("start container "+spec.Name, err)
	}
	c.pid = c.findPID(ctx)
	go c.watch()
	return c, nil
}

// PID returns the id of its process, or 0 if the engine runs on another kernel, as it does in Docker Desktop.
func (c *Container) PID() int { return c.pid }

func (c *Container) findPID(ctx context.Context) int {
	found, err := c.engine.client.ContainerInspect(ctx, c.Name)
	if err != nil {
		return 0
	}
	// The number may mean another process here, or none.
	if groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", found.State.Pid)); !strings.Contains(string(groups), found.ID) {
		return 0
	}
	return found.State.Pid
}

func (s Spec) customize(request *testcontainers.GenericContainerRequest) error {
	request.Name, request.Env, request.Labels = s.Name, s.Env, s.Labels
	request.Entrypoint, request.Cmd = s.Command[:1], s.Command[1:]
	request.LifecycleHooks, request.ExposedPorts, request.Logger = nil, nil, log.New(io.Discard, "", 0)
	published := nat.PortMap{}
	if s.Gateway != nil {
		for _, port := range s.Ports {
			number := strconv.Itoa(port)
			request.ExposedPorts = append(request.ExposedPorts, number+"/tcp")
			published[nat.Port(number+"/tcp")] = []nat.PortBinding{{HostIP: "127.0.0.1", HostPort: number}}
		}
	}
	if len(published) == 0 {
		// Given no port, testcontainers publishes the image's own on every interface.
		request.ExposedPorts = []string{"9092/tcp"}
		published["9092/tcp"] = nil
	}
	request.ConfigModifier = func(config *container.Config) {
		config.User, config.WorkingDir = s.User, s.WorkDir
	}
	request.HostConfigModifier = func(host *container.HostConfig) {
		host.CapDrop, host.SecurityOpt = []string{"ALL"}, []string{"no-new-privileges"}
		host.PortBindings = published
		if s.Confined {
			host.CPUShares = leastShares
		}
		for _, m := range s.Mounts {
			host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: m.ReadOnly})
		}
		switch {
		case len(s.Ports) == 0:
			host.NetworkMode = network.NetworkNone
		case s.Gateway == nil:
			host.NetworkMode = network.NetworkHost
		case s.Gateway.Target != "":
			host.ExtraHosts = []string{HostName + ":" + s.Gateway.Target}
		}
	}
	return nil
}

func (c *Container) watch() {
	defer close(c.exited)
	ended, failed := c.engine.client.ContainerWait(context.Background(), c.Name, container.WaitConditionNotRunning)
	select {
	case status := <-ended:
		if c.status = int(status.StatusCode); c.status == 128+int(syscall.SIGKILL) {
			ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
			defer cancel()
			found, err := c.engine.client.ContainerInspect(ctx, c.Name)
			c.outOfMemory = err == nil && found.State.OOMKilled
		}
	case err := <-failed:
		// An engine that dies ends the answer halfway, with one of several errors.
		if c.err = ErrGone; errdefs.IsNotFound(err) {
			c.err = failure("follow container "+c.Name, err)
		}
	}
}

// Exited is closed when the container has ended, or the engine has.
func (c *Container) Exited() <-chan struct{} { return c.exited }

// Status waits for the end, and returns the exit status. It fails if the engine or the container was lost first.
func (c *Container) Status() (int, error) {
	<-c.exited
	return c.status, c.err
}

// OutOfMemory waits for the end, and reports whether the engine puts it down to a lack of memory.
func (c *Container) OutOfMemory() bool {
	<-c.exited
	return c.outOfMemory
}

// Signal signals the container's first process. One that has just ended is no error.
func (c *Container) Signal(ctx context.Context, signal syscall.Signal) error {
	err := c.engine.client.ContainerKill(ctx, c.Name, strconv.Itoa(int(signal)))
	if errdefs.IsConflict(err) {
		return nil
	}
	return failure("signal container "+c.Name, err)
}

// Freeze pauses or resumes the container, and checks that the engine then says so.
func (c *Container) Freeze(ctx context.Context, frozen bool) error {
	action, call := "resume container "+c.Name, c.engine.client.ContainerUnpause
	if frozen {
		action, call = "pause container "+c.Name, c.engine.client.ContainerPause
	}
	if err := call(ctx, c.Name); err != nil {
		return failure(action, err)
	}
	found, err := c.engine.client.ContainerInspect(ctx, c.Name)
	if err == nil && (!found.State.Running || found.State.Paused != frozen) {
		err = errors.New("it is " + found.State.Status)
	}
	return failure(action, err)
}

// Memory is the resident size of the container's processes. The engine's own statistics count page cache too.
func (c *Container) Memory(ctx context.Context) (int64, error) {
	top, err := c.engine.client.ContainerTop(ctx, c.Name, []string{"-e", "-o", "pid,rss"})
	if err != nil {
		return 0, failure("measure container "+c.Name, err)
	}
	var total int64
	for _, columns := range top.Processes {
		kilobytes, err := strconv.ParseInt(columns[len(columns)-1], 10, 64)
		if err != nil {
			return 0, failure("measure container "+c.Name, err)
		}
		total += kilobytes << 10
	}
	return total, nil
}

// Release ends the confinement.
func (c *Container) Release(ctx context.Context) error {
	_, err := c.engine.client.ContainerUpdate(ctx, c.Name, container.UpdateConfig{Resources: container.Resources{CPUShares: defaultShares}})
	return failure("release container "+c.Name, err)
}

// Remove kills the container if need be, and deletes it with its anonymous volumes.
func (c *Container) Remove() error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	err := c.engine.client.ContainerRemove(ctx, c.Name, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return failure("remove container "+c.Name, err)
}

// List returns the containers, running or not, that match a label filter: "key" or "key=value".
// They can only be removed.
func (e *Engine) List(ctx context.Context, label string) ([]*Container, error) {
	found, err := e.client.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", label))})
	var containers []*Container
	for _, c := range found {
		name := c.ID
		if len(c.Names) > 0 {
			name = c.Names[0][1:]
		}
		containers = append(containers, &Container{Name: name, Labels: c.Labels, engine: e})
	}
	return containers, failure("list containers", err)
}
