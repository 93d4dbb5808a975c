package workload

import (
	"cmp"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// clientScan is one pass over a partition's log, which finds for each record the try that stored it.
type clientScan struct {
	leaderScan
	audit     *clientAudit
	partition scenario.Partition
	// end is the offset after the last batch, and thinned is set if compaction has left a hole.
	end     int64
	thinned bool

	// placed are the sends that were told their offset, by that offset. Those in covering reach the present one.
	placed, covering []int32
	// unplaced are the other sends, with those that were refused last. Waiting holds their tries that have no record yet:
	// by their whole fingerprint, and for a log that has the broker's timestamps by their content alone.
	unplaced []int32
	waiting  map[bool]map[fingerprint][]try

	// lastStored has, for each connection, its last send that is in the log, and latest its last acknowledged record so far.
	lastStored map[int32]int
	latest     map[int32]int64
	// undecided has each producer's parts that have no marker yet.
	undecided map[int64][]*part
}

func (a *clientAudit) scan(p scenario.Partition, sends []int32, consumption *consumption) error {
	s := &clientScan{audit: a, partition: p, waiting: map[bool]map[fingerprint][]try{}, lastStored: map[int32]int{}, latest: map[int32]int64{}, undecided: map[int64][]*part{}}
	var refusals []int32
	for _, i := range sends {
		switch send := a.sends[i]; {
		case send.offset != noOffset:
			s.placed = append(s.placed, i)
		case send.result.Refused():
			refusals = append(refusals, i)
		default:
			s.unplaced = append(s.unplaced, i)
		}
	}
	s.unplaced = append(s.unplaced, refusals...)
	slices.SortStableFunc(s.placed, func(x, y int32) int { return cmp.Compare(a.sends[x].offset, a.sends[y].offset) })
	scanned, err := a.Logs.scan(p, func(log *LeaderLog, b batch) error {
		s.thinned, s.end = s.thinned || s.end > 0 && b.offset() > s.end, b.end()
		if consumption.batch(b); b.has(controlBit) {
			s.mark(b, b.end() <= log.HW)
		}
		records := int64(0)
		err := b.eachRecord(func(r record) bool {
			if records++; sends != nil {
				s.found(r, b.has(appendTimeBit), r.offset >= log.HW)
			}
			if r.offset >= log.Start {
				consumption.record(r.offset, b)
			}
			return true
		})
		s.thinned = s.thinned || !b.has(controlBit) && records < b.end()-b.offset()
		return err
	})
	if err != nil {
		return err
	}
	if scanned != nil {
		s.leaderScan, s.end, s.waiting, a.scans[p] = *scanned, max(s.end, scanned.Start), nil, s
	}
	consumption.finish(a, a.scans[p])
	return nil
}

// mayHaveRemoved reports whether retention or compaction can have taken a record that was stored at an offset, which may not be known.
func (s *clientScan) mayHaveRemoved(offset int64) bool {
	if offset == noOffset {
		return s.deleted > 0 || s.Compacted && s.thinned
	}
	return offset < s.deleted || s.Compacted && offset < s.end
}

func (s *clientScan) found(r record, restamped, hidden bool) {
	a, stored := s.audit, r.fingerprint()
	t, ok := s.byOffset(r.offset, stored, restamped)
	if !ok {
		if t, ok = s.byContent(stored, restamped, hidden); !ok {
			return
		}
	}
	if a.stored.add(t.number); hidden {
		a.hidden.add(t.number)
	}
	if a.sends[t.send].transaction != noTransaction {
		s.note(t, r.offset)
	}
	link := a.sends[t.send].link
	s.lastStored[link] = max(s.lastStored[link], int(t.send))
	s.checkOrder(t, r.offset)
}

// byOffset returns the try that was acknowledged at an offset with this record. After a truncation, several may have been.
func (s *clientScan) byOffset(offset int64, stored fingerprint, restamped bool) (match try, ok bool) {
	a := s.audit
	for ; len(s.placed) > 0 && a.sends[s.placed[0]].offset <= offset; s.placed = s.placed[1:] {
		s.covering = append(s.covering, s.placed[0])
	}
	s.covering = slices.DeleteFunc(s.covering, func(i int32) bool { return a.sends[i].offset+int64(a.sends[i].count) <= offset })
	for _, i := range s.covering {
		number := a.sends[i].first + offset - a.sends[i].offset
		if a.contents[number] != stored.content || !restamped && a.stamps[number] != stored.stamp {
			a.replaced.add(number)
		} else if !ok || i > match.send {
			match, ok = try{i, number}, true
		}
	}
	return match, ok
}

// byContent returns the oldest try with this record that was told no offset.
func (s *clientScan) byContent(stored fingerprint, restamped, hidden bool) (try, bool) {
	a := s.audit
	key := func(f fingerprint) fingerprint {
		if restamped {
			f.stamp = 0
		}
		return f
	}
	waiting := s.waiting[restamped]
	if waiting == nil {
		waiting = map[fingerprint][]try{}
		for _, i := range s.unplaced {
			for number := a.sends[i].first; number < a.sends[i].first+int64(a.sends[i].count); number++ {
				f := key(fingerprint{a.contents[number], a.stamps[number]})
				waiting[f] = append(waiting[f], try{i, number})
			}
		}
		s.waiting[restamped] = waiting
	}
	tries := waiting[key(stored)]
	for len(tries) > 0 && a.stored.has(tries[0].number) {
		tries = tries[1:]
	}
	if len(tries) == 0 {
		return try{}, false
	}
	// A record above the high watermark may be of a resend that came after the snapshot, and a broker's timestamp
	// leaves too little to tell a refused record from an equal one of Highwater's own.
	if a.sends[tries[0].send].result.Refused() && (hidden || restamped) {
		return try{}, false
	}
	waiting[key(stored)] = tries[1:]
	return tries[0], true
}

// checkOrder counts an acknowledged record that comes after one which its connection carried later.
// Between connections there is no order.
func (s *clientScan) checkOrder(t try, offset int64) {
	a, tries := s.audit, []try{t}
	if a.chained.has(t.number) {
		c := a.chains[t.number]
		first := !c.seen
		if a.offsets[t.number], c.seen, tries = offset, true, c.tries; !first || s.thinned || c.content != nil && c.content.records > 1 {
			return
		}
	}
	origin := &a.sends[tries[0].send]
	if a.partitions[origin.place] != s.partition || !slices.ContainsFunc(tries, func(t try) bool { return a.sends[t.send].result.Acknowledged() }) {
		return
	}
	if tries[0].number >= s.latest[origin.link] {
		s.latest[origin.link] = tries[0].number
		return
	}
	a.reportOf(*origin).Reordered++
	a.addRun(trace.ReorderedRun, tries, tries[0], s.partition, offset)
}
