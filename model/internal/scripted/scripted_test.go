package scripted_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/internal/scripted"
	"highwater/model/scenario"
	"highwater/model/trace"
)

var orders = scenario.Partition{Topic: "orders"}

// history is one producer, one group and one log, as a test builds them up.
type history struct {
	scripted.Transactions
	groups scripted.Groups
	step   int
	log    []trace.Span
	epoch  int32
	known  trace.TransactionProbe
	offset int64
	unsafe string
}

func (h *history) told(action scenario.Action, result scenario.Result) {
	h.step++
	h.Transactions = h.After(h.step, action, trace.Reply{Partition: orders, Result: result})
}

func (h *history) store(span trace.Span) {
	span.Offset, span.Count, span.Epoch = int64(len(h.log)), 1, h.epoch
	h.log = append(h.log, span)
}

func (h *history) write() {
	h.told(scenario.Produce{Producer: "pay", Values: []string{"v"}}, scenario.ResultOK)
	h.store(trace.Span{Step: h.step, Producer: 1})
}

func (h *history) ask(commit bool, result scenario.Result) {
	h.told(scenario.EndTransaction{Producer: "pay", Commit: commit}, result)
}

func (h *history) mark(marker trace.Marker) { h.store(trace.Span{Producer: 1, Marker: marker}) }

func (h *history) consume(from int64) {
	h.step++
	read := trace.Reading{Partition: orders, Found: from, From: from, To: int64(len(h.log))}
	reply := trace.Reply{Result: scenario.ResultOK, Call: &trace.Call{Readings: []trace.Reading{read}}}
	h.groups, h.offset = h.groups.After(h.step, scenario.Consume{Group: "g"}, reply, func(scenario.Partition) int32 { return h.epoch }), read.To
	h.see()
}

func (h *history) see() (broken []string) {
	view := scripted.View{
		Step: h.step,
		Log: func(scenario.Partition) (scripted.Log, bool) {
			return scripted.Log{Spans: h.log, HW: int64(len(h.log))}, true
		},
		Transaction: func(string) (trace.TransactionProbe, bool) { return h.known, true },
		Group: func(string) (trace.GroupProbe, bool) {
			return trace.GroupProbe{Offsets: []trace.GroupOffset{{Partition: orders, Offset: h.offset}}}, true
		},
		Unsafe: func(scenario.Partition, int) string { return h.unsafe },
	}
	h.Transactions, h.groups = h.See(view), h.groups.See(view)
	for _, v := range slices.Concat(h.Violations, h.groups.Violations) {
		broken = append(broken, string(v.Guarantee)+map[bool]string{true: ", permitted"}[v.Permitted])
	}
	return broken
}

func newHistory() *history {
	h := &history{}
	h.told(scenario.Producer{Name: "pay", TransactionalID: "pay"}, scenario.ResultOK)
	return h
}

const ok, commit, abort = scenario.ResultOK, trace.CommitMarker, trace.AbortMarker

func committed(h *history) { h.write(); h.ask(true, ok); h.mark(commit) }

func TestWhatAHistoryBreaks(t *testing.T) {
	for name, c := range map[string]struct {
		play func(*history)
		want []string
	}{
		"a commit in doubt may go either way": {func(h *history) {
			h.write()
			h.ask(true, "COORDINATOR_NOT_AVAILABLE")
			h.mark(abort)
			h.write()
			h.ask(true, scenario.ResultNoReply)
			h.mark(commit)
		}, nil},
		"an abort in doubt, and then a commit": {func(h *history) { h.write(); h.ask(false, scenario.ResultNoReply); h.mark(abort); committed(h) }, nil},
		"a late commit":                        {func(h *history) { h.write(); h.mark(commit) }, []string{"no-aborted-read"}},
		"a late abort":                         {func(h *history) { h.write(); h.mark(abort); committed(h) }, []string{"no-loss", "atomic-transaction"}},
		"an open transaction that is known": {func(h *history) {
			h.write()
			h.known = trace.TransactionProbe{State: trace.Ongoing, Producer: 1, Partitions: []scenario.Partition{orders}}
		}, nil},
		"one that is not":             {func(h *history) { h.write() }, []string{"no-hanging-transaction"}},
		"one whose marker may be cut": {func(h *history) { h.write(); h.unsafe = "unclean" }, []string{"no-hanging-transaction, permitted"}},
		"an older commit":             {func(h *history) { committed(h); h.consume(0); h.offset = 0 }, []string{"commit-stays"}},
		"a jump over a record":        {func(h *history) { committed(h); h.consume(0); committed(h); h.consume(4) }, []string{"no-skip"}},
		"a jump over an aborted one": {func(h *history) {
			committed(h)
			h.consume(0)
			h.write()
			h.ask(false, ok)
			h.mark(abort)
			h.consume(4)
		}, nil},
		"new records at offsets that were read": {func(h *history) {
			committed(h)
			h.consume(0)
			h.log, h.epoch, h.unsafe = nil, 1, "unclean"
			committed(h)
		}, []string{"no-skip, permitted"}},
	} {
		h := newHistory()
		c.play(h)
		NewWithT(t).Expect(h.see()).To(Equal(c.want), name)
	}
}

func TestMarkersAreNotRedelivered(t *testing.T) {
	h := newHistory()
	committed(h)
	h.consume(0)
	h.consume(0)
	NewWithT(t).Expect(*h.groups.Figures("g")).To(Equal(trace.GroupFigures{Redelivered: 1}))
}

// BenchmarkOneView reports the time for each transaction in a probe, which must not grow with their number.
func BenchmarkOneView(b *testing.B) {
	for _, count := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			h := newHistory()
			for range count {
				committed(h)
			}
			for h.consume(0); b.Loop(); {
				h.see()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/transaction")
		})
	}
}
