package explore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"highwater/internal/text"
	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/verdict"
)

// scriptNode is a schedule of a scripted client and faults, and the worlds in which its steps had one list of results.
type scriptNode struct {
	layout int
	steps  []scenario.Step
	client client
	worlds []simulate.World
	// sure is set if no step so far could have had another result.
	sure bool
}

type scriptLayout struct {
	layout
	player simulate.Player
	worlds []simulate.World
}

// scriptGraph follows several partitions together, since a transaction or a group ties them.
type scriptGraph struct {
	*space
	goal  Goal
	roots []scriptLayout
}

func (sp *space) searchScripts(ctx context.Context, goal Goal) (*Result, error) {
	if sp.Protocol == 2 && !kafka.RulesFor(sp.profiles[0].Kafka).Has(kafka.EpochPerTransaction) {
		return nil, fmt.Errorf("protocol 2 needs Kafka 4.0 or later, not %s: choose protocol 1, or another version", sp.profiles[0].Kafka)
	}
	g := &scriptGraph{space: sp, goal: goal}
	if err := g.addRoots(); err != nil {
		return nil, err
	}
	s := &search[scriptNode, scriptMove]{space: sp, graph: g, enough: certain, shortest: true, answers: make([]answer[scriptMove], 1)}
	s.run(ctx, len(g.roots))
	s.Findings, s.Faults = []Finding{}, slices.DeleteFunc(slices.Clone(sp.Faults), func(f Fault) bool { return !slices.Contains(scriptFaults, f) })
	if best := s.answers[0]; best.grade != absent {
		s.Findings = append(s.Findings, g.finding(best))
	} else if s.Ending == Exhausted {
		// The client's requests and the faults are bounded too, so running out of them does not show that no longer schedule exists.
		s.Ending, s.Depth = DepthLimit, sp.Depth
	}
	return &s.Result, nil
}

// addRoots gives each layout its coordinator's log, as the scenario lays that out, or else on the last brokers, so that it has another leader than the data.
func (g *scriptGraph) addRoots() (err error) {
	name := map[Goal]string{TornTransaction: scenario.TransactionsTopic, SkippedRecord: scenario.OffsetsTopic}[g.goal]
	log, brokers := scenario.InternalTopic(name, g.source.StaticConfig()), g.source.Cluster.BrokerIDs()
	slices.Reverse(brokers)
	log.Assignment = slices.Repeat([][]scenario.NodeID{brokers[:min(log.ReplicationFactor, len(brokers))]}, int(log.Partitions))
	if i := slices.IndexFunc(g.source.Topics, func(t scenario.Topic) bool { return t.Name == name && t.Assignment != nil }); i >= 0 {
		log = g.source.Topics[i]
	}
	coordinator := scenario.CoordinatorOf(log, map[Goal]string{TornTransaction: producerName, SkippedRecord: groupName}[g.goal])
	for _, l := range g.layouts {
		topic := l.Topics[0]
		if scenario.Internal(topic.Name) {
			continue
		} else if g.goal == TornTransaction {
			topic.Partitions, topic.Assignment = 2, slices.Repeat(topic.Assignment, 2)
		}
		l.Scenario = &scenario.Scenario{Cluster: l.Cluster, Topics: []scenario.Topic{topic, log}}
		root := scriptLayout{layout: l, player: simulate.Player{Flipped: g.flipped, Audit: true}}
		root.player.Follows = func(p scenario.Partition) bool { return p.Topic != name || p == coordinator }
		if root.worlds, err = root.player.Start(l.Scenario, g.profiles[0]); err != nil {
			return &scenario.Error{Position: scenario.Position{File: g.source.File}, Message: err.Error()}
		}
		g.roots = append(g.roots, root)
	}
	return nil
}

func (g *scriptGraph) Start(layout int) (scriptNode, string) {
	worlds := cloned(g.roots[layout].worlds)
	return scriptNode{layout: layout, worlds: worlds, sure: true}, worlds[0].Unmodelled
}

// stepsNeeded is how many more steps a client needs at least to reach the goal. A group must read before anything can be skipped.
func (g *scriptGraph) stepsNeeded(c client) int {
	if g.goal == SkippedRecord && c.rounds == 0 {
		return 3 - min(c.writes, 1)
	}
	return 1
}

func (g *scriptGraph) Moves(n scriptNode) []scriptMove {
	w, topic, number := n.worlds[0], g.roots[n.layout].Topics[0].Name, len(n.steps)+1
	if len(n.steps)+g.stepsNeeded(n.client) > g.Depth {
		return nil
	}
	if g.goal == SkippedRecord {
		return slices.Concat(g.consumerMoves(n.client, topic, number), g.faultMoves(n.client, w, mostFaultsOnReader))
	}
	moves := g.producerMoves(n.client, w, topic, number)
	if armed, _ := w.Trapping(); armed == 0 && n.client.writes+n.client.rounds > 0 {
		moves = append(moves, g.faultMoves(n.client, w, mostFaultsOnWriter)...)
	}
	return moves
}

