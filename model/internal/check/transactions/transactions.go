// Package transactions holds each transaction against what the logs and its coordinator say of it.
// It serves scripted producers, loads and clients, in a run and in a prediction alike.
package transactions

import (
	"fmt"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// Findings is what the transactions break, and how many of each client's were judged.
type Findings struct {
	Flaws   []ledger.Flaw
	Tallies map[*ledger.Client]*trace.TransactionTally
}

// Find judges every transaction in sight.
func Find(sight *ledger.Sight) Findings {
	found := Findings{Tallies: map[*ledger.Client]*trace.TransactionTally{}}
	for _, t := range sight.Transactions {
		tally := found.Tallies[t.Client]
		if tally == nil {
			tally = &trace.TransactionTally{Protocol: t.Client.Protocol}
			found.Tallies[t.Client] = tally
		}
		ledger.Count(&tally.Checked, found.judge(sight, t))
		if t.Committed {
			tally.Committed++
		} else if Abandoned(sight, t) {
			tally.Aborted++
		}
	}
	return found
}

// Abandoned reports whether a transaction is over for its client, with no request to commit it.
func Abandoned(sight *ledger.Sight, t *ledger.Transaction) bool {
	return t.CommitAsked == 0 && (t.Closed || sight.Final || t.To < t.Client.Exited)
}

// part is the records of one transaction that a log has, and that met one end. Each scripted write is a part of its own.
type part struct {
	partition scenario.Partition
	first     *ledger.Batch
	// acknowledged counts those of the records that the client was told of.
	records, acknowledged int64
	// settled is set if one of them was stored before the coordinators were asked.
	settled bool
}

// partsOf returns what the logs hold of a transaction, and a partition of it that has no leader, if there is one.
func partsOf(sight *ledger.Sight, t *ledger.Transaction) (parts []*part, unseen *scenario.Partition) {
	latest := map[scenario.Partition]*part{}
	for _, s := range t.Sends {
		log, b := sight.Logs[s.Partition], s.Stored
		if log == nil && !s.Gone {
			unseen = &s.Partition
		}
		if b == nil {
			continue
		}
		p := latest[s.Partition]
		if p == nil || p.first.State != b.State || t.Client.Role == history.Script {
			p = &part{partition: s.Partition, first: b}
			parts, latest[s.Partition] = append(parts, p), p
		}
		told := s.Result == scenario.ResultOK
		if p.records += int64(s.Count); told {
			p.acknowledged += int64(s.Count)
		}
		// A scripted write is stored, if at all, by the end of a step.
		p.settled = p.settled || b.End <= log.HW || told && s.Ended < sight.Asked || t.Client.Role == history.Script
	}
	return parts, unseen
}

// judge returns why it cannot judge all of a transaction, or nothing.
func (f *Findings) judge(sight *ledger.Sight, t *ledger.Transaction) (why string) {
	parts, unseen := partsOf(sight, t)
	report := func(kind trace.RunKind, p *part, records int64, detail string, others ...*part) {
		run := trace.Run{Kind: kind, Partition: p.partition, Records: records, Offset: p.first.Offset, Interval: t.Interval}
		// A scripted producer keeps its id and epoch through whatever its coordinator forgets.
		since := t.From
		if t.Client.Role == history.Script {
			since = t.Client.From
		}
		for _, involved := range append([]*part{p}, others...) {
			run.RestsOn = append(run.RestsOn, sight.Since(involved.partition, t.From))
		}
		run.RestsOn = append(slices.Compact(run.RestsOn), sight.TransactionLog(t.ID, since))
		f.Flaws = append(f.Flaws, ledger.Flaw{Run: run, Client: t.Client, Step: p.first.Send.Step, Detail: detail})
	}
	committed := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.first.State != ledger.Committed })
	known, answers := sight.Coordinated[t.ID]
	for _, p := range parts {
		switch state := p.first.State; {
		case state == ledger.Committed && t.CommitAsked == 0:
			report(trace.UnaskedRun, p, p.records, "producer "+t.Client.Name+" had not asked to commit this transaction")
		case state == ledger.Aborted && t.Committed && p.acknowledged > 0:
			report(trace.RolledBackRun, p, p.acknowledged, "producer "+t.Client.Name+" was told that the transaction had committed, and this write of it is aborted")
		case state != ledger.Open || !p.settled:
		case !answers:
			why = "has a transaction open whose coordinator does not answer"
		case !known.Known || known.Producer != p.first.Producer || !known.Prepared && !slices.Contains(known.Partitions, p.partition):
			report(trace.HangingRun, p, p.records, "the coordinator of "+t.ID+" does not know that this transaction is open, so nothing will end it")
		}
	}
	for _, p := range parts {
		if p.first.State == ledger.Aborted && len(committed) > 0 {
			other := committed[0]
			detail := fmt.Sprintf("the write of step %d to %s is committed, and belongs to the same transaction", other.first.Send.Step, other.partition)
			report(trace.TornRun, p, p.records, detail, committed...)
		}
	}
	if unseen != nil {
		return "has a transaction in " + unseen.String() + ", which has no leader that answers"
	}
	return why
}
