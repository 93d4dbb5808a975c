package runner

import (
	"sync"
	"time"

	"highwater/harness/internal/launch"
	"highwater/harness/internal/observer"
	"highwater/harness/internal/relay"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Heartbeats and the CPU are sampled every machineTick, and fetches, of which there may be thousands, every fetchTick.
const (
	machineTick = 50 * time.Millisecond
	fetchTick   = 250 * time.Millisecond
)

// machine measures what may be held against the machine, for as long as a cluster runs. It is safe for concurrent use.
type machine struct {
	journal *observer.Journal
	relay   *relay.Relay
	// nodes returns the latest start of each.
	nodes func() []*launch.JVM
	// stop ends the watch and returns every stall. It may be called again.
	stop func() []trace.Interval

	mu       sync.Mutex
	evidence evidence
	silences silences
	// view is current until changed is closed.
	view    observer.View
	changed <-chan struct{}
	// sampled and fetched are when the CPU and the fetches were last sampled.
	sampled, fetched trace.Time
	cpu              cpuMeter
}

func watchMachine(journal *observer.Journal, relay *relay.Relay, nodes func() []*launch.JVM) *machine {
	m := &machine{journal: journal, relay: relay, nodes: nodes}
	m.view, m.changed = journal.View()
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			m.mu.Lock()
			m.sample(false)
			m.mu.Unlock()
			select {
			case <-quit:
				return
			case <-time.After(machineTick):
			}
		}
	}()
	m.stop = sync.OnceValue(func() []trace.Interval {
		close(quit)
		<-done
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.evidence.stalls
	})
	return m
}

// sample needs m.mu. With ongoing, it also reports the silences that have not ended.
func (m *machine) sample(ongoing bool) trace.Time {

	now := m.journal.Now()
	m.evidence.sample(now, m.cpu.withheld(readCPU(m.nodes()), now-m.sampled))
	m.sampled = now
	select {
	case <-m.changed:
		m.view, m.changed = m.journal.View()
	default:
	}
	delays := m.silences.checkHeartbeats(now, m.view, m.relay.Heartbeat, ongoing)
	if ongoing || now-m.fetched >= fetchTick {
		fetches := m.relay.Fetches()
		m.fetched = now
		delays = append(delays, m.silences.checkFetches(now, m.view, func(p scenario.Partition, follower NodeID) int64 {
			fetch, _ := fetches.Of(follower, m.view.Partitions[p].Leader, m.view.TopicIDs[p.Topic], p.Index)
			return fetch.Offset
		}, ongoing)...)
	}
	for _, d := range delays {
		m.evidence.delayed(d)
	}
	return now
}

// suspect takes note of something that has taken too long since some moment. What is a clause that "for 2 s" can follow.
func (m *machine) suspect(since trace.Time, what string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.evidence.delayed(delay{trace.Interval{From: since, To: m.sample(false)}, what})
}

// report adds a trouble that has lasted from some moment until now.
func (m *machine) report(kind trace.TroubleKind, since trace.Time, detail string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.journal.Now()
	m.evidence.troubles = append(m.evidence.troubles, trace.Trouble{Kind: kind, Interval: trace.Interval{From: since, To: now}, Detail: detail})
}

// take returns the troubles since the last call.
func (m *machine) take() []trace.Trouble {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sample(true)
	troubles := m.evidence.troubles
	m.evidence.troubles = nil
	return troubles
}
