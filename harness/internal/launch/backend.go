package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// logName is the file in a command's folder to which its output is appended.
const logName = "server.log"

// backend is the difference between the runtimes.
type backend interface {
	start(context.Context, command) (instance, error)
	// inside translates a command's folder and class archive to the paths that the command sees.
	inside(dir, archive string) (string, string)
	// share lets a command that runs in a folder use the files that have been put there since its start.
	share(dir string) error
	// close removes whatever was started and not removed.
	close() error
}

// command is a program to run in a folder of its own.
type command struct {
	name, image, dir string
	// archive is the host path of a class archive that args refer to, or "".
	archive string
	args    []string
	env     map[string]string
	ports   []int
}

// instance is one start of a command.
type instance interface {
	Exited() <-chan struct{}
	// Status waits for the end, and returns the exit status as a shell gives it. It fails if the end could not be seen.
	Status() (int, error)
	// OutOfMemory waits for the end, and reports whether the kernel caused it for want of memory.
	OutOfMemory() bool
	Signal(context.Context, syscall.Signal) error
	// Freeze returns once the instance is seen to be paused, or to run again.
	Freeze(ctx context.Context, frozen bool) error
	Memory(context.Context) (int64, error)
	// PID is 0 for an instance that runs on another kernel than this process.
	PID() int
	// Remove kills the instance if need be, and returns once it is gone.
	Remove() error
}

// runToEnd runs a short command. A failure quotes the end of its output.
func (l *Launcher) runToEnd(ctx context.Context, c command) error {
	job, err := l.backend.start(ctx, c)
	if err != nil {
		return err
	}
	select {
	case <-job.Exited():
		var status int
		if status, err = job.Status(); status != 0 {
			err = fmt.Errorf("%s ended with exit status %d:\n%s", c.name, status, logTail(c.dir))
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	if removeErr := job.Remove(); err == nil {
		return removeErr
	}
	return err
}

func logTail(dir string) string {
	log, err := os.ReadFile(filepath.Join(dir, logName))
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
