package workload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// transacting plays one transactional producer on an exchange.
type transacting struct {
	*exchange
	sequence
}

func newTransacting() *transacting { return &transacting{newExchange(), sequence{producerID: 7}} }

func (x *transacting) session() Session { return Session{x.producerID, x.epoch} }

func flagged(b batch, bits uint16) batch {
	binary.BigEndian.PutUint16(b[attributesAt:], binary.BigEndian.Uint16(b[attributesAt:])|bits)
	return b
}

// put sends a record that is stored.
func (x *transacting) put(value string, result scenario.Result) {
	b, offset := flagged(x.batchOf(x.sequence, value), transactionalBit), x.log.end
	attempt, _ := x.link.Send(ordersPlace, scenario.AcksAll, b, x.tick())
	x.link.Enlist(attempt, "pay", x.tick())
	x.log.store(b)
	x.link.Conclude(attempt, result, offset, x.tick())
	x.next++
}

func (x *transacting) ask(commit bool, result scenario.Result) {
	conclude, _ := x.link.End(x.session(), commit, 1, x.tick())
	conclude(result, x.tick())
}

// marker is the broker's side of an end.
func (x *transacting) marker(commit bool) {
	var builder batchBuilder
	builder.add(record{key: []byte{0, 0, 0, map[bool]byte{true: 1}[commit]}})
	x.log.store(flagged(builder.seal(x.sequence), transactionalBit|controlBit))
}

func (x *transacting) end(commit bool) {
	x.ask(commit, ok)
	x.marker(commit)
}

func (x *exchange) audit(said Coordinated) WireAudit {
	logs := func(scenario.Partition) (*LeaderLog, error) {
		return &LeaderLog{Segments: io.NopCloser(bytes.NewReader(x.log.data)), HW: x.log.end}, nil
	}
	said.Asked = x.tick()
	audit, err := x.Snapshot().Audit(ClientAudit{Logs: logs, Coordinated: said, Now: x.tick(), Final: true})
	if err != nil {
		panic(err)
	}
	return audit
}

func flawsOf(client trace.Client) (kinds []trace.RunKind) {
	for _, flaw := range client.Flaws {
		kinds = append(kinds, flaw.Kind)
	}
	return kinds
}

func TestWhatBreaksATransaction(t *testing.T) {
	type kinds = []trace.RunKind
	for name, c := range map[string]struct {
		play  func(*transacting)
		state trace.TransactionState
		want  trace.Tally
		flaws kinds
	}{
		"a commit and an abort": {play: func(x *transacting) { x.put("a", ok); x.end(true); x.put("b", ok); x.end(false) },
			want: trace.Tally{Acknowledged: 1, Readable: 1, Aborted: 1}},
		"a record that is sent again after an abort": {play: func(x *transacting) { x.put("a", noAnswer); x.end(false); x.put("a", ok); x.end(true) },
			want: trace.Tally{Acknowledged: 1, Readable: 1, Aborted: 1}},
		"a commit with no answer that has taken effect": {play: func(x *transacting) { x.put("a", ok); x.ask(true, noAnswer); x.marker(true) },
			want: trace.Tally{Unknown: 1, Readable: 1}},
		"a commit with no answer that has timed out": {play: func(x *transacting) { x.put("a", ok); x.ask(true, "NOT_COORDINATOR"); x.marker(false) },
			want: trace.Tally{Unknown: 1}},
		"a late commit": {play: func(x *transacting) { x.put("b", ok); x.marker(true); x.ask(false, "INVALID_TXN_STATE") },
			want: trace.Tally{Aborted: 1}, flaws: kinds{trace.UnaskedRun}},
		"a late commit in the middle": {play: func(x *transacting) { x.put("b", ok); x.marker(true); x.put("c", ok); x.end(false) },
			want: trace.Tally{Aborted: 2}, flaws: kinds{trace.UnaskedRun, trace.TornRun}},
		"a late abort in the middle": {play: func(x *transacting) { x.put("b", ok); x.marker(false); x.put("c", ok); x.end(true) },
			want: trace.Tally{Acknowledged: 2, Readable: 1, Lost: 1}, flaws: kinds{trace.RolledBackRun, trace.TornRun}},
		"a commit that the client was killed in place of": {play: func(x *transacting) {
			x.put("b", ok)
			_, retract := x.link.End(x.session(), true, 1, x.tick())
			retract()
			x.marker(true)
		}, want: trace.Tally{Aborted: 1}, flaws: kinds{trace.UnaskedRun}},
		"an open transaction that is known": {play: func(x *transacting) { x.put("a", ok) }, state: trace.Ongoing, want: trace.Tally{Aborted: 1}},
		"a commit whose marker never came": {play: func(x *transacting) { x.put("a", ok); x.ask(true, ok) }, state: trace.CompleteCommit,
			want: trace.Tally{Acknowledged: 1, Hidden: 1}, flaws: kinds{trace.HangingRun}},
	} {
		x := newTransacting()
		c.play(x)
		known := Known{State: c.state, Producer: x.producerID}
		if c.state == trace.Ongoing {
			known.Partitions = []scenario.Partition{{Topic: "orders"}}
		}
		client, g := x.audit(Coordinated{Transactions: map[string]Known{"pay": known}}).Clients[0], NewWithT(t)
		g.Expect(client.Tally).To(Equal(c.want), name)
		g.Expect(flawsOf(client)).To(Equal(c.flaws), name)
		g.Expect(client.Transactions.Unjudged).To(BeZero(), name)
	}
}

