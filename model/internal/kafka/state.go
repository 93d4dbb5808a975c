package kafka

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// State is a cluster and some of its partitions. Partitions affect each other only through scripted producers
// and consumers, so a caller may follow each of the others in a State of its own.
//
// Whatever happens within milliseconds and leaves no mark in the metadata log, such as a fetch
// over a sound link, has already happened when a method returns. All else is a Move.
type State struct {
	// Now is set by the caller before each action or move.
	Now    Window
	Nodes  []Node // by id
	Faults trace.LinkFaults
	Hold   trace.Hold
	ELR    bool
	// Protocol is the newest protocol of transactions that the cluster offers.
	Protocol   int
	Defaults   *Settings
	Partitions []Partition
	// Open is set once something other than the scenario may write or administer.
	Open bool
	// Unmodelled says why the model has no word from here on; empty while it has.
	Unmodelled string

	// Explain turns on Notes, the rules that have applied since the caller last cleared it.
	Explain bool
	Notes   []verdict.Transition

	// Answer is the outcome of the latest Call. Its result is empty while that is under way.
	Answer Answer
	coordination
	// groupLoads are the loads so far that have a group or transactions, running or not. It is never changed in place.
	groupLoads []scenario.Load

	topics *topicTree
	// recent is the topic that was last edited or given a partition. Looking it up needs no walk through the tree.
	recent *Topic
	// topicEdits tells states apart in which a change to some topic was taken or refused.
	topicEdits int64

	loads []scenario.Load // running; never changed in place
	// limited is set while the loads have a quota.
	limited bool
	// static are the settings that brokers start with, and ofControllers those of dedicated controllers.
	static, ofControllers *Settings
	flipped               Rules
	// quorum is the controllers that can commit, or nil. Voters counts all of them.
	quorum []NodeID
	voters int
	// dynamic lists the voters, or is nil for a static quorum. Like the next two fields, it is never changed in place.
	dynamic  []NodeID
	features map[string]int16
	strays   []stray
	// leader is the active controller, if that is known, and rival a former one that goes on without a majority.
	leader, rival NodeID
	// alone is since when a leader that does not resign has had no majority.
	alone stamp
	// unheard is set while no broker has reached the controller that is active now.
	unheard bool
}

// New returns a cluster whose nodes have just been started. Flipped holds rules to turn round, to test the judge.
func New(setup trace.Setup, elr bool, flipped Rules) *State {
	nodes := setup.Nodes
	s := &State{ELR: elr, Defaults: newSettings(nil), static: newSettings(setup.Settings), flipped: flipped, leader: none, rival: none}
	if s.ofControllers = s.static; setup.ControllerSettings != nil {
		s.ofControllers = s.static.with(setup.ControllerSettings)
	}
	for _, node := range nodes {
		s.start(trace.Signal{Node: node})
	}
	if len(nodes) > 0 {
		if s.features = nodes[0].Kafka.Features(); s.features != nil {
			s.features[trace.ELRFeature] = map[bool]int16{true: 1}[elr]
		}
	}
	// Storage is formatted with the newest transaction.version of its release.
	if s.Protocol = 1; len(nodes) > 0 && RulesFor(nodes[0].Kafka).Has(EpochPerTransaction) {
		s.Protocol = 2
	}
	s.react()
	if elr {
		s.pinClusterMinISR()
	}
	return s
}

// Clone returns a state that changes apart from s. The two share their logs' arrays, so one goroutine must use both.
func (s *State) Clone() *State {
	c := *s
	c.Nodes = slices.Clone(s.Nodes)
	c.Notes = slices.Clip(s.Notes)
	c.Partitions = slices.Clone(s.Partitions)
	for i := range c.Partitions {
		p := &c.Partitions[i]
		p.Changes = slices.Clip(p.Changes)
		p.Replicas = slices.Clone(p.Replicas)
		for j := range p.Replicas {
			p.Replicas[j].followers = slices.Clone(p.Replicas[j].followers)
		}
	}
	return &c
}

