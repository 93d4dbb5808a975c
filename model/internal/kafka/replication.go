package kafka

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// replicate lets brokers apply metadata, followers fetch and loads write, until nothing changes.
func (s *State) replicate(p *Partition) {
	s.checkSettings(p)
	s.deliverViews(p, s.racing(p))
	s.fetchAll(p)
	if s.flow(p) {
		s.fetchAll(p)
	}
	s.completeWrite(p)
	s.watchFollowers(p)
}

// informed reports whether metadata reaches a broker.
func (s *State) informed(id NodeID) bool {
	n := s.Node(id)
	return n.Serving() && (n.connected || !n.Rules.Has(StaleView))
}

// outdated reports whether a follower and its leader share an epoch that has ended, of which one of them is about to hear.
func (s *State) outdated(p *Partition, leader, r *Replica) bool {
	return r.view.Epoch != p.Placement.Epoch && (s.informed(r.Node) || s.informed(leader.Node))
}

// racing returns the brokers for which it matters whether a fetch in an old epoch comes before the news of its end.
// After a resume or a heal both are on their way at once, on different threads.
func (s *State) racing(p *Partition) []NodeID {
	var ids []NodeID
	for i := range p.Replicas {
		r := &p.Replicas[i]
		if r.view == nil || r.view.Epoch == p.Placement.Epoch {
			continue
		}
		if leader := s.source(p, r); leader != nil && s.outdated(p, leader, r) && !s.trails(p, leader, r) && !caughtUp(leader, r) {
			ids = append(ids, r.Node, leader.Node)
		}
	}
	return ids
}

// caughtUp reports whether a follower has the leader's log, and the leader knows it.
func caughtUp(leader, r *Replica) bool {
	return shared(r.Log, leader.Log) == max(len(r.Log), len(leader.Log)) && leader.follower(r.Node).leo == r.LEO()
}

// deliverViews tells each broker that reaches the controller about the partition and its settings, in that order.
// Those that are late hear nothing yet.
func (s *State) deliverViews(p *Partition, late []NodeID) {
	for _, id := range p.Placement.Replicas {
		if p.Replica(id) == nil {
			p.Replicas = append(p.Replicas, Replica{Node: id})
			slices.SortFunc(p.Replicas, func(a, b Replica) int { return cmp.Compare(a.Node, b.Node) })
		}
	}
	hears := func(id NodeID) bool { return s.informed(id) && !slices.Contains(late, id) }
	p.Replicas = slices.DeleteFunc(p.Replicas, func(r Replica) bool {
		return !slices.Contains(p.Placement.Replicas, r.Node) && hears(r.Node)
	})
	topic := s.Topic(p.ID.Topic)
	for i := range p.Replicas {
		r := &p.Replicas[i]
		n := s.Node(r.Node)
		if !hears(r.Node) {
			if r.Leads() && n.Serving() && !n.connected && p.Placement.Leader != r.Node {
				s.note(StaleView, p, "Broker %d cannot reach the controller, and still acts as the leader.", r.Node)
			}
			continue
		}
		minISR := s.MinISR(topic, n)
		if r.view == nil {
			r.minISR = minISR
		}
		if r.view != p.Placement {
			s.applyView(p, r)
		}
		if r.minISR == minISR {
			continue
		}
		if r.minISR = minISR; r.Leads() && !n.Rules.Has(HWWaitsForEvent) {
			s.advanceHW(p, r)
		} else if r.Leads() && !s.frozen(r) && s.shortestInSyncLog(r) > r.HW.Max {
			s.note(HWWaitsForEvent, p, "The ISR is large enough again, but the high watermark stays until the next write.")
		}
	}
}

// applyView is Partition.makeLeader and makeFollower.
func (s *State) applyView(p *Partition, r *Replica) {
	old, led := r.view, r.Leads()
	r.view = p.Placement
	newEpoch := old == nil || old.Epoch != r.view.Epoch
	if newEpoch {
		r.trailing = stamp{}
	}
	if old == nil || old.Leader != r.view.Leader {
		r.missedHW = false
	}
	if !r.Leads() {
		r.followers = nil
		return
	}
	if newEpoch {
		r.epochStart, r.emptyEpoch = r.LEO(), true
	}
	var followers []follower
	for _, id := range sorted(without(r.view.Replicas, r.Node)) {
		f := follower{node: id, leo: -1}
		if known := r.follower(id); known != nil && led {
			if f = *known; newEpoch {
				f.silent = stamp{}
			}
		}
		followers = append(followers, f)
	}
	r.followers = followers
	s.advanceHW(p, r)
}

