package audit

import (
	"slices"

	"highwater/model/internal/check/groups"
	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/replicas"
	"highwater/model/internal/check/transactions"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// looks unpacks a history's looks, one after another.
type looks struct {
	// unpacked counts them, and leaders has the batches of each partition's latest digest.
	unpacked int
	leaders  map[scenario.Partition][]history.Batch
	// scanned counts the entries that have been searched for a write by an app or an outside client, and strangers is set once one was found.
	scanned   int
	strangers bool
}

// upTo returns the leaders' logs at a look, which is not before any that has been asked for. They last until the next call.
func (l *looks) upTo(number int, all []history.Look) map[scenario.Partition]history.Log {
	if l.leaders == nil {
		l.leaders = map[scenario.Partition][]history.Batch{}
	}
	for ; l.unpacked < number; l.unpacked++ {
		for _, d := range all[l.unpacked].Digests {
			if !d.Follower {
				l.leaders[d.Partition] = append(l.leaders[d.Partition][d.Kept.From:d.Kept.To], d.Batches...)
			}
		}
	}
	logs := map[scenario.Partition]history.Log{}
	for _, d := range all[number-1].Digests {
		if !d.Follower {
			d.Batches = l.leaders[d.Partition]
			logs[d.Partition] = d.Log
		}
	}
	return logs
}

// strangersWrote reports whether an app or an outside client has written anything by some time.
func (l *looks) strangersWrote(entries []history.Entry, by trace.Time) bool {
	for ; !l.strangers && l.scanned < len(entries) && entries[l.scanned].When().At <= by; l.scanned++ {
		sent, writes := entries[l.scanned].(*history.Sent)
		l.strangers = writes && sent.Records != nil
	}
	return l.strangers
}

// look runs the checkers at a look. Without figures, it judges the scripted producers and consumers only.
func (c *Checker) look(number int, withFigures, final bool) figures {
	look := c.run.History.Looks[number-1]
	stored := c.looks.upTo(number, c.run.History.Looks)
	if look.Full {
		return figures{full: true}
	}
	sight := c.sight(look, stored, final)
	written, read := transactions.Find(sight), groups.Find(sight)
	c.book = c.book.Judged(c.number, written, read, c.Elections)
	if !withFigures {
		return figures{}
	}
	found := c.figuresOf(sight, look, written, read)
	if found.logs = stored; look.Compared {
		found.replicas = c.compare(look, stored, sight)
	}
	return found
}

func (c *Checker) sight(look history.Look, stored map[scenario.Partition]history.Log, final bool) *ledger.Sight {
	sight := &ledger.Sight{
		Asked: look.Asked, At: look.At, Final: final, Static: c.run.Setup.Settings, Logs: map[scenario.Partition]*ledger.Log{},
		Coordinated: map[string]history.Transaction{}, Offsets: map[string]map[scenario.Partition]int64{},
	}
	for p, log := range stored {
		sight.Logs[p] = ledger.NewLog(log)
	}
	c.book = c.book.Placed(func(p scenario.Partition) *ledger.Log { return sight.Logs[p] })
	sight.Ledger = ledger.Read(c.run.History.Entries[:look.Entries], c.book.Entries(), look.Topics)
	for _, heard := range look.Heard {
		if client := sight.Find(heard.Caller); client != nil {
			client.To = max(client.To, heard.At)
		}
	}
	for _, t := range look.Transactions {
		sight.Coordinated[t.ID] = t
	}
	for _, group := range look.Groups {
		if c.heldBack(stored[sight.GroupLog(group.Group, 0, 0).Partition]) {
			continue
		}
		sight.Offsets[group.Group] = map[scenario.Partition]int64{}
		for _, committed := range group.Committed {
			sight.Offsets[group.Group][committed.Partition] = committed.Offset
		}
	}
	sight.Match()
	return sight
}

// heldBack reports whether a coordinator may tell an older commit than its log has. A new one does so until its high watermark
// has passed what it inherited, and one that has restarted below min ISR for as long as that lasts.
func (c *Checker) heldBack(log history.Log) bool {
	if log.HW >= log.End {
		return false
	}
	state := c.run.Facts.Partitions[log.Partition]
	i, _ := slices.BinarySearchFunc(log.Batches, log.HW, history.Batch.Compare)
	return len(state.ISR) < c.run.Facts.MinISR(log.Partition) || i < len(log.Batches) && log.Batches[i].Epoch < state.Epoch
}

// compare holds each follower of a look against its leader.
func (c *Checker) compare(look history.Look, leaders map[scenario.Partition]history.Log, sight *ledger.Sight) *trace.Comparison {
	found, counted := &trace.Comparison{}, map[scenario.Partition]bool{}
	for _, d := range look.Digests {
		if !d.Follower {
			continue
		}
		leader := leaders[d.Partition]
		d.Batches, counted[d.Partition] = slices.Concat(leader.Batches[d.Kept.From:d.Kept.To], d.Batches), true
		if disagreement, differs := replicas.Compare(leader, d.Log); differs {
			found.Disagreements = append(found.Disagreements, disagreement)
		}
	}
	sent := sight.SendsByPartition()
	for _, replica := range look.Unread {
		p := replica.Partition
		if (leaders[p].HW > 0 || c.writes[p] != nil || sent[p] != nil) && !slices.Contains(found.Unread, p) {
			found.Unread, counted[p] = append(found.Unread, p), true
		}
	}
	found.Partitions = int64(len(counted))
	return found
}
