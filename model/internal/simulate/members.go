package simulate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// answer gives the step its one result, and reports whether Kafka does, or may do, what it was asked.
func (w *World) answer(result scenario.Result) bool {
	w.Replies = []trace.Reply{{Result: result}}
	return w.Unmodelled == "" && (result == scenario.ResultOK || result == "")
}

func (p *Player) unregister(w World, t turn, unregister scenario.Unregister) ([]World, error) {
	if len(t.nodes) != 1 || !w.Node(t.nodes[0]).Broker {
		return nil, ImpossibleError{fmt.Errorf("%s is not one broker", unregister.Broker)}
	}
	w.answer(w.Unregister(t.nodes[0]))
	return p.only(w)
}

func (p *Player) finalize(w World, _ turn, finalize scenario.Finalize) ([]World, error) {
	levels := finalize.Levels(p.Version, w.Features())
	if levels == nil {
		return nil, ImpossibleError{fmt.Errorf("the feature levels of Kafka %s are not known", p.Version)}
	}
	if w.answer(w.FeatureResult(levels)) {
		w.setFeatures(levels)
	}
	return p.only(w)
}

// metadataVersion is what is known of the feature levels that the metadata log has had.
type metadataVersion struct {
	// release supports them all, and so does every later one.
	release scenario.Version
	// altered is set unless the metadata version in force is one that no earlier release knows.
	altered bool
}

func (w *World) setFeatures(levels map[string]int16) {
	for _, name := range slices.Sorted(maps.Keys(levels)) {
		w.SetFeature(trace.FeatureChange{Name: name, Level: levels[name]})
	}
	level, sets := levels[scenario.MetadataFeature]
	known := scenario.KnownVersions()
	first := slices.IndexFunc(known, func(v scenario.Version) bool { return v.Features()[scenario.MetadataFeature] >= level })
	switch {
	case sets && first >= 0 && known[first].Line().Compare(w.metadata.release) >= 0:
		w.metadata = metadataVersion{release: known[first].Line()}
	case sets:
		w.metadata.altered = true
	default:
		// Kafka takes a level only if every node supports it.
		oldest := slices.MinFunc(w.Nodes, func(a, b kafka.Node) int { return a.Kafka.Compare(b.Kafka) })
		w.metadata = metadataVersion{release: oldest.Kafka.Line(), altered: true}
	}
}

func (p *Player) addController(w World, t turn, _ scenario.AddController) ([]World, error) {
	if err := w.checkVote(t.nodes); err != nil {
		return nil, err
	}
	if n := w.Node(t.nodes[0]); n == nil {
		w.start(trace.Node{ID: t.nodes[0], Controller: true, Kafka: w.Controller().Kafka}, nil)
	} else if n.Process == verdict.Down {
		w.start(n.Node, nil)
	}
	return p.vote(w, t.nodes[0], true)
}

func (p *Player) removeController(w World, t turn, _ scenario.RemoveController) ([]World, error) {
	if err := w.checkVote(t.nodes); err != nil {
		return nil, err
	}
	return p.vote(w, t.nodes[0], false)
}

func (w World) checkVote(nodes []NodeID) error {
	if n := w.Node(nodes[0]); len(nodes) > 1 || n != nil && !n.Controller || w.Quorum() == nil {
		return ImpossibleError{errors.New("the voters change by one controller at a time, and only while one is active")}
	}
	return nil
}

func (p *Player) vote(w World, id NodeID, add bool) ([]World, error) {
	if result, voters := w.VoteResult(id, add); w.answer(result) {
		w.SetVoters(voters)
	}
	return p.only(w)
}
