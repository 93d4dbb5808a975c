package relay

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// heldFrames is how many frames one direction holds before its sender feels back-pressure.
const heldFrames = 64

type frame struct {
	bytes   []byte
	arrived time.Time
}

// connection is one caller's connection, and the one that the relay opens for it.
type connection struct {
	relay  *Relay
	port   Port
	caller net.Conn
	link   trace.Link
	life   context.Context
	end    context.CancelFunc
	// spoken is set, and guest too for an app or an outside client, before the caller's first frame is queued.
	spoken bool
	guest  *guest
	// outsider is set unless the caller is a node or Highwater itself.
	outsider bool
	// script is the name of the scripted producer that is calling, or empty.
	script string
	// unanswered is set once a request has been passed on that gets no response.
	unanswered bool

	mu sync.Mutex
	// asked holds the requests of interest that were passed on and are not answered yet, by correlation id.
	asked map[int32]asked
	// session is the partitions of an incremental fetch session, which a request lists only when they change.
	session map[partitionID]Fetch
}

// flow is the frames that one side sends.
type flow struct {
	frames chan frame
	// closed is closed once the sender has hung up.
	closed chan struct{}
}

func (r *Relay) serve(caller net.Conn, port Port) {
	c := &connection{relay: r, port: port, caller: caller, asked: map[int32]asked{}}
	c.life, c.end = context.WithCancel(r.life)
	defer c.end()
	context.AfterFunc(c.life, func() { caller.Close() })
	resetOnClose(caller, port.Traffic == scenario.ClientTraffic)
	socket := c.secure()
	if socket == nil {
		return
	}
	requests := c.read(socket, c.heard, c.hungUp)
	if first, ok := <-requests.frames; ok {
		c.link = trace.Link{From: sourceOf(first.bytes, port.Traffic), To: port.Node, Traffic: port.Traffic}
		c.carry(socket, first, requests)
	}
	c.end()
	if <-requests.closed; c.guest != nil {
		c.guest.Closed()
		c.forget()
	}
}

// carry passes frames both ways until either end has hung up.
func (c *connection) carry(socket net.Conn, first frame, requests flow) {
	r := c.relay
	// A cut is silence on a new connection too, so the node is not dialled until something may reach it.
	outward := lane{connection: c, flow: requests, side: func(f trace.LinkFault) trace.Impairment { return f.Requests }}
	if !outward.admit(first) {
		return
	}
	server, err := (&net.Dialer{}).DialContext(c.life, "tcp", c.port.Upstream)
	if err != nil {
		return
	}
	context.AfterFunc(c.life, func() { server.Close() })
	r.mu.Lock()
	r.connections[c] = struct{}{}
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		delete(r.connections, c)
		r.mu.Unlock()
	}()

	inward := lane{connection: c, flow: c.read(server, c.answered, nil), side: func(f trace.LinkFault) trace.Impairment { return f.Responses }}
	r.work.Go(func() { c.answer(socket, inward) })
	for f, ok := first, true; ok; ok = ok && outward.admit(f) {
		if trap, kept := c.catch(f); trap != nil {
			if trap.Swallow {
				discard(requests)
			}
			c.trapped(server, requests, f, kept)
			break
		}
		if h, ok := wire.ReadHeader(f.bytes); ok && !c.passes(h.Key, false) {
			return
		}
		passed := c.withoutHeld(f)
		c.asking(passed.bytes, nil)
		if write(server, passed) != nil {
			return
		}
		c.recycle(f)
		f, ok = <-requests.frames
	}
	// A broker hangs up only after it has read all that came before. Nothing else shows that for writes with acks=0.
	if c.guest != nil && !c.guest.Own() && c.unanswered {
		c.hangUp(requests)
		_ = server.(*net.TCPConn).CloseWrite() // It fails only on a socket that is closed already.
		<-c.life.Done()
	}
}

// answer passes the node's responses on. Those to a guest that has gone are still read, since its requests may not all be in.
func (c *connection) answer(socket net.Conn, inward lane) {
	defer c.end()
	answered := sync.OnceFunc(func() { resetOnClose(c.caller, false) })
	for f := range inward.flow.frames {
		if answered(); !inward.admit(f) {
			return
		}
		if c.guest != nil {
			c.guest.Response(f.bytes)
		}
		if write(socket, f) == nil {
			c.recycle(f)
			continue
		}
		if c.guest == nil {
			return
		}
		c.guest.Undelivered()
	}
}

