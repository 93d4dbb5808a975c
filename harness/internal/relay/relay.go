// Package relay carries every connection of a cluster. It gives nodes addresses that
// outlast restarts, applies faults per link and direction, and notes what
// heartbeats and replica fetches say as they pass.
package relay

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// NodeID is a broker's or a controller's node.id.
type NodeID = scenario.NodeID

// Relay is safe for concurrent use.
type Relay struct {
	bind string
	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup
	// outsideWrites counts the produce requests of other clients than Highwater's that were passed on.
	outsideWrites atomic.Int64

	mu     sync.Mutex
	faults trace.LinkFaults
	// faultsChanged is closed and replaced whenever faults is.
	faultsChanged chan struct{}
	connections   map[*connection]struct{}
	heartbeats    map[NodeID]Heartbeat
	fetches       map[fetchKey]Fetch
}

// New returns a relay that will listen on one IP address.
func New(bind string) *Relay {
	r := &Relay{
		bind: bind, faultsChanged: make(chan struct{}), connections: map[*connection]struct{}{},
		heartbeats: map[NodeID]Heartbeat{}, fetches: map[fetchKey]Fetch{},
	}
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

// Listen opens a port that leads to one listener of a node.
func (r *Relay) Listen(node NodeID, traffic scenario.Traffic, upstream string) (port int, err error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(r.bind, "0"))
	if err != nil {
		return 0, fmt.Errorf("the relay cannot listen on %s: %w", r.bind, err)
	}
	context.AfterFunc(r.life, func() { listener.Close() })
	r.work.Go(func() {
		for r.life.Err() == nil {
			socket, err := listener.Accept()
			if err != nil {
				// Out of descriptors, for one: the caller stays in the backlog meanwhile.
				time.Sleep(5 * time.Millisecond)
				continue
			}
			r.work.Go(func() { r.serve(socket, node, traffic, upstream) })
		}
	})
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// Close ends every listener and connection.
func (r *Relay) Close() {
	r.end()
	r.work.Wait()
}

// SetFaults replaces the faults in force. It also applies to frames that are being held.
func (r *Relay) SetFaults(faults trace.LinkFaults) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults = faults
	close(r.faultsChanged)
	r.faultsChanged = make(chan struct{})
}

func (r *Relay) fault(link trace.Link) (trace.LinkFault, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if link.From != stranger {
		return r.faults.On(link.From, link.To, link.Traffic), r.faultsChanged
	}
	all := trace.LinkFault{Link: link}
	for _, f := range r.faults {
		if f.To == link.To && f.Traffic == link.Traffic {
			all.Requests, all.Responses = worst(all.Requests, f.Requests), worst(all.Responses, f.Responses)
		}
	}
	return all, r.faultsChanged
}

func worst(a, b trace.Impairment) trace.Impairment {
	return trace.Impairment{
		Cut: a.Cut || b.Cut, Latency: max(a.Latency, b.Latency), Jitter: max(a.Jitter, b.Jitter),
		// A bandwidth of 0 is no limit.
		Bandwidth: min(cmp.Or(a.Bandwidth, b.Bandwidth), cmp.Or(b.Bandwidth, a.Bandwidth)),
	}
}

// Parked reports whether a fetch is still waiting at its server on a link that matches. Such a fetch
// would carry the next write through a cut of requests, or into the socket of a paused follower.
func (r *Relay) Parked(matches func(trace.Link) bool) bool {
	r.mu.Lock()
	var links []trace.Link
	for c := range r.connections {
		if c.fetching() {
			links = append(links, c.link)
		}
	}
	r.mu.Unlock()
	for _, link := range links {
		if matches(link) {
			return true
		}
	}
	return false
}
