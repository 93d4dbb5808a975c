package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"highwater/harness/internal/segment"
	"highwater/model/scenario"
	"highwater/model/trace/history"
)

// pendingLook is a look that the history does not have yet, with the whole log of each leader in it.
type pendingLook struct {
	history.Look
	leaders map[scenario.Partition][]history.Batch
}

// needsLook reports whether a probe needs one. Scripted producers and consumers that are not alone can be judged only beside the others.
func (r *Runner) needsLook(expected []scenario.Expectation) bool {
	wanted := slices.ContainsFunc(expected, scenario.Expectation.Audits) || r.scripts.consumed || len(r.scripts.producers) > 0
	return slices.ContainsFunc(expected, expectsViolations) || wanted && r.Cluster.Tap.Used()
}

func expectsViolations(e scenario.Expectation) bool { return e.Violates != nil }

// look reads what the brokers of a cluster at rest hold, in the order that history.Look describes. With compared, it reads the followers too.
func (r *Runner) look(ctx context.Context, at rest, compared bool) (*pendingLook, error) {
	tap := r.Cluster.Tap
	look := &pendingLook{history.Look{Asked: tap.Now(), Compared: compared, Unjoined: map[string]string{}}, map[scenario.Partition][]history.Batch{}}
	if err := r.askCoordinators(ctx, at, &look.Look); err != nil {
		return nil, err
	}
	if !tap.Mark(&look.Look) {
		return look, nil
	}
	for _, l := range r.loads {
		if why := l.Unjoined(); why != "" {
			look.Unjoined[l.spec.Name] = why
		}
	}
	for _, p := range at.view.All() {
		if !at.leads(p) {
			continue
		}
		if err := r.digest(ctx, at, p, look); err != nil {
			return nil, fmt.Errorf("reading %s: %w", p, err)
		}
	}
	// A follower that has left the ISR meanwhile may have truncated or deleted its log.
	r.tail.Sync()
	now := r.view()
	look.Digests = slices.DeleteFunc(look.Digests, func(d history.Digest) bool {
		before, after := at.view.Partitions[d.Partition], now.Partitions[d.Partition]
		moved := d.Follower && (before.Epoch != after.Epoch || !slices.Contains(after.ISR, d.Node))
		if moved {
			look.Unread = append(look.Unread, history.Replica{Partition: d.Partition, Node: d.Node})
		}
		return moved
	})
	look.Heard, look.Topics = tap.Heard(), tap.Topics(now.TopicNames)
	return look, nil
}

// keep adds a look to the history, and returns its number.
func (r *Runner) keep(look *pendingLook) int { return r.Cluster.Tap.Keep(look.Look, look.leaders) }

// askCoordinators asks about each transactional id, and only then about each group.
func (r *Runner) askCoordinators(ctx context.Context, at rest, look *history.Look) error {
	ids, groups := r.Cluster.Tap.Names()
	distinct := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	described, err := r.describe(ctx, at.view, distinct(append(ids, r.scripts.transactionalIDs...)))
	if err != nil {
		return stuck("there was no answer from %w", err)
	}
	for _, t := range described {
		if !t.Result.Doubtful() {
			look.Transactions = append(look.Transactions, history.Transaction{
				ID: t.ID, Known: t.Result == scenario.ResultOK, Producer: t.ProducerID, Prepared: t.State.Prepared(), Partitions: t.Partitions,
			})
		}
	}
	for _, name := range distinct(slices.AppendSeq(groups, maps.Keys(r.scripts.groups))) {
		group, err := r.probeGroup(ctx, at.view, name)
		if err != nil {
			return stuck("the coordinator of group %s did not answer: %w", name, err)
		}
		offsets := history.Offsets{Group: name}
		for _, committed := range group.Offsets {
			offsets.Committed = append(offsets.Committed, history.Committed{Partition: committed.Partition, Offset: committed.Offset})
		}
		if group.Result == scenario.ResultOK {
			look.Groups = append(look.Groups, offsets)
		}
	}
	return nil
}

// digest adds a partition's leader to a look, and its in-sync followers if that compares them.
func (r *Runner) digest(ctx context.Context, at rest, p scenario.Partition, look *pendingLook) error {
	state, earlier := at.view.Partitions[p], r.Cluster.Tap.Batches(p)
	leader, err := r.readLog(ctx, at, history.Replica{Partition: p, Node: state.Leader}, earlier)
	if err != nil {
		return err
	}
	look.Digests, look.leaders[p] = append(look.Digests, history.DigestOf(leader, earlier)), leader.Batches
	for _, id := range state.ISR {
		replica := history.Replica{Partition: p, Node: id}
		_, answers := at.answers[p][id]
		switch {
		case !look.Compared || id == state.Leader || leader.HW == 0:
		case !answers:
			look.Unread = append(look.Unread, replica)
		default:
			follower, err := r.readLog(ctx, at, replica, leader.Batches)
			if err != nil {
				return err
			}
			digest := history.DigestOf(follower, leader.Batches)
			digest.Follower = true
			look.Digests = append(look.Digests, digest)
		}
	}
	return nil
}

// readLog reads the files of a replica whose broker has answered. Known has batches that they are likely to hold.
func (r *Runner) readLog(ctx context.Context, at rest, replica history.Replica, known []history.Batch) (history.Log, error) {
	p, node, answer := replica.Partition, r.Cluster.Node(replica.Node), at.answers[replica.Partition][replica.Node]
	log := history.Log{Partition: p, Node: replica.Node, Start: answer.Start, HW: answer.HW, End: answer.LEO, Compacted: at.view.Compacted[p.Topic]}
	files, err := node.Segments(ctx, p.Topic, p.Index)
	if err != nil {
		return log, err
	}
	defer files.Close()
	if log.Batches, err = segment.Digest(files, known, log.Compacted); err != nil {
		return log, fmt.Errorf("broker %d's replica: %w", replica.Node, err)
	}
	first := log.End
	if len(log.Batches) > 0 {
		first = log.Batches[0].Offset
	}
	log.Start, err = r.startBelow(ctx, replica, log.Start, first, log.Compacted)
	return log, err
}
