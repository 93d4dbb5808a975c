package forecast

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"highwater/internal/text"
	"highwater/model/internal/kafka"
	"highwater/model/scenario"
)

// Question is what happens to the cluster: first the settings, then the faults, then the moves.
// The zero value asks for the present state.
type Question struct {
	// Set holds settings by topic. Those under "" are set on every topic.
	Set map[string]scenario.Config
	// Down are brokers that fail, and DownRacks racks.
	Down      []NodeID
	DownRacks []string
	// Lose tries several further faults, each by itself.
	Lose  Lose
	Moves []Move
	// AfterPlan has the faults strike once the moves have run, instead of before them.
	AfterPlan bool
}

// Lose is a family of faults.
type Lose string

// The families of faults.
const (
	EachRack   Lose = "each-rack"
	EachBroker Lose = "each-broker"
	AnyTwo     Lose = "any-two"
)

// maxPairedBrokers bounds AnyTwo, whose cases grow with the square of the brokers.
const maxPairedBrokers = 300

// Move is one entry of a reassignment plan.
type Move struct {
	scenario.Position
	scenario.Partition
	Replicas []NodeID
}

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// Check reports what Kafka would refuse in the move on any cluster.
func (m Move) Check() error {
	switch distinct := slices.Compact(slices.Sorted(slices.Values(m.Replicas))); {
	case !topicName.MatchString(m.Topic) || m.Index < 0:
		return m.refuse("cannot exist: correct its topic or its number")
	case len(distinct) == 0 || len(distinct) > MaxReplicas || distinct[0] < 0:
		return m.refuse(fmt.Sprintf("needs from 1 to %d broker ids as its replicas", MaxReplicas))
	case len(distinct) < len(m.Replicas):
		return m.refuse("has a broker twice among its replicas: name each once")
	}
	return nil
}

func (m Move) refuse(problem string) error {
	return &scenario.Error{Position: m.Position, Message: fmt.Sprintf("partition %.260q %s", m.Partition, problem)}
}

// A query is a question that has been checked against its cluster.
type query struct {
	Cluster
	question Question
	version  scenario.Version
	// down are the brokers that fail in every case.
	down    []NodeID
	cases   []Case
	targets map[scenario.Partition][]NodeID
	// earlier is the work of a plan that has run before the faults.
	earlier *Plan
}

func newQuery(c *Cluster, q Question) (*query, error) {
	s := &query{Cluster: *c, question: q, version: cmp.Or(c.Kafka, scenario.NewestVersion())}
	s.Brokers, s.Assumptions = slices.Clone(c.Brokers), slices.Concat(c.Assumptions, c.assumedMinISR(q.Set))
	if c.Kafka.IsZero() {
		s.assumef("The brokers' version is not known, so the rules of Kafka %s apply.", s.version)
	}
	for _, check := range []func() error{s.checkSettings, s.checkMoves, s.checkFaults, s.listCases} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	s.assumeQuorum()
	for i, c := range s.cases {
		s.cases[i].QuorumLost = s.losesQuorum(c.Lost)
	}
	if q.AfterPlan && len(s.targets) > 0 {
		return s.afterPlan(), nil
	}
	return s, nil
}

func (s *query) assumef(format string, args ...any) {
	s.Assumptions = append(s.Assumptions, fmt.Sprintf(format, args...))
}

