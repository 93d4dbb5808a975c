package segment

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/trace/history"
)

func TestMain(m *testing.M) {
	// The command line is parsed later, so -rapid.seed still overrides this.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func marker(kind byte) Record { return Record{Key: []byte{0, 0, 0, kind}} }

func digestOf(g Gomega, l *testLog, earlier []history.Batch, compacted bool) []history.Batch {
	batches, err := Digest(bytes.NewReader(l.data), earlier, compacted)
	g.Expect(err).NotTo(HaveOccurred())
	return batches
}

func TestABatchHasOneContentInARequestAndInALog(t *testing.T) {
	g, a, b := NewWithT(t), Record{Key: []byte("k"), Value: []byte("a")}, Record{Value: []byte("b")}
	var l, swapped testLog
	l.append(a, b)
	swapped.append(b, a)
	sent, err := Describe(l.data, false, nil)
	g.Expect(err).NotTo(HaveOccurred())
	stored := digestOf(g, &l, nil, true)[0]
	g.Expect(stored.Content).To(Equal(sent.Content))
	g.Expect(stored.Records).To(Equal(sent.Records))
	g.Expect([]uint64{sent.Records.At(0).Key, sent.Records.At(1).Key}).To(HaveExactElements(Not(BeZero()), BeZero()))
	g.Expect(digestOf(g, &swapped, nil, false)[0].Hash).NotTo(Equal(sent.Hash))
}

func TestALoadsRecordsAreKeptAsRanges(t *testing.T) {
	var l testLog
	l.append(loadRecord(4), loadRecord(5), loadRecord(9))
	NewWithT(t).Expect(Describe(l.data, true, nil)).
		To(And(HaveField("Records", BeNil()), HaveField("Numbers", []history.Range{{From: 4, To: 6}, {From: 9, To: 10}})))
}

func TestAnEarlierDigestIsUsedOnlyWhereTheLogIsTheSame(t *testing.T) {
	g := NewWithT(t)
	var l testLog
	l.append(loadRecord(0))
	rewritten := testLog{data: slices.Clone(l.data), end: l.end}
	l.append(loadRecord(1))
	rewritten.append(loadRecord(2))
	earlier := digestOf(g, &l, nil, false)
	g.Expect(digestOf(g, &rewritten, earlier, false)).To(Equal(digestOf(g, &rewritten, nil, false)))
	g.Expect(digestOf(g, &l, earlier, true)).To(HaveEach(HaveField("Records", Not(BeEmpty()))), "once its topic is compacted")
}

func TestAMalformedMarkerIsDamageAndNoAbort(t *testing.T) {
	for _, r := range []Record{{Key: []byte{0}}, marker(2)} {
		var l testLog
		l.appendAs(transactionalBit|controlBit, nil, r)
		_, err := Digest(bytes.NewReader(l.data), nil, false)
		NewWithT(t).Expect(err).To(MatchError(ErrDamaged))
		NewWithT(t).Expect(Pieces(l.data, 0)).Error().To(MatchError(ErrDamaged))
	}
}

func TestPiecesBeginAtTheOffsetAskedForAndKeepMarkersApart(t *testing.T) {
	var l testLog
	l.append(Record{}, Record{})
	l.append(Record{})
	l.appendAs(transactionalBit, nil, Record{})
	l.appendAs(transactionalBit|controlBit, nil, marker(0))
	l.append(Record{})
	NewWithT(t).Expect(Pieces(l.data[:len(l.data)-1], 1)).To(Equal([]history.Piece{
		{Range: history.Range{From: 1, To: 3}},
		{Range: history.Range{From: 3, To: 4}, Kind: history.Transactional, Producer: -1},
		{Range: history.Range{From: 4, To: 5}, Kind: history.AbortMarker, Producer: -1},
	}))
}
