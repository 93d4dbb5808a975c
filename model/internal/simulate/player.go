package simulate

import (
	"errors"
	"maps"
	"slices"
	"time"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
	"highwater/model/verdict"
)

// Player plays steps on worlds. It is not safe for concurrent use; copy it.
type Player struct {
	// Version is the run's own, which `to: current` means.
	Version scenario.Version
	// Follows says which partitions the worlds hold; nil for all.
	Follows func(scenario.Partition) bool
	// History and FencedHistory keep the changes that `seen` needs, at the price of more distinct worlds.
	History, FencedHistory bool
	// Explain keeps the notes on the rules that applied during the latest step.
	Explain bool
	// Flipped holds rules to turn round.
	Flipped kafka.Rules

	number int
	topics []scenario.Topic
}

// ImpossibleError is a step that cannot be done in any world.
type ImpossibleError struct{ error }

// Start returns the worlds in which a scenario's cluster is up and its topics exist.
func (p *Player) Start(s *scenario.Scenario, start scenario.Profile) ([]World, error) {
	p.number, p.topics = 0, s.AllTopics()
	state := kafka.New(trace.NodesOf(s.Cluster, start.Kafka), s.StaticConfig(), start.ELR, p.Flipped)
	worlds, err := p.run([]World{{State: state}}, settled)
	if err != nil {
		return nil, err
	}
	worlds = worlds[:1]
	worlds[0].Explain, worlds[0].History = p.Explain, nil
	for _, topic := range s.Topics {
		if worlds, err = each(worlds, func(w World) ([]World, error) { return p.create(w, topic) }); err != nil {
			return nil, err
		}
		if result := worlds[0].Replies[0].Result; result != scenario.ResultOK {
			return nil, ImpossibleError{errors.New("Kafka would refuse to create topic " + topic.Name + " with " + string(result))} //nolint:staticcheck // Kafka is a name.
		}
	}
	for i := range worlds {
		worlds[i].Replies = nil
	}
	return p.finish(worlds, true)
}

// Play returns the distinct worlds after a step. It takes the given worlds over, so clone what is still needed.
// Worlds in which the step cannot be done are dropped; if that is all of them, the error is an ImpossibleError.
func (p *Player) Play(worlds []World, number int, step scenario.Step) ([]World, error) {
	p.number = number
	worlds, err := each(worlds, func(w World) ([]World, error) {
		w.Notes, w.Replies = nil, nil
		for i := range w.Partitions {
			w.Partitions[i].Result = ""
		}
		if w.Unmodelled != "" {
			return []World{w}, nil
		}
		// Which controller is active is Kafka's choice. Dedicated ones are all alike to the model, unless a step names them.
		controllers := []NodeID{scenario.NoLeader}
		if slices.ContainsFunc(step.Targets(), func(t scenario.Target) bool { return t.Kind == scenario.TargetActiveController }) && w.Quorum() != nil {
			controllers = w.Quorum()
		}
		var choices []World
		for i := range controllers {
			if choices = append(choices, w); i > 0 {
				choices[i] = w.Clone()
			}
		}
		i := -1
		return each(choices, func(w World) ([]World, error) {
			i++
			return p.act(w, step, w.scene(controllers[i]))
		})
	})
	if err != nil {
		return nil, err
	}
	return p.finish(worlds, step.Settles())
}

// Hold lets a time pass after a step, and shows visit every state on the way with the least time that has passed.
func (p *Player) Hold(worlds []World, span time.Duration, visit func(World, time.Duration)) ([]World, error) {
	worlds, err := p.run(worlds, until{span: span, visit: visit})
	if err != nil {
		return nil, err
	}
	return p.finish(worlds, false)
}

func (p *Player) finish(worlds []World, settle bool) ([]World, error) {
	wait := prompt
	if settle {
		wait = settled
	}
	worlds, err := p.run(worlds, wait)
	var key []byte
	seen := map[string]bool{}
	return slices.DeleteFunc(worlds, func(w World) bool {
		if settle {
			w.Settle()
		}
		w.Now.Max += stepTime
		if w.Rebase(); len(worlds) == 1 {
			return false
		}
		key = w.AppendKey(key[:0])
		repeated := seen[string(key)]
		seen[string(key)] = true
		return repeated
	}), err
}

// each gathers what play makes of each world.
func each(worlds []World, play func(World) ([]World, error)) ([]World, error) {
	var all []World
	var impossible error
	for _, w := range worlds {
		next, err := play(w)
		switch all = append(all, next...); {
		case errors.As(err, new(ImpossibleError)):
			impossible = err
		case err != nil:
			return nil, err
		case len(all) > MaxWorlds:
			return nil, ErrTooManyWorlds
		}
	}
	if all == nil {
		return nil, impossible
	}
	return all, nil
}

