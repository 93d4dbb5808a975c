package records

import (
	"cmp"
	"slices"

	"highwater/model/internal/check/ledger"
	"highwater/model/internal/check/transactions"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// tally gathers the figures of one load or client.
type tally struct {
	trace.Client
	finder *finder
	of     *ledger.Client
	times
	// open has the place in Runs of the latest run of each kind.
	open map[runKey]int
	// pending is set if an attempt still awaits its outcome.
	pending bool
	// succeeded has when it sent each acknowledged write to a partition. It is made when it is first needed.
	succeeded map[scenario.Partition][]trace.Time
}

func newTally(f *finder, client *ledger.Client) *tally {
	load := trace.Load{
		Name: client.Name, Interval: client.Interval, Results: map[scenario.Result]int64{}, Unjudged: client.Unread,
		Tally: trace.Tally{Unknown: client.Opaque, Unavailable: client.Opaque},
	}
	t := &tally{Client: trace.Client{Load: load, App: client.Role == history.App, Library: client.Library}, finder: f, of: client, open: map[runKey]int{}}
	for _, why := range client.Failures {
		t.Remarks = append(t.Remarks, "A connection failed: "+why+".")
	}
	return t
}

// strength orders the levels of acks.
var strength = map[string]int{"0": 1, "1": 2, "all": 3}

// told returns the outcome of a send as its producer counts it. For a load, that of its transaction's end follows a success.
func (t *tally) told(s *ledger.Send) ledger.Outcome {
	end := s.Transaction
	switch {
	case t.of.Role != history.Load:
	case s.Again && t.of.Exited == 0:
		return ledger.Outcome{}
	case end == nil || s.Result != scenario.ResultOK:
	case end.Finished || t.of.Exited > 0:
		return ledger.Outcome{Ended: end.To, Result: cmp.Or(end.Result, scenario.ResultNoReply)}
	default:
		return ledger.Outcome{}
	}
	return s.Outcome
}

func (t *tally) apart(topic string) bool { return !t.of.Own() && t.finder.run.OfFramework(topic) }

// attempt takes each of the client's sends in turn.
func (t *tally) attempt(s *ledger.Send) {
	if topic := s.Partition.Topic; t.apart(topic) {
		t.Apart = ledger.Note(t.Apart, topic)
	} else if !s.Unsent() {
		t.Idempotent = s.Sequence != nil && (t.Idempotent || t.Acks == "")
		if acks := s.Acks.String(); t.Acks == "" || strength[acks] < strength[t.Acks] {
			t.Acks = acks
		}
	}
	told := t.told(s)
	t.pending = t.pending || told.Result == ""
	t.times.attempt(s.Partition, s.Ready, told, s.Failed())
	if !t.finder.split[s] || s.Unsent() {
		return
	}
	resent := false
	t.finder.eachRecord(s, func(record try, _ int64) {
		tries, _ := t.finder.triesOf(record)
		resent = resent || tries[slices.IndexFunc(tries, func(t try) bool { return !t.Unsent() })] != record
	})
	if resent {
		t.Retries++
	}
}

// count takes records that have shared their tries.
func (t *tally) count(b bundle) {
	told, known, hidden := t.told(b.decisive.Send), b.known, b.fate == trace.Hidden
	if told.Result == "" {
		return
	}
	// In a transaction, a record is acknowledged by the commit.
	if end := b.decisive.Transaction; end != nil && known != refused {
		switch {
		case transactions.Abandoned(t.finder.sight, end):
			t.outcome(b, aborted, told)
			return
		case !end.Closed:
			return
		case !end.Committed:
			known = unknown
		}
		hidden = !b.has(ledger.Committed)
	}
	t.outcome(b, known, told)
	p := t.finder.partitions[b.decisive.Partition]
	if p != nil && p.log.Compacted && b.resentAnew() && p.mayHaveRemovedACopy(b.tries) && !t.apart(p.log.Topic) {
		t.Unjudged = ledger.Note(t.Unjudged, "resent records without idempotence to a compacted topic, where the cleaner may have taken a duplicate")
	}
	switch {
	case b.has(ledger.Aborted):
		// The checker of transactions says why.
		if known == acknowledged {
			t.Lost += b.records
		}
	case b.fate == trace.Unavailable:
		t.Unavailable, t.Unjudged = t.Unavailable+b.records, ledger.Note(t.Unjudged, b.unsure)
	case len(b.copies) > 0:
		t.countStored(b, known, hidden)
	case known != acknowledged:
		if t.abandoned(b) && !t.apart(b.decisive.Partition.Topic) {
			t.Abandoned += b.records
			t.addRun(b.run(trace.AbandonedRun, t.finder))
		}
	case b.fate == trace.Removed:
		t.Removed += b.records
	case b.fate == trace.Lost:
		t.Lost += b.records
		t.addRun(b.run(trace.LostRun, t.finder))
	}
}

func (t *tally) countStored(b bundle, known outcome, hidden bool) {
	if hidden {
		t.Hidden += b.records - b.expired
	} else {
		t.Readable += b.records - b.expired
	}
	if known == acknowledged {
		t.Removed += b.expired
	}
	for _, run := range b.runs(t.finder) {
		if run.Kind != trace.UnrefusedRun && !run.Sent.SameSequence && t.apart(run.Topic) {
			continue
		}
		counts := map[trace.RunKind]*int64{trace.DuplicatedRun: &t.Duplicated, trace.ReorderedRun: &t.Reordered, trace.UnrefusedRun: &t.RefusedButPresent}
		*counts[run.Kind] += run.Records
		if run.Kind == trace.DuplicatedRun && b.ambiguous {
			t.Ambiguous += run.Records
		}
		t.addRun(run)
	}
}

// outcome counts what the producer knows of some records.
func (t *tally) outcome(b bundle, known outcome, told ledger.Outcome) {
	// A transaction that a load aborts on purpose has no result: it neither failed nor was acknowledged.
	if known != aborted || told.Result != scenario.ResultOK || t.of.Role != history.Load {
		t.Results[told.Result] += b.records
	}
	slice := t.series.at(told.Ended - t.From)
	switch known {
	case refused:
		t.Refused, slice.Refused = t.Refused+b.records, slice.Refused+b.records
	case aborted:
		t.Aborted += b.records
	case unknown:
		t.Unknown, slice.Unknown = t.Unknown+b.records, slice.Unknown+b.records
	case acknowledged:
		t.Acknowledged, slice.Acknowledged = t.Acknowledged+b.records, slice.Acknowledged+b.records
		first := b.tries[0]
		longest := max(told.Ended-first.Due, 0)
		t.addLatencies(longest, first.Pace, b.records)
		slice.MaxLatency, t.Max = max(slice.MaxLatency, longest), max(t.Max, longest)
	}
}

func (t *tally) finish() *trace.Client {
	sight := t.finder.sight
	switch {
	case t.of.Role == history.Load:
		t.To = cmp.Or(t.of.Exited, sight.At)
	case t.pending:
		t.To = max(t.To, sight.At)
	}
	for p, ready := range t.of.Waiting {
		t.times.attempt(p, ready, ledger.Outcome{}, false)
	}
	t.times.finish(&t.Load, sight.Final)
	for _, run := range t.Runs {
		if run.Kind == trace.LostRun {
			t.addLoss(run)
		}
	}
	if t.finder.several[t.of] {
		t.Remarks = append(t.Remarks, "It writes to a partition on several connections at once, so order is checked within each producer id or connection.")
	}
	return &t.Client
}

func (t *tally) addLoss(run trace.Run) {
	i := slices.IndexFunc(t.Losses, func(loss trace.Loss) bool { return loss.Partition == run.Partition })
	if i < 0 {
		i, t.Losses = len(t.Losses), append(t.Losses, trace.Loss{Partition: run.Partition, Interval: trace.Interval{From: run.Sent.Ended}})
	}
	t.Losses[i].Records, t.Losses[i].To = t.Losses[i].Records+run.Records, max(t.Losses[i].To, run.To)
}
