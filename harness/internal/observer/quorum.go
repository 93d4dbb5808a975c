package observer

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/model/trace"
)

// Leadership is a controller's own word on the quorum.
type Leadership struct {
	// Leads is set if it acts as the leader. Otherwise it says nothing more.
	Leads  bool
	Epoch  int32
	Voters []NodeID
	// Committed is the high watermark, and Behind lists the voters that lack some of what is below it.
	Committed int64
	Behind    []NodeID
	// CaughtUp lists the nodes without a vote that have had the whole log, by the id of their directory.
	CaughtUp [][16]byte
}

// DescribeQuorum asks the controller at an address. It names directories only for a dynamic quorum.
func DescribeQuorum(ctx context.Context, address string, dynamic bool) (Leadership, error) {
	request := &kmsg.DescribeQuorumRequest{Version: 1, Topics: []kmsg.DescribeQuorumRequestTopic{{
		Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}},
	}}}
	if dynamic {
		request.Version = 2
	}
	var response kmsg.DescribeQuorumResponse
	if err := callOnce(ctx, address, request, &response); err != nil {
		return Leadership{}, err
	} else if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return Leadership{}, errors.Join(errors.New("the answer is not about the metadata log"), kerr.ErrorForCode(response.ErrorCode))
	}
	log := response.Topics[0].Partitions[0]
	if log.ErrorCode == kerr.NotLeaderForPartition.Code {
		return Leadership{}, nil
	}
	said := Leadership{Leads: true, Epoch: log.LeaderEpoch, Committed: log.HighWatermark}
	for _, voter := range log.CurrentVoters {
		if said.Voters = append(said.Voters, voter.ReplicaID); voter.LogEndOffset < log.HighWatermark {
			said.Behind = append(said.Behind, voter.ReplicaID)
		}
	}
	for _, other := range log.Observers {
		if other.LastCaughtUpTimestamp > 0 {
			said.CaughtUp = append(said.CaughtUp, other.ReplicaDirectoryID)
		}
	}
	slices.Sort(said.Voters)
	return said, kerr.ErrorForCode(log.ErrorCode)
}

// applyControl reads a record of the quorum's own. Only the voters are of interest.
func (m *image) applyControl(record kmsg.Record) ([]trace.Event, error) {
	const votersRecord = 6
	if len(record.Key) != 4 || binary.BigEndian.Uint16(record.Key[2:]) != votersRecord {
		return nil, nil
	}
	in, voters := &kbin.Reader{Src: record.Value}, map[NodeID][16]byte{}
	in.Int16() // version
	for range max(in.CompactArrayLen(), 0) {
		id := in.Int32()
		voters[id] = in.Uuid()
		for range max(in.CompactArrayLen(), 0) {
			_, _, _ = in.CompactString(), in.CompactString(), in.Uint16() // an endpoint
			kmsg.SkipTags(in)
		}
		_, _ = in.Int16(), in.Int16() // the versions of KRaft that it supports
		kmsg.SkipTags(in)
		kmsg.SkipTags(in)
	}
	if !in.Ok() {
		return nil, errors.New("the record of the voters has a layout that this release does not know")
	} else if maps.Equal(voters, m.voters) {
		return nil, nil
	}
	m.voters = voters
	return []trace.Event{{Voters: new(slices.Sorted(maps.Keys(voters)))}}, nil
}
