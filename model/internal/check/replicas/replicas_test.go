package replicas_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/internal/check/checktest"
	"highwater/model/internal/check/replicas"
	"highwater/model/trace/history"
)

// entry is a batch of one record, or a marker. A record whose key begins with t is in a transaction.
type entry struct {
	offset int64
	record string
}

func logOf(x *checktest.Exchange, like history.Log, entries []entry) history.Log {
	x.Log = like
	for _, e := range entries {
		x.Log.End = e.offset
		if e.record == "commit" || e.record == "abort" {
			x.Mark(e.record == "commit")
			continue
		}
		sent := x.Batch(e.record)
		if sent.Timestamp = 0; e.record[0] == 't' {
			sent.Transactional, sent.Sequence = checktest.ID, &history.Sequence{Session: checktest.Session}
		}
		x.Store(sent)
	}
	return x.Log
}

func TestReplicasAreComparedByWhatAReaderWouldGet(t *testing.T) {
	a0, b1, a2, gone, written := entry{0, "a=1"}, entry{1, "b=1"}, entry{2, "a=2"}, entry{2, "a="}, entry{0, "t=1"}
	for name, c := range map[string]struct {
		compacted      bool
		from, hw, want int64
		one, other     []entry
	}{
		"the same":                      {false, 0, 2, 0, []entry{a0, b1}, []entry{a0, b1}},
		"another record":                {false, 0, 2, 1, []entry{a0, b1}, []entry{a0, {1, "b=2"}}},
		"a missing end":                 {false, 0, 2, 1, []entry{a0, b1}, []entry{a0}},
		"above the high watermark":      {false, 0, 1, 0, []entry{a0, b1}, []entry{a0}},
		"below the start":               {false, 1, 2, 0, []entry{a0, b1}, []entry{b1}},
		"compacted on one alone":        {true, 0, 3, 0, []entry{a0, b1, a2}, []entry{b1, a2}},
		"compacted for a later value":   {true, 0, 2, 0, []entry{a0, b1}, []entry{b1, a2}},
		"a tombstone that has expired":  {true, 0, 3, 0, []entry{a0, b1, gone}, []entry{b1}},
		"a tombstone that was missed":   {true, 0, 3, 1, []entry{a0, b1}, []entry{b1}},
		"an aborted record, removed":    {true, 0, 2, 0, []entry{written, {1, "abort"}}, nil},
		"an abort that was missed":      {true, 0, 3, 1, []entry{written, {2, "commit"}}, []entry{{2, "commit"}}},
		"a commit that was missed":      {true, 0, 2, 1, []entry{written, {1, "commit"}}, []entry{written}},
		"a commit that is still copied": {true, 0, 1, 0, []entry{written, {1, "commit"}}, []entry{written}},
	} {
		x, like := checktest.New(), history.Log{Start: c.from, HW: c.hw, Compacted: c.compacted}
		one, other := logOf(x, like, c.one), logOf(x, like, c.other)
		forth, _ := replicas.Compare(one, other)
		back, _ := replicas.Compare(other, one)
		NewWithT(t).Expect([]int64{forth.Records, back.Records}).To(HaveEach(c.want), name)
	}
}
