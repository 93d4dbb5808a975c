package audit

import (
	"slices"

	"highwater/model/internal/check/permit"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// released is what it takes to judge a trace from before revision 4, which has the recorder's conclusions and no history.
type released struct {
	// open is set from the first external step, which began at openedAt, and guests from that or the first app.
	open, guests bool
	openedAt     trace.Time
	// outside is the steps in which a trace of revision 0 shows records of other clients, or nil.
	outside *verdict.Gap
	// trimmed holds the partitions whose logs have lost their start.
	trimmed map[scenario.Partition]bool
}

func (r *released) begin(step scenario.Step, recorded trace.Step) {
	switch step.Action.(type) {
	case scenario.External:
		if !r.open {
			r.open, r.guests, r.openedAt = true, true, recorded.From
		}
	case scenario.App:
		r.guests = true
	}
}

func (r *released) noteStart(p scenario.Partition, start int64) {
	if r.trimmed == nil {
		r.trimmed = map[scenario.Partition]bool{}
	}
	r.trimmed[p] = start > 0
}

func recordedFigures(probe *trace.Probe) figures {
	found := figures{loads: probe.Loads, clients: probe.Clients, replicas: probe.Replicas, groups: map[string]*trace.GroupFigures{}}
	for _, group := range probe.Groups {
		found.groups[group.Name] = group.Wire
	}
	return found
}

// othersTransact reports whether a probe's spans of other writers may hold markers and aborted records.
func (c *Checker) othersTransact() bool {
	return c.run.Setup.Revision < 4 && (c.guests || slices.ContainsFunc(c.loads, func(l *load) bool { return l.spec.Transactional || l.spec.CopyTo != "" }))
}

// othersCommit reports whether a group may have commits besides the scripted ones.
func (c *Checker) othersCommit(group string) bool {
	return c.run.Setup.Revision < 4 && (c.guests || slices.ContainsFunc(c.loads, func(l *load) bool { return l.spec.Group == group }))
}

// noteOutsiders notes the records of other clients in a trace of revision 0, which has no audit of them.
func (c *Checker) noteOutsiders(probe *trace.Probe) {
	foreign := func(seen trace.PartitionProbe) bool {
		return !slices.ContainsFunc(c.loads, func(l *load) bool { return l.spec.Covers(seen.Partition) }) &&
			slices.ContainsFunc(seen.Replicas, func(r trace.ReplicaProbe) bool {
				return slices.ContainsFunc(r.Log, func(span trace.Span) bool { return span.Step == 0 })
			})
	}
	if !c.open || c.run.Setup.Revision > 0 || !slices.ContainsFunc(probe.Partitions, foreign) {
		return
	}
	if c.outside == nil {
		c.outside = &verdict.Gap{Step: c.number, Reason: "other clients wrote records, which are not audited"}
	}
	c.outside.Through = c.number
}

// runsOf returns all that some figures have against a writer. Counts that have no run, as in a trace of revision 0, become one:
// those records may be anywhere in the writer's time. Spec is zero for a client.
func (c *Checker) runsOf(figures trace.Client, spec scenario.Load) []trace.Run {
	runs := slices.Concat(figures.Runs, figures.Flaws)
	for _, loss := range figures.Losses {
		if len(figures.Runs) == 0 {
			runs = append(runs, trace.Run{Kind: trace.LostRun, Partition: loss.Partition, Records: loss.Records, Offset: -1, Interval: loss.Interval})
		}
	}
	kinds := []trace.RunKind{
		trace.LostRun, trace.DuplicatedRun, trace.ReorderedRun, trace.UnrefusedRun, trace.VanishedRun, trace.SkippedRun, trace.UncopiedRun, trace.RecopiedRun,
	}
	counts := map[trace.RunKind]int64{
		trace.LostRun: figures.Lost, trace.DuplicatedRun: figures.Duplicated, trace.ReorderedRun: figures.Reordered,
		trace.UnrefusedRun: figures.RefusedButPresent, trace.VanishedRun: figures.Vanished, trace.SkippedRun: figures.Skipped,
	}
	if group := figures.Group; group != nil {
		counts[trace.VanishedRun] = group.Vanished
		if group.Copy != nil {
			counts[trace.UncopiedRun], counts[trace.RecopiedRun] = group.Copy.Lost, group.Copy.Duplicated
		}
	}
	for _, run := range runs {
		if counts[run.Kind] -= run.Records; run.Kind == trace.RolledBackRun {
			counts[trace.LostRun] -= run.Records
		}
	}
	for _, kind := range kinds {
		if counts[kind] > 0 {
			runs = append(runs, trace.Run{Kind: kind, Records: counts[kind], Offset: -1, Interval: figures.Interval})
		}
	}
	for i := range runs {
		if c.run.Setup.Revision < 4 {
			c.complete(&runs[i], figures.Load, spec)
		}
	}
	return runs
}

// complete gives a run how it was sent and what it rests on, as far as an earlier revision shows that.
// Which coordinator had a transaction or a group is not known there, so any of them counts.
func (c *Checker) complete(run *trace.Run, figures trace.Load, spec scenario.Load) {
	restsOn := func(during trace.Interval, topics ...string) {
		for _, topic := range topics {
			for _, p := range c.run.Facts.Select(scenario.Selection{Topic: topic}) {
				run.RestsOn = append(slices.Clip(run.RestsOn), trace.Basis{Partition: p, Interval: during})
			}
		}
	}
	since, until := trace.Interval{From: run.From, To: permit.Never}, trace.Interval{To: run.To}
	own := []trace.Basis{{Partition: run.Partition, Interval: since}}
	switch run.Kind {
	case trace.LostRun, trace.DuplicatedRun, trace.ReorderedRun:
		if run.Sent == nil && spec.Name != "" {
			run.Sent = &trace.Sending{Via: scenario.NoLeader, Acks: spec.Acks, Resent: figures.Retries > 0, Idempotent: spec.Idempotent, SameSequence: spec.Idempotent}
		}
		// A record that is still there was counted as lost if its commit was.
		if run.Kind == trace.LostRun && spec.Transactional {
			run.RestsOn = own
			restsOn(since, scenario.TransactionsTopic)
		}
	case trace.SkippedRun:
		run.RestsOn = []trace.Basis{{Partition: run.Partition, Interval: trace.Interval{To: permit.Never}}}
		restsOn(until, scenario.OffsetsTopic)
	case trace.SharedRun, trace.StaleRun:
		restsOn(until, scenario.OffsetsTopic)
	case trace.GoneCommitRun:
		if restsOn(since, scenario.OffsetsTopic); figures.Transactions != nil {
			restsOn(since, scenario.TransactionsTopic)
		}
	case trace.UncopiedRun, trace.RecopiedRun:
		restsOn(since, spec.Topic, spec.CopyTo, scenario.OffsetsTopic, scenario.TransactionsTopic)
	case trace.TornRun:
		restsOn(since, run.Topic, scenario.TransactionsTopic)
	case trace.UnaskedRun, trace.RolledBackRun, trace.HangingRun, trace.DirtyRun:
		if run.RestsOn = own; figures.Transactions != nil {
			restsOn(since, scenario.TransactionsTopic)
		}
	default:
	}
}

// cause asks what permits a run. One that names no partition may be in any that its writer writes to.
func (c *Checker) cause(run trace.Run, spec scenario.Load) permit.Cause {
	gone := run.Kind == trace.LostRun || run.Kind == trace.VanishedRun
	if gone && c.run.Setup.Revision == 0 && c.trimmed[run.Partition] {
		return permit.Cause{Permitted: true, Why: "retention or a client deleted the start of the log"}
	}
	return permit.Of(permit.Breach{Run: run}, func(p scenario.Partition) (elections []permit.Election) {
		if p.Topic != "" {
			return c.Elections(p)
		}
		for _, p := range c.run.Facts.Select(spec.Selection) {
			elections = append(elections, c.Elections(p)...)
		}
		return elections
	})
}