// source returns the leader that a replica fetches from now, or nil.
func (s *State) source(p *Partition, r *Replica) *Replica {
	if r.view == nil || r.Leads() {
		return nil
	}
	n, leader := s.Node(r.Node), p.Replica(r.view.Leader)
	if leader == nil || !leader.Leads() || leader.view.Epoch != r.view.Epoch || leader.follower(r.Node) == nil ||
		!n.Serving() || !s.Node(leader.Node).Serving() || !n.Rules.Has(FollowersFetch) ||
		s.Faults.On(r.Node, leader.Node, scenario.ReplicationTraffic).Cut() {
		return nil
	}
	if shared(r.Log, leader.Log) < len(r.Log) && !n.Rules.Has(Truncation) {
		return nil
	}
	return leader
}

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

// fleeting reports whether a follower's fetches from this leader may end before one has got through. They may if either
// broker is shutting down, if their epoch is over, or if a new leader's session is so nearly over that its fence may be the next record.
func (s *State) fleeting(p *Partition, leader, r *Replica) bool {
	leaving := func(n *Node) bool { return n.Process == verdict.Stopping && n.connected }
	return leaving(s.Node(leader.Node)) || leaving(s.Node(r.Node)) || s.outdated(p, leader, r) ||
		s.Node(leader.Node).lapsed && (leader.follower(r.Node).leo < 0 || r.trailing.set)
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

// fetchAll completes the fetches over sound links. Those that take time, or that may be cut short, are left to moves.
func (s *State) fetchAll(p *Partition) {
	for i := range p.Replicas {
		r := &p.Replicas[i]
		leader := s.source(p, r)
		if leader == nil {
			r.trailing = stamp{}
			continue
		}
		fleeting := s.fleeting(p, leader, r)
		if r.emptyEpoch && !fleeting {
			r.emptyEpoch, r.missedHW = false, true
		}
		if fleeting || s.trails(p, leader, r) {
			s.trail(p, leader, r)
			continue
		}
		r.trailing = stamp{}
		s.truncate(p, leader, r)
		if r.LEO() < leader.LEO() && !slices.Contains(leader.view.ISR, r.Node) {
			s.note(FollowersFetch, p, "Broker %d copies what it lacks from broker %d.", r.Node, leader.Node)
		}
		r.Log, r.missedHW = leader.Log, r.missedHW && r.LEO() == leader.LEO()
		s.hear(p, leader, r)
	}
	s.spreadHW(p, false)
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

// copy is one answer to a fetch: a truncation, or records. A slow link may stop after any batch; a sound one brings a whole fetch.
func (s *State) copy(p *Partition, leader, r *Replica) {
	if s.truncate(p, leader, r) {
		return
	}
	end := len(r.Log) + 1
	if !s.trails(p, leader, r) {
		for bytes := leader.Log[end-1].Bytes; end < len(leader.Log) && bytes+leader.Log[end].Bytes <= fetchBytes; end++ {
			bytes += leader.Log[end].Bytes
		}
	}
	r.Log, r.missedHW = leader.Log[:end], false
}

// spreadHW gives followers their leader's high watermark. One on a slow link may not have it until the cluster has settled.
func (s *State) spreadHW(p *Partition, settled bool) {
	for i := range p.Replicas {
		r := &p.Replicas[i]
		leader := s.source(p, r)
		if leader == nil {
			continue
		}
		told := scenario.Range{Min: min(leader.HW.Min, r.LEO()), Max: min(leader.HW.Max, r.LEO())}
		if !settled && (s.slow(p, leader, r) || s.fleeting(p, leader, r)) {
			told = scenario.Range{Min: min(told.Min, r.HW.Min), Max: max(told.Max, r.HW.Max)}
		} else if r.missedHW && r.HW.Min < told.Min && s.Node(r.Node).Rules.Has(TruncationDropsHW) {
			s.note(TruncationDropsHW, p, "Broker %d had to truncate and has nothing to copy, so it may keep its old high watermark.", r.Node)
			told.Min = r.HW.Min
		}
		r.HW = told
	}
}

// shared returns how many batches two logs have in common. Equal epoch and offset mean equal records.
func shared(a, b []Batch) int {
	n := min(len(a), len(b))
	for n > 0 && a[n-1] != b[n-1] {
		n--
	}
	return n
}

// truncate cuts a follower's log to what it shares with the leader, and reports whether there was anything to cut.
func (s *State) truncate(p *Partition, leader, r *Replica) bool {
	common, before := shared(r.Log, leader.Log), r.LEO()
	if common == len(r.Log) {
		return false
	}
	r.Log, r.missedHW = r.Log[:common], true
	r.HW = scenario.Range{Min: min(r.HW.Min, r.LEO()), Max: min(r.HW.Max, r.LEO())}
	if p.Inexact {
		s.note(Truncation, p, "Broker %d cuts off the records that the leader does not have.", r.Node)
	} else {
		s.note(Truncation, p, "Broker %d cuts its log from %d back to %d, where it parts from the leader's.", r.Node, before, r.LEO())
	}
	return true
}

// hear is the leader taking a follower's fetch offset.
func (s *State) hear(p *Partition, leader, r *Replica) {
	if f := leader.follower(r.Node); f.leo != r.LEO() {
		f.leo = r.LEO()
		s.advanceHW(p, leader)
	}
}

func (s *State) underMinISR(leader *Replica) bool {
	return len(leader.view.ISR) < s.Node(leader.Node).Rules.MinISR(leader.minISR, len(leader.view.Replicas))
}

func (s *State) frozen(leader *Replica) bool {
	return s.Node(leader.Node).Rules.Has(StrictHW) && s.underMinISR(leader)
}

func (s *State) shortestInSyncLog(leader *Replica) int64 {
	shortest := leader.LEO()
	for _, f := range leader.followers {
		if slices.Contains(leader.view.ISR, f.node) && s.Node(leader.Node).Rules.Has(ShortestLogHW) {
			shortest = min(shortest, f.leo)
		}
	}
	return shortest
}

// advanceHW raises the high watermark to the shortest log in the ISR.
// From 3.7 it stands still below min ISR (KAFKA-15583), which hides acks=1 records.
func (s *State) advanceHW(p *Partition, leader *Replica) {
	hw := s.shortestInSyncLog(leader)
	if hw <= leader.HW.Min {
		return
	}
	if s.frozen(leader) {
		if hw > leader.HW.Max {
			s.note(StrictHW, p, "The ISR is below min ISR, so the high watermark stands still and new records stay hidden.")
		} else {
			s.note(HWCheckpoint, p, "Broker %d has the high watermark of its last checkpoint, and below min ISR it cannot rise.", leader.Node)
		}
		return
	}
	s.checkOutsiders(p, leader, hw)
	leader.HW = scenario.Range{Min: hw, Max: max(hw, leader.HW.Max)}
	if !p.Inexact {
		s.note(ShortestLogHW, p, "Every ISR member has the log up to %d, so that is the high watermark.", hw)
	}
}

// checkOutsiders gives up where an active replica outside the ISR was caught up so lately that Kafka may wait for it too.
func (s *State) checkOutsiders(p *Partition, leader *Replica, hw int64) {
	for _, f := range leader.followers {
		if f.silent.set && f.leo >= 0 && f.leo < hw && !slices.Contains(leader.view.ISR, f.node) &&
			s.active(f.node) && s.Node(f.node).Serving() && (p.Replica(f.node) == nil || s.source(p, p.Replica(f.node)) == nil) &&
			f.silent.Max+s.Node(leader.Node).Timers.Lag > s.Now.Min {
			s.giveUp("a high watermark held by a replica that has just left the ISR and cannot fetch is not modelled")
		}
	}
}

// watchFollowers keeps the clocks by which a leader evicts.
func (s *State) watchFollowers(p *Partition) {
	for i := range p.Replicas {
		leader := &p.Replicas[i]
		for j := range leader.followers {
			f := &leader.followers[j]
			r := p.Replica(f.node)
			outpaced := s.outpaced(p, leader, f.node) && slices.Contains(leader.view.ISR, f.node)
			f.silent.keep(r == nil || s.source(p, r) != leader || r.trailing.set && s.trails(p, leader, r) || outpaced, s.Now)
			behind := outpaced || f.leo != leader.LEO() || !s.Node(leader.Node).Rules.Has(IdleFollowerStays)
			f.behind.keep(f.silent.set && behind, s.Now)
			// A fetcher with no request in flight still sends one, which may count for the high watermark or the ISR.
			if link := s.Faults.On(f.node, leader.Node, scenario.ReplicationTraffic); f.leo < 0 && link.Responses.Cut && !link.Requests.Cut &&
				(slices.Contains(leader.view.ISR, f.node) || r != nil && r.LEO() >= leader.HW.Min && s.active(f.node)) {
				s.giveUp("whether a leader hears the first fetch of a follower whose responses alone are cut is not modelled")
			}
		}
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

// Settle marks the end of a step that waited for the cluster: nothing is on its way any more, unless it is held up.
func (s *State) Settle() {
	for i := range s.Nodes {
		s.Nodes[i].lapsed = false
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		s.spreadHW(p, true)
		if leader := s.Leader(p); leader != nil && s.Node(leader.Node).connected {
			p.mayLeave, p.mayJoin = nil, nil
		}
		for j := range p.Replicas {
			if r := &p.Replicas[j]; s.Node(r.Node).Serving() {
				r.unread = nil
			}
		}
		if leader := s.Leader(p); leader != nil && s.Explain {
			for _, f := range leader.followers {
				if f.silent.set && !f.behind.set && slices.Contains(p.Placement.ISR, f.node) && s.Node(f.node).Status == trace.Unfenced && s.quorum != nil {
					s.note(IdleFollowerStays, p, "Broker %d has stopped fetching, but it lacks nothing, so it stays in the ISR.", f.node)
				}
			}
		}
	}
}
