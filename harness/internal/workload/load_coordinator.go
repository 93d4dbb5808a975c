package workload

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

// markerPause is the wait while a coordinator writes the markers of the transaction before.
const markerPause = 5 * time.Millisecond

// coordinatorLink is a load's connection to the coordinator of its transactional id.
type coordinatorLink struct {
	load *Load
	// leaders follows the topic of transactions, and index is the id's partition there.
	leaders *leaders
	index   int32

	conn   *conn
	leader *tenure
	// unanswered is set once a request has had no answer, so that it may yet arrive.
	unanswered bool
}

// askCoordinator repeats a request until it has a final answer or ctx ends, and returns the last result.
func askCoordinator[R kmsg.Response](ctx context.Context, c *coordinatorLink, request kmsg.Request, code func(R) int16) (response R, result scenario.Result) {
	for {
		response, result = request.ResponseKind().(R), scenario.ResultNoReply
		pause := backoff
		if c.call(ctx, request, response) {
			err := kerr.ErrorForCode(code(response))
			if result = ResultOf(code(response)); errors.Is(err, kerr.ConcurrentTransactions) {
				pause = markerPause
			} else if !kerr.IsRetriable(err) {
				return response, result
			}
		}
		if !sleep(ctx, pause) {
			return response, result
		}
	}
}

// call reports whether the coordinator has answered.
func (c *coordinatorLink) call(ctx context.Context, request kmsg.Request, response kmsg.Response) bool {
	l, leader := c.load, c.leaders.of(c.index)
	if leader == nil {
		c.find(ctx)
		return false
	}
	if leader != c.leader || !c.conn.open() {
		if c.conn.open() {
			c.conn.Close()
		}
		var err error
		if c.conn, err = dial(leader.life, leader.address, l.clientID, l.timeout); err != nil {
			return false
		}
		c.leader = leader
	}
	defer context.AfterFunc(ctx, c.conn.Close)()
	err := c.conn.Call(request, response, l.timeout+replyGrace)
	c.unanswered = c.unanswered || err != nil
	return err == nil
}

// find has Kafka create the topic of transactions, should it be missing. The metadata then names the coordinator.
func (c *coordinatorLink) find(ctx context.Context) {
	for _, h := range c.load.ledger.histories {
		broker := c.load.leaders.of(h.partition.Index)
		if broker == nil {
			continue
		}
		if conn, err := dial(ctx, broker.address, wire.LoadClient, replyGrace); err == nil {
			request := &kmsg.FindCoordinatorRequest{Version: wire.FindCoordinatorVersion, CoordinatorKey: c.load.spec.Name, CoordinatorType: 1}
			_ = conn.Call(request, request.ResponseKind(), replyGrace) // The caller tries again in any case.
			conn.Close()
		}
		return
	}
}

// firstAddError returns the error that kept partitions out of a transaction. The others then say only that they were not tried.
func firstAddError(r *kmsg.AddPartitionsToTxnResponse) (code int16) {
	for _, topic := range r.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode != 0 && (code == 0 || code == kerr.OperationNotAttempted.Code) {
				code = p.ErrorCode
			}
		}
	}
	return code
}