// act does a step's action, and waits for what the step itself waits for.
func (p *Player) act(w World, step scenario.Step, scene trace.Scene) ([]World, error) {
	faults, nodes, isLink, err := w.Faults.After(step.Action, scene.Nodes, w.Timers(), scene.Resolve)
	if !isLink {
		nodes, err = scene.Resolve(step.Targets())
	}
	if err != nil {
		return nil, ImpossibleError{err}
	}
	w.keep(step.As, nodes)
	switch a := step.Action.(type) {
	case scenario.Produce:
		return p.produce(w, a, nodes)
	case scenario.SignalNodes:
		return p.signal(w, a.Signal, nodes)
	case scenario.Alter:
		p.alter(&w, a, nodes)
	case scenario.CreateTopic:
		return p.create(w, a.Topic)
	case scenario.Reassign:
		return p.ask(w, a, a.Selection, func(partition *kafka.Partition) []NodeID {
			return a.Target(partition.Placement.Replicas, partition.Placement.Removing, scene.Brokers(), partition.ID.Index)
		})
	case scenario.Elect:
		return p.ask(w, a, a.Selection, func(*kafka.Partition) []NodeID { return nil })
	case scenario.AddBroker:
		w.keep(step.As, []NodeID{a.ID})
		w.Signal(trace.Signal{Signal: scenario.Start, Node: trace.Node{ID: a.ID, Rack: a.Rack, Broker: true, Kafka: w.Profile().Kafka}})
	case scenario.Roll:
		return p.roll(w, a, nodes)
	case scenario.Load:
		return p.load(w, a)
	case scenario.StopLoad:
		w.StopLoad(a.Name)
	case scenario.Wait:
		if span := a.For.In(w.Timers()); span > 0 {
			return p.run([]World{w}, until{span: span})
		}
	case scenario.External:
		w.LetOutsidersIn()
	default:
		if isLink {
			w.SetFaults(faults)
		}
	}
	p.record(&w)
	return []World{w}, nil
}

func (p *Player) produce(w World, write scenario.Produce, via []NodeID) ([]World, error) {
	for i := range w.Partitions {
		if partition := &w.Partitions[i]; write.Covers(partition.ID) {
			to := partition.Placement.Leader
			if len(via) > 0 {
				to = via[0]
			}
			w.Produce(partition, p.number, write, to, w.Timers().Timeout(write.Timeout))
			w.Replies = append(w.Replies, trace.Reply{Partition: partition.ID})
		}
	}
	worlds, err := p.collect(w)
	for i := range worlds {
		for _, reply := range worlds[i].Replies {
			if reply.Result.Acknowledged() {
				worlds[i].Acknowledged = append(slices.Clip(worlds[i].Acknowledged), Write{p.number, reply.Partition})
			}
		}
	}
	return worlds, err
}

// collect waits until every request has its outcome.
func (p *Player) collect(w World) ([]World, error) {
	worlds, err := p.run([]World{w}, answered)
	for i := range worlds {
		replies := slices.Clone(worlds[i].Replies)
		for j := range replies {
			replies[j].Result = worlds[i].Partition(replies[j].Partition).Result
		}
		worlds[i].Replies = replies
	}
	return worlds, err
}

func (p *Player) ask(w World, action scenario.Action, selection scenario.Selection, target func(*kafka.Partition) []NodeID) ([]World, error) {
	for i := range w.Partitions {
		if partition := &w.Partitions[i]; selection.Covers(partition.ID) {
			w.Replies = append(w.Replies, trace.Reply{Partition: partition.ID})
		}
	}
	if move, ok := action.(scenario.Reassign); ok && move.Throttle > 0 {
		topic, brokers := move.ThrottleSettings()
		p.configure(&w, trace.ConfigChange{Topic: move.Topic}, topic, nil)
		for i := range w.Nodes {
			if n := &w.Nodes[i]; n.Serving() && n.Heartbeating() {
				p.configure(&w, trace.ConfigChange{Broker: new(n.ID)}, brokers, nil)
			}
		}
	}
	for _, reply := range w.Replies {
		partition := w.Partition(reply.Partition)
		w.Ask(partition, kafka.RequestFor(action, target(partition)))
	}
	return p.collect(w)
}

