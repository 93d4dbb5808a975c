package kafka

import (
	"slices"

	"highwater/model/scenario"
)

// Members are the named consumers that are in their groups. It goes by the steps alone, and is never changed in place.
type Members []member

type member struct {
	name, group string
	stalled     bool
}

func (ms Members) find(name string) int {
	return slices.IndexFunc(ms, func(m member) bool { return m.name == name })
}

// After returns the members after a step.
func (ms Members) After(action scenario.Action) Members {
	switch a := action.(type) {
	case scenario.Consume:
		if a.Member != "" && ms.find(a.Member) < 0 {
			return append(slices.Clip(ms), member{name: a.Member, group: a.Group})
		}
	case scenario.Stall:
		if i := ms.find(a.Member); i >= 0 {
			ms = slices.Clone(ms)
			ms[i].stalled = true
		}
	case scenario.Leave:
		return slices.DeleteFunc(slices.Clone(ms), func(m member) bool { return m.name == a.Member })
	}
	return ms
}

// GroupOf is empty for a name that is in no group.
func (ms Members) GroupOf(name string) string {
	if i := ms.find(name); i >= 0 {
		return ms[i].group
	}
	return ""
}

// Alone reports whether a consumer, which may have no name, has its group to itself and has not stalled.
func (ms Members) Alone(name, group string) bool {
	return !slices.ContainsFunc(ms, func(m member) bool { return m.group == group && (m.name != name || m.stalled) })
}

// LeaveResult returns the outcome of a member's leaving. It is empty where the model cannot say.
func (s *State) LeaveResult(members Members, name string) scenario.Result {
	i := members.find(name)
	if i < 0 || members[i].stalled {
		return ""
	}
	log := s.Partition(s.CoordinatorOf(scenario.OffsetsTopic, members[i].group))
	if log == nil || s.Leader(log) == nil {
		return ""
	}
	leader := s.Leader(log)
	link := s.Faults.On(clients, leader.Node, scenario.ClientTraffic)
	lags := slices.ContainsFunc(log.Placement.ISR, func(id NodeID) bool { return id != leader.Node && !s.KeepsUp(log, log.Replica(id)) })
	if lags || s.underMinISR(leader) || !s.Node(leader.Node).Healthy() || link.Cut() || link.Sluggish() {
		return ""
	}
	return scenario.ResultOK
}
