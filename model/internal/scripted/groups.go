package scripted

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Groups is the ledger of the scripted consumers.
type Groups struct {
	Findings
	cursors []cursor
	// additions are the times that a topic has grown.
	additions []addition
}

// addition is a step that has added partitions, from first on.
type addition struct {
	step  int
	first scenario.Partition
}

// Added returns the ledger once a step has added partitions to a topic, from first on.
func (l Groups) Added(step int, first scenario.Partition) Groups {
	l.additions = append(slices.Clip(l.additions), addition{step, first})
	return l
}

// Deleted returns the ledger without a topic, whose offsets Kafka deletes with it.
func (l Groups) Deleted(topic string) Groups {
	l.cursors = slices.DeleteFunc(slices.Clone(l.cursors), func(c cursor) bool { return c.partition.Topic == topic })
	l.additions = slices.DeleteFunc(slices.Clone(l.additions), func(a addition) bool { return a.first.Topic == topic })
	return l
}

// predates reports whether a group was reading a topic before it had this partition. It is then owed all of the partition.
func (l Groups) predates(group string, p scenario.Partition) bool {
	return slices.ContainsFunc(l.additions, func(a addition) bool {
		return a.first.Topic == p.Topic && a.first.Index <= p.Index &&
			slices.ContainsFunc(l.cursors, func(c cursor) bool { return c.group == group && c.partition.Topic == p.Topic && c.began < a.step })
	})
}

// cursor is what one group has done in one partition.
type cursor struct {
	group     string
	partition scenario.Partition
	// began is the step of its first reading, and first that reading's offset. Jumped is set once it has reset to the latest offset since.
	began  int
	first  int64
	jumped bool
	// commit is the latest that was acknowledged, and doubted are the offsets of those since that had no clear answer.
	commit  commit
	doubted []int64

	// unplaced are the readings since the last view of the log, and fetched what the others have covered.
	unplaced []reading
	fetched  []stretch

	redelivered, skipped int64
	// unsure says why those two figures are not known.
	unsure string
}

type commit struct {
	// step is 0 if there is none to hold Kafka to.
	step   int
	offset int64
}

type reading struct {
	trace.Reading
	// epoch is the leader's at the time.
	epoch         int32
	committedOnly bool
}

// stretch is offsets of one leader epoch. Those two name a record in every log.
type stretch struct {
	epoch    int32
	from, to int64
}

// Count returns in how many partitions the groups have read, taken together.
func (l Groups) Count() int { return len(l.cursors) }

// After returns the ledger with the reply of a consume step. Epoch gives the present leader epoch of a partition.
func (l Groups) After(step int, consume scenario.Consume, reply trace.Reply, epoch func(scenario.Partition) int32) Groups {
	l.cursors = slices.Clone(l.cursors)
	for _, read := range reply.Call.Readings {
		i, known := slices.BinarySearchFunc(l.cursors, read.Partition, func(c cursor, p scenario.Partition) int {
			return cmp.Or(cmp.Compare(c.group, consume.Group), trace.ComparePartitions(c.partition, p))
		})
		if !known {
			l.cursors = slices.Insert(l.cursors, i, cursor{group: consume.Group, partition: read.Partition, began: step, first: read.From})
		}
		c := &l.cursors[i]
		if !known && l.predates(consume.Group, read.Partition) {
			c.first, known = 0, true
		}
		c.unplaced = append(slices.Clip(c.unplaced), reading{read, epoch(read.Partition), consume.ReadCommitted})
		c.jumped = c.jumped || known && read.From != read.Found && consume.Reset == scenario.ResetLatest
		switch {
		case consume.NoCommit:
		case reply.Result == scenario.ResultOK:
			c.commit, c.doubted = commit{step, read.To}, nil
		default:
			// A commit of several partitions may fail for one alone.
			c.doubted = append(slices.Clip(c.doubted), read.To)
		}
	}
	return l
}

// See returns the ledger once it has judged every group by a view.
func (l Groups) See(v View) Groups {
	l.cursors, l.Unjudged = slices.Clone(l.cursors), nil
	for i := range l.cursors {
		c := &l.cursors[i]
		log, hasLog := v.Log(c.partition)
		if hasLog {
			c.place(log)
		}
		group, answers := v.Group(c.group)
		if answers {
			l.checkCommit(v, c, group.Offset(c.partition))
		}
		switch c.unsure = ""; {
		case !answers:
			c.unsure = "group " + c.group + " has other members, or a coordinator that cannot tell its offsets"
		case !hasLog:
			c.unsure = c.partition.String() + " has no leader that answers"
		default:
			l.checkSkips(v, c, log, group.Offset(c.partition))
		}
		if c.unsure != "" {
			l.Unjudged = append(l.Unjudged, c.unsure)
		}
	}
	return l
}

