package recorder

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"highwater/model/trace/history"
)

func recording(t *testing.T) *Recorder {
	r := New(time.Now())
	t.Cleanup(r.Close)
	return r
}

func TestAnOutsideClientThatOnlyConnectsLeavesNothingToLookAt(t *testing.T) {
	g, r := NewWithT(t), recording(t)
	link := r.Open(history.Caller{Role: history.Outside, Name: "admin"}, 1)
	g.Expect(r.Used()).To(BeFalse())
	r.Record(&history.Committing{Stamp: r.Stamp(link, r.NewRequest()), Member: history.Member{Group: "g"}})
	ids, groups := r.Names()
	g.Expect([]any{r.Used(), ids, groups}).To(HaveExactElements(true, BeEmpty(), ConsistOf("g")))
}

func TestPastItsLimitAHistoryStopsGrowingAndEveryLookSaysSo(t *testing.T) {
	for name, left := range map[string]allowance{"entries": {2, 100}, "hashes": {100, 1}} {
		g, r := NewWithT(t), recording(t)
		r.Await(func() { r.left = left })
		link, look := r.Open(history.Caller{Role: history.App}, 1), history.Look{}
		send := func() {
			r.Record(&history.Sent{Stamp: r.Stamp(link, r.NewRequest()), Records: history.Records{}.Append(history.Record{})})
		}
		send()
		g.Expect(r.Mark(&look)).To(BeTrue(), name)
		r.Keep(look, nil)
		send()
		r.Record(&history.Exited{Stamp: r.Stamp(link, 0)})
		g.Expect(r.Mark(&look)).To(BeFalse(), name)
		r.Keep(look, nil)
		g.Expect(r.History().Entries).To(HaveLen(2), name)
		g.Expect(r.History().Looks).To(HaveExactElements(HaveField("Full", false), HaveField("Full", true)), name)
	}
}
