package script

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

const fetchWait = 10 * time.Second

// Consume reads a partition from one broker as a consumer does, from the log start to the high watermark that the first
// fetch reports, or if committed is set to the last stable offset. The records of loads are left out; of the others,
// limit values are listed and the rest are counted. The topic is asked for by name, not by id.
func Consume(ctx context.Context, address string, p scenario.Partition, committed bool, limit int) (trace.Read, error) {
	var values listing
	err := readAll(ctx, address, p, committed, func() { values = listing{limit: limit, Read: trace.Read{Values: []string{}}} }, values.add)
	return values.Read, err
}

// Latest is Consume for the last value of each key, of which it returns the first so many. It leaves out the keys that Highwater has made up.
func Latest(ctx context.Context, address string, p scenario.Partition, limit int) (map[string]string, error) {
	latest := map[string]string{}
	err := readAll(ctx, address, p, false, func() { clear(latest) }, func(r segment.Record) bool {
		if r.Value == nil {
			delete(latest, string(r.Key))
		} else if r.Key != nil && !segment.MadeUp(r.Key) {
			latest[string(r.Key)] = string(r.Value)
		}
		return true
	})
	for _, key := range slices.Sorted(maps.Keys(latest))[min(limit, len(latest)):] {
		delete(latest, key)
	}
	return latest, err
}

// readAll visits a partition's records, and calls begin before the first.
func readAll(ctx context.Context, address string, p scenario.Partition, committed bool, begin func(), visit func(segment.Record) bool) error {
	c, err := wire.Dial(ctx, address, wire.StepClient, fetchWait)
	if err != nil {
		return fmt.Errorf("consume %v: %w", p, err)
	}
	defer c.Close()
	r := &partitionReader{conn: c, partition: p, committed: committed, wait: fetchWait}
	// Retention may pass the offset that is being read. As a consumer does, this then begins again at the new start.
	for tried := int64(history.NoOffset); ; {
		start, err := c.ListOffset(p, wire.LogStart, fetchWait)
		if begin(); err == nil {
			_, err = r.each(start, visit)
		}
		if err == nil {
			return nil
		} else if !errors.Is(err, kerr.OffsetOutOfRange) || start == tried {
			return fmt.Errorf("consume %v: %w", p, err)
		}
		tried = start
	}
}

// listing keeps the first values that are not a load's, and counts the rest.
type listing struct {
	trace.Read
	limit int
}

func (l *listing) add(r segment.Record) bool {
	switch _, ofLoad := segment.Identify(r.Key); {
	case ofLoad:
	case len(l.Values) < l.limit && r.Value == nil:
		l.Values = append(l.Values, scenario.TombstoneValue)
	case len(l.Values) < l.limit:
		l.Values = append(l.Values, string(r.Value))
	default:
		l.More++
	}
	return true
}

// partitionReader is a consumer of one partition at one broker.
type partitionReader struct {
	conn      *wire.Conn
	partition scenario.Partition
	committed bool
	wait      time.Duration
}

func (r *partitionReader) fetch(offset int64) (kmsg.FetchResponseTopicPartition, error) {
	return r.conn.Fetch(r.partition, offset, r.committed, r.wait)
}

func (r *partitionReader) end(fetched kmsg.FetchResponseTopicPartition) int64 {
	if r.committed {
		return fetched.LastStableOffset
	}
	return fetched.HighWatermark
}

// each visits the records from an offset on, until visit returns false. It returns the consumer's position then.
func (r *partitionReader) each(next int64, visit func(segment.Record) bool) (int64, error) {
	fetched, err := r.fetch(next)
	for end := r.end(fetched); err == nil && next < end; {
		from, aborted := next, abortedIn(fetched.AbortedTransactions)
		err = segment.EachBatch(bytes.NewReader(fetched.RecordBatches), func(b segment.Batch) error {
			if next = min(max(next, b.End()), end); aborted.hides(b) {
				return nil
			}
			return b.EachRecord(func(got segment.Record) bool {
				if from <= got.Offset && got.Offset < end && !visit(got) {
					next, end = got.Offset+1, got.Offset+1
				}
				return got.Offset < end
			})
		})
		switch {
		case err != nil || next >= end:
			return next, err
		case next <= from:
			return next, fmt.Errorf("the broker has nothing at offset %d, although it lets consumers read up to %d", from, end)
		}
		fetched, err = r.fetch(next)
	}
	return next, err
}

// abortedFilter drops what a read_committed client does: a producer's batches from an offset that the broker names up to its abort marker.
type abortedFilter struct {
	// ahead is sorted by first offset.
	ahead    []kmsg.FetchResponseTopicPartitionAbortedTransaction
	dropping map[int64]bool
}

func abortedIn(named []kmsg.FetchResponseTopicPartitionAbortedTransaction) *abortedFilter {
	byOffset := func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	}
	return &abortedFilter{slices.SortedFunc(slices.Values(named), byOffset), map[int64]bool{}}
}

// hides takes the batches of a fetch in their order.
func (f *abortedFilter) hides(b segment.Batch) bool {
	for ; len(f.ahead) > 0 && f.ahead[0].FirstOffset < b.End(); f.ahead = f.ahead[1:] {
		f.dropping[f.ahead[0].ProducerID] = true
	}
	producer := b.Producer()
	if kind, _ := b.Kind(); kind == history.AbortMarker {
		delete(f.dropping, producer)
	}
	return b.Transactional() && f.dropping[producer]
}

// LogStart asks a broker, at its own client address and not the relay's, where its replica of a partition starts.
func LogStart(ctx context.Context, address string, p scenario.Partition) (int64, error) {
	c, err := wire.Dial(ctx, address, wire.StepClient, fetchWait)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	return c.ListOffset(p, wire.LogStart, fetchWait)
}
