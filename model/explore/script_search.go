package explore

import (
	"context"
	"crypto/sha256"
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
	layout *scriptLayout
	before *scriptNode
	step   scenario.Step
	client client
	// worlds is nil while the node waits for its turn. They are made again from those before, which are far fewer.
	worlds []simulate.World
	result scenario.Result
	// sure is set if no step so far could have had another result.
	sure bool
}

type scriptLayout struct {
	layout
	player simulate.Player
}

// scriptSearch is a search that follows several partitions together, since a transaction or a group ties them.
type scriptSearch struct {
	*space
	goal   Goal
	result Result
	seen   map[[sha256.Size]byte]bool
	gaps   map[string]int
	// held is the memory that the worlds of nodes take.
	held int64
}

func (sp *space) searchScripts(ctx context.Context, goal Goal) (*Result, error) {
	if sp.Protocol == 2 && !kafka.RulesFor(sp.profiles[0].Kafka).Has(kafka.EpochPerTransaction) {
		return nil, fmt.Errorf("protocol 2 needs Kafka 4.0 or later, not %s: choose protocol 1, or another version", sp.profiles[0].Kafka)
	}
	faults := slices.DeleteFunc(slices.Clone(sp.Faults), func(f Fault) bool { return !slices.Contains(scriptFaults, f) })
	s := &scriptSearch{space: sp, goal: goal, result: Result{Findings: []Finding{}, Faults: faults, Gaps: []Gap{}}, seen: map[[sha256.Size]byte]bool{}, gaps: map[string]int{}}
	level, err := s.roots()
	if err != nil {
		return nil, err
	}
	for s.result.Layouts = len(level); s.result.Ending == ""; {
		if sp.Progress != nil {
			sp.Progress(s.result.Depth+1, len(level))
		}
		level = s.deepen(ctx, level)
	}
	for _, reason := range slices.Sorted(maps.Keys(s.gaps)) {
		s.result.Gaps = append(s.result.Gaps, Gap{reason, s.gaps[reason]})
	}
	return &s.result, nil
}

// roots gives each layout its coordinator's log, as the scenario lays that out, or else on the last brokers, so that it has another leader than the data.
func (s *scriptSearch) roots() (level []*scriptNode, err error) {
	name := map[Goal]string{TornTransaction: scenario.TransactionsTopic, SkippedRecord: scenario.OffsetsTopic}[s.goal]
	log, brokers := scenario.InternalTopic(name, s.source.StaticConfig()), s.source.Cluster.BrokerIDs()
	slices.Reverse(brokers)
	log.Assignment = slices.Repeat([][]scenario.NodeID{brokers[:min(log.ReplicationFactor, len(brokers))]}, int(log.Partitions))
	if i := slices.IndexFunc(s.source.Topics, func(t scenario.Topic) bool { return t.Name == name && t.Assignment != nil }); i >= 0 {
		log = s.source.Topics[i]
	}
	coordinator := scenario.CoordinatorOf(log, map[Goal]string{TornTransaction: producerName, SkippedRecord: groupName}[s.goal])
	for _, l := range s.layouts {
		topic := l.Topics[0]
		if scenario.Internal(topic.Name) {
			continue
		} else if s.goal == TornTransaction {
			topic.Partitions, topic.Assignment = 2, slices.Repeat(topic.Assignment, 2)
		}
		l.Scenario = &scenario.Scenario{Cluster: l.Cluster, Topics: []scenario.Topic{topic, log}}
		root := &scriptNode{layout: &scriptLayout{l, simulate.Player{Flipped: s.flipped, Audit: true}}, sure: true}
		root.layout.player.Follows = func(p scenario.Partition) bool { return p.Topic != name || p == coordinator }
		if root.worlds, err = root.layout.player.Start(l.Scenario, s.profiles[0]); err != nil {
			return nil, &scenario.Error{Position: scenario.Position{File: s.source.File}, Message: err.Error()}
		}
		if gap := root.worlds[0].Unmodelled; gap != "" {
			s.gaps[gap]++
		} else {
			level = append(level, root)
		}
	}
	return level, nil
}

// deepen tries one more step after each schedule, and ends the search where it must.
func (s *scriptSearch) deepen(ctx context.Context, level []*scriptNode) (next []*scriptNode) {
	var found *scriptNode
	var parent *scriptNode
	for _, n := range level {
		// Nodes of one parent come together.
		if parent != nil && parent != n.before {
			s.held, parent.worlds = s.held-parent.size(), nil
		}
		if parent = n.before; parent != nil {
			n.worlds = s.outcomes(parent, n.step.Action, s.result.Depth)[n.result]
		}
		waiting := len(next)
		for _, m := range s.moves(n) {
			for _, child := range s.play(n, m) {
				if reached := s.reaching(child); reached != nil && (found == nil || !found.sure && reached.sure) {
					found = reached
				}

				if s.result.States++; s.result.Depth+s.stepsNeeded(child.client) < s.Depth {
					next, child.worlds = append(next, child), nil
				}
			}
		}
		if len(next) == waiting {
			n.worlds = nil
		}
		s.held += n.size()
		switch s.result.Bytes = max(s.result.Bytes, s.held+int64(s.result.States)*nodeBytes); {
		case found != nil && found.sure:
			return s.conclude(found)
		case ctx.Err() != nil:
			s.result.Ending = Interrupted
			return nil
		case s.result.Bytes > s.MaxBytes:
			s.result.Ending = MemoryLimit
			return nil
		}
	}
	if parent != nil {
		s.held, parent.worlds = s.held-parent.size(), nil
	}
	if found != nil {
		return s.conclude(found)
	}
	// The client's requests and the faults are bounded too, so running out of them does not show that no longer schedule exists.
	if s.result.Depth++; s.result.Depth == s.Depth {
		s.result.Ending = DepthLimit
	}
	return next
}

