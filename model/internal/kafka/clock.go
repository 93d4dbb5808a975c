package kafka

import (
	"slices"
	"time"
)

// Window is a moment that is known only to lie between Min and Max.
type Window struct{ Min, Max time.Duration }

// At returns the window that holds only t.
func At(t time.Duration) Window { return Window{t, t} }

// After returns the moment that comes between least and most later.
func (w Window) After(least, most time.Duration) Window { return Window{w.Min + least, w.Max + most} }

func later(a, b Window) Window { return Window{max(a.Min, b.Min), max(a.Max, b.Max)} }

// stamp is a moment at which something began, if it has.
type stamp struct {
	Window
	set bool
}

// keep starts the stamp when a condition begins to hold, and clears it when it ends.
func (s *stamp) keep(holds bool, now Window) {
	switch {
	case !holds:
		*s = stamp{}
	case !s.set:
		*s = stamp{now, true}
	}
}

// Bounds on what takes a time that no setting of Kafka's decides. They order moves in a prediction.
const (
	reactionTime = 50 * time.Millisecond
	quickestBoot = 300 * time.Millisecond
	slowestBoot  = time.Minute
	slowestExit  = 10 * time.Second
	failoverTime = 4 * time.Second
	unbounded    = 24 * time.Hour
)

// controllerTimeout is controller.socket.timeout.ms, after which a broker looks for another controller.
const controllerTimeout = 30 * time.Second

// shutdownTimeout is how long BrokerServer.shutdown waits for the controller.
const shutdownTimeout = 5 * time.Minute

// stamps calls visit for every moment that the state holds, the present aside.
func (s *State) stamps(visit func(*stamp)) {
	visit(&s.alone)
	for i := range s.Nodes {
		visit(&s.Nodes[i].silent)
		visit(&s.Nodes[i].started)
		visit(&s.Nodes[i].back)
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		visit(&p.write.deadline)
		for j := range p.Replicas {
			r := &p.Replicas[j]
			visit(&r.trailing)
			for k := range r.followers {
				visit(&r.followers[k].silent)
				visit(&r.followers[k].behind)
			}
		}
	}
}

// Rebase makes the present the zero of the clock, so that states which differ only in their past compare equal.
func (s *State) Rebase() {
	var horizon time.Duration
	for i := range s.Nodes {
		horizon = max(horizon, 2*s.Nodes[i].Timers.Lag, 2*s.Nodes[i].Timers.Session)
	}
	s.stamps(func(t *stamp) {
		if t.set {
			t.Window = Window{max(t.Min-s.Now.Max, -horizon), min(max(t.Max-s.Now.Min, -horizon), 0)}
		}
	})
	s.deadlines = slices.Clone(s.deadlines)
	for i, d := range s.deadlines {
		s.deadlines[i].Window = Window{max(d.Min-s.Now.Max, -horizon), max(d.Max-s.Now.Min, -horizon)}
	}
	s.Now = Window{}
}
