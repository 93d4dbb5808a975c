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
	relay *Relay
	link  trace.Link
	life  context.Context
	end   context.CancelFunc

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

func (r *Relay) serve(caller net.Conn, node NodeID, traffic scenario.Traffic, upstream string) {
	c := &connection{relay: r, asked: map[int32]asked{}}
	c.life, c.end = context.WithCancel(r.life)
	defer c.end()
	context.AfterFunc(c.life, func() { caller.Close() })
	resetOnClose(caller, traffic == scenario.ClientTraffic)

	requests := c.read(caller, nil)
	first, ok := <-requests.frames
	if !ok {
		return
	}
	c.link = trace.Link{From: sourceOf(first.bytes, traffic), To: node, Traffic: traffic}
	// A cut is silence on a new connection too, so the node is not dialled until something may reach it.
	outward := lane{connection: c, flow: requests, side: func(f trace.LinkFault) trace.Impairment { return f.Requests }}
	if !outward.admit(first) {
		return
	}
	server, err := (&net.Dialer{}).DialContext(c.life, "tcp", upstream)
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

	inward := lane{connection: c, flow: c.read(server, c.answered), side: func(f trace.LinkFault) trace.Impairment { return f.Responses }}
	r.work.Go(func() {
		defer c.end()
		answered := sync.OnceFunc(func() { resetOnClose(caller, false) })
		for f := range inward.flow.frames {
			answered()
			if !inward.admit(f) || write(caller, f) != nil {
				return
			}
		}
	})
	for f := first; ; {
		c.asking(f.bytes)
		if write(server, f) != nil {
			return
		}
		if f, ok = <-requests.frames; !ok || !outward.admit(f) {
			return
		}
	}
}

// resetOnClose is for a client's connection until its broker has answered. The relay cannot refuse on a dead broker's behalf,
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
// If inspect refuses a frame, the side counts as having hung up before it.
func (c *connection) read(socket io.Reader, inspect func([]byte) bool) flow {
	f := flow{frames: make(chan frame, heldFrames), closed: make(chan struct{})}
	c.relay.work.Go(func() {
		defer close(f.frames)
		defer close(f.closed)
		in := bufio.NewReaderSize(socket, 32<<10)
		for {
			bytes, err := wire.ReadFrame(in)
			if err != nil || inspect != nil && !inspect(bytes) {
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
