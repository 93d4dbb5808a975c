package judge_test

import (
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

type eventPlace struct {
	trace         *trace.Trace
	number, index int
	event         *trace.Event
}

func (at eventPlace) asks(verb string) bool {
	return slices.ContainsFunc(at.trace.Steps[at.number].Events, func(e trace.Event) bool { return e.Request != nil && e.Request.Verb == verb })
}

// next returns the step's first later event that matches, or the zero event.
func (at eventPlace) next(matches func(trace.Event) bool) trace.Event {
	later := at.trace.Steps[at.number].Events[at.index+1:]
	if i := slices.IndexFunc(later, matches); i >= 0 {
		return later[i]
	}
	return trace.Event{}
}

func status(status trace.BrokerStatus) func(*trace.Event) bool {
	return func(e *trace.Event) bool { return e.Broker != nil && e.Broker.Status == status }
}

func never(eventPlace) string { return "" }

func registersFirst(at eventPlace) string {
	next := at.next(func(e trace.Event) bool { return e.Broker != nil && e.Broker.Node == at.event.Broker.Node })
	if status(trace.Registered)(&next) && next.At-at.event.At < time.Second {
		return "a restarted broker may register between the end of its old session and the controller's next check of the sessions"
	}
	return ""
}

func electedFromTheELR(at eventPlace) string {
	removed := at.event.Partition
	next := at.next(func(e trace.Event) bool { return e.Partition != nil && e.Partition.Partition == removed.Partition }).Partition
	if next != nil && len(removed.ISR) == 2 && slices.Equal(next.ELR, []trace.NodeID{removed.Leader}) {
		return "a follower that has yet to rejoin when its leader stops is elected from the ELR, which leaves the same state"
	}
	return ""
}

func atEvents(visit func(eventPlace, offer)) func(*trace.Trace, offer) {
	return func(t *trace.Trace, offer offer) {
		for number, step := range t.Steps {
			for i := range step.Events {
				visit(eventPlace{t, number, i, &step.Events[i]}, offer)
			}
		}
	}
}

func removed(matches func(*trace.Event) bool, lawful func(eventPlace) string) func(*trace.Trace, offer) {
	return atEvents(func(at eventPlace, offer offer) {
		if matches(at.event) {
			offer(at.number, lawful(at), func() { removeEvent(&at.trace.Steps[at.number], at.index) })
		}
	})
}

// removeEvent keeps the probes in their places, so that the trace stays well formed.
func removeEvent(step *trace.Step, index int) {
	step.Events = slices.Delete(step.Events, index, index+1)
	for _, probe := range probesOf(step) {
		if probe.After > index {
			probe.After--
		}
	}
}

func probesOf(step *trace.Step) (probes []*trace.Probe) {
	if step.Probe != nil {
		probes = append(probes, step.Probe)
	}
	for i := range step.Later {
		probes = append(probes, &step.Later[i])
	}
	return probes
}

// changed alters a partition's change. Alter returns nil where the fault does not fit.
func changed(alter func(*trace.PartitionChange) func()) func(*trace.Trace, offer) {
	return atEvents(func(at eventPlace, offer offer) {
		if at.event.Partition == nil {
			return
		}
		if plant := alter(at.event.Partition); plant != nil {
			offer(at.number, "", plant)
		}
	})
}

func first(ids []trace.NodeID, fits func(trace.NodeID) bool, plant func(trace.NodeID)) func() {
	if i := slices.IndexFunc(ids, fits); i >= 0 {
		return func() { plant(ids[i]) }
	}
	return nil
}

// forget removes every sign of a partition.
func forget(t *trace.Trace, id scenario.Partition) {
	for number := range t.Steps {
		step := &t.Steps[number]
		for i, e := range slices.Backward(slices.Clone(step.Events)) {
			if e.Partition != nil && e.Partition.Partition == id || e.Request != nil && e.Request.Partition == id || e.Reply != nil && e.Reply.Partition == id {
				removeEvent(step, i)
			}
		}
		for _, probe := range probesOf(step) {
			probe.Partitions = slices.DeleteFunc(probe.Partitions, func(p trace.PartitionProbe) bool { return p.Partition == id })
		}
	}
}

type leaderPlace struct {
	number int
	leader *trace.ReplicaProbe
	loaded bool
	// wasEmpty is set if no earlier probe showed a record in the partition, and elected if the leader is new since the last.
	wasEmpty, elected bool
}

// atLeaders visits each leader that answered a step's probe, either with or without a load's records in its log.
func atLeaders(loaded bool, visit func(leaderPlace, offer)) func(*trace.Trace, offer) {
	return func(t *trace.Trace, offer offer) {
		facts, last := trace.NewCluster(t.Setup), map[scenario.Partition]trace.ReplicaAnswer{}
		for number, step := range t.Steps {
			applied := 0
			if step.Probe != nil {
				for ; applied < step.Probe.After; applied++ {
					facts.Apply(step.Events[applied])
				}
				for _, p := range step.Probe.Partitions {
					id, before := facts.Partitions[p.Partition].Leader, last[p.Partition]
					if p.LeaderAnswer(id) == nil {
						continue
					}
					at := leaderPlace{number: number, leader: p.Replica(id), loaded: loaded, wasEmpty: before.LEO == 0, elected: before.Leader != id}
					if last[p.Partition] = *at.leader.Answer; loaded == slices.ContainsFunc(at.leader.Log, func(s trace.Span) bool { return s.Step == 0 }) {
						visit(at, offer)
					}
				}
			}
			for _, e := range step.Events[applied:] {
				facts.Apply(e)
			}
		}
	}
}

func emptyLog(at leaderPlace, offer offer) {
	lawful := ""
	if at.wasEmpty && at.elected && !at.loaded {
		lawful = "a slow follower may be elected before it has copied the only write, which was not yet acknowledged"
	} else if at.wasEmpty && at.number == 1 && at.loaded {
		lawful = "the leader may be asked before the first write of a transactional load"
	}
	if at.leader.Answer.LEO > 0 {
		offer(at.number, lawful, func() { at.leader.Log, at.leader.Answer.LEO, at.leader.Answer.HW, at.leader.Answer.LSO = nil, 0, 0, 0 })
	}
}

func zeroHW(at leaderPlace, offer offer) {
	lawful := ""
	if at.wasEmpty && at.loaded {
		lawful = "the leader may be asked before a new load's first records are committed"
	}
	if at.leader.Answer.HW > 0 {
		offer(at.number, lawful, func() { at.leader.Answer.HW, at.leader.Answer.LSO = 0, 0 })
	}
}
