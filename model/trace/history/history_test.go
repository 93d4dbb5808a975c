package history_test

import (
	"bytes"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/model/scenario"
	"highwater/model/trace/history"
)

func small() history.History {
	request := history.Stamp{At: 2, Link: 1, Request: 1}
	records := history.Records{}.Append(history.Record{Hash: 5, Key: 1<<47 - 1, Tombstone: true})
	log := history.Log{Partition: scenario.Partition{Topic: "orders"}, HW: 1, Batches: []history.Batch{{End: 1, Content: history.Content{Count: 1}}}}
	return history.History{
		Entries: []history.Entry{
			&history.Opened{Stamp: history.Stamp{Link: 1}, Caller: history.Caller{Role: history.App, Name: "a\n\"b"}},
			&history.Sent{Stamp: request, Content: history.Content{Count: 1, Hash: 1<<64 - 1}, Acks: scenario.AcksAll, Records: records},
			&history.Answered{Stamp: request, Result: scenario.ResultOK},
			&history.Beat{Stamp: request, Holds: []history.Place{}},
			&history.Beat{Stamp: request},
		},
		Looks: []history.Look{{Entries: 3, Digests: []history.Digest{history.DigestOf(log, nil)}}},
	}
}

func TestAHistoryIsReadAsItWasWrittenOrNotAtAll(t *testing.T) {
	g := NewWithT(t)
	var file bytes.Buffer
	g.Expect(small().Write(&file)).To(Succeed())
	g.Expect(history.Read(bytes.NewReader(file.Bytes()))).To(Equal(small()))
	for length := range file.Len() {
		_, err := history.Read(bytes.NewReader(file.Bytes()[:length]))
		g.Expect(err).To(HaveOccurred(), "cut at %d", length)
	}
}

func TestRecordsKeepTheirHashes(t *testing.T) {
	want := history.Record{Hash: 1<<48 - 1, Key: 1<<47 - 3, Tombstone: true}
	NewWithT(t).Expect(history.Records{}.Append(history.Record{}).Append(want).At(1)).To(Equal(want))
}

func TestADigestLeavesOutWhatAnEarlierOneHas(t *testing.T) {
	batch := func(offset int64, epoch int32) history.Batch {
		return history.Batch{Offset: offset, End: offset + 1, Epoch: epoch}
	}
	earlier := []history.Batch{batch(0, 0), batch(1, 0), batch(2, 0)}
	digest := history.DigestOf(history.Log{Batches: []history.Batch{batch(1, 0), batch(2, 1)}}, earlier)
	NewWithT(t).Expect(digest).To(And(HaveField("Kept", history.Range{From: 1, To: 2}), HaveField("Batches", ConsistOf(batch(2, 1)))))
}

func TestWhatNoRunCanHaveRecordedIsRefused(t *testing.T) {
	g := NewWithT(t)
	g.Expect(small().Validate()).To(Succeed())
	for name, damage := range map[string]func(*history.History){
		"no connection":              func(h *history.History) { h.Entries = h.Entries[1:] },
		"an answer to nothing":       func(h *history.History) { h.Entries = slices.Delete(h.Entries, 1, 2) },
		"two answers":                func(h *history.History) { h.Entries = append(h.Entries, h.Entries[2]) },
		"entries cut off":            func(h *history.History) { h.Entries = h.Entries[:2] },
		"batches that were not seen": func(h *history.History) { h.Looks[0].Digests[0].Kept.To = 1 },
	} {
		h := small()
		damage(&h)
		g.Expect(h.Validate()).NotTo(Succeed(), name)
	}
}
