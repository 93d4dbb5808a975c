package brokerlog

import (
	"testing"

	. "github.com/onsi/gomega"

	"strings"
	"time"

	"highwater/model/scenario"
)

func merged(t *testing.T, texts ...string) (events []Event, logs []*Log) {
	g := NewWithT(t)
	for _, text := range texts {
		log, err := Open("server.log", strings.NewReader(text))
		g.Expect(err).NotTo(HaveOccurred())
		logs = append(logs, log)
	}
	g.Expect(Merge(t.Context(), logs, func(e Event) { events = append(events, e) })).To(Succeed())
	return events, logs
}

const (
	shrink = "[2026-01-02 03:04:05,600] INFO [Partition orders-0 broker=1] Shrinking ISR from 1,2,3 to 1,2. Leader: (highWatermark: 1)"
	fence  = "[2026-01-02 03:04:04,000] INFO Fencing broker 3 because its session has timed out."
)

func TestLogsAreMergedByTimeAndASharedLineCountsOnce(t *testing.T) {
	events, _ := merged(t, shrink, fence+"\n"+shrink)
	NewWithT(t).Expect(events).To(HaveExactElements(
		And(HaveField("Kind", Fencing), HaveField("Brokers", []scenario.NodeID{3})),
		And(HaveField("Kind", Proposal), HaveField("Partition", "orders-0"), HaveField("ISR", []scenario.NodeID{1, 2})),
	))
}

func TestTheBrokersOwnTimeWinsOverItsCollectors(t *testing.T) {
	for _, line := range []string{shrink, "2026-05-05T00:00:00.1Z " + shrink, `{"log":"` + shrink + `\n","time":"2026-05-05T00:00:00.1Z"}`} {
		events, _ := merged(t, line)
		NewWithT(t).Expect(events).To(ConsistOf(HaveField("At", time.Date(2026, 1, 2, 3, 4, 5, 6e8, time.UTC))), line)
	}
}

func TestWhatIsNotUnderstoodIsCounted(t *testing.T) {
	_, logs := merged(t, shrink+"\n[2026-01-02 03:00:00,000] INFO Shrinking ISR in some new way\n")
	NewWithT(t).Expect([]int{logs[0].Events, logs[0].Unread, logs[0].FirstUnread, logs[0].Backwards}).To(Equal([]int{1, 1, 2, 2}))
}