func TestAnOpenTransactionWithNoCoordinatorIsNotVouchedFor(t *testing.T) {
	x := newTransacting()
	x.put("a", ok)
	NewWithT(t).Expect(x.audit(Coordinated{}).Clients[0].Transactions.Unjudged).To(BeEquivalentTo(1))
}

func TestACommittedReadMustBeToldOfWhatIsAbortedOrOpen(t *testing.T) {
	for name, c := range map[string]struct {
		told  Isolation
		dirty int
	}{
		"told of the abort":      {Isolation{LSO: 4, Aborted: []Aborted{{7, 0}}}, 0},
		"not told of it":         {Isolation{LSO: 4}, 1},
		"given what is unstable": {Isolation{LSO: 2, Aborted: []Aborted{{7, 0}}}, 1},
	} {
		x := newTransacting()
		x.put("a", ok)
		x.end(false)
		x.put("b", ok)
		x.end(true)
		x.link.Ask(ordersPlace, 0, x.tick())
		x.link.Trust(ordersPlace, x.log.data, c.told, x.tick())
		NewWithT(t).Expect(flawsOf(x.audit(Coordinated{}).Clients[0])).To(HaveExactElements(slices.Repeat([]trace.RunKind{trace.DirtyRun}, c.dirty)), name)
	}
}

func TestWhichOffsetsAGroupMayHave(t *testing.T) {
	for offset, want := range map[int64][2]int{scenario.NoOffset: {1, 0}, 1: {1, 0}, 2: {0, 0}, 3: {0, 0}, 9: {0, 1}} {
		x := newExchange()
		x.link.Fetch()
		for i, result := range []scenario.Result{ok, ok, "COORDINATOR_NOT_AVAILABLE"} {
			x.link.Commit(Committer{Group: "g"}, ordersPlace, int64(i+1), x.tick())(result, x.tick())
		}
		group := trace.GroupProbe{Offsets: []trace.GroupOffset{{Partition: scenario.Partition{Topic: "orders"}, Offset: offset}}}
		client := x.audit(Coordinated{Offsets: map[string]trace.GroupProbe{"g": group}}).Clients[0]
		NewWithT(t).Expect([2]int{len(client.Flaws), int(client.Groups.Unjudged)}).To(Equal(want), "flaws and gaps with offset %d", offset)
	}
}

func TestAPartitionHasOneOwner(t *testing.T) {
	one := []Place{ordersPlace}
	sync := func(x *exchange, id string, generation int32) {
		x.link.Joined("g", id, Generation{generation, "a"})
		x.link.Synced("g", id, "", generation, one, x.tick())
	}
	beat := func(x *exchange, id string, epoch int32, holds, told []Place) {
		x.link.Beat(Heartbeat{"g", id, epoch, holds})(id, epoch+1, told, x.tick())
	}
	owns := func(x *exchange, id string) { beat(x, id, 0, nil, one); beat(x, id, 1, one, nil) }
	for name, c := range map[string]struct {
		play func(*exchange)
		want []trace.RunKind
	}{
		"one generation after another": {func(x *exchange) { sync(x, "a", 1); sync(x, "b", 2) }, nil},
		"two owners in a generation":   {func(x *exchange) { sync(x, "a", 1); sync(x, "b", 1) }, []trace.RunKind{trace.SharedRun}},
		"a commit of an old generation": {func(x *exchange) {
			sync(x, "b", 2)
			x.link.Commit(Committer{Group: "g", Generation: 1}, ordersPlace, 1, x.tick())(ok, x.tick())
		}, []trace.RunKind{trace.StaleRun}},
		"handed over once it is revoked": {func(x *exchange) {
			owns(x, "a")
			beat(x, "a", 2, []Place{}, nil)
			owns(x, "b")
			beat(x, "a", 3, nil, nil)
		}, nil},
		"taken from a fenced member": {func(x *exchange) { owns(x, "a"); owns(x, "b"); beat(x, "a", 0, []Place{}, nil) }, nil},
		"taken from one that stays":  {func(x *exchange) { owns(x, "a"); owns(x, "b"); beat(x, "a", 2, nil, nil) }, []trace.RunKind{trace.SharedRun}},
	} {
		x := newExchange()
		x.link.Fetch()
		c.play(x)
		NewWithT(t).Expect(flawsOf(x.audit(Coordinated{}).Clients[0])).To(Equal(c.want), name)
	}
}

// BenchmarkAuditOfTransactions reports the time for each transaction, which must not grow with their number.
func BenchmarkAuditOfTransactions(b *testing.B) {
	for _, count := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			x := newTransacting()
			for i := range count {
				from := len(x.log.data)
				x.put(fmt.Sprint(i), ok)
				x.link.Commit(Committer{Group: "g", Transactional: "pay", Session: x.session()}, ordersPlace, x.log.end, x.tick())(ok, x.tick())
				x.end(true)
				_ = x.link.Got(ordersPlace, x.log.end-2, x.log.data[from:], x.tick())
				x.link.Trust(ordersPlace, x.log.data[from:], Isolation{LSO: x.log.end}, x.tick())
			}
			for b.Loop() {
				x.audit(Coordinated{Transactions: map[string]Known{"pay": {}}, Offsets: map[string]trace.GroupProbe{"g": {}}})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/transaction")
		})
	}
}
