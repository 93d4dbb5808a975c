package workload

import (
	"bytes"
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"highwater/model/scenario"
	"highwater/model/trace"
)

var ordersPlace = Place{Topic: "orders"}

// exchange is one client and the log of the one partition that it uses.
type exchange struct {
	*Clients
	link Link
	log  testLog
	now  trace.Time
	// state is the leader's log, its records aside.
	state LeaderLog
}

func newExchange() *exchange {
	x := &exchange{Clients: NewClients(time.Now())}
	x.reconnect()
	return x
}

func (x *exchange) reconnect() { x.link = x.Connect(Caller{Name: "pay"}, 1, x.tick()) }

func (x *exchange) tick() trace.Time {
	x.now += time.Millisecond
	return x.now
}

// batchOf stamps a batch with a time of its own, as a library does that stamps each attempt anew.
func (x *exchange) batchOf(s sequence, values ...string) batch {
	var builder batchBuilder
	for _, value := range values {
		builder.add(record{value: []byte(value)})
	}
	b := builder.seal(s)
	binary.BigEndian.PutUint64(b[timestampAt:], uint64(x.tick().Milliseconds()))
	return b
}

func (l *testLog) store(sent batch) {
	b := slices.Clone(sent)
	binary.BigEndian.PutUint64(b, uint64(l.end))
	binary.BigEndian.PutUint32(b[epochAt:], uint32(l.epoch))
	binary.BigEndian.PutUint32(b[crcAt:], checksum(b))
	l.data, l.end = append(l.data, b...), b.end()
}

// write makes one attempt. Stored says whether the broker appends it, and result what the client is told.
func (x *exchange) write(acks scenario.Acks, b batch, stored bool, result scenario.Result) {
	attempt, err := x.link.Send(ordersPlace, acks, b, x.tick())
	if err != nil {
		panic(err)
	}
	offset := x.log.end
	if stored {
		x.log.store(b)
	}
	if acks != scenario.AcksNone && result != "" {
		x.link.Conclude(attempt, result, offset, x.tick())
	}
	if result == scenario.ResultNoReply {
		x.link.Close()
		x.reconnect()
	}
}

func (x *exchange) plain(stored bool, result scenario.Result, values ...string) {
	x.write(scenario.AcksOne, x.batchOf(noSequence, values...), stored, result)
}

func (x *exchange) figures() trace.Client {
	logs := func(scenario.Partition) (*LeaderLog, error) {
		log := x.state
		log.Segments, log.HW = io.NopCloser(bytes.NewReader(x.log.data)), x.log.end
		return &log, nil
	}
	audit, err := x.Snapshot().Audit(ClientAudit{Logs: logs, Now: x.now, Final: true})
	clients := audit.Clients
	if err != nil {
		panic(err)
	}
	return clients[0]
}

const ok, noAnswer = scenario.ResultOK, scenario.ResultNoReply

func TestWhatCountsAsADuplicateOrALoss(t *testing.T) {
	first := sequence{producerID: 7}
	for name, c := range map[string]struct {
		play func(*exchange)
		want trace.Tally
	}{
		"equal values, each sent once": {func(x *exchange) { x.plain(true, ok, "a", "a"); x.plain(true, ok, "a") }, trace.Tally{Acknowledged: 3, Readable: 3}},
		"a resend that is batched anew": {func(x *exchange) {
			x.plain(true, noAnswer, "a", "b")
			x.plain(true, ok, "a")
			x.plain(true, ok, "b", "c")
		}, trace.Tally{Acknowledged: 3, Readable: 3, Duplicated: 2}},
		"a resend of what was not stored":   {func(x *exchange) { x.plain(false, noAnswer, "a"); x.plain(true, ok, "a") }, trace.Tally{Acknowledged: 1, Readable: 1}},
		"an equal value behind an open one": {func(x *exchange) { x.plain(true, "", "a"); x.plain(true, ok, "a") }, trace.Tally{Acknowledged: 1, Readable: 1}},
		"a resend that is overtaken": {func(x *exchange) {
			x.plain(false, "NOT_ENOUGH_REPLICAS", "a")
			x.plain(true, ok, "b")
			x.plain(true, ok, "a")
		}, trace.Tally{Acknowledged: 2, Readable: 2, Reordered: 1}},
		"a refusal that was stored":            {func(x *exchange) { x.plain(true, "NOT_ENOUGH_REPLICAS", "a") }, trace.Tally{Refused: 1, Readable: 1, RefusedButPresent: 1}},
		"an equal value in a lost one's place": {func(x *exchange) { x.plain(false, ok, "a"); x.plain(true, ok, "a") }, trace.Tally{Acknowledged: 2, Readable: 1, Lost: 1}},
		"an idempotent resend that is acknowledged twice": {func(x *exchange) {
			x.write(scenario.AcksAll, x.batchOf(first, "a"), true, ok)
			x.log.end--
			x.write(scenario.AcksAll, x.batchOf(first, "a"), false, ok)
			x.log.end++
		}, trace.Tally{Acknowledged: 1, Readable: 1}},
		"an idempotent producer of equal values, whose resend is still to come": {func(x *exchange) {
			x.write(scenario.AcksAll, x.batchOf(first, "a", "a"), true, noAnswer)
			x.write(scenario.AcksAll, x.batchOf(sequence{producerID: 7, next: 2}, "a"), true, ok)
		}, trace.Tally{Acknowledged: 1, Unknown: 2, Readable: 3}},
		"acks=0 on a connection that has closed": {func(x *exchange) { x.write(scenario.AcksNone, x.batchOf(noSequence, "a"), false, noAnswer) }, trace.Tally{Acknowledged: 1, Lost: 1}},
		"acks=0 on one that is still open":       {func(x *exchange) { x.write(scenario.AcksNone, x.batchOf(noSequence, "a"), false, "") }, trace.Tally{Acknowledged: 1, Unavailable: 1}},
		"retention":                              {func(x *exchange) { x.plain(false, ok, "a"); x.log.end, x.state.Start = 1, 1 }, trace.Tally{Acknowledged: 1, Removed: 1}},
		"retention after an election": {func(x *exchange) {
			x.plain(false, ok, "a")
			x.log.end, x.state.Start, x.state.Reelected = 1, 1, true
		}, trace.Tally{Acknowledged: 1, Unavailable: 1}},
	} {
		x := newExchange()
		c.play(x)
		NewWithT(t).Expect(x.figures().Tally).To(Equal(c.want), name)
	}
}

