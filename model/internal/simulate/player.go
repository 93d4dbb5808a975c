package simulate

import (
	"errors"
	"slices"
	"time"

	"highwater/model/internal/kafka"
	"highwater/model/scenario"
	"highwater/model/trace"
)

// Player plays steps on worlds. It is not safe for concurrent use; copy it.
type Player struct {
	// Version is the run's own, which `to: current` means.
	Version scenario.Version
	// Follows says which partitions the worlds hold; nil for all.
	Follows func(scenario.Partition) bool
	// History and FencedHistory keep the changes that `seen` needs, at the price of more distinct worlds.
	History, FencedHistory bool
	// Audit keeps each world's Losses, which Facts needs.
	Audit bool
	// Explain keeps the notes on the rules that applied during the latest step.
	Explain bool
	// Flipped holds rules to turn round.
	Flipped kafka.Rules
	// Work adds up StateWork for every state that the player has passed through, and the Size of those that it compared.
	Work int64
	// MaxWork, unless it is zero, is the Work at which the player gives up with ErrTooManyWorlds.
	MaxWork int64
	// Obstacle says why the latest step could not be done in some of its worlds. It is empty if it could in all.
	Obstacle string

	number int
	disks  int
	static scenario.Config
}

// ImpossibleError is a step that cannot be done in any world.
type ImpossibleError struct{ error }

// Start returns the worlds in which a scenario's cluster is up and its topics exist.
func (p *Player) Start(s *scenario.Scenario, start scenario.Profile) ([]World, error) {
	cluster, err := p.Boot(s, start)
	if err != nil {
		return nil, err
	}
	var partitions []Slot
	for _, topic := range firstTopics(s) {
		partitions = append(partitions, p.followed(&topic)...)
	}
	return p.Place(cluster, partitions)
}

// Boot returns a world in which a scenario's cluster is up and knows its topics, and which follows no partition yet.
func (p *Player) Boot(s *scenario.Scenario, start scenario.Profile) (World, error) {
	p.number, p.static, p.disks = 0, s.StaticConfig(), s.Cluster.Disks
	state := kafka.New(trace.Setup{Nodes: trace.NodesOf(s.Cluster, start.Kafka), Settings: p.static, ControllerSettings: s.Cluster.ControllerConfig}, start.ELR, p.Flipped)
	if s.Cluster.Dynamic {
		state.SetVoters(s.Cluster.ControllerIDs())
	}
	// Every order of the nodes' starts leads to the same cluster.
	worlds, err := p.run([]World{{State: state, metadata: metadataVersion{release: start.Kafka.Line()}}}, until{pace: kafka.Timed, anyOrder: true})
	if err != nil {
		return World{}, err
	}
	w := worlds[0]
	w.Explain, w.history = p.Explain, nil
	for _, topic := range firstTopics(s) {
		// A model that has given up may not even have registered the brokers, so its refusal says nothing about Kafka.
		if result := p.declare(&w, topic); result != scenario.ResultOK && w.Unmodelled == "" {
			return w, ImpossibleError{errors.New("Kafka would refuse to create topic " + topic.Name + " with " + string(result))} //nolint:staticcheck // Kafka is a name.
		}
	}
	return w, nil
}

// firstTopics returns those that exist once a scenario is set up.
func firstTopics(s *scenario.Scenario) []scenario.Topic {
	return slices.Concat(s.Topics, s.ImpliedTopics())
}

// Place returns the worlds in which a cluster from Boot follows some partitions of its topics. It leaves the cluster as it is.
func (p *Player) Place(cluster World, partitions []Slot) ([]World, error) {
	worlds, err := p.place(cluster.Clone(), partitions)
	if err != nil {
		return nil, err
	}
	return p.finish(worlds, true)
}

// Play returns the distinct worlds after a step. It takes the given worlds over, so clone what is still needed.
// Worlds in which the step cannot be done are dropped; if that is all of them, the error is an ImpossibleError.
func (p *Player) Play(worlds []World, number int, step scenario.Step) ([]World, error) {
	p.number, p.Obstacle = number, ""
	play, err := handlerOf(step.Action)
	if err != nil {
		return nil, err
	}
	worlds, err = each(p, worlds, func(w World) ([]World, error) {
		w.Notes, w.Replies, w.Answer = nil, nil, kafka.Answer{}
		for i := range w.Partitions {
			w.Partitions[i].Result = ""
		}
		if w.Unmodelled != "" {
			return []World{w}, nil
		}
		// Which controller is active is Kafka's choice. Dedicated ones are all alike to the model, unless a step names them.
		if w.Quorum() == nil || !slices.ContainsFunc(step.Targets(), func(t scenario.Target) bool { return t.Kind == scenario.TargetActiveController }) {
			return p.act(w, play, step, scenario.NoLeader)
		}
		return each(p, w.Quorum(), func(controller NodeID) ([]World, error) { return p.act(w.Clone(), play, step, controller) })
	})
	if err != nil {
		return nil, err
	}
	for _, w := range worlds {
		if w.checkExits(step); w.Joiners() != nil {
			w.giveUp("when a controller makes itself a voter is not predicted")
		}
	}
	worlds, err = p.finish(worlds, step.Settles())
	for _, w := range worlds {
		if step.TriesHealth(w.Profile()) && w.Whole() {
			w.TryHealth()
		}
	}
	return worlds, err
}

// act does a step's action, and waits for what the step itself waits for.
func (p *Player) act(w World, play playFunc, step scenario.Step, controller NodeID) ([]World, error) {
	t := turn{Step: step, scene: w.scene(controller)}
	var err error
	if t.faults, t.nodes, t.isLink, err = w.Faults.After(step.Action, t.scene.Nodes, w.Timers(), t.scene.Resolve); !t.isLink {
		t.nodes, err = t.scene.Resolve(step.Targets())
	}
	if err != nil {
		return nil, ImpossibleError{err}
	}
	w.keep(step.As, t.nodes)
	w.Lead(controller)
	worlds, err := play(p, w, t)
	// Another may be elected at any time.
	for _, w := range worlds {
		w.Lead(scenario.NoLeader)
	}
	return worlds, err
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
	for i, w := range worlds {
		if settle {
			w.Settle()
		}
		w.Pause()
		w.Now.Max += stepTime
		w.Rebase()
		p.judgeScripts(&worlds[i])
	}
	var distinct worldSet
	return slices.DeleteFunc(worlds, func(w World) bool { return len(worlds) > 1 && !distinct.add(w) }), err
}

// each gathers the worlds that play makes of each choice.
func each[T any](p *Player, choices []T, play func(T) ([]World, error)) ([]World, error) {
	var all []World
	var impossible error
	for _, choice := range choices {
		next, err := play(choice)
		switch all = append(all, next...); {
		case err == nil:
		case errors.As(err, new(ImpossibleError)):
			impossible, p.Obstacle = err, err.Error()
		default:
			return nil, err
		}
		if len(all) > 0 && tooMany(len(all), all[0]) {
			return nil, ErrTooManyWorlds
		}
	}
	if all == nil {
		return nil, impossible
	}
	return all, nil
}
