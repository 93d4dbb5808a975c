package records

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/permit"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Writes follows the scripted writes to one partition from probe to probe. It chooses those whose fate can have changed,
// so that a probe costs no more than what is new, and remembers what the probes have shown of each.
type Writes struct {
	Partition scenario.Partition
	sent      []write
	// compared counts the writes that were looked for at the last probe with a leader. That one was taken at comparedAt,
	// after so many elections, and showed this high watermark and log start.
	compared, comparedElections int
	comparedAt                  trace.Time
	hw, start                   int64
}

// write is the batch that one produce step sent to one partition.
type write struct {
	scenario.Produce
	step int
	via  scenario.NodeID
	trace.Interval
	result scenario.Result
	// before counts the records of the writes before it. Offset is where it was acknowledged or last seen, or history.NoOffset.
	before, offset int64
	seen, lost     bool
	// compacted is set once it has gone from a compacted log that had the right to remove it.
	compacted bool
}

// Breach is a guarantee that one scripted write breaks.
type Breach struct {
	permit.Breach
	Step int
}

// Send notes the request of a step.
func (ws *Writes) Send(step int, produce scenario.Produce, via scenario.NodeID, at trace.Time) {
	w := write{Produce: produce, step: step, via: via, Interval: trace.Interval{From: at, To: at}, offset: history.NoOffset}
	if n := len(ws.sent); n > 0 {
		w.before = ws.sent[n-1].before + int64(ws.sent[n-1].Records())
	}
	ws.sent = append(ws.sent, w)
}

// Answer notes the reply to a step's request, if it has made one.
func (ws *Writes) Answer(step int, reply trace.Reply, at trace.Time) {
	if i, found := ws.find(step); found {
		w := &ws.sent[i]
		w.result, w.To = reply.Result, at
		if reply.Result == scenario.ResultOK {
			w.offset = reply.Offset
		}
	}
}

func (ws *Writes) find(step int) (int, bool) {
	return slices.BinarySearchFunc(ws.sent, step, func(w write, step int) int { return w.step - step })
}

// Start returns where the leader's log started at the last probe.
func (ws *Writes) Start() int64 { return ws.start }

// Lost returns the steps whose writes the leader's log lacks.
func (ws *Writes) Lost() (steps []int) {
	for _, w := range ws.sent {
		if w.lost {
			steps = append(steps, w.step)
		}
	}
	return steps
}

// Unfound returns every write, with a fate that no log has shown: removed if its topic has been deleted, and otherwise unavailable.
func (ws *Writes) Unfound(deleted bool) (fates []trace.Write) {
	for _, w := range ws.sent {
		fate := trace.Unavailable
		if deleted {
			fate = map[bool]trace.Fate{true: trace.Removed, false: trace.Absent}[w.result.Acknowledged()]
		}
		fates = append(fates, trace.Write{Step: w.step, Partition: ws.Partition, Result: w.result, Records: int64(w.Records()), Fate: fate})
	}
	return fates
}

// Probe returns the fates that can have changed since the last probe, by a leader's spans. The sight gives the time and the scripted transactions.
// Under one leader a log only grows, so after the new writes it goes back only as far as the first one that is still there.
func (ws *Writes) Probe(spans []trace.Span, log history.Log, sight ledger.Sight, run Run) []trace.Write {
	ws.start = log.Start
	window, steady := map[int]bool{}, ws.comparedElections == len(run.Elections(ws.Partition))
	for i, w := range slices.Backward(ws.sent) {
		held := slices.ContainsFunc(spans, func(span trace.Span) bool { return span.Step <= w.step && w.step <= max(span.Step, span.Through) })
		if i < ws.compared && steady && (held || w.lost || w.compacted || w.offset < ws.start) {
			break
		}
		window[i] = true
	}
	for _, span := range spans {
		for _, step := range []int{span.Step, span.Through} {
			if i, found := ws.find(step); found {
				window[i] = true
			}
		}
	}
	chosen := slices.Sorted(maps.Keys(window))
	log.Batches = ws.unmerge(spans, log.Batches, chosen)
	return ws.fates(chosen, log, sight, run)
}

// unmerge gives each of the chosen writes a batch of its own, where a span has merged it with others.
func (ws *Writes) unmerge(spans []trace.Span, batches []history.Batch, chosen []int) (apart []history.Batch) {
	for k, span := range spans {
		rest := batches[k]
		first, known := ws.find(span.Step)
		from, _ := slices.BinarySearch(chosen, first)
		for _, i := range chosen[from:] {
			w := ws.sent[i]
			if !known || w.step > span.Through {
				break
			}
			own := history.Batch{Offset: span.Offset + w.before - ws.sent[first].before, Epoch: span.Epoch, Content: history.Content{Step: w.step}}
			own.End = own.Offset + int64(w.Records())
			if rest.Offset < own.Offset {
				apart = append(apart, history.Batch{Offset: rest.Offset, End: own.Offset, Epoch: span.Epoch})
			}
			apart, rest.Offset = append(apart, own), own.End
		}
		if rest.Offset < rest.End {
			apart = append(apart, rest)
		}
	}
	return apart
}

// Audit returns the fate of every write, by a leader's whole log.
func (ws *Writes) Audit(log history.Log, sight ledger.Sight, run Run) []trace.Write {
	ws.start = log.Start
	all := make([]int, len(ws.sent))
	for i := range all {
		all[i] = i
	}
	return ws.fates(all, log, sight, run)
}

