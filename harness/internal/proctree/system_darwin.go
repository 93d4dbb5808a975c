package proctree

import (
	"bytes"
	"os"

	"golang.org/x/sys/unix"
)

func executable() (string, error) { return os.Executable() }

// adoptOrphans is false, since macOS gives every orphan to launchd.
func adoptOrphans() bool { return false }

// processes returns this user's.
func processes() (all []process) {
	const zombie = 5 // SZOMB in sys/proc.h
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	for _, row := range rows {
		p := process{pid: int(row.Proc.P_pid), parent: int(row.Eproc.Ppid), group: int(row.Eproc.Pgid)}
		p.began, p.zombie = row.Proc.P_starttime.Nano(), row.Proc.P_stat == zombie
		p.session, _ = unix.Getsid(p.pid)
		all = append(all, p)
	}
	return all
}

// hasInEnvironment searches the block that holds a process's arguments, and then its environment.
func hasInEnvironment(pid int, variable string) bool {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return bytes.Contains(block, []byte(variable))
}
