package harm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/scenario"
	"highwater/model/trace"
)

const uncleanSetting = "unclean.leader.election.enable"

// expected is what the steps after the page take for granted.
type expected struct {
	// settings has names with their topics, of which an empty one stands for all.
	settings map[setting]bool
	down     map[trace.NodeID]bool
	moves    []scenario.Selection
}

func (w *walk) expectedBy(s *scenario.Scenario) expected {
	x := expected{settings: map[setting]bool{}, down: map[trace.NodeID]bool{}}
	isDown := func(targets scenario.Targets) {
		ids, _ := w.facts.Scene(nil).Resolve(targets) // A target that only a later step can resolve excuses nothing.
		for _, id := range ids {
			x.down[id] = true
		}
	}
	for _, step := range s.Steps[w.step:] {
		if signal, ok := step.Action.(scenario.SignalNodes); ok && (signal.Signal == scenario.Start || signal.Signal == scenario.Resume) {
			isDown(signal.Nodes)
		}
		for _, e := range step.Expect {
			for name := range e.Config {
				x.settings[setting{topic: e.Topic, name: name}] = true
			}
			if isDown(slices.Concat(e.Drained, e.Fenced, e.Exited)); len(e.Adding)+len(e.Removing) > 0 {
				x.moves = append(x.moves, e.Selection)
			}
		}
	}
	return x
}

func (x expected) sets(topic, name string) bool {
	return x.settings[setting{topic: topic, name: name}] || x.settings[setting{name: name}]
}

func left(what, advice, guard string) finding {
	return finding{scenario.HarmLeft, "left " + what, advice, guard}
}

// undo is the command that puts a setting back.
func (w *walk) undo(s setting) string {
	entity, change := "--entity-type brokers --entity-default", "--delete-config "+s.name
	if s.topic != "" {
		entity = "--topic " + text.ShellQuote(s.topic)
	} else if s.broker != noBroker {
		entity = fmt.Sprint("--broker ", s.broker)
	}
	if before := s.in(w.before); before != "" {
		change = "--add-config " + text.ShellQuote(s.name+"="+before)
	}
	return tool("kafka-configs") + "--alter " + entity + " " + change
}

// checkLeft is for the end of a page whose work has been given the time to finish.
func (w *walk) checkLeft(x expected) {
	const putBack = "Put it back before the page ends, or expect it under `after`:"
	for _, s := range w.changedSettings() {
		throttles := strings.Contains(s.name, ".replication.throttled.") || s.name == "replica.alter.log.dirs.io.max.bytes.per.second"
		switch now := s.in(w.facts); {
		case x.sets(s.topic, s.name):
		case throttles && now != "":
			advice := "Remove it before the page ends. The --verify of a move that has ended removes them all. This removes one:"
			w.report(w.settings[s], left("a throttle", advice, w.undo(s)), "%s", w.describeSetting(s))
		case s.name == uncleanSetting && strings.EqualFold(now, "true"):
			w.report(w.settings[s], left("unclean elections on", putBack, w.undo(s)), "%s", w.describeSetting(s))
		}
	}
	for _, p := range w.facts.All() {
		_, existed := w.before.Partitions[p]
		by, touched := w.floors[p.Topic]
		if before, now := w.before.MinISR(p), w.facts.MinISR(p); existed && touched && now < before && !x.sets(p.Topic, trace.MinISRSetting) {
			guard := fmt.Sprintf("%s--alter --topic %s --add-config %s=%d", tool("kafka-configs"), text.ShellQuote(p.Topic), trace.MinISRSetting, before)
			w.report(by, left("a lower min ISR", putBack, guard), "Topic %s has min ISR %d, and had %d.", p.Topic, now, before)
		}
		by, touched = w.moved[p]
		state := w.facts.Partitions[p]
		if touched && len(state.Adding)+len(state.Removing) > 0 && !slices.ContainsFunc(x.moves, func(s scenario.Selection) bool { return s.Covers(p) }) {
			f := left("a move that does not end", "Wait for the move before the page ends:", unmoved.guard)
			w.report(by, f, "%s is still adding %s and removing %s.", p, trace.List(state.Adding), trace.List(state.Removing))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(w.nodes)) {
		if node := w.facts.Nodes[id]; !node.Awake() && !x.down[id] {
			w.checkDown(node)
		}
	}
}

// checkDown lets a node stay down that the cluster has no more use for.
func (w *walk) checkDown(node *trace.NodeFacts) {
	name := scenario.NodeName(node.ID)
	replicas := slices.DeleteFunc(w.facts.All(), func(p scenario.Partition) bool { return !slices.Contains(w.facts.Partitions[p].Replicas, node.ID) })
	f := left("a node down", "Start it before the page ends, or expect it under `after` with `fenced` or `drained`. This must print nothing:",
		tool("kafka-topics")+"--describe --under-replicated-partitions")
	switch {
	case len(replicas) > 0:
		w.report(w.nodes[node.ID], f, "Broker %s is %s, and is still a replica of %s.", name, stateOf(node), text.List(replicas, 5))
	case w.facts.Votes(node.ID):
		f.advice, f.guard = "Start it before the page ends, or take its vote. This must show no lag:", noQuorum.guard
		w.report(w.nodes[node.ID], f, "Controller %s is %s, and is still a voter.", name, stateOf(node))
	case node.Broker && !node.Retired:
		f.advice, f.guard = "Start it before the page ends, or unregister it:", fmt.Sprintf(`kafka-cluster.sh unregister --bootstrap-server "$BOOTSTRAP" --id %d`, node.ID)
		w.report(w.nodes[node.ID], f, "Broker %s is %s, and is still registered.", name, stateOf(node))
	}
}
