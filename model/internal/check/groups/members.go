package groups

import (
	"cmp"
	"maps"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// membership is what the wire has shown of one group's assignment.
//
// A classic group goes through generations together. Under KIP-848 each member has an epoch of its own, and so has a classic
// member of such a group: its generation is that epoch, and it has no leader (GroupMetadataManager.classicGroupJoinToConsumerGroup).
type membership struct {
	name string
	// generation is the latest classic one in which a member has been given partitions, and owners says who got each.
	generation generation
	owners     map[scenario.Partition]string
	// joined has the generation that each classic member last joined.
	joined map[string]generation
	// epoch is the highest that a member has been told, and participants has the members that have one.
	epoch        int32
	participants map[string]*participant
	// holders has, for each partition, the participants that hold it.
	holders map[scenario.Partition][]*participant
}

// generation is one round of the classic protocol. A group that starts over uses the same numbers again, but not the same leader.
type generation struct {
	number int32
	leader string
}

type partitionSet map[scenario.Partition]bool

// participant is a member with an epoch of its own.
type participant struct {
	// told are the partitions of its latest assignment, and holds those that it has not given up.
	told, holds partitionSet
	// contested has when each partition that it has held ever since was given to another.
	contested map[scenario.Partition]trace.Time
}

// roster follows the members of every group.
type roster struct {
	*Findings
	groups map[string]*membership
	rounds map[string]int64
	// beats has what was contested as each heartbeat that awaits its answer was sent.
	beats map[int32]map[scenario.Partition]trace.Time
}

func (f *Findings) judgeMembers() {
	r := roster{f, map[string]*membership{}, map[string]int64{}, map[int32]map[scenario.Partition]trace.Time{}}
	for _, event := range f.sight.Events {
		client := event.Link.Client
		switch e := event.Entry.(type) {
		case *history.Joining:
			r.of(e.Group).leave(e.ID)
		case *history.Joined:
			r.of(e.Group).join(e)
		case *history.Synced:
			r.sync(client, r.of(e.Group), e)
		case *history.Beat:
			r.beat(r.of(e.Group), e)
		case *history.Assigned:
			r.assign(client, r.of(e.Group), e)
		case *history.Committing:
			r.commit(r.of(e.Group), event.Commit)
		case *history.Deleting:
			if event.Deletion.Partition.Topic == "" && !refused(event.Deletion.Outcome) {
				delete(r.groups, e.Group)
			}
		}
	}
	for name, rounds := range r.rounds {
		f.group(name).Rebalances, f.Recorded[name] = rounds-1, true
	}
}

func (r roster) of(group string) *membership {
	if r.groups[group] == nil {
		r.groups[group] = &membership{
			name: group, joined: map[string]generation{}, participants: map[string]*participant{}, holders: map[scenario.Partition][]*participant{},
		}
	}
	return r.groups[group]
}

func (r roster) partitions(places []history.Place) []scenario.Partition {
	partitions := make([]scenario.Partition, len(places))
	for i, place := range places {
		partitions[i] = r.sight.Partition(place)
	}
	return partitions
}

// blame reports a partition. A coordinator that has lost its log no longer knows what it had handed out.
func (r roster) blame(client *ledger.Client, m *membership, kind trace.RunKind, p scenario.Partition, from, to trace.Time) {
	r.Flaws = append(r.Flaws, ledger.Flaw{Client: client, Group: m.name, Run: trace.Run{
		Kind: kind, Partition: p, Records: 1, Offset: history.NoOffset, Interval: trace.Interval{From: from, To: to},
		RestsOn: []trace.Basis{r.sight.GroupLog(m.name, 0, to)},
	}})
}

func (m *membership) join(e *history.Joined) {
	m.joined[e.ID] = generation{e.Generation, e.Leader}
	// A lower number is of a group that has started over, or is an answer that was slow.
	if e.Leader != "" && (e.Generation < m.generation.number || m.epoch > 0) {
		m.generation, m.owners, m.epoch = generation{}, nil, 0
		clear(m.participants)
		clear(m.holders)
	}
}

func (r roster) sync(client *ledger.Client, m *membership, e *history.Synced) {
	joined, known := m.joined[e.ID]
	switch {
	case !known || e.Generation != joined.number:
		return
	case joined.leader == "":
		self := r.admit(m, e.ID, e.Generation)
		m.tell(self, r.partitions(e.Places), e.At)
		m.hold(self, r.partitions(e.Places))
		return
	case e.Generation < m.generation.number:
		return
	case joined != m.generation:
		m.generation, m.owners = joined, map[scenario.Partition]string{}
		r.rounds[m.name]++
	}
	// A static member that comes back gets its partitions under a new id, in the same generation.
	id := cmp.Or(e.Instance, e.ID)
	for _, p := range r.partitions(e.Places) {
		if owner, taken := m.owners[p]; taken && owner != id {
			r.blame(client, m, trace.SharedRun, p, e.At, e.At)
		}
		m.owners[p] = id
	}
}

func (r roster) commit(m *membership, c *ledger.Commit) {
	if c.Result != scenario.ResultOK || c.Generation <= 0 {
		return
	}
	joined, classic := m.joined[c.ID]
	self, stale := m.participants[c.ID], c.Generation < m.generation.number
	if joined.leader == "" {
		// From 4.3 an older epoch passes for a partition that the member has held since (KIP-1251).
		stale = c.Generation < joined.number && self != nil && !self.told[c.Partition]
	}
	if classic && stale {
		r.blame(c.Client, m, trace.StaleRun, c.Partition, c.At, c.Ended)
	}
	// A classic member sends no heartbeat that says what it holds, but a commit that is taken shows it to be a member still.
	if classic && self != nil {
		r.confirm(c.Client, m, self, self.contested, c.Ended)
	}
}

// beat takes a heartbeat. The wire does not show a member being fenced, so a partition had two owners only if the first is still a member afterwards.
func (r roster) beat(m *membership, e *history.Beat) {
	self := m.participants[e.ID]
	if self == nil || e.Epoch <= 0 {
		m.leave(e.ID)
		return
	}
	if e.Holds != nil {
		m.hold(self, r.partitions(e.Holds))
	}
	if len(self.contested) > 0 {
		r.beats[e.Request] = maps.Clone(self.contested)
	}
}

func (r roster) assign(client *ledger.Client, m *membership, e *history.Assigned) {
	if e.Epoch <= 0 {
		return
	}
	self := r.admit(m, e.ID, e.Epoch)
	r.confirm(client, m, self, r.beats[e.Request], e.At)
	delete(r.beats, e.Request)
	if e.Places != nil {
		m.tell(self, r.partitions(e.Places), e.At)
	}
}

// confirm reports the partitions that were given away from one that has since been shown to be a member.
func (r roster) confirm(client *ledger.Client, m *membership, self *participant, contested map[scenario.Partition]trace.Time, at trace.Time) {
	for _, p := range ledger.Partitions(contested) {
		r.blame(client, m, trace.SharedRun, p, contested[p], at)
		delete(self.contested, p)
	}
}

// admit returns the participant that has been told an epoch.
func (r roster) admit(m *membership, id string, epoch int32) *participant {
	if epoch > m.epoch {
		m.epoch = epoch
		r.rounds[m.name]++
	}
	if m.participants[id] == nil {
		m.participants[id] = &participant{contested: map[scenario.Partition]trace.Time{}}
	}
	return m.participants[id]
}

func (m *membership) leave(id string) {
	if self := m.participants[id]; self != nil {
		m.hold(self, nil)
		delete(m.participants, id)
	}
}

// hold takes a participant's word on what it holds.
func (m *membership) hold(self *participant, partitions []scenario.Partition) {
	for p := range self.holds {
		m.holders[p] = slices.DeleteFunc(m.holders[p], func(other *participant) bool { return other == self })
	}
	holds := partitionSet{}
	for _, p := range partitions {
		if !holds[p] && (self.told[p] || self.holds[p]) {
			holds[p], m.holders[p] = true, append(m.holders[p], self)
		}
	}
	self.holds = holds
	maps.DeleteFunc(self.contested, func(p scenario.Partition, _ trace.Time) bool { return !holds[p] })
}

// tell gives a participant its assignment.
func (m *membership) tell(self *participant, partitions []scenario.Partition, at trace.Time) {
	before := self.told
	self.told = partitionSet{}
	for _, p := range partitions {
		self.told[p] = true
		for _, other := range m.holders[p] {
			if other != self && !before[p] {
				other.contested[p] = at
			}
		}
	}
}
