package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"highwater/harness/internal/launch/cache"
	"highwater/harness/internal/launch/engine"
)

// Clean removes the containers, processes and data folders of this user's dead runs, and names each.
// It leaves the prepared versions in the cache.
func Clean(ctx context.Context, options Options) ([]string, error) {
	host, err := survey(ctx, Options{CacheDir: options.CacheDir, Progress: options.Progress}, options.Runtime != Process)
	if err != nil {
		return nil, err
	}
	defer host.close()
	removed, err := host.sweep(ctx)
	if options.Runtime == Docker && host.engineErr != nil {
		err = errors.Join(err, fmt.Errorf("cannot look for containers: %w; %s", host.engineErr, engine.Remedy))
	}
	return removed, err
}

func (m *machine) sweep(ctx context.Context) ([]string, error) {
	// Two sweeps at once would each take the runs that the other has claimed for live ones.
	unlock, err := m.store.Lock(ctx, runsName)
	if err != nil {
		return nil, err
	}
	defer unlock()

	var removed []string
	var errs []error
	if m.engine != nil {
		removed, err = sweepContainers(ctx, m.engine)
		errs = append(errs, err)
	}
	entries, err := os.ReadDir(filepath.Join(m.store.Dir, runsName))
	if !errors.Is(err, fs.ErrNotExist) {
		errs = append(errs, err)
	}
	for _, entry := range entries {
		if !entry.IsDir() || !runIDPattern.MatchString(entry.Name()) {
			continue
		}
		dead, err := claimRun(filepath.Join(m.store.Dir, runsName, entry.Name()))
		if err != nil {
			continue // It is live, or it is another user's.
		}
		killed, killErr := killProcesses(ctx, dead.dir)
		removed = append(removed, killed...)
		if err = dead.end(); err == nil {
			removed = append(removed, "folder "+dead.dir)
		}
		errs = append(errs, killErr, err)
	}
	return removed, errors.Join(errs...)
}

func sweepContainers(ctx context.Context, docker *engine.Engine) ([]string, error) {
	found, err := docker.List(ctx, labelRun)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(c *engine.Container) bool { return !provenDead(c.Labels) })
	var mu sync.Mutex
	var removed []string
	err = inParallel(found, func(c *engine.Container) error {
		if err := c.Remove(); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		removed = append(removed, "container "+c.Name)
		return nil
	})
	slices.Sort(removed)
	return removed, err
}

// provenDead reports whether a container's labels show a run of this user that has ended. Any doubt spares it.
func provenDead(labels map[string]string) bool {
	pid, err := strconv.Atoi(labels[labelPID])
	if err != nil || pid <= 0 || labels[labelHost] != hostIdentity() {
		return false
	}
	dead, err := claimRun(labels[labelDir])
	switch {
	case err == nil:
		dead.lock.Close()
		return true
	case errors.Is(err, cache.ErrLocked):
		return false
	}
	// The folder is gone, but someone may have emptied the cache under a live run.
	return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

func killProcesses(ctx context.Context, runDir string) ([]string, error) {
	var killed []string
	var errs []error
	for _, pattern := range []string{"*/" + pidName, "*/*/" + pidName} {
		files, _ := fs.Glob(os.DirFS(runDir), pattern) // The patterns are well formed.
		for _, file := range files {
			text, _ := os.ReadFile(filepath.Join(runDir, file)) // Unreadable is no number either.
			pid, err := strconv.Atoi(string(text))
			if err != nil || pid <= 0 || !worksIn(ctx, pid, runDir) {
				continue
			}
			if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
				errs = append(errs, fmt.Errorf("cannot kill process %d: %w", pid, err))
				continue
			}
			for ctx.Err() == nil && worksIn(ctx, pid, runDir) {
				time.Sleep(5 * time.Millisecond)
			}
			killed = append(killed, fmt.Sprintf("process %d", pid))
		}
	}
	return killed, errors.Join(errs...)
}

// worksIn guards against a process id that has been given out again. Every JVM has its folder in a flag.
func worksIn(ctx context.Context, pid int, runDir string) bool {
	line, err := (&process.Process{Pid: int32(pid)}).CmdlineWithContext(ctx)
	return err == nil && strings.Contains(line, tempDirFlag+runDir+string(filepath.Separator))
}
