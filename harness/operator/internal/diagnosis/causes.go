package diagnosis

import (
	"fmt"
	"maps"
	"slices"

	"highwater/internal/text"
	"highwater/model/scenario"
)

var remedies = map[string]string{
	"unclean_election": "Records that only the old leader had are lost, acknowledged ones too. Replay them from their source. " +
		"Set unclean.leader.election.enable=false where loss is worse than waiting.",
	"last_known_leader": "Under ELR, Kafka does this whatever unclean.leader.election.enable says. That broker had shut down uncleanly, and may have lost " +
		"the end of its log. Check for missing records, and look for what took all the replicas at once.",
	"truncation": "The replica dropped committed records. Look for an unclean election, or for a leader that came back " +
		"with less than it had, and replay the records from their source.",
	"disk_failure":        "Replace or repair the disk, then restart that broker.",
	"disk_full":           "Grow the volume or free space on it, and restart that broker. Then lower retention, or move replicas away. The disk itself is sound.",
	"unsupported_version": "The cluster has finalized a feature level that this broker's Kafka lacks. Start it on the version that the others run.",
	"fencing": "Look on that broker for a crash, a long pause or a broken path to the controller. " +
		"Raising replica.lag.time.max.ms does not help against fencing.",
	"slow_leader": "Look at the leader before the followers: its pauses, request threads, disk and network.",
	"sustained_lag": "The follower is too slow or cut off. Check its disk I/O and its link to the leader, and add capacity or " +
		"num.replica.fetchers. Lowering min.insync.replicas to the size of the ISR restores writes, with fewer copies.",
	"transient_lag": "Look for network spikes, pauses or disk stalls on the follower. If they cannot be cured, raise " +
		"replica.lag.time.max.ms (30 s by default since 2.5) by a rolling restart. acks=all writes then wait longer " +
		"for a slow follower, but none that is acknowledged is put at risk.",
	"shutdown": "Restart one broker at a time, and wait until no partition is under-replicated before the next.",
	"min_isr_unmet": "Compare min.insync.replicas with the ISR in kafka-topics --describe, and look in controller.log " +
		"for a broker that was fenced earlier.",
}

func causes(r *Report, in *incident) []Cause {
	found := []Cause{}
	add := func(id, format string, args ...any) {
		found = append(found, Cause{ID: id, Evidence: fmt.Sprintf(format, args...), Remedy: remedies[id]})
	}
	if len(in.byOutsider) > 0 {
		add("unclean_election", "Unclean election: a replica from outside the ISR took over %s.", text.List(slices.Sorted(maps.Keys(in.byOutsider)), 3))
	}
	if len(in.byLastKnown) > 0 {
		add("last_known_leader", "Last known leader: %s had no replica left in the ISR or the ELR, so the one that led last took over.",
			text.List(slices.Sorted(maps.Keys(in.byLastKnown)), 3))
	}
	if len(r.Truncated) > 0 {
		add("truncation", "Data loss: a replica of %s was cut below the high watermark.", text.List(r.Truncated, 3))
	}
	if full := in.owners(func(d disk) bool { return d.full }); full != nil {
		add("disk_full", "Full disk: %s had no space left.", text.List(full, 3))
	}
	if failed := in.owners(func(d disk) bool { return d.failed && !d.full }); failed != nil {
		add("disk_failure", "Disk failure: a log directory went offline on %s.", text.List(failed, 3))
	}
	if len(in.unsupported) > 0 {
		add("unsupported_version", "Version too old: the controller would not register %s, with UNSUPPORTED_VERSION.",
			text.Named("broker", slices.Sorted(maps.Keys(in.unsupported))))
	}
	if len(r.Fenced) > 0 {
		add("fencing", "Lost heartbeats: the controller fenced %s.", text.Named("broker", r.Fenced))
	}

	evicted := brokersBy(r, func(b *Broker) int { return b.Evicted })
	if leader, ok := soleLeader(r, in, evicted); ok {
		add("slow_leader", "Slow leader: broker %d asked for every eviction, and dropped %s about equally often.",
			leader, text.Named("follower", evicted))
	}
	if behind := brokersBy(r, func(b *Broker) int { return b.StillOut }); len(behind) > 0 {
		add("sustained_lag", "Sustained lag: %s fell behind, and had not rejoined when the logs end.%s",
			text.Named("broker", behind), fetchErrors(r, behind))
	}
	if returned := brokersBy(r, func(b *Broker) int { return b.Evicted - b.StillOut }); len(returned) > 0 {
		add("transient_lag", "Transient lag: %s fell behind and caught up again. Broker %d was evicted %s.%s",
			text.Named("broker", returned), returned[0], text.Count(r.Brokers[returned[0]].Evicted, "time"), fetchErrors(r, returned))
	}

	if stopped := brokersBy(r, func(b *Broker) int { return b.Shutdowns }); len(stopped) > 0 && r.Shrinks+r.Refused > 0 {
		add("shutdown", "Controlled shutdown of %s. Kafka does not hold one back for min ISR.", text.Named("broker", stopped))
	}
	if len(found) == 0 && len(r.UnderMinISR) > 0 {
		add("min_isr_unmet", "The ISR of %s was below min ISR, and these logs do not show why.", text.List(r.UnderMinISR, 3))
	}
	return found
}

// soleLeader finds a leader that lost several followers alike while no other leader lost any.
func soleLeader(r *Report, in *incident, evicted []scenario.NodeID) (scenario.NodeID, bool) {
	if len(in.evictedBy) != 1 || len(evicted) < 2 || r.Brokers[evicted[1]].Evicted*3 < r.Brokers[evicted[0]].Evicted*2 {
		return 0, false
	}
	return slices.Collect(maps.Keys(in.evictedBy))[0], true
}

func fetchErrors(r *Report, brokers []scenario.NodeID) string {
	failed := 0
	for _, id := range brokers {
		failed += r.Brokers[id].FetchErrors
	}
	if failed == 0 {
		return ""
	}
	return fmt.Sprintf(" %s failed, which points at the network or the leader.", text.Count(failed, "fetch request"))
}