// A producer that numbers its records can count for itself, as the programs in suites/clients do.
func TestTheFiguresAreThoseThatAProducerAndAReadBackGive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, next := newExchange(), 0
		var unsent, inLog []string
		acknowledged, cuts := map[string]bool{}, []testLog{{}}
		for range rapid.IntRange(1, 30).Draw(t, "requests") {
			for range rapid.IntRange(1, 3).Draw(t, "new records") {
				unsent, next = append(unsent, strconv.Itoa(next)), next+1
			}
			values := unsent[:rapid.IntRange(1, len(unsent)).Draw(t, "batch")]
			result := rapid.SampledFrom([]scenario.Result{ok, ok, noAnswer, "REQUEST_TIMED_OUT", "NOT_ENOUGH_REPLICAS"}).Draw(t, "result")
			stored := result == ok || !result.Refused() && rapid.Bool().Draw(t, "stored")
			if x.plain(stored, result, values...); stored {
				inLog = append(inLog, values...)
			}
			for _, value := range values {
				acknowledged[value] = result == ok
			}
			if result == ok || rapid.IntRange(0, 3).Draw(t, "gives up") == 0 {
				unsent = unsent[len(values):]
			}
			if cuts = append(cuts, x.log); rapid.IntRange(0, 9).Draw(t, "truncation") == 0 {
				cuts = cuts[:1+rapid.IntRange(0, len(cuts)-1).Draw(t, "cut")]
				x.log = cuts[len(cuts)-1]
				inLog = inLog[:x.log.end]
			}
		}
		var want [3]int64
		for value, acked := range acknowledged {
			if acked {
				if want[0]++; !slices.Contains(inLog, value) {
					want[1]++
				}
			}
		}
		want[2] = int64(len(inLog) - len(slices.Compact(slices.Sorted(slices.Values(inLog)))))
		if got := x.figures(); [3]int64{got.Acknowledged, got.Lost, got.Duplicated} != want {
			t.Fatalf("got %+v, want acknowledged, lost and duplicated %v", got.Tally, want)
		}
	})
}

