package app

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const pollInterval = 20 * time.Millisecond

// family is a command's processes. One that leaves its process group is known by a mark in its environment,
// and one that also drops that by its parent.
type family struct {
	group int
	mark  string

	mu sync.Mutex
	// known holds when each member was created, which tells it from a later process with its id once its parent has gone.
	known map[int32]int64
}

// members returns the ids of those that are alive.
func (f *family) members() []int {
	f.mu.Lock()
	defer f.mu.Unlock()
	ids, _ := process.Pids() // Without a list, the signal to the group must do.
	children, found := map[int32][]int32{}, []int32{}
	for _, id := range ids {
		p := &process.Process{Pid: id}
		if parent, err := p.Ppid(); err == nil && f.has(p) {
			found = append(found, id)
		} else if err == nil {
			children[parent] = append(children[parent], id)
		}
	}
	var alive []int
	f.known = map[int32]int64{}
	for i := 0; i < len(found); i++ {
		p := &process.Process{Pid: found[i]}
		found = append(found, children[p.Pid]...)
		// A zombie may wait for ever for an init that does not reap. One that has taken another user's rights is beyond reach.
		if status, err := p.Status(); err == nil && !slices.Contains(status, process.Zombie) && syscall.Kill(int(p.Pid), 0) == nil {
			f.known[p.Pid], _ = p.CreateTime()
			alive = append(alive, int(p.Pid))
		}
	}
	return alive
}

func (f *family) has(p *process.Process) bool {
	if group, err := syscall.Getpgid(int(p.Pid)); err == nil && group == f.group {
		return true
	}
	if before, known := f.known[p.Pid]; known {
		if created, err := p.CreateTime(); err == nil && created == before {
			return true
		}
	}
	environment, _ := p.Environ() // Another user's cannot be read, and is none of ours.
	return slices.Contains(environment, f.mark)
}

// signal sends each member one signal, and returns how many there are.
func (f *family) signal(signal syscall.Signal) int {
	members := f.members()
	// The group gets it even if the list is empty, since that misses a process that was forked while it was made.
	// Either fails only for processes that have ended meanwhile.
	_ = syscall.Kill(-f.group, signal)
	for _, id := range members {
		if group, err := syscall.Getpgid(id); err == nil && group != f.group {
			_ = syscall.Kill(id, signal)
		}
	}
	return len(members)
}

// kill goes on until none is left, since one may fork meanwhile. It returns how many there were.
func (f *family) kill() int {
	count := f.signal(syscall.SIGKILL)
	for left := count; left > 0; left = f.signal(syscall.SIGKILL) {
		time.Sleep(pollInterval / 10)
	}
	return count
}
