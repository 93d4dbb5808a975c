package app

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"highwater/harness/internal/proctree"
)

// Container is one that an engine has started.
type Container interface {
	// Status waits for its end.
	Status() (int, error)
	Signal(context.Context, syscall.Signal) error
	Freeze(ctx context.Context, frozen bool) error
	Remove() error
}

// StartContainer starts an app through start, which gets the words that sh makes of the spec's Run.
func StartContainer(ctx context.Context, spec Spec, start func(args []string) (Container, error)) (*Process, error) {
	p := &Process{output: spec.Output, outputStart: spec.Output.printed()}
	split := exec.CommandContext(ctx, "/bin/sh", "-c", `printf '%s\0' container `+spec.Run)
	split.Dir = spec.Dir
	split.Env = append(split.Environ(), spec.Env...)
	words, err := split.Output()
	if err != nil {
		return nil, fmt.Errorf("sh cannot read its arguments: %w", err)
	}
	args := strings.Split(strings.TrimSuffix(string(words), "\x00"), "\x00")[1:]
	started, err := start(args)
	if err != nil {
		return nil, err
	}
	c := &container{started: started, ended: make(chan struct{})}
	go c.watch()
	p.running = c
	return p, nil
}

// container ignores the engine's errors: a signal fails only if the container or the engine has gone, and watch sees both.
type container struct {
	started           Container
	signalled, frozen atomic.Bool
	// ended is closed once the container has been removed, and ending is set before that.
	ended  chan struct{}
	ending proctree.Ending
}

func (c *container) watch() {
	defer close(c.ended)
	status, err := c.started.Status()
	if err != nil {
		status = 128 + int(syscall.SIGKILL)
	}
	c.ending = proctree.Ending{Status: status, Signalled: c.signalled.Load()}
	_ = c.started.Remove() // The sweep by label gets one that stays.
}

func (c *container) Ended() <-chan struct{} { return c.ended }

func (c *container) Running() bool {
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

func (c *container) Wait() proctree.Ending {
	<-c.ended
	return c.ending
}

func (c *container) Signal(signal syscall.Signal) {
	if !c.Running() {
		return
	}
	ctx, freezes := context.Background(), signal == syscall.SIGSTOP
	if !freezes && signal != syscall.SIGCONT {
		c.signalled.Store(true)
		_ = c.started.Signal(ctx, signal)
	}
	if c.frozen.Swap(freezes) != freezes {
		_ = c.started.Freeze(ctx, freezes)
	}
}

func (c *container) Kill() {
	c.Signal(syscall.SIGKILL)
	<-c.ended
}

func (c *container) Stop(ctx context.Context, grace time.Duration) (killed bool) {
	c.Signal(syscall.SIGTERM)
	select {
	case <-c.ended:
		return false
	case <-time.After(grace):
	case <-ctx.Done():
	}
	c.Kill()
	return true
}
