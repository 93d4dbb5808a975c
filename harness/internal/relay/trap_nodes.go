package relay

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Between makes a trap one for the frames between nodes. One that is held stalls its connection, which stays open.
type Between struct {
	From    []NodeID
	Traffic scenario.Traffic
	// For is how long a frame is held; 0 for until it is let go.
	For time.Duration
	// Caught and Delivered are called before the frame is lost or kept, and before it goes on.
	Caught, Delivered func(trace.Link)
}

// stall is a node's frame that is held.
type stall struct{ letGo, gone chan struct{} }

func (c *connection) betweenNodes() bool {
	return c.link.Traffic != scenario.ClientTraffic && c.link.From != stranger
}

// passes reports whether a frame between nodes goes on, once any trap that holds it has let it go.
func (c *connection) passes(key kmsg.Key, response bool) bool {
	if !c.betweenNodes() {
		return true
	}
	r := c.relay
	r.mu.Lock()
	i := slices.IndexFunc(r.traps, func(t *Trap) bool {
		return t.Between != nil && t.awaits(key, response, c.link.To) && t.Between.Traffic == c.link.Traffic && slices.Contains(t.Between.From, c.link.From)
	})
	if i < 0 {
		r.mu.Unlock()
		return true
	}
	trap, held := r.traps[i], stall{make(chan struct{}), make(chan struct{})}
	if trap.caught++; trap.Hold {
		r.stalls = append(r.stalls, held)
	}
	// Under the lock, so that whoever sees the count has the event too.
	trap.Between.Caught(c.link)
	r.mu.Unlock()
	if !trap.Hold {
		return false
	}
	defer close(held.gone)
	var due <-chan time.Time
	if trap.Between.For > 0 {
		due = time.After(trap.Between.For)
	}
	select {
	case <-held.letGo:
	case <-due:
	case <-r.life.Done():
		return false
	}
	trap.Between.Delivered(c.link)
	return true
}

// LetGo delivers the frames between nodes that are held, the oldest first. A trap that has held any holds no more.
func (r *Relay) LetGo() {
	r.mu.Lock()
	stalls := r.stalls
	r.stalls = nil
	for _, trap := range r.traps {
		if trap.Between != nil && trap.Hold && trap.caught > 0 {
			trap.Count = trap.caught
		}
	}
	r.mu.Unlock()
	for _, held := range stalls {
		close(held.letGo)
		<-held.gone
	}
}
