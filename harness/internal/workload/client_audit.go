package workload

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// Topics is what the metadata log says of topics.
type Topics struct {
	// Names has the name of every topic that there has been, by its id.
	Names map[[16]byte]string
	// Deleted says when a topic of each name was last deleted.
	Deleted map[string]trace.Time
}

// Partition returns the partition that a request means. Its topic has no name if the id is not known.
func (t Topics) Partition(p Place) scenario.Partition {
	return scenario.Partition{Topic: cmp.Or(p.Topic, t.Names[p.TopicID]), Index: p.Index}
}

// ClientAudit says how to audit clients.
type ClientAudit struct {
	Logs   LeaderLogs
	Topics Topics
	Coordinated
	Now trace.Time
	// Final is set at the end of the run. It adds the slices of time, and leaves no record out for being on its way.
	Final bool
}

// clientAudit holds a history against the logs, in one pass over each.
type clientAudit struct {
	*Clients
	ClientAudit
	resends
	// partitions has the partition of each place, and reports the figures of each client.
	partitions []scenario.Partition
	reports    []*clientReport

	// scans has each log that was read, and nil for one without a leader.
	scans map[scenario.Partition]*clientScan
	// stored are the tries that a log holds, and hidden those of them above the high watermark.
	// Replaced are those at whose offset it has another record.
	stored, hidden, replaced numbers
	// offsets has where each stored try of a chain is.
	offsets map[int64]int64
	// parts has what the logs hold of each transaction. Aborted are the tries under an abort marker, and decided those under a commit marker.
	parts            map[int32][]*part
	aborted, decided numbers
	groups           map[string]trace.GroupFigures
}

// WireAudit is the figures of all that the relay records.
type WireAudit struct {
	// Clients has every app, and each outside client that has written or read. Loads has the tapped loads, by name.
	Clients []trace.Client
	Loads   map[string]trace.Client
	Groups  map[string]trace.GroupFigures
}

// AddTo gives a load's own figures what only the wire shows.
func (w WireAudit) AddTo(load *trace.Load) {
	seen := w.Loads[load.Name]
	load.Transactions, load.Groups = seen.Transactions, seen.Groups
	// Its own audit has counted what was rolled back as lost.
	load.Flaws = slices.DeleteFunc(slices.Concat(seen.Flaws, seen.Runs), func(run trace.Run) bool {
		return slices.Contains([]trace.RunKind{trace.RolledBackRun, trace.LostRun, trace.DuplicatedRun, trace.ReorderedRun, trace.VanishedRun}, run.Kind)
	})
}

// Audit holds the history against the logs. Call it on a Snapshot, which was taken after the logs' high watermarks
// and the coordinators were asked. Records that have no outcome yet are left out.
func (c *Clients) Audit(how ClientAudit) (WireAudit, error) {
	a := &clientAudit{Clients: c, ClientAudit: how, scans: map[scenario.Partition]*clientScan{}, offsets: map[int64]int64{}, parts: map[int32][]*part{}, groups: map[string]trace.GroupFigures{}}
	for _, place := range c.places {
		a.partitions = append(a.partitions, how.Topics.Partition(place))
	}
	for _, client := range c.clients {
		a.reports = append(a.reports, newClientReport(client))
	}
	a.findResends()
	written, consumptions := map[scenario.Partition][]int32{}, a.consumptions()
	for i, s := range c.sends {
		if p := a.partitions[s.place]; !a.deleted(p, s.began) {
			written[p] = append(written[p], int32(i))
		}
	}
	partitions := slices.AppendSeq(slices.Collect(maps.Keys(written)), maps.Keys(consumptions))
	slices.SortFunc(partitions, trace.ComparePartitions)
	for _, p := range slices.Compact(partitions) {
		if err := a.scan(p, written[p], consumptions[p]); err != nil {
			return WireAudit{}, err
		}
	}
	a.countWrites()
	a.judgeTransactions()
	a.judgeCommits()
	for _, f := range c.faults {
		a.reports[f.client].addFlaw(trace.Run{Kind: f.kind, Partition: a.partitions[f.place], Records: 1, Offset: noOffset, Interval: f.Interval})
	}
	audit := WireAudit{Loads: map[string]trace.Client{}, Groups: a.groups}
	for name, rebalances := range c.rebalances {
		figures := a.groups[name]
		figures.Rebalances = rebalances
		a.groups[name] = figures
	}
	for i, client := range c.clients {
		if client.Load {
			audit.Loads[client.Name] = a.reports[i].finish(how)
		} else if client.matters() {
			audit.Clients = append(audit.Clients, a.reports[i].finish(how))
		}
	}
	return audit, nil
}

// deleted reports whether what was done to a partition at some time has gone with its topic.
func (a *clientAudit) deleted(p scenario.Partition, at trace.Time) bool {
	return at < a.Topics.Deleted[p.Topic]
}

func (a *clientAudit) reportOf(s send) *clientReport { return a.reports[a.links[s.link].client] }

