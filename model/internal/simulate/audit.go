package simulate

import (
	"fmt"
	"iter"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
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
	// unsafe is the latest election of a leader that may lack committed records.
	unsafe election
	// digest stands for the losses.
	digest kafka.Digest
}

type election struct {
	step int
	why  string
}

// wipe is a replica that has not caught up since a step emptied it, or with power took its end.
type wipe struct {
	node  NodeID
	step  int
	power bool
}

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
				l.unsafe = election{p.number, why}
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
	leader, unclean := p.Placement.Leader, p.UncleanEpoch > epoch
	i := slices.IndexFunc(l.wipes, func(wiped wipe) bool { return wiped.node == leader && wiped.step > step })
	switch wiped := i >= 0; {
	case wiped && l.wipes[i].power:
		return fmt.Sprintf("broker %d lost what it had not synced to a power cut, and came to lead", leader)
	case wiped && unclean:
		return fmt.Sprintf("broker %d was wiped, and came to lead through an unclean election", leader)
	case wiped:
		return fmt.Sprintf("broker %d was wiped, and came to lead with an empty log", leader)
	case unclean:
		return fmt.Sprintf("an unclean election made broker %d the leader", leader)
	}
	return ""
}

// judge says what permits the loss of a write, which a leader last had in write.epoch.
func (l *ledger) judge(p *kafka.Partition, write Write, committed bool) Loss {
	loss := Loss{Write: write, Permitted: true, Why: l.unsafety(p, write.epoch, write.Step)}
	switch {
	case write.acks == scenario.AcksNone:
		loss.Why = "acks=0 promises nothing"
	case loss.Why != "":
	case write.acks == scenario.AcksOne && !committed:
		loss.Why = "with acks=1, the leader changed before the write was replicated"
	default:
		loss.Permitted = false
		loss.Why = fmt.Sprintf("the write was committed, and broker %d leads without it after no unclean election, wiped disk or power cut", p.Placement.Leader)
	}
	return loss
}
