package records_test

import (
	"errors"
	"flag"
	"os"
	"slices"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"highwater/model/internal/check/checktest"
	"highwater/model/internal/check/records"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

func TestMain(m *testing.M) {
	// The command line is parsed later, so -rapid.seed still overrides this.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type exchange = checktest.Exchange

const ok, noReply, refusal = scenario.ResultOK, scenario.ResultNoReply, scenario.Result("NOT_ENOUGH_REPLICAS")

func write(x *exchange, stored bool, result scenario.Result, values ...string) {
	x.Write(x.Batch(values...), stored, result)
}

func figures(x *exchange) *trace.Client {
	sight := x.Sight()
	return records.Find(sight, x).Figures[sight.Clients[0]]
}

func idempotent(x *exchange, number int32, values ...string) *history.Sent {
	sent := x.Batch(values...)
	sent.Acks, sent.Sequence = scenario.AcksAll, &history.Sequence{Session: checktest.Session, Number: number}
	return sent
}

func blind(x *exchange, stored bool, value string) *history.Sent {
	sent := x.Batch(value)
	sent.Acks = scenario.AcksNone
	x.Write(sent, stored, scenario.ResultSent)
	return sent
}

// expire has retention take the log's first batches.
func expire(x *exchange, batches int) {
	x.Log.Start, x.Log.Batches = x.Log.Batches[batches-1].End, x.Log.Batches[batches:]
}

// compact has the cleaner take one batch.
func compact(x *exchange, batch int) {
	x.Log.Compacted, x.Log.Batches = true, slices.Delete(x.Log.Batches, batch, batch+1)
}

type tallyCase struct {
	play func(*exchange)
	want trace.Tally
}

func checkTallies(t *testing.T, cases map[string]tallyCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			x := checktest.New()
			c.play(x)
			NewWithT(t).Expect(figures(x).Tally).To(Equal(c.want))
		})
	}
}

func TestWhatCountsAsADuplicateOrALoss(t *testing.T) {
	checkTallies(t, map[string]tallyCase{
		"equal values, each sent once": {func(x *exchange) { write(x, true, ok, "a", "a"); write(x, true, ok, "a") }, trace.Tally{Acknowledged: 3, Readable: 3}},
		"a resend that is batched anew": {func(x *exchange) {
			write(x, true, noReply, "a", "b")
			write(x, true, ok, "a")
			write(x, true, ok, "b", "c")
		}, trace.Tally{Acknowledged: 3, Readable: 3, Duplicated: 2}},
		"a resend of what was not stored":   {func(x *exchange) { write(x, false, noReply, "a"); write(x, true, ok, "a") }, trace.Tally{Acknowledged: 1, Readable: 1}},
		"an equal value behind an open one": {func(x *exchange) { write(x, true, "", "a"); write(x, true, ok, "a") }, trace.Tally{Acknowledged: 1, Readable: 1}},
		"a batch that the broker has stored twice": {func(x *exchange) {
			sent := x.Batch("a")
			x.Write(sent, true, ok)
			x.Store(sent)
		}, trace.Tally{Acknowledged: 1, Readable: 1, Duplicated: 1}},
		"a refusal that was stored":            {func(x *exchange) { write(x, true, refusal, "a") }, trace.Tally{Refused: 1, Readable: 1, RefusedButPresent: 1}},
		"an equal value in a lost one's place": {func(x *exchange) { write(x, false, ok, "a"); write(x, true, ok, "a") }, trace.Tally{Acknowledged: 2, Readable: 1, Lost: 1}},
		"above the high watermark":             {func(x *exchange) { write(x, true, ok, "a"); x.Hidden = 1 }, trace.Tally{Acknowledged: 1, Hidden: 1}},
		"an idempotent resend that is acknowledged twice": {func(x *exchange) {
			x.Write(idempotent(x, 0, "a"), true, ok)
			x.Ask(idempotent(x, 0, "a"), ok, 0)
		}, trace.Tally{Acknowledged: 1, Readable: 1}},
		"an idempotent producer of equal values, whose resend is still to come": {func(x *exchange) {
			x.Write(idempotent(x, 0, "a", "a"), true, noReply)
			x.Write(idempotent(x, 2, "a"), true, ok)
		}, trace.Tally{Acknowledged: 1, Unknown: 2, Readable: 3}},
		"acks=0 that the broker has read":   {func(x *exchange) { x.Add(&history.Handled{Stamp: blind(x, false, "a").Stamp}) }, trace.Tally{Acknowledged: 1, Lost: 1}},
		"acks=0 that it may be yet to read": {func(x *exchange) { blind(x, false, "a") }, trace.Tally{Acknowledged: 1, Unavailable: 1}},
		"a write that cannot be decoded":    {func(x *exchange) { x.Add(&history.Unread{Stamp: x.Stamp(), Writes: true}) }, trace.Tally{Unknown: 1, Unavailable: 1}},
	})
}

