package feed

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

// writer hands inputs over as records. It is idempotent, so Kafka stores each once at most.
type writer struct {
	feed    *Feed
	lines   []string
	client  *kgo.Client
	failure atomic.Pointer[error]
}

func newWriter(f *Feed, lines []string) (courier, error) {
	const quickly, patience = 100 * time.Millisecond, time.Second
	partitioner := kgo.RoundRobinPartitioner()
	if f.Spec.Key != "" || f.Spec.Separator != "" {
		partitioner = kgo.StickyKeyPartitioner(nil)
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(f.env.Seeds...), kgo.ClientID(wire.FeedClient), kgo.DisableClientMetrics(),
		kgo.DefaultProduceTopic(f.Spec.Topic), kgo.RecordPartitioner(partitioner), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MetadataMinAge(quickly), kgo.RetryBackoffFn(func(int) time.Duration { return quickly }), kgo.UnknownTopicRetries(-1),
		kgo.ProduceRequestTimeout(patience), kgo.RequestTimeoutOverhead(patience),
	)
	return &writer{feed: f, lines: lines, client: client}, err
}

// recordOf returns the record for a line.
func recordOf(spec scenario.Feed, line, id string) *kgo.Record {
	fill := func(template string) []byte { return []byte(strings.ReplaceAll(template, scenario.IDMark, id)) }
	key := spec.Key
	if spec.Separator != "" {
		key, line, _ = strings.Cut(line, spec.Separator)
	}
	record := &kgo.Record{Value: fill(line)}
	if key != "" {
		record.Key = fill(key)
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Headers)) {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: name, Value: fill(spec.Headers[name])})
	}
	return record
}

func (w *writer) hand(_ context.Context, number int64) {
	f := w.feed
	record := recordOf(f.Spec, w.lines[(number-f.first())%int64(len(w.lines))], f.env.IDs.Format(number))
	w.client.TryProduce(context.Background(), record, func(stored *kgo.Record, err error) {
		if err != nil {
			w.failure.Store(&err)
			return
		}
		f.accept(number)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.ends[scenario.Partition{Topic: stored.Topic, Index: stored.Partition}] = stored.Offset + 1
	})
}

func (w *writer) flush(ctx context.Context) error { return w.client.Flush(ctx) }

func (w *writer) trouble() string {
	why := "Kafka does not take the feed's records for " + w.feed.Spec.Topic
	if failure := w.failure.Load(); failure != nil {
		why += " (" + (*failure).Error() + ")"
	}
	return why
}

// close gives what is on its way a moment. The history shows what became of the rest.
func (w *writer) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = w.client.Flush(ctx)
	w.client.Close()
}
