package records

import (
	"math"
	"slices"
	"sort"
	"time"

	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/permit"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// partition is one log with the sends to it. It tells a lost record from one that Kafka had the right to remove.
type partition struct {
	*finder
	log       *ledger.Log
	sends     []*ledger.Send
	elections []permit.Election
	// The rest is worked out when it is first needed. Lowest has the lowest offset that a leader gave out from each send on.
	lowest []int64
	// newest has the highest offset at which each key may have been stored.
	newest map[uint64]int64
	// oldest has each client's first send that the files hold, and room is how many more offsets below them may have been its.
	oldest map[*ledger.Client]int
	room   int64
	// unaccounted is set if some send may have taken offsets that nobody was told.
	unaccounted bool
}

// onItsWay is how long a record that was sent with acks=0 is left out of the figures, if the broker is not known to have read it.
const onItsWay = time.Second

// missing returns the fate of records that were acknowledged and are in no log.
func (p *partition) missing(b *bundle) (fate trace.Fate, unsure string) {
	s, offset := b.decisive.Send, b.offset()
	if s.Acks == scenario.AcksNone && !s.Read() && s.Number >= p.lastStored[s.Via] {
		if p.sight.Final || s.Client().Role != history.Load && p.sight.At-s.At > onItsWay {
			return trace.Unavailable, "sent records with acks=0 that a broker may be yet to read, on a connection that is still open"
		}
		return "", ""
	}
	p.survey()
	switch {
	case offset == history.NoOffset && p.stray(s), offset != history.NoOffset && p.overwritten(b):
		return trace.Lost, ""
	case !p.compactable(b) && !p.expired(b):
		return trace.Lost, ""
	case s.Acks != scenario.AcksAll && p.unaccounted && s.Client().Role != history.Script && p.electedSince(s.At):
		return trace.Unavailable, "wrote records that retention or compaction may have removed, or that a change of leader may have lost before that"
	}
	return trace.Removed, ""
}

func (p *partition) survey() {
	if p.lowest != nil {
		return
	}
	p.lowest, p.oldest, p.room = make([]int64, len(p.sends)+1), map[*ledger.Client]int{}, p.log.Deleted
	p.lowest[len(p.sends)] = math.MaxInt64
	for i, s := range slices.Backward(p.sends) {
		p.lowest[i] = p.lowest[i+1]
		// The answer to a resend may be the offset of the first attempt, and a former leader's offsets are its own.
		first, _ := p.triesOf(try{s, 0})
		if s.Offset != history.NoOffset && first[0].Send == s && !p.stray(s) && !p.electedDuring(s.Ended, s.Ended+noticeLag) && !s.Gone {
			p.lowest[i] = min(p.lowest[i], s.Offset)
		}
		if first[0].Send == s && s.Offset != history.NoOffset && s.Offset < p.log.Deleted && !s.Gone && len(p.elections) == 0 {
			p.room -= min(int64(s.Count), p.log.Deleted-s.Offset)
		}
		if s.Stored != nil {
			p.oldest[s.Client()] = s.Number
		} else if s.Offset == history.NoOffset && !s.Result.Refused() && !s.Unsent() {
			p.unaccounted = true
		}
	}
}

// noticeLag is the longest that a broker is taken to know of an election before Highwater does.
const noticeLag = time.Second

// stray reports whether a send went to a broker that had lost the leadership.
func (p *partition) stray(s *ledger.Send) bool {
	return len(p.elections) > 0 && permit.LeaderAt(p.elections, s.At) != s.Via.Broker && !p.electedDuring(s.At, s.At+noticeLag)
}

func (p *partition) electedSince(at trace.Time) bool { return p.electedDuring(at, permit.Never) }

func (p *partition) electedDuring(from, to trace.Time) bool {
	return slices.ContainsFunc(p.elections, func(e permit.Election) bool { return from <= e.At && e.At <= to })
}

// overwritten reports whether the offsets of missing records are known to have been cut off or given to others.
func (p *partition) overwritten(b *bundle) bool {
	s, offset := b.decisive.Send, b.offset()
	if offset >= p.log.End {
		return true
	}
	if there := p.log.At(offset); there != nil && there.Kind != history.Emptied && there.Kind != history.Foreign {
		return !slices.ContainsFunc(b.tries, func(t try) bool { return t.Send == there.Send })
	}
	later := sort.Search(len(p.sends), func(i int) bool { return p.sends[i].At > s.Ended })
	return p.lowest[later] < offset+b.records
}

// expired reports whether the log's start has passed missing records.
func (p *partition) expired(b *bundle) bool {
	if offset := b.offset(); offset != history.NoOffset {
		return offset+b.records <= p.log.Deleted
	}
	// With acks=0 only the order is known. Retention takes the oldest records first, so it has not taken
	// one that was sent after a record which the files still hold.
	oldest, held := p.oldest[b.decisive.Client()]
	if held && oldest < b.decisive.Number || p.room < b.records {
		return false
	}
	p.room -= b.records
	return true
}

// compactable reports whether the cleaner may have removed missing records: it takes those of aborted transactions,
// those whose key has been written since, and a tombstone whose time is over.
func (p *partition) compactable(b *bundle) bool {
	s := b.decisive.Send
	if !p.log.Compacted {
		return false
	}
	if s.Transaction != nil && !s.Transaction.Committed {
		return true
	}
	record, keyed := b.decisive.record()
	switch {
	case !keyed:
		// The keys that Highwater makes up are all different.
		return false
	case record.Key == 0, p.sight.Unrecorded:
		// The cleaner drops a record from before the topic was compacted that has no key.
		return true
	case record.Tombstone && p.sight.At-s.At >= p.run.TombstoneLife(s.Partition.Topic):
		return true
	}
	newest, written := p.newestOffsets()[record.Key]
	return written && (b.offset() == history.NoOffset || newest >= b.offset()+b.records)
}

// record returns what stands for a try's key, unless Highwater has made that up.
func (t try) record() (history.Record, bool) {
	switch {
	case t.Records != nil:
		return t.Records.At(int(t.index)), true
	case t.Key != nil:
		return *t.Key, true
	}
	return history.Record{}, false
}

func (p *partition) newestOffsets() map[uint64]int64 {
	if p.newest != nil {
		return p.newest
	}
	p.newest = map[uint64]int64{}
	note := func(key uint64, offset int64) { p.newest[key] = max(p.newest[key], offset) }
	for _, b := range p.log.Batches {
		for i := range b.Records.Len() {
			note(b.Records.At(i).Key, b.OffsetOf(i))
		}
	}
	// The later record may have gone too, as a tombstone does. One that was told no offset may have been anywhere.
	for _, s := range p.sends {
		for index := int32(0); index < s.Count && !s.Result.Refused(); index++ {
			record, keyed := try{s, index}.record()
			switch {
			case !keyed:
				index = s.Count
			case s.Stored != nil:
				note(record.Key, s.Stored.Offset+int64(index))
			case s.Offset != history.NoOffset:
				note(record.Key, s.Offset+int64(index))
			case record.Tombstone:
				note(record.Key, math.MaxInt64)
			}
		}
	}
	return p.newest
}
