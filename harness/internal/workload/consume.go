package workload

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

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const (
	fetchBytes = 4 << 20
	fetchWait  = 10 * time.Second
)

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
	err := readAll(ctx, address, p, false, func() { clear(latest) }, func(r record) bool {
		_, ofLoad := identify(r.key)
		if _, _, madeUp := scriptedKey(r.key); r.value == nil {
			delete(latest, string(r.key))
		} else if r.key != nil && !ofLoad && !madeUp {
			latest[string(r.key)] = string(r.value)
		}
		return true
	})
	for _, key := range slices.Sorted(maps.Keys(latest))[min(limit, len(latest)):] {
		delete(latest, key)
	}
	return latest, err
}

// readAll visits a partition's records, and calls begin before the first.
func readAll(ctx context.Context, address string, p scenario.Partition, committed bool, begin func(), visit func(record) bool) error {
	c, err := dial(ctx, address, wire.StepClient, fetchWait)
	if err != nil {
		return fmt.Errorf("consume %v: %w", p, err)
	}
	defer c.Close()
	r := &partitionReader{conn: c, partition: p, committed: committed, wait: fetchWait}
	// Retention may pass the offset that is being read. As a consumer does, this then begins again at the new start.
	for tried := int64(noOffset); ; {
		start, err := c.listOffset(p, logStart, fetchWait)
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

func (l *listing) add(r record) bool {
	switch _, ofLoad := identify(r.key); {
	case ofLoad:
	case len(l.Values) < l.limit && r.value == nil:
		l.Values = append(l.Values, scenario.TombstoneValue)
	case len(l.Values) < l.limit:
		l.Values = append(l.Values, string(r.value))
	default:
		l.More++
	}
	return true
}

// partitionReader is a consumer of one partition at one broker.
type partitionReader struct {
	conn      *conn
	partition scenario.Partition
	committed bool
	wait      time.Duration
}

func (r *partitionReader) fetch(offset int64) (kmsg.FetchResponseTopicPartition, error) {
	return r.conn.fetchIsolated(r.partition, offset, r.committed, r.wait)
}

func (r *partitionReader) end(fetched kmsg.FetchResponseTopicPartition) int64 {
	if r.committed {
		return fetched.LastStableOffset
	}
	return fetched.HighWatermark
}

// each visits the records from an offset on, until visit returns false. It returns the consumer's position then.
func (r *partitionReader) each(next int64, visit func(record) bool) (int64, error) {
	fetched, err := r.fetch(next)
	for end := r.end(fetched); err == nil && next < end; {
		from, aborted := next, abortedIn(fetched.AbortedTransactions)
		err = eachBatch(bytes.NewReader(fetched.RecordBatches), func(b batch) error {
			if next = min(max(next, b.end()), end); aborted.hides(b) {
				return nil
			}
			return b.eachRecord(func(got record) bool {
				if from <= got.offset && got.offset < end && !visit(got) {
					next, end = got.offset+1, got.offset+1
				}
				return got.offset < end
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
func (f *abortedFilter) hides(b batch) bool {
	for ; len(f.ahead) > 0 && f.ahead[0].FirstOffset < b.end(); f.ahead = f.ahead[1:] {
		f.dropping[f.ahead[0].ProducerID] = true
	}
	producer := b.sequence().producerID
	if marker, _ := b.marker(); marker == trace.AbortMarker {
		delete(f.dropping, producer)
	}
	return b.has(transactionalBit) && f.dropping[producer]
}

// mark is a place in a log that ListOffsets can be asked for.
type mark struct {
	replica   int32
	timestamp int64
}

// Replica -1 is a consumer. Replica -2 is answered by a follower too, and sees beyond the high watermark.
var (
	logStart      = mark{replica: -2, timestamp: -2}
	logEnd        = mark{replica: -2, timestamp: -1}
	highWatermark = mark{replica: -1, timestamp: -1}
)

func (c *conn) listOffset(p scenario.Partition, m mark, wait time.Duration) (int64, error) {
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Partition, partition.Timestamp = p.Index, m.timestamp
	request := kmsg.NewPtrListOffsetsRequest()
	request.Version, request.ReplicaID = wire.ListOffsetsVersion, m.replica
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}

	var response kmsg.ListOffsetsResponse
	if err := c.Call(request, &response, wait); err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errNoPartition
	}
	listed := response.Topics[0].Partitions[0]
	return listed.Offset, kerr.ErrorForCode(listed.ErrorCode)
}

func (c *conn) fetch(p scenario.Partition, offset int64, wait time.Duration) (kmsg.FetchResponseTopicPartition, error) {
	return c.fetchIsolated(p, offset, false, wait)
}

func (c *conn) fetchIsolated(p scenario.Partition, offset int64, committed bool, wait time.Duration) (fetched kmsg.FetchResponseTopicPartition, err error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = p.Index, offset, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.ReplicaID, request.MaxBytes = wire.FetchVersion, -1, fetchBytes
	if committed {
		request.IsolationLevel = 1
	}
	request.Topics = []kmsg.FetchRequestTopic{{Topic: p.Topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}

	var response kmsg.FetchResponse
	if err := c.Call(request, &response, wait); err != nil {
		return fetched, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return fetched, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return fetched, errNoPartition
	}
	fetched = response.Topics[0].Partitions[0]
	return fetched, kerr.ErrorForCode(fetched.ErrorCode)
}
