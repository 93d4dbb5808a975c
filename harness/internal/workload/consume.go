package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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

// Consume reads a partition from one broker as a consumer does, from the log start to the high
// watermark that the first fetch reports. The records of loads are left out; of the others,
// limit values are listed and the rest are counted. The topic is asked for by name, not by id.
func Consume(ctx context.Context, address string, p scenario.Partition, limit int) (trace.Read, error) {
	c, err := dial(ctx, address, wire.StepClient, fetchWait)
	if err != nil {
		return trace.Read{}, fmt.Errorf("consume %v: %w", p, err)
	}
	defer c.Close()

	// Retention may pass the offset that is being read. As a consumer does, this then begins again at the new start.
	for tried := int64(noOffset); ; {
		start, err := c.listOffset(p, logStart, fetchWait)
		var read trace.Read
		if err == nil {
			read, err = c.readValues(p, start, limit)
		}
		if err == nil {
			return read, nil
		} else if !errors.Is(err, kerr.OffsetOutOfRange) || start == tried {
			return trace.Read{}, fmt.Errorf("consume %v: %w", p, err)
		}
		tried = start
	}
}

func (c *conn) readValues(p scenario.Partition, start int64, limit int) (trace.Read, error) {
	read := trace.Read{Values: []string{}}
	err := c.eachReadable(p, start, func(r record) {
		if _, ofLoad := identify(r.key); ofLoad {
			return
		}
		if len(read.Values) < limit {
			read.Values = append(read.Values, string(r.value))
		} else {
			read.More++
		}
	})
	return read, err
}

func (c *conn) eachReadable(p scenario.Partition, next int64, visit func(record)) error {
	fetched, err := c.fetch(p, next, fetchWait)
	for hw := fetched.HighWatermark; err == nil && next < hw; {
		from := next
		err = eachBatch(bytes.NewReader(fetched.RecordBatches), func(b batch) error {
			next = b.end()
			return b.eachRecord(func(r record) bool {
				if from <= r.offset && r.offset < hw {
					visit(r)
				}
				return true
			})
		})
		switch {
		case err != nil || next >= hw:
			return err
		case next <= from:
			return fmt.Errorf("the broker has nothing at offset %d, below its high watermark of %d", from, hw)
		}
		fetched, err = c.fetch(p, next, fetchWait)
	}
	return err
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

func (c *conn) fetch(p scenario.Partition, offset int64, wait time.Duration) (fetched kmsg.FetchResponseTopicPartition, err error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = p.Index, offset, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.ReplicaID, request.MaxBytes = wire.FetchVersion, -1, fetchBytes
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