func (p *Player) signal(w World, signal scenario.Signal, nodes []NodeID) ([]World, error) {
	for _, id := range nodes {
		if err := w.Node(id).Check(signal); err != nil {
			return nil, ImpossibleError{err}
		}
		w.Signal(trace.Signal{Signal: signal, Node: w.Node(id).Node})
	}
	if signal != scenario.Stop {
		return []World{w}, nil
	}
	return p.run([]World{w}, allAre(verdict.Down, nodes))
}

func allAre(process verdict.Process, nodes []NodeID) until {
	return until{done: func(w World) bool {
		return !slices.ContainsFunc(nodes, func(id NodeID) bool { return w.Node(id).Process != process })
	}}
}

func (p *Player) roll(w World, roll scenario.Roll, nodes []NodeID) ([]World, error) {
	for i := range w.Nodes {
		if roll.Nodes == nil && w.Nodes[i].Broker {
			nodes = append(nodes, w.Nodes[i].ID)
		}
	}
	worlds := []World{w}
	for _, id := range nodes {
		var err error
		if worlds, err = each(worlds, func(w World) ([]World, error) { return p.signal(w, roll.How, []NodeID{id}) }); err != nil {
			return nil, err
		}
		for _, w := range worlds {
			node := w.Node(id).Node
			node.Kafka = roll.Version(node.Kafka, p.Version)
			w.Signal(trace.Signal{Signal: scenario.Start, Node: node, Config: roll.Config})
		}
		if worlds, err = p.run(worlds, allAre(verdict.Up, []NodeID{id})); err == nil && roll.WaitForISR {
			worlds, err = p.finish(worlds, true)
		}
		if err != nil {
			return nil, err
		}
	}
	return worlds, nil
}

func (p *Player) load(w World, load scenario.Load) ([]World, error) {
	if w.StartLoad(load, PartitionCount(load, p.topics)); load.Count == 0 {
		return []World{w}, nil
	}
	worlds, err := p.run([]World{w}, settled)
	for _, w := range worlds {
		w.StopLoad(load.Name)
	}
	return worlds, err
}

// PartitionCount returns how many partitions a load writes to.
func PartitionCount(load scenario.Load, topics []scenario.Topic) int {
	for _, topic := range topics {
		if topic.Name == load.Topic && load.Partitions == nil {
			return int(topic.Partitions)
		}
	}
	return len(load.Partitions)
}

// alter takes a setting that the model does not know to be valid.
func (p *Player) alter(w *World, alter scenario.Alter, brokers []NodeID) {
	result := w.AlterResult(alter, brokers)
	if w.Replies = []trace.Reply{{Result: result}}; result != scenario.ResultOK && result != "" {
		return
	}
	for name, level := range alter.Features {
		w.SetFeature(trace.FeatureChange{Name: name, Level: level})
	}
	for _, id := range brokers {
		p.configure(w, trace.ConfigChange{Broker: &id}, alter.Config, alter.Unset)
	}
	if alter.Topic != "" || alter.Cluster {
		p.configure(w, trace.ConfigChange{Topic: alter.Topic}, alter.Config, alter.Unset)
	}
}

func (p *Player) configure(w *World, scope trace.ConfigChange, set scenario.Config, unset []string) {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(set)), unset) {
		scope.Name, scope.Value = name, nil
		if value, ok := set[name]; ok {
			scope.Value = &value
		}
		if w.Commits(scope) {
			w.Configure(scope)
		}
	}
	p.record(w)
}

func (p *Player) create(w World, topic scenario.Topic) ([]World, error) {
	result := w.CreateResult(topic)
	worlds := []World{w}
	if worlds[0].Replies = []trace.Reply{{Result: result}}; result != scenario.ResultOK {
		return worlds, nil
	}
	p.configure(&worlds[0], trace.ConfigChange{Topic: topic.Name}, topic.Config, nil)
	w.SetFirstReplicas(topic.Name, topic.ReplicationFactor)
	var placements [][]NodeID
	for index := range topic.Partitions {
		id := scenario.Partition{Topic: topic.Name, Index: index}
		if p.Follows != nil && !p.Follows(id) {
			continue
		}
		var complete bool
		if topic.Assignment != nil {
			placements = topic.Assignment[index : index+1]
		} else if placements, complete = w.Placements(topic.ReplicationFactor, MaxWorlds/10); !complete || len(worlds)*len(placements) > MaxWorlds/10 {
			return nil, ErrTooManyWorlds
		}
		var placed []World
		for _, before := range worlds {
			for _, replicas := range placements {
				next := before.Clone()
				if topic.Assignment == nil {
					next.MayPlace(id, replicas, topic.ReplicationFactor)
				}
				next.AddPartition(id, replicas)
				p.record(&next)
				placed = append(placed, next)
			}
		}
		worlds = placed
	}
	return worlds, nil
}
