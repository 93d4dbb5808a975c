package harm

import (
	"fmt"
	"slices"

	"highwater/internal/text"
	"highwater/model/internal/check"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

type outages struct {
	// writable has each partition that has been seen, and quorate is set while the quorum stands.
	writable map[scenario.Partition]bool
	quorate  bool
	// startedBy has the page's latest start of each node.
	startedBy map[trace.NodeID]trace.Act
}

func newOutages() outages {
	return outages{writable: map[scenario.Partition]bool{}, quorate: true, startedBy: map[trace.NodeID]trace.Act{}}
}

// checkService takes an event after the facts have.
func (w *walk) checkService(e trace.Event, trusted bool) {
	blamed := trusted && w.act != nil
	var touched []scenario.Partition
	switch {
	case e.Partition != nil:
		touched = []scenario.Partition{e.Partition.Partition}
	case e.Config != nil && e.Config.Name == trace.MinISRSetting:
		touched = w.facts.All()
	case e.Deleted != "":
		for p := range w.writable {
			if p.Topic == e.Deleted {
				delete(w.writable, p)
			}
		}
	case e.Signal != nil && e.Signal.Signal == scenario.Start && w.act != nil:
		w.startedBy[e.Signal.Node.ID] = *w.act
	}
	for _, p := range touched {
		fault := w.unwritable(p)
		if fault != "" && w.writable[p] && blamed {
			w.reportOutage(p, fault, e.At)
		}
		w.writable[p] = fault == ""
	}
	if e.Partition != nil || e.Config != nil {
		return
	}
	quorate := w.facts.Quorum() != nil
	if w.quorate && !quorate && blamed {
		w.reportQuorum(e.At)
	}
	w.quorate = quorate
}

// unwritable says why a partition refuses writes with acks=all, if it does.
func (w *walk) unwritable(p scenario.Partition) string {
	state := w.facts.Partitions[p]
	leader := w.facts.Nodes[state.Leader]
	if leader == nil {
		return "had no leader"
	}
	if floor := kafka.RulesFor(leader.Kafka).MinISR(w.facts.MinISR(p), len(state.Replicas)); len(state.ISR) < floor {
		return fmt.Sprintf("was below min ISR %d, with the ISR %s", floor, trace.List(state.ISR))
	}
	return ""
}

var (
	unreplicated = finding{
		scenario.HarmOutage, "stopped writes while a broker was still catching up", "Wait before that line until no partition is under-replicated:",
		"while " + tool("kafka-topics") + "--describe --under-replicated-partitions | grep -q .; do sleep 5; done",
	}
	unmoved = finding{
		scenario.HarmOutage, "stopped writes while a move was still running", "Wait before that line until the move has ended:",
		"while " + tool("kafka-reassign-partitions") + "--verify --reassignment-json-file PLAN | grep -q 'in progress'; do sleep 5; done",
	}
	noSpare = finding{
		scenario.HarmOutage, "stopped writes", "Take one broker at a time, and only while it is in no partition that this lists:",
		tool("kafka-topics") + "--describe --at-min-isr-partitions",
	}
	floorRaised = finding{
		scenario.HarmOutage, "stopped writes by asking for more in-sync replicas than there were", "Check before that line that each ISR is large enough:",
		tool("kafka-topics") + "--describe",
	}
	noQuorum = finding{
		scenario.HarmOutage, "took the quorum", "Take one controller at a time, and only once this shows all the others as voters with no lag:",
		tool("kafka-metadata-quorum") + "describe --replication",
	}
)

func (w *walk) reportOutage(p scenario.Partition, fault string, at trace.Time) {
	state, f := w.facts.Partitions[p], noSpare
	behind := slices.DeleteFunc(slices.Clone(state.Replicas), func(id trace.NodeID) bool {
		return slices.Contains(state.ISR, id) || !w.facts.Nodes[id].Serving() || w.facts.Nodes[id].Status != trace.Unfenced
	})
	switch {
	case len(state.Adding) > 0:
		f = unmoved
	case len(behind) > 0:
		f = unreplicated
	case w.floors[p.Topic].Step == w.step:
		f = floorRaised
	}
	w.report(*w.act, f, "At %s, %s %s.", w.clock(at), p, fault)
	for _, id := range behind {
		if by, started := w.startedBy[id]; started && !slices.Contains(state.Adding, id) {
			w.report(*w.act, f, "Broker %d had not caught up since line %d started it.", id, by.Line)
		} else {
			w.report(*w.act, f, "Broker %d had not caught up with %s.", id, p)
		}
	}
}

func (w *walk) reportQuorum(at trace.Time) {
	var voters, missing []trace.NodeID
	for _, node := range w.facts.SortedNodes() {
		if !w.facts.Votes(node.ID) {
			continue
		}
		if voters = append(voters, node.ID); node.Blank {
			w.report(*w.act, noQuorum, "Controller %s had a new volume, and so no vote.", scenario.NodeName(node.ID))
		}
		if !node.Awake() || node.Blank {
			missing = append(missing, node.ID)
		}
	}
	w.report(*w.act, noQuorum, "At %s, the voters %s were without %s.", w.clock(at), trace.List(voters), trace.List(missing))
}

// addFailedWrites says at the first outage what the loads made of them all.
func (w *walk) addFailedWrites() {
	i := slices.IndexFunc(w.page.Harm, func(h verdict.PageHarm) bool { return h.Kind == scenario.HarmOutage })
	if i < 0 || w.run.Audit == nil {
		return
	}
	var failed, all int64
	for _, load := range w.run.Audit.Loads {
		failed, all = failed+load.Refused+load.Unknown, all+load.Refused+load.Unknown+load.Acknowledged
	}
	if h := &w.page.Harm[i]; failed > 0 {
		h.Evidence = append(h.Evidence, fmt.Sprintf("In the whole rehearsal, %s of %s failed.", text.Number(failed), text.Count(all, "background write")))
	}
}

// clock counts from the first step, as a report's timeline does.
func (w *walk) clock(at trace.Time) string { return check.Clock(at - w.trace.Steps[1].From) }
