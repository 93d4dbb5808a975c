package records

import (
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// finder holds sends against the logs that they have been matched with.
type finder struct {
	sight *ledger.Sight
	run   Run
	resends
	partitions map[scenario.Partition]*partition
	// late has the first try of each acknowledged record that is stored after a later one, and the send that overtook it.
	late map[try]*ledger.Send
	// lastStored has each connection's last send that is in a log, and several the clients that seem to have several producers.
	lastStored map[*ledger.Link]int
	several    map[*ledger.Client]bool
}

func newFinder(sight *ledger.Sight, run Run) *finder {
	f := &finder{
		sight: sight, run: run, resends: findResends(sight.Sends), partitions: map[scenario.Partition]*partition{},
		late: map[try]*ledger.Send{}, lastStored: map[*ledger.Link]int{}, several: map[*ledger.Client]bool{},
	}
	for p, sends := range sight.SendsByPartition() {
		if log := sight.Logs[p]; log != nil {
			f.partitions[p] = &partition{finder: f, log: log, sends: sends, elections: run.Elections(p)}
			f.partitions[p].checkOrder()
		}
	}
	for _, s := range sight.Sends {
		if s.Stored != nil {
			f.lastStored[s.Via] = s.Number
		}
	}
	return f
}

// outcome is what a producer knows about a record after its last attempt.
type outcome uint8

const (
	refused      outcome = iota // every attempt proved that it was not appended
	unknown                     // some attempt may have been appended
	acknowledged                // or sent, with acks=0
	aborted                     // written in a transaction that the producer never asked to commit
)

// after returns what is known once one more attempt has ended. Before the first, it is refused.
func (o outcome) after(result scenario.Result) outcome {
	switch {
	case result.Acknowledged():
		return acknowledged
	case result.Refused():
		return o
	}
	return unknown
}

// bundle is consecutive records of a batch that have shared all their tries, and their fate.
type bundle struct {
	tries   []try
	records int64
	// decisive is the first try that was acknowledged, or else the last.
	decisive try
	known    outcome
	// fate is empty while a broker may be yet to read them. Unsure says why they are unavailable.
	fate   trace.Fate
	unsure string
	// copies are their places in the logs, and expired counts those of them that the log's start has passed.
	copies  []stored
	expired int64
	// overtaker is a later send that is stored before them, or nil.
	overtaker *ledger.Send
	// ambiguous is set if their client has sent other records with the same content.
	ambiguous bool
}

// stored is a place at which a log has a try.
type stored struct {
	try
	batch *ledger.Batch
}

func (s stored) offset() int64 { return s.batch.Offset + int64(s.index) }

// eachBundle visits the records that a send was the first to try.
func (f *finder) eachBundle(s *ledger.Send, visit func(bundle)) {
	f.eachRecord(s, func(t try, records int64) {
		if tries, ambiguous := f.triesOf(t); tries[0] == t {
			b := bundle{tries: tries, records: records, ambiguous: ambiguous, overtaker: f.late[t]}
			f.settle(&b)
			visit(b)
		}
	})
}

// eachRecord visits a send's records: all at once, unless they have been resent or compacted one by one.
func (f *finder) eachRecord(s *ledger.Send, visit func(t try, records int64)) {
	log := f.sight.Logs[s.Partition]
	thinned := log != nil && log.Compacted && (s.Stored == nil || s.Stored.Left != nil)
	if s.Records == nil || !thinned && !f.split[s] {
		visit(try{s, 0}, int64(s.Count))
		return
	}
	for index := range s.Count {
		visit(try{s, index}, 1)
	}
}

// places returns where the logs have a try.
func (t try) places() (places []stored) {
	if t.Stored == nil {
		return nil
	}
	for _, b := range append([]*ledger.Batch{t.Stored}, t.Copies...) {
		if t.Records == nil || b.Has(t.index) {
			places = append(places, stored{t, b})
		}
	}
	return places
}

// settle gives a bundle its outcome and its fate.
func (f *finder) settle(b *bundle) {
	leaderless := false
	for _, t := range b.tries {
		if b.known != acknowledged {
			b.decisive = t
		}
		// An attempt that found no broker has stored nothing, whatever its producer was told.
		if t.Unsent() {
			continue
		}
		if b.known != acknowledged {
			b.known = b.known.after(t.Result)
		}
		b.copies = append(b.copies, t.places()...)
		leaderless = leaderless || f.partitions[t.Partition] == nil && !t.Result.Refused() && !t.Gone
	}
	switch {
	case leaderless:
		b.fate, b.unsure = trace.Unavailable, "wrote to a partition that has no leader that answers"
	case len(b.copies) > 0:
		f.settleStored(b)
	case b.known != acknowledged:
		b.fate = trace.Absent
	case b.decisive.Gone:
		b.fate = trace.Removed
	default:
		b.fate, b.unsure = f.partitions[b.decisive.Partition].missing(b)
	}
}

func (f *finder) settleStored(b *bundle) {
	b.fate, b.expired = trace.Hidden, b.records
	for _, c := range b.copies {
		log := f.sight.Logs[c.Partition]
		if c.batch.End <= log.HW {
			b.fate = trace.Readable
		}
		b.expired = min(b.expired, history.Range{From: c.offset(), To: log.Start}.Len())
	}
	switch {
	case b.expired < b.records:
	case b.known == acknowledged:
		b.fate = trace.Removed
	default:
		b.fate = trace.Absent
	}
}

// has reports whether some copy of the records is in a state.
func (b bundle) has(state ledger.State) bool {
	return slices.ContainsFunc(b.copies, func(c stored) bool { return c.batch.State == state })
}

// offset returns that of the records as it was acknowledged, or history.NoOffset.
func (b bundle) offset() int64 {
	if b.decisive.Offset == history.NoOffset {
		return history.NoOffset
	}
	return b.decisive.Offset + int64(b.decisive.index)
}

// resentAnew reports whether the records were sent again in a way that a broker cannot tell from new ones.
func (b bundle) resentAnew() bool {
	first := b.tries[0]
	return slices.ContainsFunc(b.tries[1:], func(t try) bool { return t.Sequence == nil || t.sequence() != first.sequence() })
}
