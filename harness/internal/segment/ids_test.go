package segment

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/trace/history"
)

func TestAnIdIsFoundAmongAnyDigitsButNotOneOfAnotherRun(t *testing.T) {
	g := NewWithT(t)
	for range 200 {
		ids := NewIDs()
		id := ids.Format(history.PerFeed + 7)
		g.Expect(id).To(HaveLen(15))
		other := string('1'+(id[0]-'0')%9) + id[1:]
		text := id[:1] + id + id + "0, " + other + " " + id[:14]
		g.Expect(ids.Append(nil, []byte(text))).To(Equal([]int64{history.PerFeed + 7, history.PerFeed + 7}), text)
	}
}

func TestAnIdInAKeyAndItsValueCountsOnceAndRunsAreJoined(t *testing.T) {
	ids := NewIDs()
	id := func(number int64) []byte { return []byte(ids.Format(number)) }
	var carried []history.Carried
	for i, r := range []Record{{Key: id(1), Value: id(1)}, {headers: id(2)}, {Value: []byte("none")}, {Value: append(id(3), id(3)...)}} {
		carried = ids.carriedBy(r, int32(i), carried)
	}
	three := history.Carried{Range: history.Range{From: 3, To: 4}, Record: 3}
	NewWithT(t).Expect(carried).To(Equal([]history.Carried{{Range: history.Range{From: 1, To: 3}}, three, three}))
}