// keySeed makes the hashes by which scripted keys are compared with each other.
var keySeed = maphash.MakeSeed()

// fates has some writes judged as any client's are.
func (ws *Writes) fates(chosen []int, stored history.Log, sight ledger.Sight, run Run) (fates []trace.Write) {
	client, transactions := &ledger.Client{Caller: history.Caller{Role: history.Script}}, map[int]*ledger.Transaction{}
	for _, s := range sight.Sends {
		if stored.Compacted && s.Client().Role == history.Script {
			transactions[s.Step] = s.Transaction
		}
	}
	sends := make([]*ledger.Send, len(chosen))
	for k, i := range chosen {
		w := &ws.sent[i]
		sends[k] = &ledger.Send{
			Sent:    &history.Sent{Stamp: history.Stamp{At: w.From}, Content: history.Content{Count: int32(w.Records()), Step: w.step}, Acks: w.Acks},
			Outcome: ledger.Outcome{Ended: w.To, Result: w.result}, Number: k, Via: &ledger.Link{Client: client, Broker: w.via},
			Partition: ws.Partition, Offset: w.offset, Transaction: transactions[w.step],
		}
		if w.Key != "" {
			sends[k].Key = &history.Record{Key: maphash.String(keySeed, w.Key) | 1, Tombstone: w.Tombstone}
		}
	}
	log := ledger.NewLog(stored)
	for i := range log.Batches {
		// A write is judged by its own reply here, whatever becomes of its transaction.
		log.Batches[i].State = ledger.Committed
	}
	log.Match(sends)
	sight.Ledger, sight.Logs = &ledger.Ledger{Sends: sends}, map[scenario.Partition]*ledger.Log{ws.Partition: log}
	f := newFinder(&sight, run)
	for k, s := range sends {
		w := &ws.sent[chosen[k]]
		f.eachBundle(s, func(b bundle) {
			fate := trace.Write{Step: w.step, Partition: ws.Partition, Result: w.result, Records: b.records, Fate: cmp.Or(b.fate, trace.Lost), Copies: len(b.copies)}
			if len(b.copies) > 0 {
				w.offset, fate.Reordered, fate.RefusedButPresent = b.copies[0].offset(), b.overtaker != nil, b.known == refused
			}
			if w.compacted && fate.Fate == trace.Lost {
				fate.Fate = trace.Removed
			}
			fates = append(fates, fate)
		})
	}
	return fates
}

// Take remembers the fate of a write, and returns what it newly breaks. Regained is set if the write had been lost, and is back.
func (ws *Writes) Take(fate trace.Write) (breaches []Breach, regained bool) {
	i, found := ws.find(fate.Step)
	if !found {
		return nil, false
	}
	w := &ws.sent[i]
	add := func(kind trace.RunKind, times int) {
		sent := &trace.Sending{Via: w.via, Acks: w.Acks, Result: w.result, Ended: w.To}
		run := trace.Run{Kind: kind, Partition: ws.Partition, Records: int64(times * w.Records()), Offset: w.offset, Interval: w.Interval, Sent: sent}
		b := permit.Breach{Run: run}
		if w.seen {
			b.Seen, b.Committed = ws.comparedAt, w.offset+int64(w.Records()) <= ws.hw
		}
		breaches = append(breaches, Breach{b, w.step})
	}
	if fate.Copies > 1 {
		add(trace.DuplicatedRun, fate.Copies-1)
	}
	if fate.Reordered {
		add(trace.ReorderedRun, 1)
	}
	if fate.RefusedButPresent {
		add(trace.UnrefusedRun, 1)
	}
	expired := w.offset != history.NoOffset && w.offset < ws.start
	switch {
	case fate.Copies > 0 && fate.Fate != trace.Lost:
		regained, w.seen, w.lost = w.lost, true, false
	case fate.Fate == trace.Removed:
		w.compacted = w.compacted || !w.lost && !expired && w.offset != history.NoOffset
	case fate.Fate == trace.Lost && !w.lost && !w.compacted && !expired:
		w.lost = true
		add(trace.LostRun, 1)
	}
	return breaches, regained
}

// Compared ends a probe whose fates have been taken.
func (ws *Writes) Compared(at trace.Time, hw int64, run Run) {
	ws.compared, ws.comparedElections, ws.comparedAt, ws.hw = len(ws.sent), len(run.Elections(ws.Partition)), at, hw
}

// Present reports whether the last probe showed a write in the log, above its start.
func (ws *Writes) Present(step int) bool {
	i, found := ws.find(step)
	return found && ws.sent[i].seen && !ws.sent[i].lost && !ws.sent[i].compacted && ws.sent[i].offset >= ws.start
}

// Count returns how many writes there have been.
func (ws *Writes) Count() int { return len(ws.sent) }

// Lasting reports whether the last probe showed a write that the cleaner must keep: the last value of its key, outside any transaction.
func (ws *Writes) Lasting(step int) bool {
	if !ws.Present(step) {
		return false
	}
	i, _ := ws.find(step)
	w := ws.sent[i]
	return w.Key != "" && !w.Tombstone && w.Producer == "" && !slices.ContainsFunc(ws.sent[i+1:], func(later write) bool { return later.Key == w.Key })
}
