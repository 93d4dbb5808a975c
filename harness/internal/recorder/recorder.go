// Package recorder keeps a run's history. It concludes nothing: what the history means is for the judge to say.
//
// One goroutine does all the work, in the order in which it was handed over, so that no client waits for it.
package recorder

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// A caller waits for the recorder only when this many jobs, or bytes, are queued.
const (
	queuedJobs  = 1 << 14
	queuedBytes = 1 << 28
)

// Recorder is safe for concurrent use, but for Add.
type Recorder struct {
	// Began is when its clock starts.
	Began           time.Time
	links, requests atomic.Int32

	queue chan job
	room  *semaphore.Weighted
	life  context.Context
	end   context.CancelFunc
	done  chan struct{}

	// The rest belongs to its goroutine.
	history history.History
	// left is what the history may still take, and used is set once it has more than the connections of outside clients.
	left allowance
	used bool
	// transactionalIDs and groups are those that have been written with, and committed to.
	transactionalIDs, groups map[string]bool
	// leaders has the batches of each partition's latest digest.
	leaders map[scenario.Partition][]history.Batch
}

type job struct {
	bytes int64
	do    func()
}

type allowance struct{ entries, hashes int }

// take reports whether there was room. Once there was none, there never is again.
func (a *allowance) take(entries, hashes int) bool {
	a.entries, a.hashes = a.entries-entries, a.hashes-hashes
	return a.entries >= 0 && a.hashes >= 0
}

// New returns a recorder with an empty history. The caller must Close it.
func New(began time.Time) *Recorder {
	r := &Recorder{
		Began: began, queue: make(chan job, queuedJobs), room: semaphore.NewWeighted(queuedBytes), done: make(chan struct{}),
		left:             allowance{history.MaxEntries, history.MaxHashes},
		transactionalIDs: map[string]bool{}, groups: map[string]bool{}, leaders: map[scenario.Partition][]history.Batch{},
	}
	r.life, r.end = context.WithCancel(context.Background())
	go func() {
		defer close(r.done)
		for {
			select {
			case j := <-r.queue:
				j.do()
				r.room.Release(j.bytes)
			case <-r.life.Done():
				return
			}
		}
	}()
	return r
}

// Close drops what is still queued.
func (r *Recorder) Close() {
	r.end()
	<-r.done
}

// Now is the run's clock.
func (r *Recorder) Now() trace.Time { return time.Since(r.Began) }

// Queue has the recorder's goroutine do something that holds on to so many bytes until then.
func (r *Recorder) Queue(bytes int, do func()) {
	j := job{min(int64(bytes), queuedBytes), do}
	if r.room.Acquire(r.life, j.bytes) != nil {
		return
	}
	select {
	case r.queue <- j:
	case <-r.life.Done():
	}
}

// Await is Queue for something whose result the caller needs.
func (r *Recorder) Await(do func()) {
	finished := make(chan struct{})
	r.Queue(0, func() { do(); close(finished) })
	select {
	case <-finished:
	case <-r.done:
		select {
		case <-finished:
		default:
			do()
		}
	}
}

// Open begins a connection, and returns its number.
func (r *Recorder) Open(caller history.Caller, broker scenario.NodeID) int32 {
	link := r.links.Add(1)
	r.Record(&history.Opened{Stamp: r.Stamp(link, 0), Caller: caller, Broker: broker})
	return link
}

// NewRequest returns a number that no request has.
func (r *Recorder) NewRequest() int32 { return r.requests.Add(1) }

// Stamp returns the stamp of something that happens now.
func (r *Recorder) Stamp(link, request int32) history.Stamp {
	return history.Stamp{At: r.Now(), Link: link, Request: request}
}

// Record queues an entry, which the caller must not change afterwards.
func (r *Recorder) Record(entry history.Entry) { r.Queue(0, func() { r.Add(entry) }) }

// Add appends an entry at once. It is for what has been queued.
func (r *Recorder) Add(entry history.Entry) {
	hashes := 0
	switch e := entry.(type) {
	case *history.Opened:
		r.used = r.used || e.Role != history.Outside
	case *history.Named:
	case *history.Sent:
		r.used, r.transactionalIDs[e.Transactional], hashes = true, true, e.Records.Len()
	case *history.Committing:
		r.used, r.transactionalIDs[e.Transactional], r.groups[e.Group] = true, true, true
	default:
		r.used = true
	}
	if r.left.take(1, hashes) {
		r.history.Entries = append(r.history.Entries, entry)
	}
}

// History returns all that has been recorded so far.
func (r *Recorder) History() (h history.History) {
	r.Await(func() {
		h = history.History{Entries: slices.Clip(r.history.Entries), Looks: slices.Clip(r.history.Looks)}
	})
	return h
}

// Used reports whether there has been a load or an app, or an outside client has done more than administer the cluster.
func (r *Recorder) Used() (used bool) {
	r.Await(func() { used = r.used })
	return used
}

// Names returns the transactional ids and the groups that the coordinators must be asked about.
func (r *Recorder) Names() (ids, groups []string) {
	r.Await(func() {
		delete(r.transactionalIDs, "")
		ids, groups = slices.Sorted(maps.Keys(r.transactionalIDs)), slices.Sorted(maps.Keys(r.groups))
	})
	return ids, groups
}
