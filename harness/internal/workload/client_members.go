package workload

import (
	"cmp"
	"maps"
	"slices"

	"highwater/model/trace"
)

// members is what the wire has shown of one group's assignment.
type members struct {
	// generation is the latest classic one in which a member has been given partitions, and owners says who got each.
	generation Generation
	owners     map[Place]string
	// joined has the generation of each member that is yet to be given its partitions.
	joined map[string]Generation
	// epoch is the highest that a member of KIP-848 has been told, and byID has those members.
	epoch int32
	byID  map[string]*participant
	// holders has, for each partition, those of them that have reported it as their own.
	holders map[Place][]*participant
	rounds  int64
}

// Generation is one round of the classic protocol. A group that starts over uses the same numbers again, but not the same leader.
type Generation struct {
	Number int32
	Leader string
}

// participant is a member of a group with KIP-848.
type participant struct {
	// told are the partitions of its latest assignment, and holds those that it last reported.
	told, holds map[Place]bool
	// contested are those that it has held ever since they were given to another.
	contested map[Place]trace.Time
}

// fault is a flaw that shows on the wire alone.
type fault struct {
	client, place int32
	kind          trace.RunKind
	trace.Interval
}

func (c *Clients) members(group string) *members {
	if c.groups[group] == nil {
		c.groups[group] = &members{joined: map[string]Generation{}, byID: map[string]*participant{}, holders: map[Place][]*participant{}}
	}
	return c.groups[group]
}

func (l Link) blame(kind trace.RunKind, place Place, from, to trace.Time) {
	c := l.history
	c.faults = append(c.faults, fault{c.links[l.number].client, c.place(place), kind, trace.Interval{From: from, To: to}})
}

// ended reports whether a classic generation has been followed by another. A committer that names none has -1.
func (m *members) ended(generation int32) bool {
	return 0 < generation && generation < m.generation.Number && m.epoch == 0
}

func (l Link) round(group string, m *members) {
	m.rounds++
	l.history.rebalances[group], l.client().activity.Group = m.rounds-1, group
}

// Joined notes the answer to a JoinGroup request.
func (l Link) Joined(group, id string, generation Generation) {
	m := l.history.members(group)
	// A lower number is of a group that has started over, or is an answer that was slow.
	if m.joined[id] = generation; generation.Number < m.generation.Number || m.epoch > 0 {
		m.generation, m.owners, m.epoch = Generation{}, nil, 0
	}
}

// Assigning reports whether a member has joined as a consumer, and is yet to be given its partitions.
func (l Link) Assigning(group, id string) bool {
	_, joined := l.history.members(group).joined[id]
	return joined
}

// Synced notes the partitions that a member of the classic protocol is given.
func (l Link) Synced(group, id, instance string, number int32, places []Place, at trace.Time) {
	m := l.history.members(group)
	generation, known := m.joined[id]
	if delete(m.joined, id); !known || number != generation.Number || number < m.generation.Number {
		return
	} else if generation != m.generation {
		m.generation, m.owners = generation, map[Place]string{}
		l.round(group, m)
	}
	// A static member that comes back gets its partitions under a new id, in the same generation.
	id = cmp.Or(instance, id)
	for _, p := range places {
		if owner, taken := m.owners[p]; taken && owner != id {
			l.blame(trace.SharedRun, p, at, at)
		}
		m.owners[p] = id
	}
}

// Heartbeat is a member's request under KIP-848. Holds is nil if it has not changed.
type Heartbeat struct {
	Group, Member string
	Epoch         int32
	Holds         []Place
}

// Beat notes a heartbeat, and returns what takes a successful answer. Told is nil if the assignment has not changed.
// The wire does not show a member being fenced, so a partition had two owners only if the first is still a member afterwards.
func (l Link) Beat(h Heartbeat) func(id string, epoch int32, told []Place, at trace.Time) {
	m := l.history.members(h.Group)
	var contested map[Place]trace.Time
	if self := m.byID[h.Member]; self != nil && h.Epoch <= 0 {
		m.report(self, nil)
		delete(m.byID, h.Member)
	} else if self != nil {
		if h.Holds != nil {
			m.report(self, h.Holds)
		}
		contested = maps.Clone(self.contested)
	}
	return func(id string, epoch int32, told []Place, at trace.Time) {
		if epoch <= 0 {
			return
		} else if epoch > m.epoch {
			m.epoch = epoch
			l.round(h.Group, m)
		}
		id = cmp.Or(id, h.Member)
		if m.byID[id] == nil {
			m.byID[id] = &participant{contested: map[Place]trace.Time{}}
		}
		self := m.byID[id]
		for _, p := range slices.SortedFunc(maps.Keys(contested), func(a, b Place) int { return int(a.Index - b.Index) }) {
			l.blame(trace.SharedRun, p, contested[p], at)
			delete(self.contested, p)
		}
		if told != nil {
			m.tell(self, told, at)
		}
	}
}

func (m *members) report(self *participant, places []Place) {
	for p := range self.holds {
		m.holders[p] = slices.DeleteFunc(m.holders[p], func(other *participant) bool { return other == self })
	}
	holds := map[Place]bool{}
	for _, p := range places {
		if !holds[p] && (self.told[p] || self.holds[p]) {
			holds[p], m.holders[p] = true, append(m.holders[p], self)
		}
	}
	self.holds = holds
	maps.DeleteFunc(self.contested, func(p Place, _ trace.Time) bool { return !holds[p] })
}

func (m *members) tell(self *participant, places []Place, at trace.Time) {
	before := self.told
	self.told = map[Place]bool{}
	for _, p := range places {
		self.told[p] = true
		for _, other := range m.holders[p] {
			if other != self && !before[p] {
				other.contested[p] = at
			}
		}
	}
}
