package scenario

import "cmp"

// Trait is something that several verbs have in common. Code outside a verb's own handlers asks for it, and names no verb.
type Trait uint16

// The traits. They combine with |.
const (
	Asks         Trait = 1 << iota // sends a request, and records the reply
	PerPartition                   // sends one for each partition that it selects
	AimsAtNode                     // its requests name a node
	Administers                    // its request is the controller's to handle, which it may do long after the sender has given up
	Writes                         // writes scripted records, so a refusal is a result and no failure
	Scripted                       // is a call of a scripted producer or consumer
	Waits                          // lets Kafka's timers fire, even with `settle: false`
	Opens                          // lets other clients act on the cluster from then on
	Outside                        // stands for what others do
	ChangesLinks                   // changes the link faults
	Arms                           // has the relay catch a later frame
	OfApps                         // acts on the user's programs or their inputs, and records one outcome that the model cannot foresee
)

// TraitsOf returns what holds for every step of a verb.
func TraitsOf(verb string) Trait { return verbNamed(verb).is }

// Is reports whether the step has all of some traits.
func (s Step) Is(wanted Trait) bool {
	return s.Action != nil && (TraitsOf(s.Action.Verb())|traitsOf(s.Action).is)&wanted == wanted
}

// Selection returns the partitions that the step's verb acts on. It is zero if the verb selects none.
func (s Step) Selection() Selection { return *cmp.Or(traitsOf(s.Action).covers, &Selection{}) }

// Usage is how a verb is written on a command line.
type Usage struct {
	// Key is the verb's key that arguments stand for. Without one they are its whole value, which is called Value, or is Default if left out.
	Key, Value, Default string
	// Beside are the keys of a step that only some verbs take, and this one does.
	Beside []string
}

// UsageOf returns a verb's.
func UsageOf(verb string) Usage { return verbNamed(verb).usage }

// ActionsOf returns the actions of one type among some steps.
func ActionsOf[A Action](steps []Step) (actions []A) {
	for _, step := range steps {
		if action, ok := step.Action.(A); ok {
			actions = append(actions, action)
		}
	}
	return actions
}
