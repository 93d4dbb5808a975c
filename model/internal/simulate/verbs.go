package simulate

import (
	"errors"
	"fmt"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// errNoHandler is an action that the simulator does not know.
var errNoHandler = errors.New("the model has no handler for this action")

type playFunc func(*Player, World, turn) ([]World, error)

// turn is a step with its targets resolved in one world.
type turn struct {
	scenario.Step
	scene trace.Scene
	nodes []NodeID
	// faults are the link faults after the step, if isLink says that its verb changes them.
	faults trace.LinkFaults
	isLink bool
}

// handlers has each verb but those that change links, and those of apps.
var handlers = map[string]playFunc{
	"produce":      on((*Player).produce),
	"load":         (*Player).load,
	"reassign":     on((*Player).reassign),
	"elect":        on((*Player).elect),
	"alter":        on((*Player).alter),
	"create_topic": on((*Player).createTopic),
	"kill":         on((*Player).signal),
	"pause":        on((*Player).signal),
	"resume":       on((*Player).signal),
	"wipe":         on((*Player).signal),
	"stop":         on((*Player).stopNodes),
	"start":        on((*Player).startNodes),
	"add_broker":   on((*Player).addBroker),
	"roll":         on((*Player).roll),
	"wait":         on((*Player).wait),
	"external":     on((*Player).external),
	"drop":         on((*Player).drop),
	"hold":         on((*Player).hold),
	"release":      on((*Player).release),
	"producer":     on((*Player).startProducer),
	"commit":       on((*Player).endTransaction),
	"abort":        on((*Player).endTransaction),
	"consume":      on((*Player).consume),
	"stall":        on((*Player).stall),
	"leave":        on((*Player).leave),
	"quota":        on((*Player).quota),

	"power_off":         on((*Player).powerOff),
	"fail_disk":         on((*Player).failDisk),
	"replace":           on((*Player).replace),
	"damage":            on((*Player).damage),
	"move_disk":         on((*Player).moveDisk),
	"delete_records":    on((*Player).deleteRecords),
	"add_partitions":    on((*Player).addPartitions),
	"delete_topic":      on((*Player).deleteTopic),
	"unregister":        on((*Player).unregister),
	"finalize":          on((*Player).finalize),
	"add_controller":    on((*Player).addController),
	"remove_controller": on((*Player).removeController),
}

func handlerOf(action scenario.Action) (playFunc, error) {
	switch {
	case action == nil:
		return func(p *Player, w World, _ turn) ([]World, error) { return p.only(w) }, nil
	case handlers[action.Verb()] != nil:
		return handlers[action.Verb()], nil
	case scenario.TraitsOf(action.Verb())&scenario.ChangesLinks != 0:
		return (*Player).setFaults, nil
	case scenario.TraitsOf(action.Verb())&scenario.OfApps != 0:
		return (*Player).app, nil
	}
	return nil, noHandler(action)
}

func noHandler(action scenario.Action) error {
	return fmt.Errorf("%w: %s (%T)", errNoHandler, action.Verb(), action)
}

// on gives a function the step's action as its own type.
func on[A scenario.Action](play func(*Player, World, turn, A) ([]World, error)) playFunc {
	return func(p *Player, w World, t turn) ([]World, error) {
		if action, ok := t.Action.(A); ok {
			return play(p, w, t, action)
		}
		return nil, noHandler(t.Action)
	}
}

// only ends an action that leaves Kafka no choice.
func (p *Player) only(w World) ([]World, error) {
	p.record(&w)
	return []World{w}, nil
}

func (p *Player) setFaults(w World, t turn) ([]World, error) {
	if !t.isLink {
		return nil, noHandler(t.Action)
	}
	w.SetFaults(t.faults)
	return p.only(w)
}

func (p *Player) wait(w World, _ turn, wait scenario.Wait) ([]World, error) {
	if span := wait.For.In(w.Timers()); span > 0 {
		return p.run([]World{w}, until{span: span})
	}
	return p.only(w)
}

func (p *Player) external(w World, _ turn, _ scenario.External) ([]World, error) {
	w.LetOutsidersIn()
	return p.only(w)
}

// app lets a program in that the model knows nothing of, so the step's result is not known either.
func (p *Player) app(w World, t turn) ([]World, error) {
	switch t.Action.(type) {
	case scenario.App, scenario.SignalApp, scenario.Feed, scenario.StopFeeds, scenario.Drain, scenario.AwaitWork:
	default:
		return nil, noHandler(t.Action)
	}
	w.LetOutsidersIn()
	w.Replies = []trace.Reply{{}}
	return p.only(w)
}