func (l *Groups) checkCommit(v View, c *cursor, offset int64) {
	if c.commit.step == 0 || offset == c.commit.offset || slices.Contains(c.doubted, offset) {
		return
	}
	l.report(c.commit.step, verdict.Violation{
		Guarantee: scenario.CommitStays, Step: v.Step, Partition: c.partition, Writer: "group " + c.group, Records: 1,
		Why: fmt.Sprintf("the commit of offset %d in step %d was acknowledged, and must survive every clean election", c.commit.offset, c.commit.step),
	}, v.unsafeIn(c.commit.step, v.coordinatorOf(scenario.OffsetsTopic, c.group)))
}

func (l *Groups) checkSkips(v View, c *cursor, log Log, offset int64) {
	c.skipped = 0
	for s := range records(log, max(c.first, log.Start), min(offset, log.HW), true) {
		missed := s.to - s.from - c.overlap(s.stretch)
		if c.skipped += missed; missed > 0 && s.foreign && log.Mixed {
			c.skipped, c.unsure = 0, "group "+c.group+" has passed offsets in "+c.partition.String()+" that may be the markers or aborted records of other writers"
			return
		}
	}
	if c.skipped == 0 {
		return
	}
	excuse := v.unsafeIn(c.began, c.partition, v.coordinatorOf(scenario.OffsetsTopic, c.group))
	if excuse == "" && c.jumped {
		excuse = "a member found no commit to go on from, and had asked for the latest offset"
	}
	l.report(c.began, verdict.Violation{
		Guarantee: scenario.NoSkip, Step: v.Step, Partition: c.partition, Writer: "group " + c.group, Records: c.skipped,
		Why: fmt.Sprintf("the group's commit at offset %d has passed records that it never fetched", offset),
	}, excuse)
}

// place finds the records of the latest readings in a log.
func (c *cursor) place(log Log) {
	for _, read := range c.unplaced {
		var got []stretch
		for s := range records(log, read.From, read.To, read.committedOnly) {
			if s.epoch > read.epoch {
				break
			}
			c.redelivered += c.overlap(s.stretch)
			got = append(got, s.stretch)
		}
		c.fetched = merged(slices.Concat(c.fetched, got))
	}
	c.unplaced = nil
}

func (a stretch) compare(b stretch) int {
	return cmp.Or(cmp.Compare(a.epoch, b.epoch), cmp.Compare(a.from, b.from))
}

// merged sorts stretches, and joins those that touch.
func merged(all []stretch) (joined []stretch) {
	slices.SortFunc(all, stretch.compare)
	for _, s := range all {
		if last := len(joined) - 1; last >= 0 && joined[last].epoch == s.epoch && s.from <= joined[last].to {
			joined[last].to = max(joined[last].to, s.to)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// overlap counts the offsets of a stretch that the group has fetched.
func (c *cursor) overlap(s stretch) (count int64) {
	i, _ := slices.BinarySearchFunc(c.fetched, s, stretch.compare)
	for _, f := range c.fetched[max(i-1, 0):] {
		if f.compare(stretch{epoch: s.epoch, from: s.to}) >= 0 {
			break
		} else if f.epoch == s.epoch {
			count += max(0, min(f.to, s.to)-max(f.from, s.from))
		}
	}
	return count
}

type found struct {
	stretch
	// foreign is set unless a produce step wrote it.
	foreign bool
}

// records returns what a log has between two offsets, without the markers and perhaps the aborted writes of scripted producers.
func records(log Log, from, to int64, committedOnly bool) iter.Seq[found] {
	return func(yield func(found) bool) {
		outcomes := trace.Outcomes(log.Spans)
		for i, span := range log.Spans {
			s := stretch{span.Epoch, max(span.Offset, from), min(span.End(), to)}
			if s.from < s.to && span.Marker == "" && (!committedOnly || outcomes[i] != trace.AbortMarker) && !yield(found{s, span.Step == 0}) {
				return
			}
		}
	}
}

// Figures returns those of a group's scripted members as of the latest view, or nil if none has read.
func (l Groups) Figures(group string) (f *trace.GroupFigures) {
	for _, c := range l.cursors {
		if c.group == group {
			f = cmp.Or(f, &trace.GroupFigures{})
			f.Redelivered, f.Skipped, f.Unsure = f.Redelivered+c.redelivered, f.Skipped+c.skipped, cmp.Or(f.Unsure, c.unsure)
		}
	}
	return f
}

// AppendKey appends bytes that tell apart ledgers which have had the same replies.
func (l Groups) AppendKey(key []byte) []byte {
	for _, c := range l.cursors {
		key = fmt.Append(key, c.fetched, c.redelivered)
	}
	return key
}