// hangUp closes the caller's side, and drops the requests that have not been passed on.
func (c *connection) hangUp(requests flow) {
	c.caller.Close()
	discard(requests)
}

// discard returns once the sender has hung up.
func discard(requests flow) {
	for range requests.frames { //nolint:revive // Taking them is all that there is to do.
	}
}

// trapped ends the caller's side after a request that was caught. If that is held, it passes it on once it is released.
func (c *connection) trapped(server net.Conn, requests flow, f frame, kept *Held) {
	if c.hangUp(requests); kept == nil {
		return
	}
	c.forget()
	select {
	case <-kept.released:
	case <-c.life.Done():
		return
	}
	c.asking(f.bytes, kept.answer)
	if write(server, f) == nil && (kept.header.Key != kmsg.Produce || expectsAck(kept.header)) {
		<-c.life.Done()
	}
}

// resetOnClose is for a client's connection until its broker has answered. The relay accepts for a broker that is still starting,
// and franz-go takes an orderly close before the first response for a TLS mismatch, which it does not retry.
func resetOnClose(caller net.Conn, reset bool) {
	linger := -1
	if reset {
		linger = 0
	}
	if socket, ok := caller.(*net.TCPConn); ok {
		_ = socket.SetLinger(linger) // It fails only on a socket that is closed already.
	}
}

// read queues what one side sends. It reads ahead of delivery, so that it notices a hang-up while frames are held.
// If inspect refuses a frame, the side counts as having hung up before it. Ended, which may be nil, gets the last error.
func (c *connection) read(socket io.Reader, inspect func([]byte) bool, ended func(error)) flow {
	f := flow{frames: make(chan frame, heldFrames), closed: make(chan struct{})}
	c.relay.work.Go(func() {
		defer close(f.frames)
		defer close(f.closed)
		var err error
		if ended != nil {
			defer func() { ended(err) }()
		}
		for in := bufio.NewReaderSize(patiently(socket), readAhead); ; {
			var bytes []byte
			if bytes, err = wire.ReadFrameInto(in, newBuffer); err != nil || !inspect(bytes) {
				return
			}
			select {
			case f.frames <- frame{bytes, time.Now()}:
			case <-c.life.Done():
				return
			}
		}
	})
	return f
}

func write(socket net.Conn, f frame) error {
	_, err := (&net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(f.bytes))), f.bytes}).WriteTo(socket)
	return err
}

// lane is one direction of a connection.
type lane struct {
	*connection
	flow flow
	side func(trace.LinkFault) trace.Impairment
	// free is when the frames before have passed a limited bandwidth.
	free time.Time
}

// admit waits until the link lets a frame through. It reports false if either end hangs up meanwhile.
func (l *lane) admit(f frame) bool {
	share := -1.0
	for {
		fault, changed := l.relay.fault(l.link)
		impairment := l.side(fault)
		if impairment == (trace.Impairment{}) {
			return true
		}
		var due <-chan time.Time
		start, closed := f.arrived, l.flow.closed
		if !impairment.Cut {
			// An acks=0 producer may hang up while its write is still on its way.
			if l.link.Traffic == scenario.ClientTraffic {
				closed = nil
			}
			if impairment.Bandwidth > 0 {
				if l.free.After(start) {
					start = l.free
				}
				start = start.Add(time.Duration(float64(len(f.bytes)) / float64(impairment.Bandwidth) * float64(time.Second)))
			}
			if share < 0 {
				share = rand.Float64()
			}
			due = time.After(time.Until(start.Add(impairment.Latency + time.Duration(share*float64(impairment.Jitter)))))
		}
		select {
		case <-due:
			l.free = start
			return true
		case <-changed:
		case <-closed:
			return false
		case <-l.life.Done():
			return false
		}
	}
}

func (c *connection) fetching() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, request := range c.asked {
		if request.key == kmsg.Fetch {
			return true
		}
	}
	return false
}
