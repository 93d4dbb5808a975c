package runner

import (
	"context"
	"fmt"

	"highwater/harness/internal/workload"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// produce sends each partition's request at once, and waits for all of them.
func (r *Runner) produce(ctx context.Context, c call, write scenario.Produce) error {
	view, via := c.view, c.nodes
	number, timeout := len(r.trace.Steps), view.Timers().Timeout(write.Timeout)
	partitions := view.Select(write.Selection)
	if partitions == nil {
		return ImpossibleError{fmt.Errorf("there is no topic %s at that point", write.Topic)}
	}
	return together(partitions, func(p scenario.Partition) error {
		to := view.Partitions[p].Leader
		if len(via) > 0 {
			to = via[0]
		}
		sent := workload.Sent{Step: number, Records: int64(write.Records()), Epoch: view.Partitions[p].Epoch, Interval: trace.Interval{From: r.journal.Now()}}
		if to != view.Partitions[p].Leader {
			sent.Epoch = workload.NotToLeader
		}
		r.journal.Record(trace.Event{Request: &trace.Request{Verb: write.Verb(), Partition: p, Produce: &trace.ProduceRequest{Via: to, Timeout: timeout}}})
		reply := trace.Reply{Partition: p, Result: scenario.ResultNoLeader}
		switch node := view.Nodes[to]; {
		case node == nil:
		case !node.Running || !node.Joined:
			// The relay would take the connection on behalf of a broker that is still starting.
			reply.Result, reply.Message = scenario.ResultNoReply, fmt.Sprintf("broker %d is not up", to)
		default:
			reply = workload.Send(ctx, r.Cluster.ClientAddress(to), workload.Write{Step: number, Partition: p, Produce: write, Timeout: timeout})
		}
		sent.Reply, sent.To = reply, r.journal.Now()
		r.writes.Add(sent)
		return r.answer(ctx.Err(), reply)
	})
}
