package explore

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"highwater/model/internal/kafka"
	"highwater/model/internal/simulate"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// The limits that docs/explore.md states.
const (
	maxReplicas = 7
	maxLayouts  = 1000
)

// space is all the schedules that a search may try.
type space struct {
	Options
	source *scenario.Scenario
	// profiles has one entry for a goal, and two for a difference. Each is a side of every position.
	profiles []scenario.Profile
	flipped  kafka.Rules
	layouts  []layout
	racks    map[string][]scenario.NodeID
	// cutIsDown counts cut brokers towards MaxDown, and reads is set if it matters what a consumer can read.
	cutIsDown, reads bool
	// mostCuts is the most power cuts in a schedule.
	mostCuts int
	// unmerged turns off all merging of states, layouts and brokers, to test it.
	unmerged bool
}

// layout is one partition to search. Partitions do not affect each other, so each is searched alone.
type layout struct {
	// Scenario has the cluster, and the partition as the only one of its topic.
	*scenario.Scenario
	// origin says which of the user's partitions it stands for, where that is not plain.
	origin string
	// settings is equal for layouts whose topics have the same settings.
	settings int
}

func newSpace(s *scenario.Scenario, profiles []scenario.Profile, options Options) (*space, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	sp := &space{Options: options.sorted(), mostCuts: maxDepth, source: s, profiles: profiles, racks: map[string][]scenario.NodeID{}}
	if options.Flip != "" {
		i := slices.IndexFunc(kafka.AllRules(), func(r kafka.Rule) bool { return r.String() == options.Flip })
		if i < 0 {
			return nil, fmt.Errorf("the model has no rule %q: docs/model.md lists them", options.Flip)
		}
		sp.flipped = sp.flipped.With(kafka.AllRules()[i])
	}
	for _, broker := range s.Cluster.Brokers {
		sp.racks[broker.Rack] = append(sp.racks[broker.Rack], broker.ID)
	}
	if err := sp.addLayouts(); err != nil {
		return nil, &scenario.Error{Position: scenario.Position{File: s.File}, Message: err.Error()}
	}
	return sp, nil
}

func (sp *space) addLayouts() error {
	topics := sp.source.Topics
	if len(topics) == 0 {
		return errors.New("there is no topic to search: add one under `topics`")
	}
	if sp.source.Cluster.Disks > 1 || sp.source.Cluster.Dynamic {
		for _, profile := range sp.profiles {
			if _, lacks := (&scenario.Scenario{Cluster: sp.source.Cluster}).Plan(profile.Kafka, ""); lacks != "" {
				return errors.New(lacks + ": search a later version")
			}
		}
	}
	if sp.has(Rack) && sp.source.Cluster.Brokers[0].Rack == "" {
		return errors.New("the fault rack needs racks: add `cluster.racks`, or leave the fault out")
	}
	var settings []scenario.Config
	shapes := map[string]bool{}
	for _, topic := range topics {
		assignment, err := sp.assignment(topic)
		if err != nil {
			return err
		}
		class := slices.IndexFunc(settings, func(c scenario.Config) bool { return maps.Equal(c, topic.Config) })
		if class < 0 {
			class, settings = len(settings), append(settings, topic.Config)
		}
		for index, replicas := range assignment {
			shape := fmt.Sprint(class, sp.shape(replicas))
			if shapes[shape] && !sp.unmerged {
				continue
			}
			if shapes[shape] = true; len(sp.layouts) == maxLayouts {
				return fmt.Errorf("the partitions have over %d different layouts: search fewer topics at a time", maxLayouts)
			}
			l := layout{settings: class, Scenario: &scenario.Scenario{Cluster: sp.source.Cluster, Topics: []scenario.Topic{{
				Name: topic.Name, Assignment: [][]scenario.NodeID{replicas}, Partitions: 1, ReplicationFactor: len(replicas), Config: topic.Config,
			}}}}
			l.Cluster.Kafka = scenario.Version{}
			if topic.Assignment == nil {
				l.origin = fmt.Sprintf("Kafka places the replicas of %s itself, and %s is one of its choices.", topic.Name, trace.List(replicas))
			} else if topic.Partitions > 1 {
				l.origin = fmt.Sprintf("The partition stands for %s-%d.", topic.Name, index)
			}
			sp.layouts = append(sp.layouts, l)
		}
	}
	return nil
}

// assignment returns a topic's own, or else one placement of each shape that Kafka may choose.
func (sp *space) assignment(topic scenario.Topic) ([][]scenario.NodeID, error) {
	if topic.ReplicationFactor > maxReplicas {
		return nil, fmt.Errorf("topic %s has %d replicas, and a search takes at most %d: lower its replication factor", topic.Name, topic.ReplicationFactor, maxReplicas)
	}
	if topic.Assignment != nil {
		if slices.ContainsFunc(topic.Assignment, func(r []scenario.NodeID) bool { return len(r) != topic.ReplicationFactor }) {
			return nil, fmt.Errorf("topic %s cannot be created: give each partition the same number of replicas", topic.Name)
		}
		return topic.Assignment, nil
	}
	placements := [][]scenario.NodeID{nil}
	for range topic.ReplicationFactor {
		var longer [][]scenario.NodeID
		shapes := map[string]bool{}
		for _, prefix := range placements {
			for _, id := range sp.source.Cluster.BrokerIDs() {
				next := append(slices.Clone(prefix), id)
				if shape := sp.shape(next); !slices.Contains(prefix, id) && (!shapes[shape] || sp.unmerged) {
					shapes[shape], longer = true, append(longer, next)
				}
			}
		}
		if placements = longer; len(placements) > maxLayouts {
			return nil, fmt.Errorf("topic %s can be placed in over %d different ways: give it an `assignment`", topic.Name, maxLayouts)
		}
	}
	var player simulate.Player
	worlds, err := player.Start(&scenario.Scenario{Cluster: sp.source.Cluster}, sp.profiles[0])
	if err != nil {
		return nil, err
	}
	if worlds[0].Unmodelled != "" {
		// Any layout will show the gap.
		return placements[:min(len(placements), 1)], nil
	}
	placements = slices.DeleteFunc(placements, func(replicas []scenario.NodeID) bool {
		return !worlds[0].MayPlace(scenario.Partition{}, replicas, len(replicas))
	})
	if len(placements) == 0 {
		return nil, fmt.Errorf("topic %s cannot be created: lower its replication factor", topic.Name)
	}
	return placements, nil
}

// shape is equal for two lists of replicas if renaming brokers and racks turns one into the other.
func (sp *space) shape(replicas []scenario.NodeID) string {
	cluster := sp.source.Cluster
	controllers := cluster.ControllerIDs()
	var racks []string
	var shape []byte
	for _, id := range replicas {
		rack := cluster.Brokers[slices.IndexFunc(cluster.Brokers, func(b scenario.Broker) bool { return b.ID == id })].Rack
		if !slices.Contains(racks, rack) {
			racks = append(racks, rack)
		}
		shape = append(shape, byte(slices.Index(racks, rack)), byte(len(sp.racks[rack])))
		for _, controller := range controllers {
			if slices.Contains(sp.racks[rack], controller) {
				shape = append(shape, 'c')
			}
		}
		shape = append(shape, bit(slices.Contains(controllers, id)))
	}
	return string(shape)
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