// Play returns a node for each result that a move may have, and none if the model has no word on one.
func (g *scriptGraph) Play(n scriptNode, m scriptMove) (children []scriptNode, gap string) {
	player := g.roots[n.layout].player
	worlds, err := player.Play(cloned(n.worlds), len(n.steps)+1, scenario.Step{Action: m.action})
	if errors.Is(err, simulate.ErrTooManyWorlds) {
		return nil, err.Error()
	}
	byResult := map[scenario.Result][]simulate.World{}
	for _, w := range worlds {
		if w.Unmodelled != "" {
			return nil, w.Unmodelled
		}
		var result scenario.Result
		if len(w.Replies) > 0 {
			result = w.Replies[0].Result
		}
		byResult[result] = append(byResult[result], w)
	}
	for _, result := range slices.Sorted(maps.Keys(byResult)) {
		step := scenario.Step{Action: m.action}
		if result != "" {
			step.Expect = []scenario.Expectation{{Selection: step.Selection(), Result: []scenario.Result{result}}}
		}
		steps := append(slices.Clip(n.steps), step)
		children = append(children, scriptNode{n.layout, steps, m.after(n.client, result), byResult[result], n.sure && len(byResult) == 1})
	}
	return children, ""
}

func (g *scriptGraph) Digest(n scriptNode, scratch *[]byte) digest {
	*scratch = fmt.Appendf((*scratch)[:0], "%d %v %t", n.layout, n.client, n.sure)
	for _, w := range n.worlds {
		*scratch = w.AppendKey(*scratch)
	}
	return digestOf(*scratch)
}

func (g *scriptGraph) violation(w simulate.World) *verdict.Violation {
	wanted := map[Goal]scenario.Guarantee{TornTransaction: scenario.AtomicTransaction, SkippedRecord: scenario.NoSkip}[g.goal]
	for _, v := range w.Broken() {
		if v.Guarantee == wanted {
			return &v
		}
	}
	return nil
}

func (g *scriptGraph) reaches(w simulate.World) bool { return g.violation(w) != nil }

func (g *scriptGraph) Grades(n scriptNode) []grade {
	switch {
	case !slices.ContainsFunc(n.worlds, g.reaches):
		return nil
	case n.sure && !slices.ContainsFunc(n.worlds, func(w simulate.World) bool { return !g.reaches(w) }):
		return []grade{certain}
	}
	return []grade{possible}
}

func (g *scriptGraph) finding(a answer[scriptMove]) Finding {
	n, _ := g.Start(a.layout)
	for i, m := range a.moves {
		outcomes, _ := g.Play(n, m)
		n = outcomes[a.outcomes[i]]
	}
	found, w := *g.roots[a.layout].Scenario, n.worlds[slices.IndexFunc(n.worlds, g.reaches)]
	found.Steps = n.steps
	last, v, topic := &found.Steps[len(found.Steps)-1], g.violation(w), found.Topics[0].Name
	f := Finding{Summary: fmt.Sprintf("A group's commit passes %s that it never fetched.", text.Count(v.Records, "record")), Certain: a.grade == certain}
	shown := []scenario.Expectation{{Selection: scenario.Selection{Topic: topic}, Group: &scenario.GroupExpectation{Name: groupName, Skipped: scenario.Exactly(v.Records)}}}
	if g.goal == TornTransaction {
		f.Summary, shown = fmt.Sprintf("A transaction is torn: the write of %s is aborted, and another is committed.", v.Writer), nil
		results := last.Expect
		last.Expect = []scenario.Expectation{{Committed: []string{}}}
		for _, p := range w.Facts(&found, len(found.Steps)).Partitions {
			if p.ID.Topic == topic && p.Committed != nil {
				shown = append(shown, scenario.Expectation{Selection: scenario.Selection{Topic: topic, Partitions: []int32{p.ID.Index}}, Committed: p.Committed[0].Values})
			}
		}
		last.Expect = results
	}
	for _, broken := range w.Broken() {
		if !broken.Permitted && !slices.Contains(shown[0].Violates, broken.Guarantee) {
			shown[0].Violates = append(shown[0].Violates, broken.Guarantee)
		}
	}
	last.Expect = slices.Concat(last.Expect, shown)
	found.Name, found.Title, found.Description = "found-"+string(g.goal), strings.TrimSuffix(f.Summary, "."), g.describe(f, g.roots[a.layout].layout)
	f.Scenario = &found
	return f
}
