package kafka

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"highwater/model/scenario"
)

// KeepsUp reports whether the replica fetches from the elected leader over a link that is not slow.
func (s *State) KeepsUp(p *Partition, r *Replica) bool {
	leader := s.source(p, r)
	return leader != nil && leader.Node == p.Placement.Leader && !s.slow(p, leader, r)
}

// Trails reports whether the replica fetches over a slow or throttled link, so that its log may grow at any moment.
func (s *State) Trails(p *Partition, r *Replica) bool {
	leader := s.source(p, r)
	return leader != nil && s.slow(p, leader, r)
}

func (s *State) slow(p *Partition, leader, r *Replica) bool {
	return s.throttleRate(p, leader, r) > 0 ||
		s.Node(r.Node).Rules.Has(SlowFetch) && s.Faults.On(r.Node, leader.Node, scenario.ReplicationTraffic).Sluggish()
}

// trails reports whether a follower's fetches are slow moves of their own. Under load a slow follower never quite arrives,
// so there its fetches count as done, and only its joining and leaving are left open.
func (s *State) trails(p *Partition, leader, r *Replica) bool {
	return s.slow(p, leader, r) && !s.flowing(p)
}

// throttleRate returns the bytes a second to which a follower is held, or 0.
func (s *State) throttleRate(p *Partition, leader, r *Replica) int64 {
	topic := s.Topic(p.ID.Topic).Settings
	if !topic.leaderList && !topic.followerList || slices.Contains(leader.view.ISR, r.Node) || !s.Node(r.Node).Rules.Has(Throttle) {
		return 0
	}
	var rate int64
	if topic.leaderList {
		rate = cmp.Or(s.Node(leader.Node).Dynamic.leaderRate, s.Defaults.leaderRate)
	}
	if own := cmp.Or(s.Node(r.Node).Dynamic.followerRate, s.Defaults.followerRate); topic.followerList && own > 0 && (rate == 0 || own < rate) {
		rate = own
	}
	return rate
}

// trail keeps the clock of a follower that has something to copy, or of which the leader has yet to hear.
func (s *State) trail(p *Partition, leader, r *Replica) {
	if !r.trailing.set {
		r.lacked = 0
		for _, batch := range leader.Log[shared(r.Log, leader.Log):] {
			r.lacked += batch.Bytes
		}
	}
	r.trailing.keep(!caughtUp(leader, r), s.Now)
	switch {
	case !r.trailing.set:
	case s.throttleRate(p, leader, r) > 0:
		s.note(Throttle, p, "Broker %d is outside the ISR, so it copies at the throttled rate.", r.Node)
	case s.slow(p, leader, r):
		s.note(SlowFetch, p, "Broker %d's fetches are slow, and the leader must wait to hear what it has.", r.Node)
	}
}

// catchUp returns when a follower on a slow link may copy a batch, and when its leader may hear of it.
func (s *State) catchUp(p *Partition, leader, r *Replica) (copying, hearing Window) {
	link := s.Faults.On(r.Node, leader.Node, scenario.ReplicationTraffic)
	longest := 4*link.RoundTrip() + time.Second
	if rate := link.Responses.Bandwidth; rate > 0 {
		longest += 2 * time.Duration(float64(r.lacked)/float64(rate)*float64(time.Second))
	}
	copying = r.trailing.After(link.Responses.Latency, longest)
	// Its first fetch needs no response before it.
	if hearing = r.trailing.After(link.Requests.Latency, longest); r.lacked > 0 && leader.follower(r.Node).leo >= 0 {
		hearing.Min += link.Responses.Latency
	}
	if rate := s.throttleRate(p, leader, r); rate > 0 {
		copying.Max, hearing.Max = unbounded, unbounded
		if s.exceedsQuota(p, leader, r, rate) {
			if len(r.Log) == len(leader.Log)-1 {
				copying.Min += quotaPause
			} else if r.LEO() == leader.LEO() {
				hearing.Min += quotaPause
			}
		}
	}
	return copying, hearing
}

// A quota is checked between fetches, against the average of eleven samples of a second each (Rate.measure).
// A fetch that breaks it stops the next until its sample is dropped.
const (
	fetchBytes  = 1 << 20
	quotaWindow = 12 // seconds, at most
	quotaPause  = 10 * time.Second
)

// exceedsQuota reports whether a throttled follower must break its quota before its last fetch.
func (s *State) exceedsQuota(p *Partition, leader, r *Replica, rate int64) bool {
	// What it lacked is an estimate, so a second fetch is allowed for.
	lastFetch := int64(2 * fetchBytes)
	if n := len(leader.Log); n > 0 && leader.Log[n-1].Step != 0 {
		lastFetch = max(lastFetch, leader.Log[n-1].Bytes)
	}
	// A follower does not throttle itself beyond the high watermark.
	if r.lacked <= quotaWindow*rate+lastFetch || leader.HW.Min < leader.LEO() {
		return false
	}
	topic := s.Topic(p.ID.Topic)
	for _, id := range []NodeID{leader.Node, r.Node} {
		for _, name := range []string{"replica.fetch.max.bytes", "replication.quota.window.num", "replication.quota.window.size.seconds"} {
			if _, changed := s.Node(id).Static.Raw[name]; changed {
				return false
			}
		}
	}
	for side, id := range map[string]NodeID{"leader": leader.Node, "follower": r.Node} {
		list := strings.Split(strings.ReplaceAll(topic.Settings.Raw[side+".replication.throttled.replicas"], " ", ""), ",")
		if list[0] != "" && list[0] != "*" && !slices.Contains(list, fmt.Sprintf("%d:%d", p.ID.Index, id)) {
			return false
		}
	}
	return true
}
