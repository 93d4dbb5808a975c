package harm

import (
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/internal/check/ledger"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/trace/history"
)

type losses struct {
	// committed has the offsets that each partition is known to have had below its high watermark, and still has.
	committed map[scenario.Partition]history.Range
	causes    map[scenario.Partition][]cause
	// gone counts the records that the probes or a deletion have shown the page to destroy.
	gone map[scenario.Partition]int64
}

// A cause is something that may have taken records from a partition. Any but a change of leader within the ISR is grave.
type cause struct {
	step  int
	grave bool
	finding
}

func newLosses() losses {
	return losses{committed: map[scenario.Partition]history.Range{}, causes: map[scenario.Partition][]cause{}, gone: map[scenario.Partition]int64{}}
}

var (
	lastCopy = finding{
		scenario.HarmLost, "erased the only full copy of acknowledged records", "Wait before that line until no partition is under-replicated:", unreplicated.guard,
	}
	onlyReplica = finding{
		scenario.HarmLost, "erased the only replica of acknowledged records", "Give such a partition a second replica before that line. This shows the topics with one:",
		tool("kafka-topics") + `--describe | grep -w 'ReplicationFactor: 1'`,
	}
	staleLeader = finding{
		scenario.HarmLost, "made a stale replica the leader, which lost acknowledged records",
		"Bring back a replica that was in sync instead. This shows them under Isr or Elr:", tool("kafka-topics") + "--describe --unavailable-partitions",
	}
	newLeader = finding{
		scenario.HarmLost, "changed a leader, which lost acknowledged records", "Stop brokers cleanly, and only once no partition is under-replicated:", unreplicated.guard,
	}
)

func deletion(what, topic string) finding {
	return finding{
		scenario.HarmLost, what, "Check before that line that no group still needs them, and if so give the setup `allow: [lost]`:",
		tool("kafka-consumer-groups") + "--describe --all-groups | grep -wF -- " + text.ShellQuote(topic),
	}
}

// noteCause takes an event before the facts have.
func (w *walk) noteCause(e trace.Event) {
	switch {
	case e.Partition != nil:
		p, leader := e.Partition.Partition, e.Partition.Leader
		before, known := w.facts.Partitions[p]
		switch {
		case !known || leader == before.Leader || leader == scenario.NoLeader:
		case slices.Contains(before.ISR, leader) || slices.Contains(before.ELR, leader):
			w.causes[p] = append(w.causes[p], cause{w.step, false, newLeader})
		default:
			w.causes[p] = append(w.causes[p], cause{w.step, true, staleLeader})
		}
	case e.Replaced != nil:
		w.noteErasure(e.Replaced.Node)
	case e.Signal != nil && e.Signal.Signal == scenario.Wipe:
		w.noteErasure(e.Signal.Node.ID)
	case e.Deleted != "":
		w.noteDeletion(e.Deleted)
	}
}

func (w *walk) noteErasure(node trace.NodeID) {
	for p, state := range w.facts.Partitions {
		if slices.Equal(state.Replicas, []trace.NodeID{node}) {
			w.causes[p] = append(w.causes[p], cause{w.step, true, onlyReplica})
		} else if slices.Equal(slices.Concat(state.ISR, state.ELR), []trace.NodeID{node}) || state.Leader == scenario.NoLeader && slices.Contains(state.ELR, node) {
			w.causes[p] = append(w.causes[p], cause{w.step, true, lastCopy})
		}
	}
}

// noteDeletion lets a page delete a topic that it has made itself, as for a smoke test.
func (w *walk) noteDeletion(topic string) {
	f := deletion("deleted a topic that held records", topic)
	_, own := w.created[topic]
	for _, p := range w.facts.Select(scenario.Selection{Topic: topic}) {
		if held := w.committed[p].Len(); held > 0 && w.act != nil && !own {
			w.report(*w.act, f, "%s held at least %s.", p, text.Count(held, "acknowledged record"))
		}
		// What the audit misses of it later is not told again.
		w.causes[p] = append(w.causes[p], cause{w.step, true, finding{}})
		delete(w.committed, p)
	}
}

// checkLogs finds committed offsets that no replica has any more. That needs no leader, unlike the audit.
func (w *walk) checkLogs(probe *trace.Probe) {
	for p, seen := range probe.ByPartition() {
		known, longest := w.committed[p], int64(0)
		for _, replica := range seen.Replicas {
			longest = max(longest, replica.LEO())
		}
		if gone := (history.Range{From: max(known.From, longest), To: known.To}).Len(); gone > 0 {
			if known.To = longest; w.act != nil {
				w.gone[p] += gone
			}
			w.causes[p] = append(w.causes[p], cause{w.step, true, lastCopy})
		}
		if answer := seen.LeaderAnswer(w.facts.Partitions[p].Leader); answer != nil {
			if removed := answer.Start - known.From; removed > 0 && w.trims(p.Topic) {
				f := deletion("deleted acknowledged records", p.Topic)
				w.report(*w.act, f, "%s started at offset %d, and then at %d.", p, known.From, answer.Start)
			}
			known = history.Range{From: max(known.From, answer.Start), To: min(max(known.To, answer.HW), answer.LEO)}
		}
		w.committed[p] = known
	}
}

// trims reports whether it is the page's doing if a topic's logs start later than they did.
func (w *walk) trims(topic string) bool {
	if _, own := w.created[topic]; own || w.act == nil || scenario.Internal(topic) {
		return false
	}
	if strings.Contains(w.act.Command, "delete-records") {
		return true
	}
	for setting := range w.settings {
		if (setting.topic == topic || setting.topic == "") && (strings.Contains(setting.name, "retention.") || strings.HasSuffix(setting.name, "cleanup.policy")) {
			return true
		}
	}
	_, expires := w.before.Topics[topic]["retention.ms"]
	_, bounded := w.before.Topics[topic]["retention.bytes"]
	return !expires && !bounded
}

// reportLosses blames what the audit or the probes have found missing on its likeliest cause, if that is the page's.
func (w *walk) reportLosses() {
	audited, shown := map[scenario.Partition]int64{}, map[scenario.Partition]int{}
	for p := range w.gone {
		shown[p] = len(w.trace.Steps)
	}
	for _, v := range w.run.Violations {
		if v.Guarantee == scenario.NoLoss {
			audited[v.Partition], shown[v.Partition] = audited[v.Partition]+v.Records, max(shown[v.Partition], v.Step)
		}
	}
	for _, p := range ledger.Partitions(shown) {
		causes := slices.DeleteFunc(slices.Clone(w.causes[p]), func(c cause) bool { return c.step > shown[p] })
		if slices.ContainsFunc(causes, func(c cause) bool { return c.grave }) {
			causes = slices.DeleteFunc(causes, func(c cause) bool { return !c.grave })
		}
		for _, c := range causes {
			if by, ours := w.acts[c.step]; ours && c.kind != "" {
				w.report(by, c.finding, "%s has lost %s.", p, text.Count(max(audited[p], w.gone[p]), "acknowledged record"))
				break
			}
		}
	}
}
