package launch

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"

	"highwater/harness/internal/launch/engine"
)

// logLimit is how much of the end of its output a JVM reads back.
const logLimit = 8 << 20

// JVM is one start of a node. What it says stays true of that start, whatever becomes of the node.
type JVM struct {
	instance instance
	// logPath is the node's log, in which its own output begins at logStart.
	logPath  string
	logStart int64
	// signal is the last one with which it was told to end, or 0. It is set before it is sent.
	signal atomic.Int32
}

// Ending is how a process ended.
type Ending struct {
	// Signalled is set if Stop or Kill was called while it ran.
	Signalled bool
	// OutOfMemory is set if the kernel killed it for want of memory.
	OutOfMemory bool
}

// Exited is closed when the process has ended, or can no longer be watched.
func (j *JVM) Exited() <-chan struct{} { return j.instance.Exited() }

// Running reports whether Exited is still open. A nil process does not run.
func (j *JVM) Running() bool {
	if j == nil {
		return false
	}
	select {
	case <-j.Exited():
		return false
	default:
		return true
	}
}

// Wait returns how the process ended, or an error if the engine was lost first.
func (j *JVM) Wait() (Ending, error) {
	if errors.Is(j.instance.Err(), engine.ErrGone) {
		return Ending{}, engine.ErrGone
	}
	signal := syscall.Signal(j.signal.Load())
	return Ending{Signalled: signal != 0, OutOfMemory: signal != syscall.SIGKILL && j.instance.OutOfMemory()}, nil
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
