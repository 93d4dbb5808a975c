package kafka

import "highwater/model/scenario"

// appended syncs a log that has grown, if its settings say so.
func (s *State) appended(r *Replica) {
	if r.flushes && s.Node(r.Node).Rules.Has(FlushSyncs) {
		r.synced = len(r.Log)
	}
}

// Survivors returns the fewest and the most batches of a replica that a power cut leaves. Rolled is set if the log is known to have several segments.
func (s *State) Survivors(p *Partition, r *Replica, keep scenario.Keep, rolled bool) (least, most int) {
	rules := s.Node(r.Node).Rules
	if keep == scenario.KeepAll || r.offline || !rules.Has(UnsyncedTail) {
		return len(r.Log), len(r.Log)
	}
	least = r.synced
	if keep == scenario.KeepTorn && !rules.Has(TornBatch) {
		least = min(least+1, len(r.Log))
	}
	var bytes int64
	for _, batch := range r.Log {
		bytes += batch.Bytes
	}
	if (p.syncsAtWill || rolled || bytes >= rollBytes) && rules.Has(RollSyncs) {
		return least, len(r.Log)
	}
	return least, least
}

// CutPower leaves a replica, whose broker is down, with so many batches.
func (s *State) CutPower(p *Partition, r *Replica, keep scenario.Keep, batches int) {
	switch lost := batches < len(r.Log); {
	case lost && keep == scenario.KeepTorn:
		s.note(TornBatch, p, "Broker %d keeps half of its first unsynced batch, which it will cut off with all that followed.", r.Node)
	case lost:
		s.note(UnsyncedTail, p, "Broker %d loses the end of its log, which it had not synced.", r.Node)
	case batches == 0 || keep == scenario.KeepAll || r.offline:
	case r.flushes:
		s.note(FlushSyncs, p, "Broker %d has synced each append, and loses nothing.", r.Node)
	case r.synced == batches:
		s.note(StopSyncs, p, "Broker %d has appended nothing since its log was last synced, and loses nothing.", r.Node)
	}
	if batches > r.synced && keep != scenario.KeepAll && !r.offline {
		s.note(RollSyncs, p, "Broker %d has synced some of its log since it started.", r.Node)
	}
	// Retention moves the start only to that of a segment, below which nothing is cut.
	start := r.Start.Max
	r.cutTo(batches)
	if r.synced, r.emptyEpoch = batches, true; start > r.LEO() && p.Trimmed {
		s.giveUp("a power cut that takes a log's end back before its start is not modelled")
	}
	s.replicate(p)
}

// cutTo keeps the first so many batches of a replica's log.
func (r *Replica) cutTo(batches int) {
	r.Log, r.synced = r.Log[:batches], min(r.synced, batches)
	end := r.LEO()
	r.HW = scenario.Range{Min: min(r.HW.Min, end), Max: min(r.HW.Max, end)}
	r.Start = scenario.Range{Min: min(r.Start.Min, end), Max: min(r.Start.Max, end)}
}

// Batches returns how many of the replica's batches end at or before an offset.
func (r *Replica) Batches(end int64) int { return r.batchesBelow(end) }

// End returns the offset after so many batches.
func (r *Replica) End(batches int) int64 { return r.offsetOf(batches) }

// Lossy says why the model cannot follow a power cut that may leave more or less of a log whose offsets it does not know.
const Lossy = "how much a power cut leaves of a log that others write to, and that may have been synced in part, is not modelled"
