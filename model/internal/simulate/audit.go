package simulate

import (
	"iter"
	"slices"

	"highwater/model/internal/check/permit"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Write is the batch that one produce step sent to one partition.
type Write struct {
	Step      int
	Partition scenario.Partition

	acks scenario.Acks
	// epoch is the leader epoch in which it was appended.
	epoch int32
}

// Loss is an acknowledged write that was found missing from the leader's log.
type Loss struct {
	Write
	// Found is the step in which that showed.
	Found     int
	Permitted bool
	// Why says what permits it, or what was promised.
	Why string

	// back is set once a later leader has it again.
	back bool
}

// ledger follows one partition's acknowledged writes, at a cost that depends only on what has changed in the leader's log.
// Its slices are never changed in place.
type ledger struct {
	// log and epoch are the leader's at the latest audit, and committed is how far that log has been committed.
	log       []kafka.Batch
	epoch     int32
	committed int64
	// unseen are the writes that have been acknowledged since.
	unseen []Write
	wipes  []wipe
	losses []Loss
	// unsafe are the elections of leaders that may lack committed records, and did lack some of the former one's.
	unsafe []permit.Election
	// digest stands for the losses.
	digest kafka.Digest
}

// wipe is a replica that has not caught up since a step emptied it, or took its end from the offset kept on.
type wipe struct {
	node NodeID
	step int
	kept int64
}

// blank is what a wipe keeps.
const blank = -1

// Acknowledged returns the scripted writes that were answered with ok or sent, the newest first.
func (w World) Acknowledged() iter.Seq[Write] { return w.acknowledged.newestFirst() }

// Lost returns the numbers of the acknowledged steps whose batches a replica does not hold.
func (w World) Lost(p *kafka.Partition, r *kafka.Replica) []int {
	var steps []int
	for write := range w.Acknowledged() {
		if write.Partition == p.ID && !hasStep(r.Log, write.Step) {
			steps = append(steps, write.Step)
		}
	}
	slices.Reverse(steps)
	return steps
}

// Losses returns the losses of a partition that the world follows, if its Player audits. The caller must not change them.
func (w World) Losses(id scenario.Partition) []Loss {
	if l := w.ledger(id); l != nil {
		return l.losses
	}
	return nil
}

// Audited reports whether a partition's writes can be looked for: it has none, or it has a leader that answers.
func (w World) Audited(id scenario.Partition) bool {
	l := w.ledger(id)
	return l == nil || len(l.log)+len(l.unseen) == 0 || w.Leader(w.Partition(id)) != nil
}

func (w World) ledger(id scenario.Partition) *ledger {
	for i := range w.Partitions {
		if w.Partitions[i].ID == id {
			return &w.ledgers[i]
		}
	}
	return nil
}

func hasStep(log []kafka.Batch, step int) bool {
	for i := len(log) - 1; i >= 0; i-- {
		if log[i].Step == step {
			return true
		}
	}
	return false
}

func (p *Player) acknowledge(w *World, write Write) {
	w.acknowledged = w.acknowledged.with(write, kafka.Digest(0).With(int64(write.Step), int64(write.Partition.Index)).WithText(write.Partition.Topic))
	if p.Audit {
		l := w.ledger(write.Partition)
		l.unseen = append(slices.Clip(l.unseen), write)
		p.audit(w)
	}
}

// noteLoss records that a replica of the partition with this index loses records in this step.
func (p *Player) noteLoss(w *World, index int, loss wipe) {
	if l := &w.ledgers[index]; p.Audit {
		loss.step = p.number
		l.wipes = append(slices.DeleteFunc(slices.Clone(l.wipes), func(old wipe) bool { return old.node == loss.node }), loss)
	}
}

// audit looks for the acknowledged writes in the log of each leader that answers.
func (p *Player) audit(w *World) {
	for i := range w.Partitions {
		partition, l := &w.Partitions[i], &w.ledgers[i]
		leader := w.Leader(partition)
		if leader == nil {
			continue
		}
		common := kafka.Shared(l.log, leader.Log)
		// A leader that has all that the former one had is safe, however it was elected.
		if common < len(l.log) {
			if why := l.unsafety(partition, l.epoch, 0); why != "" {
				at, cut := momentOf(p.number, elected), (&kafka.Replica{Log: l.log[:common]}).LEO()
				l.unsafe = append(slices.Clip(l.unsafe), permit.Election{Step: p.number, At: at, Until: at, Unsafe: why, Cut: cut})
			}
		}
		for _, batch := range leader.Log[common:] {
			l.regain(batch.Step)
		}
		var lost []Loss
		for write, end := range w.dropped(partition.ID, l.log[common:]) {
			write.epoch = l.epoch
			lost = append(lost, l.judge(partition, write, end <= l.committed))
		}
		slices.Reverse(lost)
		for _, write := range l.unseen {
			if !hasStep(leader.Log, write.Step) && !slices.ContainsFunc(lost, func(loss Loss) bool { return loss.Step == write.Step }) {
				lost = append(lost, l.judge(partition, write, false))
			}
		}
		for j := range lost {
			lost[j].Found, l.digest = p.number, l.digest.With(int64(lost[j].Step)).WithText(lost[j].Why)
		}
		if lost != nil {
			l.losses = slices.Concat(l.losses, lost)
		}
		if common < len(l.log) {
			l.committed = min(l.committed, (&kafka.Replica{Log: l.log[:common]}).LEO())
		}
		l.log, l.epoch, l.committed, l.unseen = leader.Log, partition.Placement.Epoch, max(l.committed, leader.HW.Min), nil
		l.wipes = slices.DeleteFunc(slices.Clone(l.wipes), func(wiped wipe) bool {
			r := partition.Replica(wiped.node)
			return r == nil || w.Node(r.Node).Serving() && kafka.Shared(r.Log, leader.Log) == len(leader.Log)
		})
	}
}

// dropped returns the acknowledged writes among some batches, the newest first, each with the offset after it.
func (w World) dropped(id scenario.Partition, batches []kafka.Batch) iter.Seq2[Write, int64] {
	return func(yield func(Write, int64) bool) {
		ends := map[int]int64{}
		oldest := 0
		for _, batch := range slices.Backward(batches) {
			if batch.Step != 0 && (oldest == 0 || batch.Step < oldest) {
				oldest = batch.Step
			}
			ends[batch.Step] = batch.End
		}
		for write := range w.Acknowledged() {
			end, found := ends[write.Step]
			if oldest == 0 || write.Step < oldest || found && write.Partition == id && !yield(write, end) {
				return
			}
		}
	}
}

// regain notes that the leader has a step's write. A guarantee that was broken stays broken.
func (l *ledger) regain(step int) {
	i := slices.IndexFunc(l.losses, func(loss Loss) bool { return loss.Step == step && !loss.back })
	if i < 0 {
		return
	}
	l.losses, l.digest = slices.Clone(l.losses), l.digest.With(-int64(step))
	if l.losses[i].back = true; l.losses[i].Permitted {
		l.losses = slices.Delete(l.losses, i, i+1)
	}
}

// unsafety says why the leader may lack what was committed in a leader epoch and a step, or is empty.
func (l *ledger) unsafety(p *kafka.Partition, epoch int32, step int) string {
	candidate := permit.Candidate{Node: p.Placement.Leader, Unclean: p.UncleanEpoch > epoch, Kept: permit.Whole}
	for _, wiped := range l.wipes {
		switch {
		case wiped.node != candidate.Node || wiped.step <= step:
		case wiped.kept == blank:
			candidate.Wiped = []NodeID{wiped.node}
		default:
			candidate.Kept = wiped.kept
		}
	}
	return candidate.Unsafety()
}

// judge asks what permits the loss of a write, which a leader last had in write.epoch. In the model, the election that lost it is known.
func (l *ledger) judge(p *kafka.Partition, write Write, committed bool) Loss {
	lost := trace.Run{Kind: trace.LostRun, Offset: -1, Sent: &trace.Sending{Via: scenario.NoLeader, Acks: write.acks}}
	cause := permit.Of(permit.Breach{Run: lost, Committed: committed}, func(scenario.Partition) []permit.Election {
		return []permit.Election{{At: permit.Never, Until: permit.Never, Unsafe: l.unsafety(p, write.epoch, write.Step)}}
	})
	return Loss{Write: write, Permitted: cause.Permitted, Why: cause.Why}
}