// countWrites gives each record its outcome and its fate.
func (a *clientAudit) countWrites() {
	single := make([]try, 1)
	for i, s := range a.sends {
		report := a.reportOf(s)
		report.attempt(a.partitions[s.place], s)
		resent := false
		for number := s.first; number < s.first+int64(s.count); number++ {
			if single[0] = (try{int32(i), number}); !a.chained.has(number) {
				a.countRecord(report, single, false)
			} else if c := a.chains[number]; c.tries[0].number == number {
				a.countRecord(report, c.tries, c.content != nil && c.content.records > 1)
			} else {
				resent = true
			}
		}
		if resent {
			report.Retries++
		}
	}
}

// countRecord counts one record, given all its tries. Ambiguous is set if the client has sent other records with its content.
func (a *clientAudit) countRecord(report *clientReport, tries []try, ambiguous bool) {
	// decisive is the first try that was acknowledged, or else the last.
	decisive, known, leaderless := tries[0], refused, false
	var copies []try
	stored, hidden := 0, true
	for _, t := range tries {
		s := &a.sends[t.send]
		if known != acknowledged {
			decisive, known = t, known.after(s.result)
		}
		if p := a.partitions[s.place]; a.stored.has(t.number) {
			if stored, hidden = stored+1, hidden && a.hidden.has(t.number); len(tries) > 1 {
				copies = append(copies, t)
			}
		} else if !s.result.Refused() && !a.deleted(p, s.began) && a.scans[p] == nil {
			leaderless = true
		}
	}
	s := &a.sends[decisive.send]
	if s.result == "" {
		return
	}
	if s.transaction != noTransaction && known != refused {
		// In a transaction, a record is acknowledged by the commit.
		switch t := a.transactions[s.transaction]; {
		case a.neverAsked(t):
			report.outcome(aborted, s.result, s.due, s.ended)
			return
		case !t.closed:
			return
		case !t.committed:
			known = unknown
		}
		if slices.ContainsFunc(tries, func(t try) bool { return a.aborted.has(t.number) }) {
			if report.outcome(known, s.result, s.due, s.ended); known == acknowledged {
				report.Lost++
			}
			return
		}
		hidden = !slices.ContainsFunc(tries, func(t try) bool { return a.decided.has(t.number) })
	}
	report.outcome(known, s.result, a.sends[tries[0].send].due, s.ended)
	switch {
	case leaderless:
		report.unavailable("wrote to a partition that has no leader that answers")
	case stored > 0 && hidden:
		report.Hidden++
	case stored > 0:
		report.Readable++
	case known == acknowledged:
		a.explainMissing(report, tries, decisive)
	}
	if stored > 0 && known == refused {
		report.RefusedButPresent++
	}
	for _, again := range copies[min(1, len(copies)):] {
		if report.Duplicated++; ambiguous {
			report.Ambiguous++
		}
		a.addRun(trace.DuplicatedRun, copies, copies[0], a.partitions[a.sends[again.send].place], a.offsets[again.number])
	}
}

// onItsWay is how long a record that was sent with acks=0 is left out of the figures, if the broker is not known to have read it.
const onItsWay = time.Second

// explainMissing counts a record that was acknowledged and is in no log.
func (a *clientAudit) explainMissing(report *clientReport, tries []try, t try) {
	s := a.sends[t.send]
	p, offset := a.partitions[s.place], int64(noOffset)
	if s.offset != noOffset {
		offset = s.offset + t.number - s.first
	}
	scan := a.scans[p]
	switch {
	case a.deleted(p, s.began):
		report.Removed++
	case s.acks == scenario.AcksNone && int(t.send) >= max(a.links[s.link].handled, scan.lastStored[s.link]):
		if a.Final || a.Now-s.began > onItsWay {
			report.unavailable("sent records with acks=0 that a broker may be yet to read, on a connection that is still open")
		}
	case a.replaced.has(t.number) || !scan.mayHaveRemoved(offset):
		report.Lost++
		a.addRun(trace.LostRun, tries, t, p, offset)
	case scan.Reelected:
		report.unavailable("wrote records that retention or compaction may have removed, or that a change of leader may have lost before that")
	default:
		report.Removed++
	}
}

// addRun adds a faulty record to its client's runs. Cause is the try that explains it.
func (a *clientAudit) addRun(kind trace.RunKind, tries []try, cause try, p scenario.Partition, offset int64) {
	s := a.sends[cause.send]
	sent := trace.Sending{
		Via: a.links[s.link].broker, Acks: s.acks, Result: s.result, Idempotent: s.idempotent(), Resent: len(tries) > 1,
		SameSequence: s.idempotent(), ReusedSequence: a.reused[cause.send],
	}
	during := trace.Interval{From: s.began, To: s.ended}
	for _, t := range tries {
		sent.SameSequence = sent.SameSequence && a.sequenceOf(t) == a.sequenceOf(cause)
		// Only the try that was acknowledged says which election can have lost a record.
		if other := a.sends[t.send]; kind != trace.LostRun {
			during = trace.Interval{From: min(during.From, other.began), To: max(during.To, other.began, other.ended)}
		}
	}
	a.reportOf(s).addRun(runKey{kind, p, s.link, sent}, offset, during, s.ended)
}
