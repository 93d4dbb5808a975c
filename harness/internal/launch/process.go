package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"highwater/harness/internal/proctree"
)

// pidName is the file in a command's folder by which a sweep finds its process.
const pidName = "pid"

// processes runs commands on the host.
type processes struct{}

func (processes) inside(dir, archive string) (string, string) { return dir, archive }

func (processes) share(string) error { return nil }

func (processes) close() error { return nil }

type child struct {
	process *os.Process
	dir     string
	exited  chan struct{}
	// These are set before exited is closed.
	status      int
	err         error
	outOfMemory bool
}

func (processes) start(_ context.Context, c command) (instance, error) {
	log, err := os.OpenFile(filepath.Join(c.dir, logName), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = c.dir, log, log, childAttributes()
	// The user's JAVA_TOOL_OPTIONS and the like stay out, as they do from a container. The locale lets the JVM
	// open paths that are not ASCII.
	cmd.Env = []string{"LC_ALL=C.UTF-8"}
	for key, value := range c.env {
		cmd.Env = append(cmd.Env, key+"="+value)
	}

	p := &child{dir: c.dir, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the thread that forked ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		kills := oomKills()
		err := cmd.Start()
		p.process = cmd.Process
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			var exit *exec.ExitError
			if errors.As(p.err, &exit) {
				status, _ := exit.Sys().(syscall.WaitStatus)
				p.status, p.err = proctree.Status(status), nil
				p.outOfMemory = p.status == killed && oomKills() > kills
			}
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", c.name, err)
	}
	if err := os.WriteFile(filepath.Join(c.dir, pidName), []byte(strconv.Itoa(p.process.Pid)), 0o644); err != nil {
		return nil, errors.Join(err, p.Remove())
	}
	return p, nil
}

func (p *child) Exited() <-chan struct{} { return p.exited }

func (p *child) Status() (int, error) {
	<-p.exited
	return p.status, p.err
}

func (p *child) OutOfMemory() bool {
	<-p.exited
	return p.outOfMemory
}

func (p *child) Signal(_ context.Context, signal syscall.Signal) error {
	if err := p.process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

func (p *child) Freeze(ctx context.Context, frozen bool) error {
	signal := syscall.SIGCONT
	if frozen {
		signal = syscall.SIGSTOP
	}
	if err := p.process.Signal(signal); err != nil {
		return err
	}
	for {
		stopped, err := isStopped(ctx, p.process.Pid)
		if err != nil || stopped == frozen {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.exited:
			return os.ErrProcessDone
		case <-time.After(time.Millisecond):
		}
	}
}

func (p *child) PID() int { return p.process.Pid }

func (p *child) Memory(ctx context.Context) (int64, error) {
	info, err := (&process.Process{Pid: int32(p.process.Pid)}).MemoryInfoWithContext(ctx)
	if err != nil {
		return 0, err
	}
	return int64(info.RSS), nil
}

func (p *child) Remove() error {
	if err := p.Signal(context.Background(), syscall.SIGKILL); err != nil {
		return err
	}
	<-p.exited
	return os.RemoveAll(filepath.Join(p.dir, pidName))
}
