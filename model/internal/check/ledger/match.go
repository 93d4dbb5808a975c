package ledger

import (
	"cmp"
	"slices"

	"highwater/model/trace/history"
)

// matcher finds the sends of a log's batches. Kafka stores a batch whole, so each came from one attempt.
type matcher struct {
	log *Log
	// placed are the sends that were told their offset, by that offset. Unplaced are the others, with those that were refused last.
	placed, unplaced []*Send
	// waiting has the unplaced sends by content, and known has all sends. Each is made when it is first needed.
	waiting, known map[history.Content][]*Send
}

// Match gives each batch of the log its send, and each of the partition's sends its places.
func (l *Log) Match(sends []*Send) {
	m := matcher{log: l}
	var refused []*Send
	for _, s := range sends {
		switch {
		case s.Offset != history.NoOffset:
			m.placed = append(m.placed, s)
		case s.Result.Refused():
			refused = append(refused, s)
		default:
			m.unplaced = append(m.unplaced, s)
		}
	}
	m.unplaced = append(m.unplaced, refused...)
	slices.SortStableFunc(m.placed, func(a, b *Send) int { return cmp.Compare(a.Offset, b.Offset) })

	var rest []*Batch
	for i := range l.Batches {
		if b := &l.Batches[i]; b.HasRecords() && b.Kind != history.Foreign && !store(m.byOffset(b), b) {
			rest = append(rest, b)
		}
	}
	for _, b := range rest {
		if !store(m.byContent(b), b) {
			store(m.once(b), b)
		}
	}
}

// store reports whether there is a send to store.
func store(s *Send, b *Batch) bool {
	if s == nil {
		return false
	}
	b.Send = s
	if s.Stored == nil {
		s.Stored = b
		return true
	}
	if b.Offset < s.Stored.Offset {
		s.Stored, b = b, s.Stored
	}
	s.Copies = append(s.Copies, b)
	return true
}

// byOffset returns the send that was acknowledged at the batch's offset. After a truncation several may have been, and the last stands.
func (m *matcher) byOffset(b *Batch) (match *Send) {
	first, _ := slices.BinarySearchFunc(m.placed, b.Offset, func(s *Send, offset int64) int { return cmp.Compare(s.Offset, offset) })
	for _, s := range m.placed[first:] {
		if s.Offset != b.Offset {
			break
		}
		if same(s, b) {
			match = s
		}
	}
	return match
}

// same reports whether a batch can be what is left of a send.
func same(s *Send, b *Batch) bool {
	switch {
	case s.Client().Role == history.Script:
		return s.Step == b.Step
	case b.Left == nil:
		return s.Hash == b.Hash && s.Count == b.Count && (b.Restamped || s.Timestamp == b.Timestamp)
	case b.End-b.Offset != int64(s.Count):
		return false
	}
	for i, index := range b.Left {
		if s.Records != nil && s.Records.At(int(index)).Hash != b.Records.At(i).Hash {
			return false
		}
	}
	return true
}

// index lists sends under each key by which a batch may look for them.
func (m *matcher) index(sends ...[]*Send) map[history.Content][]*Send {
	restamped := slices.ContainsFunc(m.log.Batches, func(b Batch) bool { return b.Restamped })
	byKey := map[history.Content][]*Send{}
	list := func(s *Send, key history.Content) { byKey[key] = append(byKey[key], s) }
	for _, s := range slices.Concat(sends...) {
		if s.Client().Role == history.Script {
			list(s, history.Content{Step: s.Step})
			continue
		}
		list(s, history.Content{Count: s.Count, Hash: s.Hash, Timestamp: s.Timestamp})
		if restamped {
			list(s, history.Content{Count: s.Count, Hash: s.Hash})
		}
		for i := 0; m.log.Compacted && i < s.Records.Len(); i++ {
			list(s, history.Content{Hash: s.Records.At(i).Hash})
		}
	}
	return byKey
}

// keys returns those under which the index may list a batch's send. A client that copies a scripted record copies its step too.
func keys(b *Batch) []history.Content {
	key := history.Content{Count: b.Count, Hash: b.Hash, Timestamp: b.Timestamp}
	if b.Left != nil {
		key = history.Content{Hash: b.Records.At(0).Hash}
	} else if b.Restamped {
		key.Timestamp = 0
	}
	return []history.Content{key, {Step: b.Step}}
}

// byContent returns the oldest send of the batch that was told no offset, and has no place yet.
func (m *matcher) byContent(b *Batch) *Send {
	if m.waiting == nil {
		m.waiting = m.index(m.unplaced)
	}
	for _, key := range keys(b) {
		queue := m.waiting[key]
		for len(queue) > 0 && queue[0].Stored != nil {
			queue = queue[1:]
			m.waiting[key] = queue
		}
		i := slices.IndexFunc(queue, func(s *Send) bool { return s.Stored == nil && same(s, b) })
		if i >= 0 && (!queue[i].Result.Refused() || m.accounted(queue[i], b)) {
			return queue[i]
		}
	}
	return nil
}

// accounted reports whether no attempt that the ledger lacks can have stored a batch. One above the high watermark may be a resend since.
func (m *matcher) accounted(s *Send, b *Batch) bool {
	client := s.Client()
	return client.Role == history.Script || b.End <= m.log.HW && client.Opaque == 0
}

// once returns the send of a batch that the log has more often than it was sent, or at another offset than was told.
func (m *matcher) once(b *Batch) *Send {
	if m.known == nil {
		m.known = m.index(m.placed, m.unplaced)
	}
	for _, key := range keys(b) {
		sends := m.known[key]
		if i := slices.IndexFunc(sends, func(s *Send) bool { return same(s, b) && m.accounted(s, b) }); i >= 0 {
			return sends[i]
		}
	}
	return nil
}
