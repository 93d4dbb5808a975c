//go:build !linux

package launch

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// childAttributes keep Ctrl-C from a node. One that outlives a killed harness is left to the next sweep.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func isStopped(ctx context.Context, pid int) (bool, error) {
	status, err := (&process.Process{Pid: int32(pid)}).StatusWithContext(ctx)
	return slices.Contains(status, process.Stop), err
}

// oomKills is 0, since only Linux counts the processes that it kills for want of memory.
func oomKills() int64 { return 0 }

func cpuTime(pid int) (time.Duration, error) {
	times, err := (&process.Process{Pid: int32(pid)}).Times()
	if err != nil {
		return 0, err
	}
	return time.Duration((times.User + times.System) * float64(time.Second)), nil
}
