package workload

import (
	"context"
	"errors"
	"time"

	"highwater/harness/internal/wire"
)

var errNoPartition = errors.New("the broker's answer is not about the one partition asked for")

// conn is a connection that can produce and consume.
type conn struct{ *wire.Conn }

func dial(ctx context.Context, address, clientID string, wait time.Duration) (*conn, error) {
	c, err := wire.Dial(ctx, address, clientID, wait)
	if err != nil {
		return nil, err
	}
	return &conn{c}, nil
}

func (c *conn) open() bool { return c != nil && c.Open() }

// sleep waits for d, and reports whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
