package script

import (
	"context"
	"fmt"
	"time"

	"highwater/harness/internal/segment"
	"highwater/harness/internal/wire"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Write is the request that one produce step sends to one partition.
type Write struct {
	Step      int
	Partition scenario.Partition
	Produce   scenario.Produce
	Timeout   time.Duration
}

// Send makes exactly one attempt, on a connection of its own that is closed on return.
// With acks=0 it returns once the broker has handled the request, or has had a second to do so.
func Send(ctx context.Context, address string, w Write) trace.Reply {
	var builder segment.Builder
	for i := range w.Produce.Records() {
		builder.Add(segment.Scripted(w.Step, i, w.Produce))
	}
	request := wire.ProduceRequest(w.Partition, w.Produce.Acks, w.Timeout, builder.Seal(segment.NoSequence, false))

	wait := w.Timeout + wire.ReplyGrace
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("no answer within %v", wait))
	defer cancel()

	began := time.Now()
	c, err := wire.Dial(ctx, address, wire.StepClient, wait)
	if err != nil {
		return wire.NoReply(err).Reply(w.Partition, time.Since(began))
	}
	defer c.Close()

	began = time.Now()
	answer := c.Produce(request)
	reply := answer.Reply(w.Partition, time.Since(began))
	if reply.Result == scenario.ResultSent {
		// An answer, a close and silence all leave the result at sent.
		_ = c.Ping(min(w.Timeout, time.Second))
	}
	return reply
}
