package trace_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestReadingAProbe(t *testing.T) {
	g := NewWithT(t)
	disk := []trace.Span{{Offset: 0, Count: 2}, {Offset: 2, Count: 3}}
	probe := &trace.Probe{Partitions: []trace.PartitionProbe{{Partition: orders1, Replicas: []trace.ReplicaProbe{
		{Node: 1, Answer: &trace.ReplicaAnswer{Leader: 1, HW: 4, LEO: 7}, Log: disk},
		{Node: 2, Answer: &trace.ReplicaAnswer{Leader: 1}},
		{Node: 3, Log: disk},
		{Node: 4},
	}}}}
	p := probe.ByPartition()[orders1]
	g.Expect(p.LeaderAnswer(1)).To(HaveField("HW", int64(4)))
	for _, id := range (ids{2, 3, 5, scenario.NoLeader}) {
		g.Expect(p.LeaderAnswer(id)).To(BeNil(), "broker %d does not say that it leads", id)
	}
	g.Expect([]int64{p.Replica(1).LEO(), p.Replica(3).LEO(), p.Replica(4).LEO()}).To(Equal([]int64{7, 5, 0}))
	g.Expect((*trace.Probe)(nil).ByPartition()).To(BeEmpty())
}

func TestResultsAreDistinctAndSorted(t *testing.T) {
	replies := []trace.Reply{{Result: "ok"}, {}, {Result: "no_reply"}, {Result: "ok"}}
	NewWithT(t).Expect(trace.Results(replies)).To(Equal([]scenario.Result{"no_reply", "ok"}))
}

func TestEveryFieldOfAPartitionCounts(t *testing.T) {
	g := NewWithT(t)
	p := trace.PartitionState{Leader: 1, Epoch: 2, Replicas: ids{3, 1, 2}, ISR: ids{1}, ELR: ids{2}, Adding: ids{3}, Removing: ids{2}}
	g.Expect(p.String()).To(Equal("leader 1, epoch 2, replicas [3, 1, 2], ISR [1], ELR [2], adding [3], removing [2]"))
	g.Expect(trace.PartitionState{Leader: scenario.NoLeader, Replicas: ids{1}}.String()).To(Equal("leader none, epoch 0, replicas [1], ISR []"))
	g.Expect(trace.PartitionState{ISR: ids{}}.Equal(trace.PartitionState{})).To(BeTrue())
	for i, edit := range []func(*trace.PartitionState){
		func(q *trace.PartitionState) { q.Leader = 2 },
		func(q *trace.PartitionState) { q.Epoch = 3 },
		func(q *trace.PartitionState) { q.Replicas = ids{1, 2, 3} },
		func(q *trace.PartitionState) { q.ISR = nil },
		func(q *trace.PartitionState) { q.ELR = nil },
		func(q *trace.PartitionState) { q.Adding = nil },
		func(q *trace.PartitionState) { q.Removing = nil },
	} {
		q := p
		edit(&q)
		g.Expect(p.Equal(q)).To(BeFalse(), "field %d", i)
	}
}
