package kafka

import (
	"cmp"
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Blur forgets how long ago things began, but for whether a follower has been silent for the whole lag limit.
// The state, which must be rebased, then allows all that it did, and also what it would after a wait of any length.
func (s *State) Blur() {
	longAgo := -unbounded
	blur := func(t *stamp, latest time.Duration) {
		if t.set {
			t.Window = Window{longAgo, latest}
		}
	}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		blur(&n.back, 0)
		blur(&n.silent, 0)
		blur(&n.started, 0)
	}
	for i := range s.Partitions {
		for j := range s.Partitions[i].Replicas {
			r := &s.Partitions[i].Replicas[j]
			lag := s.Node(r.Node).Timers.Lag
			for k := range r.followers {
				f := &r.followers[k]
				if blur(&f.behind, 0); f.silent.Max <= -lag {
					blur(&f.silent, -lag)
				} else {
					blur(&f.silent, 0)
				}
			}
		}
	}
}

// Rename gives the brokers each other's ids. No rule looks at the value of an id, so the state behaves as before.
// The function must leave every other id, scenario.NoLeader too, as it is.
func (s *State) Rename(name func(NodeID) NodeID) {
	all := func(ids []NodeID) []NodeID {
		ids = slices.Clone(ids)
		for i, id := range ids {
			ids[i] = name(id)
		}
		return ids
	}
	placement := func(old *Placement) *Placement {
		p := *old
		p.Leader, p.LastKnown, p.Replicas = name(p.Leader), name(p.LastKnown), all(p.Replicas)
		p.ISR, p.ELR, p.Adding, p.Removing = sorted(all(p.ISR)), sorted(all(p.ELR)), sorted(all(p.Adding)), sorted(all(p.Removing))
		p.formerELR = sorted(all(p.formerELR))
		return &p
	}
	for i := range s.Nodes {
		s.Nodes[i].ID = name(s.Nodes[i].ID)
	}
	slices.SortFunc(s.Nodes, func(a, b Node) int { return cmp.Compare(a.ID, b.ID) })
	s.quorum, s.leader, s.rival = sorted(all(s.quorum)), name(s.leader), name(s.rival)
	if s.dynamic != nil {
		s.dynamic = sorted(all(s.dynamic))
	}
	faults := slices.Clone(s.Faults)
	for i := range faults {
		faults[i].Link = trace.Link{From: name(faults[i].From), To: name(faults[i].To), Traffic: faults[i].Traffic}
	}
	s.Faults = faults.Change(nil, nil)
	for i := range s.Partitions {
		p := &s.Partitions[i]
		current := p.Placement
		p.Placement = placement(current)
		p.write.via, p.mayLeave, p.mayJoin = name(p.write.via), sorted(all(p.mayLeave)), sorted(all(p.mayJoin))
		p.unassigned = sorted(all(p.unassigned))
		for j := range p.Replicas {
			r := &p.Replicas[j]
			if r.Node = name(r.Node); r.view == current {
				r.view = p.Placement
			} else if r.view != nil {
				r.view = placement(r.view)
			}
			for k := range r.followers {
				r.followers[k].node = name(r.followers[k].node)
			}
			slices.SortFunc(r.followers, func(a, b follower) int { return cmp.Compare(a.node, b.node) })
		}
		slices.SortFunc(p.Replicas, func(a, b Replica) int { return cmp.Compare(a.Node, b.Node) })
	}
}

// Steps is a set of step numbers below 64.
type Steps uint64

// Has reports whether the step is in the set.
func (s Steps) Has(step int) bool { return s&(1<<step) != 0 }

// With returns the set with the step added.
func (s Steps) With(step int) Steps { return s | 1<<step }

