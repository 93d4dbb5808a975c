package wire

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/model/scenario"
)

const fetchBytes = 4 << 20

// Mark is a place in a log that ListOffsets can be asked for.
type Mark struct {
	replica   int32
	timestamp int64
}

// Replica -1 is a consumer. Replica -2 is answered by a follower too, and sees beyond the high watermark.
var (
	LogStart      = Mark{replica: -2, timestamp: -2}
	LogEnd        = Mark{replica: -2, timestamp: -1}
	HighWatermark = Mark{replica: -1, timestamp: -1}
)

// ListOffset asks for a place in a partition's log.
func (c *Conn) ListOffset(p scenario.Partition, m Mark, wait time.Duration) (int64, error) {
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Partition, partition.Timestamp = p.Index, m.timestamp
	request := kmsg.NewPtrListOffsetsRequest()
	request.Version, request.ReplicaID = ListOffsetsVersion, m.replica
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

// Fetch reads a partition from an offset on, as a consumer does.
func (c *Conn) Fetch(p scenario.Partition, offset int64, committed bool, wait time.Duration) (fetched kmsg.FetchResponseTopicPartition, err error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = p.Index, offset, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.ReplicaID, request.MaxBytes = FetchVersion, -1, fetchBytes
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
