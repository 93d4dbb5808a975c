package launch

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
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

// cpuTime is asked twenty times a second for each node. gopsutil would read the machine's boot time with each answer.
func cpuTime(pid int) (time.Duration, error) {
	const tick, skipped = 10 * time.Millisecond, 11
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	var user, system time.Duration
	if err == nil {
		_, err = fmt.Sscan(strings.Join(fields[min(skipped, len(fields)):], " "), &user, &system)
	}
	return (user + system) * tick, err
}
