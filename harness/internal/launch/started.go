package launch

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// logLimit is how much of the end of its output a JVM reads back.
const logLimit = 8 << 20

// JVM is one start of a node. What it says stays true of that start, whatever becomes of the node.
type JVM struct {
	instance instance
	// Warm is set if the process has run a node of an earlier cluster.
	Warm bool
	// logPath is the node's log, in which its own output begins at logStart.
	logPath  string
	logStart int64
	// signal is the last one with which it was told to end, or 0. It is set before it is sent.
	signal atomic.Int32
}

// Ending is how a process ended.
type Ending struct {
	// Signalled is set if Stop or Kill ended it. One that fails while it is stopping has ended by itself.
	Signalled bool
	// OutOfMemory is set if the kernel killed it for want of memory.
	OutOfMemory bool
}

// Exited is closed when the process has ended, or can no longer be watched.
func (j *JVM) Exited() <-chan struct{} { return j.instance.Exited() }

// CPU returns the time that the process has run for, unless that cannot be seen from here.
func (j *JVM) CPU() (used time.Duration, known bool) {
	if !j.Running() || j.instance.PID() == 0 {
		return 0, false
	}
	used, err := cpuTime(j.instance.PID())
	return used, err == nil
}

// Running reports whether Exited is still open. A nil process does not run.
func (j *JVM) Running() bool {
	return j != nil && running(j.instance)
}

// A shell's statuses for a process that these signals have ended. A JVM that has shut down on SIGTERM gives the first too.
const (
	terminated = 128 + int(syscall.SIGTERM)
	killed     = 128 + int(syscall.SIGKILL)
)

// Wait returns how the process ended. It fails if the end was the machine's doing: a lost engine, an outsider's kill or a full disk.
func (j *JVM) Wait() (Ending, error) {
	status, err := j.instance.Status()
	if err != nil {
		return Ending{}, err
	}
	free, err := freeBytes(j.logPath)
	return endingOf(status, syscall.Signal(j.signal.Load()), j.instance.OutOfMemory(), err == nil && free < leastRoom)
}

// leastRoom is the bytes below which a disk counts as full.
const leastRoom = 1 << 20

func endingOf(status int, sent syscall.Signal, outOfMemory, diskFull bool) (Ending, error) {
	switch {
	case sent == syscall.SIGKILL, sent == syscall.SIGTERM && (status == 0 || status == terminated):
		return Ending{Signalled: true}, nil
	case outOfMemory:
		return Ending{OutOfMemory: true}, nil
	case status == killed:
		return Ending{}, errors.New("something other than Highwater killed it")
	case diskFull:
		return Ending{}, errors.New("its disk is full")
	}
	return Ending{}, nil
}

// Log returns the end of what has been logged since the process started.
func (j *JVM) Log() ([]byte, error) {
	file, err := os.Open(j.logPath)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	from := max(j.logStart, size-logLimit)
	return io.ReadAll(io.NewSectionReader(file, from, size-from))
}

// end sends a signal and waits for the process to end.
func (j *JVM) end(ctx context.Context, signal syscall.Signal) error {
	j.signal.Store(int32(signal))
	if err := j.instance.Signal(ctx, signal); err != nil {
		return err
	}
	select {
	case <-j.Exited():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