// stepsNeeded is how many more steps a client needs at least to reach the goal. A group must read before anything can be skipped.
func (s *scriptSearch) stepsNeeded(c client) int {
	if s.goal == SkippedRecord && c.rounds == 0 {
		return 3 - min(c.writes, 1)
	}
	return 1
}

// nodeBytes is what a schedule takes once its worlds have been let go.
const nodeBytes = 400

func (n *scriptNode) size() (bytes int64) {
	for _, w := range n.worlds {
		bytes += 2 * w.Size()
	}
	return bytes
}

func (s *scriptSearch) moves(n *scriptNode) []scriptMove {
	w, topic, number := n.worlds[0], n.layout.Topics[0].Name, s.result.Depth+1
	if s.goal == SkippedRecord {
		return slices.Concat(s.consumerMoves(n.client, topic, number), s.faultMoves(n.client, w, mostFaultsOnReader))
	}
	moves := s.producerMoves(n.client, w, topic, number)
	if armed, _ := w.Trapping(); armed == 0 && n.client.writes+n.client.rounds > 0 {
		moves = append(moves, s.faultMoves(n.client, w, mostFaultsOnWriter)...)
	}
	return moves
}

// outcomes returns the worlds after the step with this number, by its result. It returns none if the model has no word on one.
func (s *scriptSearch) outcomes(n *scriptNode, action scenario.Action, number int) map[scenario.Result][]simulate.World {
	worlds := make([]simulate.World, len(n.worlds))
	for i, w := range n.worlds {
		worlds[i] = w.Clone()
	}
	worlds, err := n.layout.player.Play(worlds, number, scenario.Step{Action: action})
	if errors.Is(err, simulate.ErrTooManyWorlds) {
		s.gaps[err.Error()]++
	}
	byResult := map[scenario.Result][]simulate.World{}
	for _, w := range worlds {
		if w.Unmodelled != "" {
			s.gaps[w.Unmodelled]++
			return nil
		}
		var result scenario.Result
		if len(w.Replies) > 0 {
			result = w.Replies[0].Result
		}
		byResult[result] = append(byResult[result], w)
	}
	return byResult
}

// play returns the new nodes after a move, one for each result that it may have.
func (s *scriptSearch) play(n *scriptNode, m scriptMove) (children []*scriptNode) {
	s.result.Steps++
	byResult := s.outcomes(n, m.action, s.result.Depth+1)
	for _, result := range slices.Sorted(maps.Keys(byResult)) {
		child := &scriptNode{n.layout, n, scenario.Step{Action: m.action}, m.after(n.client, result), byResult[result], result, n.sure && len(byResult) == 1}
		if result != "" {
			child.step.Expect = []scenario.Expectation{{Selection: child.step.Selection(), Result: []scenario.Result{result}}}
		}
		key := fmt.Appendf(nil, "%p %v %t", n.layout, child.client, child.sure)
		for _, w := range child.worlds {
			key = w.AppendKey(key)
		}
		if sum := sha256.Sum256(key); !s.seen[sum] {
			s.seen[sum], children = true, append(children, child)
		}
	}
	return children
}

func (s *scriptSearch) violation(w simulate.World) *verdict.Violation {
	wanted := map[Goal]scenario.Guarantee{TornTransaction: scenario.AtomicTransaction, SkippedRecord: scenario.NoSkip}[s.goal]
	for _, v := range w.Broken() {
		if v.Guarantee == wanted {
			return &v
		}
	}
	return nil
}

// reaching returns a node with only the worlds that reach the goal, or nil if none does.
func (s *scriptSearch) reaching(n *scriptNode) *scriptNode {
	misses := func(w simulate.World) bool { return s.violation(w) == nil }
	if !slices.ContainsFunc(n.worlds, func(w simulate.World) bool { return !misses(w) }) {
		return nil
	}
	reached := *n
	reached.worlds, reached.sure = slices.DeleteFunc(slices.Clone(n.worlds), misses), n.sure && !slices.ContainsFunc(n.worlds, misses)
	return &reached
}

// conclude writes a finding up, and ends the search.
func (s *scriptSearch) conclude(n *scriptNode) []*scriptNode {
	found, w := *n.layout.Scenario, n.worlds[0]
	for at := n; at.before != nil; at = at.before {
		found.Steps = append(found.Steps, at.step)
	}
	slices.Reverse(found.Steps)
	last, v, topic := &found.Steps[len(found.Steps)-1], s.violation(w), found.Topics[0].Name
	f := Finding{Summary: fmt.Sprintf("A group's commit passes %s that it never fetched.", text.Count(v.Records, "record")), Certain: n.sure}
	shown := []scenario.Expectation{{Selection: scenario.Selection{Topic: topic}, Group: &scenario.GroupExpectation{Name: groupName, Skipped: scenario.Exactly(v.Records)}}}
	if s.goal == TornTransaction {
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
	found.Name, found.Title, found.Description = "found-"+string(s.goal), strings.TrimSuffix(f.Summary, "."), s.describe(f, n.layout.layout)
	f.Scenario = &found
	s.result.Findings, s.result.Ending = []Finding{f}, Found
	return nil
}
