package observer

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

// FindCoordinator asks a broker who coordinates a key of an internal topic, and returns the error code.
// That makes Kafka create the topic if it is absent.
func FindCoordinator(ctx context.Context, address, topic, key string) (int16, error) {
	request := &kmsg.FindCoordinatorRequest{Version: wire.FindCoordinatorVersion, CoordinatorKey: key}
	if topic == scenario.TransactionsTopic {
		request.CoordinatorType = 1
	}
	var response kmsg.FindCoordinatorResponse
	err := callOnce(ctx, address, request, &response)
	return response.ErrorCode, err
}

func callOnce(ctx context.Context, address string, request kmsg.Request, response kmsg.Response) error {
	conn, err := wire.Dial(ctx, address, clientID, brokerPatience)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Call(request, response, brokerPatience)
}

func resultOf(code int16) scenario.Result {
	if refusal := kerr.TypedErrorForCode(code); refusal != nil {
		return scenario.Result(refusal.Message)
	}
	return scenario.ResultOK
}

// Loading reports whether a result is that of an elected coordinator which has not taken up its work yet.
func Loading(result scenario.Result) bool {
	return result == "COORDINATOR_LOAD_IN_PROGRESS" || result == "NOT_COORDINATOR" || result == "COORDINATOR_NOT_AVAILABLE"
}

// Transaction is a coordinator's word on a transactional id, with the producer id as Kafka has it.
type Transaction struct {
	trace.TransactionProbe
	ProducerID int64
}

// DescribeTransaction asks a coordinator about a transactional id.
func DescribeTransaction(ctx context.Context, address, id string) (Transaction, error) {
	var response kmsg.DescribeTransactionsResponse
	if err := callOnce(ctx, address, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{id}}, &response); err != nil {
		return Transaction{}, err
	} else if len(response.TransactionStates) != 1 {
		return Transaction{}, errors.New("the answer is not about the one transactional id asked for")
	}
	said := response.TransactionStates[0]
	found := Transaction{trace.TransactionProbe{ID: id, Result: resultOf(said.ErrorCode)}, said.ProducerID}
	if said.ErrorCode != 0 {
		return found, nil
	}
	found.State, found.Epoch = trace.TransactionState(said.State), said.ProducerEpoch
	for _, topic := range said.Topics {
		for _, index := range topic.Partitions {
			found.Partitions = append(found.Partitions, scenario.Partition{Topic: topic.Topic, Index: index})
		}
	}
	slices.SortFunc(found.Partitions, trace.ComparePartitions)
	return found, nil
}

// ListTransactions returns the transactional ids that a broker coordinates and has in some states.
func ListTransactions(ctx context.Context, address string, states []trace.TransactionState) (ids []string, err error) {
	request, response := &kmsg.ListTransactionsRequest{}, &kmsg.ListTransactionsResponse{}
	for _, state := range states {
		request.StateFilters = append(request.StateFilters, string(state))
	}
	err = callOnce(ctx, address, request, response)
	for _, listed := range response.TransactionStates {
		ids = append(ids, listed.TransactionalID)
	}
	return ids, err
}

// FetchOffsets asks a coordinator for all that a group has committed.
func FetchOffsets(ctx context.Context, address, name string) (trace.GroupProbe, error) {
	var response kmsg.OffsetFetchResponse
	if err := callOnce(ctx, address, &kmsg.OffsetFetchRequest{Version: wire.OffsetFetchVersion, Group: name}, &response); err != nil {
		return trace.GroupProbe{}, err
	}
	group := trace.GroupProbe{Name: name, Result: resultOf(response.ErrorCode)}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == 0 && p.Offset != scenario.NoOffset {
				group.Offsets = append(group.Offsets, trace.GroupOffset{Partition: scenario.Partition{Topic: topic.Topic, Index: p.Partition}, Offset: p.Offset})
			}
		}
	}
	slices.SortFunc(group.Offsets, func(a, b trace.GroupOffset) int { return trace.ComparePartitions(a.Partition, b.Partition) })
	return group, nil
}

// ListGroups returns the groups that a broker coordinates.
func ListGroups(ctx context.Context, address string) (names []string, err error) {
	var response kmsg.ListGroupsResponse
	err = callOnce(ctx, address, &kmsg.ListGroupsRequest{Version: 3}, &response)
	for _, group := range response.Groups {
		names = append(names, group.Group)
	}
	return names, err
}

// RemoveMember has a coordinator take a member out of a group, as if it had left. Beats is set for the protocol of KIP-848.
func RemoveMember(ctx context.Context, address string, member history.Member, beats bool) (scenario.Result, error) {
	if beats {
		const leaving = -1
		request := &kmsg.ConsumerGroupHeartbeatRequest{Group: member.Group, MemberID: member.ID, MemberEpoch: leaving, RebalanceTimeoutMillis: -1}
		var response kmsg.ConsumerGroupHeartbeatResponse
		err := callOnce(ctx, address, request, &response)
		return resultOf(response.ErrorCode), err
	}
	var response kmsg.LeaveGroupResponse
	request := &kmsg.LeaveGroupRequest{Version: 3, Group: member.Group, Members: []kmsg.LeaveGroupRequestMember{{MemberID: member.ID}}}
	err := callOnce(ctx, address, request, &response)
	return resultOf(response.ErrorCode), err
}
