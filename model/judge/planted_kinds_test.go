package judge_test

import (
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

var plantedKinds = []plantedKind{
	{"a wrong offset in an ok reply", atEvents(func(at eventPlace, offer offer) {
		if r := at.event.Reply; r != nil && at.asks("produce") && r.Result == scenario.ResultOK {
			offer(at.number, "", func() { r.Offset++ })
		}
	})},
	{"a write with the opposite result", atEvents(func(at eventPlace, offer offer) {
		r := at.event.Reply
		if r == nil || !at.asks("produce") {
			return
		}
		offer(at.number, "", func() {
			opposite := scenario.ResultOK
			if r.Result == scenario.ResultOK {
				opposite = "NOT_ENOUGH_REPLICAS"
			}
			r.Result = opposite
		})
	})},
	{"a reply removed", removed(func(e *trace.Event) bool { return e.Reply != nil }, never)},
	{"a request removed", removed(func(e *trace.Event) bool { return e.Request != nil }, never)},
	{"a fence removed", removed(status(trace.Fenced), registersFirst)},
	{"a registration removed", removed(status(trace.Registered), never)},
	{"an unfencing removed", removed(status(trace.Unfenced), never)},
	{"a partition's change removed", removed(func(e *trace.Event) bool { return e.Partition != nil }, electedFromTheELR)},
	{"another leader", changed(func(p *trace.PartitionChange) func() {
		return first(p.Replicas, func(id trace.NodeID) bool { return id != p.Leader }, func(id trace.NodeID) { p.Leader = id })
	})},
	{"a follower dropped from the ISR", changed(func(p *trace.PartitionChange) func() {
		return first(p.ISR, func(id trace.NodeID) bool { return id != p.Leader }, func(id trace.NodeID) {
			p.ISR = slices.DeleteFunc(p.ISR, func(member trace.NodeID) bool { return member == id })
		})
	})},
	{"a follower kept in the ISR", changed(func(p *trace.PartitionChange) func() {
		return first(p.Replicas, func(id trace.NodeID) bool { return !slices.Contains(p.ISR, id) }, func(id trace.NodeID) {
			p.ISR = slices.Sorted(slices.Values(append(p.ISR, id)))
		})
	})},
	{"a wrong leader epoch", changed(func(p *trace.PartitionChange) func() { return func() { p.Epoch++ } })},
	{"an emptied ELR", changed(func(p *trace.PartitionChange) func() {
		return first(p.ELR, func(trace.NodeID) bool { return true }, func(trace.NodeID) { p.ELR = nil })
	})},

	{"a leader's log emptied", atLeaders(false, emptyLog)},
	{"a leader's log emptied under load", atLeaders(true, emptyLog)},
	{"a leader's high watermark back at 0", atLeaders(false, zeroHW)},
	{"a leader's high watermark back at 0 under load", atLeaders(true, zeroHW)},
	{"a high watermark past the log's end", atLeaders(false, func(at leaderPlace, offer offer) {
		offer(at.number, "", func() { at.leader.Answer.HW = at.leader.Answer.LEO + 1 })
	})},
	{"a probe removed", func(t *trace.Trace, offer offer) {
		for number := range t.Steps {
			if step := &t.Steps[number]; step.Probe != nil {
				offer(number, "", func() { step.Probe, step.Later = nil, nil })
			}
		}
	}},

	{"an acknowledged write gone at the closing look", atStoredWrites(loseBatch)},
	{"a write stored twice", atStoredWrites(storeAgain)},
	{"records that a group read have vanished", inFetches(fetchAnotherEpoch)},
	{"records that a group never read", inFetches(fetchNothing)},

	{"a partition of the set-up never appears", func(t *trace.Trace, offer offer) {
		for _, p := range t.Steps[0].Probe.Partitions {
			offer(0, "", func() { forget(t, p.Partition) })
		}
	}},
	{"a partition of a topic that a step creates never appears", atEvents(func(at eventPlace, offer offer) {
		if p := at.event.Partition; p != nil && at.asks("create_topic") {
			offer(at.number, "", func() { forget(at.trace, p.Partition) })
		}
	})},
	{"every event and probe after the set-up removed", func(t *trace.Trace, offer offer) {
		offer(1, "", func() {
			for i := range t.Steps[1:] {
				step := &t.Steps[i+1]
				step.Events, step.Probe, step.Later = nil, nil, nil
			}
		})
	}},
}
