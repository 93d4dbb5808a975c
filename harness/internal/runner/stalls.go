package runner

import (
	"sync"
	"time"

	"highwater/model/trace"
)

// A goroutine that sleeps for stallTick and wakes stallGap later proves that the machine, or the harness, stood still.
const (
	stallTick = 50 * time.Millisecond
	stallGap  = 750 * time.Millisecond
)

type stallWatch struct {
	// stop ends the watch and returns what it saw. It may be called again.
	stop func() []trace.Interval
}

func watchStalls(began time.Time) *stallWatch {
	quit, done := make(chan struct{}), make(chan []trace.Interval)
	go func() {
		var stalls []trace.Interval
		for last := time.Since(began); ; {
			select {
			case <-quit:
				done <- stalls
				return
			case <-time.After(stallTick):
			}
			now := time.Since(began)
			if now-last > stallGap {
				stalls = append(stalls, trace.Interval{From: last, To: now})
			}
			last = now
		}
	}()
	return &stallWatch{sync.OnceValue(func() []trace.Interval {
		close(quit)
		return <-done
	})}
}
