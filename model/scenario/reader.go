package scenario

import (
	"maps"
	"slices"
)

type knownTopic struct {
	partitions int32
	// doubtful marks an internal topic that is left to Kafka, or a topic whose creation is expected to fail. It may be named, since the
	// expectation may be wrong, but it does not count against leaving `topic` out.
	doubtful bool
}

// reader reads steps. It knows what the text so far has introduced, and never changes the scenario.
type reader struct {
	brokers     []Broker
	controllers []NodeID
	nodes       map[NodeID]states

	// lastController ends the ids that are kept for controllers, and controllerRacks has the racks of the dedicated ones.
	lastController    NodeID
	controllerRacks   map[NodeID]string
	dynamic, combined bool
	disks             int

	topics     map[string]knownTopic
	topicNames []string // in the file's order
	partitions int
	// firstTopics counts those of topicNames that are there from the start.
	firstTopics int

	claims, aliases, stepIDs, apps map[string]bool
	loads                          map[string]bool // true until stopped
	// producers holds each scripted producer's transactional id, and loadGroups each load's group.
	producers, loadGroups map[string]string
	groups                map[string]bool
	// seated has the consume step by which each named member is in its group.
	seated      map[string]Consume
	coordinated int
	// outsiders is set once an `external` step has let other clients in, and holds once a step may have held a request.
	outsiders, holds bool
	// feeds counts those that have started. drained is set from the first drain, and results if that has any.
	feeds            int
	drained, results bool
	// pageRan is set for the steps under `after`.
	pageRan bool
	// named holds the checks of names that a later step may introduce: a trap may be set before its app starts.
	named  []func()
	static Config
	// replaced holds the settings whose values come from `timers: fast`.
	replaced Config
}

func newReader(s *Scenario) *reader {
	r := &reader{
		brokers:     slices.Clone(s.Cluster.Brokers),
		controllers: s.Cluster.ControllerIDs(),
		nodes:       map[NodeID]states{},

		lastController:  s.Cluster.lastControllerID(),
		controllerRacks: s.Cluster.ControllerRacks,
		dynamic:         s.Cluster.Dynamic,
		combined:        s.Cluster.Controllers == Combined,
		disks:           max(s.Cluster.Disks, 1),

		topics:     map[string]knownTopic{},
		claims:     map[string]bool{},
		aliases:    map[string]bool{},
		stepIDs:    map[string]bool{},
		apps:       map[string]bool{},
		loads:      map[string]bool{},
		producers:  map[string]string{},
		loadGroups: map[string]string{},
		groups:     map[string]bool{},
		seated:     map[string]Consume{},
		static:     s.StaticConfig(),
		replaced:   s.fastConfig(),
	}
	for _, id := range slices.Concat(s.Cluster.BrokerIDs(), r.controllers) {
		r.nodes[id] = running
	}
	for _, name := range []string{OffsetsTopic, TransactionsTopic} {
		r.topics[name] = knownTopic{InternalTopic(name, r.static).Partitions, true}
	}
	for _, topic := range s.Topics {
		r.addTopic(topic)
	}
	r.firstTopics = len(r.topicNames)
	for _, claim := range s.Claims {
		r.claims[claim.ID] = true
	}
	r.set(s.Cluster.Config)
	r.set(s.Cluster.ControllerConfig)
	return r
}

func (r *reader) addTopic(topic Topic) {
	earlier, known := r.topics[topic.Name]
	if !known && !Internal(topic.Name) {
		r.topicNames = append(r.topicNames, topic.Name)
	}
	count := max(topic.Partitions, earlier.partitions)
	r.topics[topic.Name] = knownTopic{partitions: count}
	r.partitions += int(count - earlier.partitions)
}

func (r *reader) hasTopic(name string) bool {
	topic, known := r.topics[name]
	return known && !topic.doubtful
}

// firstTopic returns the first topic, and whether there is no other to choose.
func (r *reader) firstTopic() (name string, only bool) {
	for _, candidate := range r.topicNames {
		if !r.hasTopic(candidate) {
			continue
		}
		if name != "" {
			return name, false
		}
		name = candidate
	}
	if name == "" && r.topicNames != nil {
		return r.topicNames[0], len(r.topicNames) == 1
	}
	return name, name != ""
}

func (r *reader) set(config Config) {
	maps.DeleteFunc(r.replaced, func(name, _ string) bool {
		_, set := config[name]
		return set
	})
}

// follow takes in what a step changes for the steps to come. It calls expect when the step's
// expectations can be read: they may name what the step itself introduces.
func (r *reader) follow(step Step, expect func() []Expectation) {
	var expected func(Expectation)
	if action, ok := step.Action.(tracked); ok {
		expected = action.track(r)
	}
	if t := traitsOf(step.Action); t.scope != TopicScope {
		r.set(t.config)
	}
	if traitsOf(step.Action).is&Scripted != 0 {
		r.coordinated++
	}
	if step.As != "" {
		r.aliases[step.As] = true
	}
	if step.ID != "" {
		r.stepIDs[step.ID] = true
	}
	for _, e := range expect() {
		r.mayBe(down, e.Exited)
		if expected != nil {
			expected(e)
		}
	}
}

// certainNodes returns a target's nodes, or nil if only the run can tell.
func (r *reader) certainNodes(target Target) []NodeID {
	var ids []NodeID
	switch target.Kind {
	case TargetNode:
		ids = append(ids, target.Node)
	case TargetRack:
		for _, broker := range r.brokers {
			if broker.Rack == target.Name {
				ids = append(ids, broker.ID)
			}
		}
		for _, id := range r.controllers {
			if target.Controllers && r.controllerRacks[id] == target.Name {
				ids = append(ids, id)
			}
		}
	case TargetLeader, TargetFollower, TargetGroupCoordinator, TargetTransactionCoordinator, TargetActiveController, TargetAlias, TargetClients:
	}
	return ids
}

// isDown reports whether a target is a node that is sure to be down.
func (r *reader) isDown(target Target) bool {
	return target.Kind == TargetNode && r.nodes[target.Node] == down
}

func (r *reader) mayInclude(targets Targets, id NodeID) bool {
	return slices.ContainsFunc(targets, func(target Target) bool {
		switch target.Kind {
		case TargetLeader, TargetFollower, TargetGroupCoordinator, TargetTransactionCoordinator:
			return !r.dedicated(id)
		case TargetActiveController:
			return slices.Contains(r.controllers, id)
		case TargetAlias:
			return true
		case TargetNode, TargetRack, TargetClients:
		}
		return slices.Contains(r.certainNodes(target), id)
	})
}
