package runner

import (
	"context"
	"fmt"

	"highwater/harness/internal/script"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// produce sends each partition's request at once, and waits for all of them. A scripted producer sends one after another.
func (r *Runner) produce(ctx context.Context, c call, write scenario.Produce) error {
	partitions := c.view.Select(write.Selection)
	if partitions == nil {
		return ImpossibleError{fmt.Errorf("there is no topic %s at that point", write.Topic)}
	}
	if write.Producer == "" {
		return together(partitions, func(p scenario.Partition) error { return r.produceTo(ctx, c, write, p) })
	}
	err := r.started(write.Producer)
	for _, p := range partitions {
		if c.view = r.view(); err == nil {
			err = r.produceTo(ctx, c, write, p)
		}
	}
	return err
}

func (r *Runner) produceTo(ctx context.Context, c call, write scenario.Produce, p scenario.Partition) error {
	number, timeout, state := len(r.trace.Steps), c.view.Timers().Timeout(write.Timeout), c.view.Partitions[p]
	to := state.Leader
	if len(c.nodes) > 0 {
		to = c.nodes[0]
	}
	r.spans.Add(p, number, int64(write.Records()))
	r.journal.Record(trace.Event{Request: &trace.Request{Verb: write.Verb(), Partition: p, Produce: &trace.ProduceRequest{Via: to, Timeout: timeout}}})
	address, reply := r.route(c.view, to)
	if write.Producer != "" {
		reply = r.noteTrap(r.scripts.producers[write.Producer].Write(ctx, r.script(timeout), p, write))
	} else if reply.Partition = p; address != "" {
		reply = script.Send(ctx, address, script.Write{Step: number, Partition: p, Produce: write, Timeout: timeout})
	}

	return r.answer(ctx.Err(), reply)
}
