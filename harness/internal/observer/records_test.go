package observer

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// The segments under testdata are what real controllers wrote for the scenarios beside them. To capture them again:
//
//	go test -tags live -run Capture ./harness/internal/observer -update

func readSegment(t *testing.T, line string) []byte {
	segment, err := os.ReadFile("testdata/metadata-" + line + ".segment")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return segment
}

// follow gives a segment to a tail as the answer to one fetch.
func follow(t *testing.T, segment []byte) *Journal {
	var end int64
	for _, batch := range batchesOf(t, segment) {
		end = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
	}
	nodes := []trace.Node{{ID: 1, Broker: true}, {ID: 2, Broker: true}, {ID: 3, Broker: true}}
	tail := &Tail{journal: NewJournal(time.Now(), trace.Setup{Nodes: nodes}), image: newImage()}
	fetched := kmsg.NewFetchResponseTopicPartition()
	fetched.RecordBatches, fetched.HighWatermark = segment, end
	NewWithT(t).Expect(tail.take(scenario.NoLeader, fetched)).To(BeTrue())
	return tail.journal
}

func batchesOf(t *testing.T, segment []byte) (batches []kmsg.RecordBatch) {
	for len(segment) > 0 {
		var batch kmsg.RecordBatch
		size := batchPrefix + int(binary.BigEndian.Uint32(segment[batchPrefix-4:]))
		NewWithT(t).Expect(batch.ReadFrom(segment[:size])).To(Succeed())
		batches, segment = append(batches, batch), segment[size:]
	}
	return batches
}

// stories words the events, and sorts them by what they are about. The order between those is up to Kafka.
func stories(events []trace.Event) map[string][]string {
	told := map[string][]string{}
	tell := func(about, format string, args ...any) {
		told[about] = append(told[about], fmt.Sprintf(format, args...))
	}
	for _, e := range events {
		switch {
		case e.Broker != nil:
			tell(fmt.Sprint("broker ", e.Broker.Node), "%s", e.Broker.Status)
		case e.Partition != nil:
			p := e.Partition
			tell(p.Topic, "replicas %v +%v -%v isr %v elr %v leader %d epoch %d", p.Replicas, p.Adding, p.Removing, p.ISR, p.ELR, p.Leader, p.Epoch)
		case e.Deleted != "":
			tell(e.Deleted, "deleted")
		case e.Feature != nil:
			tell("features", "%s=%d", e.Feature.Name, e.Feature.Level)
		case e.Quota != nil && e.Quota.Name == "producer_byte_rate":
			tell("quota of "+e.Quota.Client, "%d", e.Quota.Rate)
		case e.Voters != nil:
			tell("voters", "%v", *e.Voters)
		case e.Config != nil:
			scope, value := e.Config.Topic, "unset"
			if e.Config.Broker != nil {
				scope = fmt.Sprint("broker ", *e.Config.Broker)
			} else if scope == "" {
				scope = "the cluster"
			}
			if e.Config.Value != nil {
				value = *e.Config.Value
			}
			tell("settings of "+scope, "%s=%s", e.Config.Name, value)
		}
	}
	return told
}

// told is what the steps of both scenarios do.
func told() map[string][]string {
	return map[string][]string{
		"broker 1": {"registered", "unfenced", "shutting_down", "fenced"},
		"broker 2": {"registered", "unfenced", "fenced", "unregistered"},
		"broker 3": {"registered", "unfenced", "fenced", "registered", "unfenced"},
		"scratch":  {"replicas [1] +[] -[] isr [1] elr [] leader 1 epoch 0", "deleted"},
		"orders": {
			"replicas [1 2] +[] -[] isr [1 2] elr [] leader 1 epoch 0",
			"replicas [1 3 2] +[3] -[2] isr [1 2] elr [] leader 1 epoch 0",
			"replicas [1 3] +[] -[] isr [1 3] elr [] leader 1 epoch 1",
			"replicas [1 3] +[] -[] isr [1] elr [] leader 1 epoch 1",
			"replicas [1 3] +[] -[] isr [1 3] elr [] leader 1 epoch 1",
			"replicas [1 3] +[] -[] isr [3] elr [] leader 3 epoch 2",
		},
		"settings of orders":      {"min.insync.replicas=2", "retention.ms=60000", "retention.ms=unset", "min.insync.replicas=1"},
		"quota of pay":            {"1000", "0"},
		"settings of broker 1":    {"background.threads=3"},
		"settings of the cluster": {"log.retention.ms=70000"},
	}
}

// sharedKinds leaves out the records of their own for a fence and an unfence. Kafka writes those only at metadata versions
// that are older than any which Highwater formats.
var sharedKinds = []byte{
	registerBrokerRecord, unregisterBrokerRecord, topicRecord, partitionRecord, configRecord, partitionChangeRecord,
	removeTopicRecord, featureLevelRecord, clientQuotaRecord, registrationChangeRecord,
}

func TestEachKindOfRecordOfKafka36IsDecoded(t *testing.T) {
	g, want, journal := NewWithT(t), told(), follow(t, readSegment(t, "3.6"))
	want["features"] = []string{"metadata.version=14"}
	g.Expect(kindsIn(t, "3.6")).To(ContainElements(sharedKinds))
	g.Expect(stories(journal.Take())).To(Equal(want))
	g.Expect(viewOf(journal).Directories).To(BeEmpty())
}

func TestEachKindOfRecordOfKafka44IsDecoded(t *testing.T) {
	g, want, journal := NewWithT(t), told(), follow(t, readSegment(t, "4.4"))
	want["features"] = []string{
		"metadata.version=33", "eligible.leader.replicas.version=1", "group.version=1", "share.version=2", "streams.version=1", "transaction.version=2",
	}
	want["voters"] = []string{"[9991]", "[9991 9992]"}
	// With ELR the controller sets a min ISR for the cluster. Broker 3 stays eligible until the topic's is changed.
	want["settings of the cluster"] = slices.Insert(want["settings of the cluster"], 0, "min.insync.replicas=1")
	want["orders"] = slices.Insert(want["orders"], 3, "replicas [1 3] +[] -[] isr [1] elr [3] leader 1 epoch 1")
	g.Expect(kindsIn(t, "4.4")).To(And(ContainElements(sharedKinds), ContainElement(byte(clearELRRecord))))
	g.Expect(stories(journal.Take())).To(Equal(want))

	// A broker with two disks names a replica's directory after it has got the replica.
	view, assigned := viewOf(journal), And(HaveLen(2), Not(ContainElement(BeZero())))
	g.Expect(view.Directories[scenario.Partition{Topic: "orders"}]).To(assigned)
	g.Expect(view.VoterDirectories).To(assigned)
}

// kindsIn returns the types of the metadata records in a segment.
func kindsIn(t *testing.T, line string) []byte {
	const controlBatch = 0x20
	kinds := map[byte]bool{}
	for _, batch := range batchesOf(t, readSegment(t, line)) {
		for rest := batch.Records; len(rest) > 0 && batch.Attributes&controlBatch == 0; {
			var record kmsg.Record
			length, n := binary.Varint(rest)
			NewWithT(t).Expect(record.ReadFrom(rest[:n+int(length)])).To(Succeed())
			kinds[record.Value[1]], rest = true, rest[n+int(length):]
		}
	}
	return slices.Sorted(maps.Keys(kinds))
}
