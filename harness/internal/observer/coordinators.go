package observer

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

// FindCoordinator asks a broker who coordinates a key of an internal topic, and returns the error code.
// That makes Kafka create the topic if it is absent.
func FindCoordinator(ctx context.Context, address, topic, key string) (int16, error) {
	conn, err := wire.Dial(ctx, address, clientID, brokerPatience)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	request := &kmsg.FindCoordinatorRequest{Version: wire.FindCoordinatorVersion, CoordinatorKey: key}
	if topic == scenario.TransactionsTopic {
		request.CoordinatorType = 1
	}
	var response kmsg.FindCoordinatorResponse
	err = conn.Call(request, &response, brokerPatience)
	return response.ErrorCode, err
}
