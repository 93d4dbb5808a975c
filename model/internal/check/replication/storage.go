package replication

import (
	"maps"
	"math"
	"slices"

	"highwater/model/internal/check"
	"highwater/model/internal/expect"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// powerCut checks that each log has lost what the model has as unsynced. The harness went by Kafka's own account of its syncs.
func (m *checker) powerCut(at trace.Time, cut trace.PowerCut) {
	off, _ := m.step.Action.(scenario.PowerOff)
	logs := map[scenario.Partition]trace.LogCut{}
	for _, log := range cut.Logs {
		logs[log.Partition] = log
	}
	m.each(m.all()[1:], at, func(t *track) *mismatch {
		return t.require(func(c candidate) *mismatch { return c.cutPower(cut.Node, off.Keep, logs[t.id]) })
	})
}

func (c candidate) cutPower(id trace.NodeID, keep scenario.Keep, log trace.LogCut) *mismatch {
	p := c.partition()
	r := p.Replica(id)
	if r == nil || r.Offline() || !slices.Contains(p.Placement.Replicas, id) && log.Topic == "" {
		return nil
	}
	least, most := c.Survivors(p, r, keep, log.Base > 0)
	kept := r.Batches(log.Kept)
	switch {
	case p.Inexact && log.Dropped == 0:
		kept = max(least, most)
	case p.Inexact && least == most:
		kept = least
	case p.Inexact:
		c.Unmodelled = kafka.Lossy
		return nil
	case kept < least || kept > most || r.End(kept) != log.Kept && !p.Trimmed:
		return differs(id, "after the power cut a log that ends at", scenario.Range{Min: r.End(least), Max: r.End(most)}, log.Kept, kafka.UnsyncedTail.String())
	}
	c.CutPower(p, r, keep, kept)
	return nil
}

func (m *checker) deleteRecords(at trace.Time, request *trace.Request, d scenario.DeleteRecords) {
	m.do(m.only(request.Partition), at, func(c candidate) { c.Delete(c.partition(), *request.Node, d.Before, c.Timers().Timeout(d.Timeout)) })
}

// compareLog checks a replica's files, but for what retention, a deletion or compaction may have taken.
func (c candidate) compareLog(r *kafka.Replica, seen trace.ReplicaProbe) *mismatch {
	p, start := c.partition(), r.Start.Max
	if seen.Answer != nil && !c.Trails(p, r) {
		if start = seen.Answer.Start; !r.Start.Contains(start) {
			return differs(r.Node, "log start", r.Start, start, c.lastRule())
		}
	}
	if p.Cleaned() && !p.HoldsCleaned(r, seen.Log, start) || !p.Cleaned() && !r.Holds(seen.Log) {
		return differs(r.Node, "the log", logText(r.Spans()), logText(seen.Log), c.lastRule())
	}
	return nil
}

// compareCleanedSteps checks the scripted writes in a log that others write to, and that may have lost its start or been compacted.
func (c candidate) compareCleanedSteps(r *kafka.Replica, predicted, observed []int, lostStart bool) *mismatch {
	kept := c.partition().KeptSteps(r)
	if lostStart {
		kept = slices.DeleteFunc(kept, func(step int) bool { return len(observed) == 0 || step < observed[0] })
	}
	if !subsequence(observed, predicted) || !subsequence(kept, observed) {
		return differs(r.Node, "the writes of steps", predicted, observed, c.lastRule())
	}
	return nil
}

func subsequence[T comparable](part, whole []T) bool {
	for _, item := range whole {
		if len(part) > 0 && part[0] == item {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// compareLatest checks the last value of each key, where the model knows it.
func (c candidate) compareLatest(run *check.Run, probe trace.PartitionProbe) *mismatch {
	p := c.partition()
	leader, answer := c.Leader(p), probe.LeaderAnswer(p.Placement.Leader)
	// After a truncation the cleaner may have removed a value for one that is hidden again.
	if probe.Latest == nil || leader == nil || answer == nil || p.Inexact || p.Expires || p.MayDisagree || answer.HW < leader.LEO() {
		return nil
	}
	got, _ := c.Read(leader, answer.Start, answer.HW, math.MaxInt64, false)
	predicted := expect.Latest(run.Scenario, got)
	// A probe lists only so many keys.
	const leastListed = 100
	for key := range predicted {
		if _, listed := probe.Latest[key]; !listed && len(probe.Latest) >= leastListed {
			delete(predicted, key)
		}
	}
	if !maps.Equal(predicted, probe.Latest) {
		return differs(leader.Node, "the last values", expect.ListLatest(predicted), expect.ListLatest(probe.Latest), kafka.Compaction.String())
	}
	return nil
}

// damage ends the judging of what a spoiled file bears on, since no probe shows when its effect is over.
func (m *checker) damage(spoiled trace.Damage) {
	damage := m.step.Action.(scenario.Damage)
	for _, t := range m.all()[1:] {
		if gap := kafka.DamageGap(damage, spoiled.Node, t.id, m.run.Facts.Partitions[t.id].Replicas); gap != "" {
			m.suspend(t, gap)
			t.pendingUntil = math.MaxInt64
		}
	}
}

func (m *checker) moveDisk(at trace.Time, request *trace.Request, move scenario.MoveDisk) {
	m.do(m.only(move.Partition), at, func(c candidate) { m.foresee(c.MoveDisk(c.partition(), *request.Node, m.step.Settles())) })
}
