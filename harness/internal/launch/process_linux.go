package launch

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// childAttributes keep Ctrl-C from a node, and end it with the harness.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// isStopped reports whether every thread has stopped: each does so in its own time.
func isStopped(_ context.Context, pid int) (bool, error) {
	dir := fmt.Sprintf("/proc/%d/task", pid)
	threads, err := os.ReadDir(dir)
	if err != nil {
		return false, err
	}
	stopped := false
	for _, thread := range threads {
		stat, err := os.ReadFile(filepath.Join(dir, thread.Name(), "stat"))
		if err != nil {
			continue // The thread has ended.
		}
		// The state follows the thread's name, which is in brackets and may hold any.
		if stopped = bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" T")); !stopped {
			break
		}
	}
	return stopped, nil
}

// oomKills counts the processes that the kernel has killed for want of memory, the machine's or any cgroup's.
func oomKills() (kills int64) {
	stats, _ := os.ReadFile("/proc/vmstat")
	_, count, _ := bytes.Cut(stats, []byte("\noom_kill "))
	_, _ = fmt.Sscan(string(count), &kills)
	return kills
}
