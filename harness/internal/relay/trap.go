package relay

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/harness/internal/wiretap"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Trap catches the next few frames of apps, scripted producers and outside clients that match. Each loses its client the connection.
type Trap struct {
	Key kmsg.Key
	// Response is set to catch the answer, after the broker has acted on the request.
	Response bool
	// Between is nil unless the frames are those of nodes.
	Between *Between
	// Client is the name of an app or a scripted producer, or else a client id. It is nil for any, and so is Brokers.
	Client  *string
	Brokers []NodeID
	Count   int
	// Hold keeps a request until it is released.
	Hold bool
	// Swallow takes a request, and all that follow it on its connection, in silence: the client hears nothing until it hangs up.
	Swallow bool
	// Then kills the client of each frame that is caught, before that notices. It may be nil.
	Then func()

	// caught is guarded by the relay's lock.
	caught int
}

func (t *Trap) awaits(key kmsg.Key, response bool, to NodeID) bool {
	return t.caught < t.Count && t.Key == key && t.Response == response && (t.Brokers == nil || slices.Contains(t.Brokers, to))
}

// Arm sets a trap. Of several that match a frame, the oldest catches it.
func (r *Relay) Arm(trap *Trap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.traps = append(r.traps, trap)
}

// Disarm takes a trap away, whatever it has caught.
func (r *Relay) Disarm(trap *Trap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.traps = slices.DeleteFunc(r.traps, func(t *Trap) bool { return t == trap })
}

// Caught returns how many frames a trap has caught.
func (r *Relay) Caught(trap *Trap) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return trap.caught
}

// spring returns the trap that catches a frame of this connection, or nil. The caller holds the relay's lock.
func (c *connection) spring(key kmsg.Key, response bool) *Trap {
	for _, t := range c.relay.traps {
		if c.catchable() && t.Between == nil && t.awaits(key, response, c.link.To) && (t.Client == nil || c.goesBy(*t.Client)) {
			if t.caught++; c.script != "" {
				c.relay.sprung = t
			}
			return t
		}
	}
	return nil
}

func (c *connection) catchable() bool { return c.script != "" || c.guest != nil && !c.guest.Own() }

// Sprung returns the trap that has caught a frame of a scripted producer since the last call, or nil.
func (r *Relay) Sprung() *Trap {
	r.mu.Lock()
	defer r.mu.Unlock()
	trap := r.sprung
	r.sprung = nil
	return trap
}

// goesBy reports whether a name means this guest. That of an app never means an outside client that has it as its id.
func (c *connection) goesBy(name string) bool {
	if c.script != "" {
		return c.script == name
	}
	return c.guest.Name == name && (c.guest.Role == history.App || !slices.Contains(slices.Collect(maps.Values(c.relay.apps)), name))
}

// Held is a request whose sender has gone. Its connection to the broker stays open, since that is the one that has logged in.
type Held struct {
	// Client names its sender, and Scripted is set if that is a scripted producer.
	Client   string
	Scripted bool
	header   wire.Header
	released chan struct{}
	// answer gets the response, and gone is closed once the broker has hung up.
	answer chan []byte
	gone   <-chan struct{}
}

// catch returns the trap that has caught a request, or nil, and the request if it is to be held.
func (c *connection) catch(f frame) (trap *Trap, kept *Held) {
	h, ok := wire.ReadHeader(f.bytes)
	if !ok || !c.catchable() {
		return nil, nil
	}
	r := c.relay
	r.mu.Lock()
	trap = c.spring(h.Key, false)
	if trap != nil && trap.Hold {
		kept = &Held{c.script, c.script != "", h, make(chan struct{}), make(chan []byte, 1), c.life.Done()}
		if c.guest != nil {
			kept.Client = c.guest.Name
		}
		r.held = append(r.held, kept)
	}
	r.mu.Unlock()
	if trap != nil && trap.Then != nil {
		if h.Key == kmsg.EndTxn && c.guest != nil {
			c.guest.NeverEnded()
		}
		trap.Then()
	}
	return trap, kept
}

// catchAnswer reports whether a trap has caught the response to a request.
func (c *connection) catchAnswer(key kmsg.Key) bool {
	c.relay.mu.Lock()
	trap := c.spring(key, true)
	c.relay.mu.Unlock()
	if trap != nil && trap.Then != nil {
		trap.Then()
	}
	return trap != nil
}

// TakeHeld returns the requests that are held, the oldest first, and forgets them.
func (r *Relay) TakeHeld() []*Held {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := r.held
	r.held = nil
	return all
}

// Release delivers the request, and returns what the broker answered within a time.
func (h *Held) Release(ctx context.Context, limit time.Duration) trace.Reply {
	began := time.Now()
	reply := h.deliver(ctx, limit)
	reply.Client, reply.Latency = &h.Client, time.Since(began)
	return reply
}

func (h *Held) deliver(ctx context.Context, limit time.Duration) trace.Reply {
	lost := trace.Reply{Result: scenario.ResultNoReply, Message: "the broker closed the connection"}
	select {
	case <-h.gone:
		return lost
	default:
		close(h.released)
	}
	select {
	case frame := <-h.answer:
		return trace.Reply{Result: wiretap.Result(h.header.Key, h.header.Version, frame)}
	case <-h.gone:
	case <-ctx.Done():
	case <-time.After(limit):
		lost.Message = "no answer within " + limit.String()
	}
	// A broker that answers and then closes has still answered.
	if len(h.answer) > 0 {
		return trace.Reply{Result: wiretap.Result(h.header.Key, h.header.Version, <-h.answer)}
	}
	if h.header.Key == kmsg.Produce && !expectsAck(h.header) {
		return trace.Reply{Result: scenario.ResultSent}
	}
	return lost
}
