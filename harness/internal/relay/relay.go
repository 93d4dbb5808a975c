// Package relay carries every connection of a cluster. It gives nodes addresses that
// outlast restarts, applies faults per link and direction, notes what heartbeats and replica
// fetches say as they pass, and hands the frames of apps and outside clients to the wiretap.
package relay

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"highwater/harness/internal/wiretap"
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
	tap  *wiretap.Tap

	disturbed atomic.Bool
	holder    atomic.Pointer[Holder]

	portsMu sync.Mutex
	ports   []*listening

	mu     sync.Mutex
	faults trace.LinkFaults
	// faultsChanged is closed and replaced whenever faults is.
	faultsChanged chan struct{}
	connections   map[*connection]struct{}
	heartbeats    map[NodeID]Heartbeat
	fetches       map[fetchKey]Fetch
	// apps has the name of the app in each slot.
	apps      map[int]string
	guests    map[*guest]struct{}
	dismissed bool
	traps     []*Trap
	held      []*Held
	stalls    []stall
	// sprung is the trap that has caught a frame of a scripted producer since Sprung was last called.
	sprung *Trap
}

// New returns a relay that will listen on one IP address.
func New(bind string, tap *wiretap.Tap) *Relay {
	r := &Relay{
		bind: bind, tap: tap, faultsChanged: make(chan struct{}), connections: map[*connection]struct{}{},
		heartbeats: map[NodeID]Heartbeat{}, fetches: map[fetchKey]Fetch{}, apps: map[int]string{}, guests: map[*guest]struct{}{},
	}
	r.life, r.end = context.WithCancel(context.Background())
	return r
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
