package kafka_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/trace"
)

// Broker 1 takes writes 1 to 10 in epoch 0, and broker 2 takes 11 to 50 in epoch 1.
func TestALongLogsOlderSpansAreMergedWithinAnEpoch(t *testing.T) {
	c := &cluster{}
	c.play(t, "cluster replicas=(1,2)")
	for i := range 50 {
		if i == 10 {
			c.play(t, "stop 1")
		}
		c.play(t, "produce A")
	}
	g := NewWithT(t)
	r := c.Partitions[0].Replica(2)
	merged := r.MergedSpans()
	g.Expect(merged).To(HaveLen(2 + 32))
	g.Expect(merged[:3]).To(Equal([]trace.Span{
		{Offset: 0, Count: 10, Epoch: 0, Step: 1, Through: 10},
		{Offset: 10, Count: 8, Epoch: 1, Step: 11, Through: 18},
		{Offset: 18, Count: 1, Epoch: 1, Step: 19},
	}))
	g.Expect(r.Holds(merged)).To(BeTrue())
	g.Expect(r.Holds(r.Spans())).To(BeTrue())
	g.Expect(c.Partitions[0].Replica(1).Holds(merged[:1])).To(BeTrue())

	for name, edit := range map[string]func([]trace.Span) []trace.Span{
		"without its last record": func(log []trace.Span) []trace.Span { return log[:len(log)-1] },
		"without its first span":  func(log []trace.Span) []trace.Span { return log[1:] },
		"with one more record": func(log []trace.Span) []trace.Span {
			return append(log, trace.Span{Offset: 50, Count: 1, Epoch: 1, Step: 51})
		},
		"with another epoch":      func(log []trace.Span) []trace.Span { log[1].Epoch = 0; return log },
		"with another last write": func(log []trace.Span) []trace.Span { log[1].Through = 17; return log },
		"with a record too few":   func(log []trace.Span) []trace.Span { log[0].Count = 9; return log },
		"merged across two epochs": func(log []trace.Span) []trace.Span {
			log[1] = trace.Span{Count: 18, Step: 1, Through: 18}
			return log[1:]
		},
	} {
		g.Expect(r.Holds(edit(slices.Clone(merged)))).To(BeFalse(), name)
	}
}

// Clones share a log's array, so the second to append must not overwrite what the first has put there.
func TestLogsThatForkInClonesStayApart(t *testing.T) {
	first := &cluster{}
	for _, line := range []string{"cluster replicas=(1,2)", "produce A", "produce B", "produce C"} {
		first.play(t, line)
	}
	second := first.fork()
	first.play(t, "produce D")
	second.play(t, "stop 1")
	second.play(t, "produce E")
	g := NewWithT(t)
	g.Expect(first.Partitions[0].Replica(2).Spans()[3:]).To(Equal([]trace.Span{{Offset: 3, Count: 1, Epoch: 0, Step: 4}}))
	g.Expect(second.Partitions[0].Replica(2).Spans()[3:]).To(Equal([]trace.Span{{Offset: 3, Count: 1, Epoch: 1, Step: 4}}))
}
