// Package wiretap decodes the frames of apps and outside clients into their history. The relay hands them over
// and goes on, and one goroutine decodes them in the order in which they passed.
package wiretap

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"highwater/harness/internal/workload"
	"highwater/model/trace"
)

// The relay waits for the decoder only when this many frames, or bytes, are queued.
const (
	queuedFrames = 1 << 14
	queuedBytes  = 1 << 28
)

// Tap is safe for concurrent use.
type Tap struct {
	began   time.Time
	history *workload.Clients
	queue   chan job
	room    *semaphore.Weighted
	life    context.Context
	end     context.CancelFunc
	done    chan struct{}
}

type job struct {
	bytes int64
	do    func()
}

// New returns a tap whose clock counts from began. The caller must Close it.
func New(began time.Time) *Tap {
	t := &Tap{
		began: began, history: workload.NewClients(began),
		queue: make(chan job, queuedFrames), room: semaphore.NewWeighted(queuedBytes), done: make(chan struct{}),
	}
	t.life, t.end = context.WithCancel(context.Background())
	go func() {
		defer close(t.done)
		for {
			select {
			case j := <-t.queue:
				j.do()
				t.room.Release(j.bytes)
			case <-t.life.Done():
				return
			}
		}
	}()
	return t
}

// Close drops what is still queued.
func (t *Tap) Close() {
	t.end()
	<-t.done
}

func (t *Tap) now() trace.Time { return time.Since(t.began) }

func (t *Tap) enqueue(bytes int, do func()) {
	j := job{min(int64(bytes), queuedBytes), do}
	if t.room.Acquire(t.life, j.bytes) != nil {
		return
	}
	select {
	case t.queue <- j:
	case <-t.life.Done():
	}
}

// Then calls do once the frames that have been handed over so far are no longer needed.
func (t *Tap) Then(do func()) { t.enqueue(0, do) }

// ask reads the history once it has all that has passed so far.
func ask[T any](t *Tap, read func() T) T {
	answer := make(chan T, 1)
	t.enqueue(0, func() { answer <- read() })
	select {
	case value := <-answer:
		return value
	case <-t.done:
		return read()
	}
}

// Snapshot returns the history so far.
func (t *Tap) Snapshot() *workload.Clients { return ask(t, t.history.Snapshot) }

// Activity returns what a caller has done so far.
func (t *Tap) Activity(caller workload.Caller) workload.Activity {
	return ask(t, func() workload.Activity { return t.history.Activity(caller) })
}

// Introduce gives a caller figures, even if it never connects.
func (t *Tap) Introduce(caller workload.Caller) {
	at := t.now()
	t.enqueue(0, func() { t.history.Introduce(caller, at) })
}

// Exited notes that an app's process has ended, and that its connections have been read to their end.
func (t *Tap) Exited(caller workload.Caller) {
	at := t.now()
	t.enqueue(0, func() { t.history.Exited(caller, at) })
}

// Names returns the transactional ids and the groups that have been used so far.
func (t *Tap) Names() (ids, groups []string) {
	names := ask(t, func() [2][]string {
		ids, groups := t.history.Names()
		return [2][]string{ids, groups}
	})
	return names[0], names[1]
}
