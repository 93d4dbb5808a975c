package proctree

import (
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// The names under which the executable is started as a keeper. They lack Highwater's, so that killing it by name spares them.
const (
	treeKeeper   = "keeper-of-a-command"
	folderKeeper = "keeper-of-a-folder"
)

// The descriptors that a keeper is given.
const (
	lifelineFD = 3 + iota
	reportsFD
	heldFD
)

const (
	killInterval = 2 * time.Millisecond
	// pollInterval is how often a keeper looks at a tree of which it cannot wait for news.
	pollInterval = 50 * time.Millisecond
)

// The executable may be a user's test, whose main function is not ours, so a keeper takes over here.
// It ends with syscall.Exit, since the hooks of the race detector and of coverage are for the real program.
func init() {
	if len(os.Args) == 0 || os.Args[0] != treeKeeper && os.Args[0] != folderKeeper {
		return
	}
	// A signal that was ignored instead would be ignored by the command too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	lifeline := os.NewFile(lifelineFD, "lifeline")
	if os.Args[0] == folderKeeper {
		keepFolder(lifeline)
	} else {
		keepTree(gob.NewDecoder(lifeline), gob.NewEncoder(os.NewFile(reportsFD, "reports")))
	}
	syscall.Exit(0)
}

// startKeeper returns the end of the keeper's lifeline that this process holds.
func startKeeper(keeper *exec.Cmd, files []*os.File) (lifeline *os.File, err error) {
	if keeper.Path, err = executable(); err != nil {
		return nil, err
	}
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	keeper.ExtraFiles, keeper.SysProcAttr = append([]*os.File{watched}, files...), &syscall.SysProcAttr{Setsid: true}
	if err := keeper.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	return lifeline, nil
}

// command is a keeper's first order. The others are signals.
type command struct {
	Path, Dir, Mark string
	Args, Env       []string
}

// A report answers an order, or says that the tree has ended.
type report struct {
	// Failure says why the command could not be started.
	Failure string
	Ended   bool
	Ending  Ending
}

// keepTree starts a command, obeys orders, and returns once nothing of the command is left.
// A report fails only if Highwater has gone, and the end of the orders says so too.
func keepTree(orders *gob.Decoder, reports *gob.Encoder) {
	var given command
	if orders.Decode(&given) != nil {
		return
	}
	for _, fd := range []int{lifelineFD, reportsFD, heldFD} {
		syscall.CloseOnExec(fd)
	}
	k := keeper{adopts: adoptOrphans(), exited: make(chan int, 1), childless: make(chan struct{})}
	// In a group of its own, the command's `kill 0` spares the keeper.
	root, err := os.StartProcess(given.Path, given.Args, &os.ProcAttr{
		Dir: given.Dir, Env: append(given.Env, given.Mark), Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		_ = reports.Encode(report{Failure: err.Error()})
		return
	}
	if k.family = (family{session: os.Getpid(), group: root.Pid}); !k.adopts {
		k.family.mark = given.Mark
	}
	_ = reports.Encode(report{})
	go k.reap(root.Pid)
	signals := make(chan syscall.Signal)
	go func() {
		defer close(signals)
		for signal := syscall.Signal(0); orders.Decode(&signal) == nil; {
			signals <- signal
		}
	}()
	_ = reports.Encode(report{Ended: true, Ending: k.serve(signals, func() { _ = reports.Encode(report{}) })})
}

type keeper struct {
	family family
	// adopts is set if orphans become the keeper's children, so that the tree is gone once it has none.
	adopts bool
	// exited gets the command's status, and childless is closed after that.
	exited    chan int
	childless chan struct{}
}

func (k *keeper) reap(root int) {
	defer close(k.childless)
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case pid == root:
			k.exited <- Status(status)
		case err != nil && !errors.Is(err, syscall.EINTR):
			return
		}
	}
}

// serve passes signals on until the tree is gone. A shell ends at once on SIGTERM while its children may still be flushing,
// so those are killed only if the command ends by itself.
func (k *keeper) serve(signals <-chan syscall.Signal, obeyed func()) (ending Ending) {
	childless, exited, killing := k.childless, false, false
	for {
		var again <-chan time.Time
		if killing {
			again = time.After(killInterval)
		} else if exited || !k.adopts {
			again = time.After(pollInterval)
		}
		select {
		case signal, open := <-signals:
			if !open {
				signals, signal = nil, syscall.SIGKILL
			}
			killing = killing || signal == syscall.SIGKILL
			ending.Signalled = ending.Signalled || !exited && (signal == syscall.SIGKILL || signal == syscall.SIGTERM)
			k.family.signal(signal)
			obeyed()
		case ending.Status = <-k.exited:
			exited, killing = true, killing || !ending.Signalled
		case <-childless:
			if childless = nil; !exited {
				ending.Status, exited, killing = <-k.exited, true, killing || !ending.Signalled
			}
			if k.adopts {
				return ending
			}
		case <-again:
			var left census
			if killing {
				left = k.family.signal(syscall.SIGKILL)
			} else {
				left = k.family.count()
			}
			if !ending.Signalled && killing {
				ending.Orphans = max(ending.Orphans, left.living)
			}
			// A list of processes misses one that is forked while it is made, so an empty one proves less than having no child.
			if exited && left.living == 0 && (!k.adopts || left.beyondReach > 0) {
				return ending
			}
		}
	}
}
