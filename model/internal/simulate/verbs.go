package simulate

import (
	"errors"
	"fmt"

	"highwater/model/scenario"
	"highwater/model/trace"
)

// errNoHandler is an action that the simulator does not know.
var errNoHandler = errors.New("the model has no handler for this action")

// handler is what the simulator knows of one verb.
type handler struct {
	play playFunc
	// selects returns the topic or the partitions that an action may treat unlike the others.
	selects func(scenario.Action) scenario.Selection
}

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

var handlers = map[string]handler{
	"produce":      {on((*Player).produce), selection(func(a scenario.Produce) scenario.Selection { return a.Selection })},
	"load":         {(*Player).load, selection(func(a scenario.Load) scenario.Selection { return a.Selection })},
	"reassign":     {on((*Player).reassign), selection(func(a scenario.Reassign) scenario.Selection { return a.Selection })},
	"elect":        {on((*Player).elect), selection(func(a scenario.Elect) scenario.Selection { return a.Selection })},
	"alter":        {on((*Player).alter), selection(func(a scenario.Alter) scenario.Selection { return scenario.Selection{Topic: a.Topic} })},
	"create_topic": {on((*Player).createTopic), none},
	"kill":         {on((*Player).signal), none},
	"pause":        {on((*Player).signal), none},
	"resume":       {on((*Player).signal), none},
	"wipe":         {on((*Player).signal), none},
	"stop":         {on((*Player).stopNodes), none},
	"start":        {on((*Player).startNodes), none},
	"add_broker":   {on((*Player).addBroker), none},
	"roll":         {on((*Player).roll), none},
	"cut":          {(*Player).setFaults, none},
	"slow":         {(*Player).setFaults, none},
	"isolate":      {(*Player).setFaults, none},
	"drop_acks":    {(*Player).setFaults, none},
	"heal":         {(*Player).setFaults, none},
	"wait":         {on((*Player).wait), none},
	"external":     {on((*Player).external), none},
	"app":          {(*Player).app, none},
	"drop":         {on((*Player).drop), none},
	"hold":         {on((*Player).hold), none},
	"release":      {on((*Player).release), none},
	"producer":     {on((*Player).startProducer), none},
	"commit":       {on((*Player).endTransaction), none},
	"abort":        {on((*Player).endTransaction), none},
	"consume":      {on((*Player).consume), selection(func(a scenario.Consume) scenario.Selection { return scenario.Selection{Topic: a.Topic} })},

	"power_off":         {on((*Player).powerOff), none},
	"fail_disk":         {on((*Player).failDisk), none},
	"replace":           {on((*Player).replace), none},
	"delete_records":    {on((*Player).deleteRecords), selection(func(a scenario.DeleteRecords) scenario.Selection { return a.Selection })},
	"add_partitions":    {on((*Player).addPartitions), selection(func(a scenario.AddPartitions) scenario.Selection { return scenario.Selection{Topic: a.Topic} })},
	"delete_topic":      {on((*Player).deleteTopic), selection(func(a scenario.DeleteTopic) scenario.Selection { return scenario.Selection{Topic: a.Topic} })},
	"unregister":        {on((*Player).unregister), none},
	"finalize":          {on((*Player).finalize), none},
	"add_controller":    {on((*Player).addController), none},
	"remove_controller": {on((*Player).removeController), none},
}

// onlyExpects handles a step without an action.
var onlyExpects = handler{func(p *Player, w World, _ turn) ([]World, error) { return p.only(w) }, none}

func handlerOf(action scenario.Action) (handler, error) {
	if action == nil {
		return onlyExpects, nil
	}
	if found, ok := handlers[action.Verb()]; ok {
		return found, nil
	}
	return handler{}, noHandler(action)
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

func selection[A scenario.Action](of func(A) scenario.Selection) func(scenario.Action) scenario.Selection {
	return func(action scenario.Action) scenario.Selection {
		typed, _ := action.(A)
		return of(typed)
	}
}

// none is for a verb that treats all partitions alike.
func none(scenario.Action) scenario.Selection { return scenario.Selection{} }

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
	_, starts := t.Action.(scenario.App)
	if _, signals := t.Action.(scenario.SignalApp); !starts && !signals {
		return nil, noHandler(t.Action)
	}
	w.LetOutsidersIn()
	w.Replies = []trace.Reply{{}}
	return p.only(w)
}
