package audit

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/model/internal/check/groups"
	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/permit"
	"highwater/model/internal/check/records"
	"highwater/model/internal/check/script"
	"highwater/model/internal/check/transactions"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// fault is one guarantee, for one scripted write.
type fault struct {
	guarantee scenario.Guarantee
	step      int
	partition scenario.Partition
}

func (a fault) compare(b fault) int {
	return cmp.Or(a.step-b.step, trace.ComparePartitions(a.partition, b.partition), cmp.Compare(a.guarantee, b.guarantee))
}

func (c *Checker) writesTo(p scenario.Partition) *records.Writes {
	if c.writes[p] == nil {
		c.writes[p] = &records.Writes{Partition: p}
	}
	return c.writes[p]
}

// forgetWrites ends the writes to a topic that is being deleted, which takes its records lawfully.
func (c *Checker) forgetWrites(topic string) {
	for _, p := range c.run.Facts.Select(scenario.Selection{Topic: topic}) {
		if ws := c.writes[p]; ws != nil {
			c.deleted = append(c.deleted, ws.Unfound(true)...)
			delete(c.writes, p)
		}
	}
}

// leaderIn returns a partition's leader in a probe, or nil if it has none that answers.
func (c *Checker) leaderIn(seen trace.PartitionProbe) *trace.ReplicaProbe {
	leader := c.run.Facts.Partitions[seen.Partition].Leader
	if seen.LeaderAnswer(leader) == nil {
		return nil
	}
	return seen.Replica(leader)
}

func (c *Checker) logOf(p scenario.Partition, leader *trace.ReplicaProbe) history.Log {
	return ledger.FromProbe(p, leader.Log, c.run.LogStart(*leader), leader.Answer.HW, c.run.Compacted(p.Topic))
}

// writesSight is what scripted writes are judged in, besides their log. Only compaction needs their transactions.
func (c *Checker) writesSight(at trace.Time, log history.Log) ledger.Sight {
	sight := ledger.Sight{Ledger: &ledger.Ledger{}, At: at}
	if log.Compacted {
		sight.Ledger = ledger.Read(nil, c.book.Entries(), nil)
		sight.Unrecorded = c.open && c.run.Setup.Revision < 4 || c.looks.strangersWrote(c.run.History.Entries, at)
	}
	return sight
}

func (c *Checker) probeWrites(at trace.Time, probe *trace.Probe) {
	for _, seen := range probe.Partitions {
		leader := c.leaderIn(seen)
		if leader == nil {
			continue
		}
		log := c.logOf(seen.Partition, leader)
		c.noteStart(seen.Partition, log.Start)
		if ws := c.writes[seen.Partition]; ws != nil {
			for _, fate := range ws.Probe(leader.Log, log, c.writesSight(at, log), c) {
				c.takeFate(fate)
			}
			ws.Compared(at, log.HW, c)
		}
	}
}

// auditWrites returns the fate of every scripted write at the closing look, by step and then by partition.
func (c *Checker) auditWrites(at trace.Time, logs map[scenario.Partition]history.Log) []trace.Write {
	fates := slices.Clone(c.deleted)
	for p, ws := range c.writes {
		if log, leads := logs[p]; leads {
			fates = append(fates, ws.Audit(log, c.writesSight(at, log), c)...)
		} else {
			fates = append(fates, ws.Unfound(false)...)
		}
	}
	slices.SortFunc(fates, func(a, b trace.Write) int {
		return cmp.Or(a.Step-b.Step, trace.ComparePartitions(a.Partition, b.Partition))
	})
	return fates
}

// takeFate keeps the first violation of each guarantee by a write. A later election may bring a record back, which takes back a permitted loss.
func (c *Checker) takeFate(fate trace.Write) {
	ws := c.writes[fate.Partition]
	if ws == nil {
		return
	}
	breaches, regained := ws.Take(fate)
	if loss := (fault{scenario.NoLoss, fate.Step, fate.Partition}); regained && c.scripted[loss].Permitted {
		delete(c.scripted, loss)
	}
	for _, b := range breaches {
		key := fault{permit.Guarantee(b.Kind), b.Step, b.Partition}
		if _, known := c.scripted[key]; known {
			continue
		}
		cause := permit.Of(b.Breach, c.Elections)
		v := verdict.Violation{
			Guarantee: key.guarantee, Permitted: cause.Permitted, Why: cause.Why, Step: c.number, InAudit: c.auditing, Partition: b.Partition,
			Writer: fmt.Sprintf("step %d", b.Step), Records: b.Records, Written: b.Step,
		}
		v.Cover(b.Offset, b.Records)
		v.Blame(cause.Step())
		c.scripted[key] = v
	}
}

// judgeScripts holds the scripted producers and consumers against a probe, where no look was taken.
func (c *Checker) judgeScripts(at trace.Time, probe *trace.Probe) {
	partitions := probe.ByPartition()
	var sight *ledger.Sight
	c.book, sight = c.book.See(script.Probed{
		At: at, Static: c.run.Setup.Settings, Unrecorded: c.othersTransact(),
		Log: func(p scenario.Partition) (history.Log, bool) {
			if leader := c.leaderIn(partitions[p]); leader != nil {
				return c.logOf(p, leader), true
			}
			return history.Log{}, false
		},
		Transaction: func(id string) (trace.TransactionProbe, bool) {
			i := slices.IndexFunc(probe.Transactions, func(t trace.TransactionProbe) bool { return t.ID == id })
			if i < 0 {
				return trace.TransactionProbe{}, false
			}
			return probe.Transactions[i], !probe.Transactions[i].Result.Doubtful()
		},
		Group: func(name string) (trace.GroupProbe, bool) {
			i := slices.IndexFunc(probe.Groups, func(g trace.GroupProbe) bool { return g.Name == name })
			log := c.leaderIn(partitions[scenario.CoordinatorOf(scenario.InternalTopic(scenario.OffsetsTopic, c.run.Setup.Settings), name)])
			// A coordinator whose high watermark lags tells an older commit, though its log has the newer.
			if i < 0 || log == nil || log.Answer.HW < log.Answer.LEO || c.othersCommit(name) {
				return trace.GroupProbe{}, false
			}
			return probe.Groups[i], probe.Groups[i].Result == scenario.ResultOK
		},
	})
	c.book = c.book.Judged(c.number, transactions.Find(sight), groups.Find(sight), c.Elections)
}
