package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// callTimeout bounds the calls that must outlive their context.
const callTimeout = time.Minute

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

// PID returns the id of its process, or 0 if the engine runs on another kernel, as it does in Docker Desktop.
func (c *Container) PID() int { return c.pid }

func (c *Container) inspect(ctx context.Context) (container.InspectResponse, error) {
	found, err := c.engine.client.ContainerInspect(ctx, c.Name, client.ContainerInspectOptions{})
	return found.Container, err
}

func (c *Container) findPID(ctx context.Context) int {
	found, err := c.inspect(ctx)
	if err != nil {
		return 0
	}
	// The number may mean another process here, or none.
	if groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", found.State.Pid)); !strings.Contains(string(groups), found.ID) {
		return 0
	}
	return found.State.Pid
}

func (c *Container) watch() {
	defer close(c.exited)
	end := c.engine.client.ContainerWait(context.Background(), c.Name, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case status := <-end.Result:
		if c.status = int(status.StatusCode); c.status == 128+int(syscall.SIGKILL) {
			ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
			defer cancel()
			found, err := c.inspect(ctx)
			c.outOfMemory = err == nil && found.State.OOMKilled
		}
	case err := <-end.Error:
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
	_, err := c.engine.client.ContainerKill(ctx, c.Name, client.ContainerKillOptions{Signal: strconv.Itoa(int(signal))})
	if errdefs.IsConflict(err) {
		return nil
	}
	return failure("signal container "+c.Name, err)
}

// Freeze pauses or resumes the container, and checks that the engine then says so.
func (c *Container) Freeze(ctx context.Context, frozen bool) error {
	var err error
	action := "resume container " + c.Name
	if frozen {
		action = "pause container " + c.Name
		_, err = c.engine.client.ContainerPause(ctx, c.Name, client.ContainerPauseOptions{})
	} else {
		_, err = c.engine.client.ContainerUnpause(ctx, c.Name, client.ContainerUnpauseOptions{})
	}
	if err != nil {
		return failure(action, err)
	}
	found, err := c.inspect(ctx)
	if err == nil && (!found.State.Running || found.State.Paused != frozen) {
		err = errors.New("it is " + string(found.State.Status))
	}
	return failure(action, err)
}

// Memory is the resident size of the container's processes. The engine's own statistics count page cache too.
func (c *Container) Memory(ctx context.Context) (int64, error) {
	top, err := c.engine.client.ContainerTop(ctx, c.Name, client.ContainerTopOptions{Arguments: []string{"-e", "-o", "pid,rss"}})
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

// Remove kills the container if need be, and deletes it with its anonymous volumes.
func (c *Container) Remove() error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	_, err := c.engine.client.ContainerRemove(ctx, c.Name, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return failure("remove container "+c.Name, err)
}

// List returns the containers, running or not, that match a label filter: "key" or "key=value".
// They can only be removed.
func (e *Engine) List(ctx context.Context, label string) ([]*Container, error) {
	found, err := e.client.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", label)})
	var containers []*Container
	for _, c := range found.Items {
		name := c.ID
		if len(c.Names) > 0 {
			name = c.Names[0][1:]
		}
		containers = append(containers, &Container{Name: name, Labels: c.Labels, engine: e})
	}
	return containers, failure("list containers", err)
}
