package proctree

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// executable names this very program, even once its file has been replaced or removed.
func executable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans has each descendant that loses its parent become this process's child, whatever its session or environment.
func adoptOrphans() bool { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil }

// processes leaves out what cannot be read, which has ended.
func processes() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// These are those of proc_pid_stat(5) from the state on. They follow the name, which is in brackets and may hold any.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 20 {
			continue
		}
		p := process{pid: pid, zombie: fields[0] == "Z"}
		p.parent, _ = strconv.Atoi(fields[1])
		p.group, _ = strconv.Atoi(fields[2])
		p.session, _ = strconv.Atoi(fields[3])
		p.began, _ = strconv.ParseInt(fields[19], 10, 64)
		all = append(all, p)
	}
	return all
}

// hasInEnvironment is false for another user's process, whose environment cannot be read.
func hasInEnvironment(pid int, variable string) bool {
	environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return bytes.Contains(environment, []byte(variable))
}
