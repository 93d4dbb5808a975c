package records

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/model/internal/check"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// write is the batch that one produce step sent to one partition.
type write struct {
	step   int
	at     trace.Time
	result scenario.Result
	// stray is set if it went to a broker that the controller did not have as the leader.
	stray bool
	// offset is where it was acknowledged or last seen. With acks=0 it is not known until then.
	offset int64
	seen   bool
	lost   bool
	// compacted is set once it has gone from a compacted log that had the right to remove it.
	compacted bool
}

// writes is a partition's scripted writes, and how far its leader's log has been compared with them.
type writes struct {
	sent []write
	// compared counts the writes that were looked for at the last probe with a leader. That one was taken at comparedAt,
	// after so many elections, and showed this high watermark and log start.
	compared, comparedElections int
	comparedAt                  trace.Time
	hw, start                   int64
}

func (ws *writes) send(step int, at trace.Time, stray bool) {
	ws.sent = append(ws.sent, write{step: step, at: at, stray: stray})
}

func (ws *writes) find(step int) *write {
	if i, found := slices.BinarySearchFunc(ws.sent, step, func(w write, step int) int { return w.step - step }); found {
		return &ws.sent[i]
	}
	return nil
}

func (ws *writes) lostSteps() (steps []int) {
	for _, w := range ws.sent {
		if w.lost {
			steps = append(steps, w.step)
		}
	}
	return steps
}

// fault is one guarantee, for one scripted write.
type fault struct {
	guarantee scenario.Guarantee
	step      int
	partition scenario.Partition
}

func (a fault) compare(b fault) int {
	return cmp.Or(a.step-b.step, trace.ComparePartitions(a.partition, b.partition), cmp.Compare(a.guarantee, b.guarantee))
}

// report keeps the first violation of a guarantee by a write.
func (c *checker) report(f fault, copies int, permitted bool, why string) {
	if _, known := c.scripted[f]; !known {
		c.scripted[f] = verdict.Violation{
			Guarantee: f.guarantee, Permitted: permitted, Why: why, Step: c.number, InAudit: c.auditing, Partition: f.partition,
			Writer: fmt.Sprintf("step %d", f.step), Records: int64(copies * c.run.Produce(f.step).Records()),
		}
	}
}

// readLog looks for the scripted writes in the leader's log. Under one leader a log only grows, so after the new
// writes it goes back only as far as the first one that is still there.
func (c *checker) readLog(p *partition, at trace.Time, leader trace.ReplicaProbe) {
	p.start = c.run.LogStart(leader)
	for i := len(p.sent) - 1; i >= 0; i-- {
		w := &p.sent[i]
		held := check.Holds(leader.Log, w.step)
		if i < p.compared && p.comparedElections == len(p.elections) && (held || w.lost || w.offset < p.start) {
			break
		}
		if held {
			c.found(p, w)
		} else if !c.compactedAway(p, w, at, leader) {
			c.missing(p, w)
		}
	}
	latest := 0
	for i, span := range leader.Log {
		if w := p.find(span.Step); w != nil {
			copied := span.Step <= latest && check.Holds(leader.Log[:i], span.Step)
			if !copied {
				w.offset = span.Offset
			}
			c.checkCopies(p, w, trace.Write{Copies: copies(copied), Reordered: !copied && span.Step < latest && w.result.Acknowledged(), RefusedButPresent: w.result.Refused()})
			if w.result.Acknowledged() {
				latest = max(latest, span.Step, span.Through)
			}
		}
	}
	p.compared, p.comparedElections, p.comparedAt, p.hw = len(p.sent), len(p.elections), at, leader.Answer.HW
}

// compactedAway reports whether a write that a leader's log lacks has left a hole there, and may have been compacted.
func (c *checker) compactedAway(p *partition, w *write, at trace.Time, leader trace.ReplicaProbe) bool {
	replaced := (w.seen || w.result == scenario.ResultOK) && (w.offset >= leader.LEO() || slices.ContainsFunc(leader.Log, func(span trace.Span) bool {
		return span.Step != 0 && span.Offset <= w.offset && w.offset < span.End()
	}))
	w.compacted = w.compacted || !w.lost && !replaced && c.compactable(p, w, at)
	return w.compacted
}

