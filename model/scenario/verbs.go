package scenario

import (
	"fmt"
	"reflect"
	"slices"
)

// Action is what a step does: one of this package's types with a Verb method, by value.
type Action interface {
	// Verb is the action's key in a scenario file.
	Verb() string
}

// verbs is every verb of the file format. Each is defined in a verb_*.go file.
var verbs = []verb{
	produceVerb, killVerb, stopVerb, startVerb, pauseVerb, resumeVerb, wipeVerb,
	cutVerb, isolateVerb, slowVerb, dropAcksVerb, healVerb,
	alterVerb, quotaVerb, createTopicVerb, reassignVerb, electVerb, addBrokerVerb, rollVerb, loadVerb, waitVerb, externalVerb,
	appVerb, feedVerb, drainVerb, awaitWorkVerb, dropVerb, holdVerb, releaseVerb,
	producerVerb, commitVerb, abortVerb, consumeVerb, stallVerb, leaveVerb,
	powerOffVerb, failDiskVerb, replaceVerb, damageVerb, moveDiskVerb, deleteRecordsVerb, addPartitionsVerb, deleteTopicVerb,
	unregisterVerb, finalizeVerb, addControllerVerb, removeControllerVerb,
}

// Verbs returns every verb of the file format.
func Verbs() []string { return each(verbs, func(v verb) string { return v.name }) }

// verb is one row of the table.
type verb struct {
	key
	read func(stepReader, *node) Action
	// types has a value of each type that read returns.
	types []knownAction
	// result reads one outcome that a step may expect.
	result func(*node, Step) Result
	beside besideRule
	is     Trait
	usage  Usage
}

// besideRule says what `topic` and `partition` mean beside a verb.
type besideRule int

const (
	namesPartition besideRule = iota // the step's partition; partition 0 by default
	namesTopic                       // the same, but the whole topic by default
	belongsToVerb                    // the verb reads them as if they stood inside it
	isRefused                        // the verb names its own topic
)

// knownAction is an action of the table.
//
//sumtype:decl
type knownAction interface {
	Action
	describe() string
	write(writer) *written
}

// traits is what code that is common to all verbs needs to know of an action. One with nothing to say has no traits method.
type traits struct {
	// is adds to the verb's own.
	is      Trait
	targets Targets
	// covers is what the step's expectations inherit; nil for the partition named beside the verb.
	covers *Selection
	// config is the settings that it gives, in this scope and to this topic.
	config Config
	scope  Scope
	topic  string
	// needs are the internal topics that it cannot do without.
	needs []string
	// newIn4 names what it needs of Kafka 4.0, or is empty.
	newIn4 string
}

// tracked is an action that changes what later steps may name or do. Track comes before the step's
// expectations are read, and the function that it returns, if any, after them.
type tracked interface {
	track(*reader) (expected func(Expectation))
}

// writtenBeside is an action of which a part stands beside its verb.
type writtenBeside interface{ writeBeside(step *written) }

// unknownKey stands in a written file for an action that the table lacks. Parse refuses it.
const unknownKey = "unknown_action"

// verbNamed returns a row with no name if there is none.
func verbNamed(name string) *verb {
	for i := range verbs {
		if verbs[i].name == name {
			return &verbs[i]
		}
	}
	return &verb{}
}

// lookUp returns an action's row. It fails for nil, and for a type that the row does not list.
func lookUp(action Action) (verb, knownAction, bool) {
	known, ok := action.(knownAction)
	if !ok {
		return verb{}, nil, false
	}
	row := verbNamed(action.Verb())
	return *row, known, slices.ContainsFunc(row.types, func(t knownAction) bool { return reflect.TypeOf(t) == reflect.TypeOf(action) })
}

func traitsOf(action Action) traits {
	if known, ok := action.(interface{ traits() traits }); ok {
		return known.traits()
	}
	return traits{}
}

// Targets returns every target of the step's action.
func (s Step) Targets() Targets { return traitsOf(s.Action).targets }

// String says in one short line what the step does.
func (s Step) String() string {
	line := "check"
	if _, action, ok := lookUp(s.Action); ok {
		line = action.describe()
	} else if s.Action != nil {
		line = fmt.Sprintf("unknown action %s (%T)", s.Action.Verb(), s.Action)
	}
	return line + when(!s.Grace.IsZero(), " with "+s.Grace.String()+" of grace") + when(s.As != "", " as "+s.As)
}

func noResult(n *node, _ Step) Result {
	n.fail("this step sends no request, so it has no result: expect it of produce, producer, commit, abort, consume, an admin verb, start, stop, roll, add_broker, app or release")
	return ""
}

func requestResult(n *node, _ Step) Result { return n.result() }
