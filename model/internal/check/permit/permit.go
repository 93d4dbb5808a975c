// Package permit says which broken guarantees the settings and the faults allow. It is the only place that does,
// for scripted steps, loads and clients, in a run and in a prediction alike.
package permit

import (
	"cmp"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Breach is records, or a commit or a partition, for which a guarantee was broken.
type Breach struct {
	trace.Run
	// Seen is when lost records were last seen in the leader's log, or 0. Committed is set if its high watermark had passed them.
	Seen      trace.Time
	Committed bool
	// ResetLatest is set if a scripted consumer found no commit to go on from, and had been told to take the latest offset then.
	ResetLatest bool
}

// Cause is what excuses a breach, or else what was promised.
type Cause struct {
	Permitted bool
	Why       string
	// Election is the one that permits the breach, if one does.
	Election *Election
}

// Step returns that of its election, or 0.
func (c Cause) Step() int {
	if c.Election == nil {
		return 0
	}
	return c.Election.Step
}

// Elections returns a partition's changes of leader, in order.
type Elections func(scenario.Partition) []Election

// Of returns what permits a breach. A cause counts only for the partition, the offsets and the time that it can have touched.
func Of(b Breach, elections Elections) Cause {
	var cause Cause
	switch b.Kind {
	case trace.LostRun:
		cause = b.loss(elections(b.Partition))
	case trace.VanishedRun:
		cause = b.cut(scenario.AcksAll, elections(b.Partition))
	case trace.DuplicatedRun, trace.ReorderedRun:
		cause = b.resend(elections(b.Partition))
	default:
	}
	if cause.Permitted {
		return cause
	}
	if lost := b.lostBasis(elections); lost.Permitted {
		return lost
	}
	if b.ResetLatest {
		return because("a member found no commit to go on from, and had asked for the latest offset")
	}
	return Cause{Why: cmp.Or(cause.Why, promises[b.Kind].why)}
}

func because(why string) Cause { return Cause{Permitted: true, Why: why} }

const noPromise = "acks=0 promises nothing"

// sending takes records of which nothing is known for ones that were sent once, with acks=all.
func (b Breach) sending() trace.Sending {
	return *cmp.Or(b.Sent, &trace.Sending{Via: scenario.NoLeader, Acks: scenario.AcksAll})
}

func (b Breach) loss(elections []Election) Cause {
	sent := b.sending()
	switch {
	case sent.ReusedSequence:
		return because("the client gave them a sequence number that it had used for other records")
	case sent.Acks == scenario.AcksNone:
		cause := because(noPromise)
		if causes := b.truncations(elections); len(causes) > 0 {
			cause.Election = causes[0]
		}
		return cause
	case b.Committed:
		return b.cut(scenario.AcksAll, elections)
	}
	cause := b.cut(sent.Acks, elections)
	if !cause.Permitted && sent.Acks == scenario.AcksOne {
		cause.Why = "a record acknowledged with acks=1 must survive while its leader does"
	}
	return cause
}

// cut returns the election that may have dropped the records. Only an unsafe one may drop what was committed.
func (b Breach) cut(acks scenario.Acks, elections []Election) Cause {
	causes := b.truncations(elections)
	unsafe := slices.IndexFunc(causes, func(e *Election) bool { return e.Unsafe != "" && (b.Offset < 0 || b.Offset >= e.Intact) })
	switch {
	case acks == scenario.AcksOne && len(causes) > 0 && unsafe != 0:
		return Cause{true, "acks=1 is answered before any follower has the record, and the leader changed", causes[0]}
	case unsafe >= 0:
		return Cause{true, causes[unsafe].Unsafe, causes[unsafe]}
	}
	return Cause{}
}

// truncations returns the elections that can have dropped the records: a former leader may have taken them, and the log
// was cut at or below them. The first that did so after they were sent is the cause, and no later one.
func (b Breach) truncations(elections []Election) (causes []*Election) {
	sentToLeader := b.Sent != nil && b.Sent.Via == LeaderAt(elections, b.From) && b.Sent.Via != scenario.NoLeader
	goneBy := Never
	for i := range elections {
		e := &elections[i]
		earlier := e.Until < b.From || e.At <= b.Seen || sentToLeader && e.At < b.From
		if earlier || b.Offset >= 0 && e.Cut > b.Offset || e.Since > goneBy {
			continue
		}
		if b.Offset >= 0 && b.To < e.Since && e.CutExact {
			goneBy = min(goneBy, e.Since)
		}
		causes = append(causes, e)
	}
	return causes
}

func (b Breach) resend(elections []Election) Cause {
	sent := b.sending()
	switch {
	case b.Kind == trace.ReorderedRun && sent.Acks == scenario.AcksNone:
		return because(noPromise)
	case b.Kind == trace.ReorderedRun && sent.Concurrent && !sent.Resent:
		return because("Kafka keeps no order between requests that are open on different connections")
	case !sent.Resent:
		return Cause{Why: "a producer that resends nothing must store each record once, in order"}
	case sent.Idempotent && !sent.SameSequence:
		return because("idempotence does not cover a resend with a new producer id, epoch or sequence number")
	case !sent.SameSequence:
		return because("the producer resends without idempotence")
	}
	for i, e := range elections {
		if e.Unsafe != "" && e.Since <= b.To && b.From <= e.Until {
			return Cause{true, e.Unsafe + " while they were being sent, which loses the producer's sequence numbers", &elections[i]}
		}
	}
	return Cause{Why: "an idempotent producer must store each record once, in order"}
}

// lostBasis returns an election that may have cost committed records of a log that the guarantee rests on.
func (b Breach) lostBasis(elections Elections) Cause {
	for _, basis := range b.RestsOn {
		all := elections(basis.Partition)
		for i, e := range all {
			// A group skips records only at offsets that the election has given out again.
			spared := b.Kind == trace.SkippedRun && basis.Partition == b.Partition && e.Cut > b.Offset
			if e.Unsafe != "" && !e.Returned && !spared && basis.From <= e.Until && e.At <= basis.To {
				return Cause{true, "in " + basis.String() + ", " + e.Unsafe, &all[i]}
			}
		}
	}
	return Cause{}
}
