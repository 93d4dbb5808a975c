package runner

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"highwater/harness/internal/observer"
	"highwater/harness/internal/relay"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// delay is something that took too long, with no fault to explain it.
type delay struct {
	trace.Interval
	// what is a clause that "for 2 s" can follow.
	what string
}

// pulse follows something that a node should do regularly, from when no fault is in its way.
type pulse struct {
	// last is when it was last done, and allowed how long the next may take.
	last    trace.Time
	allowed time.Duration
}

func (p pulse) overdue(now trace.Time) bool { return now-p.last > p.allowed }

// heartbeatPulse is a broker's heartbeats to one controller.
type heartbeatPulse struct {
	pulse
	controller NodeID
	sent       time.Time
}

// fetchPulse is an in-sync follower's progress in one leader epoch. Since is when no fault was first in its way.
type fetchPulse struct {
	pulse
	epoch  int32
	offset int64
	since  trace.Time
}

type replicaID struct {
	partition scenario.Partition
	node      NodeID
}

// silences finds the nodes that fall silent at the relay although no fault touches them. It reads no clock.
type silences struct {
	heartbeats map[NodeID]heartbeatPulse
	fetches    map[replicaID]fetchPulse
}

// slack is how far beyond its interval something must be to count as missing. It stays well within the timer that would notice.
func slack(interval, timer time.Duration) time.Duration { return min(stallGap, (timer-interval)/2) }

// checkHeartbeats returns the silences that have ended, and with ongoing also those that have not.
func (s *silences) checkHeartbeats(now trace.Time, view observer.View, latest func(NodeID) relay.Heartbeat, ongoing bool) (found []delay) {
	before, active, timers := s.heartbeats, view.Nodes[view.Controller], view.Timers()
	s.heartbeats = map[NodeID]heartbeatPulse{}
	listening := view.Elected && active != nil && active.Awake() && active.Signal != scenario.Stop && slices.Contains(view.Quorum(), active.ID)
	for _, node := range view.SortedNodes() {
		p, watched := before[node.ID]
		sent := latest(node.ID).Sent
		due := listening && node.Serving() && sound(view, node.ID, view.Controller, scenario.ControllerTraffic)
		fresh := !watched || p.controller != view.Controller
		if watched && p.overdue(now) && (ongoing || !due || fresh || !sent.Equal(p.sent)) {
			found = append(found, delay{trace.Interval{From: p.last, To: now}, fmt.Sprintf("broker %d got no heartbeat through", node.ID)})
		}
		interval := scenario.TimersOf(node.Static).Heartbeat
		allowed := interval + max(slack(interval, timers.Session), 2*machineTick)
		switch {
		case !due:
			continue
		case fresh:
			// It may have to find the controller first, and backs off for up to half a session between attempts.
			p = heartbeatPulse{pulse{now, allowed + timers.Session/2}, view.Controller, sent}
		case !sent.Equal(p.sent):
			p.pulse, p.sent = pulse{now, allowed}, sent
		}
		s.heartbeats[node.ID] = p
	}
	return found
}

// checkFetches returns a delay for each follower that has stood still behind another, or has fallen out of an ISR.
// The relay shows a fetch only by its offset, so a follower with nothing to copy is never silent. Nor can it be evicted.
func (s *silences) checkFetches(now trace.Time, view observer.View, offset func(p scenario.Partition, follower NodeID) int64, ongoing bool) []delay {
	before, timers := s.fetches, view.Timers()
	s.fetches = map[replicaID]fetchPulse{}
	allowed := timers.FetchWait + max(slack(timers.FetchWait, timers.Lag), fetchTick)
	longest := map[NodeID]delay{}
	note := func(id NodeID, from trace.Time, what string) {
		if d, noted := longest[id]; !noted || from < d.From {
			longest[id] = delay{trace.Interval{From: from, To: now}, fmt.Sprintf(what, id)}
		}
	}
	for partition, state := range view.Partitions {
		leader := view.Nodes[state.Leader]
		if leader == nil || !leader.Serving() {
			continue
		}
		var furthest int64
		for _, id := range state.ISR {
			furthest = max(furthest, offset(partition, id))
		}
		for _, id := range state.Replicas {
			if node := view.Nodes[id]; id == leader.ID || node == nil || !node.Serving() || node.Fenced() || !sound(view, id, leader.ID, scenario.ReplicationTraffic) {
				continue
			}
			p, watched := before[replicaID{partition, id}]
			at := offset(partition, id)
			if !slices.Contains(state.ISR, id) {
				if watched && now-p.since >= timers.Lag {
					note(id, now-timers.Lag, "broker %d did not catch up with its leader")
				}
				continue
			}
			if watched && p.overdue(now) && (ongoing || at != p.offset) {
				note(id, p.last, "broker %d fetched nothing that it lacked")
			}
			switch {
			case !watched || p.epoch != state.Epoch:
				p = fetchPulse{pulse{now, allowed + timers.Lag/2}, state.Epoch, at, now}
			case at != p.offset:
				p.pulse, p.offset = pulse{now, allowed}, at
			case at >= furthest:
				p.last = now
			}
			s.fetches[replicaID{partition, id}] = p
		}
	}
	var found []delay
	for _, id := range slices.Sorted(maps.Keys(longest)) {
		found = append(found, longest[id])
	}
	return found
}

func sound(view observer.View, from, to NodeID, traffic scenario.Traffic) bool {
	fault := view.Faults.On(from, to, traffic)
	return !fault.Cut() && !fault.Sluggish() && !view.Stalls(from, to, traffic)
}
