package check_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func TestAMergedSpanStandsForThePartitionsOwnWrites(t *testing.T) {
	g := NewWithT(t)
	ours, other := scenario.Partition{Topic: "ours"}, scenario.Partition{Topic: "other"}
	run := check.NewRun(&scenario.Scenario{}, trace.Setup{})
	for number, p := range []scenario.Partition{other, ours, other, ours, ours, ours} {
		run.Apply(number+1, trace.Event{Request: &trace.Request{Partition: p, Produce: &trace.ProduceRequest{}}})
	}
	log := []trace.Span{{Step: 2, Through: 4}, {Count: 9}, {Step: 6}}
	g.Expect(run.StepsIn(ours, log...)).To(Equal([]int{2, 4, 6}))
}

func TestALogStartsWhereItsBrokerSaysOrElseWhereItsDiskDoes(t *testing.T) {
	g := NewWithT(t)
	replica := trace.ReplicaProbe{Answer: &trace.ReplicaAnswer{Start: 7, LEO: 9}, Log: []trace.Span{{Offset: 5, Count: 4}}}
	g.Expect(check.NewRun(nil, trace.Setup{Revision: 1}).LogStart(replica)).To(BeEquivalentTo(7))
	g.Expect(check.NewRun(nil, trace.Setup{}).LogStart(replica)).To(BeEquivalentTo(5))
	replica.Log = nil
	g.Expect(check.NewRun(nil, trace.Setup{}).LogStart(replica)).To(BeEquivalentTo(9))
}
