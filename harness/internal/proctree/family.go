package proctree

import (
	"errors"
	"slices"
	"syscall"
)

// process is a row of the machine's list.
type process struct {
	pid, parent, group, session int
	// began tells it from a later process with its id.
	began  int64
	zombie bool
}

// family is a command's processes: those in its keeper's session, and their descendants. Where the keeper cannot adopt orphans,
// one that has left the session is known by a mark in its environment, or by having been seen before.
type family struct {
	// session is the keeper's id. Group is the command's, or 0 if that is not known.
	session, group int
	// mark is empty if it is not needed.
	mark  string
	known map[int]int64
}

// A census leaves out zombies, which may wait for ever for an init that does not reap.
// A process that has taken another user's rights is beyond reach.
type census struct{ living, beyondReach int }

func (f *family) members() (found []process) {
	children := map[int][]process{}
	for _, p := range processes() {
		began, known := f.known[p.pid]
		if p.session == f.session || known && began == p.began || f.mark != "" && hasInEnvironment(p.pid, f.mark) {
			found = append(found, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	f.known = map[int]int64{}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		f.known[found[i].pid] = found[i].began
	}
	return found
}

// count sends the signal that only checks.
func (f *family) count() census { return f.signal(0) }

// signal sends each member but the keeper one signal, and returns those that there were before it.
func (f *family) signal(signal syscall.Signal) (left census) {
	var apart []int
	grouped := false
	for _, p := range f.members() {
		if p.pid == f.session {
			continue
		}
		if p.group == f.group && f.group != 0 {
			grouped = true
		} else {
			apart = append(apart, p.pid)
		}
		switch err := syscall.Kill(p.pid, 0); {
		case errors.Is(err, syscall.EPERM):
			left.beyondReach++
		case err == nil && !p.zombie:
			left.living++
		}
	}
	// A signal to the group also reaches a process that was forked while the list was made.
	// It comes first, or a shell would see its child die and go on to its next command.
	if grouped {
		apart = slices.Insert(apart, 0, -f.group)
	}
	for _, pid := range apart {
		_ = syscall.Kill(pid, signal) // This fails only for one that has ended meanwhile, or is beyond reach.
	}
	return left
}