func TestOrderIsThatOfFirstAttemptsOnAllOfAClientsConnections(t *testing.T) {
	reordered := trace.Tally{Acknowledged: 2, Readable: 2, Reordered: 1}
	checkTallies(t, map[string]tallyCase{
		"on one connection":     {func(x *exchange) { write(x, false, refusal, "a"); write(x, true, ok, "b"); write(x, true, ok, "a") }, reordered},
		"across a reconnection": {func(x *exchange) { write(x, false, noReply, "a"); write(x, true, ok, "b"); write(x, true, ok, "a") }, reordered},
		"resent in order": {
			func(x *exchange) { write(x, false, noReply, "a"); write(x, true, ok, "a"); write(x, true, ok, "b") }, trace.Tally{Acknowledged: 2, Readable: 2},
		},
	})
}

func TestOnlyWhatRetentionOrTheCleanerMayTakeIsRemoved(t *testing.T) {
	removed, lost := trace.Tally{Acknowledged: 2, Readable: 1, Removed: 1}, trace.Tally{Acknowledged: 2, Readable: 1, Lost: 1}
	two := func(first, second string, then func(*exchange, int), batch int) func(*exchange) {
		return func(x *exchange) { write(x, true, ok, first); write(x, true, ok, second); then(x, batch) }
	}
	checkTallies(t, map[string]tallyCase{
		"expired":                       {two("a", "b", expire, 1), removed},
		"missing above the log's start": {two("a", "b", func(x *exchange, _ int) { x.Log.Batches = x.Log.Batches[1:] }, 0), lost},
		"its key written again":         {two("k=1", "k=2", compact, 0), removed},
		"a key's only value":            {two("k=1", "other=2", compact, 0), lost},
		"a key's last value":            {two("k=1", "k=2", compact, 1), lost},
		"a tombstone before its time":   {two("k=", "other=2", compact, 0), lost},
		"truncated before retention passed it": {func(x *exchange) {
			write(x, false, ok, "a")
			write(x, true, ok, "b")
			expire(x, 1)
		}, trace.Tally{Acknowledged: 2, Removed: 1, Lost: 1}},
		"acks=0 before the log's start": {func(x *exchange) { blind(x, true, "a"); write(x, true, ok, "b"); expire(x, 1) }, removed},
		"acks=0 that took no offset": {func(x *exchange) {
			write(x, true, ok, "a")
			blind(x, false, "b")
			write(x, true, ok, "c")
			expire(x, 1)
		}, trace.Tally{Acknowledged: 3, Readable: 1, Removed: 1, Lost: 1}},
		"an aborted record": {func(x *exchange) { x.Put("k=1", ok); x.End(false); compact(x, 0) }, trace.Tally{Aborted: 1}},
		"a committed one":   {func(x *exchange) { x.Put("k=1", ok); x.End(true); compact(x, 0) }, trace.Tally{Acknowledged: 1, Lost: 1}},
	})
}