// Join returns a state that follows the partitions of both. They must have seen the same cluster, and other no scripted producer.
func (s *State) Join(other *State) *State {
	joint, added := s.Clone(), other.Clone()
	joint.Partitions, joint.Notes = append(joint.Partitions, added.Partitions...), slices.Concat(s.Notes, added.Notes)
	for topic := range other.Topics() {
		joint.putTopic(topic.Name, topic)
	}
	return joint
}

// Node returns a node, or nil if there is none with this id.
func (s *State) Node(id NodeID) *Node {
	for i := range s.Nodes {
		if s.Nodes[i].ID == id {
			return &s.Nodes[i]
		}
	}
	return nil
}

// Partition returns a partition that this state follows, or nil.
func (s *State) Partition(id scenario.Partition) *Partition {
	for i := range s.Partitions {
		if s.Partitions[i].ID == id {
			return &s.Partitions[i]
		}
	}
	return nil
}

// Profile returns what a `when` is tested on.
func (s *State) Profile() scenario.Profile {
	var running, all []scenario.Version
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Broker {
			if all = append(all, n.Kafka); n.Process != verdict.Down {
				running = append(running, n.Kafka)
			}
		}
	}
	if running == nil {
		running = all
	}
	return scenario.Profile{Kafka: slices.MinFunc(running, scenario.Version.Compare), ELR: s.ELR}
}

// Controller returns a node whose rules and settings are the quorum's.
func (s *State) Controller() *Node {
	if len(s.quorum) > 0 {
		return s.Node(s.quorum[0])
	}
	return &s.Nodes[max(slices.IndexFunc(s.Nodes, func(n Node) bool { return n.Controller }), 0)]
}

// Timers returns the timers in force: the controller's, with the longest lag limit of any broker.
func (s *State) Timers() scenario.Timers {
	timers := s.Controller().Timers
	timers.Lag = 0
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Broker {
			timers.Lag = max(timers.Lag, n.Timers.Lag)
		}
	}
	return timers
}

// Quorum returns the controllers that can commit; none if the majority is lost.
func (s *State) Quorum() []NodeID { return s.quorum }

func (s *State) controllerFor(p *Partition) Controller {
	node, topic := s.Controller(), s.Topic(p.ID.Topic)
	replicas := topic.FirstReplicas
	if first := s.Partition(scenario.Partition{Topic: topic.Name}); first != nil && first.Placement != nil {
		replicas = len(first.Placement.Replicas)
	}
	return Controller{
		Rules:   node.Rules,
		ELR:     s.ELR,
		MinISR:  min(s.MinISR(topic, node), replicas),
		Unclean: cmp.Or(topic.Settings.unclean, s.Defaults.unclean, node.Static.unclean) == "true",
		Active:  s.electable(p, node.Rules),
	}
}

func (s *State) active(id NodeID) bool {
	n := s.Node(id)
	return n != nil && n.Status == trace.Unfenced
}

// react lets everything happen that takes no time.
func (s *State) react() {
	s.connect()
	if len(s.Partitions) == 0 {
		s.checkClusterSettings()
	}
	for i := range s.Partitions {
		s.replicate(&s.Partitions[i])
	}
	s.coordinate()
}

func (s *State) giveUp(format string, args ...any) {
	if s.Unmodelled == "" {
		s.Unmodelled = fmt.Sprintf(format, args...)
	}
}

// note records that a rule applied to a partition, or with nil to the cluster.
func (s *State) note(rule Rule, p *Partition, format string, args ...any) {
	if !s.Explain {
		return
	}
	note := verdict.Transition{Rule: rule.String(), Sentence: fmt.Sprintf(format, args...)}
	if p != nil {
		note.Partition = p.ID
	}
	if !slices.Contains(s.Notes, note) {
		s.Notes = append(slices.Clip(s.Notes), note)
	}
}
