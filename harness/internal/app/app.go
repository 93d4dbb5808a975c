// Package app runs a user's command, signals it with all that it has started, and leaves none of that behind.
package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Spec is a command for sh.
type Spec struct {
	Run, Dir string
	// Env is added to Highwater's own environment.
	Env []string
	// Log is the file to which its output is appended.
	Log string
}

// Process is one run of a command. It is safe for concurrent use.
type Process struct {
	family family
	log    string
	// logStart is where its own output begins.
	logStart int64
	// signalled is set before it is told to end.
	signalled atomic.Bool
	// ended is closed once nothing of it is left, and ending is set before that.
	ended  chan struct{}
	ending Ending
}

// Ending is how a command ended.
type Ending struct {
	// Status is the shell's: 128 and the number for a signal.
	Status int
	// Signalled is set if Stop or Kill ended it.
	Signalled bool
	// Orphans counts the processes that it left running when it ended by itself. They have been killed.
	Orphans int
}

// watchdog kills a family once its standard input closes, as it does however Highwater ends. Without /proc, the loop finds nothing.
const watchdog = `read _; kill -KILL "-$1"
for file in $(grep -lzx "$2" /proc/[0-9]*/environ); do file=${file#/proc/}; kill -KILL "${file%/environ}"; done`

// Start starts a command in a process group of its own.
func Start(spec Spec) (*Process, error) {
	log, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{family: family{mark: "HIGHWATER_APP_" + rand.Text() + "=1"}, log: spec.Log, ended: make(chan struct{})}
	if p.logStart, err = log.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}
	cmd := exec.Command("/bin/sh", "-c", spec.Run)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = spec.Dir, log, log, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(append(cmd.Environ(), spec.Env...), p.family.mark)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p.family.group = cmd.Process.Pid

	guard := exec.Command("/bin/sh", "-c", watchdog, "highwater-watchdog", strconv.Itoa(p.family.group), p.family.mark)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		p.family.kill()
		return nil, errors.Join(err, cmd.Wait())
	}
	go func() {
		defer close(p.ended)
		defer lifeline.Close()
		p.await(cmd)
		// Both fail only for a watchdog that has ended, or because it was killed.
		_ = guard.Process.Kill()
		_ = guard.Wait()
	}()
	return p, nil
}

func (p *Process) await(cmd *exec.Cmd) {
	_ = cmd.Wait() // The status says it all.
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if p.ending = (Ending{Status: status.ExitStatus(), Signalled: p.signalled.Load()}); status.Signaled() {
		p.ending.Status = 128 + int(status.Signal())
	}
	if !p.ending.Signalled {
		p.ending.Orphans = p.family.kill()
	}
	// A shell ends at once on SIGTERM, while its children may still be flushing.
	for len(p.family.members()) > 0 {
		time.Sleep(pollInterval)
	}
}

// Ended is closed once the command and all that it started have ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Running reports whether Ended is still open.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Wait returns how the command ended.
func (p *Process) Wait() Ending {
	<-p.ended
	return p.ending
}

// Signal sends a signal to all its processes.
func (p *Process) Signal(signal syscall.Signal) {
	if p.Running() {
		p.family.signal(signal)
	}
}

// Kill ends all its processes, and waits until they are gone.
func (p *Process) Kill() {
	if p.Running() {
		p.signalled.Store(true)
		p.family.kill()
	}
	<-p.ended
}

// Stop sends SIGTERM, and kills what is left after some grace. It reports whether that was needed.
func (p *Process) Stop(ctx context.Context, grace time.Duration) (killed bool) {
	p.signalled.Store(true)
	p.Signal(syscall.SIGTERM)
	p.Signal(syscall.SIGCONT)
	select {
	case <-p.ended:
		return false
	case <-time.After(grace):
	case <-ctx.Done():
	}
	p.Kill()
	return true
}

// LastWords returns the last few lines of its output.
func (p *Process) LastWords() string {
	const bytes, lines = 2000, 8
	file, err := os.Open(p.log)
	if err != nil {
		return ""
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd) // Without a size there is nothing to quote.
	from := max(p.logStart, size-bytes)
	tail, _ := io.ReadAll(io.NewSectionReader(file, from, size-from))
	last := strings.Split(strings.TrimSpace(strings.ToValidUTF8(string(tail), "?")), "\n")
	return strings.Join(last[max(len(last)-lines, 0):], "\n")
}

func (e Ending) String() string {
	words := fmt.Sprintf("it ended with status %d", e.Status)
	if e.Orphans > 0 {
		words += ", and the processes that it left in the background were killed: end the command with `wait` to keep them"
	}
	return words
}
