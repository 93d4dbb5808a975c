package runner

import (
	"context"
	"regexp"
	"time"

	"highwater/harness/internal/cluster"
	"highwater/model/scenario"
	"highwater/model/trace"
)

func (r *Runner) addPartitions(ctx context.Context, _ call, add scenario.AddPartitions) error {
	return r.change(ctx, trace.Request{Verb: add.Verb()}, func(ctx context.Context, admin *cluster.Admin) trace.Reply { return admin.AddPartitions(ctx, add) })
}

func (r *Runner) deleteTopic(ctx context.Context, _ call, d scenario.DeleteTopic) error {
	return r.change(ctx, trace.Request{Verb: d.Verb()}, func(ctx context.Context, admin *cluster.Admin) trace.Reply { return admin.DeleteTopic(ctx, d.Topic) })
}

func deleteRecordsFeasible(c call, d scenario.DeleteRecords) error {
	return present(c.view, d.Selection)
}

// deleteRecords asks each partition's leader at once.
func (r *Runner) deleteRecords(ctx context.Context, c call, d scenario.DeleteRecords) error {
	if err := deleteRecordsFeasible(c, d); err != nil {
		return ImpossibleError{err}
	}
	return together(c.view.Select(d.Selection), func(p scenario.Partition) error {
		leader := c.view.Partitions[p].Leader
		r.journal.Record(trace.Event{Request: &trace.Request{Verb: d.Verb(), Partition: p, Node: &leader}})
		began := r.journal.Now()
		address, reply := r.route(c.view, leader)
		if address != "" {
			reply = r.Cluster.DeleteRecords(ctx, leader, p, d.Before, c.view.Timers().Timeout(d.Timeout))
		}
		reply.Partition, reply.Latency = p, r.journal.Now()-began
		return r.answer(ctx.Err(), reply)
	})
}

// refused reports whether a broker has logged that it cannot take up a partition of a topic that was made again,
// and the partition has not changed since.
func (w *wait) refused(p scenario.Partition, id NodeID) bool {
	changed, again := w.view.Changed[p]
	if !again {
		return false
	}
	log, _ := w.runner.process(id).Log()
	line := regexp.MustCompile(`(?m)^\[(.{23})] ERROR .* ` + regexp.QuoteMeta(p.String()) + ` .*InconsistentTopicIdException`).FindSubmatch(log)
	if line == nil {
		return false
	}
	at, err := time.Parse("2006-01-02 15:04:05,000", string(line[1]))
	return err == nil && at.After(changed)
}