// compactable reports whether a write's key has been written since, or it is a tombstone whose time is over.
func (c *checker) compactable(p *partition, w *write, at trace.Time) bool {
	produce := c.run.Produce(w.step)
	return produce.Key != "" && c.run.Compacted(p.id.Topic) && (produce.Tombstone && at-w.at >= c.run.TombstoneLife(p.id.Topic) ||
		c.open || slices.ContainsFunc(p.sent, func(later write) bool {
		return later.step > w.step && !later.result.Refused() && c.run.Produce(later.step).Key == produce.Key
	}))
}

func copies(copied bool) int {
	if copied {
		return 2
	}
	return 1
}

// found takes back a permitted loss: a later election may bring the record back.
func (c *checker) found(p *partition, w *write) {
	if f := (fault{scenario.NoLoss, w.step, p.id}); w.lost && c.scripted[f].Permitted {
		delete(c.scripted, f)
	}
	w.seen, w.lost = true, false
}

// missing judges a write that the leader's log does not have.
func (c *checker) missing(p *partition, w *write) {
	produce := c.run.Produce(w.step)
	known := w.seen || w.result == scenario.ResultOK
	if w.lost || w.compacted || !w.result.Acknowledged() || w.offset < p.start && (known || !w.stray) {
		return
	}
	acks := produce.Acks
	if w.seen && acks == scenario.AcksOne && w.offset+int64(produce.Records()) <= p.hw {
		acks = scenario.AcksAll
	}
	end := int64(check.Whole)
	if known {
		end = w.offset + int64(produce.Records())
	}
	permitted, why := p.loss(acks, end, func(e election) bool {
		if w.seen {
			return e.at > p.comparedAt && (!check.Holds(e.kept, w.step) || acks == scenario.AcksOne)
		}
		return e.at > w.at || w.stray && e.until > w.at
	})
	w.lost = true
	c.report(fault{scenario.NoLoss, w.step, p.id}, 1, permitted, why)
}

func (c *checker) checkCopies(p *partition, w *write, stored trace.Write) {
	if stored.Copies > 1 {
		c.report(fault{scenario.NoDuplicate, w.step, p.id}, stored.Copies-1, false, "a batch that was sent once must be stored at most once")
	}
	if stored.Reordered && w.result == scenario.ResultSent {
		c.report(fault{scenario.InOrder, w.step, p.id}, 1, true, "acks=0 promises nothing")
	} else if stored.Reordered {
		c.report(fault{scenario.InOrder, w.step, p.id}, 1, false, "a write that was acknowledged must come before every later one")
	}
	if stored.RefusedButPresent {
		c.report(fault{scenario.RefusalIsFinal, w.step, p.id}, 1, false, refusalIsFinal)
	}
}

const refusalIsFinal = "an error that says nothing was appended must leave nothing in the log"

// auditWrite takes the closing audit's word on a write. It returns why the write cannot be judged, or nothing.
func (c *checker) auditWrite(stored trace.Write, at trace.Time) (gap string) {
	p := c.partition(stored.Partition)
	w := p.find(stored.Step)
	if w == nil {
		return "" // Its topic has been deleted.
	}
	c.checkCopies(p, w, stored)
	switch stored.Fate {
	case trace.Lost, trace.Absent:
		c.missing(p, w)
	case trace.Readable, trace.Hidden:
		c.found(p, w)
	case trace.Removed:
		if c.run.Produce(w.step).Key != "" && c.run.Compacted(p.id.Topic) {
			if !c.compactable(p, w, at) {
				c.missing(p, w)
			}
		} else if w.offset >= p.start {
			return "went missing as if by retention, but no probe showed that the log's start had moved"
		}
	default:
		if w.result != scenario.ResultNoLeader {
			return "could not be looked for, since the partition has no leader that answers"
		}
	}
	return ""
}
