package scenario

import (
	"maps"
	"slices"
)

// states is the states that a node may be in.
type states uint8

const (
	running states = 1 << iota
	paused
	down
)

// transitions says from which states each signal is possible, and where it leads.
var transitions = map[Signal]struct{ from, to states }{
	Kill:   {running | paused, down},
	Stop:   {running, down},
	Start:  {down, running},
	Pause:  {running, paused},
	Resume: {paused, running},
	Wipe:   {down, down},
}

type knownTopic struct {
	partitions int32
	// doubtful marks a topic whose creation is expected to fail. It may be named, since the
	// expectation may be wrong, but it does not count against leaving `topic` out.
	doubtful bool
}

// reader reads steps. It knows what the text so far has introduced, and never changes the scenario.
type reader struct {
	brokers     []Broker
	controllers []NodeID
	nodes       map[NodeID]states

	topics     map[string]knownTopic
	topicNames []string // in the file's order
	partitions int
	// creating is whether the present step introduces its topic.
	creating bool

	claims, aliases, stepIDs map[string]bool
	loads                    map[string]bool // true until stopped
	// replaced holds the settings whose values come from `timers: fast`.
	replaced Config
}

func newReader(s *Scenario) *reader {
	r := &reader{
		brokers:     slices.Clone(s.Cluster.Brokers),
		controllers: s.Cluster.ControllerIDs(),
		nodes:       map[NodeID]states{},
		topics:      map[string]knownTopic{},
		claims:      map[string]bool{},
		aliases:     map[string]bool{},
		stepIDs:     map[string]bool{},
		loads:       map[string]bool{},
		replaced:    s.fastConfig(),
	}
	for _, id := range slices.Concat(s.Cluster.BrokerIDs(), r.controllers) {
		r.nodes[id] = running
	}
	for _, topic := range s.Topics {
		r.addTopic(topic)
	}
	for _, claim := range s.Claims {
		r.claims[claim.ID] = true
	}
	r.set(s.Cluster.Config)
	return r
}

func (r *reader) addTopic(topic Topic) {
	earlier, known := r.topics[topic.Name]
	if !known {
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

// begin takes in what a step introduces, which its own expectations may already name.
func (r *reader) begin(step Step) {
	switch action := step.Action.(type) {
	case SignalNodes:
		r.signal(action.Signal, action.Nodes)
	case Roll:
		r.set(action.Config)
		for id := range r.nodes {
			if action.Nodes == nil && !isControllerID(id) || r.mayInclude(action.Nodes, id) {
				r.nodes[id] |= running
			}
		}
	case External:
		for id := range r.nodes {
			r.nodes[id] = running | paused | down
		}
	case Alter:
		if action.Topic == "" {
			r.set(action.Config)
		}
	case AddBroker:
		r.brokers = append(r.brokers, action.Broker)
		r.nodes[action.ID] = running
	case CreateTopic:
		if r.creating = !r.hasTopic(action.Name); r.creating {
			r.addTopic(action.Topic)
		}
	case Load:
		r.loads[action.Name] = true
	case StopLoad:
		r.loads[action.Name] = false
	}
	if step.As != "" {
		r.aliases[step.As] = true
	}
	if step.ID != "" {
		r.stepIDs[step.ID] = true
	}
}

// end takes in what a step's expectations say about the steps to come.
func (r *reader) end(step Step) {
	if create, ok := step.Action.(CreateTopic); ok && r.creating && expectsFailure(step) {
		r.topics[create.Name] = knownTopic{r.topics[create.Name].partitions, true}
	}
	for _, e := range step.Expect {
		exits := e.Exited
		if slices.Contains(e.Result, ResultExited) {
			exits = slices.Concat(exits, r.started(step.Action))
		}
		for id := range r.nodes {
			if r.mayInclude(exits, id) {
				r.nodes[id] |= down
			}
		}
	}
}

// started returns the nodes that a start, a roll or an add_broker starts.
func (r *reader) started(action Action) Targets {
	if add, ok := action.(AddBroker); ok {
		return Nodes(add.ID)
	}
	if targets := targetsOf(action); targets != nil {
		return targets
	}
	return Nodes(Cluster{Brokers: r.brokers}.BrokerIDs()...)
}

func expectsFailure(step Step) bool {
	return slices.ContainsFunc(step.Expect, func(e Expectation) bool {
		return slices.ContainsFunc(e.Result, func(result Result) bool { return result != ResultOK })
	})
}

func (r *reader) signal(signal Signal, targets Targets) {
	change := transitions[signal]
	for id, state := range r.nodes {
		if state&change.from != 0 && r.mayInclude(targets, id) {
			r.nodes[id] |= change.to
		}
	}
	for _, target := range targets {
		for _, id := range r.certainNodes(target) {
			r.nodes[id] = change.to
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
	}
	return ids
}

func (r *reader) mayInclude(targets Targets, id NodeID) bool {
	return slices.ContainsFunc(targets, func(target Target) bool {
		switch target.Kind {
		case TargetLeader, TargetFollower:
			return !isControllerID(id)
		case TargetActiveController:
			return slices.Contains(r.controllers, id)
		case TargetAlias:
			return true
		}
		return slices.Contains(r.certainNodes(target), id)
	})
}

// checkSignal refuses a signal that is impossible in every state that its nodes may be in.
func (r *reader) checkSignal(signal Signal, targets Targets) {
	for _, target := range targets {
		for _, id := range r.certainNodes(target) {
			state := r.nodes[id]
			if state&transitions[signal].from != 0 {
				continue
			}
			reason := "it is already running: kill or stop it first"
			switch {
			case signal == Wipe:
				reason = "it is up: kill or stop it first"
			case state == down:
				reason = "it is down: start it first"
			case state&paused != 0:
				reason = "it is paused: resume it first"
			case signal == Resume:
				reason = "it is not paused: pause it first"
			}
			target.fail("cannot %s %s here, as %s", signal, describeNode(id), reason)
		}
	}
}

func describeNode(id NodeID) string {
	if isControllerID(id) {
		return "controller " + NodeName(id)
	}
	return "broker " + NodeName(id)
}
