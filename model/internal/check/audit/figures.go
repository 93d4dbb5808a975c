package audit

import (
	"cmp"
	"slices"

	"highwater/model/internal/check/groups"
	"highwater/model/internal/check/inputs"
	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/records"
	"highwater/model/internal/check/transactions"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
	"highwater/model/verdict"
)

// figures is what the checkers make of one look. A trace from before revision 4 has it as the recorder worked it out.
type figures struct {
	// full is set if the history had reached its limit, so that there are none.
	full     bool
	loads    []trace.Load
	clients  []trace.Client
	groups   map[string]*trace.GroupFigures
	replicas *trace.Comparison
	inputs   *verdict.Inputs
	// unexplained counts the records that no client is known to have sent, and logs has the leaders'.
	unexplained map[scenario.Partition]int64
	logs        map[scenario.Partition]history.Log
}

// findings is what the checkers have found in one sight.
type findings struct {
	sight   *ledger.Sight
	records records.Findings
	written transactions.Findings
	read    *groups.Findings
	flaws   map[*ledger.Client][]trace.Run
}

// maxFlaws is how many flaws a client has before each is joined to an earlier one of its kind, partition and step.
const maxFlaws = 1000

func (c *Checker) figuresOf(sight *ledger.Sight, look history.Look, written transactions.Findings, read *groups.Findings) figures {
	f := findings{sight, records.Find(sight, c), written, read, map[*ledger.Client][]trace.Run{}}
	type kindOfFlaw struct {
		client    *ledger.Client
		kind      trace.RunKind
		partition scenario.Partition
		step      int
	}
	latest := map[kindOfFlaw]int{}
	for _, flaw := range slices.Concat(written.Flaws, read.Flaws) {
		key, flaws := kindOfFlaw{flaw.Client, flaw.Kind, flaw.Partition, c.StepAt(flaw.From)}, f.flaws[flaw.Client]
		if i, known := latest[key]; known && len(flaws) >= maxFlaws {
			flaws[i].Records, flaws[i].To = flaws[i].Records+flaw.Records, max(flaws[i].To, flaw.To)
		} else {
			latest[key], f.flaws[flaw.Client] = len(flaws), append(flaws, flaw.Run)
		}
	}

	found := figures{groups: map[string]*trace.GroupFigures{}, unexplained: f.records.Unexplained, inputs: inputs.Find(sight, c)}
	for name := range read.Recorded {
		if read.Recorded[name] {
			found.groups[name] = read.Groups[name]
		}
	}
	for _, l := range c.loads {
		if writer := sight.Find(history.Caller{Role: history.Load, Name: l.spec.Name}); writer != nil {
			found.loads = append(found.loads, f.load(l.spec, writer, look.Unjoined[l.spec.Name]))
		}
	}
	for _, client := range sight.Clients {
		if client.Role == history.App || client.Role == history.Outside && client.Active {
			found.clients = append(found.clients, f.client(client))
		}
	}
	return found
}

// client adds what a client's transactions and reads show to the figures of its records.
func (f findings) client(of *ledger.Client) trace.Client {
	client, reading := *cmp.Or(f.records.Figures[of], &trace.Client{Load: trace.Load{Unjudged: of.Unread}}), *cmp.Or(f.read.Readers[of], &groups.Reading{})
	client.Transactions, client.Groups = f.written.Tallies[of], f.read.Tallies[of]
	client.Consumed, client.Redelivered, client.Sought, client.Commits = reading.Consumed, reading.Redelivered, reading.Sought, reading.Commits
	client.Unjudged, client.Remarks = slices.Concat(client.Unjudged, reading.Unjudged), slices.Concat(client.Remarks, reading.Remarks)
	for _, flaw := range f.flaws[of] {
		switch flaw.Kind {
		case trace.VanishedRun:
			client.Vanished, client.Runs = client.Vanished+flaw.Records, append(client.Runs, flaw)
		case trace.SkippedRun:
			client.Skipped, client.Runs = client.Skipped+flaw.Records, append(client.Runs, flaw)
		default:
			client.Flaws = append(client.Flaws, flaw)
		}
	}
	return client
}

// load returns a load's figures with those of its group. Unjoined is why that has never joined, if so.
func (f findings) load(spec scenario.Load, writer *ledger.Client, unjoined string) trace.Load {
	load := f.client(writer).Load
	if spec.Group == "" {
		return load
	}
	load.Group = &trace.Group{Name: spec.Group, Error: unjoined}
	member := f.sight.Find(history.Caller{Role: history.Group, Name: spec.Name})
	if member != nil {
		read := f.client(member)
		load.Group.Redelivered, load.Group.Vanished, load.Groups = read.Redelivered, read.Vanished, read.Groups
		load.Runs, load.Flaws, load.Unjudged = append(load.Runs, read.Runs...), append(load.Flaws, read.Flaws...), append(load.Unjudged, read.Unjudged...)
		load.Transactions = addTransactions(load.Transactions, read.Transactions)
	}
	if spec.CopyTo == "" {
		f.countRead(&load, writer, member)
		return load
	}
	copying := records.FindCopies(f.sight, spec, writer, member)
	load.Group.Copy, load.Group.Consumed, load.Group.Unread = &copying.Copy, copying.Copied, copying.Unread
	load.Flaws = append(load.Flaws, copying.Flaws...)
	return load
}

func addTransactions(a, b *trace.TransactionTally) *trace.TransactionTally {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &trace.TransactionTally{
		Checked:   trace.Checked{Of: a.Of + b.Of, Unjudged: a.Unjudged + b.Unjudged, Why: slices.Concat(a.Why, b.Why)},
		Committed: a.Committed + b.Committed, Aborted: a.Aborted + b.Aborted, Protocol: min(cmp.Or(a.Protocol, b.Protocol), cmp.Or(b.Protocol, a.Protocol)),
	}
}

// countRead counts the records of a load that its group has fetched, and the readable ones that it has not. A batch counts once, however often it is stored.
func (f findings) countRead(load *trace.Load, writer, member *ledger.Client) {
	type batch struct {
		partition scenario.Partition
		first     int64
	}
	fetched, readable := map[batch]int64{}, map[batch]int64{}
	for _, s := range f.sight.Sends {
		log := f.sight.Logs[s.Partition]
		if s.Client() != writer || log == nil {
			continue
		}
		key := batch{s.Partition, s.Numbers[0].From}
		switch b := s.Stored; {
		case b != nil && b.State != ledger.Aborted:
			offsets := history.Range{From: b.Offset, To: b.End}
			got := f.read.Fetched(member, s.Partition, offsets, b.Epoch)
			fetched[key] = max(fetched[key], got)
			if b.State == ledger.Committed && b.End <= log.HW && b.End > log.Start {
				offsets.From = max(offsets.From, log.Start)
				readable[key] = max(readable[key], got+offsets.Len()-f.read.Fetched(member, s.Partition, offsets, b.Epoch))
			}
		case b == nil && s.Offset != history.NoOffset && s.Offset < log.Deleted:
			offsets := history.Range{From: s.Offset, To: s.Offset + int64(s.Count)}
			fetched[key] = max(fetched[key], f.read.Fetched(member, s.Partition, offsets, history.AnyEpoch))
		}
	}
	for key, count := range fetched {
		load.Group.Consumed, load.Group.Unread = load.Group.Consumed+count, load.Group.Unread+max(readable[key]-count, 0)
	}
}
