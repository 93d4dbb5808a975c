package load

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

	conn   *wire.Conn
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
			if result = wire.ResultOf(code(response)); errors.Is(err, kerr.ConcurrentTransactions) {
				pause = markerPause
			} else if !kerr.IsRetriable(err) {
				return response, result
			}
		}
		if !wire.Sleep(ctx, pause) {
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
	if leader != c.leader || !c.conn.Open() {
		if c.conn.Open() {
			c.conn.Close()
		}
		var err error
		if c.conn, err = wire.Dial(leader.life, leader.address, wire.LoadClient, l.timeout); err != nil {
			return false
		}
		c.leader = leader
	}
	defer context.AfterFunc(ctx, c.conn.Close)()
	err := c.conn.Call(request, response, l.timeout+wire.ReplyGrace)
	c.unanswered = c.unanswered || err != nil
	return err == nil
}

// find has Kafka create the topic of transactions, should it be missing. The metadata then names the coordinator.
func (c *coordinatorLink) find(ctx context.Context) {
	for _, p := range c.load.producers {
		broker := c.load.leaders.of(p.partition.Index)
		if broker == nil {
			continue
		}
		if conn, err := wire.Dial(ctx, broker.address, wire.LoadClient, wire.ReplyGrace); err == nil {
			request := &kmsg.FindCoordinatorRequest{Version: wire.FindCoordinatorVersion, CoordinatorKey: c.load.spec.Name, CoordinatorType: 1}
			_ = conn.Call(request, request.ResponseKind(), wire.ReplyGrace) // The caller tries again in any case.
			conn.Close()
		}
		return
	}
}
