// Package proctree runs a command so that nothing of it is left behind, however it or Highwater ends.
//
// Each command is the child of a keeper: this executable, started again in a session of its own. The keeper reads orders from a
// pipe, and kills the whole tree when the command ends or the pipe closes, as it does when Highwater is killed.
package proctree

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// Tree is one run of a command, with all that it has started. It is safe for concurrent use.
type Tree struct {
	// ordering lets one order at a time wait to be obeyed.
	ordering sync.Mutex
	orders   *gob.Encoder
	obeyed   chan struct{}
	// ended is closed once nothing of the tree is left, and ending is set before that.
	ended  chan struct{}
	ending Ending
}

// Ending is how a command ended.
type Ending struct {
	// Status is the shell's: 128 and the number for a signal.
	Status int
	// Signalled is set if it was told to end.
	Signalled bool
	// Orphans counts the processes that it left running when it ended by itself. They have been killed.
	Orphans int
}

// outputGrace is how long the output is still read once the tree has gone. Only a process beyond reach can hold it open.
const outputGrace = 2 * time.Second

// Start starts a command that has not been started. Of its fields, Path, Args, Dir, Env, Stdin, Stdout and Stderr count.
func Start(cmd *exec.Cmd) (*Tree, error) { return start(cmd) }

// start has the keeper hold some files open for as long as the tree lives.
func start(cmd *exec.Cmd, held ...*os.File) (*Tree, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	reports, reporting, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	keeper := &exec.Cmd{Args: []string{treeKeeper}, Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, WaitDelay: outputGrace}
	lifeline, err := startKeeper(keeper, append([]*os.File{reporting}, held...))
	reporting.Close()
	if err != nil {
		return nil, errors.Join(err, reports.Close())
	}
	t := &Tree{orders: gob.NewEncoder(lifeline), obeyed: make(chan struct{}, 1), ended: make(chan struct{})}
	given := command{Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Environ(), Mark: "HIGHWATER_TREE_" + rand.Text() + "=1"}
	var first report
	said := gob.NewDecoder(reports)
	if err = t.orders.Encode(given); err == nil {
		err = said.Decode(&first)
	}
	go func() {
		defer close(t.ended)
		defer lifeline.Close()
		defer reports.Close()
		t.follow(said, &family{session: keeper.Process.Pid, mark: given.Mark})
		_ = keeper.Wait() // The ending says it all.
	}()
	if err == nil && first.Failure == "" {
		return t, nil
	}
	<-t.ended
	if err != nil {
		return nil, fmt.Errorf("the process that was to keep the command ended at once (%v): %w", keeper.ProcessState, err)
	}
	return nil, errors.New(first.Failure)
}

// follow takes the keeper's reports up to its last. If the keeper is killed, what bears its marks is.
func (t *Tree) follow(said *gob.Decoder, marked *family) {
	for {
		var next report
		switch err := said.Decode(&next); {
		case err != nil:
			t.ending = Ending{Status: 128 + int(syscall.SIGKILL)}
			for marked.signal(syscall.SIGKILL).living > 0 {
				time.Sleep(killInterval)
			}
			return
		case next.Ended:
			t.ending = next.Ending
			return
		}
		t.obeyed <- struct{}{}
	}
}

// Ended is closed once the command and all that it started have ended, and their output has been copied.
func (t *Tree) Ended() <-chan struct{} { return t.ended }

// Running reports whether Ended is still open.
func (t *Tree) Running() bool {
	select {
	case <-t.ended:
		return false
	default:
		return true
	}
}

// Wait returns how the command ended.
func (t *Tree) Wait() Ending {
	<-t.ended
	return t.ending
}

// Signal returns once each process has been sent a signal.
func (t *Tree) Signal(signal syscall.Signal) {
	t.ordering.Lock()
	defer t.ordering.Unlock()
	_ = t.orders.Encode(signal) // This fails only if the tree has ended.
	select {
	case <-t.obeyed:
	case <-t.ended:
	}
}

// Kill ends all its processes, and waits until they are gone.
func (t *Tree) Kill() {
	t.Signal(syscall.SIGKILL)
	<-t.ended
}

// Stop sends SIGTERM, and kills what is left after some grace. It reports whether that was needed.
func (t *Tree) Stop(ctx context.Context, grace time.Duration) (killed bool) {
	t.Signal(syscall.SIGTERM)
	t.Signal(syscall.SIGCONT)
	select {
	case <-t.ended:
		return false
	case <-time.After(grace):
	case <-ctx.Done():
	}
	t.Kill()
	return true
}

// WaitOrStop is Wait, but stops the command once ctx ends.
func (t *Tree) WaitOrStop(ctx context.Context, grace time.Duration) Ending {
	defer context.AfterFunc(ctx, func() { t.Stop(context.WithoutCancel(ctx), grace) })()
	return t.Wait()
}

// Status returns how a process ended as a shell gives it: 128 and the number for a signal.
func Status(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
