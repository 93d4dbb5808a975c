// Package schedule makes random schedules with which to test the model against Kafka,
// and shrinks those that fail. It is pure: whoever calls it plays the schedules.
package schedule

import (
	"fmt"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

type nodeID = scenario.NodeID

// Model says what predicts a schedule.
type Model struct {
	Kafka scenario.Version
	// ELR is "on", "off", or empty for the version's default.
	ELR string
	// Flipped names a rule to turn round, or is empty.
	Flipped string
}

// maxWorlds is the most states that a schedule leaves open for one partition. Every later step must suit all of them.
const maxWorlds = 32

// maxWork is the most that predicting one step for one partition may cost. A dearer step is not proposed.
const maxWork = 2000 * simulate.StateWork

// position is all that the model allows after some steps. It is never changed in place.
type position struct {
	// tracks[0] follows no partition, and each of the others follows one.
	tracks []track
	played int
	// loads names those that are running.
	loads []string
	// tied is set if scripted producers and consumers may act. All tracks then have the same worlds, which follow every partition.
	tied bool
}

type track struct {
	id     scenario.Partition
	player simulate.Player
	worlds []simulate.World
}

func (t track) following(id scenario.Partition) track {
	t.id, t.player.Follows = id, func(p scenario.Partition) bool { return p == id }
	return t
}

// begin returns the position before a scenario's first step.
func (m Model) begin(s *scenario.Scenario) (position, error) {
	player := simulate.Player{Version: m.Kafka, Explain: true}
	for _, rule := range kafka.AllRules() {
		if rule.String() == m.Flipped {
			player.Flipped = player.Flipped.With(rule)
		}
	}
	ids := []scenario.Partition{{}}
	for _, topic := range s.Topics {
		for index := range topic.Partitions {
			ids = append(ids, scenario.Partition{Topic: topic.Name, Index: index})
		}
	}
	start, _ := s.Plan(m.Kafka, m.ELR)
	p := position{tied: slices.ContainsFunc(s.Topics, func(t scenario.Topic) bool { return scenario.Internal(t.Name) })}
	for i, id := range ids {
		t := track{player: player}.following(id)
		if p.tied {
			t.player.Follows, t.player.Audit = nil, true
		}
		var err error
		if p.tied && i > 0 {
			t.worlds = p.tracks[0].worlds
		} else if t.worlds, err = t.player.Start(s, start); err != nil {
			return p, err
		}
		p.tracks = append(p.tracks, t)
	}
	return p, nil
}

// cluster returns a world to read the nodes and faults from. Targets are ids, so processes and faults are alike in all.
func (p position) cluster() simulate.World { return p.tracks[0].worlds[0] }

// after returns the position after a step, unless in some allowed state the step cannot be done or is not modelled.
func (p position) after(step scenario.Step) (position, bool) {
	if !p.admits(step) {
		return p, false
	}
	// A repair has no choice of steps, and few follow it.
	room := int64(1)
	if step.Note == repairNote {
		room = 4
	}
	next := position{tracks: slices.Clone(p.tracks), played: p.played + 1, loads: p.loads, tied: p.tied}
	if advance := traitsOf(step.Action).advance; advance != nil {
		advance(&next)
	}
	for i := range next.tracks {
		t := &next.tracks[i]
		if p.tied && i > 0 {
			if t.worlds = next.tracks[0].worlds; t.worlds[0].Partition(t.id) == nil {
				return p, false
			}
			continue
		}
		worlds := make([]simulate.World, len(t.worlds))
		for j, w := range t.worlds {
			worlds[j] = w.Clone()
		}
		var err error
		t.player.MaxWork = t.player.Work + room*maxWork
		if t.worlds, err = t.player.Play(worlds, next.played, step); err != nil || t.player.Obstacle != "" || len(t.worlds) > int(room)*maxWorlds {
			return p, false
		}
		for _, w := range t.worlds {
			if !playable(w, step) || i > 0 && w.Partition(t.id) == nil {
				return p, false
			}
		}
	}
	return next, true
}

// playable reports whether the model covers the step that led to a world, and a run could go on from there.
func playable(w simulate.World, step scenario.Step) bool {
	// A broker that cannot register gives up after a minute, and its exit would end the run.
	if w.Unmodelled != "" || slices.ContainsFunc(w.Nodes, func(n kafka.Node) bool { return n.Process == verdict.Starting }) {
		return false
	}
	// A schedule fails only by a finding, so it stays clear of the defects of Kafka's that the model knows.
	if slices.ContainsFunc(w.Broken(), func(v verdict.Violation) bool { return !v.Permitted }) {
		return false
	}
	if step.TriesHealth(w.Profile()) {
		health := w.Health()
		return w.Whole() && health != nil && health.Trials == nil
	}
	if step.Is(scenario.Writes) {
		return true
	}
	allowed := []scenario.Result{scenario.ResultOK}
	for _, e := range step.Expect {
		allowed = append(allowed, e.Result...)
	}
	return !slices.ContainsFunc(w.Replies, func(r trace.Reply) bool { return !slices.Contains(allowed, r.Result) })
}

// admits reports whether all that a step names exists, and can take the step in every allowed state.
func (p position) admits(step scenario.Step) bool {
	t, cluster := traitsOf(step.Action), p.cluster()
	named := append(nodesByID(step.Targets()), t.nodes...)
	if t.topic != "" && cluster.Topic(t.topic) == nil || slices.ContainsFunc(named, func(id nodeID) bool { return cluster.Node(id) == nil }) {
		return false
	}
	return t.fits == nil || !p.some(func(w simulate.World) bool { return !t.fits(p, w) })
}

// takesLoad reports whether a load's first records would be answered. Its step waits for that.
func takesLoad(w simulate.World, load scenario.Load) bool {
	for i := range w.Partitions {
		p := &w.Partitions[i]
		if !load.Covers(p.ID) {
			continue
		}
		leader := w.Leader(p)
		if leader == nil || belowMinISR(w, p) || slices.ContainsFunc(w.Faults, func(f trace.LinkFault) bool { return f.To == leader.Node }) {
			return false
		}
	}
	return true
}

func (p position) some(test func(simulate.World) bool) bool {
	return slices.ContainsFunc(p.tracks, func(t track) bool { return slices.ContainsFunc(t.worlds, test) })
}

// pending reports whether one of Kafka's timers is running out, as it may be after a step that does not settle.
func (p position) pending() bool {
	return p.some(func(w simulate.World) bool {
		return slices.ContainsFunc(w.Moves(), func(m kafka.Move) bool { return m.Pace == kafka.Timed && !m.Optional })
	})
}

// outcome returns the rules that may have applied in the latest step, and the results that it may have had, both sorted.
func (p position) outcome() (rules []string, results []scenario.Result) {
	for _, t := range p.tracks {
		for _, w := range t.worlds {
			rules = append(rules, rulesOf(w)...)
			for _, reply := range w.Replies {
				results = append(results, reply.Result)
			}
		}
	}
	slices.Sort(rules)
	slices.Sort(results)
	return slices.Compact(rules), slices.Compact(results)
}

func rulesOf(w simulate.World) []string {
	var rules []string
	for _, note := range w.Notes {
		rules = append(rules, note.Rule)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

// fingerprint differs between two positions if a step between them did something.
func (p position) fingerprint() string {
	w := p.cluster()
	text := fmt.Append(nil, w.Faults, w.ELR, w.Open, w.Defaults.Raw, p.loads, w.Features(), w.Voters())
	for i := range w.Nodes {
		text = fmt.Append(text, w.Nodes[i].Process, w.Nodes[i].Status, w.Nodes[i].Dynamic.Raw, w.Nodes[i].Failed)
	}
	for _, t := range p.tracks[1:] {
		partition := t.worlds[0].Partition(t.id)
		text = fmt.Append(text, w.Topic(t.id.Topic).Settings.Raw, partition.Placement.PartitionState)
		for i := range partition.Replicas {
			text = fmt.Append(text, partition.Replicas[i].LEO(), partition.Replicas[i].HW.Min, partition.Replicas[i].Start.Min)
		}
	}
	return string(text)
}

func belowMinISR(w simulate.World, p *kafka.Partition) bool {
	return len(p.Placement.ISR) < min(w.MinISR(w.Topic(p.ID.Topic), w.Controller()), len(p.Placement.Replicas))
}

func anyNode(*kafka.Node) bool { return true }

func in(process verdict.Process) func(*kafka.Node) bool {
	return func(n *kafka.Node) bool { return n.Process == process }
}

func brokers(w simulate.World, test func(*kafka.Node) bool) []nodeID {
	return nodes(w, func(n *kafka.Node) bool { return n.Broker && test(n) })
}

func nodes(w simulate.World, test func(*kafka.Node) bool) []nodeID {
	var ids []nodeID
	for i := range w.Nodes {
		if n := &w.Nodes[i]; test(n) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// asFile returns the scenario as Parse reads it from its own text.
func asFile(s *scenario.Scenario) (*scenario.Scenario, error) {
	return scenario.Parse(s.Name+".yaml", scenario.Marshal(s))
}
