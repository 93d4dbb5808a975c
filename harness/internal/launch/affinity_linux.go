package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

func (processes) canConfine() bool { return runtime.NumCPU() > 1 }

// onHalfTheCPUs calls fork on this thread, which must be locked. A child keeps the CPUs of the thread that forked it.
func onHalfTheCPUs(fork func() error) (all cpus, err error) {
	if err := unix.SchedGetaffinity(0, &all); err != nil {
		return all, err
	}
	half := all
	for cpu := 0; half.Count() > max(all.Count()/2, 1); cpu++ {
		half.Clear(cpu)
	}
	if err := unix.SchedSetaffinity(0, &half); err != nil {
		return all, err
	}
	return all, errors.Join(fork(), unix.SchedSetaffinity(0, &all))
}

type cpus = unix.CPUSet

// Release goes over the threads until it finds no new one, since one that is still confined may start another.
func (p *child) Release(context.Context) error {
	for released, more := map[string]bool{}, true; more; {
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.process.Pid))
		if err != nil {
			return err
		}
		more = false
		for _, thread := range threads {
			if id, _ := strconv.Atoi(thread.Name()); !released[thread.Name()] {
				if err := unix.SchedSetaffinity(id, &p.allCPUs); err != nil && !errors.Is(err, unix.ESRCH) {
					return err
				}
				released[thread.Name()], more = true, true
			}
		}
	}
	return nil
}