// Condense renumbers a partition's epochs, offsets and batches, so that partitions which differ only in how much
// has happened get equal keys. What is left is fit only for AppendKey.
//
// The rules ask only whether epochs are equal, and only compare offsets within one log. So batches that no log end,
// fork or remembered offset separates share every fate, and become one. Condense returns which of the new batches hold
// one of the marked steps; step 0 stands for marked steps that are nowhere. No write may be pending, and no link slow.
func (p *Partition) Condense(marked Steps) Steps {
	p.condenseViews()
	var borders Steps
	for i := range p.Replicas {
		r := &p.Replicas[i]
		border := func(batches int) {
			if batches > 0 {
				borders = borders.With(r.Log[batches-1].Step)
			}
		}
		for j := range p.Replicas {
			border(shared(r.Log, p.Replicas[j].Log))
		}
		border(r.synced)
		r.offsets(func(offset *int64) { border(r.batchesBelow(*offset)) })
	}

	var names [64]int
	var named int
	var held, holding Steps
	for i := range p.Replicas {
		r := &p.Replicas[i]
		r.offsets(func(offset *int64) {
			if *offset > 0 {
				below := r.Log[:r.batchesBelow(*offset)]
				*offset = max(*offset-r.LEO(), 0)
				for _, batch := range below {
					if borders.Has(batch.Step) {
						*offset++
					}
				}
			}
		})
		log, holds, synced := make([]Batch, 0, len(r.Log)), false, r.synced
		for j, batch := range r.Log {
			held, holds = held.With(batch.Step), holds || marked.Has(batch.Step)
			if !borders.Has(batch.Step) {
				continue
			}
			if names[batch.Step] == 0 {
				named++
				names[batch.Step] = named
			}
			if holds {
				holding = holding.With(names[batch.Step])
			}
			log, holds = extended(log, Batch{End: int64(len(log) + 1), Step: names[batch.Step]}), false
			if j < synced {
				r.synced = len(log)
			}
		}
		if r.Log = log; r.unread != nil {
			if named++; marked.Has(r.unread.batch.Step) {
				holding = holding.With(named)
			}
		}
	}
	if marked&^held != 0 {
		holding = holding.With(0)
	}
	return holding
}

// condenseViews also drops what a broker knows but never asks: of a stale view a follower uses the leader and
// the epoch, and a leader the replicas and the ISR too. Over a sound link a fetch is always past the epoch's start.
func (p *Partition) condenseViews() {
	epochs := append(make([]int32, 0, 8), p.Placement.Epoch)
	current := *p.Placement
	current.Epoch = 0
	for i := range p.Replicas {
		r := &p.Replicas[i]
		switch r.epochStart = 0; r.view {
		case nil:
		case p.Placement:
			r.view = &current
		default:
			if !slices.Contains(epochs, r.view.Epoch) {
				epochs = append(epochs, r.view.Epoch)
			}
			stale := &Placement{PartitionState: trace.PartitionState{Leader: r.view.Leader, Epoch: int32(slices.Index(epochs, r.view.Epoch))}}
			if r.Leads() {
				stale.Replicas, stale.ISR = r.view.Replicas, r.view.ISR
			}
			r.view = stale
		}
	}
	p.Placement = &current
}

// DropHighWatermarks is for a key that need not tell what is readable. Without a slow link nothing else depends
// on them: a new write waits for an offset above them all, and a follower that fetches has the whole log.
func (p *Partition) DropHighWatermarks() {
	for i := range p.Replicas {
		r := &p.Replicas[i]
		r.HW, r.Start, r.emptyEpoch, r.missedHW = scenario.Range{}, scenario.Range{}, false, false
	}
}

// DropSyncs is for a key that need not tell what a power cut would leave.
func (p *Partition) DropSyncs() {
	p.syncsAtWill = false
	for i := range p.Replicas {
		p.Replicas[i].synced = 0
	}
}

// offsets calls visit for every offset in its own log that the replica acts on.
func (r *Replica) offsets(visit func(*int64)) {
	visit(&r.HW.Min)
	visit(&r.HW.Max)
	visit(&r.Start.Max)
	for i := range r.followers {
		visit(&r.followers[i].leo)
	}
}

// AppendUnread appends what AppendKey leaves to the order of the steps: how a write that waits at a paused broker will be taken.
func (p *Partition) AppendUnread(key []byte) []byte {
	k := keyWriter(key)
	for i := range p.Replicas {
		if r := &p.Replicas[i]; r.unread != nil {
			k.numbers(int64(r.unread.acks))
		}
	}
	return k
}