func TestInATransactionTheCommitAcknowledges(t *testing.T) {
	checkTallies(t, map[string]tallyCase{
		"sent again after an abort": {
			func(x *exchange) { x.Put("a", noReply); x.End(false); x.Put("a", ok); x.End(true) }, trace.Tally{Acknowledged: 1, Readable: 1, Aborted: 1},
		},
		"no answer, and committed": {func(x *exchange) { x.Put("a", ok); x.AskToEnd(true, noReply); x.Mark(true) }, trace.Tally{Unknown: 1, Readable: 1}},
		"no answer, and aborted":   {func(x *exchange) { x.Put("a", ok); x.AskToEnd(true, "NOT_COORDINATOR"); x.Mark(false) }, trace.Tally{Unknown: 1}},
		"a late abort": {
			func(x *exchange) { x.Put("a", ok); x.Mark(false); x.Put("b", ok); x.End(true) }, trace.Tally{Acknowledged: 2, Readable: 1, Lost: 1},
		},
		"no marker yet": {func(x *exchange) { x.Put("a", ok); x.AskToEnd(true, ok) }, trace.Tally{Acknowledged: 1, Hidden: 1}},
	})
}

func TestARecordThatNobodySentIsUnexplained(t *testing.T) {
	x := checktest.New()
	write(x, true, ok, "a")
	x.Store(x.Batch("b", "c"))
	NewWithT(t).Expect(records.Find(x.Sight(), x).Unexplained).To(Equal(map[scenario.Partition]int64{checktest.Orders: 2}))
}

// A producer that numbers its records can count for itself, as the programs in suites/clients do.
func TestTheFiguresAreThoseThatAProducerAndAReadBackGive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, next := checktest.New(), 0
		var unsent, inLog []string
		acknowledged := map[string]bool{}
		for range rapid.IntRange(1, 30).Draw(t, "requests") {
			for range rapid.IntRange(1, 3).Draw(t, "new records") {
				unsent, next = append(unsent, strconv.Itoa(next)), next+1
			}
			values := unsent[:rapid.IntRange(1, len(unsent)).Draw(t, "batch")]
			result := rapid.SampledFrom([]scenario.Result{ok, ok, noReply, "REQUEST_TIMED_OUT", refusal}).Draw(t, "result")
			stored := result == ok || !result.Refused() && rapid.Bool().Draw(t, "stored")
			if write(x, stored, result, values...); stored {
				inLog = append(inLog, values...)
			}
			for _, value := range values {
				acknowledged[value] = result == ok
			}
			if result == ok || rapid.IntRange(0, 3).Draw(t, "gives up") == 0 {
				unsent = unsent[len(values):]
			}
			if rapid.IntRange(0, 9).Draw(t, "truncation") == 0 {
				x.Truncate(rapid.IntRange(0, len(x.Log.Batches)).Draw(t, "cut"))
				inLog = inLog[:x.Log.End]
			}
		}
		var want [3]int64
		for value, acked := range acknowledged {
			if acked {
				want[0]++
			}
			if acked && !slices.Contains(inLog, value) {
				want[1]++
			}
		}
		want[2] = int64(len(inLog) - len(slices.Compact(slices.Sorted(slices.Values(inLog)))))
		if got := figures(x); [3]int64{got.Acknowledged, got.Lost, got.Duplicated} != want {
			t.Fatalf("got %+v, want acknowledged, lost and duplicated %v", got.Tally, want)
		}
	})
}

func TestAnOutageLastsFromABatchBeingReadyUntilOneIsAcknowledged(t *testing.T) {
	x := checktest.New()
	failed := x.Batch("a")
	failed.Ready = failed.At
	x.Write(failed, false, refusal)
	write(x, true, ok, "a")
	got := figures(x)
	NewWithT(t).Expect(got.Outages).To(ConsistOf(And(
		HaveField("Interval", trace.Interval{From: failed.At, To: x.Entries[len(x.Entries)-1].When().At}), HaveField("Failed", true))))
	NewWithT(t).Expect(got.Retries).To(BeEquivalentTo(1))
}

func TestADuplicateThatTheCleanerMayHaveTakenIsAGap(t *testing.T) {
	x := checktest.New()
	write(x, true, noReply, "k=1")
	write(x, true, ok, "k=1")
	compact(x, 0)
	NewWithT(t).Expect(figures(x).Unjudged).To(ConsistOf(ContainSubstring("may have taken a duplicate")))
}
