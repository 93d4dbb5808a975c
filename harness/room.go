package harness

import (
	"context"
	"runtime"
	"slices"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/shirou/gopsutil/v4/mem"
	"golang.org/x/sync/semaphore"

	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	// A node at rest takes about a twelfth of a core. The rest of its share is for the restarts that scenarios make: with six, the CPUs never rest.
	nodesPerCore = 5
	bytesPerNode = 200 << 20
	// bytesReserved is for Highwater itself, and for the JVMs that wait for a node.
	bytesReserved = 1536 << 20
)

// Room decides how many runs are played at a time. It is safe for concurrent use.
type Room struct {
	free *semaphore.Weighted
	size int64
	// byNodes is set if size counts nodes, and not runs.
	byNodes bool
}

// NewRoom returns room for so many runs, or with 0 for as many as the machine carries. That is one, unless the engine keeps its JVMs.
func (e *Engine) NewRoom(parallel int) *Room {
	r := &Room{size: int64(max(parallel, 1)), byNodes: parallel == 0 && e.launcher.KeepsJVMs()}
	if r.byNodes {
		// Unlike the number of CPUs, this follows a container's limit.
		r.size = nodesCarried(runtime.GOMAXPROCS(0), freeMemory())
	}
	r.free = semaphore.NewWeighted(r.size)
	return r
}

// nodesCarried is at least one, which leaves room for one run of any size.
func nodesCarried(cores int, memory uint64) int64 {
	forNodes := memory - min(memory, bytesReserved)
	return max(min(int64(cores*nodesPerCore), int64(forNodes/bytesPerNode)), 1)
}

// freeMemory is the host's, or the limit of the container that this process is in. It is 0 if it is not known.
func freeMemory() uint64 {
	host, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		return min(limit, host.Available)
	}
	return host.Available
}

// Seat is one run's share of a room.
type Seat struct {
	room  *Room
	taken int64
}

func (r *Room) share(s *scenario.Scenario) int64 {
	switch {
	case !r.byNodes:
		return 1
	case needsTheMachine(s):
		return r.size
	}
	return min(int64(len(trace.NodesOf(s.Cluster, scenario.Version{}))), r.size)
}

// needsTheMachine reports whether a scenario measures speed, or runs commands, which may use the same ports and files each time.
func needsTheMachine(s *scenario.Scenario) bool {
	unlimited := func(load scenario.Load) bool { return load.Rate == 0 }
	timed := func(step scenario.Step) bool {
		return slices.ContainsFunc(step.Expect, func(e scenario.Expectation) bool {
			return e.Load != nil && slices.ContainsFunc(e.Load.Figures, ofSpeed)
		})
	}
	return len(s.Commands()) > 0 || slices.ContainsFunc(scenario.ActionsOf[scenario.Load](s.Steps), unlimited) || slices.ContainsFunc(s.Steps, timed)
}

func ofSpeed(bounds scenario.FigureBounds) bool {
	return slices.Contains([]scenario.Figure{scenario.FigureP50, scenario.FigureP99, scenario.FigureThroughput, scenario.FigureOutage}, bounds.Figure)
}

// order returns the places of jobs in the order in which they enter. Those that need the machine come last, so that the room drains only once.
func (r *Room) order(jobs []Job) []int {
	var sharing, alone []int
	for i, job := range jobs {
		if r.byNodes && needsTheMachine(job.Scenario) {
			alone = append(alone, i)
		} else {
			sharing = append(sharing, i)
		}
	}
	return append(sharing, alone...)
}

// Enter waits until there is room for a scenario.
func (r *Room) Enter(ctx context.Context, s *scenario.Scenario) (*Seat, error) {
	seat := &Seat{r, r.share(s)}
	if err := r.free.Acquire(ctx, seat.taken); err != nil {
		return nil, err
	}
	return seat, nil
}

// TryEnter returns nil if there is no room for a scenario now.
func (r *Room) TryEnter(s *scenario.Scenario) *Seat {
	if seat := (&Seat{r, r.share(s)}); r.free.TryAcquire(seat.taken) {
		return seat
	}
	return nil
}

// Leave gives the seat up.
func (s *Seat) Leave() {
	s.room.free.Release(s.taken)
	s.taken = 0
}

// alone waits until no other run is in the room, and keeps them out. The seat may be nil.
func (s *Seat) alone(ctx context.Context) error {
	if s == nil || s.taken == s.room.size {
		return nil
	}
	s.Leave()
	err := s.room.free.Acquire(ctx, s.room.size)
	if err == nil {
		s.taken = s.room.size
	}
	return err
}

// shared reports whether other runs may be played beside the seat's. The seat may be nil.
func (s *Seat) shared() bool { return s != nil && !s.room.ForOne() }

// ForOne reports whether runs are played one at a time.
func (r *Room) ForOne() bool { return r.size == 1 }
