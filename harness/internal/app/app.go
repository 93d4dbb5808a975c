// Package app runs a user's command, and keeps its output.
package app

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"highwater/harness/internal/proctree"
)

// Spec is a command for sh.
type Spec struct {
	Run, Dir string
	// Env is added to Highwater's own environment.
	Env    []string
	Output *Output
}

// running is a tree of processes, or a container. Its methods are those of proctree.Tree.
type running interface {
	Ended() <-chan struct{}
	Running() bool
	Wait() proctree.Ending
	Signal(syscall.Signal)
	Kill()
	Stop(ctx context.Context, grace time.Duration) (killed bool)
}

// Process is one run of a command. It is safe for concurrent use.
type Process struct {
	running
	output *Output
	// outputStart is where its own output begins.
	outputStart int64
}

// Start starts a command.
func Start(spec Spec) (_ *Process, err error) {
	p := &Process{output: spec.Output, outputStart: spec.Output.printed()}
	cmd := exec.Command("/bin/sh", "-c", spec.Run)
	cmd.Dir, cmd.Stdout, cmd.Stderr = spec.Dir, spec.Output, spec.Output
	cmd.Env = append(cmd.Environ(), spec.Env...)
	p.running, err = proctree.Start(cmd)
	return p, err
}

// LastWords returns the last few lines of its output.
func (p *Process) LastWords() string { return p.output.lastLines(p.outputStart) }

// HowItEnded waits for the command, and says how it ended.
func (p *Process) HowItEnded() string {
	e := p.Wait()
	words := fmt.Sprintf("it ended with status %d", e.Status)
	if e.Orphans > 0 {
		words += ", and the processes that it left in the background were killed: end the command with `wait` to keep them"
	}
	return words
}