func TestWhatCountsAsASkipOrARedelivery(t *testing.T) {
	type figures struct{ consumed, redelivered, skipped, sought, vanished int64 }
	fetch := func(x *exchange, from, to int64) {
		x.link.Fetch()
		x.link.Ask(ordersPlace, from, x.tick())
		// Every batch has one record, and the same size.
		size := int64(len(x.log.data)) / x.log.end
		if err := x.link.Got(ordersPlace, from, x.log.data[max(from-1, 0)*size:to*size+size/2], x.tick()); err != nil {
			t.Fatal(err)
		}
	}
	join := func(x *exchange) { x.link.Join("g", x.tick()) }
	commit := func(x *exchange, offset int64) {
		x.link.Commit(Committer{Group: "g"}, ordersPlace, offset, x.tick())(scenario.ResultOK, x.tick())
	}
	for name, c := range map[string]struct {
		play func(*exchange)
		want figures
	}{
		"a group that starts late":   {func(x *exchange) { fetch(x, 5, 8); commit(x, 8) }, figures{consumed: 3}},
		"a restart before a commit":  {func(x *exchange) { fetch(x, 0, 4); join(x); fetch(x, 0, 6); commit(x, 6) }, figures{consumed: 6, redelivered: 4}},
		"a commit ahead":             {func(x *exchange) { fetch(x, 0, 4); commit(x, 7) }, figures{consumed: 4, skipped: 3}},
		"a restart at the log's end": {func(x *exchange) { fetch(x, 0, 2); join(x); fetch(x, 6, 8); commit(x, 8) }, figures{consumed: 4, skipped: 4}},
		"a seek":                     {func(x *exchange) { fetch(x, 0, 2); fetch(x, 6, 8); commit(x, 8) }, figures{consumed: 4, sought: 4}},
		"a reset by a tool": {func(x *exchange) {
			fetch(x, 0, 2)
			x.Connect(Caller{Name: "tool"}, 1, x.tick()).Commit(Committer{Group: "g"}, ordersPlace, 6, x.tick())(scenario.ResultOK, x.tick())
			join(x)
			fetch(x, 6, 8)
			commit(x, 8)
		}, figures{consumed: 4}},
		"records that were read and then replaced": {func(x *exchange) {
			fetch(x, 0, 8)
			x.log.data, x.log.end, x.log.epoch = x.log.data[:len(x.log.data)/2], 5, 1
			x.log.append(record{}, record{}, record{}, record{})
			commit(x, 8)
		}, figures{consumed: 8, vanished: 3, skipped: 3}},
		"an aborted transaction and its marker": {func(x *exchange) {
			fetch(x, 8, 9)
			x.log.appendAs(transactionalBit, nil, record{}, record{})
			x.log.appendAs(transactionalBit|controlBit, nil, record{key: []byte{0, 0, 0, 0}})
			x.log.appendAs(transactionalBit, nil, record{})
			x.log.appendAs(transactionalBit|controlBit, nil, record{key: []byte{0, 0, 0, 1}})
			commit(x, 15)
		}, figures{consumed: 1, skipped: 2}},
	} {
		x := newExchange()
		for range 10 {
			x.log.append(record{value: []byte("v")})
		}
		join(x)
		c.play(x)
		got := x.figures()
		NewWithT(t).Expect(figures{got.Consumed, got.Redelivered, got.Skipped, got.Sought, got.Vanished}).To(Equal(c.want), name)
	}
}

// BenchmarkClientAudit takes 1 and 10 million records of a client from its batches to its figures, with one batch in a
// thousand stored twice. Memory is all that this allocates; the log stands for a file and is left out.
func BenchmarkClientAudit(b *testing.B) {
	const small, large, perBatch = 1_000_000, 10_000_000, 100
	source, values := newExchange(), make([]string, perBatch)
	var starts []int
	for number := 0; number < large; number += perBatch {
		for i := range values {
			values[i] = strconv.Itoa(number + i)
		}
		for range 1 + (number/perBatch%1000)/999 {
			starts = append(starts, len(source.log.data))
			source.log.store(source.batchOf(noSequence, values...))
		}
	}
	starts = append(starts, len(source.log.data))
	var seconds, allocated [2]float64
	measure := func(side int, records int64) {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		began, x, batches := time.Now(), newExchange(), int(records/perBatch+records/perBatch/1000)
		for i := range batches {
			sent, result := batch(source.log.data[starts[i]:starts[i+1]]), ok
			if i%1001 == 999 {
				result = "REQUEST_TIMED_OUT"
			}
			attempt, _ := x.link.Send(ordersPlace, scenario.AcksAll, sent, x.tick())
			x.link.Conclude(attempt, result, sent.offset(), x.tick())
		}
		x.log = testLog{data: source.log.data[:starts[batches]], end: int64(batches) * perBatch}
		got := x.figures().Tally
		seconds[side] += time.Since(began).Seconds()
		runtime.ReadMemStats(&after)
		allocated[side] += float64(after.TotalAlloc - before.TotalAlloc)
		if got != (trace.Tally{Acknowledged: records, Readable: records, Duplicated: records / 1000}) {
			b.Fatalf("got %+v", got)
		}
	}
	for b.Loop() {
		measure(0, small)
		measure(1, large)
	}
	b.ReportMetric(seconds[1]/seconds[0], "time-ratio")
	b.ReportMetric(allocated[1]/allocated[0], "memory-ratio")
	b.ReportMetric(seconds[1]*1e9/large/float64(b.N), "ns/record")
	b.ReportMetric(allocated[1]/large/float64(b.N), "B/record")
}