func (s *query) checkSettings() error {
	for topic, config := range s.question.Set {
		if topic != "" && !slices.ContainsFunc(s.Topics, func(t Topic) bool { return t.Name == topic }) {
			return fmt.Errorf("topic %q is not in this cluster: name one that is, or none for all of them", topic)
		}
		for name, value := range config {
			if name != MinISRSetting && name != UncleanSetting {
				return fmt.Errorf("%q does not change a forecast: set %s or %s", name, MinISRSetting, UncleanSetting)
			}
			if err := CheckSetting(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *query) checkMoves() error {
	partitions := make(map[string][]Partition, len(s.Topics))
	for _, t := range s.Topics {
		partitions[t.Name] = t.Partitions
	}
	var strangers []NodeID
	s.targets = make(map[scenario.Partition][]NodeID, len(s.question.Moves))
	for _, move := range s.question.Moves {
		_, known := slices.BinarySearchFunc(partitions[move.Topic], move.Index, func(p Partition, i int32) int { return cmp.Compare(p.Index, i) })
		switch err := move.Check(); {
		case err != nil:
			return err
		case !known:
			return move.refuse("is not in the cluster's description: describe that topic too, or take it out of the plan")
		case s.targets[move.Partition] != nil:
			return move.refuse("is in the plan twice: keep one entry")
		}
		s.targets[move.Partition] = move.Replicas
		for _, id := range move.Replicas {
			if s.Broker(id) == nil {
				s.AddBroker(id)
				strangers = append(strangers, id)
			}
		}
	}
	if len(strangers) > 0 {
		s.assumef("Brokers that only the plan names are assumed to be registered: %s. Kafka refuses a move to one that is not.", text.List(strangers, 8))
	}
	return nil
}

func (s *query) checkFaults() error {
	for _, id := range s.question.Down {
		if s.Broker(id) == nil && !slices.ContainsFunc(s.Voters, func(voter Broker) bool { return voter.ID == id }) {
			ids := make([]NodeID, len(s.Brokers))
			for i, b := range s.Brokers {
				ids[i] = b.ID
			}
			return fmt.Errorf("broker %d is not in this cluster (it has %s)", id, text.List(ids, 20))
		}
	}
	s.down = slices.Clone(s.question.Down)
	if len(s.question.DownRacks) == 0 && s.question.Lose != EachRack {
		return nil
	}
	names, brokers := s.racks()
	if unplaced := brokers[""]; unplaced != nil {
		return fmt.Errorf("no rack is known for broker %s: give every broker's rack", text.List(unplaced, 8))
	}
	for _, rack := range s.question.DownRacks {
		if brokers[rack] == nil {
			return fmt.Errorf("rack %q is not in this cluster (it has %s)", rack, text.List(names, 20))
		}
		s.down = slices.Concat(s.down, brokers[rack], s.votersIn(rack))
	}
	return nil
}

func (s *query) listCases() error {
	var running []NodeID
	for _, b := range s.Brokers {
		if !b.Down && !slices.Contains(s.down, b.ID) {
			running = append(running, b.ID)
		}
	}
	switch s.question.Lose {
	case "":
		return nil
	case EachRack:
		names, brokers := s.racks()
		for _, rack := range names {
			s.cases = append(s.cases, Case{Name: "rack " + rack, Lost: slices.Concat(brokers[rack], s.votersIn(rack))})
		}
	case EachBroker:
		for _, id := range running {
			s.cases = append(s.cases, Case{Name: fmt.Sprint("broker ", id), Lost: []NodeID{id}})
		}
	case AnyTwo:
		if len(running) > maxPairedBrokers {
			return fmt.Errorf("%s takes at most %d brokers, and this cluster has %d: lose %s instead", AnyTwo, maxPairedBrokers, len(running), EachRack)
		}
		for i, a := range running {
			for _, b := range running[i+1:] {
				s.cases = append(s.cases, Case{Name: fmt.Sprintf("brokers %d,%d", a, b), Lost: []NodeID{a, b}})
			}
		}
	default:
		return fmt.Errorf("cannot lose %q: choose %s, %s or %s", s.question.Lose, EachRack, EachBroker, AnyTwo)
	}
	if len(s.cases) == 0 {
		return errors.New("too few brokers are running to lose " + string(s.question.Lose) + ": take fewer down")
	}
	return nil
}

// rulesOf returns what decides the end state of a topic's partitions.
func (s *query) rulesOf(t Topic) topicRules {
	own, all := s.question.Set[t.Name], s.question.Set[""]
	rules := topicRules{
		settings: settingsOf(own, all, t.Config, s.Config), kafka: kafka.RulesFor(s.version), elr: s.hasELR(s.version),
		minISRWritten: own[MinISRSetting]+all[MinISRSetting] != "", uncleanWritten: own[UncleanSetting]+all[UncleanSetting] != "",
	}
	if len(t.Partitions) > 0 {
		rules.firstFactor = len(t.Partitions[0].Replicas)
	}
	return rules
}

// isDown reports whether a broker is down already, or fails in every case.
func (s *query) isDown(id NodeID) bool {
	b := s.Broker(id)
	return b != nil && b.Down || slices.Contains(s.down, id)
}
